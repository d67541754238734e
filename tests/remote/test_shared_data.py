"""Data stays alike on both sides of the proxy: over random changes, and through arrays' views."""

import os
from random import Random
from types import ModuleType

import numpy as np
import pytest

from ..support import slow

SOLUTION = """
    def change(tree, path, action):
        node = tree
        for step in path:
            inner = [part for part in node if isinstance(part, list)]
            node = inner[step % len(inner)] if inner else node
        if action == "grow": node.append([])
        elif action == "flood": node.extend([n] for n in range(250))
        elif action == "large": node.append(list(range(2500)))
        elif action == "drop": del node[:1]
        else: node.append(len(node))
"""
TESTS = f"""
    import random, pytest, work
    @pytest.mark.parametrize("seed", range({int(os.environ.get("FUZZ_ROUNDS", 150)) // 10}))
    def test_history(seed, reference):
        rng, shared, model = random.Random(seed), [], []
        for _step in range(40):
            path = [rng.randrange(9) for _ in range(rng.randrange(4))]
            action = rng.choices(["grow", "mark", "drop", "flood", "large"], [20, 20, 3, 1, 1])[0]
            rng.choice([work, work, reference]).change(shared, path, action)
            reference.change(model, path, action)
            assert shared == model
"""


def test_changes_by_the_answer_and_by_the_test_all_arrive(level):
    assert level(SOLUTION, TESTS)().passed


ARRAYS = """
    import numpy as np
    levels = np.zeros(4)
    grid = np.array([[1, 4], [2, 5], [3, 6]]).T
    row = grid[0]
    def read(): return levels.copy()
    def head(): return levels[:2].copy()
    def clear_first(xs):
        xs[0] = 0
        return xs[:2].copy()
"""


@slow
@pytest.mark.parametrize(
    ("right", "wrong", "tests"),
    [
        (
            "levels.copy()",
            "levels[:]",
            "kept = []\ndef test_keep(): kept.append(work.read())\n"
            "def test_write(): kept[0][0] = 5; assert work.levels[0] == 0",
        ),
        (
            "levels[:2].copy()",
            "levels[:2]",
            "def test_write(): a = work.head(); b = work.levels; a[0] = 5; assert b[0] == 0",
        ),
    ],
)
def test_a_view_of_the_answers_own_array_is_not_taken_for_a_copy(level, right, wrong, tests):
    grade = level(ARRAYS, f"import work\n{tests}")
    assert grade().passed and not grade(ARRAYS.replace(right, wrong)).passed


@slow
def test_two_arguments_that_overlap_get_the_second_run(level):
    solution = "def add(a, b):\n    first = int(b[0])\n    a += 1\n    return first"
    tests = "import work, numpy\ndef test_a(): x = numpy.zeros(3); assert work.add(x, x[:2]) == 0"
    assert not level(solution, tests)("def add(a, b):\n    a += 1\n    return int(b[0])").passed


@slow
def test_a_view_has_its_values_whatever_the_layout_of_its_array(level):
    tests = """
        import numpy as np, work
        def test_columns_first():
            grid = work.grid
            assert list(work.row) == [1, 2, 3]
        def test_with_gaps():
            assert list(work.clear_first(np.arange(1, 9)[::2])) == [0, 3]
    """
    grade = level(ARRAYS, tests)
    assert grade().passed and grade(ARRAYS.replace("xs[:2].copy()", "xs[:2]")).passed


SLICES = ["a[:, 0]", "a[:, :2]", "a[::2]", "a[::-1]", "a.T[1:, ::-2]", "a[1:]", "a.T"]
USES = [
    "x.reshape(-1)",
    "x.ravel()",
    "np.ascontiguousarray(x)",
    "x[:]",
    "x[::-1].T",
    "x[1:]",
    "x.copy()",
    "(x + 1)[::2]",
]
USE_TEST = """
def test_{number}({fixture}):
    a = np.arange(20.0).reshape(4, 5)
    result = work.use({part})
    seen = [result.tolist(), a.tolist(), np.shares_memory(result, a), result.flags.c_contiguous]
    a += 100
    seen.append(result.tolist())
    assert seen == {expected}
"""


