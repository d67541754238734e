"""Data stays alike on both sides of the proxy: over random changes, and through arrays' views."""

import os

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
