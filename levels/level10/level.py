from grader.author import Cases, Data, Text

from ..regression import CITIES, plot_cases


def cases(data: Data) -> Cases:
    names = Text("the scatter", zh="散点图"), Text("the fitted line", zh="拟合直线")
    yield from plot_cases(*names, data.table(CITIES))
