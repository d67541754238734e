"""Open the server's sockets, and refuse options that would not be safe."""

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
_EVERY_ADDRESS = ("0.0.0.0", "::")
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
# Other machines cannot reach a loopback or a link-local address.
_UNREACHABLE_PREFIXES = ("127.", "169.254.")


class ListenOptions(NamedTuple):
    """The options of `grader serve` that say where it listens, and with what encryption."""

    host: str
    port: int | None
    certificate: Path | None
    key: Path | None
    proxy: str | None
    plain_http: bool

    @property
    def is_loopback(self) -> bool:
        """Whether only this machine can connect."""
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:  # The host is a name, not an address.
            return self.host == "localhost"

    @property
    def is_secure(self) -> bool:
        """Whether browsers connect with HTTPS, to this server or to a proxy in front of it."""
        return bool(self.certificate or self.proxy)

    def answers_to(self, hostname: str | None) -> bool:
        """Return whether a request for this host name is served.

        On loopback only the server's own names are, so that no other site can pose as the server.
        """
        own_names = (*_LOOPBACK_NAMES, self.host, urlsplit(self.proxy or "").hostname)
        if not hostname:
            return False
        return not self.is_loopback or hostname in own_names


def _require_safe(options: ListenOptions) -> None:
    """Raise if the proxy's address is wrong, or if sign-in codes would be sent unencrypted."""
    if options.proxy:
        proxy = urlsplit(options.proxy)
        if proxy.scheme != "https" or proxy.path.strip("/"):
            raise GraderError(
                phrase(
                    "Give --proxy the address that students open, with no path, as "
                    "https://grader.example.edu."
                )
            )
    if not (options.is_loopback or options.is_secure or options.plain_http):
        raise GraderError(
            phrase(
                "On {host}, codes would cross the network unencrypted. Give "
                "--certificate and --key, or --proxy; or --plain-http, if this is a "
                "lab's own network.",
                host=options.host,
            )
        )


def listen(options: ListenOptions) -> tuple[list[socket.socket], str]:
    """Open the listening sockets, and return them with the address for a browser."""
    _require_safe(options)
    port = _free_port() if options.port is None else options.port
    # With no host, Tornado listens on IPv4 as well as IPv6.
    host = None if options.host == "::" else options.host
    try:
        sockets = bind_sockets(port, host, backlog=1024)
    except OSError as error:
        raise GraderError(
            phrase(
                "Cannot listen on {host}, port {port}. Choose another --port or --host. ({error})",
                host=options.host,
                port=port,
                error=error,
            )
        ) from None
    bound_port = sockets[0].getsockname()[1]
    return sockets, _browser_address(options, bound_port)


def _browser_address(options: ListenOptions, port: int) -> str:
    scheme = "https" if options.certificate else "http"
    host = _own_address() if options.host in _EVERY_ADDRESS else options.host
    if ":" in host:
        host = f"[{host}]"  # This is how a URL holds an IPv6 address.
    return f"{scheme}://{host}:{port}"


def _free_port() -> int:
    """Return the first usual port that is free, or 0, which lets the system choose."""
    for port in _USUAL_PORTS:
        # An error means that the port is taken.
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    return 0


def tls_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    """Return the TLS settings for a certificate. Without `key`, its file holds the key too."""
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
    """Return an address or a name by which other machines on this network can reach this one."""
    import psutil

    for interface in psutil.net_if_addrs().values():
        for entry in interface:
            is_ipv4 = entry.family == socket.AF_INET
            if is_ipv4 and not entry.address.startswith(_UNREACHABLE_PREFIXES):
                return entry.address
    return socket.gethostname()
