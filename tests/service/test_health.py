"""`GET /health` and the watchdog tell a working server from one that fails or hangs."""

import socket
import sys
from contextlib import suppress

import pytest

from ..server.serving import Served
from ..server.test_connections import certificate  # noqa: F401 (It is a fixture.)
from ..support import needs_sandbox, slow, tiny_course, wait_until

pytestmark = [needs_sandbox, slow]
FLAGS = ("--out", "out", "--course", "course", "--jobs", "1")
# A file in the server's folder causes each kind of trouble, for as long as the file is there.
TROUBLED_GRADER = """
import os, runpy, shutil, time
from grader.server import health, startup
from grader.server.http_server import ConnectionTable
from grader.server.lti.service import LtiService

def before(owner, name, trouble, action):
    original = getattr(owner, name)
    def troubled(*arguments):
        if os.path.exists(trouble):
            action(trouble, *arguments)
        return original(*arguments)
    setattr(owner, name, troubled)

def hang(trouble, *_arguments):
    while os.path.exists(trouble):
        time.sleep(0.05)

def hold_store(trouble, lti):
    with lti._term.connections.reader:
        hang(trouble)

def fill_disk(*_arguments):
    raise OSError("no space")

def end_thread(*_arguments):
    raise SystemExit

startup._REPEAT_SECONDS = 0.05
health._MAX_QUICK_TASK_SECONDS = 1
before(LtiService, "poll", "held-store", hold_store)
before(LtiService, "poll", "dead-thread", end_thread)
before(ConnectionTable, "close_timed_out", "hung-loop", hang)
before(shutil, "disk_usage", "full-disk", fill_disk)
runpy.run_module("grader", run_name="__main__")
"""


@pytest.fixture
def systemd(tmp_path, monkeypatch):
    """A socket that gets the messages for systemd from each server that the test starts."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind("")  # The system chooses an abstract name.
        receiver.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + receiver.getsockname()[1:].decode())
        monkeypatch.setenv("WATCHDOG_USEC", "1000000")
        yield receiver


@pytest.fixture
def served(tmp_path, systemd):
    tiny_course(tmp_path / "course")
    with Served(tmp_path, *FLAGS, program=[sys.executable, "-c", TROUBLED_GRADER]) as server:
        assert systemd.recv(100) == b"READY=1"
        assert systemd.recv(100) == b"WATCHDOG=1"
        wait_for_health(server, 200)
        yield server


def wait_for_health(served, status):
    expected = (status, {"status": "ok" if status == 200 else "failing"})

    def is_as_expected():
        reply = served.ask("/health")
        assert "Set-Cookie" not in reply.headers
        return (reply.status, reply.json) == expected

    wait_until(is_as_expected)


def wait_for_log(served, words):
    wait_until(lambda: words in (served.folder / "out/server.log").read_text())


def has_message_within(systemd, seconds):
    """Drop the messages so far, and say whether another comes."""
    systemd.setblocking(False)
    with suppress(BlockingIOError):
        while True:
            systemd.recv(100)
    systemd.settimeout(seconds)
    with suppress(TimeoutError):
        return systemd.recv(100) == b"WATCHDOG=1"
    return False


@pytest.mark.parametrize("trouble", ["held-store", "dead-thread"])
def test_stuck_background_work_fails_the_check_and_stops_the_watchdog(served, systemd, trouble):
    (served.folder / trouble).touch()
    wait_for_health(served, 503)
    wait_for_log(served, "These tasks are stuck")
    wait_until(lambda: not has_message_within(systemd, 1))


def test_a_server_that_does_not_answer_stops_the_watchdog_until_it_answers(served, systemd):
    (served.folder / "hung-loop").touch()
    wait_until(lambda: not has_message_within(systemd, 2))
    (served.folder / "hung-loop").unlink()
    assert has_message_within(systemd, 60)


def test_a_full_disk_fails_the_check_but_causes_no_restart(served, systemd):
    (served.folder / "full-disk").touch()
    wait_for_health(served, 503)
    wait_for_log(served, "Checking the store failed")
    assert has_message_within(systemd, 60)
    (served.folder / "full-disk").unlink()
    wait_for_health(served, 200)


def test_a_store_that_was_moved_away_fails_the_check(served):
    (served.folder / "out/store.sqlite").rename(served.folder / "moved.sqlite")
    wait_for_log(served, "Checking the store failed")
    wait_for_health(served, 503)


def test_the_watchdog_reaches_a_server_that_has_a_certificate(serve, systemd, certificate):  # noqa: F811
    serve("--certificate", certificate / "chain", "--key", certificate / "key")
    assert [systemd.recv(100), systemd.recv(100)] == [b"READY=1", b"WATCHDOG=1"]
