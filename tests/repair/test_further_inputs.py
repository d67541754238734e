"""A further input keeps what a task may have promised, so that no right answer fails it."""

import pytest

from grader import Grader

from ..corpus import code, function
from ..support import tiny_course, write


@pytest.fixture(scope="module")
def further_calls(tmp_path_factory, clean_environment):
    """The further inputs of each function below, as texts."""
    folder = tiny_course(tmp_path_factory.mktemp("course"))
    calls = [call for _solution, _other, public in TASKS.values() for call in public]
    yields = [f"yield call({call!r}, {call!r})" for call in calls]
    level = code("from grader.author import *", function("cases(data)", *yields))
    solutions = "".join(solution + "\n" for solution, _other, _public in TASKS.values())
    write(folder, {"levels/level1/level.py": level, "reference/level1/solution.py": solutions})
    (folder / "reference/level1/hidden.py").unlink()
    with Grader(folder) as grader:
        prepared = grader.prepare(grader.course.level("1"))
        solution = prepared.expected.solutions[0]
        return {
            name: [
                one.call.text()
                for one in prepared.further_inputs.of(name, solution)
                if not one.is_public and not one.call.is_doubtful
            ]
            for name in TASKS
        }


# Each has the solution, another right answer that relies on a promise, and the public calls.
TASKS = {
    "position": (
        "def position(x, xs): return sum(one < x for one in xs)",
        "def position(x, xs): return __import__('bisect').bisect_left(xs, x)",
        ["position(4, [1, 2, 6, 8])", "position(9, [2, 3, 6, 9, 12])", "position(1, [])"],
    ),
    "mode": (
        "def mode(xs): return max(xs, key=xs.count)",
        "def mode(xs): return max(sorted(xs), key=xs.count)",
        ["mode([5, 1, 5, 3, 1, 5])", "mode([9, 2, 2, 7])", "mode([4])"],
    ),
    "oldest": (
        "def oldest(people): return max(people, key=lambda person: person[1])[0]",
        "def oldest(people): return sorted(people, key=lambda person: person[1])[-1][0]",
        [
            "oldest([('a', 3), ('b', 3), ('c', 9)])",
            "oldest([('d', 8), ('e', 2), ('f', 2), ('g', 1)])",
        ],
    ),
    "find": (
        "def find(x, xs): return xs.index(x) if x in xs else -1",
        "def find(x, xs): return xs.index(x)",
        ["find(4, [1, 4, 6, 8])", "find(9, [2, 3, 6, 9, 12])", "find(7, [7, 1, 5])"],
    ),
    "largest": (
        "def largest(xs, k): return sorted(xs)[::-1][:k]",
        "def largest(xs, k): return [sorted(xs)[-1 - i] for i in range(k)]",
        ["largest([3, 9, 1, 4], 2)", "largest([8, 2, 7, 5, 6], 4)", "largest([6, 1, 2], 1)"],
    ),
    "dot": (
        "def dot(a, b): return sum(x * y for x, y in zip(a, b))",
        "def dot(a, b): return sum(a[i] * b[i] for i in range(len(b)))",
        ["dot([1, 2, 3], [4, 0, 6])", "dot([2, 7, 1, 8, 2], [3, 1, 4, 1, 5])"],
    ),
    "missing": (
        "def missing(xs): return sum(range(len(xs) + 2)) - sum(xs)",
        "def missing(xs): return min(set(range(1, len(xs) + 2)) - set(xs))",
        ["missing([1, 2, 4, 5])", "missing([3, 1, 4])", "missing([6, 2, 3, 4, 5])"],
    ),
    "day": (
        "def day(month, days): return [0, 31, 59, 90][month - 1] + days",
        "def day(m, d): return __import__('datetime').date(2001, m, d).timetuple()[7]",
        ["day(1, 31)", "day(2, 10)", "day(4, 25)"],
    ),
    "second": (
        "def second(xs): return sorted(xs)[-2] if len(xs) > 1 else None",
        "def second(xs): return sorted(set(xs))[-2]",
        ["second([3, 9, 1, 4])", "second([8, 2, 7, 5, 6])"],
    ),
}


@pytest.mark.parametrize("name", TASKS)
def test_another_right_answer_agrees_on_every_further_input(further_calls, name):
    solution, other, _public = TASKS[name]
    assert bool(further_calls[name]) == (name != "day")
    for call in further_calls[name]:
        results = []
        for text in (solution, other):
            scope = {}
            exec(text, scope)
            results.append(eval(call, scope))
        assert results[0] == results[1], call


def test_a_large_public_input_is_passed_over(own_level):
    cases = [
        f"call('{n}', 'common(a, b)', {{'a': [*range({n})], 'b': [*range({n})]}})"
        for n in (3, 5, 200_000)
    ]
    solution = "def common(a, b): return len(set(a) & set(b))"
    result = own_level("def common(a, b): return len(a) // 2", solution, cases)
    assert result.lead.repair
