"""Wrong gradient descents, in levels 3 and 4."""

from . import (
    COST,
    LOAD,
    STEP,
    Answer,
    answer,
    edit,
    educoder,
    fill,
    flat_model,
    full_model,
    own_descent,
)

_RIGHT = fill(3, STEP)
_FLAT = own_descent("flat")
_SUM = "np.sum(np.multiply(error, X[:, j]))"
_RECORD = "cost[i] = computeCost(X, y, theta)"
_FRESH_ERROR = "error = X * theta.T - y\n" + STEP
_SEQUENTIAL = _FRESH_ERROR + "\ntheta[0, j] = temp[0, j]"


def _step(change: str) -> str:
    return f"m = len(X)\ntemp[0, j] = theta[0, j] {change}"


def _in_stub(name: str, change: str, finding: str | None) -> Answer:
    return answer(3, name, fill(3, _step(change)), finding)


def _in_model(name: str, change: str, finding: str) -> Answer:
    return answer(4, name, full_model(step=_step(change)), finding)


def _vectorised(form: str, name: str, update: str, finding: str | None) -> Answer:
    return answer(3, f"{form}-{name}", own_descent(form, update), finding)


def _records_first(source: str) -> str:
    return edit(
        source, f"theta = temp.copy()\n        {_RECORD}", f"{_RECORD}\n        theta = temp.copy()"
    )


WRONG_DESCENT: list[Answer] = [
    answer(3, "writes-theta-early", fill(3, _SEQUENTIAL), "sequential-update"),
    answer(3, "educoder-recomputes-error", educoder(3, _FRESH_ERROR), "sequential-update"),
    _vectorised(
        "flat",
        "one-after-the-other",
        """
        theta[0] -= alpha * np.mean(X @ theta - y)
        theta[1] -= alpha * np.mean((X @ theta - y) * X[:, 1])
    """,
        "sequential-update",
    ),
    answer(
        4, "educoder-recomputes-error", educoder(4, COST, _FRESH_ERROR, LOAD), "sequential-update"
    ),
    _in_stub("climbs", f"+ alpha / m * {_SUM}", "wrong-sign"),
    _vectorised(
        "array-column",
        "error-reversed",
        "theta = theta - alpha / m * X.T.dot(y - X.dot(theta))",
        "wrong-sign",
    ),
    _in_model("climbs", f"+ alpha / m * {_SUM}", "wrong-sign"),
    _in_stub("sums-gradient", f"- alpha * {_SUM}", "missing-mean"),
    _vectorised("flat", "sums-gradient", "theta -= alpha * grad", "missing-mean"),
    _in_model("sums-gradient", f"- alpha * {_SUM}", "missing-mean"),
    _in_stub("half-step", f"- alpha / (2 * m) * {_SUM}", "step-scaled"),
    _vectorised(
        "matrix-column", "double-step", "theta = theta - 2 * alpha * grad / m", "step-scaled"
    ),
    answer(
        4,
        "flat-half-step",
        flat_model(own_descent("flat", "theta = theta - alpha * grad / m / 2")),
        "step-scaled",
    ),
    _in_stub("mean-error-only", "- alpha / m * np.sum(error)", "missing-feature-factor"),
    _vectorised(
        "flat", "mean-error-only", "theta -= alpha * error.mean()", "missing-feature-factor"
    ),
    _in_model("mean-error-only", "- alpha * error.mean()", "missing-feature-factor"),
    _in_stub("all-columns", "- alpha / m * np.sum(np.multiply(error, X))", "gradient-collapsed"),
    _vectorised(
        "flat", "one-slope", "theta = theta - alpha / m * np.sum(grad)", "gradient-collapsed"
    ),
    answer(
        3, "starts-at-one", edit(_RIGHT, "range(iters)", "range(1, iters)"), "iterations-off-by-one"
    ),
    answer(
        3,
        "flat-stops-early",
        edit(_FLAT, "range(iters)", "range(iters - 1)"),
        "iterations-off-by-one",
    ),
    answer(
        3,
        "flat-extra-step",
        edit(edit(_FLAT, "range(iters)", "range(iters + 1)"), "zeros(iters)", "zeros(iters + 1)"),
        "iterations-off-by-one",
    ),
    answer(
        3, "return-indented", edit(_RIGHT, "return theta", "    return theta"), "return-in-loop"
    ),
    answer(
        4,
        "return-indented",
        edit(full_model(), "return theta", "    return theta"),
        "return-in-loop",
    ),
    _in_stub("fixed-alpha", f"- 0.01 / m * {_SUM}", "ignores-arguments"),
    answer(
        3,
        "flat-restarts-from-zero",
        edit(_FLAT, "m = len(y)", "m = len(y)\n    theta = np.zeros(2)"),
        "ignores-arguments",
    ),
    answer(
        3,
        "fixed-iters",
        edit(_RIGHT, "cost = np.zeros(iters)", "iters = 1000\n    cost = np.zeros(iters)"),
        "ignores-arguments",
    ),
    answer(
        3, "integer-temp", edit(_RIGHT, "np.zeros(theta.shape)", "[0, 0]"), "integer-accumulator"
    ),
    _vectorised(
        "flat",
        "integer-sums",
        """
        sums = np.array([0, 0])
        for j in range(2):
            sums[j] = np.sum(error * X[:, j])
        theta = theta - alpha / m * sums
    """,
        "integer-accumulator",
    ),
    answer(3, "records-first", _records_first(_RIGHT), "history-before-update"),
    answer(
        3,
        "flat-records-old-error",
        edit(_FLAT, "J[i] = computeCost(X, y, theta)", "J[i] = error @ error / (2 * m)"),
        "history-before-update",
    ),
    answer(4, "records-first", _records_first(full_model()), "history-before-update"),
    answer(3, "never-records", edit(_RIGHT, _RECORD, ""), "history-not-filled"),
    answer(
        3,
        "column-never-records",
        edit(own_descent("array-column"), "J[i] =", "j ="),
        "history-not-filled",
    ),
    answer(3, "theta-only", edit(_RIGHT, "return theta, cost", "return theta"), "history-missing"),
    answer(3, "flat-theta-only", edit(_FLAT, "return theta, J", "return theta"), "history-missing"),
    answer(
        3, "cost-first", edit(_RIGHT, "return theta, cost", "return cost, theta"), "results-swapped"
    ),
    answer(
        3, "flat-cost-first", edit(_FLAT, "return theta, J", "return J, theta"), "results-swapped"
    ),
    _in_stub("decaying-alpha", f"- alpha / (1 + 0.1 * i) / m * {_SUM}", None),
    _vectorised("flat", "weight-decay", "theta = 0.99 * theta - alpha / m * grad", None),
]
