"""Resuming, regrading, the teacher's judgement, and the outputs."""

import errno
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import openpyxl
import psutil
import pytest

from grader.store.database import FORMAT_VERSION

from ..corpus import ROOT
from ..lms.downloads import (
    HALF_RIGHT_3,
    RIGHT_2,
    RIGHT_3,
    WRONG_3,
    batch,
    table,
    totals,
    zipped,
)
from ..support import (
    GRADER,
    needs_sandbox,
    run,
    slow,
    solution,
    tiny_course,
    wait_until,
    without_system_call,
    write,
)

pytestmark = needs_sandbox
CANVAS = {
    "doejane_4821_9001_level3.py": RIGHT_3,
    "roerick_LATE_4822_9002_level3.py": HALF_RIGHT_3,
    "poepat_4823_9003_level3.py": WRONG_3,
}
ROSTER = """Student,ID,SIS User ID
"Doe, Jane",4821,001
"Roe, Rick",4822,002
"Poe, Pat",4823,003
=1+1,4824,004
"""
HEADER = "student_id,level,change,score,comment\n"


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "class", CANVAS)
    return write(tmp_path, {"roster.csv": ROSTER})


def last_line(folder, *flags):
    return run("batch", "class", "--out", "out", *flags, cwd=folder).stdout.splitlines()[-1]


def wait_for_results(folder, count):
    """Wait until a batch that is running has stored this many results."""

    def has_enough():
        address = f"{(folder / 'out/store.sqlite').as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(address, uri=True)) as database:
                return database.execute("SELECT count(*) FROM result").fetchone()[0] >= count
        except sqlite3.OperationalError:  # The store has not been made yet.
            return False

    wait_until(has_enough)


@slow
def test_the_example_class_is_graded(tmp_path):
    examples = ROOT / "docs/examples"
    rows = batch(
        tmp_path, "--roster", examples / "roster.csv", download=examples / "class", expect=1
    )
    assert list(totals(rows).values()) == ["200", "0", "200", "0", "0", "100", "100", "", "0"]


def test_the_gradebook_keeps_ids_and_names_as_text(folder):
    rows = batch(folder, "--roster", "roster.csv")
    assert (
        (folder / "out/grades.csv")
        .read_bytes()
        .startswith(b"\xef\xbb\xbfstudent_id,name,level3,total")
    )
    assert (rows["004"]["name"], rows["004"]["notes"]) == ("'=1+1", "handed in nothing")
    cells = list(openpyxl.load_workbook(folder / "out/grades.xlsx").active.rows)
    assert [(c.value, c.data_type) for c in cells[4][:3]] == [("004", "s"), ("=1+1", "s"), (0, "n")]


@slow
def test_only_what_changed_is_regraded(folder):
    assert last_line(folder).startswith("Graded 3, unchanged 0")
    assert last_line(folder).startswith("Graded 0, unchanged 3")
    write(folder / "class", {"poepat_4823_9003_level3.py": RIGHT_3 + "# mended"})
    (folder / "class/roerick_LATE_4822_9002_level3.py").unlink()
    assert last_line(folder).startswith("Graded 1, unchanged 1")
    assert len(list((folder / "out/reports").iterdir())) == 2
    write(folder / "own", {"ex1data1.txt": "1,2\n3,5\n4,4\n"})
    assert last_line(folder, "--data", "own").startswith("Graded 2, unchanged 0")


def test_another_language_regrades_nothing(folder):
    batch(folder)
    assert "已评测 0 份" in last_line(folder, "--lang", "zh")
    for page in ("index.html", "reports/4823-poepat.html"):
        text = (folder / "out" / page).read_text("utf-8")
        assert "一半或两倍" in text and "三行数据" in text and "half or twice" not in text


@slow
def test_workers_that_are_killed_cost_nothing(tmp_path):
    write(tmp_path / "class", {f"s{n:03}.py": RIGHT_3 + f"# {n}" for n in range(60)})
    process = psutil.Popen([*GRADER, "batch", "class", "--out", "out"], cwd=tmp_path)
    for results in (5, 20, 35):
        wait_for_results(tmp_path, results)
        workers = [child for child in process.children() if "import work" in child.cmdline()[-1]]
        workers[0].kill()
    assert process.wait() == 0
    assert [row["total"] for row in table(tmp_path / "out/grades.csv")] == ["100"] * 60


