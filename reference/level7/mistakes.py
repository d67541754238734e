from grader.author import Mistake, Text

SOLVE = "np.linalg.solve(X.T @ X, X.T @ y)"

MISTAKES = [
    Mistake(
        "elementwise-inverse",
        Text(
            "Each element is inverted on its own. The formula needs the inverse of the"
            " matrix: see np.linalg.",
            zh="这里是对每个元素分别取倒数。公式需要的是矩阵的逆：请查阅 np.linalg。",
        ),
        {SOLVE: "(1 / (X.T @ X)) @ X.T @ y"},
        {SOLVE: "(X.T @ y) / (X.T @ X)"},
        near=r"/|-1|reciprocal",
    ),
    Mistake(
        "missing-inverse",
        Text(
            "The matrix is never inverted. Compare with the formula.",
            zh="没有对矩阵求逆。请对照公式检查。",
        ),
        {SOLVE: "X.T @ X @ X.T @ y"},
        {SOLVE: "X.T @ y"},
    ),
    Mistake(
        "ones-added-again",
        Text(
            "theta has one parameter too many. X already comes with its column of ones.",
            zh="theta 多了一个参数。传入的 X 已经带有全 1 列。",
        ),
        {SOLVE: "np.linalg.pinv(np.c_[np.ones(len(X)), X]) @ y"},
        near=r"ones|insert",
    ),
    Mistake(
        "ones-dropped",
        Text(
            "theta has no intercept: X's column of ones is left out.",
            zh="theta 没有截距：X 的全 1 列被去掉了。",
        ),
        {SOLVE: "np.linalg.pinv(X[:, 1:]) @ y"},
        near=r"1:",
    ),
]
