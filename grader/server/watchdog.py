"""Tell systemd that the server has started, and then that it is still alive.

When the messages stop, systemd starts the server again. The protocol is that of sd_notify(3).
"""

import http.client
import os
import socket
import ssl
import threading
import time
from contextlib import closing

from grader.logs import RepeatedTaskLog, get_logger
from grader.server.health import Health

logger = get_logger(__name__)

# So one slow answer does not cause a restart.
_CHECKS_IN_EACH_PERIOD = 6
_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def start_watchdog(listener: socket.socket, health: Health, *, uses_tls: bool) -> None:
    """Report that the server is ready, and start the checks. Without systemd, do nothing."""
    if not os.environ.get("NOTIFY_SOCKET"):
        return
    _notify("READY=1")
    period = int(os.environ.get("WATCHDOG_USEC", "0")) / 1_000_000
    if period:
        host, port = listener.getsockname()[:2]
        connection = _connection(_LOOPBACK_FOR.get(host, host), port, period / 2, uses_tls=uses_tls)
        pause = period / _CHECKS_IN_EACH_PERIOD
        threading.Thread(target=_watch, args=[connection, health, pause], daemon=True).start()


def _connection(
    host: str, port: int, timeout: float, *, uses_tls: bool
) -> http.client.HTTPConnection:
    if not uses_tls:
        return http.client.HTTPConnection(host, port, timeout=timeout)
    # The certificate is for the public name. The server only asks itself, and sends no secret.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return http.client.HTTPSConnection(host, port, timeout=timeout, context=context)


def _watch(connection: http.client.HTTPConnection, health: Health, pause: float) -> None:
    task_log = RepeatedTaskLog(logger, "The watchdog's check")
    while True:
        try:
            _require_alive(connection, health)
            _notify("WATCHDOG=1")
        except (OSError, http.client.HTTPException) as error:
            task_log.failed(error)
        else:
            task_log.succeeded()
        time.sleep(pause)


def _require_alive(connection: http.client.HTTPConnection, health: Health) -> None:
    """Raise if the server does not answer a request, or if a background task is stuck.

    A 503 alone is no reason to restart. With a full disk, students can at least still read.
    """
    with closing(connection):
        connection.request("GET", "/health")
        connection.getresponse().read()
    stuck = health.stuck_tasks()
    if stuck:
        raise TimeoutError(f"These tasks are stuck: {', '.join(stuck)}")


def _notify(message: str) -> None:
    address = os.environ["NOTIFY_SOCKET"]
    if address.startswith("@"):
        address = f"\0{address[1:]}"  # This is an abstract socket, which has no file.
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.sendto(message.encode(), address)
