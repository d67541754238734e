"""Top-level statements run as far as the graded functions and variables need them."""

import pytest

from ..corpus import LOAD, code, function
from ..support import cost_after, solution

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
