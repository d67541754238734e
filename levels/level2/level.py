from grader.author import Cases, Data, Text

from ..regression import ARRAY_FORMS, CITIES, SMALL, THREE_ROWS, cost_case

FORMS = ARRAY_FORMS


def cases(data: Data) -> Cases:
    yield cost_case(SMALL, THREE_ROWS, theta=[0.5, 2])
    yield cost_case(Text("zero theta", zh="theta 为零"), data.table(CITIES), theta=[0, 0])
    yield cost_case(Text("non-zero theta", zh="theta 非零"), data.table(CITIES), theta=[-1, 2])
