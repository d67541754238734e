"""Running a class from the teacher's pages."""

import random
import shutil
import zipfile
from io import BytesIO

import pytest

from grader.store.database import open_store
from grader.store.locks import exclusive_lock

from ..support import needs_sandbox, run, slow, wait_until, write
from .managing import RIGHT, WRONG, Teacher, error_at, zipped
from .staff import change_of, text_of, value_of
from .test_roles import ROWS, every_route

pytestmark = needs_sandbox
NEW = "/teacher/assignments/new"
ROSTER = "/teacher/roster"
ROSTER_OF_THREE = "id,name\n2024001,Ann\n2024002,Bob\n2024003,Cy\n"
FOLDER = "/teacher/course/folder"
SOLUTION = "course/reference/level1/solution.py"
SQUARE = "def double(n):\n    # *** begin ***\n    return n * n\n    # *** end ***\n"


def add_level(tmp_path):
    for part in ("levels", "reference"):
        shutil.copytree(tmp_path / f"course/{part}/level1", tmp_path / f"course/{part}/level2")


def restart(served):
    served.kill()
    served.start()


def policy(tmp_path):
    with open_store(tmp_path / "out", create=False) as store:
        return store.assignments()[0].policy


@pytest.fixture
def teacher(serve):
    """Of a class in which 01 has the right answer, and 02 a wrong one."""
    served = serve()
    served.evaluate(served.codes["01"], 1, RIGHT)
    served.evaluate(served.codes["02"], 1, WRONG)
    return Teacher(served)


@slow
def test_a_class_starts_empty_and_is_set_up_in_the_browser(serve):
    served = serve(base=("--out", "out", "--course", "course"))
    teacher = Teacher(served)

    def require_no_fault(role, code):
        for row, path in every_route().items():
            if row.startswith("GET") and role in ROWS[row]:
                assert served.ask(path, code).status < 500, row

    require_no_fault("teacher", teacher.code)
    page = teacher.settled(teacher.upload(f"{ROSTER}/upload", file=("r.csv", "id,name\n7,Di\n")))
    teacher.confirm(page)
    restart(served)
    code = served.codes["7"]
    require_no_fault("teacher", teacher.code)
    require_no_fault("student", code)
    assert served.evaluate(code, 1, RIGHT).status in (403, 404)

    made = teacher.accept(teacher.post(NEW, name="week1", levels="level1"))
    assert served.evaluate(code, 1, RIGHT).json["status"] == "passed"
    removed = teacher.undo(made)
    assert served.evaluate(code, 1, RIGHT).status in (403, 404)
    teacher.undo(removed)
    assert teacher.totals() == {"7": "100"}


def test_an_edit_that_moves_grades_is_shown_first_and_can_be_undone(teacher, tmp_path):
    before = teacher.totals()
    write(tmp_path, {SOLUTION: "half edited ("})
    page = teacher.settled(teacher.edit(1, due="2020-01-01", late_penalty="40"))
    assert "01 Ann <b>Ash assignment level1 100 → 60" in text_of(page)
    assert "张三" not in text_of(page)
    assert teacher.totals() == before

    change = teacher.confirm(page)
    assert teacher.totals()["01"] == "60"
    assert "the teacher The assignment assignment is changed. Late penalty (%): 0 → 40" in (
        teacher.log()
    )
    teacher.accept(teacher.edit(1, max_attempts="9"))
    later = teacher.accept(teacher.edit(1, late_penalty="50"))
    assert "“Late penalty (%)” of assignment was changed later" in teacher.refusal_to_undo(change)
    teacher.undo(later)
    teacher.undo(change)
    assert teacher.totals() == before
    assert policy(tmp_path).max_attempts == 9
    assert teacher.accept(teacher.edit(1)) == 0


