"""A repair marks the faulty line, and the student is told only what has been shown."""

import random
import re

import pytest

from grader.author import Limits

from ..corpus import edit, function, notebook
from ..support import run, slow
from .course import ACCOUNT, CELLS, CENTRE, MEAN, RANK, REFERENCE_WORD, TOTAL, grading_on, marked

# Neither is written as the reference is.
OWN_RANK = function(
    "rank(score, scores)",
    """
    place = 0
    for other in scores:
        if other < score:
            place += 1
    return place
    """,
)
OWN_MEAN = function(
    "mean(xs)",
    """
    total = 0
    for x in xs:
        total += x
    return total / len(xs)
    """,
)
RIGHT = OWN_RANK + OWN_MEAN
PASSES = "With this line changed, it passes."
# No change to two statements makes this right.
BEYOND_REPAIR = function(
    "rank(score, scores)",
    """
    gaps = [abs(other - score) for other in scores]
    if not gaps:
        return 0
    nearest = min(gaps)
    if nearest == 0:
        return scores[0]
    return gaps.index(nearest) * 3
    """,
)


@pytest.mark.parametrize("level", ["cases", "tests"])
@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("other < score", "other <= score", "off-by-one"),
        ("total / len", "total // len", "floor-division"),
        ("total += x", "total = x", "not-accumulated"),
        ("    return place", "        return place", "return-in-loop"),
        ("return place", "print(place)", "returns-none"),
        ("return place", "return plcae", "wrong-name"),
        ("other < score", "other > score", "wrong-operator"),
    ],
)
def test_the_line_and_the_kind_of_change_are_named(search, level, old, new, finding):
    result = search(level, _edited(old, new))
    assert (result.lead.id, result.lead.message.endswith(PASSES)) == (finding, True)
    assert new.strip() in marked(result)[0]


def _edited(old, new):
    return edit(RIGHT, old, new)


def test_the_edit_is_not_shown(search):
    message = search("cases", _edited("return place", "return plcae")).lead.message
    assert "plcae" in message and "place" not in message


def test_two_changes_are_called_two(search):
    text = edit(_edited("total += x", "total -= x"), "total / len", "total // len")
    result = search("cases", text)
    assert marked(result) == ["total -= x", "return total // len(xs)"]
    assert [PASSES in one.message for one in result.findings] == [False, False]
    assert result.findings[1].message.endswith("With both lines changed, it passes.")


def test_two_changes_on_one_line_are_called_two(grade):
    cost = "return np.square(np.matrix(X).T * theta - np.matrix(y).T).sum() / (2 * len(y))"
    lead = grade(2, "import numpy as np\n" + function("computeCost(X, y, theta)", cost)).lead
    assert (lead.id, lead.line) == ("broadcast", 3)
    assert "needs two changes" in lead.message and PASSES not in lead.message


def test_a_change_that_only_hides_an_error_is_not_the_finding(grade):
    body = """
        squares = np.power(np.dot(X, theta) - y, 2)
        cost = np.sum(squares) / (2 * len(y))
        cost.unit = "dollars"
        return cost
    """
    lead = grade(2, "import numpy as np\n" + function("computeCost(X, y, theta)", body)).lead
    assert (lead.id, lead.line) == ("exception", 5) and "AttributeError" in lead.message


@pytest.mark.parametrize(
    ("level", "claim"), [("cases", "every case of `mean` passes"), ("tests", "the test “")]
)
def test_it_is_not_said_to_pass_while_another_function_is_wrong(search, level, claim):
    text = edit(OWN_MEAN, "total / len", "total // len") + BEYOND_REPAIR
    if level == "tests":  # The search starts from the first test that fails.
        text = edit(OWN_RANK, "other < score", "other <= score") + function("mean(xs)", "return 0")
    messages = " ".join(one.message for one in search(level, text).findings)
    assert claim in messages and "it passes" not in messages


def test_a_repair_may_not_go_around_the_students_logic(search):
    """The reference's last line would pass here, and leave the loop with no use."""
    body = """
        kept_for_staff = sum(xs)
        low = high = xs[0]
        for x in xs:
            low = min(low, x)
            high = max(high, x)
        middle = low + high
        return middle / 2
    """
    assert marked(search("cases", OWN_RANK + function("mean(xs)", body))) == []


def test_a_repair_must_hold_on_further_inputs(search):
    """No case has three numbers, so every case passes once the division is changed."""
    body = """
        if len(xs) == 3:
            return xs[1]
        return sum(xs) // len(xs)
    """
    result = search("cases", OWN_RANK + function("mean(xs)", body))
    assert marked(result) == ["if len(xs) == 3:", "return sum(xs) // len(xs)"]


