"""A batch searches for the faulty lines in a second pass."""

import sqlite3
import zipfile
from contextlib import closing

import pytest

from grader.jobs.worker import GraderConfig
from grader.store.database import open_store
from grader.term.search_jobs import SearchJobMaker, StoredResult

from ..faulty_lines import (
    FLIPPED,
    FLIPPED_TOO,
    NEEDS_CLASSMATE,
    RIGHT,
    awaiting,
    largest_course,
    repair_of,
    stored,
)
from ..lms.downloads import batch, blackboard, totals
from ..support import needs_sandbox, run, slow, write

pytestmark = needs_sandbox
CLASS = {
    "01-Ann/level1.py": FLIPPED,
    "02-Bob/level1.py": FLIPPED_TOO,
    "03-Cy/level1.py": FLIPPED,
    "04-Di/level1.py": RIGHT,
}
OPTIONS = ("--course", "course", "--jobs", "1")
MARKED_LINE = 'href="#level1-4"'


@pytest.fixture
def folder(tmp_path):
    largest_course(tmp_path)
    write(tmp_path / "class", CLASS)
    return tmp_path


def page(folder, name):
    return (folder / "out" / name).read_text("utf-8")


def revisions(folder):
    """They rise whenever a student's result is stored."""
    with closing(sqlite3.connect(folder / "out/store.sqlite")) as store:
        return store.execute("SELECT revision FROM student").fetchall()


def test_reports_have_the_line_and_the_class_page_has_the_repair(folder):
    batch(folder, *OPTIONS)
    summaries = stored(folder)
    assert not awaiting(folder)
    assert repair_of(summaries[FLIPPED]) == repair_of(summaries[FLIPPED_TOO]) != ""
    assert MARKED_LINE in page(folder, "reports/01-Ann.html")
    mistakes = page(folder, "index.html").partition('id="mistakes"')[2]
    assert "<b>3 × " in mistakes.partition('id="unrecognised"')[0]


@slow
def test_the_first_answer_is_helped_by_a_right_one_that_is_graded_after_it(folder):
    write(folder / "class", {"01-Ann/level1.py": NEEDS_CLASSMATE})
    batch(folder, *OPTIONS)
    assert MARKED_LINE in page(folder, "reports/01-Ann.html")


@slow
def test_it_is_done_once_and_can_be_turned_off_and_on(folder):
    grades = batch(folder, *OPTIONS, "--no-line-search")
    assert awaiting(folder) == {FLIPPED, FLIPPED_TOO}
    first_report = page(folder, "reports/01-Ann.html")
    similar = page(folder, "similar.csv")

    run("assign", "assignment", "--out", "out", "--line-search", "--dry-run", cwd=folder)
    assert awaiting(folder)
    run("assign", "assignment", "--out", "out", "--line-search", cwd=folder)
    assert not awaiting(folder)
    searched = revisions(folder)
    assert batch(folder, *OPTIONS) == grades and page(folder, "similar.csv") == similar
    assert MARKED_LINE in page(folder, "reports/01-Ann.html")
    assert not run("export", "out", "--feedback", cwd=folder).stderr
    with zipfile.ZipFile(folder / "out/feedback.zip") as pages:
        assert MARKED_LINE in pages.read("01-Ann.html").decode()

    assert batch(folder, *OPTIONS, "--no-line-search") == grades
    assert page(folder, "reports/01-Ann.html") == first_report
    assert revisions(folder) == searched


@slow
def test_a_worker_that_dies_in_it_costs_no_grade_and_the_next_batch_carries_on(folder):
    grades = batch(folder, *OPTIONS, "--no-line-search")
    (folder / "kill").touch()
    done = run("batch", "--out", "out", *OPTIONS, "--line-search", cwd=folder)
    assert done.returncode == 0 and "faulty line: 2." in done.stderr
    assert "faulty line yet: 3." in run("export", "out", "--feedback", cwd=folder).stderr

    (folder / "kill").unlink()
    assert batch(folder, *OPTIONS) == grades
    assert not awaiting(folder) and MARKED_LINE in page(folder, "reports/01-Ann.html")


@slow
def test_an_attempt_that_no_page_shows_is_not_searched(folder):
    files = {
        blackboard("01", "01", "level1.py"): FLIPPED,
        blackboard("01", "02", "level1.py"): RIGHT,
        blackboard("02", "01", "level1.py"): FLIPPED_TOO,
    }
    write(folder / "attempts", files)
    assert totals(batch(folder, *OPTIONS, "--keep", "best", download="attempts"))["01"] == "100"
    assert awaiting(folder) == {FLIPPED}


@slow
def test_a_job_has_the_right_answers_stored_so_far_and_an_exams_has_none(folder, grader):
    batch(folder, *OPTIONS, "--no-line-search")
    maker = SearchJobMaker()

    def job(*, public_only=False):
        with open_store(folder / "out", create=False) as store:
            version = store.assignments()[0].level_versions["level1"]
            files = store.attempts.downloaded(1)[0].files_hash
            if public_only:
                summary = store.results.summary(version, files)
                store.results.save(-version, files, summary, store.results.encoded(version, files))
            wanted = StoredResult("level1", -version if public_only else version, files)
            return maker.job(store, wanted, GraderConfig.from_grader(grader))

    assert [source.text for source in job().right_answers] == [RIGHT]
    other = "def largest(xs):\n    return sorted(xs)[-1]\n"
    write(folder / "class", {"05-Ed/level1.py": other})
    batch(folder, *OPTIONS)
    assert [source.text for source in job().right_answers] == [RIGHT, other]

    in_exam = job(public_only=True)
    assert in_exam.graded.public_only and in_exam.right_answers == []
