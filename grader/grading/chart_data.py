"""The numbers behind a result's pictures: a level's charts, and the figures that it grades."""

from contextlib import suppress

import numpy as np

from grader.author import Chart, Contours, Drawing, Line, Points, Surface, chart_outputs
from grader.course.prepared_level import PreparedLevel
from grader.errors import GraderError
from grader.grading.outcomes import SubmissionRun
from grader.grading.result import Layer, Panel, Picture
from grader.i18n import verbatim
from grader.values import Array, Figure, Table, Value, numbers

_MAX_LINE_POINTS = 120
_MAX_LOOSE_POINTS = 2000


def pictures(exam: PreparedLevel, sitting: SubmissionRun) -> list[Picture]:
    """Those of a case that went wrong come first."""
    found = []
    for chart in exam.declaration.charts:
        with suppress(GraderError):  # `grader check` reports a broken chart.
            found.append(_chart(exam, chart, sitting))
    for outcome in sitting.outcomes:
        if not outcome.case.hidden and (expected := _figure(outcome.expected)):
            title, yours = verbatim(outcome.case.name), _figure(outcome.actual)
            found.append(Picture("figure", title, expected, yours, outcome.right))
    return sorted(found, key=lambda picture: picture.right)


def _chart(exam: PreparedLevel, chart: Chart, sitting: SubmissionRun) -> Picture:
    def panel(drawing: Drawing) -> Panel:
        return Panel((_layer(drawing),), verbatim(chart.xlabel), verbatim(chart.ylabel))

    *backdrop, expected = exam.expected.drawings(chart, sitting.solution)
    case, yours = exam.declaration.case_of(chart), None
    outcomes = [outcome for outcome in sitting.outcomes if outcome.case is case]
    outputs = chart_outputs((o.output, _as_drawable(o.actual, o.expected)) for o in outcomes)
    # The chart was written for right outputs, and may raise anything on these.
    with suppress(Exception), np.errstate(all="ignore"):
        yours = panel(chart.draw(case.inputs, outputs))
    right, scenery = all(outcome.right for outcome in outcomes), tuple(map(_layer, backdrop))
    return Picture("chart", verbatim(chart.title), panel(expected), yours, right, scenery)


def _as_drawable(actual: Value, expected: Value) -> Value:
    """A chart labels its axes for the expected columns, and may differ only in its rows."""
    if isinstance(actual, Table) and isinstance(expected, Table):
        by_name = dict(zip(actual.names, actual.columns, strict=True))
        if by_name.keys() >= set(expected.names):
            actual = Table(expected.names, [by_name[name] for name in expected.names])
    given, due = numbers(actual), numbers(expected)
    if given is None or due is None or (given.ndim, given.shape[1:]) != (due.ndim, due.shape[1:]):
        return None
    return actual


def _figure(value: Value) -> Panel | None:
    if not isinstance(value, Figure) or not value.axes:
        return None
    axes = value.axes[-1]
    drawings: list[Drawing] = [Points(*axes.points.array.T)]
    drawings += [Line(*line.array.T) for line in axes.lines[:20]]
    drawings += [Line([x, x], [0, top]) for x, top in axes.bars.array[:200]]
    legend = tuple(label[:40] for label in axes.legend[:6])
    return Panel(tuple(map(_layer, drawings)), axes.xlabel[:60], axes.ylabel[:60], legend)


def _layer(drawing: Drawing) -> Layer:
    x, y = (np.asarray(values, dtype=float).ravel() for values in (drawing.x, drawing.y))
    if isinstance(drawing, Contours):
        z = Array.of(np.reshape(drawing.z, (len(x), len(y))))
        return Layer(
            "surface" if isinstance(drawing, Surface) else "contours", Array.of(x), Array.of(y), z
        )
    pairs = np.array([x, y])
    if isinstance(drawing, Points):
        return Layer("points", *map(Array.of, pairs[:, :_MAX_LOOSE_POINTS]))
    if len(x) > _MAX_LINE_POINTS:  # Most are kept from the start, where a curve moves fastest.
        pairs = pairs[:, (np.linspace(0, 1, _MAX_LINE_POINTS) ** 2 * (len(x) - 1)).astype(int)]
    return Layer("line", *map(Array.of, pairs))