@slow
def test_the_form_sets_what_the_command_sets(serve, tmp_path):
    add_level(tmp_path)
    teacher = Teacher(serve("--level", "1"))
    times = {"opens": "2030-01-01", "due": "2030-01-05 12:00", "closes": "2030-01-09"}
    same = times | {"zone": "asia/shanghai", "keep": "latest", "minutes": "45", "feedback": "none"}
    others = {"late_penalty": "5", "daily_penalty": "2.5", "max_attempts": "3", "in_order": "on"}
    fields = same | others | {"weight-level2": "50%"}
    teacher.accept(teacher.post(NEW, name="exam", levels="level2", **fields))
    flags = [part for name, value in same.items() for part in (f"--{name}", value)]
    flags += ["--late-penalty", 5, "--late-penalty", "2.5/day", "--attempts", 3, "--in-order"]
    flags += ["--no-line-search"]

    log = teacher.log()
    flags += ["--level", 2, "--weight", "2=0.5"]
    assert run("assign", "exam", "--out", "out", *flags, cwd=tmp_path).returncode == 0
    assert teacher.accept(teacher.edit(2)) == 0
    assert teacher.log() == log
    assert "/teacher/exams/2" in teacher.get("/teacher/assignments").text

    stale = teacher.form_of("/teacher/assignments/2")
    run("assign", "exam", "--out", "out", "--minutes", "none", cwd=tmp_path)
    assert "on the server's machine The assignment exam is changed. Minutes" in teacher.log()
    reply = teacher.post("/teacher/assignments/2", **stale | {"max_attempts": "4"})
    assert reply.status == 422 and "has been changed since you opened" in text_of(reply)
    assert value_of(reply, "max_attempts") == "4"
    assert teacher.form_of("/teacher/assignments/2")["max_attempts"] == "3"

    for field, value, words in [
        ("closes", "2029-01-01", "cannot be before “Deadline”"),
        ("due", "03/04", "year first"),
        ("zone", "Mars", "time zone"),
        ("minutes", "nan", "from 0.01"),
        ("name", "Total", "cannot be the name"),
        ("name", "Assignment", "another assignment"),
        ("levels", "level9", "no level level9"),
        ("weight-level2", "-1", "from 0 to"),
        ("feedback", "some", "Choose one"),
    ]:
        assert words in error_at(teacher.edit(2, **{field: value}), field)


@slow
def test_results_are_published_only_after_a_warning_while_anyone_can_work(serve, tmp_path):
    teacher = Teacher(serve("--feedback", "none", "--closes", "2020-01-01"))
    export = teacher.upload("/teacher/files/export", lms="canvas")
    assert "are not published" in text_of(teacher.get(export.headers["Location"]))
    publish = "/teacher/assignments/1/publish"
    teacher.undo(change_of(teacher.settled(teacher.post(publish))))

    teacher.change("/teacher/students/2/overrides", about="level1", due="2099-01-01")
    page = teacher.settled(teacher.post(publish))
    assert "have yet to start: 1 (02 Bob Birch)" in text_of(page)
    assert policy(tmp_path).feedback == "none"
    teacher.confirm(page)
    assert policy(tmp_path).feedback == "all"


@slow
def test_a_removed_assignment_comes_back_with_its_work(teacher):
    before = teacher.totals()
    page = teacher.settled(teacher.post("/teacher/assignments/1/remove"))
    assert "level1 100 → –" in text_of(page)
    change = teacher.confirm(page)
    assert "no assignment yet" in text_of(teacher.get("/teacher/assignments"))
    teacher.undo(change)
    assert teacher.totals() == before


@slow
def test_students_are_added_corrected_dropped_and_brought_back(teacher):
    served = teacher.served
    added = teacher.change(ROSTER, id="04", name="Di")
    assert served.evaluate(served.codes["04"], 1, RIGHT).status == 200
    assert "04 Di has this id" in error_at(teacher.post(ROSTER, id="04", name="Ed"), "id")

    ann = served.codes["01"]
    stamp = value_of(teacher.get(f"{ROSTER}/1"), "stamp")
    teacher.change(f"{ROSTER}/1", id="1", name="Ann Oak", stamp=stamp)
    assert teacher.post(f"{ROSTER}/1", id="01", name="Ann", stamp=stamp).status == 422
    assert (teacher.totals()["1"], served.codes["1"]) == ("100", ann)
    teacher.change(f"{ROSTER}/1/drop")
    assert served.evaluate(ann, 1, RIGHT).status == 401
    teacher.change(f"{ROSTER}/1/back")
    assert teacher.totals()["1"] == "100"

    teacher.undo(added)
    assert "04" not in teacher.totals()
    teacher.change(ROSTER, id="04", name="Di")
    assert teacher.totals()["04"] == "100"


@slow
def test_a_roster_is_previewed_and_a_wrong_one_leaves_no_trace(teacher):
    before = teacher.totals()
    bad = teacher.upload(f"{ROSTER}/upload", file=("名单.csv", "id,name\n1,A\n1,B\n"))
    assert error_at(bad, "file").startswith("名单.csv, line 3")

    roster = ("r.csv", "id,name\n01,Ann Oak\n03,张三\n05,Eve\n")
    page = teacher.settled(teacher.upload(f"{ROSTER}/upload", file=roster))
    for line in ("is now 01 Ann Oak", "02 Bob Birch is dropped", "05 Eve is added"):
        assert line in text_of(page)
    teacher.change(ROSTER, id="06", name="Fay")
    page = teacher.settled(teacher.answer(page))
    assert "changed while you were reading" in text_of(page)
    assert "06 Fay is dropped" in text_of(page)

    change = teacher.confirm(page)
    assert list(teacher.totals()) == ["01", "03", "05"]
    teacher.undo(change)
    assert teacher.totals() == before | {"06": "0"}
    assert "Eve" not in teacher.get(ROSTER).text