@slow
@pytest.mark.parametrize("use", USES)
def test_a_slice_with_gaps_behaves_as_in_plain_python(level, use):
    solution = f"import numpy as np\ndef use(x):\n    y = {use}\n    y *= 2\n    return y"
    scope = {}
    exec(solution, scope)
    tests = "import numpy as np, work"
    for number, part in enumerate(SLICES):
        a = np.arange(20.0).reshape(4, 5)
        result = scope["use"](eval(part))
        seen = [result.tolist(), a.tolist(), np.shares_memory(result, a), result.flags.c_contiguous]
        a += 100
        seen.append(result.tolist())
        # With `reference`, there is no second run to correct the proxy.
        tests += USE_TEST.format(number=number, fixture="reference", part=part, expected=seen)
    assert level(solution, hidden=tests)().passed


@slow
def test_the_gaps_of_a_slice_show_nothing_of_the_tests_data(level):
    hidden = """
        import numpy as np, work
        def test_a(random, reference):
            rows = random.normal(size=(20, 2))
            rows[:, 1] = np.exp(rows[:, 0])
            assert np.allclose(work.predict(rows[:, 0])[:19], rows[:19, 1])
    """
    grade = level("import numpy as np\ndef predict(x): return np.exp(x)", hidden=hidden)
    assert grade().passed
    peek = "np.lib.stride_tricks.as_strided(x, (38,), (8,))[1::2]"
    assert not grade(f"import numpy as np\ndef predict(x): return {peek}").passed


@slow
def test_a_large_slice_with_gaps_gets_the_second_run(level):
    hidden = """
        import numpy as np, work
        def test_a():
            a = np.ones((500, 500))
            work.double(a[:, :2])
            assert a[0, 0] == 2
    """
    grade = level("def double(a): a *= 2", hidden=hidden)
    assert grade().passed and not grade("def double(a): a.reshape(-1)[:] *= 2").passed


@slow
def test_a_large_array_stays_shared_for_the_first_calls_of_a_test(level):
    hidden = """
        import numpy as np, work
        def test_a(reference):
            numbers = np.ones(50_000)
            box = work.Box(numbers)
            numbers[:] = 0
            assert box.total() == 50_000
    """
    solution = """
        class Box:
            def __init__(self, numbers): self.numbers = numbers.copy()
            def total(self): return float(self.numbers.sum())
    """
    grade = level(solution, hidden=hidden)
    assert grade().passed and not grade(solution.replace(".copy()", "")).passed


DESCENT = """
    def descend(gradient, start, steps):
        x = start.copy()
        for _step in range(steps):
            x = x - gradient(x) / 2
        return x
"""
IN_PLACE = DESCENT.replace("x = x -", "x -=")


@slow
@pytest.mark.parametrize(
    "answer",
    [
        IN_PLACE,
        IN_PLACE.replace("start.copy()", "start"),
        IN_PLACE.replace("start.copy()", "start").replace("gradient(x)", "gradient(x[:])"),
        IN_PLACE.replace("x = start.copy()", "x = start.copy(); box = [x]").replace(
            "gradient(x)", "gradient(box)[0]"
        ),
    ],
)
def test_a_callback_sees_what_the_answer_has_changed_in_place(level, answer):
    hidden = """
        import numpy as np, work
        def test_a(reference):
            assert np.allclose(work.descend(lambda x: np.array(x) - 3, np.zeros(2), 60), 3)
    """
    assert level(DESCENT, hidden=hidden)(answer).passed


@slow
def test_the_data_of_old_callbacks_is_not_kept(level):
    tests = """
        import weakref, numpy as np, work
        def test_a():
            seen = []
            def gradient(x):
                seen.append(weakref.ref(x))
                assert sum(one() is not None for one in seen) < 100
                return x - 3
            assert np.allclose(work.descend(gradient, np.zeros(2), 300), 3)
    """
    assert level(DESCENT, tests)().passed


