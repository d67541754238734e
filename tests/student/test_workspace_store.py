"""The page, the commands and the files of a workspace share one store, and so agree."""

import json
import re
import zipfile

import pytest

from grader import Grader
from grader.store.database import STORE_FILE, open_store
from grader.student.progress import Progress
from grader.student.workspace import Workspace
from grader.student.workspace_store import WORKSPACE_STUDENT_KEY, prepare_workspace_store

from ..server.serving import Served
from ..support import run, slow, tiny_course, wait_until, write

RIGHT = "def double(n):\n    return 2 * n\n"
WRONG = "def double(n):\n    return n\n"


@pytest.fixture
def home(tmp_path):
    run("start", "work", "--course", tiny_course(tmp_path / "course"), cwd=tmp_path)
    return write(tmp_path / "work", {"level1.py": RIGHT})


@pytest.fixture
def own_grader(home):
    with Grader(home.parent / "course") as grader:
        yield grader


def summary_for_the_page(home, grader):
    with open_store(home / ".grader", create=True) as store:
        prepare_workspace_store(store, grader)
        [assignment] = store.assignments()
        files_hash = grader.read(home / "level1.py").fingerprint
        return store.results.summary(assignment.level_versions["level1"], files_hash)


def test_preparing_again_changes_nothing(home, own_grader):
    with open_store(home / ".grader", create=True) as store:
        prepare_workspace_store(store, own_grader)
        revision = store.revision()
        prepare_workspace_store(store, own_grader)
        assert store.revision() == revision
        assert [student.key for student in store.students.everyone()] == [WORKSPACE_STUDENT_KEY]


@pytest.mark.parametrize("command", [["status"], ["run", "1"], ["run", "level1.py"]])
def test_a_command_stores_the_result_that_the_page_reads(home, own_grader, command):
    run(*command, cwd=home)
    assert summary_for_the_page(home, own_grader).score == 100
    write(home, {"level1.py": WRONG})
    assert summary_for_the_page(home, own_grader) is None


@slow
def test_the_page_and_status_agree_while_a_notebook_is_edited(home):
    def save_notebook(answer):
        cells = [
            {"cell_type": "markdown", "source": "Two spaces end a line.  \nLike that."},
            {"cell_type": "code", "source": answer},
        ]
        write(home, {"level1.ipynb": json.dumps({"cells": cells})})

    (home / "level1.py").unlink()
    save_notebook(RIGHT)
    assert "100/100" in run("status", cwd=home).stdout
    with Served(home, "--jobs", "1") as served:
        token = served.address.rpartition("=")[2]

        def on_the_page():
            return re.search('title="Double: (.*?)"', served.ask("/levels/level1", token).text)[1]

        assert on_the_page() == "passed"
        save_notebook(WRONG)
        assert " 0/100" in run("status", cwd=home).stdout
        assert on_the_page() == "0 / 100"

        save_notebook(RIGHT + "# Again.")
        wait_until(lambda: on_the_page() == "passed", 20)  # No command has graded it.
        shown = served.ask("/api/levels/1/draft", token).json["code"]
        assert served.evaluate(token, 1, shown).json["score"] == 100
        assert on_the_page() == "passed"
        assert "100/100" in run("status", cwd=home).stdout


def test_status_follows_an_edit_of_the_course(home):
    assert "100/100" in run("status", cwd=home).stdout
    write(home.parent, {"course/reference/level1/solution.py": WRONG})
    assert " 0/100" in run("status", cwd=home).stdout


def test_a_stored_result_is_not_graded_again(home, own_grader):
    run("status", cwd=home)
    own_grader.grade_submission = None
    assert [one.score for one in Progress(Workspace(home), own_grader).by_level()] == [100]


@pytest.mark.parametrize("damage", ["overwritten", "cut short", "a folder"])
def test_a_damaged_store_does_not_stop_grading(home, damage):
    run("status", cwd=home)
    path = home / ".grader" / STORE_FILE
    if damage == "a folder":
        path.unlink()
        path.mkdir()
    else:
        path.write_bytes(path.read_bytes()[:9000] if damage == "cut short" else b"?" * 9000)
    assert "100/100" in run("status", cwd=home).stdout
    assert run("run", cwd=home).returncode == 0


def test_the_zip_holds_no_store(home):
    run("pack", "--id", "7", cwd=home)
    assert (home / ".grader" / STORE_FILE).exists()
    with zipfile.ZipFile(home / "7.zip") as archive:
        assert archive.namelist() == ["level1.py"]


def test_a_hint_that_another_command_showed_is_not_forgotten(home, own_grader):
    write(home.parent, {"course/levels/level1/hints.md": "One.\n\nTwo.\n\nThree."})
    watching = Workspace(home)
    run("hint", "1", cwd=home)
    assert watching.reveal_hint(own_grader.course.levels[0]) == ["One.", "Two."]


def test_an_older_workspace_loses_its_scores_and_keeps_its_hints(home):
    path = home / ".grader/workspace.json"
    older = json.loads(path.read_bytes()) | {"scores": {"level1": ["", 0]}, "hints": {"level1": 1}}
    path.write_text(json.dumps(older))
    run("pack", cwd=home)
    state = json.loads(path.read_bytes())
    assert "scores" not in state
    assert state["hints"] == {"level1": 1}
