from grader.author import Cases, Data, Random, Text

from ...levels.regression import line_cost_case, prediction_case
from ..generate import rows


def cases(data: Data, random: Random) -> Cases:
    (x, y), (w, b) = rows(random).T, random.uniform(0.5, 3, 2)
    yield prediction_case(Text("predictions, other data", zh="预测，其他数据"), x, w, b)
    yield line_cost_case(Text("cost, other data", zh="代价，其他数据"), x, y, w, b)
