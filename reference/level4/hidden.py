from grader.author import Cases, Data, Random, Text

from ...levels.regression import CITIES, CITY_COLUMNS, model_case
from ..generate import OTHER_FILE, cost, descent, rows


def cases(data: Data, random: Random) -> Cases:
    yield model_case(OTHER_FILE, CITY_COLUMNS, {CITIES: Data.text(rows(random))})
    yield cost(Text("cost, other data", zh="代价，其他数据"), random)
    yield descent(Text("descent, other data", zh="梯度下降，其他数据"), random)
