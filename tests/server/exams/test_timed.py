"""A timed exam on a real server."""

from datetime import datetime

import pytest

from ...lms.downloads import table
from ...support import needs_sandbox, run, slow, wait_until, write
from ..running import shown
from ..staff import text_of
from ..test_roles import ROWS, every_route
from .classroom import EXAM, RIGHT, WRONG, Classroom

pytestmark = needs_sandbox


@pytest.fixture
def classroom(tmp_path):
    started = []

    def start(*options):
        started.append(Classroom(tmp_path, *options))
        return started[-1], *(started[-1].codes[one] for one in ("01", "02", "03"))

    yield start
    started[0].kill()


def everything_shown(served, code, level):
    """All that a student's routes answer about a level, apart from starting and finishing."""
    replies = []
    for row, path in every_route().items():
        if ROWS[row] == ("student",) and not row.endswith(("/start", "/finish")):
            method = row.split()[0]
            body = None if method == "GET" else {"code": "pass"}
            for number in ("1", str(EXAM)):
                address = path.replace("level1", level).replace("/1", f"/{number}")
                replies.append(served.ask(address, code, body, method).text)
    return "".join(replies)


@slow
def test_an_exam_from_its_start_to_its_end(classroom, tmp_path):
    served, ann, bob, cy = classroom("--minutes", "60", "--attempts", "1", "--keep", "latest")
    homework = f"{RIGHT}  # my notes"
    served.save(ann, 1, homework)
    served.evaluate(ann, 1, homework)
    assert "my notes" in everything_shown(served, ann, "level1")
    assert "Secret" not in everything_shown(served, cy, "level2")
    assert served.evaluate(cy, 2, RIGHT).status == served.save(cy, 2, RIGHT).status == 403
    copies = list(tmp_path.rglob("table.txt"))
    assert len(copies) > 1  # The teacher's, and the published one.
    for path in ["table.txt", *copies]:
        assert "secret table" not in shown(served, cy, f"print(open('{path}').read())")

    ends_at = served.exam(ann, "start").json["ends_at"]
    assert served.exam(ann, "start").json["ends_at"] == ends_at
    assert "Secret task" in served.ask("/levels/level2", ann).text
    assert "secret table" in shown(served, ann, "print(open('table.txt').read())", 2)
    assert "my notes" not in everything_shown(served, ann, "level1")
    assert "my notes" not in shown(served, ann, "import level1; print(open('level1.py').read())", 2)
    reuse = "from level1 import double"
    assert served.evaluate(ann, 2, reuse).json["score"] == 0
    assert served.evaluate(ann, 3, reuse).json["score"] == 100

    # Ann has no attempt left. Her better draft counts, and her worse one does not.
    served.save(ann, 2, RIGHT)
    served.save(ann, 3, WRONG)
    # Bob has evaluated one draft, and the other is the stub.
    served.exam(bob, "start")
    served.save(bob, 2, RIGHT)
    served.evaluate(bob, 2, RIGHT)
    served.save(bob, 3, served.ask("/api/levels/3/stub", bob).json["code"])
    assert "Not started: 1. Taking it now: 2." in text_of(served.teacher.get("/teacher/exams/2"))

    served.leave(-30, of_minutes=60)
    wait_until(served.last_drafts)
    assert served.save(ann, 2, WRONG).status == served.evaluate(bob, 3, RIGHT).status == 403
    assert served.exam(ann, "start").json["state"] == "ended"
    assert served.scores("level2") == ["100", "100", "0"]
    assert served.scores("level3") == ["100", "0", "0"]
    assert served.last_drafts() == [(1, "level2"), (1, "level3")]
    assert "my notes" in served.ask("/api/levels/1/draft", ann).text


@slow
def test_drafts_are_handed_in_by_commands_when_no_server_runs(classroom, tmp_path):
    served, ann, bob, cy = classroom("--minutes", "60")
    for code in (ann, bob, cy):
        served.exam(code, "start")
    served.save(ann, 2, RIGHT)
    served.kill()
    served.leave(-600, of_minutes=60)

    run("export", "out", "--to", "canvas", "--level", "2", cwd=tmp_path)
    assert served.last_drafts() == [(1, "level2")]
    exported = [list(row.values()) for row in table(tmp_path / "out/canvas.csv")]
    assert [row[0] for row in exported if row[-1]] == ["Points Possible", "Bob Birch", "张三"]
    served.query("DELETE FROM attempt")
    served.query("UPDATE exam_session SET record = json_remove(record || '', '$.is_handed_in')")
    served.command("batch")
    assert table(tmp_path / "out/grades.csv")[0]["level2"] == "100"

    # The minutes that make up for the stop begin when the server is back.
    (tmp_path / "out/adjustments.csv").write_text("student_id,level,minutes\n01,final,5\n")
    served.start()
    assert 240 < served.exam(ann).json["seconds_left"] <= 300
    assert served.exam(ann, "finish").json["handed_in"]
    assert served.last_drafts() == [(1, "level2")]


