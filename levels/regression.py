"""What the regression levels share: their inputs and array conventions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grader.author import Case, Form, Text, call, script
from grader.values import Floats

CITIES, HOUSES = "ex1data1.txt", "ex1data2.txt"
# Small enough to work by hand, and not square, so that a wrong shape cannot broadcast unseen.
THREE_ROWS = np.array([[1.0, 2.0], [2.0, 2.5], [4.0, 6.0]])
SMALL = Text("three rows", zh="三行数据")
COURSE_DATA = Text("the course's data", zh="课程数据")


def design(table: Floats, **more: ArrayLike) -> dict[str, Any]:
    """X, with its column of ones, and y, from a table whose last column is the target."""
    return {"X": np.column_stack([np.ones(len(table)), table[:, :-1]]), "y": table[:, -1], **more}


def cost_case(name: str, table: Floats, theta: ArrayLike) -> Case:
    return call(name, "computeCost(X, y, theta)", design(table, theta=theta))


def descent_case(name: str, table: Floats, theta: ArrayLike, alpha: float, iters: int) -> Case:
    inputs = design(table, theta=theta, alpha=alpha, iters=iters)
    return call(name, "gradientDescent(X, y, theta, alpha, iters)", inputs, ("theta", "cost"))


def model_case(name: str, files: dict[str, str] | None = None) -> Case:
    """The whole script. `data` is graded without the column of ones that the stub adds."""
    variables = {"data": "data.drop(columns='Ones', errors='ignore')", "g": "g", "cost": "cost"}
    return script(name, variables, files=files or {}, points=1.5)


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
