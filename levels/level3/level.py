from grader.author import Cases, Data, Text

from ..pictures import descent_charts
from ..regression import ARRAY_FORMS, CITIES, SMALL, THREE_ROWS, descent_case, settling_case

LONG = Text("1000 steps from zero", zh="从零开始 1000 步")
FORMS = ARRAY_FORMS
CHARTS = descent_charts(LONG, "theta")


def cases(data: Data) -> Cases:
    cities = data.table(CITIES)
    yield descent_case(SMALL, THREE_ROWS, theta=[0.5, 2], alpha=0.1, iters=10)
    yield descent_case(
        Text("another start", zh="另一个起点"), cities, [-1, 2], 0.003, 20, points=0.5
    )
    yield settling_case(Text("a quick convergence", zh="很快收敛"), points=0.5)
    yield descent_case(LONG, cities, theta=[0, 0], alpha=0.01, iters=1000)
