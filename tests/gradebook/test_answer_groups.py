"""Which answers one mark may serve, and where a comment on a line goes in each."""

import pytest

from grader.gradebook.answer_groups import alike, own_tokens
from grader.gradebook.mark_details import LineComment, comment_on_line, placed_comments
from grader.gradebook.marking_queue import Answer
from grader.gradebook.records import Summary
from grader.i18n import phrase, verbatim
from grader.submission.source import Source

from .records import History

STUB = "def unique(items):\n    pass\n"
NEARLY = (
    "kept = []\nfor item in items:\n    if item not in kept:\n        kept += item\nreturn kept"
)
RENAMED = "# Mine\n" + NEARLY.replace("kept", "out").replace("item ", "x ").replace("= item", "= x")
TYPED_IN = "return {3: [1, 2], 4: [1, 5, 3], 0: [], 5: [3, 4, 5, 1]}[len(items)]"


def group_of(bodies, summaries):
    """Return the positions of the bodies that are in a group with the first."""
    history = History()
    answers = [
        Answer(history.records.student, history.download(0), summary, "", None)
        for summary in summaries
    ]

    def tokens_of(answer):
        text = STUB.replace("pass", bodies[answers.index(answer)].replace("\n", "\n    "))
        return own_tokens([Source("a.py", text)], [Source("stub.py", STUB)])

    return [answers.index(one) for one in alike(answers[0], answers[1:], tokens_of)]


def failing(finding, signature="same", words=phrase, score=0):
    return Summary("failed", score, faults={finding: words("Wrong.")}, signature=signature)


@pytest.mark.parametrize("finding", ["wrong-value", "exception", "hidden-case", "returns-none"])
def test_empty_and_typed_in_answers_stay_apart_even_with_the_same_outputs(finding):
    bodies = [NEARLY, RENAMED, "pass", "return items", "x = 1", TYPED_IN]
    assert group_of(bodies, [failing(finding)] * len(bodies)) == [1]
    assert group_of(["pass", "pass  # No idea", NEARLY], [failing(finding)] * 3) == [1]


def test_the_same_code_needs_the_same_outputs_findings_and_score():
    summaries = [failing("wrong-value"), failing("wrong-value", "other"), failing("hard-coded")]
    summaries += [failing("wrong-value", score=20), failing("wrong-value")]
    assert group_of([NEARLY] * 5, summaries) == [4]


def test_a_mistake_that_the_course_knows_is_one_group_however_it_is_written():
    summaries = [failing("halved", signature, verbatim) for signature in "abc"]
    for summary in (summaries[2], other := failing("halved", "d", verbatim)):
        summary.faults["wrong-value"] = phrase("Wrong.")
    assert group_of([NEARLY, "return list(items)", NEARLY], summaries) == [1]
    assert group_of([NEARLY, NEARLY], [summaries[2], other]) == []


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("a\n  b = 1\n  b = 1", [2]),
        ("# Mine\na\n  b = 1  ", [3]),
        ("a\n  b = 2", []),
        ("a\nb = 1", []),
        ("  b = 1\na\n  b = 1", []),
    ],
)
def test_a_comment_goes_only_where_its_line_surely_is(text, lines):
    comment = LineComment("", 2, "  b = 1", "Why?")
    sources = [Source("a.py", text), Source("helper.py", "\n  b = 1")]
    assert [one.line for one in placed_comments([comment], sources)] == lines


FIRST = "def f():\n    return -1\n"
SECOND = "def g(x):\n    if x:\n        x += 1\n        x += 1\n    return -1\n"


@pytest.mark.parametrize(
    ("line", "text", "lines"),
    [
        (7, FIRST + SECOND, [7]),
        (7, "# Mine\n" + FIRST + SECOND, [8]),
        (2, FIRST.replace("\n", "\n# Mine\n", 1) + SECOND, [3]),
        # The line that now has its number has the same text, but is another line.
        (6, "# Mine\n" + FIRST + SECOND, [7]),
        (2, SECOND + FIRST, [7]),
        (2, FIRST.replace("-1", "0") + SECOND, []),
        (7, FIRST.replace("-1", "0") + SECOND, [7]),
        (5, FIRST + SECOND.replace("+= 1", "+= 2", 1), []),
    ],
)
def test_a_comment_on_a_repeated_line_follows_that_very_line(line, text, lines):
    comment = comment_on_line([Source("a.py", FIRST + SECOND)], 0, line, "Why?")
    assert [one.line for one in placed_comments([comment], [Source("b.py", text)])] == lines
