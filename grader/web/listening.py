"""Where the server listens, and on what terms."""

import ipaddress
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, cast
from urllib.parse import urlsplit

from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server

from grader.errors import GraderError
from grader.files import MB

_USUAL_PORTS = [*range(8000, 8010), 0]
# A request holds its thread while it waits for a verdict.
_THREADS_FOR_A_CLASS, _THREADS_FOR_ONE = 400, 16


class Listening(NamedTuple):
    host: str
    port: int | None
    certificate: Path | None
    key: Path | None
    proxy: str | None
    plain_http: bool

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def is_secure(self) -> bool:
        return bool(self.certificate or self.proxy)

    def answers_to(self, hostname: str | None) -> bool:
        """On loopback only to its own names, so that no web page can pose as it."""
        own = ("localhost", "127.0.0.1", "::1", self.host, urlsplit(self.proxy or "").hostname)
        return bool(hostname) and (not self.is_loopback or hostname in own)


def listen(terms: Listening, for_a_class: bool) -> tuple[Server, str]:
    """A server with no application yet, and its address."""
    if terms.proxy and not (
        urlsplit(terms.proxy).scheme == "https" and not urlsplit(terms.proxy).path.strip("/")
    ):
        raise GraderError("serve.proxy-address")
    if not (terms.is_loopback or terms.is_secure or terms.plain_http):
        raise GraderError("serve.needs-https", host=terms.host)
    threads, nothing = _THREADS_FOR_A_CLASS if for_a_class else _THREADS_FOR_ONE, cast(Any, None)
    # Never 0, with which the library binds in a way that would keep a restart from the same port.
    port = terms.port or next(
        filter(None, map(_if_free, _USUAL_PORTS if terms.port is None else [0]))
    )
    server = Server(
        (terms.host, port), nothing, threads, request_queue_size=1024, shutdown_timeout=0
    )
    server.max_request_header_size, server.max_request_body_size = 32 << 10, 26 * MB
    if terms.certificate:
        server.ssl_adapter = _encryption(terms.certificate, terms.key)
    try:
        server.prepare()
    except OSError as error:
        raise GraderError("serve.cannot-listen", host=terms.host, port=port, error=error) from None
    host = _own_address() if terms.host in ("0.0.0.0", "::") else terms.host
    scheme, host = "https" if terms.certificate else "http", f"[{host}]" if ":" in host else host
    return server, f"{scheme}://{host}:{server.bind_addr[1]}"


def _if_free(port: int) -> int | None:
    with suppress(OSError), socket.create_server(("127.0.0.1", port)) as trial:
        return int(trial.getsockname()[1])
    return None


def _encryption(certificate: Path, key: Path | None) -> BuiltinSSLAdapter:
    try:
        return BuiltinSSLAdapter(str(certificate), str(key or certificate))
    except OSError as error:
        raise GraderError("serve.bad-certificate", path=certificate, error=error) from None


def _own_address() -> str:
    """One by which others on this network can reach us."""
    import psutil

    every = [one for each in psutil.net_if_addrs().values() for one in each]
    found = (one.address for one in every if one.family == socket.AF_INET)
    return next((a for a in found if not a.startswith(("127.", "169.254."))), socket.gethostname())
