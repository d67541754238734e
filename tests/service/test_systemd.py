"""The example units, under a real systemd."""

import json
import shutil
import subprocess
import sys

import pytest

from ..lms.downloads import table
from ..server.managing import RIGHT, WRONG
from ..support import needs_sandbox, slow, tiny_course, wait_until, write
from .machine import ACCOUNT_ID, EXAMPLES, UNITS, Machine

AS_GRADER = ("setpriv", f"--reuid={ACCOUNT_ID}", f"--regid={ACCOUNT_ID}", "--clear-groups")
HOME = "/var/lib/grader"
RIGHT_IF_CONFINED = f"""def double(n):
    try:
        open("{HOME}/roster.csv")
    except PermissionError:
        return 2 * n"""


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not on PATH")
def test_systemd_finds_no_fault_in_the_units(tmp_path):
    for name in UNITS:
        text = (EXAMPLES / name).read_text().replace("/opt/grader/bin/grader", sys.executable)
        write(tmp_path, {name: text})
    command = ["systemd-analyze", "verify", *(tmp_path / name for name in UNITS)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "grader" not in done.stderr, done.stderr


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    try:
        machine.boot()
        yield machine
    finally:
        machine.kill()
        print(machine.output())


def as_grader(machine, script):
    """Run a shell's commands as `sudo -u grader` would, in the account's home."""
    environment = ("env", f"--chdir={HOME}", f"HOME={HOME}", "PATH=/opt/grader/bin:/usr/bin")
    return machine.run(*AS_GRADER, *environment, "sh", "-ec", script)


class Student:
    """A student who remembers all that the server has said it saved."""

    def __init__(self, machine, code):
        self.machine = machine
        self.code = code
        self.attempts = []

    def work(self):
        source = f"{RIGHT}  # {len(self.attempts)}"
        base = json.loads(self.machine.ask("/api/levels/1/draft", self.code))["version"]
        self.machine.ask("/api/levels/1/draft", self.code, {"code": source, "base": base}, "PUT")
        assert self.evaluate(source)["score"] == 100

    def evaluate(self, source):
        self.attempts.append(source)
        return json.loads(self.machine.ask("/api/levels/1/attempts", self.code, {"code": source}))

    def assert_nothing_is_lost(self):
        assert self.attempts[-1] in self.machine.ask("/api/levels/1/draft", self.code)
        for number, source in enumerate(self.attempts, 1):
            saved = self.machine.ask(f"/api/attempts/{number}/code", self.code)
            assert json.loads(saved)["code"].strip() == source


def send_signal_and_wait_for_restart(machine, name):
    old_id = machine.show("MainPID")
    machine.run("systemctl", "kill", "--kill-who=main", f"--signal={name}", "grader")
    wait_until(lambda: machine.show("MainPID") not in (old_id, "0"), 300)
    machine.wait_until_serving()


@needs_sandbox
@slow
def test_a_term_survives_a_crash_a_reboot_a_restore_and_a_hang(machine):
    home = machine.folder / HOME.lstrip("/")
    machine.wait_until_serving()
    write(home, {"roster.csv": "id,name\n01,Ann\n"})
    tiny_course(home / "course")
    as_grader(
        machine, "grader assign week1 --out term --course course --roster roster.csv --level 1"
    )
    wait_until((home / "term/sign-in.csv").exists)
    student = Student(machine, table(home / "term/sign-in.csv")[0]["code"])

    # The service has no privilege, and its sandbox holds.
    assert machine.run("stat", "-c", "%U", f"/proc/{machine.show('MainPID')}") == "grader"
    assert student.evaluate(RIGHT_IF_CONFINED)["score"] == 100
    student.work()

    # From here on the course is half edited, and no restart may publish it.
    write(home, {"course/reference/level1/solution.py": WRONG})
    send_signal_and_wait_for_restart(machine, "KILL")
    student.assert_nothing_is_lost()
    student.work()

    machine.kill()
    machine.boot()
    machine.wait_until_serving()
    student.assert_nothing_is_lost()
    student.work()

    # The timer's own time is too far off, so the test adds one.
    assert machine.show("ActiveState", "grader-backup.timer") == "active"
    add_setting(machine, "grader-backup.timer", "[Timer]\nOnActiveSec=0\nAccuracySec=1ms")
    machine.run("systemctl", "restart", "grader-backup.timer")
    wait_until(lambda: any(machine.folder.glob("var/backups/grader/term-*.zip")), 300)
    backup = max(machine.folder.glob("var/backups/grader/term-*.zip"))
    unzip = ("python3", "-m", "zipfile", "-e")
    machine.run(*unzip, f"/var/backups/grader/{backup.name}", f"{HOME}/restored")
    machine.run("systemctl", "stop", "grader")
    assert machine.show("Result") == "success"
    machine.run("mv", f"{HOME}/term", f"{HOME}/term-old")
    machine.run("mv", f"{HOME}/restored", f"{HOME}/term")
    machine.run("chown", "-R", "grader:", f"{HOME}/term")

    machine.run("systemctl", "start", "grader")
    student.assert_nothing_is_lost()
    student.work()

    last_sign_of_life = machine.show("WatchdogTimestampMonotonic")
    wait_until(lambda: machine.show("WatchdogTimestampMonotonic") != last_sign_of_life, 300)
    assert machine.show("NRestarts") == "0"
    # The watchdog's time is short only for the hang, since a busy machine could outlast it.
    add_setting(machine, "grader.service", "[Service]\nWatchdogSec=10")
    machine.run("systemctl", "restart", "grader")
    add_setting(machine, "grader.service", "[Service]\nWatchdogSec=120")
    send_signal_and_wait_for_restart(machine, "STOP")
    student.assert_nothing_is_lost()


def add_setting(machine, unit, text):
    script = 'mkdir -p "$0" && echo "$1" > "$0/test.conf"'
    machine.run("sh", "-c", script, f"/run/units/{unit}.d", text)
    machine.run("systemctl", "daemon-reload")
