"""The first finding gives the cause, and not a symptom of it."""

import shutil

import pytest

from grader import Grader
from grader.author import Limits

from ..corpus import ROOT, code, fill, function
from ..support import RIGHT_COST, cost_after, write

NOBODY_TYPES = "Nobody can type during grading"
SHARES = """\
total = sum(counts)
if total == 0:
    raise ValueError
return [count / total for count in counts]"""
DESCENT = """\
history = []
for _ in range(iters):
    theta = theta - alpha * {slope}
    history.append(np.sum(np.square(X @ theta.T - y)) / (2 * {rows}))
return theta, history"""


def marked_line(result, finding=None):
    line = (finding or result.lead).line
    return line and result.source.text.split("\n")[line - 1].strip()


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """Grades an answer on a level of the example course, without the levels that need more."""
    folder = tmp_path_factory.mktemp("example")
    for part in ("levels", "reference"):
        for level in ("bmi", "shares"):
            shutil.copytree(ROOT / "docs/examples/course" / part / level, folder / part / level)

    with Grader(folder) as grader, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADER_DEBUG", "1")

        def grade(level, answer):
            prepared = grader.prepare(grader.course.level(level), limits=Limits(cpu_seconds=1))
            write(folder, {"a.py": answer})
            submission = grader.read(folder / "a.py")
            return grader.grade_submission(prepared, submission, with_line_search=False)

        yield grade


@pytest.fixture(params=["cases", "tests"])
def right_answer_after(request, grade, example):
    """Grades a right answer whose function starts with these statements."""

    def grade_after(*statements, top="pass"):
        if request.param == "cases":
            return grade(2, cost_after(*statements, top=top), seconds=1)
        return example("shares", code(top, function("shares(counts)", *statements, SHARES)))

    return grade_after


@pytest.mark.parametrize(
    "statements",
    [
        ["n = int(input())"],
        ["a, b = map(float, input('two numbers: ').split())"],
        ["n = eval(input())"],
        ["typed = input()", "n = int(typed)"],
        ["typed = input()", "words = typed.split()", "n = words[0]"],
    ],
    ids=lambda statements: statements[-1],
)
def test_nobody_can_type_for_a_function(grade, statements):
    result = grade(2, cost_after(*statements))
    assert NOBODY_TYPES in result.lead.message
    assert marked_line(result) == statements[0]


def test_nobody_can_type_under_a_test(example):
    result = example("shares", function("shares(counts)", "n = int(input())", SHARES))
    assert NOBODY_TYPES in result.lead.message and result.lead.line == 2


def test_nobody_can_type_for_the_top_level(right_answer_after):
    result = right_answer_after("pass", top="n = int(input())")
    assert result.passed and NOBODY_TYPES in result.findings[0].message
    assert marked_line(result, result.findings[0]) == "n = int(input())"

    result = right_answer_after("n + 1", top="n = int(input())")
    assert NOBODY_TYPES in result.lead.message
    assert marked_line(result) == "n = int(input())"


@pytest.mark.parametrize("statement", ["int('')", "[][0]", "input() + undefined"])
def test_a_pause_is_not_blamed_for_another_error(right_answer_after, statement):
    result = right_answer_after("input('Press Enter')", statement)
    assert NOBODY_TYPES not in result.lead.message
    assert marked_line(result) == statement


def test_a_loop_that_waits_for_typing_is_told_so(right_answer_after):
    result = right_answer_after("while input() != 'yes': pass")
    assert result.lead.id == "timeout" and NOBODY_TYPES in result.lead.message


def test_a_program_that_reads_more_than_there_is(own_level):
    solution = "print(2 * int(input()))"
    result = own_level(f"n = int(input())\n{solution}", solution, ["program('a', stdin='4')"])
    assert NOBODY_TYPES in result.lead.message and "every line" in result.lead.message


def test_the_top_level_reads_what_was_meant_for_the_runner(example):
    result = example("bmi", "n = int(input())\ndef bmi(w, h): return w / h**2")
    assert NOBODY_TYPES in result.findings[0].message and result.findings[0].line == 1


