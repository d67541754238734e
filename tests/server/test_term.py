"""A served term: assignments, published versions, rosters and overrides, changed while it runs."""

import csv
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from ..support import needs_sandbox, run, slow, wait_until, write
from .conftest import ROSTER

pytestmark = needs_sandbox
RIGHT = "def double(n): return n + n"
WRONG = "def double(n): return 3 * n"
PAST = "2020-03-09 12:00"
FUTURE = "2999-01-01"


@pytest.fixture
def grader(tmp_path):
    """Runs a command on the served folder, and returns all that it printed."""

    def command(*arguments, expect=0):
        done = run(*arguments, "--out", "out", "--jobs", "1", cwd=tmp_path)
        assert done.returncode == expect, done.stdout + done.stderr
        return done.stdout + done.stderr

    return command


def add_level(tmp_path, name):
    for folder in ("levels", "reference"):
        shutil.copytree(tmp_path / f"course/{folder}/level1", tmp_path / f"course/{folder}/{name}")


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def grades(served, column="total"):
    reply = served.ask("/teacher/grades.csv", served.codes["teacher"])
    rows = csv.DictReader(reply.text.lstrip("\ufeff").splitlines())
    return {row["name"].split()[0]: row[column] for row in rows}


@slow
def test_an_assignment_opens_limits_attempts_and_closes_while_the_server_runs(
    serve, grader, tmp_path
):
    add_level(tmp_path, "level2")
    served = serve("--jobs", "1")
    ann, bob = served.codes["01"], served.codes["02"]
    assert served.evaluate(ann, 1, RIGHT).json["score"] == 100

    options = ["--level", "2", "--opens", FUTURE, "--attempts", "2", "--zone", "asia/shanghai"]
    assert "It opens at 2999-01-01 00:00 Asia/Shanghai." in grader("assign", "week2", *options)
    assert served.evaluate(ann, 2, RIGHT).status == served.ask("/levels/level2", ann).status == 403
    assert "level2" not in served.ask("/feedback", ann).text + served.ask("/assignments", ann).text
    assert served.ask("/teacher/projector", served.codes["teacher"]).text.count("Double") == 1
    assert "week2 has not opened" in run("export", "out", "--to", "canvas", cwd=tmp_path).stderr
    assert "week2" not in (tmp_path / "out/canvas.csv").read_text("utf-8")

    grader("assign", "week2", "--opens", "none")
    assert served.evaluate(ann, 2, WRONG).status == 200
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda n: served.evaluate(ann, 2, f"{WRONG} # {n}"), range(4))
    assert sorted(reply.status for reply in replies) == [200, 403, 403, 403]
    write(tmp_path, {"out/adjustments.csv": "id,level,attempts,due\n01,week2,1,2999-01-01\n"})
    assert served.evaluate(ann, 2, RIGHT).json["score"] == 100

    grader("assign", "week2", "--closes", PAST)
    refused = served.evaluate(bob, 2, RIGHT)
    assert refused.status == 403 and "2020-03-09 12:00 Asia/Shanghai" in refused.json["error"]
    assert served.ask("/api/levels/2/draft", bob, {"code": RIGHT}, "PUT").status == 403
    assert served.ask("/levels/level2", bob).status == 200
    assert grades(served, "week2") == {"Ann": "100", "Bob": "0", "张三": "0"}
    assert grades(served)["Ann"] == "200"

    assert "--assignment" in grader("batch", "--due", PAST, expect=2)
    assert "can be in only one" in grader("assign", "week3", "--level", "2", expect=2)
    assert "would come after" in grader("assign", "week2", "--due", FUTURE, expect=2)


@slow
def test_an_edit_of_the_course_waits_until_it_is_published(serve, grader, tmp_path):
    served = serve("--jobs", "1")
    ann, bob = served.codes["01"], served.codes["02"]
    solution = tmp_path / "course/reference/level1/solution.py"
    edit(solution, "2 * n", "3 * n")
    assert served.evaluate(ann, 1, RIGHT).json["score"] == 100
    assert served.evaluate(bob, 1, WRONG).json["score"] == 0

    said = grader("batch", "--dry-run")
    assert "Ash: level1 100 → 0, total 100 → 0" in said and "would change: 2." in said
    assert grades(served)["Ann"] == "100"

    grader("batch")
    assert grades(served) == {"Ann": "0", "Bob": "100", "张三": "0"}
    assert served.evaluate(ann, 1, RIGHT).json["score"] == 0

    write(tmp_path, {"course/levels/level1/task.md": "# Triple\nThree times."})
    assert "Graded 0, unchanged 2" in grader("batch")
    assert "Three times." in served.ask("/levels/level1", ann).text
    assert "Triple" in served.ask("/feedback", ann).text

    edit(solution, "3 * n", "3 *")
    assert str(solution) in grader("batch", expect=2)
    assert served.evaluate(ann, 1, f"{WRONG} # again").json["score"] == 100


