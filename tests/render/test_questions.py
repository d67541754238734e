"""How questions, tests with no points, partial credit and several files are shown."""

from xml.etree.ElementTree import fromstring

from grader.grading.result import CaseResult, Result
from grader.i18n import verbatim
from grader.render import junit, terminal
from grader.render.console import plain_text
from grader.render.html import PageRenderer
from grader.submission.source import Source


def case(name, status, score, max_score, question_points=0):
    return CaseResult(name, verbatim(name), False, status, score, max_score, None, question_points)


def result(status, *cases, source=None, other_files=()):
    return Result(
        level="essay",
        title=verbatim("Essay"),
        status=status,
        score=sum(one.score for one in cases),
        cases=list(cases),
        findings=[],
        source=source or Source("essay.py", "x = 1"),
        pictures=[],
        signature="",
        other_files=list(other_files),
    )


WHY = case("Why", "unmarked", 0, 75, 3)
WAITING = result("unmarked", case("sum", "passed", 25, 25), WHY)


def test_a_question_is_neither_passed_nor_failed():
    texts = [
        plain_text(terminal.render(WAITING)),
        plain_text(terminal.render_brief(WAITING)),
        PageRenderer().report([WAITING]),
    ]
    for text in texts:
        assert "25 of 25 automatic points; 75 wait for the teacher" in text
        assert "✗" not in text and text.count("✓") == 1
    suite = fromstring(junit.render(WAITING)).find("testsuite")
    assert (suite.get("failures"), suite.get("skipped")) == ("0", "1")
    assert "The teacher marks" in suite.find("testcase[@name='Why']/skipped").get("message")


def test_a_level_of_only_questions_shows_no_zero():
    text = plain_text(terminal.render(result("unmarked", case("Why", "unmarked", 0, 100, 3))))
    assert text.endswith("All 100 points wait for the teacher") and "0/100" not in text


def test_partial_credit_and_tests_with_no_points_say_so():
    partly = result("failed", case("sum", "failed", 10, 25), case("style", "failed", 0, 0), WHY)
    for text in (plain_text(terminal.render(partly)), PageRenderer().report([partly])):
        assert "partly right" in text and "no points" in text
        assert "10 of 25 automatic points" in text and "0/0" not in text and "0 / 0" not in text
    assert fromstring(junit.render(partly)).get("failures") == "1"


def test_a_report_has_every_file_and_the_written_answers_as_text():
    prose = {1: "Before", 3: "Because <script>alert(1)</script>"}
    notebook = Source("essay.ipynb", "the_code = 1", [1], [2], prose)
    tools = Source("shapes/tools.py", "other_file = 2")
    page = PageRenderer().report([result("unmarked", WHY, source=notebook, other_files=[tools])])
    parts = ["Before", "the_code", "Because &lt;script&gt;", "shapes/tools.py", "other_file"]
    assert sorted(parts, key=page.index) == parts
