"""A small course that describes no mistakes, with levels of cases and of tests."""

import re
from contextlib import contextmanager
from itertools import count

from grader import Grader
from grader.pipeline import search_for_faulty_lines
from grader.submission.source import Source

from ..corpus import BEGIN, END, code, function, notebook
from ..support import CONFINABLE, write

# Words that are only in the reference, and only in a hidden case or test.
REFERENCE_WORD = "kept_for_staff"
HIDDEN_NUMBER = 7_654_321

RANK = function(
    "rank(score, scores)",
    f"""
    for {REFERENCE_WORD} in range(len(scores)):
        if score <= scores[{REFERENCE_WORD}]:
            return {REFERENCE_WORD}
    return len(scores)
    """,
)
MEAN = function("mean(xs)", f"{REFERENCE_WORD} = sum(xs)", f"return {REFERENCE_WORD} / len(xs)")
RANK_CALLS = {
    "rank(4, [1, 2, 6, 8, 9])": 2,
    "rank(6, [2, 3, 6, 7, 9, 12])": 2,
    "rank(20, [3, 5, 8, 13, 15])": 5,
    "rank(1, [2, 4, 5, 7, 11])": 0,
    "rank(5, [])": 0,
}
MEAN_CALLS = {"mean([1, 2, 4, 8, 2])": 3.4, "mean([3, 9, 1, 1, 5, 2])": 3.5, "mean([7])": 7}
CENTRE = code("import numpy as np", function("centre(X)", "return X - X.mean(axis=0)"))
CENTRE_TESTS = """
import numpy as np
from submission import centre

def test_columns():
    table = np.array([[1.0, 2.0], [3.0, 6.0], [8.0, 1.0]])
    np.testing.assert_allclose(centre(table), [[-3, -1], [-1, 3], [4, -2]])

def test_two_rows():
    assert np.allclose(centre(np.array([[1.0, 5.0], [3.0, 6.0]])), [[-1, -0.5], [1, 0.5]])
"""
ACCOUNT = """
class Account:
    def __init__(self):
        self.balance = 0

    def withdraw(self, amount):
        if amount > self.balance:
            raise ValueError("not enough")
        self.balance -= amount

    def deposit(self, amount):
        self.balance += amount
""".lstrip()
ACCOUNT_TESTS = """
import pytest
from submission import Account

@pytest.fixture
def account():
    filled = Account()
    filled.deposit(10)
    return filled

def test_takes_money(account):
    account.withdraw(4)
    assert account.balance == 6

def test_refuses(account):
    with pytest.raises(ValueError):
        account.withdraw(11)
"""
ACCOUNT_HIDDEN_TESTS = """
from submission import Account

def test_takes_all():
    account = Account()
    account.deposit(10)
    account.withdraw(10)
    assert account.balance == 0
"""
CELLS = [
    "def double(n):\n    return 2 * n",
    "# test cell: doubles",
    "def mean(xs):\n    total = sum(xs)\n    return total / len(xs)",
    "# test cell: averages",
]
CELL_TESTS = """# %% [tests]

# %% doubles {"number": 1, "at": "doubles"}
assert double(4) == 8

# %% averages {"number": 2, "at": "averages"}
assert mean([1, 2]) == 1.5 and mean([3, 4, 4]) == 11 / 3
"""
HIDDEN_CELL_TESTS = """# %% [tests]

# %% doubles_more {"number": 3}
assert double(10) == 20
"""
# Any order is right here, so the solution's own order must never be called expected.
COMMON = function("common(first, second)", "return [item for item in first if item in second]")
COMMON_TESTS = """
from submission import common

def test_some():
    assert sorted(common([5, 1, 3, 8], [3, 5, 4])) == [3, 5]

def test_many():
    assert sorted(common([2, 9, 4, 7, 1], [1, 2, 7, 6])) == [1, 2, 7]
"""
PEAK = function("peak(xs)", "return next(i for i, x in enumerate(xs) if [x] >= xs[i + 1 : i + 2])")
PEAK_TESTS = """
from submission import peak

def test_one(): assert peak([1, 5, 8, 2]) == 2
def test_any(): assert peak([6, 1, 9, 3]) in (0, 2)
"""
TOTAL = "n = int(input())\ntotal = 0\nfor k in range(1, n + 1):\n    total += k\nprint(total)\n"


