import numpy as np

from grader.author import Cases, Chart, Data, Points, Text

from ..regression import COURSE_DATA, HOUSES, SMALL, scaling_case

FORMS = {
    Text("a 2-D array", zh="二维数组"): None,
    Text("an np.matrix", zh="np.matrix 矩阵"): lambda inputs: {"X": np.matrix(inputs["X"])},
}
CHARTS = [
    Chart(
        Text("The scaled features", zh="缩放后的特征"),
        COURSE_DATA,
        Text("Size, scaled", zh="面积（缩放后）"),
        Text("Bedrooms, scaled", zh="卧室数（缩放后）"),
        lambda _inputs, outputs: Points(*outputs["X_norm"].T),
    )
]


def cases(data: Data) -> Cases:
    yield scaling_case(SMALL, np.array([[1.0, 10], [2, 40], [6, 70]]))
    yield scaling_case(COURSE_DATA, data.table(HOUSES)[:, :2])
