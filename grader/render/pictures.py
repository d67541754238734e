"""A result's pictures as SVG, student beside reference. What reports share is drawn once."""

from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from grader.grading.result import Layer, Panel, Picture
from grader.i18n import _, language
from grader.render.charts import Viewport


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

    def pair(self, picture: Picture) -> Pair:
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
        remark = ""
        if picture.kind == "figure":
            scene = self._scene(yours, ())
        elif not all(map(scene.viewport.holds, yours.layers)):
            scene, yours, remark = self._fitted(picture, yours, scene)
        return Pair(title, self._panel(title, scene, yours, "yours"), reference, remark)

    def _fitted(self, picture: Picture, yours: Panel, scene: _Scene) -> tuple[_Scene, Panel, str]:
        """For a panel that goes beyond the reference's."""
        drawn = [axis.array for layer in yours.layers for axis in (layer.x, layer.y, layer.z)]
        if any(behind.z.data for behind in picture.backdrop):
            remark = _("Your result lies far outside. It is marked at the edge, on its side.")
            pinned = tuple(map(scene.viewport.pinned, yours.layers))
            yours = Panel(pinned, yours.xlabel, yours.ylabel)
        else:
            remark = _("Mind the scale: your values go beyond the expected ones.")
            scene = self._scene(yours, picture.backdrop, *picture.expected.layers)
        if not all(np.isfinite(values).all() for values in drawn):
            remark = _("Some of your values are NaN or infinite, and cannot be drawn.")
        return scene, yours, remark

    def _scene(self, panel: Panel, backdrop: tuple[Layer, ...], *unseen: Layer) -> _Scene:
        viewport = Viewport([*backdrop, *panel.layers, *unseen])
        labels, scenery = (panel.xlabel, panel.ylabel), viewport.shapes(backdrop)
        return _Scene(viewport, self._svg.background(viewport, *map(str, labels), scenery))

    def _panel(self, title: str, scene: _Scene, panel: Panel, whose: str) -> Markup:
        shapes = scene.viewport.shapes(panel.layers)
        return Markup(self._svg.panel(title, scene.background, shapes, whose, panel.legend))
