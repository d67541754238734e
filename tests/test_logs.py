"""What reaches the user's log and the server's, and what must never reach them."""

import os
import re
import stat
import subprocess
import sys
import time
from textwrap import dedent

import pytest

from .server.serving import Served
from .server.test_sessions import FORM, Browser
from .support import needs_sandbox, run, tiny_course, wait_until, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs XDG_DATA_HOME")
RIGHT = "def double(n): return n + n"
CLASS = ("--out", "out", "--roster", "roster.csv", "--course", "course", "--jobs", "1")
RECORD_START = r"\d{4}-\d\d-\d\d [\d:,]+ (INFO|WARNING|ERROR) "


@pytest.fixture(autouse=True)
def user_log(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    tiny_course(tmp_path / "course")
    write(tmp_path, {"roster.csv": "id,name\n01,Ann\n"})
    return tmp_path / "data/level-grader/grader.log"


def python(program):
    """Return the command that runs a program, after `from grader import logs`."""
    return [sys.executable, "-c", "from grader import logs\n" + dedent(program)]


def run_python(program, folder):
    return subprocess.run(python(program), cwd=folder, capture_output=True, text=True)


def grader_after(program):
    """Return a command like `grader`, which first runs a program that breaks some part of it."""
    return python(dedent(program) + "\nfrom grader.cli import main\nmain()")


@needs_sandbox
def test_a_classs_log_says_who_did_what_and_has_no_secret(tmp_path, user_log):
    log = tmp_path / "out/server.log"
    with Served(tmp_path, *CLASS, stderr=subprocess.PIPE) as served:
        codes = served.codes
        Browser(served).sign_in("01").sign_out()
        assert served.evaluate(codes["01"], 1, RIGHT).json["score"] == 100
        served.ask("/teacher/students/1/code", codes["teacher"], "")
        wait_until(lambda: log.exists() and "Verdict" in log.read_text(), seconds=10)
        served.process.terminate()
        assert served.process.stderr.read() == ""

    text = log.read_text()
    for words in (
        "Serving at http://127.0.0.1",
        "Signed in: student 01",
        "Signed out: student 01",
        "Attempt 1 by student 01 at level1",
        "Verdict on attempt 1 by student 01: passed, score 100",
        "The server stopped: SIGTERM",
    ):
        assert words in text
    assert text.count("Issued a new sign-in code to student 01") == 2
    for sign_in_code in [*codes.values(), served.codes["01"]]:
        assert sign_in_code not in text
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    assert not user_log.exists()


def test_a_workspaces_log_has_no_token(tmp_path):
    with Served(tmp_path, "work", "--course", "course") as served:
        token = served.address.partition("token=")[2]
        served.ask(f"/?token={token}")
    text = (tmp_path / "work/.grader/server.log").read_text()
    assert "Signed in: student me" in text and token not in text


@needs_sandbox
def test_each_failure_of_the_server_is_logged_but_not_each_repeat(tmp_path):
    program = grader_after("""
        from grader.server.board import class_view
        from grader.server import http_server, site, startup, static_files

        def fail_with(message):
            def fail(*_args, **_kwargs):
                raise RuntimeError(message)
            return fail

        startup._REPEAT_SECONDS = 0.01
        class_view.search_class = fail_with("in a repeated task")
        attempts = startup.AttemptService
        def start_failing_thread(*args, **kwargs):
            startup.threading.Thread(target=fail_with("in a thread")).start()
            return attempts(*args, **kwargs)
        startup.AttemptService = start_failing_thread
        site.Site.results = fail_with("in a student's route")
        static_files._file_response = fail_with("in a public route")
        http_server._CHECK_TIMEOUTS_MILLISECONDS = 10
        http_server.ConnectionTable.close_timed_out = fail_with("in Tornado")
    """)
    terminal = tmp_path / "stderr.txt"
    with (
        terminal.open("w") as stderr,
        Served(tmp_path, *CLASS, program=program, stderr=stderr) as served,
    ):
        stranger = Browser(served)
        for number in range(10):
            assert served.ask(f"/static/{number}.js").status == 500
            form = f"csrf={stranger.csrf()}&code=GUESS-{number}"
            assert stranger.ask("/sign-in", form, FORM).status == 401
        assert served.ask("/feedback", served.codes["01"]).status == 500
        time.sleep(0.3)

    text = (tmp_path / "out/server.log").read_text()
    for place in ("a repeated task", "a thread", "a student's route", "a public route", "Tornado"):
        assert text.count(f"RuntimeError: in {place}") == 1, place
        assert (f"RuntimeError: in {place}" in terminal.read_text()) == (place != "a repeated task")
    assert text.count("unknown code") == 1 and "GUESS" not in text


@needs_sandbox
def test_a_fault_in_grading_reaches_the_servers_log_from_the_worker(tmp_path):
    with Served(tmp_path, *CLASS, stderr=subprocess.DEVNULL) as served:
        next(tmp_path.glob("out/.courses/*/reference/level1/solution.py")).unlink()
        assert served.evaluate(served.codes["01"], 1, RIGHT).status == 503
    text = (tmp_path / "out/server.log").read_text()
    assert "ERROR grader.jobs.grade_and_summarize" in text and "in grade_job" in text


def test_a_workers_error_keeps_its_traceback_and_its_death_is_logged(tmp_path, user_log):
    program = """
        import json, os
        from grader.jobs.pool import Pool

        logs.log_to_user_file()
        with Pool(1) as pool:
            error = pool.submit(json.loads, "{").exception()
            logs.get_logger("grader.test").error("It failed", exc_info=error)
            pool.submit(os._exit, 7).exception()
    """
    assert run_python(program, tmp_path).stderr == ""
    text = user_log.read_text()
    assert "in raw_decode" in text
    assert re.search(r"WARNING grader.jobs.pool: Worker \d+ died", text)


def test_a_commands_unexpected_error_is_logged_with_its_traceback(user_log):
    program = grader_after("""
        from grader.cli import student_commands
        student_commands.Course = None
    """)
    done = subprocess.run([*program, "list"], capture_output=True, text=True)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert "in list_levels" in user_log.read_text()


def test_a_students_text_cannot_forge_a_record(tmp_path, user_log):
    forged = "2026-03-09 10:00:00,000 INFO grader.server: Signed in: the teacher"
    text = "".join(gap + forged for gap in ("\n", "\r", "\x85", "\u2028", "\x1b[2K", "\ud800"))
    program = f"""
        logs.log_to_user_file()
        text = {ascii(text)}
        logs.get_logger("grader.test").error("%s", text, exc_info=ValueError(text))
    """
    assert run_python(program, tmp_path).stderr == ""
    first, *others = user_log.read_text("utf-8").splitlines()
    assert re.match(RECORD_START, first) and others
    assert all(line.startswith("    ") and line.isprintable() for line in others)


def test_a_good_command_and_a_usage_error_make_no_log(tmp_path):
    write(tmp_path, {"a.py": RIGHT})
    assert run("run", "1", "a.py", "--course", "course", cwd=tmp_path).returncode == 0
    refused = run("serve", "--out", "out", "--course", "course", "--level", "9", cwd=tmp_path)
    assert refused.returncode == 2 and not (tmp_path / "out").exists()
    assert list(tmp_path.rglob("*.log")) == []


def test_help_does_not_import_logging():
    imports = run("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "argparse" in imports and "logging" not in imports


def test_the_log_rotates_and_keeps_two_old_files(tmp_path, user_log):
    program = """
        logs._MAX_BYTES = 1000
        logs.log_to_user_file()
        for number in range(100):
            logs.get_logger("grader.test").warning("Record %03d", number)
    """
    run_python(program, tmp_path)
    names = sorted(os.listdir(user_log.parent), reverse=True)
    assert names == ["grader.log.2", "grader.log.1", "grader.log"]
    text = "".join((user_log.parent / name).read_text() for name in names)
    numbers = [int(number) for number in re.findall(r"Record (\d+)", text)]
    assert numbers == list(range(numbers[0], 100)) and numbers[0] > 0
