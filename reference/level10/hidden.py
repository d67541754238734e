from grader.author import Cases, Data, Random, Text

from ...levels.regression import plot_cases
from ..generate import rows


def cases(data: Data, random: Random) -> Cases:
    scatter = Text("the scatter, other data", zh="散点图，其他数据")
    fit = Text("the fitted line, other data", zh="拟合直线，其他数据")
    yield from plot_cases(scatter, fit, rows(random))
