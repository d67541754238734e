"""A failed public test shows its lines, its call and its values, in words."""

from textwrap import indent

import pytest

from grader import Grader
from grader.authoring.level_draft import LevelDraft
from grader.authoring.level_sources import LevelSources
from grader.render.console import plain_text
from grader.render.html import PageRenderer
from grader.render.terminal import render

from ..corpus import ROOT, notebook
from ..support import write

SOLUTION = """
def twice(n): return 2 * n
def evens(n): return [2 * i for i in range(n)]
def poem(): return "one\\ntwo"
def items(): return [1]
def keep(xs): pass
def refuse(n): raise ValueError("too small")
def make(): return 1
class Box:
    n = 1
"""
ANSWER = """
def twice(n):
    print("twice", n)
    return 3 * n
def evens(n): return [2 * i + (i == 2) for i in range(n)]
def poem(): return "one\\n2"
def items(): pass
def keep(xs): xs.clear()
def refuse(n):
    if n: raise ValueError("bad")
def make(): return Box()
class Box:
    n = 2
class Endless:
    def __repr__(self):
        while True: pass
def fragile(): return Endless()
"""
# Each test's code, with what is shown as expected, as actual, and as a remark.
CHECKS = {
    "assert twice(2) == reference.twice(2)": ("4", "6", ""),
    "assert 4 == twice(2), f'twice {2}'": ("4", "6", "twice 2"),
    "assert twice(twice(1)) == twice(1) * 2": ("", "", "to be equal to `twice(1) * 2`"),
    "assert twice(0) == 0 and 5 > twice(2)": ("less than 5", "6", ""),
    "assert 4 in evens(3)": ("a value that contains 4", "[0, 2, 5]", ""),
    "assert items() is not None": ("different from None", "None", ""),
    "assert items()": ("true", "None", ""),
    "assert twice(0.5) == pytest.approx(1)": ("close to 1", "1.5", ""),
    "assert np.allclose([0, 2, 4], evens(3))": ("close to [0, 2, 4]", "[0, 2, 5]", "at `[2]`"),
    "assert all(x % 2 == 0 for x in evens(3))": ("", "", "`x % 2 == 0` to be true"),
    "assert any([x == 4 for x in evens(3)])": (
        "true for at least one item",
        "[False, False, False]",
        "",
    ),
    "assert poem() == 'one\\ntwo'": ('"""\none\ntwo"""', '"""\none\n2"""', "Line 2"),
    "assert make() == 1": ("1", "<Box object>", ""),
    "xs = [1]\nkeep(xs)\nassert [1] == xs": ("[1]", "[]", "length 0, not 1"),
    "assert len(items()) == 1": ("", "TypeError: object of type 'NoneType' has no len()", ""),
    "self.assertEqual(4, twice(2), 'mine')": ("4", "6", "mine"),
    "self.assertTrue(items(), 'mine')": ("true", "None", "mine"),
    "self.assertCountEqual(evens(3), [4, 0, 2])": (
        "the items of [4, 0, 2], in any order",
        "[0, 2, 5]",
        "",
    ),
    "np.testing.assert_array_equal(evens(3), [0, 2, 4])": ("[0, 2, 4]", "[0, 2, 5]", "at `[2]`"),
    "with pytest.raises(ValueError):\n    refuse(0)": ("the error ValueError", "no error", ""),
    "with self.assertRaisesRegex(ValueError, 'small'):\n    refuse(1)": (
        "an error message that matches 'small'",
        "'bad'",
        "",
    ),
}
TESTS = """
import unittest, numpy as np, pytest
from work import twice, evens, poem, items, keep, refuse, make, fragile, Box
self = unittest.TestCase()

@pytest.mark.parametrize("n, wanted", [(1, 2)])
def test_doubles_one(n, wanted):
    got = twice(n)
    assert wanted == got
    assert got

def test_an_object_is_not_asked_for_its_text():
    thing = fragile()
    thing[0]
"""
HIDDEN = "from work import twice\ndef test_secret():\n    assert twice(4321) == 8642\n"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """One grading of all the checks. The first has the only use of the reference."""
    tests = ""
    for number, body in enumerate(CHECKS):
        fixture = "reference" * ("reference" in body)
        tests += f"def test_{number}({fixture}):\n{indent(body, '    ')}\n"
    imports, _blank, others = TESTS.partition("\n\n")
    files = {
        "work.py": SOLUTION + "def fragile(): return [1]\n",
        "work_test.py": f"{imports}\n{tests}{others}",
        "secret_test.py": HIDDEN,
        "a.py": "print('loaded')\n" + ANSWER,
    }
    home = write(tmp_path_factory.mktemp("checks"), files)
    public, hidden = [home / "work_test.py"], [home / "secret_test.py"]
    sources = LevelSources(home / "work.py", public, None, [], hidden, [], False)
    write(home / "course", LevelDraft(sources, "level1", [], None).files)
    with Grader(home / "course") as grader:
        return grader.grade("1", home / "a.py")


