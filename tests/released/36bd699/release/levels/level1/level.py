from grader.author import Cases, Chart, Data, Limits, Line, Points

from ..shared import POINTS, slope_case

LIMITS = Limits(cpu_seconds=5)
CHARTS = [
    Chart(
        "The line",
        POINTS,
        "x",
        "y",
        lambda inputs, outputs: Line(inputs["x"], outputs["value"] * inputs["x"]),
        lambda inputs, _outputs: Points(inputs["x"], inputs["y"]),
    )
]


def cases(data: Data) -> Cases:
    yield slope_case(POINTS, data.table("points.txt"))
