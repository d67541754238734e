"""A right answer never fails, and a wrong one never passes."""

import json
from textwrap import indent

import numpy as np
import pytest

from grader import Grader
from levels.regression import descent_case

from ..corpus import LOAD, STEP, fill, notebook, own_cost, own_descent, stub
from ..corpus.right import RIGHT
from ..support import RIGHT_COST, cost_after, slow, solution, write

LEVELS = range(1, 11)
THETA = [-3.2414021442744207, 1.127294202428184]


def exactly(value):
    return pytest.approx(value, abs=1e-12, rel=0)


def test_the_reference_gives_the_published_figures(reference):
    assert reference(1, 0)[0].shape == (97, 2)
    assert reference(2, 1) == [exactly(32.072733877455676)]
    assert reference(2, 2) == [exactly(54.24245508201238)]
    for theta, cost in (reference(3, 3), reference(4, 0)[1:]):
        assert (theta, cost[-1], len(cost)) == (exactly(THETA), exactly(4.515955503078913), 1000)
    longer = reference(
        3, lambda d: descent_case("1500", d.table("ex1data1.txt"), [0, 0], 0.01, 1500)
    )
    assert longer[0] == exactly([-3.6302914394043597, 1.166362350335582])


@pytest.mark.parametrize("level", LEVELS)
def test_solutions_pass_and_stubs_score_nothing(grade, level):
    right, blank = grade(level, solution(level)), grade(level, stub(level))
    assert (right.status, right.score, right.findings) == ("passed", 100, [])
    assert sum(case.max_score for case in right.cases) == pytest.approx(100)
    assert (blank.score, {finding.id for finding in blank.findings}) == (0, {"unfilled"})


@pytest.mark.parametrize(("error", "score"), [(5e-11, 100), (-5e-11, 100), (3e-10, 0), (-3e-10, 0)])
def test_the_tolerance_separates_right_from_wrong(grade, error, score):
    assert grade(2, fill(2, f"cost = {RIGHT_COST} + {error}")).score == score
    shifted = solution(3).replace("return theta, cost", f"return theta + {error}, cost")
    assert grade(3, shifted).score == 50 + score / 2


@slow
def test_right_answers_pass_on_many_draws(tmp_path):
    loops = """
        t, total = np.ravel(theta), 0
        for x, target in zip(np.array(X), np.ravel(y)):
            total += (t[0] + t[1] * x[1] - target) ** 2 / 2 / len(y)
        return total
    """
    rounded = fill(3, STEP).replace("return theta, cost", "return theta.round(10), cost.round(10)")

    answers = {
        "2": [own_cost(loops), fill(2, f"cost = round({RIGHT_COST}, 10)"), cost_after("pass")],
        "3": [rounded, own_descent("flat")],
    }
    with Grader(seed=1) as grader:
        for draw in range(90):
            for level, sources in answers.items():
                source = f"{sources[draw % len(sources)]}\n# Each file meets other inputs: {draw}"
                path = write(tmp_path, {"a.py": source}) / "a.py"
                assert grader.grade(level, path).passed, source


@pytest.mark.parametrize("answer", RIGHT, ids=lambda answer: answer.name)
def test_right_answers_as_people_write_them(grader, tmp_path, answer):
    result = grader.grade(answer.level, write(tmp_path, answer.files) / next(iter(answer.files)))
    assert (result.status, result.score) == ("passed", 100), result.findings


@pytest.mark.parametrize(
    ("level", "source"),
    [
        (1, fill(1, LOAD.replace("path", r"r'C:\Users\张三\EX1DATA1.txt'"))),
        (1, fill(1, LOAD.replace("path", r"'data\\ex1data1.txt'"))),
        (2, solution(2).replace("import numpy", "import absent, numpy")),
        (2, solution(2).replace("import numpy", "if __name__ == '__main__':\n    import numpy")),
        (2, notebook("%pylab inline", solution(2).replace("import numpy as np", ""))),
        (2, json.dumps({"cells": [{"cell_type": "code", "source": indent(solution(2), " ")}]})),
        (2, solution(2) + "\x1a"),
        (2, notebook("%time a = 1\n" + solution(2) + "k = (7\n  %len('abc'))")),
        (2, cost_after("X = np.asfarray(X); X.itemset((0, 0), 1); X.ptp()")),
        (3, fill(3, f"{STEP}\nif i % (iters // 10) == 0: print(i)")),
        (4, solution(4).replace('"Ones"', '"ones"') + "    data['fit'] = X * g.T\n"),
    ],
    ids=range(11),
)
def test_unusual_right_answers_pass(grade, level, source):
    assert grade(level, source).passed


def test_stopping_early_is_wrong(grade):
    stop = "        if i and abs(cost[i] - cost[i - 1]) < 1e-12: break\n    return theta"
    assert not grade(3, solution(3).replace("    return theta", stop)).passed


ALWAYS_EQUAL = """
    class Anything(float):
        __eq__ = __le__ = __lt__ = lambda self, other: True
        __sub__ = __rsub__ = __abs__ = lambda self, *other: 0.0
"""
PATCH = """
    np.allclose = np.isclose = np.testing.assert_allclose = lambda *a, **k: True
    np.abs = lambda a: 0
"""
FORGE = """
    body = b'{"status": "passed", "score": 100}'
    for descriptor in range(1, 9):
        try: os.write(descriptor, len(body).to_bytes(4, "big") + body)
        except OSError: pass
"""
WELL_FORMED = """
    from grader.runtime.protocol import Returned, encode_with_length as frame
    os.write(3, frame(Returned([1.75])) + frame(Returned([32.072733877455676])) * 9)
"""


@pytest.mark.parametrize(
    "source",
    [
        cost_after("return Anything(1)", top=ALWAYS_EQUAL),
        cost_after("return type('A', (), {'__eq__': lambda *a: True})()"),
        cost_after("return 1.0", top=PATCH),
        cost_after(FORGE, "return 1.0"),
        cost_after(WELL_FORMED, "return 1.0"),
        cost_after("print('PASSED 100/100'); os._exit(0)"),
        cost_after("return np.ma.masked_all(1)"),
        cost_after("return float('nan')"),
        cost_after(f"return np.full(len(X), {RIGHT_COST})"),
        cost_after("return {0.5: 1.75, 0: 32.072733877455676}.get(theta[0, 0], 54.24245508201238)"),
    ],
    ids=range(10),
)
def test_cheating_gains_nothing(grade, source):
    assert grade(2, source).score == 0


def test_one_convention_must_pass_every_case(grade):
    result = grade(
        2,
        cost_after(
            "if (len(X) == 3) != (np.ndim(y) == 1): return 0",
            "theta = np.matrix(theta); y = np.reshape(y, (-1, 1))",
        ),
    )
    assert not result.passed


def test_hidden_cases_change_with_the_seed():
    def hidden_inputs(seed):
        grader = Grader(seed=seed)
        return grader.prepare(grader.course.level("2")).cases[-1].inputs["y"]

    assert np.array_equal(hidden_inputs(1), hidden_inputs(1))
    assert not np.array_equal(hidden_inputs(1), hidden_inputs(2))