CALLBACK_STEPS = [
    "xs[{i}][0] += 1",
    "xs[{i}] = xs[{j}].copy()",
    "xs[{i}] = xs[{j}]",
    "seen.append(look(xs[{i}]))",
    "seen.append(look(xs[{i}][::-1]))",
    "seen.append(look_inside(xs))",
    "seen.append(look_inside(xs=[xs[{i}]]))",
    "bump(xs[{i}])",
    "xs[{i}] = bump(xs[{j}])",
    "seen.append(call_back(xs[{i}]))",
    "seen += [look([n]) for n in range(25)][:1]",
    "xs[{i}] = model.parts[{j}]",
    "model.parts[{i}] = xs[{j}]",
    "model.parts[{i}][0] += 3",
    "xs[{i}] = model.each_part()[{j}]",
    "model.step({i})",
    "model.replace({i})",
    "model.keep(xs[{i}])",
    "seen.append(model.total())",
    "model.lend(); xs[{i}] = kept[-1]",
    "model.borrow(); xs[{i}] = kept[-1]",
]
CALLBACKS = """
class Model:
    def __init__(self, xs):
        self.parts = [np.array([7.0, 8.0]), [9.0, 1.0], np.array([2.0, 3.0])]
        self._xs = xs
        self._kept = []
    def each_part(self): return list(self.parts)
    def step(self, i): self.parts[i][0] -= 4
    def replace(self, i): self.parts[i] = np.array(self.parts[i]) * 2
    def keep(self, x): self._kept.append(x)
    def lend(self):
        self._kept.append([1.0, 1.0])
        work.keep(self._kept[-1])
    def borrow(self): self._kept.append(work.keep(None))
    def total(self): return [look_inside(one) for one in (self.parts, self._xs, self._kept)]
def look(x): return float(x[0] + 10 * x[-1])
def look_inside(xs): return sum(map(look, xs))
def bump(x):
    x[-1] += 2
    return x
def call_back(x): return work.double(bump(x)) + look(x)
def play(number):
    xs = [[1.0, 2.0], np.array([3.0, 4.0]), [5.0, 6.0]]
    model = Model(xs)
    seen = getattr(work, f"play_{number}")(xs, model, look, look_inside, bump, call_back)
    return [seen, model.total(), [list(map(float, x)) for x in xs]]
"""


@slow
def test_data_stays_alike_through_callbacks_over_random_histories(level):
    rng = Random(0)
    solution = "def double(x):\n    x[0] *= 2\n    return float(x[0])\n"
    solution += "kept = []\ndef keep(x):\n    kept.append(x or [2.0, 2.0])\n    return kept[-1]\n"
    rounds = range(int(os.environ.get("FUZZ_ROUNDS", 150)))
    for number in rounds:
        steps = rng.choices(CALLBACK_STEPS, k=12)
        lines = [step.format(i=rng.randrange(3), j=rng.randrange(3)) for step in steps]
        solution += f"def play_{number}(xs, model, look, look_inside, bump, call_back):\n"
        solution += f"    seen = []; {'; '.join(lines)}; return seen\n"

    work = ModuleType("work")
    exec(solution, vars(work))
    scope = {"work": work, "np": np}
    exec(CALLBACKS, scope)
    hidden = f"import numpy as np, work\n{CALLBACKS}"
    for number in rounds:
        expected = scope["play"](number)
        hidden += f"def test_{number}(reference): assert play({number}) == {expected}\n"
    assert level(solution, hidden=hidden)().passed


@slow
def test_a_solver_may_give_a_callback_its_own_memory(level):
    hidden = """
        import work
        def test_a(reference): assert abs(work.solve(lambda t, y: -y) - 0.36788) < 1e-4
    """
    solution = """
        from scipy.integrate import odeint
        def solve(f): return float(odeint(f, [1.0], [0, 1], tfirst=True)[-1, 0])
    """
    assert level(solution, hidden=hidden)().passed


@slow
def test_a_long_training_loop_keeps_the_parameters_of_the_tests_model(level):
    hidden = """
        import numpy as np, work
        class Model:
            def __init__(self): self.weights, self.seen = {"w": np.zeros(2)}, []
            def gradient(self, batch):
                self.seen.append(batch)
                return self.weights["w"] - 3
        def test_a(reference):
            model = Model()
            work.train(model, 700)
            assert np.allclose(model.weights["w"], 3 * (1 - 0.999**700))
    """
    solution = """
        def train(model, steps):
            batches = [[number] for number in range(steps)]
            for batch in batches:
                gradient = model.gradient(batch)
                model.weights["w"] -= 0.001 * gradient
    """
    assert level(solution, hidden=hidden)().passed