@slow
def test_extra_minutes_and_a_restart_can_be_given_and_undone(classroom):
    served, ann, bob, _cy = classroom("--minutes", "60")
    teacher = served.teacher
    served.exam(ann, "start")
    served.save(ann, 2, WRONG)
    assert served.exam(ann, "finish").json["state"] == "ended"
    assert served.save(ann, 2, RIGHT).status == 403

    extra = teacher.change("/teacher/students/1/overrides", about="assignment 2", minutes="10")
    assert 540 < served.exam(ann).json["seconds_left"] <= 600
    assert served.save(ann, 2, RIGHT).status == 200
    teacher.undo(extra)
    assert served.exam(ann).json["state"] == "ended"
    wait_until(lambda: served.scores("level2")[0] == "100")

    restart = "/teacher/exams/2/students/1/restart"
    change = teacher.change(restart)
    assert served.exam(ann).json["state"] == "not started"
    teacher.undo(change)
    assert served.exam(ann, "start").json["state"] == "ended"
    change = teacher.change(restart)
    assert served.exam(ann, "start").json["seconds_left"] > 3500
    assert "has started again" in teacher.post(f"/teacher/changes/{change}/undo").text
    assert teacher.post("/teacher/exams/2/students/2/restart").status == 422

    served.command("assign", "final", "--closes", "2020-01-01")
    assert served.exam(bob, "start").status == served.ask("/api/levels/2/stub", bob).status == 403


@slow
def test_minutes_that_are_added_later_keep_earlier_work(classroom):
    served, ann, _bob, _cy = classroom()
    served.evaluate(ann, 2, RIGHT)
    served.command("assign", "final", "--minutes", "1")
    assert served.scores("level2")[0] == "100"
    assert "Your grade for this level is 100" in served.ask("/levels/level2", ann).text
    assert served.evaluate(ann, 2, RIGHT).status == 403
    assert served.ask("/api/levels/3/stub", ann).status == 403
    served.exam(ann, "start")
    served.leave(-30, of_minutes=1)
    assert served.scores("level2")[0] == "100"


@slow
def test_a_last_draft_that_cannot_be_read_waits_for_the_teacher(classroom):
    served, ann, _bob, _cy = classroom("--minutes", "60")
    unreadable = f"{RIGHT}\n" + "\0\1\2" * 99
    served.exam(ann, "start")
    assert served.evaluate(ann, 2, unreadable).status == 422
    served.save(ann, 2, unreadable)
    assert served.exam(ann, "finish").json["handed_in"]
    assert "the last saved draft cannot be read" in served.teacher.get("/teacher/grades.csv").text
    for page in ("/exams/2", "/feedback", "/levels/level2"):
        assert served.ask(page, ann).status == 200


@slow
def test_the_teacher_is_told_of_data_that_homework_can_read(classroom, tmp_path):
    served, *_students = classroom("--minutes", "60")
    files = {"data/final.csv": "1", "data/all.csv": "1", "levels/level1/hints.md": "all.csv"}
    write(tmp_path / "course", files | {"levels/level2/hints.md": "final.csv, all.csv"})
    served.command("assign", "final")
    assert "mentions data/final.csv, but" in text_of(served.teacher.get("/teacher/exams/2"))


@slow
def test_the_preview_is_the_students_page_and_stores_nothing(classroom):
    served, *_students = classroom("--minutes", "60", "--opens", "2999-01-01", "--feedback=public")
    served.command("assign", "final", "--level", "2")
    tao = served.teacher.add_assistant("Tao")
    api = "/teacher/api/preview"

    def evaluate(staff, level):
        return served.ask(f"{api}/levels/{level}/attempts", staff.code, {"code": RIGHT}).json

    assert "Secret task" in tao.get("/teacher/preview/level2").text
    assert evaluate(tao, 1)["score"] == 100
    assert evaluate(tao, 2)["status"] == "withheld"
    served.ask(f"{api}/levels/1/draft", tao.code, {"code": RIGHT}, "PUT")
    assert evaluate(tao, 3)["score"] == 100  # It is in no assignment.
    assert served.ask(f"{api}/levels/2/draft", tao.code, {"code": "mine"}, "PUT").status == 200
    assert tao.get("/teacher/preview/level2/download.py").text == "mine"
    assert "mine" not in served.teacher.get(f"{api}/levels/2/draft").text
    assert served.teacher.get(f"{api}/attempts/1/code").status == 404
    assert served.ask(f"{api}/exams/2/start", tao.code, {}).status == 404
    assert served.query("SELECT * FROM attempt") == served.query("SELECT * FROM result") == []


