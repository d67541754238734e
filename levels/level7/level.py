from grader.author import Cases, Data, Text

from ..pictures import fitted_line
from ..regression import ARRAY_FORMS, CITIES, COURSE_DATA, HOUSES, SMALL, THREE_ROWS, normal_case

FORMS = ARRAY_FORMS
CHARTS = [fitted_line(COURSE_DATA, "value")]


def cases(data: Data) -> Cases:
    yield normal_case(SMALL, THREE_ROWS)
    yield normal_case(COURSE_DATA, data.table(CITIES))
    yield normal_case(Text("raw house prices", zh="未缩放的房价"), data.table(HOUSES), rtol=1e-8)
