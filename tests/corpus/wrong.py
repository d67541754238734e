"""Wrong answers with one mistake each. None deserves full marks."""

from . import (
    COST,
    LOAD,
    STEP,
    Answer,
    answer,
    edit,
    educoder,
    fill,
    full_model,
    notebook,
    own_cost,
    own_descent,
    stub,
)
from .wrong_cost import WRONG_COST
from .wrong_descent import WRONG_DESCENT

_COST_FILE = fill(2, COST)
_DESCENT_FILE = fill(3, STEP)
_HEADER_LOST = 'data = pd.read_csv(path)\ndata.columns = ["Population", "Profit"]'
_SWAPPED = 'data = pd.read_csv(path, header=None, names=["Profit", "Population"])'
_WIDE_COMMA = "\N{FULLWIDTH COMMA}"
_WIDE_BRACKETS = "\N{FULLWIDTH LEFT PARENTHESIS}X\N{FULLWIDTH RIGHT PARENTHESIS}"

_ANY_LEVEL = [
    answer(1, "untouched", stub(1), "unfilled"),
    answer(2, "untouched", stub(2), "unfilled"),
    answer(3, "untouched", stub(3), "unfilled"),
    answer(4, "untouched", stub(4), "unfilled"),
    answer(1, "full-width-comma", fill(1, edit(LOAD, ",", _WIDE_COMMA)), "syntax-error"),
    answer(
        2,
        "gbk-full-width-brackets",
        educoder(2, edit(COST, "(X)", _WIDE_BRACKETS)).encode("gbk"),
        "syntax-error",
    ),
    answer(
        3,
        "full-width-colon",
        edit(_DESCENT_FILE, "range(iters):", "range(iters)\N{FULLWIDTH COLON}"),
        "syntax-error",
    ),
    answer(2, "tab-among-spaces", edit(_COST_FILE, "    " + COST, "\t" + COST), "syntax-error"),
    answer(2, "python-2-print", fill(2, COST + '\nprint "cost:", cost'), "syntax-error"),
    answer(3, "unclosed-bracket", fill(3, STEP.removesuffix(")")), "syntax-error"),
    answer(2, "named-loss", edit(_COST_FILE, "computeCost", "loss"), "missing-function"),
    answer(3, "misspelled", edit(own_descent("flat"), "Descent", "Decent"), "missing-function"),
    answer(
        2, "extra-parameter", edit(_COST_FILE, "y, theta):", "y, theta, m):"), "wrong-signature"
    ),
    answer(
        3,
        "no-alpha-or-iters",
        edit(_DESCENT_FILE, "theta, alpha, iters):", "theta):\n    alpha, iters = 0.01, 1000"),
        "wrong-signature",
    ),
    answer(2, "hands-in-level1", fill(1, LOAD), "wrong-level"),
    answer(3, "hands-in-level2", _COST_FILE, "wrong-level"),
    answer(2, "prints-the-cost", own_cost(COST, "print(cost)"), "returns-none"),
    answer(3, "no-return", edit(_DESCENT_FILE, "return theta, cost", ""), "returns-none"),
    answer(2, "cost-twice", own_cost(COST, "return np.full(theta.shape, cost)"), "wrong-shape"),
    answer(
        3,
        "theta-broadcast",
        edit(_DESCENT_FILE, "return theta,", "return theta + np.zeros((2, 1)),"),
        "wrong-shape",
    ),
    answer(1, "wrong-file-name", fill(1, edit(LOAD, "path", '"ex1data.csv"')), "exception"),
    answer(2, "undefined-m", fill(2, edit(COST, "len(X)", "m")), "exception"),
    answer(3, "index-past-end", fill(3, edit(STEP, "X[:, j]", "X[:, j + 1]")), "wrong-index"),
    answer(2, "copied-figure", fill(2, "cost = 32.072733877455676"), "hard-coded"),
    answer(
        3,
        "copied-figures",
        fill(
            3,
            """
        temp[0, j] = [-3.2414021442744207, 1.127294202428184][j]
    """,
        ),
        "hard-coded",
    ),
    answer(
        3,
        "rounds-each-step",
        fill(3, STEP + "\ntemp[0, j] = round(temp[0, j], 8)"),
        "low-precision",
    ),
    answer(
        2,
        "counter-never-advances",
        fill(
            2,
            """
        i, cost = 0, 0
        while i < len(X):
            cost += (theta[0, 0] + theta[0, 1] * X[i, 1] - y[i, 0]) ** 2 / (2 * len(X))
    """,
        ),
        "timeout",
    ),
    answer(
        2,
        "huge-table",
        fill(2, "table = np.ones((20000, 20000))\ncost = table.sum()"),
        "out-of-memory",
    ),
    answer(2, "reads-host-file", fill(2, 'cost = len(open("/etc/hostname").read())'), "blocked"),
    answer(
        2,
        "starts-a-program",
        fill(
            2,
            """
        import subprocess
        cost = float(subprocess.check_output(["echo", "32.07"]))
    """,
        ),
        "blocked",
    ),
]

_DATA_LOAD = [
    answer(1, "renames-header", fill(1, _HEADER_LOST), "header-row-lost"),
    answer(
        1,
        "notebook-header-zero",
        notebook('import pandas as pd\npath = "ex1data1.txt"', edit(LOAD, "None", "0")),
        "header-row-lost",
        filename="ex1.ipynb",
    ),
    answer(4, "renames-header", full_model(load=_HEADER_LOST), "header-row-lost"),
    answer(1, "unnamed", fill(1, "data = pd.read_csv(path, header=None)"), "column-names"),
    answer(1, "lower-case-names", educoder(1, edit(LOAD, '"P', '"p')), "column-names"),
    answer(1, "names-reversed", fill(1, _SWAPPED), "columns-swapped"),
    answer(4, "names-reversed", full_model(load=_SWAPPED), "columns-swapped"),
    answer(1, "profit-in-dollars", fill(1, LOAD + '\ndata["Profit"] *= 10000'), "extra-line"),
]

WRONG: list[Answer] = [*_ANY_LEVEL, *_DATA_LOAD, *WRONG_COST, *WRONG_DESCENT]
