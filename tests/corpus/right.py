"""Right answers, in the forms that real submissions take. Each deserves full marks."""

from . import (
    BEGIN,
    COST,
    END,
    LOAD,
    STEP,
    Answer,
    answer,
    code,
    edit,
    educoder,
    fill,
    flat_model,
    full_model,
    function,
    notebook,
    own_cost,
    own_descent,
    script,
)

_COST_FILE = fill(2, COST)
_DESCENT_FILE = fill(3, STEP)
_DESCENT = "gradientDescent(X, y, theta, alpha, iters)"
_CHINESE_COST = """
    误差 = X * theta.T - y  # 预测值减去真实值
    样本数 = len(X)
    cost = np.sum(np.power(误差, 2)) / (2 * 样本数)
"""
_TERM_STEP = """
    term = np.multiply(error, X[:, j])
    temp[0, j] = theta[0, j] - ((alpha / len(X)) * np.sum(term))
"""
_PRODUCT_COST = "e = X * theta.T - y\ncost = e.T * e / (2 * len(y))"
_PRODUCT_STEP = "temp[0, j] = theta[0, j] - alpha / len(X) * (error.T * X[:, j])"
_IMPORTED_COST_DESCENT = script(
    "from computeCost import computeCost",
    function(
        _DESCENT,
        """
    history = []
    for _ in range(iters):
        theta = theta - alpha * X.T.dot(X.dot(theta) - y) / y.size
        history.append(computeCost(X, y, theta))
    return theta, history
""",
    ),
)
_FLAT_COST = own_cost("r = X.dot(theta) - y\nreturn r.dot(r) / (2 * y.size)")


def _markers(source: str, begin: str, end: str) -> str:
    return edit(edit(source, BEGIN, begin), END, end)


_LEVEL1 = [
    answer(1, "usual", fill(1, LOAD)),
    answer(1, "educoder", educoder(1, LOAD)),
    answer(
        1,
        "columns-named-afterwards",
        fill(
            1,
            """
        data = pd.read_table(path, sep=",", header=None)
        data.columns = ["Population", "Profit"]
        print(data.head())
        print(data.describe())
    """,
        ),
    ),
    answer(
        1,
        "loadtxt-from-data-folder",
        fill(
            1,
            """
        import numpy as np
        raw = np.loadtxt("data/ex1data1.txt", delimiter=",")
        data = pd.DataFrame({"Population": raw[:, 0], "Profit": raw[:, 1]})
    """,
        ),
    ),
    answer(
        1,
        "plots-then-exits",
        code(
            fill(1, LOAD),
            """
        import sys
        import matplotlib.pyplot as plt
        data.plot(kind="scatter", x="Population", y="Profit", figsize=(12, 8))
        plt.show()
        sys.exit(0)
    """,
        ),
    ),
    answer(1, "gbk-crlf", educoder(1, LOAD).replace("\n", "\r\n").encode("gbk")),
    answer(
        1,
        "notebook",
        notebook("%matplotlib inline\nimport pandas as pd", 'path = "ex1data1.txt"', LOAD, "data"),
        filename="ex1.ipynb",
    ),
]

