"""What each case is worth, and when a right value earns it."""

import pytest

from grader import GraderError

from ..corpus import fill, function, script

MARKED = "def double(n):\n    # *** begin ***\n    {}\n    # *** end ***\n"


def test_an_error_in_the_stubs_form_is_forgiven_and_a_wrong_number_is_not(grade):
    assert grade(2, fill(2, "cost = np.sum((X @ theta - y) ** 2) / 2 / len(y)")).passed
    flat = "cost = np.sum(np.square(X @ theta.T - y.ravel())) / 2 / len(y)"
    assert grade(2, fill(2, flat)).lead.id == "broadcast"
    assert grade(2, script(function("computeCost(X, y, theta)", flat, "return cost"))).passed


def test_a_case_that_only_sees_an_error_backs_no_value(own_level):
    raises = "try:\n    seen = double(-1)\nexcept ValueError as error:\n    seen = 'refused'\nseen"
    refusing = "def double(n):\n    if n < 0: raise ValueError\n    return {}"
    hidden = [f"call('raises', {raises!r})", "call('other', 'double(9)')"]
    result = own_level(
        refusing.format("[1, 1]"), refusing.format("[n, n]"), ["call('a', 'double(1)')"], hidden
    )
    assert [case.status for case in result.cases] == ["failed", "passed", "failed"]


def test_weights_are_exact(own_level):
    def cases(n):
        return [f"call('{f} {n}', '{f}({n})', points={p})" for f, p in (("f", 3), ("g", 1))]

    right = "def f(n): return n\ndef g(n): return -n"
    assert own_level(right.replace("-n", "0"), right, cases(1) + cases(2), cases(3)).score == 75


def test_an_untouched_file_earns_what_its_changed_helper_gives(own_level, tmp_path):
    stub = "from tools import twice\n" + MARKED.format("return twice(n)")
    files = {
        "levels/level1/stub.py": stub,
        "levels/level1/tools.py": "def twice(n): pass",
        "tools.py": "def twice(n): return 2 * n",
    }
    cases = ["call('a', 'double(1)')"]
    assert own_level(stub, MARKED.format("return 2 * n"), cases, files=files).passed


def test_points_that_are_not_a_number_are_refused(own_level):
    solution = "def one(): return 1"
    with pytest.raises(GraderError, match="points"):
        own_level(solution, solution, ['call("one", "one()", points=float("nan"))'])
