"""The commands, their output and their exit statuses."""

import json
import os
import subprocess
import sys
from importlib import metadata

import pytest

from ..corpus import ROOT, fill
from ..support import (
    GRADER,
    HALVED,
    cost_after,
    needs_sandbox,
    run,
    solution,
    tiny_course,
    write,
)

RIGHT = ROOT / "reference/level3/solution.py"


def test_list_needs_no_numpy():
    done = run("list", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Gradient descent" in done.stdout
    assert "grader.course.folders" in done.stderr and "numpy" not in done.stderr


@pytest.mark.parametrize("arguments", [["3", RIGHT], ["3", "absent.py"], ["--colour"], ["--help"]])
def test_the_sandbox_that_run_starts_ahead_leaves_nothing(tmp_path, arguments):
    done = run("run", *arguments, env={"TMPDIR": str(tmp_path)})
    assert (done.stdout or done.stderr) and not list(tmp_path.iterdir())


@needs_sandbox
def test_no_library_has_its_fork_handler_run_in_every_child(tmp_path):
    answer = cost_after("assert not {'threading', 'random', 'logging'} & set(sys.modules)")
    assert run("run", "2", write(tmp_path, {"a.py": answer}) / "a.py").returncode == 0


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_reader_that_leaves_early_changes_no_exit_status(flags):
    ours, theirs = os.pipe()
    os.close(ours)
    done = subprocess.run(
        [*GRADER, "run", "3", RIGHT, *flags], stdout=theirs, stderr=subprocess.PIPE
    )
    os.close(theirs)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_version_is_the_packages():
    assert run("--version").stdout == f"level-grader {metadata.version('level-grader')}\n"


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]])
def test_json_is_all_that_is_printed(tmp_path, flags):
    write(tmp_path, {"a.py": "import os; print('hi'); os.write(1, b'hi')\n" + HALVED})
    done = run("run", "level3", tmp_path / "a.py", "--json", *flags)
    result = json.loads(done.stdout)
    assert done.returncode == 1
    assert list(result) == ["format", "level", "status", "score", "max_score", "cases", "findings"]
    assert [result[key] for key in list(result)[:5]] == [1, "level3", "failed", 0, 100]
    assert {"name", "hidden", "status", "score", "max_score"} <= set(result["cases"][0])
    assert (result["findings"][0]["id"], result["findings"][0]["line"]) == ("step-scaled", 22)


def test_the_first_failure_shows_call_and_digits(tmp_path):
    write(tmp_path, {"a.py": cost_after("return 1.75 + 3e-10")})
    shown = run("run", "2", tmp_path / "a.py").stdout
    assert "computeCost(X, y, theta)" in shown and "expected  1.75\n" in shown
    assert "actual    1.7500000003\n" in shown and "\x1b" not in shown


def test_a_traceback_holds_only_the_students_lines(tmp_path):
    write(tmp_path, {"a.py": fill(2, "print('\\x1b[2J')\ncost = np.linalg.inv(X)")})
    shown = run("run", "2", "a.py", cwd=tmp_path).stdout
    assert "a.py:10: cost = np.linalg.inv(X)" in shown and "LinAlgError" in shown
    assert "site-packages" not in shown and "runner" not in shown and "\x1b" not in shown


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(no_color, coloured):
    terminal = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])"]
    done = run("run", "3", RIGHT, prefix=terminal, env={"NO_COLOR": no_color, "TERM": "xterm"})
    assert "PASSED" in done.stdout and ("\x1b[32m" in done.stdout) == coloured


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "levle3", RIGHT], "Did you mean level3?"),
        (["stauts"], "Did you mean `grader status`?"),
        (["run", "3", "absent.py"], "no file absent.py"),
        (["run", "3", RIGHT, "--course", "nowhere"], "nowhere has no levels/"),
        (["run", "3", RIGHT, "--data", "."], "none of the data files"),
        (["run", "3", RIGHT, "--report", "work.py"], "work.py would be overwritten"),
        (["run", "3", RIGHT, "--colour"], "--colour\nSee `grader run --help`"),
        (["batch", "--out", "absent"], "absent holds no results"),
    ],
)
def test_errors_are_short_and_exit_with_2(tmp_path, arguments, words):
    done = run(*arguments, cwd=write(tmp_path, {"work.py": solution(3)}))
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr and done.stderr.count("\n") <= 2
    assert os.listdir(tmp_path) == ["work.py"]


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("reference/level1/solution.py", "def double(n):\n    return 1 / 0", "solution.py:2"),
        ("reference/level1/hidden.py", "\n\nundefined", "hidden.py:3: NameError"),
        ("levels/level1/level.py", "def cases(:", "level.py:1: SyntaxError"),
    ],
)
def test_a_broken_course_is_not_a_zero(tmp_path, file, text, words):
    write(tiny_course(tmp_path), {file: text, "a.py": "def double(n): return n + n"})
    done = run("run", "1", "a.py", "--course", ".", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr


def test_expected_values_follow_an_edited_reference(tmp_path):
    write(tiny_course(tmp_path), {"a.py": "def double(n): return n + n"})
    assert run("run", "1", "a.py", "--course", ".", cwd=tmp_path).returncode == 0
    write(tmp_path, {"reference/level1/solution.py": "def double(n): return 3 * n"})
    assert run("run", "1", "a.py", "--course", ".", cwd=tmp_path).returncode == 1


def test_an_unwritable_cache_only_costs_time(tmp_path):
    blocked = write(tmp_path, {"file": ""}) / "file"
    assert run("run", "3", RIGHT, env={"XDG_CACHE_HOME": str(blocked)}).returncode == 0
