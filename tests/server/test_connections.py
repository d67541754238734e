"""Pages are served beside clients that are silent, slow or gone, over HTTP and over TLS.

No test measures a delay. Each asserts that a page came while the slow connections were still open.
"""

import http.client
import json
import resource
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest
import rocher

from grader.files import MB
from grader.server.route_helpers import EDITOR_PATH

from ..support import needs_sandbox, slow, wait_until, write
from .serving import Served

pytestmark = needs_sandbox
# More than the server has threads.
MANY = 410
RIGHT = "def double(n): return 2 * n"
LARGE_FILE = max(Path(rocher.path()).glob("*.js"), key=lambda path: path.stat().st_size)
HALF_OF_THE_HEADERS = b"GET /sign-in HTTP/1.1\r\nHost: localhost\r\nX-Slow: "
HALF_OF_A_BODY = (
    b"POST /sign-in HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n"
    b"Content-Type: application/x-www-form-urlencoded\r\n\r\ncode="
)
LARGE_DOWNLOAD = f"GET {EDITOR_PATH}/{LARGE_FILE.name} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
# The start of a TLS record that is said to hold 512 bytes.
HALF_OF_A_HANDSHAKE = b"\x16\x03\x01\x02\x00\x01"
OPENINGS = {
    "silence": b"",
    "half of the headers": HALF_OF_THE_HEADERS,
    "half of a body": HALF_OF_A_BODY,
    "an unread response": LARGE_DOWNLOAD,
}
PROGRAM = """
import resource, runpy
from grader.server import connection_limits
connection_limits.TIMEOUT_SECONDS = {timeout}
resource.setrlimit(resource.RLIMIT_NOFILE, {open_files})
runpy.run_module("grader", run_name="__main__")
"""


class Site:
    """A served class, and the connections that a test holds open to it."""

    def __init__(self, served, stack, tls):
        self.served = served
        self.process = psutil.Process(served.process.pid)
        self._stack = stack
        self._tls = tls

    def connect(self, opening=b"", handshake=True, source="127.0.0.1"):
        client = self._stack.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.settimeout(60)
        client.bind((source, 0))
        client.connect(("127.0.0.1", self.served.port))
        if self._tls and handshake:
            client = self._tls.wrap_socket(client, server_hostname="127.0.0.1")
            self._stack.enter_context(client)
        client.sendall(opening)
        return client

    def page_status(self):
        request = b"GET /sign-in HTTP/1.1\r\nHost: localhost\r\n\r\n"
        with self.connect(request) as client:
            return read_response(client)[0]

    def client_ports(self):
        """The port of each client whose connection the server has open."""
        return {one.raddr.port for one in self.process.net_connections() if one.raddr}

    def has_open(self, clients):
        return {client.getsockname()[1] for client in clients} <= self.client_ports()

    def has_read_everything(self):
        """Whether the system holds no bytes on their way to or from the server."""
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        port = f":{self.served.port:04X}"
        queues = {row[4] for row in rows if row[1].endswith(port) or row[2].endswith(port)}
        return queues == {"00000000:00000000"}

    def memory(self):
        return self.process.memory_info().rss


def read_response(client):
    with closing(http.client.HTTPResponse(client)) as response:
        response.begin()
        return response.status, response.read()


