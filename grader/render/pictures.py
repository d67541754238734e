"""A report's pictures, student beside reference. What a level's reports share is drawn once."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup

from grader.author import Case, Chart, Contours, Line, Mark, Points
from grader.errors import GraderError
from grader.exam import Exam
from grader.i18n import _, local
from grader.render.charts import Frame
from grader.render.evidence import expected_value
from grader.result import Result, Shown
from grader.values import Axes, Figure, Floats, Value, numbers


@dataclass(frozen=True)
class Picture:
    title: str
    yours: Markup
    reference: Markup
    remark: str = ""


@dataclass(frozen=True)
class _Shared:
    frame: Frame
    backdrop: list[Mark]
    mark: Mark
    background: Markup
    reference: Markup


class Painter:
    def __init__(self, exam: Exam, macros: Any) -> None:
        self._exam = exam
        self._svg = macros
        self._shared: dict[tuple[Chart, int], _Shared] = {}
        self._reference_plots: dict[tuple[str, int], Markup] = {}

    def pictures(self, result: Result) -> Iterator[Picture]:
        for chart in self._exam.declaration.charts:
            shown = [shown for shown in result.details.shown if shown.case == chart.case]
            yield self._chart(chart, shown)
        for one in result.details.shown:
            case, expected = expected_value(self._exam, one)
            if isinstance(expected, Figure) and expected.axes:
                yield self._figure(case, one, expected)

    def _chart(self, chart: Chart, shown: list[Shown]) -> Picture:
        if not shown:
            raise GraderError(
                _(
                    "{path}: a chart names the case {name}, which is not a public case.",
                    path=self._exam.level.folder / "level.py",
                    name=repr(chart.case),
                )
            )
        case = expected_value(self._exam, shown[0])[0]
        key = chart, shown[0].solution
        if key not in self._shared:
            self._shared[key] = self._draw_shared(chart, case, shown)
        shared = self._shared[key]
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                mark = chart.draw(case.inputs, _blocks({s.output: s.actual for s in shown}))
            yours, remark = self._draw_yours(chart, shared, mark)
        except (KeyError, IndexError, ValueError, TypeError):
            # The chart was written for outputs of the right shape, and these are not.
            yours, remark = Markup(), _("Nothing to draw: the result is missing or misshapen.")
        return Picture(local(chart.title), yours, shared.reference, remark)

    def _draw_shared(self, chart: Chart, case: Case, shown: list[Shown]) -> _Shared:
        expected = _blocks({s.output: expected_value(self._exam, s)[1] for s in shown})
        backdrop = [chart.backdrop(case.inputs, expected)] if chart.backdrop else []
        mark = chart.draw(case.inputs, expected)
        frame = Frame([*backdrop, mark])
        background = self._background(chart, frame, backdrop)
        reference = self._svg.panel(local(chart.title), background, frame.shapes(mark), "reference")
        return _Shared(frame, backdrop, mark, background, reference)

    def _draw_yours(self, chart: Chart, shared: _Shared, mark: Mark) -> tuple[Markup, str]:
        frame, background, remark = shared.frame, shared.background, ""
        if not frame.holds(mark):
            if any(isinstance(behind, Contours) for behind in shared.backdrop):
                remark = _("Your result lies far outside. It is marked at the edge, on its side.")
                mark = frame.pinned(mark)
            else:
                remark = _("Mind the scale: your values go beyond the expected ones.")
                frame = Frame([*shared.backdrop, shared.mark, mark])
                background = self._background(chart, frame, shared.backdrop)
            if not all(np.isfinite(values).all() for values in vars(mark).values()):
                remark = _("Some of your values are NaN or infinite, and cannot be drawn.")
        return self._svg.panel(local(chart.title), background, frame.shapes(mark), "yours"), remark

    def _background(self, chart: Chart, frame: Frame, backdrop: list[Mark]) -> Markup:
        scenery = [shape for behind in backdrop for shape in frame.shapes(behind)]
        return Markup(
            self._svg.background(frame, local(chart.xlabel), local(chart.ylabel), scenery)
        )

    def _figure(self, case: Case, shown: Shown, expected: Figure) -> Picture:
        title, key = local(case.name), (case.name, shown.solution)
        if key not in self._reference_plots:
            self._reference_plots[key] = self._plot(title, expected.axes[-1], "reference")
        reference = self._reference_plots[key]
        if not isinstance(shown.actual, Figure) or not shown.actual.axes:
            return Picture(title, Markup(), reference, _("(nothing drawn)"))
        return Picture(title, self._plot(title, shown.actual.axes[-1], "yours"), reference)

    def _plot(self, title: str, axes: Axes, whose: str) -> Markup:
        marks: list[Mark] = [Points(*axes.points.array.T)]
        marks += [Line(*line.array.T) for line in axes.lines[:20]]
        marks += [Line([x, x], [0, top]) for x, top in axes.bars.array[:200]]
        frame = Frame(marks)
        background = self._svg.background(frame, axes.xlabel[:60], axes.ylabel[:60], [])
        shapes = [shape for mark in marks for shape in frame.shapes(mark)]
        legend = [label[:40] for label in axes.legend[:6]]
        return Markup(self._svg.panel(title, background, shapes, whose, legend))


def _blocks(values: dict[str, Value]) -> dict[str, Floats]:
    """The outputs that are numbers. A call's only output is known as `value`."""
    blocks = {name or "value": numbers(value) for name, value in values.items()}
    return {name: block for name, block in blocks.items() if block is not None}