def test_the_debuggers_own_breakpoint_is_named(grade):
    result = grade(2, cost_after("import pdb", "pdb.set_trace()"), seconds=1)
    assert "breakpoint" in result.lead.message and marked_line(result) == "pdb.set_trace()"


def test_a_breakpoint_is_named(right_answer_after):
    statement = "breakpoint()"
    result = right_answer_after(statement)
    assert "breakpoint" in result.lead.message and "loop" not in result.lead.message
    assert marked_line(result) == statement

    result = right_answer_after("pass", top=statement)
    assert result.passed and "breakpoint" in result.findings[0].message


@pytest.mark.parametrize(
    "source",
    [function("computeCost(X, y, theta)", "while True: pass"), fill(2, "while True: pass")],
    ids=["alone", "in the stub"],
)
def test_an_endless_loop_is_not_unwritten_code(grade, source):
    result = grade(2, source, seconds=1)
    assert (result.lead.id, marked_line(result)) == ("timeout", "while True: pass")


@pytest.mark.parametrize(("level", "parameters"), [("shares", "counts"), ("bmi", "w, h")])
def test_an_endless_loop_is_marked_under_a_test_or_a_runner(example, level, parameters):
    result = example(level, function(f"{level}({parameters})", "while True: pass"))
    assert (result.lead.id, marked_line(result)) == ("timeout", "while True: pass")


def test_a_loop_that_can_end_is_not_called_endless(example):
    result = example("shares", function("shares(counts)", "while True: break", "10 ** 10 ** 9"))
    assert (result.lead.id, result.lead.line) == ("timeout", None)


@pytest.mark.parametrize(
    "body",
    [
        ["mu = [np.mean(X[:, j]) for j in (0, 1)]", "sigma = [np.std(X[:, j]) for j in (0, 1)]"],
        ["mu = X[:, :2].mean(0)", "sigma = X[:, :2].std(0)", "X = X[:, :2]"],
    ],
    ids=["raises", "ignores the rest"],
)
def test_a_fixed_number_of_columns_is_named(grade, body):
    scaling = function("featureNormalize(X)", *body, "return (X - mu) / sigma, mu, sigma")
    lead = grade(5, code("import numpy as np", scaling)).lead
    assert "`X` has 2 columns" in lead.message


def test_a_fixed_length_is_named_in_any_course(own_level):
    public = ["call('a', 'total(v)', {'v': [1, 2, 3]})", "call('b', 'total(v)', {'v': [4, 6, 9]})"]
    hidden = ["call('c', 'total(v)', {'v': [5, 1, 8, 20, 7]})"]
    level = ("def total(v): return sum(v)", public, hidden)
    lead = own_level("def total(v):\n    a, b, c = v\n    return a + b + c", *level).lead
    assert "`v` has 3 items" in lead.message

    lead = own_level("def total(v): return sum(v) if max(v) < 20 else -1", *level).lead
    assert "items" not in lead.message


@pytest.mark.parametrize(
    "total",
    [
        "sum((theta[0] + theta[1] * row - target) ** 2 for row, target in zip(x, y))",
        "np.sum(np.square(theta[0, 0] + theta[0, 1] * x - y))",
    ],
)
def test_x_is_taken_for_the_bare_feature(grade, total):
    cost = function("computeCost(x, y, theta)", f"return {total} / (2 * len(y))")
    assert "column of ones" in grade(2, code("import numpy as np", cost)).lead.message


def descent(slope, *, parameters="alpha, iters", rows="len(y)", top="pass"):
    body = DESCENT.format(slope=slope, rows=rows)
    signature = f"gradientDescent(X, y, theta, {parameters})"
    return code("import numpy as np", top, function(signature, body))


@pytest.mark.parametrize("slope", [RIGHT_COST, "np.mean(np.square(X @ theta.T - y))"])
def test_the_cost_is_taken_for_the_slope(grade, slope):
    assert grade(3, descent(slope)).lead.id == "cost-as-slope"


