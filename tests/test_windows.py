"""A Windows Python under Wine, at code page 936. `.ci/windows` builds it."""

import os
import socket
import subprocess
import zipfile
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path

import pytest

from .corpus import fill
from .jobs.whole_term import FINAL_SCORES, SERVE, SMALLEST, play_term, scores, write_term
from .lms.downloads import RIGHT_2, WRONG_2, table
from .server.managing import Teacher
from .server.serving import Served
from .server.staff import text_of
from .support import RIGHT_COST, slow, solution, wait_until, write

HOME = Path(os.environ.get("WINDOWS_PYTHON", ""))
PYTHON = [HOME / "run", HOME / "python/python.exe"]
GRADER = [*PYTHON, "-m", "grader"]
# Wine takes no other kind of stream.
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
pytestmark = pytest.mark.skipif(not HOME.name, reason="WINDOWS_PYTHON is not set")
# Excel lets others read a workbook that it has open, and neither write nor replace it.
HOLD_AND_RUN = """
import _winapi, subprocess, sys
_winapi.CreateFile("out/grades.xlsx", _winapi.GENERIC_READ, 1, 0, _winapi.OPEN_EXISTING, 0, 0)
sys.exit(subprocess.call([sys.executable, "-m", "grader", *sys.argv[1:]]))
"""
CLOSE_THE_PIPE = """
import subprocess, sys
child = subprocess.Popen([sys.executable, "-m", "grader", "list"], stdout=subprocess.PIPE)
child.stdout.close()
child.wait()
"""


@pytest.fixture(autouse=True, scope="module")
def _wine_is_running():
    """The first program starts Wine's own, which would hold its pipes open."""
    with subprocess.Popen([*PYTHON, "-uc", "print(); input()"], **PIPES) as first:
        first.stdout.readline()
        yield
        first.stdin.write(b"\n")


def run(folder, *arguments, expect=0, program=GRADER):
    done = subprocess.run([*program, *arguments], cwd=folder, input=b"", capture_output=True)
    said = (done.stdout + done.stderr).decode("cp936")
    assert done.returncode == expect, said
    return said


def test_a_student_can_start_run_and_pack(tmp_path):
    run(tmp_path, "start", "作业")
    work = tmp_path / "作业"
    (work / "level2.py").write_bytes(f"# 代价\n{WRONG_2}".replace("\n", "\r\n").encode("gbk"))
    said = run(work, "run", "2", "--report", "报告.html", expect=1)
    assert "missing-half" in said and "未通过" in said and (work / "报告.html").exists()
    write(work, {"level2.py": fill(2, f"cost = {RIGHT_COST}".replace(" / ", " // "))})
    assert "floor-division" in run(work, "run", "2", expect=1)
    write(work, {"level1.py": solution(1), "level2.py": RIGHT_2})
    assert run(work, "status").count("100") >= 2
    run(work, "pack", "--id", "001", "--name", "张三")
    assert len(list(work.glob("*.zip"))) == 1
    assert run(work, "-c", CLOSE_THE_PIPE, program=PYTHON) == ""


def test_a_class_is_graded(tmp_path):
    write(tmp_path / "class", {"001_张三/level2.py": RIGHT_2, "002_李四/level2.py": WRONG_2})
    batch = "batch", "class", "--out", "out", "--no-sandbox"
    assert "--no-sandbox" in run(tmp_path, *batch[:-1], expect=2)
    run(tmp_path, *batch)
    grades = [(row["name"], row["total"]) for row in table(tmp_path / "out/grades.csv")]
    assert grades == [("张三", "100"), ("李四", "0")]
    target = HOME / f"prefix/drive_c/{os.getpid()}.csv"
    run(tmp_path, "export", "out", "--to", "blackboard", "--out", f"C:/{target.name}")
    assert len(table(target)) == 2
    write(tmp_path, {"class/003_王五/level2.py": RIGHT_2})
    said = run(tmp_path, "-c", HOLD_AND_RUN, *batch, expect=2, program=PYTHON)
    assert "grades.xlsx" in said and "Excel" in said


def test_a_workspace_is_served(tmp_path):
    with Served(tmp_path, "work", program=GRADER, **PIPES) as served:
        token = served.address.partition("token=")[2]
        assert served.evaluate(token, 2, RIGHT_2).json["score"] == 100
        assert "missing-half" in served.evaluate(token, 2, WRONG_2).text
        draft = served.ask("/api/levels/2/draft", token).json
        served.ask(
            "/api/levels/2/draft", token, {"code": "# 草稿", "base": draft["version"]}, "PUT"
        )
        assert "# 草稿" in (tmp_path / "work/level2.py").read_text("utf-8")


def starts_again(served):
    """Wine frees a killed program's port and locks a moment after it has ended."""
    try:
        served.start()
    except AssertionError as refusal:
        served.kill()
        print(refusal)
        return False
    return True


@slow
@pytest.mark.timeout(1200)
def test_a_term_is_served_exported_backed_up_and_started_again(tmp_path):
    flags = *SERVE, "--no-sandbox", "--jobs", "1", "--lang", "en"
    with Served(write_term(tmp_path), *flags, program=GRADER, **PIPES) as served:
        play_term(served)
        teacher = Teacher(served)
        assert "pip install" in text_of(teacher.get("/teacher/lms"))

        page = teacher.upload("/teacher/files/export", lms="blackboard").headers["Location"]
        run(tmp_path, "export", "out", "--to", "blackboard", "--lang", "en")
        assert teacher.bytes_of(f"{page}/file") == (tmp_path / "out/blackboard.csv").read_bytes()

        run(tmp_path, "backup", "out", "备份.zip")
        from_page = zipfile.ZipFile(BytesIO(teacher.bytes_of("/teacher/files/backup", b"")))
        with zipfile.ZipFile(tmp_path / "备份.zip") as backup:
            assert backup.namelist() == from_page.namelist()
            backup.extractall(tmp_path / "restored")
        run(tmp_path, "batch", "--out", "restored", "--no-sandbox", "--jobs", "1", "--lang", "en")
        totals = {
            row["student_id"]: row["total"] for row in table(tmp_path / "restored/grades.csv")
        }
        assert totals == teacher.totals()

        served.kill()
        wait_until(lambda: starts_again(served))
        assert scores(teacher) == FINAL_SCORES
        assert served.evaluate(served.codes["01"], 1, SMALLEST).json["score"] == 100
        assert "Traceback" not in (tmp_path / "out/server.log").read_text("utf-8")


def test_serving_beside_more_connections_than_select_takes(tmp_path):
    with Served(tmp_path, "work", program=GRADER, **PIPES) as served, ExitStack() as stack:
        for _ in range(600):
            stack.enter_context(socket.create_connection(("127.0.0.1", served.port), timeout=60))
        assert served.ask("/sign-in").status == 200
