import numpy as np

from grader.author import Cases, Chart, Data, Inputs, Outputs, Points, Text
from grader.values import Floats

from ..pictures import cost_history
from ..regression import (
    ARRAY_FORMS,
    COURSE_DATA,
    HOUSE_COLUMNS,
    HOUSES,
    cost_case,
    descent_case,
    model_case,
)

FOUR_ROWS = np.array([[1, 2, 7], [2, 0, 2.5], [4, 1, 9], [3, 3, 1]])
FORMS = ARRAY_FORMS


def scaled(table: Floats) -> Floats:
    return np.asarray((table - table.mean(axis=0)) / table.std(axis=0, ddof=1))


def predictions(_inputs: Inputs, outputs: Outputs) -> Points:
    houses = scaled(outputs["data"])
    return Points(houses[:, 2], outputs["g"][0] + houses[:, :2] @ outputs["g"][1:])


CHARTS = [
    Chart(
        Text("Predicted against actual prices", zh="预测房价与实际房价"),
        COURSE_DATA,
        Text("Actual, scaled", zh="实际值（缩放后）"),
        Text("Predicted, scaled", zh="预测值（缩放后）"),
        predictions,
    ),
    cost_history(COURSE_DATA),
]


def cases(data: Data) -> Cases:
    houses, start = scaled(data.table(HOUSES)), [0.5, 2, -1]
    yield model_case(COURSE_DATA, HOUSE_COLUMNS)
    yield cost_case(Text("cost, four rows", zh="代价，四行数据"), FOUR_ROWS, start)
    yield cost_case(Text("cost, zero theta", zh="代价，theta 为零"), houses, [0, 0, 0])
    yield descent_case(
        Text("descent, four rows", zh="梯度下降，四行数据"), FOUR_ROWS, start, 0.1, 10
    )
    yield descent_case(Text("descent, 50 steps", zh="梯度下降，50 步"), houses, [0, 0, 0], 0.8, 50)