@slow
def test_a_closed_assignment_keeps_its_grades_through_an_upgrade(serve, grader, tmp_path):
    add_level(tmp_path, "level2")
    write(tmp_path / "class", {"01/level1.py": RIGHT, "01/level2.py": RIGHT})
    grader("assign", "old", "--course", "course", "--level", "1", "--closes", PAST)
    grader("assign", "new", "--level", "2")
    for name in ("old", "new"):
        grader("batch", "class", "--assignment", name)

    # Another version of the grader has another fingerprint.
    upgrade = "import grader.course.engine_fingerprint as e; e.engine_code = lambda: [b'next']"
    write(
        tmp_path,
        {"upgrade/sitecustomize.py": f"import sys\nif 'batch' in sys.orig_argv: {upgrade}"},
    )
    command = ["batch", "--out", "out", "--jobs", "1"]
    upgraded = {"PYTHONPATH": str(tmp_path / "upgrade")}
    assert "Graded 1, unchanged 1" in run(*command, cwd=tmp_path, env=upgraded).stdout
    assert "Graded 1, unchanged 1" in run(*command, "--regrade", cwd=tmp_path, env=upgraded).stdout
    assert "Graded 0, unchanged 2" in run(*command, "--regrade", cwd=tmp_path, env=upgraded).stdout


@slow
def test_marks_drafts_and_codes_stay_with_the_person(serve, grader, tmp_path):
    served = serve("--jobs", "1")
    ann, bob = served.codes["01"], served.codes["02"]
    served.evaluate(bob, 1, RIGHT)
    served.ask("/api/levels/1/draft", bob, {"code": "# Bob's"}, "PUT")

    write(tmp_path, {"roster.csv": "id,name\n22,Bob Birch\n3,张三\n"})
    assert "Ash is dropped" in grader("batch", "--roster", "roster.csv")
    assert served.ask("/api/levels/1/draft", bob).json["code"] == "# Bob's"
    assert served.ask("/api/levels/1/draft", ann).status == 401
    assert served.codes["22"] == bob
    assert grades(served) == {"Bob": "100", "张三": "0"}

    write(tmp_path, {"roster.csv": ROSTER})
    grader("batch", "--roster", "roster.csv")
    assert served.ask("/api/levels/1/draft", ann).status == 200


@slow
def test_a_draft_that_was_never_evaluated_is_shown_and_can_be_counted(serve, tmp_path):
    served = serve("--jobs", "1")
    ann = served.codes["01"]
    served.ask("/api/levels/1/draft", ann, {"code": RIGHT}, "PUT")
    assert "never evaluated" in served.ask("/feedback", ann).text
    assert "draft" in grades(served, "notes")["Ann"]

    write(tmp_path, {"out/adjustments.csv": "id,level,draft\n01,level1,yes\n"})
    wait_until(lambda: grades(served)["Ann"] == "100")
    write(tmp_path, {"out/adjustments.csv": "id,level,draft\n"})
    assert grades(served)["Ann"] == "0"


@slow
def test_rewording_a_line_keeps_its_student_and_its_draft(serve, grader, tmp_path):
    served = serve("--jobs", "1")
    ann = served.codes["01"]
    saved = served.ask("/api/levels/1/draft", ann, {"code": WRONG}, "PUT").json
    lines = "id,level,score,comment,draft\n01,level1,,Forgot,yes\n02,level1,77,Paper,\n"
    write(tmp_path, {"out/adjustments.csv": lines})
    wait_until(lambda: grades(served)["Ann"] == "0")
    assert "never evaluated" not in grades(served, "notes")["Ann"]
    served.ask("/api/levels/1/draft", ann, {"code": RIGHT, "base": saved["version"]}, "PUT")
    assert "never evaluated" in grades(served, "notes")["Ann"]

    swapped = "id,name,previous_id\n02,Ann <b>Ash,01\n01,Bob Birch,02\n03,张三,\n"
    write(tmp_path, {"roster.csv": swapped})
    grader("assign", "--roster", "roster.csv")
    reworded = lines.replace("Forgot", "Forgot it").replace("Paper", "On paper")
    corrected = "id,level,score,comment,draft\n02,level1,,Forgot,yes\n01,level1,77,Paper,\n"
    for text in (reworded, corrected):
        write(tmp_path, {"out/adjustments.csv": text})
        assert grades(served) == {"Ann": "0", "Bob": "77", "张三": "0"}


