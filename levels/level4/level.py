from grader.author import Cases, Data, Text

from ..pictures import descent_charts
from ..regression import (
    ARRAY_FORMS,
    CITIES,
    CITY_COLUMNS,
    COURSE_DATA,
    THREE_ROWS,
    cost_case,
    descent_case,
    model_case,
    settling_case,
)

FORMS = ARRAY_FORMS
CHARTS = descent_charts(COURSE_DATA, "g")


def cases(data: Data) -> Cases:
    cities = data.table(CITIES)
    yield model_case(COURSE_DATA, CITY_COLUMNS)
    yield cost_case(Text("cost, three rows", zh="代价，三行数据"), THREE_ROWS, [0.5, 2])
    yield cost_case(Text("cost, zero theta", zh="代价，theta 为零"), cities, [0, 0])
    yield descent_case(
        Text("descent, three rows", zh="梯度下降，三行数据"), THREE_ROWS, [0.5, 2], 0.1, 10
    )
    yield descent_case(Text("descent, 20 steps", zh="梯度下降，20 步"), cities, [-1, 2], 0.003, 20)
    yield settling_case(Text("descent, a quick convergence", zh="梯度下降，很快收敛"))