@pytest.mark.parametrize("number, body", list(enumerate(CHECKS)))
def test_a_failed_test_says_what_it_expected(result, number, body):
    shown = result.cases[number].evidence
    expected, actual, remark = CHECKS[body]
    assert (str(shown.expected), str(shown.actual)) == (expected, actual)
    assert remark in " ".join(map(str, shown.remarks))
    assert all(call and call in body for call in shown.call.split("\n"))


def test_a_failed_test_shows_its_lines_and_variables(result):
    case = result.cases[len(CHECKS)]
    assert (case.name, case.title) == ("test_doubles_one[1-2]", "doubles one [1-2]")
    shown = case.evidence
    assert [line.is_marked for line in shown.test_lines] == [False, False, True, False]
    assert shown.test_lines[2].text == "    assert wanted == got"
    assert (shown.call, shown.checked, shown.inputs) == ("twice(n)", "got", ["n = 1"])
    assert result.without_search().lead.message.endswith(
        "expects `twice(2)` to be equal to `4`. But it is `6`."
    )


def test_explaining_runs_none_of_the_students_code(result):
    case = result.cases[len(CHECKS) + 1]
    assert case.status == "failed" and case.evidence.call == "fragile()"


def test_each_test_has_its_own_output_once_and_a_hidden_one_has_nothing(result):
    assert [case.printed for case in result.cases[:2]] == ["twice 2\n", "twice 2\n"]
    assert result.file_output.on_load == "loaded\n"
    shown = PageRenderer().report([result]) + plain_text(render(result)) + repr(result)
    assert "4321" not in shown and "Use -v" not in shown and " at 0x" not in shown


def test_a_test_cell_and_a_doctest_are_explained(tmp_path):
    cells = """# %% [tests]

# %% area {"number": 1}
assert math.isclose(area(1), math.pi)

# %% shown {"number": 2, "message": "Try it."}
doctest(r'''
>>> area(0)
0.0
>>> round(area(2))
13
''')
"""
    circle = ROOT / "docs/examples/course/levels/circle"
    files = {f"levels/circle/{path.name}": path.read_bytes() for path in circle.glob("*.*")}
    solution = ROOT / "docs/examples/course/reference/circle/solution.ipynb"
    files["reference/circle/solution.ipynb"] = solution.read_bytes()
    files["levels/circle/test_cells.py"] = cells
    files["a.ipynb"] = notebook("import math\nprint('cell')", "def area(r):\n    return 2.0 * r")
    with Grader(write(tmp_path, files)) as grader:
        result = grader.grade("circle", tmp_path / "a.ipynb")

    cell, example = (case.evidence for case in result.cases)
    assert (cell.call, str(cell.expected)) == ("area(1)", "close to 3.141592653589793")
    assert (example.call, example.expected, example.actual) == ("round(area(2))", "13", "4")
    assert [line.text for line in example.test_lines if line.is_marked] == [">>> round(area(2))"]
    assert example.remarks == ["Try it."]
    assert (result.file_output.on_load, result.cases[0].printed) == ("cell\n", "")


def test_a_test_that_runs_only_inside_has_its_output_too(level):
    solution = "class Box:\n    def __init__(self):\n        print('made')\n"
    tests = "from work import Box\ndef test_it():\n    assert Box().__class__ is Box\n"
    result = level(solution, tests, inside=True)()
    assert result.passed and result.cases[0].printed == "made\n"
