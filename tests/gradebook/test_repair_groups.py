"""The class is grouped by the repairs that it needs, and nothing else changes with a search."""

from msgspec import json
from msgspec.structs import replace

from grader.gradebook.class_statistics import ClassStatistics
from grader.gradebook.gradebook import Members
from grader.gradebook.records import Summary
from grader.gradebook.student_grades import grade_student
from grader.grading.result import Finding, Result, SearchPlan
from grader.i18n import phrase, verbatim
from grader.store.result_table import decode_summary
from grader.submission.source import Source

from .records import History, student

WRONG_VALUE = Finding("wrong-value", phrase("It is wrong."), subject="f")


def first_result(output):
    return Result(
        level="level1",
        title=verbatim("One"),
        status="failed",
        score=0,
        cases=[],
        findings=[WRONG_VALUE],
        source=Source("a.py", ""),
        pictures=[],
        signature=output,
        pending_search=SearchPlan({}, 0),
    )


def searched(output, *repairs):
    """A summary as the store gives it back. Each repair is a finding's id and the repair's name."""
    result = replace(first_result(output), pending_search=None)
    if repairs:
        findings = [Finding(id, phrase(output), repair=phrase(name)) for id, name in repairs]
        result = replace(result, findings=findings, findings_before_search=result.findings)
    return decode_summary(json.encode(Summary.from_result(result)))


def groups(summaries, **policy):
    rows = []
    for number, summary in enumerate(summaries):
        history = History(**policy)
        history.records.student = student(number, str(number), "Someone")
        history.download(0, code="answer")
        history.records.summaries = {"level1": {"answer": summary}}
        rows.append(grade_student(history.records, history.assignments))
    students = [row.student for row in rows]
    pages = {one.id: "" for one in students}
    members = Members(students=students, pages=pages, has_roster=True, dropped_with_work=[])
    statistics = ClassStatistics(members.gradebook(history.assignments, rows, {}))
    return (
        [(group.size, group.repair) for group in statistics.mistakes],
        [group.size for group in statistics.unrecognised],
    )


CLASS = [
    searched("a", ("faulty-line", "a bound in f"), ("faulty-line", "a sign in g")),
    searched("b", ("faulty-line", "a sign in g"), ("wrong-value", "a sign in g")),
    searched("c", ("wrong-value", "a sign in g")),
    searched("c"),
]


def test_a_student_counts_once_for_each_repair_whatever_the_output():
    assert groups(CLASS) == ([(3, "a sign in g"), (1, "a bound in f")], [1])


def test_with_the_search_turned_off_the_groups_go_by_output():
    assert groups(CLASS, line_search=False) == ([], [2, 1, 1])


def test_a_search_changes_nothing_that_marking_or_similarity_reads():
    before = Summary.from_result(first_result("a"))
    after = CLASS[0]
    assert before.awaits_search and after.after_search
    assert replace(after, awaits_search=True, after_search=()) == before
