from grader.author import Cases, Data, Random, Text

from ...levels.regression import HOUSE_COLUMNS, HOUSES, model_case
from ..generate import OTHER_FILE, cost, descent, rows


def cases(data: Data, random: Random) -> Cases:
    yield model_case(OTHER_FILE, HOUSE_COLUMNS, {HOUSES: Data.text(rows(random, features=2))})
    yield cost(Text("cost, more features", zh="代价，更多特征"), random, features=4)
    yield descent(Text("descent, more features", zh="梯度下降，更多特征"), random, features=3)
    yield descent(Text("descent, one feature", zh="梯度下降，一个特征"), random)
