"""From `grader start` to the zip that is handed in."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from ..corpus import LOAD, fill, full_model, notebook
from ..lms.downloads import RIGHT_2, RIGHT_3, batch
from ..support import HALVED, needs_sandbox, run, slow, tiny_course, write

ANSWERS = {
    "level1.py": fill(1, LOAD),
    "level2.py": RIGHT_2,
    "level3.py": RIGHT_3,
    "level4.py": full_model(),
}
NO_LINUX = """
import os, signal, sys
for name in ("fork", "setsid", "killpg", "sched_getaffinity"):
    delattr(os, name)
del signal.SIGALRM, signal.setitimer
sys.modules.update(dict.fromkeys(["termios", "fcntl", "landlockpy", "seccompy"]))
"""


@pytest.fixture
def home(tmp_path):
    folder = tmp_path / "我的 作业"
    assert run("start", folder).returncode == 0
    return folder


@pytest.mark.parametrize(("lang", "passed"), [("en", "PASSED"), ("zh", "通过  100")])
@slow
def test_the_path_to_level_4_on_a_gbk_console_with_nothing_of_linux(tmp_path, lang, passed):
    site = write(tmp_path / "site", {"sitecustomize.py": NO_LINUX})
    home = tmp_path / "我的 作业"
    console = {"env": {"PYTHONIOENCODING": "gbk", "PYTHONPATH": str(site)}, "encoding": "gbk"}
    assert str(home) in run("start", home, "--lang", lang, **console).stdout
    for name, answer in ANSWERS.items():
        assert "\\" not in run("show", name[:-3], cwd=home, **console).stdout
        before = run("run", "--no-sandbox", cwd=home, **console)
        assert before.stdout.startswith(name[:-3]) and "[unfilled]" in before.stdout
        write(home, {name: answer})
        assert passed in run("run", name[:-3].title(), "--no-sandbox", cwd=home, **console).stdout
    by_hand = subprocess.run(
        [sys.executable, "level1.py"], cwd=home, capture_output=True, text=True
    )
    assert by_hand.stdout == "(97, 2)\n"


def test_start_and_reset_lose_no_work(home):
    stub = (home / "level2.py").read_text()
    write(home, {"level2.py": "first try"})
    run("start", cwd=home)
    assert (home / "level2.py").read_text() == "first try"
    run("reset", "2", cwd=home)
    write(home, {"level2.py": "second try"})
    run("reset", "level2", cwd=home)
    assert (home / "level2.py").read_text() == stub
    assert [path.read_text() for path in sorted(home.glob("backups/*"))] == [
        "first try",
        "second try",
    ]


def test_a_notebook_never_hides_work_in_the_script(home):
    write(home, {"level2.ipynb": notebook(RIGHT_2)})
    assert run("run", "2", cwd=home).returncode == 0
    write(home, {"level2.py": RIGHT_2, "level2.ipynb": notebook()})
    assert "(level2.py)" in run("pack", cwd=home).stdout


def test_a_damaged_notebook_is_named_by_status_and_pack(home):
    write(home, {"level2.ipynb": notebook(RIGHT_2)[:-9], "level3.py": RIGHT_3})
    assert "not a whole notebook" in run("status", cwd=home).stdout
    packed = run("pack", cwd=home).stdout
    assert "not a whole notebook" in packed and "(level2.ipynb, level3.py)" in packed


def test_reset_also_puts_away_a_notebook_that_would_be_graded_instead(home):
    write(home, {"level2.ipynb": notebook(RIGHT_2)})
    run("start", home)
    assert "level2.1.ipynb" in run("reset", "2", cwd=home).stdout
    assert (home / "backups/level2.1.ipynb").read_text() == notebook(RIGHT_2)
    assert "[unfilled]" in run("run", "2", cwd=home).stdout


def test_each_request_gives_one_more_hint(home):
    counts = [run("hint", "3", cwd=home).stdout.count("Hint ") for _request in range(4)]
    assert counts == [1, 2, 3, 3]


def test_status_follows_the_files_and_their_siblings(home):
    def lines():
        return [
            " ".join(line.split()[:3]) for line in run("status", cwd=home).stdout.splitlines()[1:3]
        ]

    write(
        home, {"level2.py": "from mine import computeCost", "mine.py": RIGHT_2, "level3.py": HALVED}
    )
    assert lines() == ["✓ 100/100 level2", "✗ 0/100 level3"]
    write(home, {"mine.py": "", "level3.py": RIGHT_3})
    assert lines() == ["✗ 0/100 level2", "✓ 100/100 level3"]


def test_formulas_are_readable_and_typeset_offline(home, page):
    shown = run("show", "2", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "J(θ) = (1/(2m)) ∑ᵢ₌₁ᵐ (h(xᵢ) - yᵢ)²" in shown.stdout and "numpy" not in shown.stderr
    page.goto((home / "tasks/level2.html").as_uri())
    top, bottom = (part.bounding_box() for part in page.locator("mfrac > *").all())
    assert top["y"] < bottom["y"] and "\\" not in page.inner_text("main")


def test_pytest_and_junit_give_each_case_with_the_same_message(home):
    write(home, {"level2.py": RIGHT_2, "level3.py": "print('\\x1b[0m')\n" + HALVED})
    command = [sys.executable, "-m", "pytest", "-k", "level2 or level3", "--junitxml", "pytest.xml"]
    assert b"12 failed, 5 passed" in subprocess.run(command, cwd=home, capture_output=True).stdout
    run("run", "3", "--junit", "ours.xml", cwd=home)
    ours, theirs = (ElementTree.parse(home / name) for name in ("ours.xml", "pytest.xml"))
    assert ours.getroot().attrib == {"tests": "12", "failures": "12", "errors": "0"}
    assert ours.find(".//failure").text == theirs.find(".//failure").text
    assert "half or twice" in ours.find(".//failure").text


@slow
@needs_sandbox
def test_batch_reads_what_pack_makes(home, tmp_path):
    write(
        home, {"level2.py": "from mine import computeCost", "mine.py": RIGHT_2, "level3.py": HALVED}
    )
    assert "007-张 三.zip" in run("pack", "--id", "007", "--name", "张/三", cwd=home).stdout
    write(tmp_path / "class", {"007-张 三.zip": (home / "007-张 三.zip").read_bytes()})
    for download in ("class", "class/007-张 三.zip"):
        row = batch(tmp_path, download=download)["007"]
        assert list(row.values())[1:] == ["张 三", "100", "0", "100", "", ""]


def test_a_workspace_remembers_its_course_but_a_strangers_may_not_choose_one(tmp_path):
    run("start", "work", "--course", tiny_course(tmp_path / "course"), cwd=tmp_path)
    assert "Double" in run("list", cwd=tmp_path / "work/tasks").stdout
    elsewhere = run("run", cwd=tmp_path / "work", env={"XDG_DATA_HOME": os.fspath(tmp_path)})
    assert elsewhere.returncode == 2 and "grader start --course" in elsewhere.stderr
