"""`serve --resume` serves the class as it was, and the log and the backups stay within bounds."""

import zipfile

import pytest

from ..server.managing import RIGHT, Teacher
from ..server.serving import Served
from ..support import needs_sandbox, run, slow, tiny_course, wait_until, write

pytestmark = needs_sandbox
RESUME = ("--out", "out", "--resume", "--jobs", "1")
SOLUTION = "course/reference/level1/solution.py"


def score(served, source):
    return served.evaluate(served.codes["01"], 1, source).json["score"]


@slow
def test_an_edited_course_is_not_published_until_the_teacher_does_it(serve, tmp_path):
    serve().kill()
    write(tmp_path, {SOLUTION: "def double(n): return 3 * n"})
    served = serve(base=RESUME)
    assert score(served, RIGHT) == 100

    teacher = Teacher(served)
    teacher.accept(teacher.post("/teacher/course/folder"))
    served.kill()
    write(tmp_path, {SOLUTION: "def double(n"})
    served.start()
    assert score(served, "def double(n): return n + n + n") == 100


@slow
def test_what_was_set_in_the_browser_stays(serve):
    first = serve("--due", "2099-01-01")
    teacher = Teacher(first)
    teacher.accept(teacher.edit(1, due="2099-02-02T10:00"))
    before = teacher.form_of("/teacher/assignments/1"), teacher.log()
    first.kill()

    teacher = Teacher(serve(base=RESUME))
    assert (teacher.form_of("/teacher/assignments/1"), teacher.log()) == before


@slow
def test_a_half_edited_file_of_adjustments_does_not_stop_the_start(serve, tmp_path):
    first = serve()
    write(tmp_path, {"out/adjustments.csv": "id,score,comment\n02,40,On paper\n"})
    wait_until(lambda: Teacher(first).totals()["02"] == "40")
    first.kill()
    write(tmp_path, {"out/adjustments.csv": "id,score,comment\n02,forty,On paper\n"})

    served = serve(base=RESUME)
    assert score(served, RIGHT) == 100
    assert "On paper" in Teacher(served).get("/teacher/students/2/overrides").text
    assert "in spite of this" in (tmp_path / "out/server.log").read_text()


@slow
def test_a_new_folder_becomes_an_empty_class_that_can_be_resumed(serve):
    served = serve(base=RESUME)
    served.kill()
    served.start()
    assert Teacher(served).get("/teacher/roster").status == 200


@pytest.mark.parametrize("option", ["--course=c", "--due=2099-01-01", "--no-read-only"])
def test_an_option_that_would_change_the_class_is_refused(tmp_path, option):
    done = run("serve", *RESUME, option, cwd=tmp_path)
    assert done.returncode == 2 and "--resume serves the class as it is" in done.stderr
    assert not (tmp_path / "out").exists()


@slow
def test_a_running_servers_log_rotates(tmp_path):
    tiny_course(tmp_path / "course")
    write(tmp_path, {"out/server.log.1": "older", "out/server.log.2": "oldest"})
    with Served(tmp_path, "--out", "out", "--course", "course", "--jobs", "1") as served:
        log = tmp_path / "out/server.log"
        with log.open("a") as file:
            file.write("." * 5 * 2**20)
        Teacher(served).add_assistant("Ada")
        Teacher(served).add_assistant("Ben")

    assert len(list(tmp_path.glob("out/server.log*"))) == 3
    assert (tmp_path / "out/server.log.2").read_text() == "older"
    assert "The server is starting" in (tmp_path / "out/server.log.1").read_text()
    assert "Ben" in log.read_text() and log.stat().st_size < 10_000


@slow
def test_only_the_last_backups_of_this_folder_are_kept(serve, tmp_path):
    serve()
    old = [f"out-2001-01-0{day}-033000.zip" for day in (1, 2, 3)]
    others = ["out-before-exam.zip", "out-b-2001-01-01-033000.zip", "notes.txt"]
    write(tmp_path / "backups", dict.fromkeys(old + others, ""))

    done = run("backup", "out", "backups", "--keep-last", "3", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    names = {path.name for path in (tmp_path / "backups").iterdir()}
    (new,) = names - {*old, *others}
    assert names == {new, *old[1:], *others}
    assert "store.sqlite" in zipfile.ZipFile(tmp_path / "backups" / new).namelist()


def test_a_backup_that_fails_deletes_no_older_one(tmp_path):
    write(tmp_path, {"backups/out-2001-01-01-033000.zip": ""})
    assert run("backup", "out", "backups", "--keep-last", "1", cwd=tmp_path).returncode == 2
    assert len(list((tmp_path / "backups").iterdir())) == 1
