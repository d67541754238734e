"""Student answers to levels 1 to 4: `right.RIGHT` must pass, and `wrong.WRONG` must not.

The answers are made up and model-labelled; no real student wrote any of them. They were written
from the course description and the stubs, without sight of the grader's mistake entries.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent, indent

ROOT = Path(__file__).resolve().parents[2]
BEGIN = "#********* begin *********#"
END = "#********* end *********#"
_REGION = re.compile(rf"^( *){re.escape(BEGIN)}\n.*?{re.escape(END)}", re.MULTILINE | re.DOTALL)

# Right contents for each region, for answers whose point lies elsewhere.
LOAD = 'data = pd.read_csv(path, header=None, names=["Population", "Profit"])'
COST = "cost = np.sum(np.power(X * theta.T - y, 2)) / (2 * len(X))"
STEP = "temp[0, j] = theta[0, j] - alpha / len(X) * np.sum(np.multiply(error, X[:, j]))"


@dataclass(frozen=True)
class Answer:
    """One submission.

    The first of `files` is the one to grade, and the others are its sibling modules. `finding` is
    the id that should come first: None for a right answer, or a wrong one that matches no id.
    """

    name: str
    level: str
    files: dict[str, bytes]
    finding: str | None = None


def answer(
    level: int,
    name: str,
    source: str | bytes,
    finding: str | None = None,
    *,
    filename: str = "answer.py",
    siblings: dict[str, str] | None = None,
) -> Answer:
    """Build an answer named after its level. Text is saved as UTF-8, and bytes as they are."""
    sources = {filename: source, **(siblings or {})}
    files = {key: text.encode() if isinstance(text, str) else text for key, text in sources.items()}
    return Answer(f"level{level}-{name}", f"level{level}", files, finding)


def code(*blocks: str) -> str:
    """Dedent each block and join them into one source text."""
    return "".join(dedent(block).strip("\n") + "\n" for block in blocks)


def script(*blocks: str) -> str:
    """A file written from scratch, under the usual NumPy import."""
    return code("import numpy as np", *blocks)


def function(signature: str, *body: str) -> str:
    """The source of one function."""
    return f"def {signature}:\n" + indent(code(*body), "    ")


def edit(source: str, old: str, new: str) -> str:
    """Replace `old`, which must be there, so that a changed stub cannot undo an answer's point."""
    if old not in source:
        raise ValueError(f"{old!r} is not in the source to edit")
    return source.replace(old, new)


def stub(level: int) -> str:
    """The course's untouched stub."""
    return (ROOT / "levels" / f"level{level}" / "stub.py").read_text(encoding="utf-8")


def fill(template: int | str, *regions: str) -> str:
    """Fill the marked regions, in file order, of a level's stub or of the given text."""
    source = stub(template) if isinstance(template, int) else template
    if len(_REGION.findall(source)) != len(regions):
        raise ValueError(f"the stub does not have {len(regions)} regions")
    bodies = iter(regions)
    return _REGION.sub(lambda m: indent(code(BEGIN, next(bodies), END), m[1]).rstrip("\n"), source)


def full_model(*, load: str = LOAD, cost: str = COST, step: str = STEP) -> str:
    """Level 4's stub, right in every region that is not given."""
    return fill(4, cost, step, load)


def notebook(*cells: str) -> str:
    """A Jupyter notebook of these code cells, after one cell of prose."""
    prose = {"cell_type": "markdown", "metadata": {}, "source": ["# 线性回归\n", "Exercise 1."]}
    blank = {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": []}
    filled = [{**blank, "source": code(cell).rstrip().splitlines(keepends=True)} for cell in cells]
    document = {"cells": [prose, *filled], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(document, ensure_ascii=False, indent=1)


_EDUCODER_LOAD = f"""
    if __name__ == "__main__":
        path = os.getcwd() + "/ex1data1.txt"
        # 用pandas把数据读入data
        {BEGIN}
        {END}
"""
_EDUCODER_COST = f"""
    def computeCost(X, y, theta):
        # 在下面算出损失cost
        {BEGIN}
        {END}
        return cost
"""
_EDUCODER_DESCENT = f"""
    def gradientDescent(X, y, theta, alpha, iters):
        temp = np.matrix(np.zeros(theta.shape))
        parameters = int(theta.ravel().shape[1])
        cost = np.zeros(iters)
        for i in range(iters):
            error = (X * theta.T) - y
            for j in range(parameters):
                # 在下面更新第j个参数
                {BEGIN}
                {END}
            theta = temp
            cost[i] = computeCost(X, y, theta)
        return theta, cost
"""
_EDUCODER_TRAINING = """
    data.insert(0, "Ones", 1)
    cols = data.shape[1]
    X = np.matrix(data.iloc[:, 0:cols - 1].values)
    y = np.matrix(data.iloc[:, cols - 1:cols].values)
    theta = np.matrix(np.array([0, 0]))
    g, cost = gradientDescent(X, y, theta, 0.01, 1000)
    print("模型参数为:", g)
"""


def educoder(level: int, *regions: str) -> str:
    """An Educoder-like stub, filled. Its descent has `theta = temp`, which makes them one object.

    Level 4's regions are in the order of the course's stub: cost, update, load.
    """
    load = code(_EDUCODER_LOAD)
    parts = {
        1: [load + "    print(data.shape)"],
        2: [_EDUCODER_COST],
        3: [function("computeCost(X, y, theta)", COST, "return cost"), _EDUCODER_DESCENT],
        4: [_EDUCODER_COST, _EDUCODER_DESCENT, load + indent(code(_EDUCODER_TRAINING), "    ")],
    }
    imports = "#encoding=utf8\nimport os\nimport numpy as np\nimport pandas as pd"
    return fill(code(imports, *parts[level]), *regions)


def own_cost(*body: str) -> str:
    """A level 2 file written without the stub."""
    return script(function("computeCost(X, y, theta)", *body))


# For each array convention: the residuals, and their sum weighted by each feature.
_FORMS = {
    "flat": ("X @ theta - y", "X.T @ error"),
    "array-row": ("X.dot(theta.T) - y", "(error * X).sum(axis=0)"),
    "array-column": ("np.dot(X, theta) - y[:, [0]]", "np.dot(X.T, error)"),
    "matrix-row": ("X * theta.T - y", "error.T * X"),
    "matrix-column": ("X * theta - y", "X.T * error"),
}


def own_descent(form: str, update: str = "theta = theta - alpha / m * grad") -> str:
    """A vectorised level 3 file in one array convention. `update` may use `error` and `grad`."""
    residuals, gradient = _FORMS[form]
    loop = code(
        f"error = {residuals}", f"grad = {gradient}", update, "J[i] = computeCost(X, y, theta)"
    )
    return own_cost(f"return np.square({residuals}).mean() / 2") + function(
        "gradientDescent(X, y, theta, alpha, iters)",
        "m = len(y)\nJ = np.zeros(iters)",
        "for i in range(iters):\n" + indent(loop, "    "),
        "return theta, J",
    )


def flat_model(functions: str) -> str:
    """A level 4 file written from scratch around functions on 1-D arrays."""
    return code(
        "import pandas as pd",
        functions,
        'path = "ex1data1.txt"',
        LOAD,
        """
        X = np.c_[np.ones(len(data)), data["Population"]]
        y = data["Profit"].to_numpy()
        g, cost = gradientDescent(X, y, np.zeros(2), 0.01, 1000)
        print(g)
        """,
    )
