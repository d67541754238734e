from grader.author import Case, Text, call
from grader.values import Floats

POINTS = Text("the points", zh="数据点")


def slope_case(name: str, table: Floats) -> Case:
    return call(name, "slope(x, y)", {"x": table[:, 0], "y": table[:, 1]})