def upload_headers(size, code="unknown"):
    lines = [
        "POST /api/levels/1/upload?name=a.ipynb HTTP/1.1",
        "Host: localhost",
        f"Authorization: Bearer {code}",
        f"Content-Length: {size}",
    ]
    return "\r\n".join([*lines, "", ""]).encode()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl, to make a certificate")
    folder = tmp_path_factory.mktemp("certificate")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    command += " -keyout key -out chain -subj /CN=x -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def start(serve, tmp_path, request):
    """Starts a class's server. The test fails if that writes anything to stderr."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] < 4096:
        pytest.skip("needs to open 4,096 files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 4096), limits[1]))
    errors = tmp_path / "stderr.txt"

    def start_site(scheme="http", timeout=600, open_files=(1024, 4096)):
        flags = ["--out", "out", "--roster", "roster.csv", "--course", "course", "--jobs", "1"]
        tls = None
        if scheme == "https":
            folder = request.getfixturevalue("certificate")
            flags += ["--certificate", folder / "chain", "--key", folder / "key"]
            tls = ssl.create_default_context(cafile=folder / "chain")
        program = [sys.executable, "-c", PROGRAM.format(timeout=timeout, open_files=open_files)]
        stderr = stack.enter_context(errors.open("w"))
        served = stack.enter_context(Served(tmp_path, *flags, program=program, stderr=stderr))
        return Site(served, stack, tls)

    with ExitStack() as stack:
        yield start_site
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert errors.read_text() == ""


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("opening", OPENINGS)
@slow
def test_slow_clients_hold_up_no_page_and_take_little_memory(start, scheme, opening):
    site = start(scheme)
    before = site.memory()
    clients = [site.connect(OPENINGS[opening]) for _ in range(MANY)]
    if opening.startswith("half"):
        for client in clients:
            client.sendall(b"a")
    elif opening == "an unread response":
        assert all(client.recv(12) == b"HTTP/1.1 200" for client in clients)
    assert site.page_status() == 200
    assert site.has_open(clients)
    assert site.memory() - before < 150 * MB


@pytest.mark.parametrize("opening", [b"", HALF_OF_A_HANDSHAKE], ids=["silent", "half"])
def test_stalled_handshakes_hold_up_no_page(start, opening):
    site = start("https")
    clients = [site.connect(opening, handshake=False) for _ in range(MANY)]
    assert site.page_status() == 200
    assert site.has_open(clients)


@slow
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_stalled_connection_is_closed_in_the_end(start, scheme):
    site = start(scheme, timeout=2)
    clients = [site.connect(handshake=False)]
    for opening in OPENINGS.values():
        with suppress(OSError):  # On a busy machine, the time may be up already.
            clients.append(site.connect(opening))
    with suppress(OSError):
        site.page_status()  # Connections are accepted in order, so the others have been.
    wait_until(lambda: not site.client_ports())


def test_a_dripping_body_does_not_keep_its_connection_open(start):
    site = start(timeout=1)
    client = site.connect(upload_headers(MB))
    with pytest.raises(OSError):
        wait_until(lambda: client.sendall(b"a"))


@slow
@pytest.mark.parametrize("open_files", [(256, 256), (1024, 4096)])
def test_thousands_of_idle_connections_displace_only_their_own_kind(start, open_files):
    site = start(open_files=open_files)
    neighbour = site.connect(HALF_OF_THE_HEADERS, source="127.0.0.2")
    clients = [site.connect() for _ in range(2500)]
    assert site.page_status() == 200
    assert site.served.evaluate(site.served.codes["01"], 1, RIGHT).json["score"] == 100
    assert not site.has_open(clients[:1])
    assert site.has_open(clients[-100:])
    neighbour.sendall(b"a\r\n\r\n")
    assert read_response(neighbour)[0] == 200


@slow
def test_300_evaluates_wait_at_once_and_none_is_displaced(start, tmp_path):
    students = [f"{number:03}" for number in range(300)]
    write(tmp_path, {"roster.csv": "id,name\n" + "".join(f"{id},S{id}\n" for id in students)})
    site = start(open_files=(1024, 1024))
    codes = site.served.codes
    workers = site.process.children()
    body = json.dumps({"code": RIGHT})
    clients = []

    def count_waiting():
        gradebook = site.served.ask("/teacher/grades.csv", codes["teacher"]).text
        return gradebook.count("not been graded")

    try:
        for worker in workers:
            worker.suspend()
        for student in students:
            request = "POST /api/levels/1/attempts HTTP/1.1\r\nHost: localhost\r\n"
            request += f"Authorization: Bearer {codes[student]}\r\nContent-Length: {len(body)}\r\n"
            clients.append(site.connect(f"{request}\r\n{body}".encode()))

        wait_until(lambda: count_waiting() == 300)
        for _ in range(600):
            site.connect()
        assert site.page_status() == 200
    finally:
        for worker in workers:
            worker.resume()
    assert {json.loads(read_response(client)[1])["score"] for client in clients} == {100}


def test_a_strangers_large_bodies_are_not_kept(start):
    site = start()
    before = site.memory()
    written = site.process.io_counters().write_chars
    clients = [site.connect(upload_headers(20 * MB) + bytes(20 * MB - 1)) for _ in range(10)]
    assert site.page_status() == 200
    assert site.memory() - before < 50 * MB
    assert site.process.io_counters().write_chars - written < 10 * MB
    clients[0].sendall(b" ")
    assert read_response(clients[0])[0] == 401


def test_a_student_can_hold_only_two_large_uploads_at_once(start):
    site = start()
    codes = site.served.codes
    notebook = json.dumps({"cells": [], "nbformat": 4}).encode().ljust(MB)

    def upload(student):
        return site.served.ask("/api/levels/1/upload?name=a.ipynb", codes[student], notebook)

    unfinished = upload_headers(26 * MB, codes["01"]) + bytes(26 * MB - 1)
    clients = [site.connect(unfinished) for _ in range(2)]
    wait_until(site.has_read_everything)
    assert upload("01").status == 429
    assert upload("02").status == 200
    clients[0].close()
    wait_until(lambda: upload("01").status == 200)


def test_a_body_that_is_too_large_gets_413_however_it_is_sent(start):
    site = start()
    served = site.served
    code = served.codes["01"]
    path = "/api/levels/1/upload?name=a.ipynb"
    bodies = {"02": bytes(30 * MB), "03": (bytes(MB) for _ in range(30))}
    for student, body in bodies.items():
        reply = served.ask(path, served.codes[student], body)
        assert reply.status == 413
        assert "25 MB" in reply.json["error"]
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert served.ask("/sign-in", body="code=" + "0" * 100_000, headers=form).status == 413
    in_chunks = iter([b'{"code": ', b'"def double(n): return 2 * n"}'])
    assert served.ask("/api/levels/1/attempts", code, in_chunks).json["score"] == 100
    assert read_response(site.connect(upload_headers(10**12, code)))[0] == 413


def test_one_connection_serves_several_requests_and_a_large_file_whole(start):
    site = start()
    client = http.client.HTTPConnection("127.0.0.1", site.served.port, timeout=60)
    with closing(client):
        for method, expected in (("HEAD", b""), ("GET", LARGE_FILE.read_bytes())):
            client.request(method, f"{EDITOR_PATH}/{LARGE_FILE.name}")
            assert client.getresponse().read() == expected
            assert site.has_open([client.sock])


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_malformed_requests_are_refused_quietly(start, scheme):
    site = start(scheme)
    for opening in (
        b"\x00\xff nonsense\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: localhost:\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: localhost\r\nX: " + b"a" * 40_000,
        b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: -1\r\n\r\n",
    ):
        for handshake in (True, False):
            with suppress(ConnectionError, ssl.SSLError):
                reply = site.connect(opening, handshake=handshake).recv(12)
                assert reply == b"HTTP/1.1 400" or not reply.startswith(b"HTTP")
    assert site.page_status() == 200


@slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_stops_beside_open_connections_and_starts_again_on_its_port(start, stop):
    site = start()
    for opening in OPENINGS.values():
        site.connect(opening)
    assert site.page_status() == 200
    site.served.process.send_signal(stop)
    assert site.served.process.wait(60) == 0
    site.served.kill()
    site.served.start()
    assert site.page_status() == 200
