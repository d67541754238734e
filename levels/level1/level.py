from grader.author import Cases, Chart, Data, Points, Text, script

from ..pictures import POPULATION, PROFIT
from ..regression import COURSE_DATA

TITLE = Text("The data", zh="数据")
CHARTS = [Chart(TITLE, COURSE_DATA, POPULATION, PROFIT, lambda _, out: Points(*out["data"].T))]


def cases(data: Data) -> Cases:
    yield script(COURSE_DATA, ["data"])