@slow
def test_an_upload_is_previewed_settled_and_undone(serve):
    teacher = Teacher(serve())
    teacher.accept(teacher.upload(f"{ROSTER}/upload", file=("r.csv", ROSTER_OF_THREE)))
    nothing = teacher.totals()
    files = {
        "2024001 Ann/level1.py": RIGHT,
        "2024999 Zed/level1.py": f"{RIGHT}  # Zed",
        "level1.py": f"{RIGHT}  # whose?",
        "2024001 Ann/video.mp4": b"0" * (30 << 20),
    }
    page = teacher.settled(teacher.put(files))
    assert "2024001 Ann assignment level1 0 → 100" in text_of(page)
    assert teacher.totals() == nothing
    assert "No student" in error_at(teacher.answer(page, **{"owner-0": "9"}), "owner-0")
    page = teacher.settled(teacher.answer(page, **{"owner-0": "2024003"}))
    upload = teacher.confirm(page, **{"owner-0": "2024003"})
    uploaded = {"2024001": "100", "2024002": "0", "2024003": "100", "2024999": "100"}
    assert teacher.totals() == uploaded

    zed = teacher.get("/teacher/files").text.partition("/teacher/files/owner/")[2].split('"')[0]
    given = teacher.change(f"/teacher/files/owner/{zed}", **{f"owner-{zed}": "2024002"})
    settled = {"2024001": "100", "2024002": "100", "2024003": "100"}
    assert teacher.totals() == settled
    opposite = teacher.undo(given)
    assert teacher.totals() == uploaded
    teacher.undo(opposite)
    assert teacher.totals() == settled

    del files["2024001 Ann/video.mp4"]
    roster = teacher.accept(
        teacher.upload(f"{ROSTER}/upload", file=("r.csv", ROSTER_OF_THREE + "2024999,Zed\n"))
    )
    page = teacher.settled(teacher.put(files | {"2024999 Zed/level1.py": WRONG}))
    assert value_of(page, "owner-0") == "2024003"
    second = teacher.confirm(page, **{"owner-0": "2024003"})
    assert teacher.totals() == settled | {"2024002": "0", "2024999": "0"}

    assert "downloaded work was changed later" in teacher.refusal_to_undo(upload)
    for change in (second, roster):
        teacher.undo(change)
    opposite = teacher.undo(upload)
    assert teacher.totals() == nothing
    teacher.undo(opposite)
    assert teacher.totals() == settled
    assert not list(teacher.served.folder.glob("out/.work/*"))


@slow
def test_the_files_are_those_that_the_commands_write(teacher, tmp_path):
    reply = teacher.upload("/teacher/files/export", lms="blackboard", points="10", level="level1")
    address = reply.headers["Location"]
    assert "give its header with “Column in the LMS”" in text_of(teacher.get(address))
    run("export", "out", "--to", "blackboard", "--points", 10, "--level", 1, cwd=tmp_path)
    assert teacher.bytes_of(f"{address}/file") == (tmp_path / "out/blackboard.csv").read_bytes()
    assert error_at(teacher.upload("/teacher/files/export", lms="moodle"), "worksheet")
    not_a_zip = teacher.upload("/teacher/files/upload", into=1, download=("a.zip", "text"))
    assert error_at(not_a_zip, "download").startswith("a.zip cannot be graded")

    backup = zipfile.ZipFile(BytesIO(teacher.bytes_of("/teacher/files/backup", b"")))
    backup.extractall(tmp_path / "restored")
    run("batch", "--out", "restored", cwd=tmp_path)
    grades = (tmp_path / "restored/grades.csv").read_bytes()
    assert grades == teacher.bytes_of("/teacher/grades.csv")


