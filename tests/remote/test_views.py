"""Answers that give or keep views get plain Python's verdicts, over random histories of tests."""

import os
import random
from contextlib import suppress

import pytest

from grader.errors import DisputedTests

from ..support import slow

PARTS = ["A[0]", "A[:, 1]", "A.T", "A[1:]", "A"]
SOLUTION = f"""
import numpy as np
A = np.arange(12.0).reshape(4, 3).T
kept = [np.zeros(1)]
def part(n): return [{", ".join(f"({part}).copy()" for part in PARTS)}][n]
def keep(x): kept[0] = (x).copy()
def change(): A[1, 1] += 1; A[0, 0] += 2; kept[0].flat[0] += 3
def total(): return float(A.sum() + 100 * kept[0].sum())
"""
ANSWERS = [SOLUTION.replace(f"({part}).copy()", part) for part in [*PARTS, "x"]]
STEPS = [
    "held[{i}] = part({n})",
    "held[{i}] = part({n})",
    "held[{i}] = held[{j}][::-1]",
    "held[{i}].flat[0] += 5",
    "keep(held[{i}])",
    "change()",
]
CHECKS = ["total()", "float(held[{i}].sum())"]
START = "import numpy as np\nheld = [np.ones(2), np.ones(2)]"


def random_tests(rng):
    """Return the lines of each test. Its last line asserts what the solution gives."""

    def line(templates):
        return rng.choice(templates).format(
            i=rng.randrange(2), j=rng.randrange(2), n=rng.randrange(5)
        )

    scope = {}
    exec(f"{SOLUTION}\n{START}", scope)
    tests = []
    for _test in range(4):
        steps = [line(STEPS) for _step in range(3)]
        exec("\n".join(steps), scope)
        check = line(CHECKS)
        tests.append([*steps, f"assert {check} == {eval(check, scope)}"])
    return tests


def plain_verdicts(answer, tests):
    scope = {}
    exec(f"{answer}\n{START}", scope)
    verdicts = [False] * len(tests)
    for number, lines in enumerate(tests):
        with suppress(AssertionError):
            exec("\n".join(lines), scope)
            verdicts[number] = True
    return verdicts


@slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_ROUNDS", 150)) // 12))
def test_a_verdict_is_plain_pythons_or_there_is_no_number(level, seed):
    tests = random_tests(random.Random(seed))
    functions = [f"def test_{n}(): {'; '.join(lines)}" for n, lines in enumerate(tests)]
    hidden = "\n".join(["from work import change, keep, part, total", START, *functions])
    grade = level(SOLUTION, hidden=hidden)
    assert grade().passed
    for answer in ANSWERS:
        with suppress(DisputedTests):
            verdicts = [case.status == "passed" for case in grade(answer).cases]
            assert verdicts == plain_verdicts(answer, tests), (answer, hidden)
