"""Collect the numbers for a result's pictures: a level's charts, and the figures that it grades."""

import numpy as np

from grader.author import Chart, Contours, Drawing, Line, Points, Surface, chart_outputs
from grader.course.prepared_level import PreparedLevel
from grader.errors import GraderError
from grader.grading.outcomes import SubmissionRun, all_right
from grader.grading.result import Layer, Panel, Picture
from grader.i18n import verbatim
from grader.logs import get_logger
from grader.values import Array, Figure, Table, Value, as_numbers

logger = get_logger(__name__)

_MAX_LINE_POINTS = 120
_MAX_LOOSE_POINTS = 2000
_MAX_LINES = 20
_MAX_BARS = 200
_MAX_LEGEND_ENTRIES = 6
_MAX_LEGEND_CHARACTERS = 40
_MAX_LABEL_CHARACTERS = 60


def make_pictures(prepared: PreparedLevel, run: SubmissionRun) -> list[Picture]:
    """Return the pictures of a run. Those of a case that went wrong come first."""
    found = []
    for chart in prepared.declaration.charts:
        try:
            found.append(_chart_picture(prepared, chart, run))
        except GraderError:  # `grader check` reports a broken chart to its author.
            logger.warning("A chart of level %s is broken", prepared.level.name, exc_info=True)

    for outcome in run.outcomes:
        if outcome.case.hidden:
            continue
        expected = _figure_panel(outcome.expected)
        if expected:
            picture = Picture(
                kind="figure",
                title=verbatim(outcome.case.name),
                expected=expected,
                yours=_figure_panel(outcome.actual),
                right=outcome.right,
            )
            found.append(picture)
    return sorted(found, key=lambda picture: picture.right)


def _chart_picture(prepared: PreparedLevel, chart: Chart, run: SubmissionRun) -> Picture:
    *backdrop, expected = prepared.expected.drawings(chart, run.solution)
    case = prepared.declaration.case_for_chart(chart)
    outcomes = [outcome for outcome in run.outcomes if outcome.case is case]
    outputs = chart_outputs(
        (outcome.output, _as_drawable(outcome.actual, outcome.expected)) for outcome in outcomes
    )

    try:
        with np.errstate(all="ignore"):
            yours = _chart_panel(chart, chart.draw(case.inputs, outputs))
    except Exception:  # noqa: BLE001  The chart is for right outputs, and may raise on any others.
        logger.debug("A chart could not be drawn from a student's outputs", exc_info=True)
        yours = None

    return Picture(
        kind="chart",
        title=verbatim(chart.title),
        expected=_chart_panel(chart, expected),
        yours=yours,
        right=all_right(outcomes),
        backdrop=tuple(map(_layer, backdrop)),
    )


def _chart_panel(chart: Chart, drawing: Drawing) -> Panel:
    return Panel(
        layers=(_layer(drawing),), xlabel=verbatim(chart.xlabel), ylabel=verbatim(chart.ylabel)
    )


def _as_drawable(actual: Value, expected: Value) -> Value:
    """Return the student's value with the expected columns, or None if it does not have them.

    A chart labels its axes for the expected columns, so only the rows may differ.
    """
    if isinstance(actual, Table) and isinstance(expected, Table):
        by_name = dict(zip(actual.names, actual.columns, strict=True))
        if by_name.keys() >= set(expected.names):
            columns = [by_name[name] for name in expected.names]
            actual = Table(names=expected.names, columns=columns)

    actual_numbers = as_numbers(actual)
    expected_numbers = as_numbers(expected)
    if actual_numbers is None or expected_numbers is None:
        return None
    if actual_numbers.ndim != expected_numbers.ndim:
        return None
    if actual_numbers.shape[1:] != expected_numbers.shape[1:]:
        return None
    return actual


def _figure_panel(value: Value) -> Panel | None:
    """Return the last plot of a figure, or None if the value is no figure or has no plot."""
    if not isinstance(value, Figure) or not value.axes:
        return None
    axes = value.axes[-1]
    drawings: list[Drawing] = [Points(*axes.points.array.T)]
    drawings += [Line(*line.array.T) for line in axes.lines[:_MAX_LINES]]
    drawings += [Line([x, x], [0, top]) for x, top in axes.bars.array[:_MAX_BARS]]
    return Panel(
        layers=tuple(map(_layer, drawings)),
        xlabel=axes.xlabel[:_MAX_LABEL_CHARACTERS],
        ylabel=axes.ylabel[:_MAX_LABEL_CHARACTERS],
        legend=tuple(label[:_MAX_LEGEND_CHARACTERS] for label in axes.legend[:_MAX_LEGEND_ENTRIES]),
    )


def _layer(drawing: Drawing) -> Layer:
    """Convert a drawing to a layer that can be stored, with a limited number of points."""
    x = np.asarray(drawing.x, dtype=float).ravel()
    y = np.asarray(drawing.y, dtype=float).ravel()
    if isinstance(drawing, Contours):
        return Layer(
            kind="surface" if isinstance(drawing, Surface) else "contours",
            x=Array.of(x),
            y=Array.of(y),
            z=Array.of(np.reshape(drawing.z, (len(x), len(y)))),
        )

    coordinates = np.array([x, y])  # This raises if the two lengths differ.
    if isinstance(drawing, Points):
        x, y = coordinates[:, :_MAX_LOOSE_POINTS]
        return Layer(kind="points", x=Array.of(x), y=Array.of(y))

    if len(x) > _MAX_LINE_POINTS:
        # Most of the points that are kept are near the start, where a curve moves fastest.
        positions = np.linspace(0, 1, _MAX_LINE_POINTS) ** 2 * (len(x) - 1)
        x, y = coordinates[:, positions.astype(int)]
    return Layer(kind="line", x=Array.of(x), y=Array.of(y))