@slow
def test_exactly_the_previewed_course_is_published_and_a_restart_keeps_the_undo(teacher, tmp_path):
    before = teacher.totals()
    write(tmp_path, {SOLUTION: SQUARE})
    page = teacher.settled(teacher.post(FOLDER))
    assert "level1 100 → 0" in text_of(page) and "level1 0 → 100" in text_of(page)
    assert teacher.totals() == before

    write(tmp_path, {SOLUTION: "def double(n): return 1 / 0"})
    change = teacher.confirm(page)
    assert teacher.totals() == {"01": "0", "02": "100", "03": "0"}
    refused = teacher.post(FOLDER)
    refused = refused if refused.status == 422 else teacher.settled(refused)
    assert "ZeroDivisionError" in text_of(refused) and ".courses" not in text_of(refused)

    write(tmp_path, {SOLUTION: SQUARE})
    teacher.undo(change)
    restart(teacher.served)
    assert teacher.totals() == before
    teacher.accept(teacher.post(FOLDER))
    assert teacher.totals()["02"] == "100"


@slow
def test_a_course_from_a_zip_stays_until_the_folder_is_edited(teacher, tmp_path):
    zipfile.ZipFile(BytesIO(teacher.bytes_of("/teacher/course.zip"))).extractall(tmp_path / "own")
    add_level(tmp_path / "own")
    course = tmp_path / "own/course"
    for files, words in [
        ({"a.py": ""}, "must hold one course"),
        ({"levels/a/level.py": "", "../x": ""}, "leads out"),
        ({"levels/a/level.py": "", "templates/base.html": "{% if"}, "base.html cannot be used"),
    ]:
        reply = teacher.upload("/teacher/course/zip", file=("c.zip", zipped(files)))
        assert words in error_at(reply, "file")
    teacher.accept(teacher.upload("/teacher/course/zip", file=("c.zip", zipped(course))))

    restart(teacher.served)
    assert run("assign", "two", "--level", 2, "--out", "out", cwd=tmp_path).returncode == 0
    assert teacher.served.evaluate(teacher.served.codes["03"], 2, RIGHT).status == 200
    write(tmp_path, {"course/levels/level1/hints.md": "Add."})
    restart(teacher.served)
    assert "levels/level1/hints.md has changed" in teacher.log()


@slow
def test_the_same_command_again_keeps_what_the_pages_changed(serve, tmp_path):
    served = serve("--due", "2030-01-01", "--level", "1", "--no-read-only")
    teacher = Teacher(served)
    teacher.change(ROSTER, id="04", name="Di")
    teacher.accept(teacher.edit(1, name="week1", due="2031-01-01"))
    teacher.change("/teacher/read-only", read_only="yes")
    assert served.evaluate(served.codes["04"], 1, RIGHT).status == 403
    log = teacher.log()

    restart(served)
    assert teacher.log() == log
    assert served.evaluate(served.codes["04"], 1, RIGHT).status == 403
    served.flags[served.flags.index("2030-01-01")] = "2032-01-01"
    restart(served)
    assert policy(tmp_path).due.year == 2032
    assert "04" in teacher.totals()


@slow
def test_a_batch_is_logged_and_undone_and_holds_off_only_slow_changes(teacher, tmp_path):
    before = teacher.totals()
    write(tmp_path, {"work/03 张三/level1.py": RIGHT, "work/02 Bob Birch/level1.py": RIGHT})
    for _time in range(2):
        run("batch", "work", "--out", "out", cwd=tmp_path)
    assert teacher.log().count("A download is put into") == 1
    assert teacher.totals()["03"] == "100"

    with exclusive_lock(tmp_path / "out", "batch"):
        refused = teacher.edit(1, max_attempts="5")
        refused = refused if refused.status == 422 else teacher.settled(refused)
        assert "is changing this class" in text_of(refused)
        added = teacher.change(ROSTER, id="04", name="Di")
    teacher.undo(added)
    teacher.undo(added - 1)
    assert teacher.totals() == before
    run("batch", "work", "--out", "out", cwd=tmp_path)
    assert teacher.totals()["03"] == "100"


@slow
def test_large_files_go_both_ways_and_one_over_the_limit_is_refused(teacher, tmp_path):
    noise = random.Random(0).randbytes(30 << 20)
    write(tmp_path, {"course/levels/_notes/noise.bin": noise})
    course = ("c.zip", zipped(tmp_path / "course"))
    teacher.accept(teacher.upload("/teacher/course/zip", file=course))
    published = zipfile.ZipFile(BytesIO(teacher.bytes_of("/teacher/course.zip")))
    assert published.read("course/levels/_notes/noise.bin") == noise
    wait_until(lambda: not list(tmp_path.glob("out/.work/*")))

    headers = {"Content-Length": str(5 << 30), "Content-Type": "multipart/form-data; boundary=B"}
    reply = teacher.served.ask("/teacher/files/upload", teacher.code, b"", "POST", headers)
    assert reply.status == 413 and "an upload is 1024 MB" in text_of(reply)
