"""A wrong answer is told why."""

import pytest

from grader.author import Limits
from grader.diagnosis.rules import IDS_WITHOUT_CAUSE

from ..corpus import STEP, educoder, fill, full_model, notebook
from ..corpus.wrong import WRONG
from ..support import RIGHT_COST, cost_after, solution, write


@pytest.mark.parametrize("answer", WRONG, ids=lambda answer: answer.name)
def test_the_mistake_is_named_first(grader, tmp_path, answer):
    limits = Limits(cpu_seconds=1) if answer.finding == "timeout" else None
    prepared = grader.prepare(grader.course.level(answer.level), limits=limits)
    path = write(tmp_path, answer.files) / next(iter(answer.files))
    result = grader.grade_submission(prepared, grader.read(path))
    assert not result.passed
    unnamed = [*IDS_WITHOUT_CAUSE, "wrong-line"]
    assert result.lead.id in ([answer.finding] if answer.finding else unnamed)


@pytest.mark.parametrize(
    ("level", "source", "words"),
    [
        (2, fill(2, f"cost = 3 * {RIGHT_COST}"), "always 3 times"),
        (2, fill(2, f"cost = np.negative({RIGHT_COST})"), "opposite sign"),
        (2, fill(2, f"cost = {RIGHT_COST} + 1"), "always off by 1"),
        (2, fill(2, f"cost = [{RIGHT_COST}] * 2"), "2 numbers, but should be one number"),
        (2, fill(2, f"cost = str({RIGHT_COST})"), "a string, but should be a number"),
        (2, fill(2, f"cost = round({RIGHT_COST}, 4)"), "only about 5 digits"),
        (3, fill(3, STEP.replace("alpha", "alpha * (i < 2)")), "first differs at index [2]"),
        (2, fill(2, "cost = np.sum（X)"), "full-width character `（`"),
        (2, fill(2, "print 'cost'"), "Python 2"),
        (2, "def computeCost(X, y, theta):\n        a = 1\n\treturn a", "tabs and spaces"),
        (3, solution(3).replace("gradientDescent", "gradientDecent"), "`gradientDecent` does that"),
        (2, fill(2, "cost = np.sum((X * theta.T - y) ** 2)"), "matrix power"),
        (2, fill(2, "cost = np.sum((X * theta.T - y) ^ 2)"), "not a power"),
        (1, fill(1, "data = pd.read_csv(path, sep=';', header=None)"), "holds text"),
        (1, fill(1, "date = pd.read_csv(path)"), "still None"),
        (3, fill(3, STEP.replace("temp", "theta")), "zero in every case"),
        (2, b"PK\3\4\0\0\x89\xff", "not a text file"),
        (2, "#" * (1 << 21), "limit of 1 MB"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_each_wrong_answer_is_told_what_is_wrong(grade, level, source, words):
    assert words in grade(level, source).lead.message


def test_two_mistakes_are_both_named_at_their_lines(grade):
    source = full_model(cost=f"cost = 2 * {RIGHT_COST}", step=STEP.replace("- alpha", "+ alpha"))
    found = {f.id: source.split("\n")[f.line - 1].strip() for f in grade(4, source).findings}
    assert list(found) == ["missing-half", "wrong-sign"]
    assert found["missing-half"].startswith("cost = 2") and "+ alpha" in found["wrong-sign"]


def test_a_name_with_no_value_is_not_taken_for_unwritten_code(grade):
    lead = grade(2, fill(2, "cost = J")).lead
    assert lead.id == "exception" and "NameError" in lead.message


def test_an_untouched_educoder_stub_is_unfilled(grade):
    for level, regions in ((1, 1), (2, 1), (3, 1), (4, 3)):
        assert grade(level, educoder(level, *["# TODO"] * regions)).lead.id == "unfilled"


def test_a_supplied_function_earns_nothing(grade):
    result = grade(2, solution(3))
    assert (result.score, result.lead.id) == (0, "wrong-level")


def test_a_broken_cell_is_skipped_unless_it_holds_the_answer(grade):
    assert grade(2, notebook("a = （", solution(2), "%%bash\nls -l"), "a.ipynb").passed
    broken = grade(2, notebook("import os", "def computeCost(X, y, theta)\n  pass"), "a.ipynb")
    assert (broken.lead.id, broken.lead.line) == ("syntax-error", 3)


def test_notes_name_what_newer_numpy_wants(grade):
    result = grade(2, cost_after("float(np.mat([[1]]))"))
    assert result.passed
    assert {(f.id, f.line) for f in result.findings} == {
        ("array-as-number", 5),
        ("numpy-renamed", 5),
    }
