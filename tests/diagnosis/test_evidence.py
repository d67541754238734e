"""A finding or a note is given only where there is evidence for it."""

import json
import re

import pytest

from grader import Grader

from ..corpus import COST, LOAD, ROOT, STEP, educoder, fill
from ..support import RIGHT_COST, cost_after, solution, tiny_course, write

FILES = ROOT / "tests/corpus/files"

LABELS = json.loads((FILES / "labels.json").read_text("utf-8"))


def marked_line(result):
    return result.lead.line and result.source.text.split("\n")[result.lead.line - 1].strip()


@pytest.mark.parametrize("name", LABELS)
def test_each_labelled_file_gets_its_verdict_and_its_finding(grader, monkeypatch, name):
    monkeypatch.setenv("GRADER_DEBUG", "1")
    result, label = grader.grade(re.search(r"/0?(\d+)-", name)[1], FILES / name), LABELS[name]
    assert result.passed == (label is None)
    if label:
        assert result.lead.id == label["id"] and marked_line(result) in (None, label["line"])
        assert label.get("says", "") in result.lead.message


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("def split(a, b): return a // b, a % b", "no `divide`, but your `split` does that job"),
        ("def divide(p, q): return q // p, q % p", "in another order, (b, a)"),
        (
            "def divide(a, b): return a % b, a // b",
            "as (rest, whole). The task asks for (whole, rest)",
        ),
        ("def divide(a, b): return a, a // b, a % b", "as (…, whole, rest)"),
        ("def divide(a, b): return a // b", "returns only whole, which is right"),
        ("def other(b, a): return a % b, a // b", "Rename it. `other` takes its arguments"),
        ("def other(a, b): return a, b", "does not define `divide`"),
    ],
)
def test_any_courses_function_is_tried_under_other_interfaces(own_level, answer, words):
    cases = [
        f"call('{a}', 'divide(a, b)', {{'a': {a}, 'b': {b}}}, ['whole', 'rest'])"
        for a, b in ((17, 5), (9, 2), (100, 7))
    ]
    result = own_level(answer, "def divide(a, b): return divmod(a, b)", cases[:2], cases[2:])
    assert not result.passed and words in result.lead.message


def test_what_is_said_of_a_set_and_of_a_truth_value(own_level):
    cases = ["call('a', 'f([1, 1, 1, 2, 3])')", "call('b', 'f([3, 4, 5, 1, 3])')"]
    found = own_level("def f(v): return set(v)", "def f(v): return [*dict.fromkeys(v)]", cases)
    assert "is a set, but should be a list" in found.lead.message
    found = own_level("def f(v): return bool(v[9:])", "def f(v): return 1 in v", cases)
    assert found.without_search().lead.message == "`f` is False, but should be True."


def test_a_fault_in_diagnosis_or_drawing_never_costs_the_grade(tmp_path):
    chart = "CHARTS = [Chart('t', 'n=1', 'x', 'y', lambda inputs, out: Points([1], [1 / 0]))]"
    files = {"reference/level1/mistakes.py": "1 / 0", "a.py": "def double(n): return 2 + n"}
    with Grader(write(tiny_course(tmp_path, chart), files)) as grader:
        result = grader.grade("1", tmp_path / "a.py")
    assert (result.status, result.lead.id, result.pictures) == ("failed", "unexplained", [])


@pytest.mark.parametrize(
    ("level", "source", "finding"),
    [
        (
            5,
            fill(5, "mu = X.mean(axis=1)\nsigma = X.std(axis=1)\nX_norm = (X - mu) / sigma"),
            "wrong-axis",
        ),
        (9, solution(9).replace("J[i, j] = c", "J[j, i] = c"), "transposed"),
        (2, cost_after("if len(y) not in (3, 50 + 47): return 1"), "extra-line"),
        (2, fill(2, f"cost = {RIGHT_COST} * (1 + 1e-8)"), "wrong-line"),
    ],
    ids=range(4),
)
def test_the_cause_comes_first_and_only_with_evidence(grade, level, source, finding):
    assert grade(level, source).lead.id == finding


def test_another_courses_stub_draws_no_note(grade):
    for level, regions in {1: [LOAD], 2: [COST], 3: [STEP], 4: [COST, STEP, LOAD]}.items():
        assert grade(level, educoder(level, *regions)).findings == []


def test_an_array_with_one_entry_too_many_is_told_which(own_level):
    solution = "import numpy as np\ndef squares(n): return np.arange(1, n) ** 2"
    answer = solution.replace("np.arange(1, n)", "np.array(list(reversed(range(n))))[::-1]")
    result = own_level(answer, solution, ['call("six", "squares(n)", {"n": 6})'])
    assert result.without_search().lead.message.endswith(
        "The first item is extra, and the rest are right."
    )
