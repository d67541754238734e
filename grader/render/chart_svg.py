"""A result's pictures as SVG, student beside reference. What reports share is drawn once."""

from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from grader.grading.result import Layer, Panel, Picture
from grader.i18n import _, language
from grader.render.chart_geometry import Viewport


class Pair(NamedTuple):
    title: str
    yours: Markup
    reference: Markup
    remark: str = ""


class _Scene(NamedTuple):
    viewport: Viewport
    background: Markup


class Painter:
    """`macros` are those of chart.html."""

    def __init__(self, macros: Any) -> None:
        self._svg = macros
        self._expected: dict[object, tuple[_Scene, Markup]] = {}

    def pair(self, picture: Picture) -> Pair | None:
        """None if it cannot be drawn, which is no reason to lose the page."""
        try:
            return self._pair(picture)
        except (ArithmeticError, TypeError, ValueError):
            return None

    def _pair(self, picture: Picture) -> Pair:
        title, expected, yours = str(picture.title), picture.expected, picture.yours
        key = language.get(), title, picture.backdrop, expected.layers
        if key not in self._expected:
            scene = self._scene(expected, picture.backdrop)
            self._expected[key] = scene, self._panel(title, scene, expected, "reference")
        scene, reference = self._expected[key]
        if yours is None:
            missing = _("Nothing to draw: the result is missing or misshapen.")
            remark = missing if picture.kind == "chart" else _("(nothing drawn)")
            return Pair(title, Markup(), reference, remark)
        remarks: list[str] = []
        if picture.kind == "figure":
            scene = self._scene(yours, ())
        elif not all(map(scene.viewport.holds, yours.layers)):
            scene, yours, remarks = self._fitted(picture, yours, scene)
        elif not picture.right and all(map(scene.viewport.alike, yours.layers, expected.layers)):
            remarks = [_("What is wrong does not show in this picture.")]
        return Pair(title, self._panel(title, scene, yours, "yours"), reference, " ".join(remarks))

    def _fitted(
        self, picture: Picture, yours: Panel, scene: _Scene
    ) -> tuple[_Scene, Panel, list[str]]:
        """For a panel that goes beyond the reference's."""
        drawn = [axis.array for layer in yours.layers for axis in (layer.x, layer.y, layer.z)]
        lost = [_("Some of your values are NaN or infinite, and cannot be drawn.")]
        lost *= not all(np.isfinite(values).all() for values in drawn)
        if any(behind.z.data for behind in picture.backdrop):
            pinned = tuple(map(scene.viewport.pinned, yours.layers))
            far = _("Your result lies far outside. It is marked at the edge, on its side.")
            return scene, Panel(pinned, yours.xlabel, yours.ylabel), lost or [far]
        # On an even scale, a curve that grows without bound lies flat until its last step.
        curves = [
            layer for layer in yours.layers if layer.kind == "line" and len(layer.x.data) > 16
        ]
        peak = max(np.abs(layer.y.array).max(initial=1) for layer in picture.expected.layers)
        if any((np.abs(curve.y.array) > 1000 * peak).any() for curve in curves):
            scene = self._scene(yours, picture.backdrop, *picture.expected.layers, logarithmic=True)
            return scene, yours, [_("Yours shoots up: its scale counts powers of ten."), *lost]
        scene = self._scene(yours, picture.backdrop, *picture.expected.layers)
        return scene, yours, lost or [_("Mind the scale: your values go beyond the expected ones.")]

    def _scene(
        self, panel: Panel, backdrop: tuple[Layer, ...], *unseen: Layer, logarithmic: bool = False
    ) -> _Scene:
        viewport = Viewport([*backdrop, *panel.layers, *unseen], logarithmic)
        labels, scenery = (panel.xlabel, panel.ylabel), viewport.shapes(backdrop)
        return _Scene(viewport, self._svg.background(viewport, *map(str, labels), scenery))

    def _panel(self, title: str, scene: _Scene, panel: Panel, whose: str) -> Markup:
        shapes = scene.viewport.shapes(panel.layers)
        return Markup(self._svg.panel(title, scene.background, shapes, whose, panel.legend))
