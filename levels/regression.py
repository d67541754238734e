"""What the regression levels share: their inputs and array conventions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grader.author import Case, Cases, Form, Text, call, plot, script
from grader.values import Floats

CITIES, HOUSES = "ex1data1.txt", "ex1data2.txt"
CITY_COLUMNS = ["Population", "Profit"]
HOUSE_COLUMNS = ["Size", "Bedrooms", "Price"]
# Small enough to work by hand, and not square, so that a wrong shape cannot broadcast unseen.
THREE_ROWS = np.array([[1.0, 2.0], [2.0, 2.5], [4.0, 6.0]])
SMALL = Text("three rows", zh="三行数据")
COURSE_DATA = Text("the course's data", zh="课程数据")


def design(table: Floats, **more: ArrayLike) -> dict[str, Any]:
    """X, with its column of ones, and y, from a table whose last column is the target."""
    return {"X": np.column_stack([np.ones(len(table)), table[:, :-1]]), "y": table[:, -1], **more}


def cost_case(name: str, table: Floats, theta: ArrayLike) -> Case:
    return call(name, "computeCost(X, y, theta)", design(table, theta=theta))


def descent_case(
    name: str, table: Floats, theta: ArrayLike, alpha: float, iters: int, points: float = 1
) -> Case:
    inputs = design(table, theta=theta, alpha=alpha, iters=iters)
    return call(
        name, "gradientDescent(X, y, theta, alpha, iters)", inputs, ("theta", "cost"), points=points
    )


def model_case(name: str, columns: list[str], files: dict[str, str] | None = None) -> Case:
    """The whole script. `data` is graded on `columns` or, if misnamed, on all but the ones."""
    named = f"data[{columns}] if set({columns}) <= set(data) else data.loc[:, data.nunique() > 1]"
    return script(name, {"data": named, "g": "g", "cost": "cost"}, files=files or {}, points=1.5)


def settling_case(name: str, points: float = 1) -> Case:
    """The cost stops changing well before the last step, so that stopping early shows."""
    return descent_case(name, np.array([[-1.2, 1], [0, 2], [1.2, 5]]), [1, 1], 0.9, 15, points)


def scaling_case(name: str, X: Floats) -> Case:
    return call(name, "featureNormalize(X)", {"X": X}, ("X_norm", "mu", "sigma"))


def normal_case(name: str, table: Floats, rtol: float = 0) -> Case:
    return call(name, "normalEqn(X, y)", design(table), rtol=rtol)


def prediction_case(name: str, x: ArrayLike, w: float, b: float) -> Case:
    return call(name, "compute_model_output(x, w, b)", {"x": np.array(x, float), "w": w, "b": b})


def line_cost_case(name: str, x: ArrayLike, y: ArrayLike, w: float, b: float) -> Case:
    inputs = {"x": np.array(x, float), "y": np.array(y, float), "w": w, "b": b}
    return call(name, "compute_cost(x, y, w, b)", inputs)


def surface_case(name: str, table: Floats, theta0: Floats, theta1: Floats) -> Case:
    inputs = design(table, theta0=theta0, theta1=theta1)
    return call(name, "costSurface(X, y, theta0, theta1)", inputs)


def plot_cases(scatter_name: str, fit_name: str, table: Floats) -> Cases:
    x, y = table.T
    fitted = np.polyval(np.polyfit(x, y, 1), x)
    yield plot(scatter_name, "plotData(x, y)", {"x": x, "y": y})
    yield plot(fit_name, "plotLinearFit(x, y, y_)", {"x": x, "y": y, "y_": fitted})


def _form(kind: Callable[[Floats], Any], y: tuple[int, ...], theta: tuple[int, ...]) -> Form:
    shapes = {"X": None, "y": y, "theta": theta}

    def convert(name: str, value: Any) -> Any:
        array = np.array(value, dtype=float)
        return kind(array.reshape(shapes[name] or array.shape))

    return lambda inputs: {n: convert(n, v) if n in shapes else v for n, v in inputs.items()}


_ROW, _COLUMN, _FLAT = (1, -1), (-1, 1), (-1,)
ARRAY_FORMS = {
    Text("np.matrix, theta a row", zh="np.matrix（theta 为行）"): _form(np.matrix, _COLUMN, _ROW),
    Text("1-D y and theta", zh="一维的 y 和 theta"): _form(np.array, _FLAT, _FLAT),
    Text("arrays, theta a column", zh="ndarray（theta 为列）"): _form(np.array, _COLUMN, _COLUMN),
    Text("arrays, theta a row", zh="ndarray（theta 为行）"): _form(np.array, _COLUMN, _ROW),
    Text("np.matrix, theta a column", zh="np.matrix（theta 为列）"): _form(
        np.matrix, _COLUMN, _COLUMN
    ),
}