@slow
def test_late_work_in_a_second_download_is_added(folder):
    batch(folder)
    late = {"newnia_LATE_4830_9010_level2.py": RIGHT_2, "poepat_4823_9011_level3.py": RIGHT_3}
    write(folder, {"late.zip": zipped(late)})
    expected = {"4821": "100", "4822": "50", "4823": "100", "4830": "100"}
    assert totals(batch(folder, download="late.zip")) == expected
    assert totals(batch(folder)) == expected


def test_a_later_download_neither_blanks_an_answer_nor_splits_a_student(tmp_path):
    write(tmp_path / "class", {"1001-Ann/level3.py": RIGHT_3, "1002-Bob/level3.py": WRONG_3})
    write(
        tmp_path / "late",
        {"1001-Ann/level3.py": "", "1002/level3.py": RIGHT_3, "1002/level2.py": RIGHT_2},
    )
    batch(tmp_path, "--level", "3")
    rows = batch(tmp_path, download="late")
    assert totals(rows) == {"1001": "100", "1002": "100"} and rows["1002"]["name"] == "Bob"


def test_an_export_never_loses_a_change_to_the_total(tmp_path):
    write(
        tmp_path / "class",
        {
            "1/level2.py": RIGHT_2,
            "1/level3.py": RIGHT_3,
            "2/level2.py": RIGHT_2,
            "2/level3.docx": "?",
        },
    )
    write(tmp_path, {"out/adjustments.csv": HEADER + "1,,,0,copied\n"})
    assert totals(batch(tmp_path, expect=1)) == {"1": "0", "2": ""}
    assert "Use --column" in run("export", "out", "--to", "canvas", cwd=tmp_path).stderr
    run("export", "out", "--to", "canvas", "--column", "HW", cwd=tmp_path)
    assert [row["HW"] for row in table(tmp_path / "out/canvas.csv")] == ["200", "0"]


@slow
def test_penalty_and_adjustments_survive_a_regrade(folder):
    batch(folder, "--roster", "roster.csv", "--late-penalty", "10")
    lines = "3,3,+15,,Good try <b>\n004,,,70,补交\n"
    write(folder, {"out/adjustments.csv": (HEADER + lines).encode("gbk")})
    write(folder / "own", {"ex1data1.txt": "1,2\n3,5\n4,4\n"})
    rows = batch(folder, "--data", "own")
    assert totals(rows) == {"001": "100", "002": "45", "003": "15", "004": "70"}
    report = (folder / "out/reports/003-Poe-Pat.html").read_text()
    assert "<b>+15</b> Good try &lt;b&gt;" in report
    assert not any(other in report for other in ("Doe", "Roe", "slope ="))
    write(folder, {"out/adjustments.csv": HEADER + "003,3,lots,,\n"})
    assert "line 2: 'lots' is not a number" in batch(folder, expect=2)


def test_an_unknown_column_of_adjustments_is_not_passed_over(folder):
    write(folder, {"out/adjustments.csv": "学号,关卡,奖励\n4821,level3,5\n"})
    assert "needs the header" in batch(folder, expect=2)


def test_lateness_from_a_deadline(tmp_path):
    names = ["L_a1_attempt_2026-03-09-23-59-30_x.py", "L_b2_attempt_2026-03-10-00-00-01_x.py"]
    write(tmp_path / "class", dict.fromkeys(names, RIGHT_2))
    rows = batch(tmp_path, "--due", "2026/3/9", "--late-penalty", "25%")
    assert totals(rows) == {"a1": "100", "b2": "75"}


@pytest.mark.parametrize(
    "name", ["grades.csv", "grades.xlsx", "reports/4821-doejane.html", "store.sqlite"]
)
def test_someone_elses_file_is_never_overwritten(folder, name):
    write(folder / "out", {name: "mine"})
    assert name.split("/")[-1] in batch(folder, expect=2)
    assert (folder / "out" / name).read_text() == "mine"


@slow
def test_an_edited_gradebook_is_kept(folder):
    batch(folder)
    write(folder / "out", {"grades.csv": "edited"})
    assert "adjustments.csv" in batch(folder, expect=2)
    assert (folder / "out/grades.csv").read_text() == "edited"


