"""The HTTP server: Tornado's event loop in front of the WSGI application's threads.

The loop does all the waiting for clients: TLS handshakes, requests and responses. A request gets a
thread only once all of it has arrived, so a slow client holds none. Tornado's own WSGI server is
not used, because it keeps every body in memory and waits for ever for a response to be read.
"""

import asyncio
import logging
import socket
import ssl
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, cast

from flask import Flask
from tornado import httputil
from tornado.http1connection import (
    HTTP1Connection,
    HTTP1ConnectionParameters,
    HTTP1ServerConnection,
)
from tornado.ioloop import IOLoop, PeriodicCallback
from tornado.iostream import IOStream, StreamClosedError
from tornado.tcpserver import TCPServer
from tornado.wsgi import WSGIContainer
from werkzeug import Response
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.wsgi import get_content_length

from grader.files import MB
from grader.gradebook import dates
from grader.server.body_memory_limits import MAX_TEACHERS_BYTES, RequestBody
from grader.server.connection_limits import STEP_BYTES, ConnectionTable, reserve_connections

_MAX_HEADER_BYTES = 32 << 10
_MAX_READ_AHEAD_BYTES = 256 << 10
# A body that is said to be larger than this is refused without waiting for it.
_MAX_BYTES_READ = 200 * MB
_MAX_TEACHERS_BYTES_READ = 4 * MAX_TEACHERS_BYTES
# A larger response, such as a backup, is sent as the application gives it, piece by piece.
_MAX_BYTES_BUFFERED = 16 * MB
# The system would otherwise keep megabytes for each client that does not read its response.
_SEND_BUFFER_BYTES = 128 << 10
_CHECK_TIMEOUTS_MILLISECONDS = 500

Environ = dict[str, Any]


class WebServer(TCPServer, httputil.HTTPServerConnectionDelegate):
    """Serves `app`. `identify` returns the signed-in user from a request's headers, if any."""

    def __init__(
        self,
        app: Flask,
        identify: Callable[[Environ], str | None],
        tls: ssl.SSLContext | None,
        threads: int,
    ) -> None:
        super().__init__(ssl_options=tls, max_buffer_size=_MAX_READ_AHEAD_BYTES)
        self.app = app
        self.identify = identify
        self.threads = ThreadPoolExecutor(threads)
        self.connections = ConnectionTable(reserve_connections())
        self.bytes_held: Counter[str] = Counter()

    def serve_forever(self, sockets: list[socket.socket]) -> None:
        """Serve the connections that come to these sockets, until the process ends."""
        # Tornado warns of each failed handshake, with which any stranger could fill the terminal.
        logging.getLogger("tornado.general").setLevel(logging.ERROR)
        # Windows' default loop cannot watch sockets in the way that Tornado needs.
        loop = asyncio.SelectorEventLoop()
        loop.call_soon(self._start, sockets)
        loop.run_forever()

    def _start(self, sockets: list[socket.socket]) -> None:
        for listener in sockets:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        self.add_sockets(sockets)
        PeriodicCallback(self.connections.close_timed_out, _CHECK_TIMEOUTS_MILLISECONDS).start()

    def handle_stream(self, stream: IOStream, address: tuple[Any, ...]) -> None:
        """Start reading requests from a new connection. Tornado calls this."""
        self.connections.add(stream, address[0])
        limits = HTTP1ConnectionParameters(
            max_header_size=_MAX_HEADER_BYTES, max_body_size=_MAX_BYTES_READ
        )
        HTTP1ServerConnection(stream, limits).start_serving(self)

    def start_request(
        self, server_conn: object, request_conn: httputil.HTTPConnection
    ) -> httputil.HTTPMessageDelegate:
        """Return the handler of a connection's next request. Tornado calls this."""
        stream = cast(HTTP1ServerConnection, server_conn).stream
        self.connections.restart_timeout(stream)
        return _RequestHandler(self, stream, request_conn)

    def on_close(self, server_conn: object) -> None:
        """Forget a connection that has ended. Tornado calls this."""
        self.connections.close(cast(HTTP1ServerConnection, server_conn).stream)


