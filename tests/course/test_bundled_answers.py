"""Levels 5 to 10 pass their right answers, and name the mistake in each wrong one."""

import pytest

from grader import Grader

from ..corpus import fill, function, script
from ..support import slow, solution, write


def scaling(*body):
    return script("import pandas as pd", function("feature_normalize(X)", *body))


def normal(expression):
    return script(function("normalEqn(X, y)", f"return {expression}"))


def surface(indexing, first="a", second="b"):
    return script(
        function(
            "costSurface(X, y, t0, t1)",
            f"a, b = np.meshgrid(t0, t1, indexing={indexing!r})",
            f"return (({first}[..., None] + {second}[..., None] * X[:, 1] - y) ** 2).mean(2) / 2",
        )
    )


def plots(
    scatter, line="plt.plot(x, y_, label='拟合'); plt.legend()", labels=True, end="plt.show()"
):
    start = [
        "plt.figure()",
        scatter,
        "plt.xlabel('人口'); plt.ylabel('利润')" if labels else "pass",
    ]
    return script(
        "import pandas as pd, matplotlib.pyplot as plt",
        function("plotData(x, y)", *start, end),
        function("plotLinearFit(x, y, y_)", *start, line, end),
    )


SOLVERS = [
    "np.linalg.inv(X.T @ X) @ X.T @ y",
    "np.linalg.pinv(X.T.dot(X)).dot(X.T).dot(y)",
    "(X.T * X).I * X.T * y",
    "np.linalg.pinv(X) @ y",
    "np.linalg.lstsq(X, y, rcond=None)[0].ravel()",
]

ENDS = "i = [x.argmin(), x.argmax()]; plt.plot(x[i], y_[i], label='a'); plt.legend()"

ANSWERS = [
    (5, scaling("return (X - X.mean(0)) / X.std(0), X.mean(0), X.std(0)"), None),
    (5, scaling("d = pd.DataFrame(X)", "return (d - d.mean()) / d.std(), d.mean(), d.std()"), None),
    (
        5,
        scaling("return (X - X.mean(0)) / X.std(0), X.mean(0), X.std(0, ddof=1)"),
        "mixed-deviations",
    ),
    (5, scaling("return (X - X.mean()) / X.std(), X.mean(), X.std()"), "no-axis"),
    (5, scaling("m, s = X.mean(1), X.std(1)", "return ((X.T - m) / s).T, m, s"), "wrong-axis"),
    (
        5,
        scaling("s = X.max(0) - X.min(0)", "return (X - X.mean(0)) / s, X.mean(0), s"),
        "range-scaling",
    ),
    (
        6,
        solution(6).replace("for j in range(parameters)", "for j in (0, 1)"),
        "two-parameters-only",
    ),
    (6, solution(6).replace("- alpha * slope", "- alpha * slope * 0.5"), "step-scaled"),
    (6, solution(6).replace("header=None", "skiprows=1"), "header-row-lost"),
    *((7, normal(solver), None) for solver in SOLVERS),
    (7, normal("np.power(X.T @ X, -1.0) @ X.T @ y"), "elementwise-inverse"),
    (
        8,
        fill(8, "f_wb = [w * v + b for v in x]", "cost = sum((w * x + b - y) ** 2) / 2 / len(x)"),
        None,
    ),
    (8, fill(8, "f_wb = w * x + b", "cost = np.mean((w * x + b - y) ** 2)"), "missing-half"),
    (9, surface("ij"), None),
    (9, surface("xy"), "transposed"),
    (9, surface("ij", "b", "a"), "axes-swapped"),
    (10, plots("plt.plot(x, y, 'rx')"), None),
    (
        10,
        plots("plt.scatter(x[::-1], y[::-1])", ENDS, end="plt.savefig('a.png'); plt.close()"),
        None,
    ),
    (
        10,
        plots("pd.DataFrame({'a': x, 'b': y}).plot(kind='scatter', x='a', y='b')", labels=False),
        None,
    ),
    (10, plots("plt.scatter(y, x)"), "axes-swapped"),
    (10, plots("plt.plot(x, y)"), "wrong-figure"),
    (10, plots("plt.scatter(x, y)", labels=False), "wrong-figure"),
    (10, plots("plt.scatter(x, y)", "plt.plot(x, y_); plt.legend()"), "wrong-figure"),
]


@pytest.mark.parametrize(("level", "source", "finding"), ANSWERS, ids=range(len(ANSWERS)))
def test_each_answer_passes_or_is_told_its_mistake(grade, level, source, finding):
    result = grade(level, source)
    assert (result.passed, result.lead and result.lead.id) == (finding is None, finding)


@slow
def test_every_solver_passes_under_many_seeds(tmp_path):
    with Grader() as grader:
        for seed in range(1, 41):
            prepared = grader.prepare(grader.course.level("7"), seed)
            for solver in SOLVERS:
                submission = grader.read(write(tmp_path, {"a.py": normal(solver)}) / "a.py")
                assert grader.grade_submission(prepared, submission).passed