@slow
def test_of_two_texts_the_one_typed_last_is_the_draft(classroom):
    served, ann, _bob, _cy = classroom("--minutes", "60")

    def save(code, age, level=2):
        body = {"code": code, "base": "stale", "age": age}
        return served.ask(f"/api/levels/{level}/draft", ann, body, "PUT").status

    assert [save("# one", 9, level=1), save("# two", 0, level=1)] == [200, 409]
    served.exam(ann, "start")
    assert [save(WRONG, 50), save(RIGHT, 30), save(WRONG, 40)] == [200, 200, 409]
    assert [save(WRONG, 1e300), save(WRONG, None), save(WRONG, "now")] == [409, 409, 400]
    served.exam(ann, "finish")
    # Only a text that would have been the draft has come too late.
    assert [save(WRONG, 40), save(RIGHT, 30), save(WRONG, 0)] == [409, 200, 403]
    assert served.scores("level2")[0] == "100"


@slow
def test_old_typing_does_not_replace_a_draft_that_was_changed_and_changed_back(classroom):
    served, ann, _bob, _cy = classroom("--minutes", "60")
    served.exam(ann, "start")
    base = served.save(ann, 2, RIGHT).json["version"]

    def save(code, age, page):
        body = {"code": code, "base": base, "age": age, "page": page}
        return served.ask("/api/levels/2/draft", ann, body, "PUT").status

    assert [save("# an idea", 0, "B"), save(RIGHT, 0, "B"), save(WRONG, 5, "A")] == [200, 200, 409]
    # A slow request makes a page's text seem later than it is. Its next text still counts.
    assert save("# more", 5, "B") == 200


@slow
def test_last_drafts_when_the_latest_attempt_counts(classroom):
    served, ann, bob, _cy = classroom("--minutes", "60", "--keep", "latest")
    for code in (ann, bob):
        served.exam(code, "start")
    served.evaluate(bob, 2, RIGHT)
    served.evaluate(bob, 2, WRONG)
    for code in (ann, bob):
        served.save(code, 2, RIGHT)
        served.exam(code, "finish")
    assert served.scores("level2")[:2] == ["100", "100"]

    served.teacher.change("/teacher/students/1/overrides", about="assignment 2", minutes="10")
    served.save(ann, 2, WRONG)
    served.evaluate(ann, 2, WRONG)
    served.exam(ann, "finish")
    assert served.scores("level2")[:2] == ["0", "100"]


@slow
def test_an_export_has_no_number_until_a_students_exam_is_over(classroom, tmp_path):
    served, ann, bob, _cy = classroom("--minutes", "60")

    def export():
        done = run("export", "out", "--to", "canvas", "--assignment", "final", cwd=tmp_path)
        scores = {row["Student"]: row["final"] for row in table(tmp_path / "out/canvas.csv")[1:]}
        return scores, " ".join((done.stdout + done.stderr).split())

    for code in (ann, bob):
        served.exam(code, "start")
        served.save(code, 2, RIGHT)
    served.exam(bob, "finish")
    served.scores("level2")
    scores, said = export()
    assert list(scores) == ["Bob Birch"]
    assert "their exam is still running" in said
    assert "they can still start the exam" in said
    assert "never evaluated" not in said
    for page in ("grades.csv", "students/1", "students/1/overrides"):
        text = served.teacher.get(f"/teacher/{page}").text
        assert "never evaluated" not in text and "not been evaluated" not in text, page

    served.exam(ann, "finish")
    served.command("assign", "final", "--closes", datetime.now().isoformat(" ", "seconds"))
    served.scores("level2")
    assert [float(score) for score in export()[0].values()] == [100, 100, 0]


@slow
@pytest.mark.parametrize("has_finished_early", [True, False])
def test_an_exam_does_not_open_again_during_another(classroom, has_finished_early):
    served, ann, _bob, _cy = classroom("--minutes", "60")
    served.command("assign", "week1", "--minutes", "30")

    def states():
        return [exam["state"] for exam in served.ask("/api/exams", ann).json["exams"]]

    served.exam(ann, "start")
    if has_finished_early:
        served.exam(ann, "finish")
    else:
        served.leave(-30, of_minutes=60)
    assert served.ask("/api/exams/1/start", ann, {}).status == 200
    served.teacher.change("/teacher/students/1/overrides", about="assignment 2", minutes="10")
    assert states() == ["sitting", "ended"]
    assert served.ask("/api/levels/2/draft", ann).status == 403
    assert "opens again when they finish week1" in text_of(served.teacher.get("/teacher/exams/2"))
    assert "opens again when they finish week1" in text_of(served.teacher.get("/teacher/changes"))
    served.command("assign", "final", "--minutes", "60.1")
    assert states() == ["sitting", "ended"]

    served.ask("/api/exams/1/finish", ann, {})
    assert states() == ["ended", "sitting"]
    assert 590 < served.exam(ann).json["seconds_left"] <= 600


@slow
def test_each_levels_own_deadline_is_stated_without_its_title_before_the_start(tmp_path):
    with Classroom(tmp_path, "--minutes=60", "--due=2099-1-1") as served:
        served.teacher.change("/teacher/students/1/overrides", about="level2", due="2099-2-1")
        for path in ("/assignments", f"/exams/{EXAM}"):
            page = served.ask(path, served.codes["01"]).text
            assert "2099-02-01" in page and "2099-01-01" in page and "Secret title" not in page