class _RequestHandler(httputil.HTTPMessageDelegate):
    """Receives one request, has the application answer it, and sends the response."""

    def __init__(self, server: WebServer, stream: IOStream, http: httputil.HTTPConnection) -> None:
        self._server = server
        self._stream = stream
        self._http = http
        self._environ: Environ = {}
        self._has_arrived = False
        self._body = RequestBody(partial(server.identify, self._environ), server.bytes_held)

    def headers_received(
        self,
        start_line: httputil.RequestStartLine | httputil.ResponseStartLine,
        headers: httputil.HTTPHeaders,
    ) -> Awaitable[None] | None:
        """Build the WSGI environment, and answer at once if the body would be far too large."""
        request = httputil.HTTPServerRequest(
            start_line=cast(httputil.RequestStartLine, start_line), headers=headers.copy()
        )
        request.protocol = "https" if self._server.ssl_options else "http"
        try:
            self._environ.update(WSGIContainer(self._server.app).environ(request))
        except ValueError as error:
            raise httputil.HTTPInputError("The port in the Host header is no number.") from error
        self._body.path = request.path
        size = get_content_length(self._environ) or 0
        if size <= _MAX_BYTES_READ:
            return None
        if self._body.is_teachers and size <= _MAX_TEACHERS_BYTES_READ:
            cast(HTTP1Connection, self._http).set_max_body_size(size)
            return None
        self._body.refuse(RequestEntityTooLarge())
        return self._respond()

    def data_received(self, chunk: bytes) -> None:
        """Keep a piece of the body, and restart the timeout after each whole step."""
        steps_before = self._body.size // STEP_BYTES
        self._body.append(chunk)
        if self._body.size // STEP_BYTES > steps_before:
            self._server.connections.restart_timeout(self._stream)

    def on_connection_close(self) -> None:
        """Free the body of a request whose client has gone, unless it is being answered."""
        if not self._has_arrived:
            self._body.release()

    def finish(self) -> None:
        """Start answering the request, all of which has arrived."""
        self._has_arrived = True
        # Tornado has already joined the chunks of a body that came in chunks.
        self._environ.pop("HTTP_TRANSFER_ENCODING", None)
        self._environ["CONTENT_LENGTH"] = str(self._body.size)
        # An exam's end goes by this, since the request may now wait for a thread.
        self._environ["grader.arrived_at"] = dates.now()
        IOLoop.current().spawn_callback(self._respond)

    async def _respond(self) -> None:
        """Have the application answer in a thread, and send its response."""
        self._server.connections.stop_timeout(self._stream)
        try:
            response = await IOLoop.current().run_in_executor(self._server.threads, self._call_app)
        finally:
            self._body.release()
            self._server.connections.restart_timeout(self._stream)
        with response, suppress(StreamClosedError):  # A client may leave at any time.
            await self._send(response)

    def _call_app(self) -> Response:
        with self._body.open() as stream:
            environ = self._environ | {"wsgi.input": stream}
            response = Response.from_app(self._server.app, environ)
            if (response.content_length or 0) <= _MAX_BYTES_BUFFERED:
                response.make_sequence()
            return response

    async def _send(self, response: Response) -> None:
        """Send a step at a time, so that a slow client needs no copy of a large response."""
        headers = httputil.HTTPHeaders({"Date": httputil.format_timestamp(time.time())})
        for name, value in response.headers:
            headers.add(name, value)
        reason = response.status.partition(" ")[2]
        start_line = httputil.ResponseStartLine("HTTP/1.1", response.status_code, reason)
        pieces = iter([response.get_data()]) if response.is_sequence else response.iter_encoded()
        steps = (
            piece[start : start + STEP_BYTES]
            for piece in pieces
            for start in range(0, len(piece), STEP_BYTES)
        )
        await self._http.write_headers(start_line, headers, next(steps, b""))
        for step in steps:
            self._server.connections.restart_timeout(self._stream)
            await self._http.write(step)
        self._http.finish()
