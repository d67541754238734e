"""Wrong cost functions, in levels 2 and 4."""

from . import Answer, answer, educoder, fill, full_model, own_cost


def _in_stub(name: str, expression: str, finding: str | None) -> Answer:
    return answer(
        2, name, fill(2, f"m = len(X)\ne = X * theta.T - y\ncost = {expression}"), finding
    )


def _in_model(name: str, expression: str, finding: str) -> Answer:
    region = f"m = len(X)\ne = X * theta.T - y\ncost = {expression}"
    return answer(4, name, full_model(cost=region), finding)


WRONG_COST: list[Answer] = [
    _in_stub("over-m", "np.sum(np.power(e, 2)) / m", "missing-half"),
    answer(2, "flat-mse", own_cost("return np.mean((X @ theta - y) ** 2)"), "missing-half"),
    _in_model("cost-over-m", "np.square(e).mean()", "missing-half"),
    _in_stub("half-sum", "np.sum(np.multiply(e, e)) / 2", "missing-mean"),
    answer(
        2, "column-half-sum", own_cost("e = X * theta - y\nreturn 0.5 * e.T * e"), "missing-mean"
    ),
    _in_stub("half-times-m", "1/2*m * np.sum(np.power(e, 2))", "precedence"),
    answer(
        2,
        "loop-half-times-m",
        own_cost("""
        total = 0
        for i in range(len(y)):
            total += (theta[0] + theta[1] * X[i][1] - y[i]) ** 2
        return total / 2 * len(y)
    """),
        "precedence",
    ),
    _in_model("cost-half-times-m", "np.sum(np.square(e)) / 2*m", "precedence"),
    _in_stub("plain-errors", "np.sum(e) / (2 * m)", "not-squared"),
    answer(2, "flat-plain-errors", own_cost("return (X.dot(theta) - y).mean() / 2"), "not-squared"),
    _in_stub("squares-last", "np.sum(e) ** 2 / (2 * m)", "square-of-sum"),
    answer(
        2,
        "column-squares-last",
        own_cost("""
        return np.power(sum(np.dot(X, theta) - y), 2) / (2 * y.shape[0])
    """),
        "square-of-sum",
    ),
    _in_stub("cost-per-row", "np.power(e, 2) / (2 * m)", "not-summed"),
    answer(
        2, "flat-cost-per-row", own_cost("return (X @ theta - y) ** 2 / (2 * len(y))"), "not-summed"
    ),
    answer(
        2,
        "educoder-four-decimals",
        educoder(
            2,
            """
        cost = round(np.sum(np.power(X * theta.T - y, 2)) / (2 * len(X)), 4)
    """,
        ),
        "low-precision",
    ),
    _in_stub("float32", "np.square(e.astype(np.float32)).sum() / (2 * m)", "low-precision"),
    _in_stub("divides-by-zero", "np.sum(np.square(e)) / (2 * (m - len(y)))", "not-finite"),
    _in_stub("root-of-negative", "np.sum(np.sqrt(e - 100)) / (2 * m)", "not-finite"),
    _in_stub("absolute-errors", "np.sum(np.abs(e)) / (2 * m)", "not-squared"),
    _in_stub("root-mean-square", "np.sqrt(np.square(e).mean())", "square-root"),
    answer(
        2,
        "skips-first-row",
        fill(
            2,
            """
        cost = 0
        for i in range(1, len(X)):
            cost += ((X[i] * theta.T)[0, 0] - y[i, 0]) ** 2 / (2 * len(X))
    """,
        ),
        "off-by-one",
    ),
]
