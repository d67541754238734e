"""A missing package withholds the score only if a case needs it, and leaks no hidden input."""

import pytest

from grader import GraderError

from ..corpus import notebook
from ..support import cost_after, solution, write

HALF_OF_LEVEL_8 = "def compute_cost(x, y, w, b):\n    return ((w * x + b - y) ** 2).mean() / 2\n"
WRONG_COST = cost_after().replace("(2 *", "(")
ONLY_IF_HIDDEN = "if len(y) not in (3, 50 + 47): "


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", "from utils import *\n" + HALF_OF_LEVEL_8),
        (
            "a.ipynb",
            notebook(HALF_OF_LEVEL_8, "from public_tests import *\ncost_test(compute_cost)"),
        ),
    ],
    ids=["script", "notebook"],
)
def test_a_star_import_is_not_blamed_for_an_unwritten_function(grade, name, source):
    result = grade(8, source, name)
    assert (result.score, result.lead.id) == (50, "missing-function")


def test_a_star_import_is_blamed_if_it_is_the_whole_answer(grade):
    assert grade(2, "from my_costs import *").lead.id == "missing-module"


@pytest.mark.parametrize(
    "top",
    [
        "from absent_package import *",
        "from absent_package import *\nX, y = load_data()",
        "import absent_package\ndef slider(): return absent_package.Slider()",
        "from absent_package import Box\nclass Slider(Box): pass",
    ],
)
@pytest.mark.parametrize("in_helper", [False, True])
def test_an_unneeded_package_leaves_the_real_finding(grade, tmp_path, top, in_helper):
    source = f"{top}\n{WRONG_COST}\nprint(1)\n"
    if in_helper:
        write(tmp_path, {"helper.py": source})
        source = "from helper import *\nslider()\nSlider()"
    assert grade(2, source).lead.id == "missing-half"


def test_a_package_in_a_branch_that_no_case_takes_is_unneeded(grade):
    source = cost_after("if X is None: absent_package.show()", top="import absent_package")
    assert grade(2, source.replace("(2 *", "(") + "print(1)").lead.id == "missing-half"


def test_one_lost_name_does_not_lose_the_others_in_an_import(grade, tmp_path):
    helper = "import absent_package\nclass Slider(absent_package.Box): pass\n" + solution(2)
    write(tmp_path, {"helper.py": helper})
    assert grade(2, "from helper import Slider, computeCost").passed


@pytest.mark.parametrize(
    ("top", "statement"),
    [
        ("from helper import f", "misspelt"),
        ("from absent_package import *", "z = z + 1"),
    ],
)
def test_a_name_error_that_no_import_explains_is_the_students(grade, tmp_path, top, statement):
    write(tmp_path, {"helper.py": "from absent_package import *\ndef f(): pass"})
    assert grade(2, cost_after(statement, top=top)).status == "error"


@pytest.mark.parametrize(
    "source",
    [
        "from helper import computeCost",
        "import helper\ndef computeCost(X, y, theta): return helper.computeCost(X, y, theta)",
        "from helper import *",
        cost_after("y = y * scale[0]", top="scale = [0]\nimport absent_package as a\na.f")
        + "scale.insert(0, a.one())",
        cost_after("y = y * abs(2)", top="from absent_package import abs"),
        cost_after("try: absent_package.f()\nexcept Exception: y = 0", top="import absent_package"),
    ],
    ids=range(6),
)
def test_a_needed_package_withholds_the_score(grade, tmp_path, source):
    helper = cost_after(top="import absent_package").replace("def ", "@absent_package.jit\ndef ")
    write(tmp_path, {"helper.py": helper})
    with pytest.raises(GraderError, match="needs `absent_package`"):
        grade(2, source)


@pytest.mark.parametrize(
    "statement",
    [
        "__import__('zq' + str(len(y)))",
        "raise ModuleNotFoundError(name='zq' + str(len(y)))",
        "raise sys.modules['grader.runtime.failures'].NoValue("
        "sys.modules['grader.values'].Failure('library-blocked', 'zq'))",
    ],
    ids=range(3),
)
def test_what_is_raised_in_a_hidden_case_decides_nothing(grade, statement):
    names = " ".join(f"zq{rows}" for rows in range(300))
    result = grade(2, cost_after(ONLY_IF_HIDDEN + statement, top=f"pass  # {names}"))
    assert result.without_search().lead.id == "hidden-case" and "zq" not in result.to_json()


@pytest.mark.parametrize(
    ("top", "statement"),
    [
        ("", "import absent_package"),
        ("", "import absent_package.stats as s; import absent_too"),
        ("import absent_package as a", "a.f()"),
        ("from absent_package import *", "f()"),
        ("import helper", "helper.lazy()"),
        ("from helper import lazy as f", "f()"),
        # The reply is the same whichever error the hidden case raised.
        ("def lazy(): import absent_package", "1 / 0; lazy()"),
    ],
)
def test_a_package_that_only_hidden_cases_reach_withholds_the_score(
    grade, tmp_path, top, statement
):
    write(tmp_path, {"helper.py": "def lazy():\n    import absent_package"})
    with pytest.raises(GraderError, match="needs `absent_package`"):
        grade(2, cost_after(ONLY_IF_HIDDEN + statement, top=top))


@pytest.mark.parametrize(
    ("top", "statement"),
    [
        ("import absent_package", "y = y * 2"),
        ("from absent_package import *\nX, y = load_data()", "y = y * 2"),
        ("def unused(): import absent_package", "y = y * 2"),
        ("import tools", "y = tools.twice(y)"),
    ],
)
def test_a_hidden_case_is_failed_if_no_package_is_in_its_reach(grade, tmp_path, top, statement):
    write(tmp_path, {"tools.py": "import absent_package\ndef twice(y): return y * 2"})
    assert (
        grade(2, cost_after(ONLY_IF_HIDDEN + statement, top=top)).without_search().lead.id
        == "hidden-case"
    )


def test_a_file_too_long_to_parse_is_taken_to_need_all_its_imports(grade):
    source = cost_after(ONLY_IF_HIDDEN + "import absent_package") + "# Padding.\n" * 4000
    with pytest.raises(GraderError, match="needs `absent_package`"):
        grade(2, source)
