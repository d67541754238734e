"""A test that uses `reference` has no second run, so the proxy must be exact or give no number."""

import os
from itertools import cycle
from random import Random
from types import ModuleType

import numpy as np
import pandas as pd
import pytest

from grader.errors import DisputedTests, GraderError

from ..support import slow

pytestmark = slow

COPYING_BOX = """
    import copy
    class Box:
        def __init__(self, data): self.data = copy.deepcopy(data)
        def size(self): return len(self.data)
        def first(self): return repr(self.data[0])
        def spoil(self): self.data[0] = 7
"""
KEEPING_BOX = COPYING_BOX.replace("copy.deepcopy(data)", "data")
BOX_TEST = """
    import numpy as np, pandas as pd, work
    def test_a(reference):
        data = {data}
        before = repr(data[0])
        box = work.Box(data)
        for _call in range({calls}):
            box.size()
        {check}
"""
LARGE_DATA = [
    "list(range(50_000))",
    "dict.fromkeys(range(50_000), 0)",
    "[[number] for number in range(1000)]",
    "pd.Series(range(50_000))",
    "np.zeros(500_000)",
]
CHECKS = [
    "data[0] = 5; assert box.first() == before",
    "box.spoil(); assert repr(data[0]) == before",
]


@pytest.mark.parametrize(("data", "check"), list(zip(LARGE_DATA, cycle(CHECKS))))
def test_large_data_that_is_kept_is_not_taken_for_a_copy(level, data, check):
    grade = level(COPYING_BOX, hidden=BOX_TEST.format(data=data, calls=6, check=check))
    assert grade().passed and not grade(KEEPING_BOX).passed


@pytest.mark.parametrize(("data", "check"), list(zip(LARGE_DATA, cycle(CHECKS[::-1]))))
def test_a_change_after_the_limit_of_sharing_gives_no_number(level, data, check):
    grade = level(COPYING_BOX, hidden=BOX_TEST.format(data=data, calls=60, check=check))
    assert grade().passed
    with pytest.raises(DisputedTests) as raised:
        grade(KEEPING_BOX)
    assert "copies what it should" in str(raised.value.evidence)


def test_keeping_large_data_that_nobody_changes_costs_nothing(level):
    check = "assert box.first() == before"
    grade = level(COPYING_BOX, hidden=BOX_TEST.format(data=LARGE_DATA[0], calls=60, check=check))
    assert grade(KEEPING_BOX).passed


def test_data_stays_shared_from_one_test_to_the_next(level):
    hidden = """
        import pytest, work
        @pytest.fixture(scope="module")
        def pair():
            data = [0]
            return data, work.Box(data)
        def test_a(pair, reference): assert pair[1].size() == 1
        def test_b(pair, reference):
            pair[0].append(0)
            assert pair[1].size() == 1
    """
    grade = level(COPYING_BOX, hidden=hidden)
    assert grade().passed and not grade(KEEPING_BOX).passed


def test_a_write_to_one_of_two_results_that_overlap_gives_no_number(level):
    solution = """
        import numpy as np
        levels = np.zeros(4)
        def head(): return levels[:2].copy()
    """
    hidden = """
        import work
        def test_a(reference):
            part, whole = work.head(), work.levels
            part[0] = 5
            assert whole[0] == 0
    """
    grade = level(solution, hidden=hidden)
    assert grade().passed
    with pytest.raises(DisputedTests):
        grade(solution.replace(".copy()", ""))


def test_a_failure_after_too_many_callbacks_to_check_gives_no_number(level):
    hidden = """
        import numpy as np, work
        class Model:
            def __init__(self): self.weights, self.seen = np.zeros(2), []
            def gradient(self, batch):
                self.seen.append(batch)
                return self.weights - 3
        def test_a(reference):
            model = Model()
            work.train(model, 700)
            assert np.allclose(model.weights, 3 * (1 - 0.999**700))
    """
    solution = """
        def train(model, steps):
            weights = model.weights
            for batch in [[number] for number in range(steps)]:
                gradient = model.gradient(batch)
                model.weights -= 0.001 * gradient
    """
    with pytest.raises(DisputedTests):
        level(solution, hidden=hidden)(solution.replace("model.weights -=", "weights -="))


def test_a_test_that_the_proxy_cannot_run_is_not_called_the_courses_fault(level):
    hidden = "import work\ndef test_a(reference): assert type(work.Box([])) is work.Box"
    with pytest.raises(GraderError, match="runs only through the proxy") as raised:
        level(COPYING_BOX, hidden=hidden)()
    assert "fault" not in str(raised.value)


STORE = """
kept = {}
def keep(name, data): kept[name] = data
def copy(name, data): kept[name] = data.copy()
def get(name): return kept[name]
def read(name): return float(kept[name][0])
def write(name, value): kept[name][0] = value
"""
STEPS = [
    "work.keep({i}, xs[{j}])",
    "work.copy({i}, xs[{j}])",
    "xs[{i}] = work.get({j})",
    "xs[{i}] = xs[{j}].copy()",
    "xs[{i}][0] = {value}",
    "work.write({i}, {value})",
    "seen.append(work.read({i}))",
    "seen.append(float(xs[{i}][0]))",
]
PLAY = """
def play_{number}():
    xs = [[0.0] * 3000, dict.fromkeys(range(3000), 0.0), pd.Series(np.zeros(3000)), np.zeros(3000)]
    xs[0][1:300] = [[n] for n in range(299)]
    seen = []
    for name in range(4): work.copy(name, xs[name])
    {steps}
    return seen + [work.read(name) for name in range(4)] + [float(x[0]) for x in xs]
"""


def test_large_data_behaves_as_in_plain_python_over_random_histories(level):
    rng = Random(0)
    work = ModuleType("work")
    exec(STORE, vars(work))
    scope = {"work": work, "np": np, "pd": pd}
    hidden = "import numpy as np, pandas as pd, work"
    for number in range(int(os.environ.get("FUZZ_ROUNDS", 150)) // 5):
        steps = [
            step.format(i=rng.randrange(4), j=rng.randrange(4), value=rng.randrange(99))
            for step in rng.choices(STEPS, k=16)
        ]
        play = PLAY.format(number=number, steps="; ".join(steps))
        exec(play, scope)
        expected = scope[f"play_{number}"]()
        hidden += f"{play}def test_{number}(reference): assert play_{number}() == {expected}\n"
    assert level(STORE, hidden=hidden)().passed