def test_rewording_a_line_leaves_its_points_with_their_attempt(serve, tmp_path):
    served = serve("--jobs", "1")
    ann = served.codes["01"]
    served.evaluate(ann, 1, WRONG)
    write(tmp_path, {"out/adjustments.csv": "id,level,change,comment\n01,level1,30,one sign\n"})
    served.evaluate(ann, 1, RIGHT)
    write(tmp_path, {"out/adjustments.csv": "id,level,change,comment\n01,level1,30,One sign.\n"})
    assert grades(served)["Ann"] == "100"
    write(tmp_path, {"out/adjustments.csv": "id,level,change,comment\n01,level1,25,One sign.\n"})
    assert grades(served)["Ann"] == "100"


def test_a_mistyped_id_lifts_no_score(serve, tmp_path):
    served = serve("--jobs", "1")
    served.evaluate(served.codes["01"], 1, RIGHT)
    for typed in ("01", "91"):
        write(tmp_path, {"out/adjustments.csv": f"id,score,comment\n{typed},0,Copied\n"})
        assert grades(served)["Ann"] == "0"
    assert "91 is not the id" in served.ask("/teacher/", served.codes["teacher"]).text


@slow
def test_attempts_follow_a_level_to_another_assignment(serve, grader, tmp_path):
    add_level(tmp_path, "level2")
    served = serve("--jobs", "1", "--level", "1")
    grader("assign", "week2", "--level", "2")
    served.evaluate(served.codes["01"], 2, RIGHT)
    write(tmp_path, {"out/adjustments.csv": "id,level,due\n02,week2,2999-01-01\n"})
    said = grader("assign", "week2", "--due", PAST, "--late-penalty", "10")
    assert "Ash: level2 100 → 90" in said

    assert "its assignment has been removed" in grader("assign", "week2", "--level", "none")
    assert grades(served)["Ann"] == "0"
    assert "no longer apply to the level: 2." in grader("assign", "week3", "--level", "2")
    assert grades(served, "week3")["Ann"] == "100"


def test_a_broken_line_of_adjustments_stops_the_download_and_keeps_the_others(serve, tmp_path):
    served = serve("--jobs", "1")
    write(tmp_path, {"out/adjustments.csv": "id,score\n01,80\n"})
    assert grades(served)["Ann"] == "80"
    write(tmp_path, {"out/adjustments.csv": "id,score\n01,80\n02,eighty\n"})
    refused = served.ask("/teacher/grades.csv", served.codes["teacher"])
    assert refused.status == 422 and "line 3" in refused.text
    assert re.search(r'"verdict">80<', served.ask("/feedback", served.codes["01"]).text)


@slow
def test_a_restart_remembers_read_only_and_refuses_next_weeks_options(serve, grader, tmp_path):
    add_level(tmp_path, "level2")
    served = serve("--jobs", "1", "--level", "1", "--due", PAST, "--late-penalty", "50")
    ann = served.codes["01"]
    served.evaluate(ann, 1, RIGHT)
    served.kill()
    next_week = ["--level", "1", "--level", "2", "--due", FUTURE]
    assert "grader assign" in grader("batch", *next_week, expect=2)

    for flags in (["--read-only"], []):
        served.flags = ["--out", "out", "--jobs", "1", *flags]
        served.start()
        assert served.evaluate(ann, 1, RIGHT).status == 403
        assert grades(served)["Ann"] == "50"
        served.kill()


@slow
def test_a_level_that_has_opened_stays_open(serve, grader, tmp_path):
    add_level(tmp_path, "level2")
    served = serve("--jobs", "1", "--in-order", "--keep", "latest")
    ann = served.codes["01"]
    served.evaluate(ann, 1, RIGHT)
    served.evaluate(ann, 1, WRONG)
    write(tmp_path, {"out/adjustments.csv": "id,level,change\n02,level1,5\n"})
    edit(tmp_path / "course/reference/level1/solution.py", "2 * n", "4 * n")
    assert "level1 has changed" in grader("assign", "week1")
    assert served.ask("/levels/level2", ann).status == 200
    assert served.ask("/levels/level2", served.codes["02"]).status == 403