def test_a_newer_store_is_refused(folder):
    batch(folder)
    with closing(sqlite3.connect(folder / "out/store.sqlite")) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    assert "newer grader" in batch(folder, expect=2)


@slow
def test_it_refuses_to_run_unconfined(folder):
    no_landlock = without_system_call(444, errno.ENOSYS)
    assert "WSL2" in batch(folder, expect=2, prefix=no_landlock)
    assert not (folder / "out").exists()
    assert batch(folder, "--no-sandbox", prefix=no_landlock)["4821"]["total"] == "100"


@slow
def test_a_second_batch_is_refused_and_ctrl_c_is_clean(folder):
    write(
        folder / "class",
        {
            "zzz_4899_9009_level3.py": RIGHT_3.replace(
                "temp[0, j] =", "import time; time.sleep(99); a ="
            )
        },
    )
    command = [*GRADER, "batch", "class", "--out", "out"]
    first = subprocess.Popen(
        command,
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background job ignores Ctrl-C, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for_results(folder, 3)
    assert "Another batch is using" in batch(folder, expect=2)
    os.killpg(first.pid, signal.SIGINT)
    assert first.communicate(timeout=10)[1] == "Interrupted. Run the same command to carry on.\n"
    assert "did not finish" in run("export", "out", "--to", "canvas", cwd=folder).stderr
    (folder / "class/zzz_4899_9009_level3.py").unlink()
    assert last_line(folder).startswith("Graded 0, unchanged 3")


@slow
def test_a_full_disk_is_named_and_then_resumed(tmp_path):
    if subprocess.run(["unshare", "-Urm", "true"]).returncode:
        pytest.skip("needs user namespaces, to mount a small disk")
    write(tmp_path / "class", {f"s{n:03}.py": RIGHT_3 + f"# {n}" for n in range(30)})
    command = f"{' '.join(GRADER)} batch class --out out"
    script = f"""mkdir out; mount -t tmpfs -o size=900k none out; {command}; echo "status $?"
        mount -o remount,size=50m out; {command}; grep -c ,100,100, out/grades.csv"""
    done = subprocess.run(
        ["unshare", "-Urm", "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "status 2" in done.stdout and done.stdout.endswith("\n30\n")
    assert "full" in done.stderr or "No space" in done.stderr


@slow
def test_300_killed_three_times_end_as_if_undisturbed(tmp_path):
    tiny_course(tmp_path / "course")
    troubles = ["while True: pass", "bytearray(1 << 40)", "import os; os.abort()", "return n"]
    bodies = [troubles[n // 20 % 4] if n % 20 == 0 else f"return n + n  # {n}" for n in range(300)]
    files = {f"s{n:03}/level1.py": f"def double(n):\n    {body}" for n, body in enumerate(bodies)}
    write(tmp_path / "class", files | {"s007/level1.py": "", "s207/level1.py": ""})
    calm = batch(tmp_path, "--course", "course")
    assert [row["total"] for row in calm.values()].count("100") == 283
    shutil.rmtree(tmp_path / "out")
    rng = random.Random(4)
    for results in [*sorted(rng.sample(range(10, 230), 2)), None]:
        command = [*GRADER, "batch", "class", "--out", "out", "--course", "course"]
        process = subprocess.Popen(command, cwd=tmp_path)
        if results:
            wait_for_results(tmp_path, results)
            time.sleep(rng.random() / 20)
        else:
            wait_until(lambda: any(tmp_path.glob("out/reports/*.html")))
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert batch(tmp_path, "--course", "course") == calm
    assert len(os.listdir(tmp_path / "out/reports")) == 300


@slow
def test_export_to_canvas_and_blackboard(folder):
    batch(folder, "--roster", "roster.csv")
    run("export", "out", "--to", "canvas", "--column", "Lab (55102)", "--points", "10", cwd=folder)
    assert (folder / "out/canvas.csv").read_text("utf-8-sig").splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Lab (55102)",
        "Points Possible,,,,,10",
        '"Doe, Jane",4821,001,001,,10',
        '"Roe, Rick",4822,002,002,,5',
        '"Poe, Pat",4823,003,003,,0',
        "'=1+1,4824,004,004,,0",
    ]
    column = "Lab [Total Pts: 20 Score] |661204"
    run("export", "out", "--to", "blackboard", "--column", column, cwd=folder)
    assert table(folder / "out/blackboard.csv")[1] == {"Username": "002", column: "10"}
    assert run("export", "out", "--to", "canvas", "--out", "roster.csv", cwd=folder).returncode == 2


@slow
@pytest.mark.parametrize(
    ("header", "prefix"),
    [
        ("Identifier,Full name,Grade,Maximum Grade,Last modified (grade)", "Participant "),
        ("标识符,全名,成绩,最高成绩,最后修改（成绩）", "参与者"),
    ],
)
def test_export_fills_in_moodles_worksheet(tmp_path, header, prefix):
    files = {
        "Wei Li_701_assignsubmission_file/level3.py": RIGHT_3,
        "Wei Li_702_assignsubmission_file/level3.py": HALF_RIGHT_3,
    }
    write(tmp_path / "class", files)
    rows = [
        f"{prefix}{n},{name},{{}},20.00,-"
        for n, name in ((702, "Wei Li"), (701, "Wei Li"), (703, "Bo"))
    ]
    sheet = "\n".join([header, *rows])
    write(tmp_path, {"sheet.csv": sheet.format("", "", "7.00")})
    batch(tmp_path)
    run("export", "out", "--to", "moodle", "--worksheet", "sheet.csv", cwd=tmp_path)
    filled = (tmp_path / "out/moodle.csv").read_text("utf-8-sig")
    assert filled.strip() == sheet.format("10.00", "20.00", "7.00")


@slow
def test_the_overview_with_5000_students(tmp_path, page):
    odd = RIGHT_3.replace("- alpha", "- 0.7 * alpha")
    sources = [RIGHT_3, WRONG_3, WRONG_3, HALF_RIGHT_3, odd, odd + "# again"]
    write(tmp_path / "class", {f"{n:04}.py": source for n, source in enumerate(sources)})
    names = ["<img src=x onerror=alert(1)>", *(f"Student {n}" for n in range(1, 5000))]
    write(
        tmp_path,
        {"r.csv": "id,name\n" + "".join(f"{n:04},{name}\n" for n, name in enumerate(names))},
    )
    batch(tmp_path, "--roster", "r.csv", "--no-line-search")
    page.goto((tmp_path / "out/index.html").as_uri())
    commonest, other = page.locator("#mistakes summary b").all_inner_texts()
    assert commonest.startswith("2 × ") and "half or twice" in commonest
    assert other.startswith("1 × ") and "history-not-filled" not in page.inner_text("main")
    assert page.locator("#unrecognised a").all_inner_texts() == ["0004 Student 4", "0005 Student 5"]
    ids = page.locator("#students tbody td:first-child")
    page.fill("#search", "student 4999")
    assert ids.all_inner_texts() == ["4999"]
    page.fill("#search", "")
    for _descending in range(2):
        page.get_by_role("button", name="Total").click()
    assert ids.all_inner_texts()[:2] == ["0000", "0003"] and page.locator("img").count() == 0
    ids.first.locator("a").click()
    assert page.inner_text(".summary .verdict") == "100 / 100"
    page.go_back()
    assert ids.all_inner_texts()[:2] == ["0000", "0003"]


@slow
def test_the_class_page_is_searched_by_cell_and_fits_ten_levels(tmp_path, page):
    files = {f"0100 José/level{n}.py": solution(n) for n in range(1, 11)}
    write(tmp_path / "class", files | {"0101 Ann/level3.py": WRONG_3, "0200/level3.py": RIGHT_3})
    batch(tmp_path)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto((tmp_path / "out/index.html").as_uri())
    assert page.eval_on_selector(".scroll", "box => box.scrollWidth <= box.clientWidth")
    assert "2 / 3" in page.inner_text("#r3 summary")
    assert page.get_attribute("#mistakes a", "href").endswith("#level3")
    page.keyboard.press("Tab")
    for typed in ("0100", "jose"):
        page.keyboard.press("Control+A")
        page.keyboard.type(typed)
        assert page.locator("#students tbody td:first-child").all_inner_texts() == ["0100"]
