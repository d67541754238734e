"""The numbers behind a result's pictures: a level's charts, and the figures that it grades."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from grader.author import Chart, Contours, Drawing, Line, Points, Surface, chart_outputs
from grader.course.exam import Exam
from grader.errors import GraderError
from grader.grading.outcomes import Sitting
from grader.grading.result import Layer, Panel, Picture
from grader.i18n import phrase_of
from grader.values import Array, Figure, Value

_MAX_LINE_POINTS = 120
_MAX_LOOSE_POINTS = 2000


def pictures(exam: Exam, sitting: Sitting) -> Iterator[Picture]:
    for chart in exam.declaration.charts:
        with suppress(GraderError):  # `grader check` reports a broken chart. It costs no grade.
            yield _chart(exam, chart, sitting)
    for outcome in sitting.outcomes:
        if not outcome.case.hidden and (expected := _figure(outcome.expected)):
            yield Picture("figure", phrase_of(outcome.case.name), expected, _figure(outcome.actual))


def _chart(exam: Exam, chart: Chart, sitting: Sitting) -> Picture:
    def panel(drawing: Drawing) -> Panel:
        return Panel((_layer(drawing),), phrase_of(chart.xlabel), phrase_of(chart.ylabel))

    *backdrop, expected = exam.drawings(chart, sitting.solution)
    case, yours = exam.declaration.case_of(chart), None
    outputs = chart_outputs((o.output, o.actual) for o in sitting.outcomes if o.case is case)
    # The chart was written for outputs of the right shape, which these may not be.
    with suppress(KeyError, IndexError, ValueError, TypeError), np.errstate(all="ignore"):
        yours = panel(chart.draw(case.inputs, outputs))
    scenery = tuple(map(_layer, backdrop))
    return Picture("chart", phrase_of(chart.title), panel(expected), yours, scenery)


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
        kind = isinstance(drawing, Surface)
        return Layer("surface" if kind else "contours", Array.of(x), Array.of(y), z)
    pairs = np.array([x, y])
    if isinstance(drawing, Points):
        return Layer("points", *map(Array.of, pairs[:, :_MAX_LOOSE_POINTS]))
    if len(x) > _MAX_LINE_POINTS:  # Most are kept from the start, where a curve moves fastest.
        pairs = pairs[:, (np.linspace(0, 1, _MAX_LINE_POINTS) ** 2 * (len(x) - 1)).astype(int)]
    return Layer("line", *map(Array.of, pairs))
