"""Top-level statements run as far as the graded functions and variables need them."""

import pytest

from ..corpus import LOAD, code, function
from ..support import cost_after, slow, solution

MARKED = "def double(n):\n    # *** begin ***\n    {}\n    # *** end ***\n"

READ = 'import pandas as pd\npath = "ex1data1.txt"\n' + LOAD


def test_what_a_function_needs_runs_however_long_the_trials_take(own_level):
    answer = """
        import time
        def fill(table): table.append(2)
        time.sleep(9)
        factors = []
        fill(factors)
        while True: pass
        time.sleep(0.5); scale = sum(factors)
        def double(n): return scale * n
    """
    limits = "LIMITS = Limits(cpu_seconds=1, statement_seconds=0.2)"
    assert own_level(
        code(answer), MARKED.format("return 2 * n"), ["call('a', 'double(3)')"], (), limits
    ).passed


@pytest.mark.parametrize(
    ("level", "source"),
    [
        (1, code(function("main()", READ, "print(data.shape)"), "main()")),
        (1, code(function("main(skip=0)", READ, "data = data[skip:]", "return 0"), "exit(main())")),
        (1, READ + "\ndata = (data - data.mean()) / data.std()\ndel data"),
        (4, solution(4) + "    cost = computeCost(X, y, g)\n"),
        (4, solution(4) + "    for alpha in (0.001, 0.02):\n        g, cost = 0, 0\n"),
    ],
    ids=range(5),
)
def test_a_value_that_was_right_when_it_was_made_counts(grade, level, source):
    assert grade(level, source).passed


@slow
def test_a_script_gains_nothing_by_guessing_and_loses_nothing_by_going_on(own_level):
    def graded(answer):
        cases = [f"script('{n}', ['odd'], files={{'n.txt': '{n}'}})" for n in (1, 2)]
        limits = "LIMITS = Limits(cpu_seconds=1)"
        return own_level(answer, right, cases[:1], cases[1:], limits)

    right = "odd = int(open('n.txt').read()) % 2\n"
    assert graded("odd = 1\nodd = 0\nodd = 7").score == 0
    assert graded(right + "while True: odd += 1").passed


@pytest.mark.parametrize(
    "block",
    [
        "with open(path) as file:\n    {}\n    data.insert(0, 'Ones', 1)",
        "try:\n    {}\n    data = data.values\nexcept OSError:\n    data = None",
        "def main():\n    if path:\n        {}\n        data = 0\ntry: main()\nfinally: pass",
    ],
)
def test_a_value_is_seen_inside_a_block(grade, block):
    assert grade(1, READ.replace(LOAD, block.format(LOAD))).passed


def test_a_function_gets_the_constant_that_only_the_main_block_sets(grade):
    source = cost_after().replace("(2 *", "(TWO *")
    assert grade(2, source + "if __name__ == '__main__':\n    TWO = 2\n    input()").passed


def test_an_async_function_outranks_a_later_value_of_its_name(own_level):
    solution = "async def one(): return 1\n"
    answer = solution + "import asyncio\none = asyncio.run(one())\n"
    case = 'call("one", "import asyncio\\nasyncio.run(one())")'
    assert own_level(answer, solution, [case]).passed


HALF = "def half(): return 0.5\n"
COST_WITH_HALF = """
def computeCost(X, y, theta):
    return half * np.sum(np.square(X @ theta.T - y)) / len(X)
"""


@pytest.mark.parametrize(
    "start",
    [HALF + "half = half()", f"import asyncio\nasync {HALF}half = asyncio.run(half())"],
    ids=["plain", "async"],
)
def test_a_function_reads_the_value_that_took_another_functions_name(grade, start):
    source = f"import numpy as np\n{start}{COST_WITH_HALF}"
    assert grade(2, source).passed


def test_diagnosis_also_reads_the_value_that_took_a_functions_name(grade):
    wrong = "import numpy as np\n{}" + COST_WITH_HALF.replace("computeCost", "my_error")
    usual = grade(2, wrong.format("half = 0.5"))
    assert grade(2, wrong.format(HALF + "half = half()")).lead.message == usual.lead.message


TWO = "def two(): return 2\n"
NEEDS_THE_VALUE = {
    "a builtin": "sum = sum([1, 1])\ndef double(n): return n * int(sum)",
    "a helper that has finished": (
        TWO + "def make(): return two()\ntwo = make()\ndef double(n): return n * int(two)"
    ),
    "recursion": (
        "def two(k): return k and 1 + two(k - 1)\ntwo = two(2)\ndef double(n): return n * int(two)"
    ),
    "a call of a parameter": (
        TWO + "two = two()\ndef use(two): return two()\n"
        "def double(n): return use(lambda: n) * int(two)"
    ),
    "a call that is never made": (
        TWO + "two = two()\ndef double(n): return n * two if n else two()"
    ),
}
NEEDS_THE_FUNCTION = {
    "the level's": "def double(n): return 2 * n\ndouble = double(1)",
    "a builtin": "def double(n):\n    sum_ = sum([n, n])\n    return sum_\nsum = 0",
    "a helper's": TWO + "def get(): return two()\ndef double(n): return n * get()\ntwo = two()",
    "a method's": (
        TWO + "class A:\n    def get(self): return two()\na = [A()]\n"
        "def double(n): return n * a[0].get()\ntwo = two()"
    ),
    "another name": TWO + "own = lambda n: n * two()\ndouble = own\ntwo = two()",
    "passed to map": "def f(n): return n\ndef double(n): return sum(map(f, [n, n]))\nf = f(1)",
    "also passed on": "def double(n): return int(n) * 2 * isinstance(n, int)\nint = 0",
    "a local of that name": (
        TWO + "def times(n, two): return n * two\ndef double(n): return times(n, two())\ntwo = 0"
    ),
}


@pytest.mark.parametrize("answer", NEEDS_THE_VALUE.values(), ids=NEEDS_THE_VALUE)
def test_a_value_keeps_its_name_unless_later_code_needs_the_function(own_level, answer):
    assert own_level(answer, MARKED.format("return 2 * n"), ["call('a', 'double(3)')"]).passed


@pytest.mark.parametrize("answer", NEEDS_THE_FUNCTION.values(), ids=NEEDS_THE_FUNCTION)
def test_a_function_gets_its_name_back_if_later_code_calls_it(own_level, answer):
    assert own_level(answer, MARKED.format("return 2 * n"), ["call('a', 'double(3)')"]).passed


@pytest.mark.parametrize(
    "answer",
    [
        "from helper import two\ndef double(n): return n * int(two)",
        "from helper import two as get\ndef double(n): return n * get()",
        "import helper as h\ndef double(n): return n * h.two()",
    ],
    ids=["read", "called", "called as an attribute"],
)
def test_a_name_in_another_module_is_what_its_user_needs(own_level, answer):
    solution = MARKED.format("return 2 * n")
    files = {"helper.py": TWO + "two = two()"}
    assert own_level(answer, solution, ["call('a', 'double(3)')"], files=files).passed


def test_a_builtin_never_stands_in_for_the_function_that_a_level_asks_for(own_level):
    solution = "def max(a, b): return a if a > b else b"
    assert own_level("max = 0", solution, ["call('a', 'max(1, 2)')"]).score == 0