_LEVEL2 = [
    answer(2, "usual", _COST_FILE),
    answer(2, "educoder-rounded", educoder(2, COST + "\ncost = round(cost, 10)")),
    answer(2, "one-by-one-matrix", fill(2, _PRODUCT_COST)),
    answer(
        2, "float-of-matrix", fill(2, "e = X * theta.T - y\ncost = float(e.T * e) / 2 / len(y)")
    ),
    answer(
        2,
        "loop-over-matrix",
        fill(
            2,
            """
        cost = 0
        for i in range(len(X)):
            cost += (theta[0, 0] + theta[0, 1] * X[i, 1] - y[i, 0]) ** 2
        cost /= 2 * len(X)
    """,
        ),
    ),
    answer(2, "flat", _FLAT_COST),
    answer(
        2,
        "flat-generator",
        own_cost("""
        b, w = theta
        return sum((b + w * row[1] - t) ** 2 for row, t in zip(X, y)) / (2 * len(y))
    """),
    ),
    answer(
        2,
        "array-row",
        own_cost("h = (X * theta).sum(1)[:, None]\nreturn np.mean((h - y) ** 2) / 2"),
    ),
    answer(
        2, "array-column", own_cost("m, _ = y.shape\nreturn np.sum((X @ theta - y) ** 2) / 2 / m")
    ),
    answer(
        2, "matrix-column", own_cost("e = X * theta - y\nreturn (e.T * e)[0, 0] / (2 * len(e))")
    ),
    answer(2, "snake-case", edit(_FLAT_COST, "computeCost", "compute_cost")),
    answer(2, "lower-case", edit(_COST_FILE, "computeCost", "computecost")),
    answer(
        2,
        "np-mat-and-float",
        own_cost("""
        X, y, theta = np.mat(X), np.mat(y), np.mat(theta)
        return np.float(np.power(X * theta.T - y, 2).sum()) / (2 * np.int(X.shape[0]))
    """),
    ),
    answer(
        2,
        "reads-windows-path",
        code(
            r"""
        import pandas as pd
        data = pd.read_csv(r"D:\机器学习\ex1\ex1data1.txt", names=["Population", "Profit"])
        data.insert(0, "Ones", 1)
    """,
            _COST_FILE,
            "print(computeCost(data.values[:, :2], data.values[:, 2:], np.zeros((1, 2))))",
        ),
    ),
    answer(
        2,
        "asks-for-input",
        code(
            'input("Program paused. Press enter to continue.")\nt0 = float(input("theta0: "))',
            _COST_FILE,
            "exit()",
        ),
    ),
    answer(2, "missing-helper", code("from plotData import plotData", _FLAT_COST)),
    answer(
        2,
        "sibling-hypothesis",
        code(
            "from model import predict",
            own_cost("return np.mean((predict(X, theta) - y) ** 2) / 2"),
        ),
        siblings={"model.py": function("predict(X, theta)", "return X @ theta")},
    ),
    answer(
        2,
        "notebook",
        notebook("!ls\nimport numpy as np", _FLAT_COST, "%timeit computeCost(X, y, theta)"),
        filename="作业1.ipynb",
    ),
    answer(2, "chinese-identifiers", fill(2, _CHINESE_COST)),
    answer(2, "gbk-chinese-identifiers", educoder(2, _CHINESE_COST).encode("gbk")),
    answer(2, "utf-16", educoder(2, COST).replace("\n", "\r\n").encode("utf-16")),
    answer(2, "bom", educoder(2, COST).encode("utf-8-sig")),
    answer(2, "markers-spaced", _markers(_COST_FILE, "# ***** Begin ***** #", "## ---- END ----")),
    answer(2, "markers-deleted", _markers(_COST_FILE, "", "")),
    answer(
        2, "answer-below-markers", edit(fill(2, "pass"), "return cost", COST + "\n    return cost")
    ),
]

