"""When a file that is sent again counts as the same work, and so keeps its earlier time."""

import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from grader.submission.normalized_hash import normalized_hash
from grader.submission.reading import Submission
from grader.submission.source import Source

from ..lms.downloads import batch, blackboard, totals
from ..server.serving import Served
from ..support import needs_sandbox, slow, tiny_course, wait_until, write

RIGHT = "def double(n): return 2 * n\n"
WRONG = "def double(n): return 0\n"
# Each of these is wrong until a line that starts with # is put in place of ANSWER.
IN_A_STRING = WRONG + 'exec("""\nANSWER""".replace("#", ""))\n'
# This one learns of a real comment from the number of its own line.
IN_A_COMMENT = "ANSWERdef double(n): return n * __import__('sys')._getframe().f_lineno\n"
POLICY = ["--course", "course", "--due", "2026-03-09", "--late-penalty", "50"]


def gist(text):
    return normalized_hash(Submission([Source("a.py", text)]))


def without_answer(template):
    return template.replace("ANSWER", "")


def with_answer(template):
    return template.replace("ANSWER", f"#{RIGHT}")


@pytest.fixture
def folder(tmp_path):
    tiny_course(tmp_path / "course", settings="pass")
    return tmp_path


def hand_in(folder, day, text):
    write(folder / "class", {blackboard("ann", day, "level1.py"): text})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("x = 1\n", "# One.\n\nx = 1  \n  # Done."),
        ("x = [\n  1,\n]\n", "x = [\n\n  # One.\n  1,\n]"),
        ("if x:\n  y\nz\n", "if x:\n# Why.\n  y\n  # So.\n\nz\n"),
        ("x = 1\n", "pass  # %matplotlib inline\nx = 1\npass  # !ls\n"),
    ],
)
def test_comment_lines_and_blank_lines_change_no_gist(first, second):
    assert gist(first) == gist(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ('x = """\n"""', 'x = """\n# a\n"""'),
        ('x = f"""{y}\n"""', 'x = f"""{y}\n# a\n"""'),
        ('x = """\n"""', 'x = """\n\n"""'),
        ('x = """\n"""', 'x = """ \n"""'),
        ('x = """\n"""', 'x = """\npass  # %a\n"""'),
        ('x = "\\\n#a"', 'x = "\\\n#b"'),
        ("# a\n", "# a\rx = 1\n"),
        ("x = 1 + \\\n\n2", "x = 1 + \\\n2"),
        ('x = """\n# a', 'x = """\n# b'),
    ],
)
def test_what_only_looks_like_a_comment_or_a_blank_changes_the_gist(first, second):
    assert gist(first) != gist(second)


@pytest.mark.parametrize(
    "text",
    [
        "(",
        "'",
        "\0",
        "\ud800",
        "if x:\n    a\n  b",
        "$ ?",
        "(" * 500,
        "'\\" * 200_000,
        "1," * 400_000,
    ],
    ids=range(9),
)
def test_text_that_is_not_python_has_a_gist_of_its_own(text):
    assert gist(text) != gist(text + "\nx")


@slow
@needs_sandbox
@pytest.mark.parametrize("template", [IN_A_STRING, IN_A_COMMENT], ids=["string", "comment"])
@pytest.mark.parametrize("keep", ["latest", "best"])
def test_an_answer_added_after_the_deadline_is_late(folder, template, keep):
    hand_in(folder, "08", without_answer(template))
    hand_in(folder, "11", with_answer(template))
    row = batch(folder, *POLICY, "--keep", keep)["ann"]
    assert (row["total"], row["late"]) == ("50", "yes")


@needs_sandbox
def test_a_comment_added_after_the_deadline_is_not_late(folder):
    hand_in(folder, "08", RIGHT)
    hand_in(folder, "11", f"# Tidied.\n{RIGHT}")
    assert totals(batch(folder, *POLICY)) == {"ann": "100"}


@slow
@needs_sandbox
@pytest.mark.parametrize("level", ["level1", ""], ids=["on the level", "on the total"])
def test_a_comment_that_earns_more_is_new_work_beside_an_adjustment(folder, level):
    for part in ("levels", "reference"):
        shutil.copytree(folder / f"course/{part}/level1", folder / f"course/{part}/level2")
    flags = ["--course", "course", "--level", "1", "--level", "2"]
    hand_in(folder, "07", without_answer(IN_A_COMMENT))
    batch(folder, *flags)
    write(folder, {"out/adjustments.csv": f"id,level,change\nann,{level},+30"})
    assert totals(batch(folder, *flags)) == {"ann": "30"}
    hand_in(folder, "08", with_answer(IN_A_COMMENT))
    row = batch(folder, *flags)["ann"]
    assert row["total"] == "100" and "a later attempt earns 100" in row["notes"]


@needs_sandbox
def test_files_in_an_unknown_order_are_unsettled_if_a_comment_changes_the_score(folder):
    texts = {9: without_answer(IN_A_COMMENT), 12: with_answer(IN_A_COMMENT)}
    for day, text in texts.items():
        write(folder / "class", {f"51-9 - Ann - {day} maaliskuuta 2026 0905/level1.py": text})
    assert totals(batch(folder, "--course", "course", expect=1)) == {"51": ""}


@slow
@needs_sandbox
@pytest.mark.parametrize("keep", ["latest", "best"])
def test_the_server_applies_the_same_rule(folder, keep):
    write(folder, {"roster.csv": "id,name\n01,Ann\n02,Bob\n"})
    flags = ["--out", "out", "--roster", "roster.csv", "--course", "course", "--keep", keep]
    with Served(folder, *flags) as served:
        served.evaluate(served.codes["01"], 1, without_answer(IN_A_COMMENT))
        served.evaluate(served.codes["02"], 1, RIGHT)
        served.evaluate(served.codes["02"], 1, WRONG)
    due = datetime.now().replace(microsecond=0)
    wait_until(lambda: datetime.now() > due + timedelta(seconds=1))  # Its last second is on time.
    with Served(folder, *flags, "--due", due, "--late-penalty", "50") as served:
        served.evaluate(served.codes["01"], 1, with_answer(IN_A_COMMENT))
        served.evaluate(served.codes["02"], 1, f"# Tidied.\n{RIGHT}")
        gradebook = served.ask("/teacher/grades.csv", served.codes["teacher"]).text
    assert "01,Ann,50,50,yes" in gradebook
    assert "02,Bob,100,100,," in gradebook


@slow
@needs_sandbox
def test_a_gist_from_another_python_does_not_make_a_download_new_work(folder):
    hand_in(folder, "08", WRONG)
    batch(folder, *POLICY)
    write(folder, {"out/adjustments.csv": "id,change\nann,+30"})
    batch(folder, *POLICY)
    with closing(sqlite3.connect(folder / "out/store.sqlite")) as database, database:
        changed = "json_set(CAST(record AS TEXT), '$.gist', 'other')"
        database.execute(f"UPDATE attempt SET record = {changed}")
    hand_in(folder, "11", WRONG)
    row = batch(folder, *POLICY)["ann"]
    assert (row["total"], row["late"]) == ("30", "")