def _cases(parameters, calls):
    yields = [f"yield call({name!r}, {text!r})" for name, text in calls.items()]
    return code("from grader.author import *", function(f"cases({parameters})", *yields))


def _tests(results):
    tests = [
        function(f"test_{text.partition('(')[0]}_{number}()", f"assert {text} == {result}")
        for number, (text, result) in enumerate(results.items())
    ]
    return code("from submission import mean, rank", *tests)


def _level(name, stub, solution, declaration="", **others):
    files = {
        f"levels/{name}/task.md": f"# {name}",
        f"levels/{name}/hints.md": "Think.",
        f"levels/{name}/level.py": declaration,
        f"levels/{name}/stub.py": stub,
        f"reference/{name}/solution.py": solution,
    }
    places = {
        "hidden": f"reference/{name}/hidden.py",
        "tests": f"levels/{name}/test_public.py",
        "hidden_tests": f"reference/{name}/test_hidden.py",
    }
    return files | {places[kind]: text for kind, text in others.items()}


def _as_notebooks(files):
    return {re.sub(r"(stub|solution)\.py", r"\1.ipynb", path): text for path, text in files.items()}


def _in_region(text):
    return code(BEGIN, text, END)


def write_course(folder):
    """`cases` and `tests` ask for the same two functions."""
    stub = _in_region(function("rank(score, scores)", "pass") + function("mean(xs)", "pass"))
    solution = _in_region(RANK + MEAN)
    public = RANK_CALLS | MEAN_CALLS
    hidden = {f"mean([{HIDDEN_NUMBER}, 2])": HIDDEN_NUMBER / 2 + 1, "rank(-3, [-8, -3, 4])": 1}
    programs = [f"yield program('n={n}', stdin='{n}')" for n in (1, 4, 10)]
    files = {
        **_level(
            "cases",
            stub,
            solution,
            _cases("data", {text: text for text in public}),
            hidden=_cases("data, random", dict(zip(("large", "negative"), hidden, strict=True))),
        ),
        **_level("tests", stub, solution, tests=_tests(public), hidden_tests=_tests(hidden)),
        **_level("centre", function("centre(X)", "pass"), CENTRE, tests=CENTRE_TESTS),
        **_level(
            "account",
            "class Account:\n    pass\n",
            ACCOUNT,
            tests=ACCOUNT_TESTS,
            hidden_tests=ACCOUNT_HIDDEN_TESTS,
        ),
        **_as_notebooks(
            _level("cells", notebook("pass", *CELLS[1::2]), notebook(*CELLS), tests=CELL_TESTS)
        ),
        "reference/cells/test_public_hidden.py": HIDDEN_CELL_TESTS,
        **_level("peak", function("peak(xs)", "pass"), PEAK, tests=PEAK_TESTS),
        **_level("common", function("common(first, second)", "pass"), COMMON, tests=COMMON_TESTS),
        **_level(
            "total",
            "# Add up.\n",
            TOTAL,
            code("from grader.author import *", function("cases(data)", *programs)),
        ),
    }
    return write(folder, files)


@contextmanager
def grading_on(course, folder):
    """Gives a function that grades a text, and searches with these classmates' answers."""
    numbers = count()
    with Grader(course, confinement="required" if CONFINABLE else "off") as grader:

        def grade(level, text, classmates=(), siblings=None, name="answer.py", limits=None):
            own = write(folder / str(next(numbers)), {name: text, **(siblings or {})})
            prepared = grader.prepare(grader.course.level(level), limits=limits)
            submission = grader.read(own / name)
            first = grader.grade_submission(prepared, submission, with_line_search=False)
            right_answers = [Source("right.py", one) for one in classmates]
            result = search_for_faulty_lines(prepared, submission, first, right_answers)
            assert (result.score, result.cases) == (first.score, first.cases)
            return result

        yield grade


def marked(result):
    """The text of each line that a repair has proved."""
    lines = result.source.text.split("\n")
    return [lines[one.line - 1].strip() for one in result.findings if one.repair]
