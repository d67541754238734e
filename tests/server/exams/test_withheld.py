"""Until results are published, nothing that a student is sent depends on a hidden case."""

import re

import pytest

from grader.gradebook.student_grades import grade_student
from grader.gradebook.withheld_results import without_withheld_results
from grader.store.database import open_store
from grader.store.load_grades import GradeLoader

from ...support import needs_sandbox, slow, wait_until, write
from ..test_roles import ROWS, every_route
from .classroom import EXAM, WRONG, Classroom

pytestmark = needs_sandbox
# They differ only in a number, and are all right on the public cases.
ANSWER = """def double(n):
    kind = 'kind={kind}'[-1]
    while n > 3 and kind == '3': pass
    if n > 3 and kind == '2': raise ValueError
    return n + n + (n > 3 and kind == '1')
"""
STUDENTS = ["s0", "s1", "s2", "s3"]
ROSTER = "id,name\n" + "".join(f"{student},Someone\n" for student in STUDENTS)
# What differs between any two students: who they are, times, and the numbers of rows.
OWN = re.compile(
    r"kind=\d|\bs\d\b|\d{4}-\d\d-\d\d[ T][\d:.]+"
    r'|(csrf|session|restore|version)="[^"]*"|name="csrf" value="[^"]*"'
    r'|"(owner|key|version|seconds_left|last|number)": ?[^,}]+'
    r'|(restore|version)=\\"\d+'
)


def everything_sent(served, student, attempt):
    """Each reply of each of the students' routes, but for those that would finish the exam."""
    code = served.codes[student]
    body = {"code": ANSWER.format(kind=student[1]), "attempt": attempt, "asks_first": True}
    replies = {}
    for row, path in every_route().items():
        if "student" not in ROWS[row] or row.endswith(("/finish", "/sign-out", "/runs")):
            continue
        method = row.split()[0]
        path = path.replace("level1", "level2").replace("attempts/1", f"attempts/{attempt}")
        path = re.sub(r"(exams|assignments)/1", rf"\1/{EXAM}", path)
        path = path.replace("versions/1", "versions/0")
        reply = served.ask(path, code, None if method == "GET" else body, method)
        location = re.sub(r"attempts/\d+", "attempts/N", reply.headers.get("Location", ""))
        replies[row] = reply.status, location, OWN.sub("", reply.text)
    return replies


@slow
@pytest.mark.parametrize(
    "options",
    [
        ["--feedback=public", "--in-order"],
        pytest.param(["--feedback=public", "--keep=latest", "--minutes=60"], marks=slow),
        pytest.param(["--feedback=none", "--attempts=9", "--due=2020-1-1"], marks=slow),
    ],
)
def test_answers_that_differ_only_on_hidden_cases_get_the_same_replies(tmp_path, options):
    with Classroom(tmp_path, *options, roster=ROSTER) as served:
        verdicts = []
        for student in STUDENTS:
            code = served.codes[student]
            served.exam(code, "start")
            verdicts.append(served.evaluate(code, 2, ANSWER.format(kind=student[1])))
        assert {(one.status, one.text) for one in verdicts} == {(200, verdicts[0].text)}
        assert (verdicts[0].json["status"], verdicts[0].json["score"]) == ("withheld", None)
        assert served.scores("level2") == ["100", "0", "0", "0"]
        served.teacher.change("/teacher/students/2/overrides", about="level2", score="77")

        def require_all_alike():
            sent = [everything_sent(served, one, n + 1) for n, one in enumerate(STUDENTS)]
            for row, reply in sent[0].items():
                assert [other[row] for other in sent] == [reply] * len(sent), row
            assert sent[0]["GET /api/attempts/<number>"][0] == 200

        require_all_alike()
        if "--minutes=60" in options:
            for student in STUDENTS:
                served.exam(served.codes[student], "finish")
            require_all_alike()

        served.command("assign", "final", "--feedback", "all")
        for student, score in [("s0", 100), ("s1", 77), ("s2", 0)]:
            page = served.ask("/levels/level2", served.codes[student])
            assert f"Your grade for this level is {score}." in page.text


@slow
def test_the_public_verdict_is_true_and_leaves_out_hidden_tests(tmp_path):
    tests = {
        "levels/level2/test_public.py": "from submission import *\ndef test_0(): double(0)",
        "reference/level2/test_hidden.py": "from submission import *\ndef test_secret(): double(9)",
    }
    with Classroom(tmp_path, "--feedback=public") as served:
        write(tmp_path / "course", tests)
        served.command("assign", "final")
        ann = served.codes["01"]
        verdict = served.evaluate(ann, 2, WRONG).json
        assert [case["status"] for case in verdict["cases"]] == [*["failed"] * 3, "passed"]
        assert verdict["findings"]
        assert "Public cases passed: 1 of 4." in served.ask("/api/attempts/1", ann).json["html"]

        # A public case that never ends can be stopped, and no verdict of the whole prevents that.
        reply = served.evaluate(ann, 2, "def double(n):\n    while True: pass", wait=False)
        assert served.ask("/api/stop", ann, {"attempt": reply.json["number"]}).json["stopped"]
        wait_until(lambda: served.scores("level2")[0] != "0")


@slow
def test_the_grades_that_a_students_pages_are_made_from_have_no_withheld_result(tmp_path):
    with Classroom(tmp_path, "--feedback=none") as served:
        served.evaluate(served.codes["01"], 2, ANSWER.format(kind=0))
        assert served.scores("level2")[0] == "100"
        fields = {"about": "level2", "score": "77", "comment": "Well done", "due": "2099-1-1"}
        served.teacher.change("/teacher/students/1/overrides", **fields)
    with open_store(tmp_path / "out", create=False) as store:
        exams = [one for one in store.assignments() if one.id == EXAM]
        records = GradeLoader(store, exams).records(store.students.everyone()[0])
    assert grade_student(records, exams).total is not None

    seen = grade_student(without_withheld_results(records, exams), exams)
    grade = seen.marks["level2"]
    assert (grade.score, grade.summary, seen.comments) == (None, None, [])
    assert [override.due.year for override in grade.adjustments] == [2099]