def test_a_classmates_answer_gives_a_piece_that_the_reference_lacks(search):
    text = _edited("other < score", "str(other).isdigit()")
    assert marked(search("cases", text)) == []

    classmate = RIGHT.replace("other", "their_word").replace("place", "n")
    result = search("cases", text, classmates=[classmate])
    assert marked(result) == ["if str(other).isdigit():"]
    assert "their_word" not in repr(result)


def test_a_step_that_is_missing_after_a_loop_is_marked_at_the_next_line(search):
    text = _edited("return total / len(xs)", "return round(total, 12)")
    classmate = edit(text, "    return round", "    total /= len(xs)\n    return round")
    result = search("cases", text, classmates=[classmate])
    assert marked(result) == ["return round(total, 12)"]
    assert "A step is missing before this line." in result.lead.message


def test_a_piece_of_the_reference_gets_the_students_names(search):
    text = RANK.replace(REFERENCE_WORD, "i").replace("range(len(scores))", "scores") + OWN_MEAN
    result = search("cases", text)
    assert marked(result) == ["for i in scores:"]
    assert REFERENCE_WORD not in repr(result)


def test_an_empty_input_is_blamed_on_the_line_that_needs_items(search):
    text = _edited(
        "    place = 0\n", "    if score <= scores[0]:\n        return 0\n    place = 0\n"
    )
    result = search("cases", text)
    assert marked(result) == ["if score <= scores[0]:"]
    assert "not empty" in result.lead.message and "IndexError" in result.lead.message


def test_a_failure_of_hidden_cases_alone_is_repaired(search):
    text = _edited("total += x", "total += x % 1000")
    for level in ("cases", "tests"):
        assert marked(search(level, text)) == ["total += x % 1000"]


@pytest.mark.parametrize(
    ("level", "text", "line"),
    [
        ("centre", edit(CENTRE, "axis=0", "axis=1"), "return X - X.mean(axis=1)"),
        ("centre", edit(CENTRE, "axis=0", ""), "return X - X.mean()"),
        ("account", edit(ACCOUNT, "raise V", "return V"), 'return ValueError("not enough")'),
        ("account", edit(ACCOUNT, "self.balance -=", "balance -="), "balance -= amount"),
        ("total", edit(TOTAL, "int(input())", "input()"), "n = input()"),
        ("account", edit(ACCOUNT, "-= amount", "+= amount"), "self.balance += amount"),
        ("total", edit(TOTAL, "n + 1", "n"), "for k in range(1, n):"),
    ],
    ids=["other axis", "no axis", "raise", "self", "conversion", "method's sign", "program"],
)
def test_arrays_classes_and_programs_are_repaired(search, level, text, line):
    result = search(level, text)
    assert marked(result) == [line] and PASSES in result.lead.message


def test_a_notebook_is_repaired_in_its_cell(search):
    wrong = edit(OWN_MEAN, "total / len", "total // len")
    result = search("cases", notebook("x = (", OWN_RANK, wrong, "mean([1])"), name="a.ipynb")
    assert marked(result) == ["return total // len(xs)"]


def test_students_who_need_the_same_change_have_the_same_repair(search):
    first = search("cases", _edited("other < score", "other <= score")).lead
    second = search("cases", MEAN + RANK.replace("score <=", "score <")).lead
    other = search("cases", _edited("total / len", "total // len")).lead
    assert str(first.repair) == "A comparison is wrong for equal values, in rank"
    assert first.repair == second.repair != other.repair


def test_changes_of_one_general_kind_are_told_apart(search):
    starts_at_five = _edited("place = 0", "place = 5")
    first = search("cases", starts_at_five).lead
    renamed = search("cases", starts_at_five.replace("place", "n")).lead
    other = search("cases", _edited("place += 1", "place = 5"), classmates=[RIGHT]).lead
    assert first.repair_group == renamed.repair_group != other.repair_group


def test_the_last_return_is_not_blamed_for_a_slip_above_it(search):
    body = "total = sum(xs)\nresult = total / total\nreturn result"
    classmate = function("mean(xs)", "return sum(xs) / len(xs)")
    result = search("cases", OWN_RANK + function("mean(xs)", body), classmates=[classmate])
    assert "return result" not in marked(result)


def test_two_borrowed_statements_are_no_repair_unless_one_helps_alone(search):
    text = OWN_RANK + function("mean(xs)", "total = max(xs)", "return total - min(xs)")
    assert marked(search("cases", text)) == []


