import numpy as np

from grader.author import Cases, Chart, Contours, Data, Surface, Text

from ..regression import ARRAY_FORMS, CITIES, COURSE_DATA, SMALL, THREE_ROWS, surface_case

FORMS = ARRAY_FORMS


def view(title: str, mark: type[Contours]) -> Chart:
    return Chart(
        title, COURSE_DATA, "θ0", "θ1", lambda i, o: mark(i["theta0"], i["theta1"], o["value"])
    )


CHARTS = [
    view(Text("The cost, as contours", zh="代价的等高线"), Contours),
    view(Text("The cost, as a surface", zh="代价曲面"), Surface),
]


def cases(data: Data) -> Cases:
    yield surface_case(SMALL, THREE_ROWS, np.array([-1, 0.5]), np.array([0.0, 1, 2, 3]))
    theta0, theta1 = np.linspace(-10, 10, 21), np.linspace(-1, 4, 41)
    yield surface_case(COURSE_DATA, data.table(CITIES), theta0, theta1)
