"""Where the server listens, and on what terms."""

import ipaddress
import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from tornado.netutil import bind_sockets

from grader.errors import GraderError
from grader.i18n import phrase

_USUAL_PORTS = range(8000, 8010)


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


def listen(terms: Listening) -> tuple[list[socket.socket], str]:
    """Open the listening sockets, and return them with the address for a browser."""
    if terms.proxy and not (
        urlsplit(terms.proxy).scheme == "https" and not urlsplit(terms.proxy).path.strip("/")
    ):
        raise GraderError(
            phrase(
                "Give --proxy the address that students open, with no path, as "
                "https://grader.example.edu."
            )
        )
    if not (terms.is_loopback or terms.is_secure or terms.plain_http):
        raise GraderError(
            phrase(
                "On {host}, codes would cross the network unencrypted. Give "
                "--certificate and --key, or --proxy; or --plain-http, if this is a "
                "lab's own network.",
                host=terms.host,
            )
        )
    port = _free_port() if terms.port is None else terms.port
    try:
        # With no host, Tornado listens on IPv4 as well as IPv6.
        sockets = bind_sockets(port, None if terms.host == "::" else terms.host, backlog=1024)
    except OSError as error:
        raise GraderError(
            phrase(
                "Cannot listen on {host}, port {port}. Choose another --port or --host. ({error})",
                host=terms.host,
                port=port,
                error=error,
            )
        ) from None
    host = _own_address() if terms.host in ("0.0.0.0", "::") else terms.host
    scheme, host = "https" if terms.certificate else "http", f"[{host}]" if ":" in host else host
    return sockets, f"{scheme}://{host}:{sockets[0].getsockname()[1]}"


def _free_port() -> int:
    """Return the first usual port that is free, or 0, which lets the system choose."""
    for port in _USUAL_PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    return 0


def tls_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise GraderError(
            phrase(
                "{path} and its key cannot be read as a PEM certificate: {error}",
                path=certificate,
                error=error,
            )
        ) from None
    return context


def _own_address() -> str:
    """One by which others on this network can reach us."""
    import psutil

    every = [one for each in psutil.net_if_addrs().values() for one in each]
    found = (one.address for one in every if one.family == socket.AF_INET)
    return next((a for a in found if not a.startswith(("127.", "169.254."))), socket.gethostname())