def test_a_change_that_suits_two_small_results_is_not_believed(search):
    """With one step fewer, this loop gives what both tests want, and for no good reason."""
    body = """
        best = 0
        first = xs[0]
        for i in range(len(xs)):
            if xs[i] > first:
                best = i
        return best
    """
    assert "for i in range(len(xs)):" not in marked(search("peak", function("peak(xs)", body)))


def test_a_hidden_test_is_repaired_without_breaking_a_public_one(search):
    text = edit(ACCOUNT, "amount > self", "amount >= self")
    assert marked(search("account", text)) == ["if amount >= self.balance:"]


def test_a_notebook_is_repaired_on_its_test_cells(search):
    text = notebook(*CELLS).replace("total / len", "total // len")
    assert marked(search("cells", text, name="a.ipynb")) == ["return total // len(xs)"]


@slow
def test_a_change_that_suits_only_one_test_is_not_called_the_mistake(search):
    """With 4 for 5, only the public test passes. Code with `getattr` gets no donor."""
    text = (
        notebook(*CELLS)
        .replace("2 * n", "getattr(n, 'real') + 5")
        .replace("total / len(xs)", "None")
    )
    assert "off-by-one" not in [one.id for one in search("cells", text, name="a.ipynb").findings]


def test_a_loop_that_never_ends_is_repaired_or_marked(search):
    body = """
        place = 0
        while place < len(scores) and scores[place] < score:
            place += 0
        return place
    """
    limits = Limits(cpu_seconds=1)
    text = function("rank(score, scores)", body) + OWN_MEAN
    assert marked(search("cases", text, limits=limits)) == ["place += 0"]


@pytest.mark.parametrize("level", ["cases", "tests"])
def test_with_no_repair_a_small_failing_input_is_shown(search, level):
    result = search(level, BEYOND_REPAIR + OWN_MEAN)
    assert marked(result) == []
    sentence = r"`(rank\(\d+, \[\d+\]\))` gives `(\d+)`, but should give `(\d+)`"
    call, actual, expected = re.search(sentence, result.lead.message).groups()
    for text, value in ((BEYOND_REPAIR, actual), (RANK, expected)):
        scope = {}
        exec(text, scope)
        assert eval(call, scope) == int(value)


def test_no_result_is_called_expected_where_the_tests_accept_others(search):
    body = """
        both = []
        for item in second:
            if item in first and item > 1:
                both.append(item)
        return both
    """
    result = search("common", function("common(first, second)", body))
    assert marked(result) == ["if item in first and item > 1:"]

    body = (
        "pairs = zip(sorted(first), second)\nsame = [b for a, b in pairs if a < b]\nreturn same * 2"
    )
    result = search("common", function("common(first, second)", body))
    assert not any("should give" in one.message for one in result.findings)


@slow
def test_a_release_has_the_further_inputs_and_no_reference(course, tmp_path):
    done = run(
        "release", tmp_path / "release", "--level=cases", "--level=tests", "--course", course
    )
    assert done.returncode == 0, done.stderr
    with grading_on(tmp_path / "release", tmp_path) as search:
        for level in ("cases", "tests"):
            assert (
                "A small input that fails" in search(level, BEYOND_REPAIR + OWN_MEAN).lead.message
            )
            assert marked(search(level, _edited("total += x", "total -= x"))) == ["total -= x"]


SLIPS = {
    " < ": [" <= ", " > ", " == "],
    " += ": [" -= ", " = "],
    " = 0": [" = 1"],
    " / ": [" // ", " * "],
    "+= 1": ["+= 2"],
    "other <": ["place <"],
    "+= x": ["+= total"],
    "len(xs)": ["len(xs) + 1", "(len(xs) - 1)"],
    "in scores": ["in scores[1:]"],
    "in xs": ["in range(len(xs))"],
}


def test_a_slip_made_at_random_is_found_on_its_own_line(search):
    """The slips are made in the text, so they owe nothing to the search's own edits."""
    lines = RIGHT.split("\n")
    slips = [
        (number, line.replace(old, new))
        for number, line in enumerate(lines)
        for old, replacements in SLIPS.items()
        for new in replacements
        if old in line
    ]
    found = 0
    for number, slip in random.Random(5).sample(slips, 14):
        result = search("cases", "\n".join([*lines[:number], slip, *lines[number + 1 :]]))
        lines_marked = [one.line for one in result.findings if one.repair]
        assert all(abs(line - (number + 1)) <= 1 for line in lines_marked), slip
        found += marked(result) == [slip.strip()]
    assert found >= 12