def test_swapped_parameters_and_a_global_size_are_both_named(grade):
    slope = "(X @ theta.T - y).T @ X / count"
    result = grade(3, descent(slope, parameters="iters, alpha", rows="count", top="count = 50"))
    swapped, size = result.findings[:2]
    assert swapped.id == "wrong-signature" and "`iters` gets the value of" in swapped.message
    assert size.id == "hard-coded" and "`count`" in size.message
    assert marked_line(result, size) == "count = 50"


def test_swapped_parameters_are_named_beside_an_unknown_mistake(grade):
    result = grade(3, descent("np.sin(theta) * rate", parameters="iters, alpha", top="rate = 3"))
    assert [finding.id for finding in result.findings if not finding.note] == ["wrong-signature"]
    assert "otherwise right" not in result.lead.message


@pytest.mark.parametrize("use", ["X.values", "X.iloc[:, 0]", "X['Size']"])
def test_an_array_is_taken_for_a_table(grade, use):
    result = grade(5, function("featureNormalize(X)", f"first = {use}", "return first, 0, 1"))
    assert "DataFrame" in result.lead.message and "NumPy array" in result.lead.message
    assert marked_line(result) == f"first = {use}"


@pytest.mark.parametrize(
    "preparation",
    ["theta = theta.reshape(1, -1)", "y = np.asarray(y).ravel()", "m = float(len(y))"],
)
def test_preparing_the_arguments_is_still_a_placeholder(grade, preparation):
    cost = function("computeCost(X, y, theta)", preparation, "J = 0", "return J")
    assert grade(2, code("import numpy as np", cost)).lead.id == "unfilled"


def test_a_result_that_is_never_changed_is_named(grade):
    cost = function("computeCost(X, y, theta)", "J = 0", "errors = X @ theta.T - y", "return J")
    assert "`J`, which is set to 0 and never changed" in grade(2, cost).lead.message


def test_a_reshaped_result_is_no_placeholder(grade):
    cost = function("computeCost(X, y, theta)", "J = theta.reshape(1, -1)", "return J")
    assert grade(2, cost).lead.id != "unfilled"


@pytest.mark.parametrize(
    "body",
    [
        "w / h**2",
        "if w < 0: return 0",
        "index = w / h**2\nreturn",
        "return print(w)",
        "index = None\nreturn index",
    ],
)
def test_a_runner_that_fails_on_none_says_so(example, body):
    lead = example("bmi", function("bmi(w, h)", body)).lead
    assert lead.id == "returns-none" and "__format__" not in lead.message


def test_any_other_error_in_a_runner_is_put_down_to_the_result(example):
    lead = example("bmi", function("bmi(w, h)", "return 'thin'")).lead
    assert lead.id == "exception" and "Check what your code returns" in lead.message


def test_case_code_that_fails_on_none_says_so(own_level):
    cases = ["call('a', 'halves(8)[0]')"]
    solution = "def halves(n): return n // 2, n - n // 2"
    assert own_level("def halves(n): pass", solution, cases).lead.id in ("returns-none", "unfilled")
    assert own_level("def halves(n): n + 1", solution, cases).lead.id == "returns-none"
    lead = own_level(
        "def halves(n): return [None]", solution, ["call('a', 'halves(8)[0] + 1')"]
    ).lead
    assert lead.id == "exception"


def test_a_failed_test_is_told_in_words(example):
    lead = example("shares", function("shares(counts)", SHARES.replace("/", "*"))).lead
    assert "expects `shares(counts)` to be close to `[0.25, 0.75]`" in lead.message


def test_a_loop_that_is_never_run_is_not_blamed(right_answer_after):
    result = right_answer_after("10 ** 10 ** 9", top=function("menu()", "while True: input()"))
    assert (result.lead.id, result.lead.line) == ("timeout", None)
    assert NOBODY_TYPES not in result.lead.message


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        (["typed = input()", "n = int(typed)"], NOBODY_TYPES),
        (["n = eval(input())"], NOBODY_TYPES),
        (["import pdb; pdb.set_trace()"], "breakpoint"),
    ],
)
def test_waiting_for_a_person_is_named_under_plain_pytest(example, statements, words):
    lead = example("shares", function("shares(counts)", *statements, SHARES)).lead
    assert words in lead.message and lead.line == 2
