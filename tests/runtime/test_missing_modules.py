"""A module that cannot be imported is either this machine's lack or the student's mistake."""

import pytest

from grader import GraderError

from ..support import cost_after, solution, write


@pytest.mark.parametrize(
    "source",
    [
        cost_after("import absent_package"),
        cost_after("stats.mean(y)", top="from absent_package import stats"),
        cost_after("mean(y)", top="from absent_package.stats import *"),
        cost_after(
            "ap.f()", top="try:\n    import absent_package as ap\nexcept ImportError:\n    pass"
        ),
    ],
    ids=range(4),
)
def test_a_package_that_is_missing_here_is_never_a_zero(grade, source):
    with pytest.raises(GraderError, match="needs `absent_package`"):
        grade(2, source)


def test_a_missing_module_is_the_students_where_that_is_plain(grade):
    assert grade(2, cost_after("pass", top="import absent_package")).passed
    assert grade(2, solution(2).replace("numpy", "nunpy")).lead.id == "missing-module"
    assert grade(2, "from mine import computeCost").lead.id == "missing-module"


@pytest.mark.parametrize("statement", ["from .cost import *", "from hw.week1.cost import *"])
def test_a_sibling_is_found_by_its_package(grade, tmp_path, statement):
    write(tmp_path, {"cost.py": solution(2)})
    assert grade(2, statement).passed