_LEVEL3 = [
    answer(3, "usual", _DESCENT_FILE),
    answer(3, "educoder", educoder(3, _TERM_STEP)),
    answer(3, "matrix-in-scalar-slot", fill(3, _PRODUCT_STEP)),
    answer(3, "recomputes-error", fill(3, edit(STEP, "error", "X * theta.T - y"))),
    answer(3, "prints-in-loop", fill(3, STEP + '\nprint("step", i, "parameter", j, temp[0, j])')),
    answer(3, "flat-in-place", own_descent("flat", "theta -= alpha * grad / m")),
    answer(3, "array-row", own_descent("array-row")),
    answer(3, "array-column", own_descent("array-column")),
    answer(3, "matrix-row", own_descent("matrix-row")),
    answer(3, "matrix-column", own_descent("matrix-column")),
    answer(
        3,
        "loops-over-lists",
        script(
            function(
                "gradient_descent(X, y, theta, lr, epochs)",
                """
        points = list(zip(X[:, 1].tolist(), y.tolist()))
        b, w = theta.tolist()
        m, losses = len(points), []
        while len(losses) < epochs:
            db = dw = 0
            for x, t in points:
                db += b + w * x - t
                dw += (b + w * x - t) * x
            b, w = b - lr * db / m, w - lr * dw / m
            losses.append(sum((b + w * x - t) ** 2 for x, t in points) / (2 * m))
        return [b, w], losses
    """,
            )
        ),
    ),
    answer(
        3,
        "column-history-of-arrays",
        script(
            function(
                _DESCENT,
                """
        m = y.shape[0]
        J_history = np.zeros(iters)
        for k in range(iters):
            theta = theta - (alpha / m) * (X.T @ (X @ theta - y))
            e = X @ theta - y
            J_history[k] = e.T @ e / (2 * m)
        return theta, J_history
    """,
            )
        ),
    ),
    answer(
        3,
        "sibling-cost",
        _IMPORTED_COST_DESCENT,
        filename="gradientDescent.py",
        siblings={"computeCost.py": _FLAT_COST},
    ),
    answer(3, "np-mat", edit(educoder(3, _TERM_STEP), "np.matrix(", "np.mat(")),
    answer(3, "tabs-crlf", _DESCENT_FILE.replace("    ", "\t").replace("\n", "\r\n")),
    answer(
        3, "markers-in-quotes", _markers(_DESCENT_FILE, "'''*** Begin ***'''", '"""*** End ***"""')
    ),
    answer(3, "markers-unbalanced", edit(_DESCENT_FILE, END, "")),
    answer(
        3,
        "failing-main-block",
        code(
            _DESCENT_FILE,
            """
        if __name__ == "__main__":
            while input("again? ") != "n":
                print(gradientDescent(X, y, theta, 0.01, 1500))
    """,
        ),
    ),
    # The one slow answer: its last statement has to be cut short.
    answer(
        3,
        "long-top-level-training",
        code(
            own_descent("flat"),
            """
        raw = np.loadtxt("ex1data1.txt", delimiter=",")
        X, y = np.c_[np.ones(len(raw)), raw[:, 0]], raw[:, 1]
        theta, J = gradientDescent(X, y, np.zeros(2), 0.0001, 5000000)
    """,
        ),
    ),
]

_LEVEL4 = [
    answer(4, "usual", full_model()),
    answer(4, "educoder", educoder(4, COST, _TERM_STEP, LOAD)),
    answer(4, "educoder-gbk", educoder(4, _CHINESE_COST, STEP, LOAD).encode("gbk")),
    answer(4, "matrices-in-scalar-slots", full_model(cost=_PRODUCT_COST, step=_PRODUCT_STEP)),
    answer(
        4,
        "flat-snake-case",
        edit(
            edit(flat_model(own_descent("flat")), "computeCost", "compute_cost"),
            "gradientDescent",
            "gradient_descent",
        ),
    ),
    answer(
        4,
        "plots-and-pauses",
        code(
            full_model(),
            """
        import matplotlib.pyplot as plt
        plt.plot(np.arange(iters), cost, "r")
        plt.xlabel("Iterations")
        plt.show()
        input("按回车键退出")
    """,
        ),
    ),
    answer(4, "markers-hashes", _markers(full_model(), "######## BEGIN ########", "#-end-#")),
    answer(
        4,
        "sibling-modules",
        flat_model(
            script(
                "from computeCost import computeCost", "from gradientDescent import gradientDescent"
            )
        ),
        filename="ex1.py",
        siblings={"computeCost.py": _FLAT_COST, "gradientDescent.py": _IMPORTED_COST_DESCENT},
    ),
    answer(
        4,
        "notebook",
        notebook("%matplotlib inline\n%load_ext autoreload", flat_model(own_descent("flat")), "g"),
        filename="ex1.ipynb",
    ),
]

RIGHT: list[Answer] = [*_LEVEL1, *_LEVEL2, *_LEVEL3, *_LEVEL4]
