"""Draw a result's pictures as SVG, with the student's panel beside the reference's."""

from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from grader.grading.result import Layer, Panel, Picture
from grader.i18n import _, language
from grader.logs import get_logger
from grader.render.chart_geometry import Viewport

logger = get_logger(__name__)

# A line of two 8-byte floats is straight. One with more data than that is a curve.
_STRAIGHT_LINE_BYTES = 16
# A curve that exceeds the expected values by this factor is drawn on a logarithmic scale.
_DIVERGENCE_FACTOR = 1000
_MAX_LAYERS_DESCRIBED = 4


class PanelPair(NamedTuple):
    """One picture as two SVG images, with a remark about the student's."""

    title: str
    yours: Markup
    reference: Markup
    remark: str = ""


class _Scene(NamedTuple):
    """A viewport, and the SVG of its axes and backdrop."""

    viewport: Viewport
    background: Markup


class ChartRenderer:
    """Draws pictures with the `macros` of chart.html.

    All students' reports share a reference panel, so each of those is drawn only once.
    """

    def __init__(self, macros: Any) -> None:
        self._macros = macros
        self._reference_panels: dict[object, tuple[_Scene, Markup]] = {}

    def render(self, picture: Picture) -> PanelPair | None:
        """Return a picture's panels, or None if drawing fails. The page is then made without it."""
        try:
            return self._draw_pair(picture)
        except (ArithmeticError, TypeError, ValueError):
            logger.warning("Could not draw the picture %s", picture.title, exc_info=True)
            return None

    def _draw_pair(self, picture: Picture) -> PanelPair:
        title = str(picture.title)
        scene, reference_svg = self._reference_panel(title, picture)
        panel = picture.yours
        if panel is None:
            remark = _missing_panel_remark(picture)
            return PanelPair(title=title, yours=Markup(), reference=reference_svg, remark=remark)

        remarks: list[str] = []
        viewport = scene.viewport
        if picture.kind == "figure":
            scene = self._scene(panel, backdrop=())
        elif not all(viewport.contains(layer) for layer in panel.layers):
            scene, panel, remarks = self._fit(picture, panel, scene)
        elif not picture.right and _panels_look_alike(viewport, panel, picture.expected):
            remarks = [_("Something is wrong in this case, but it does not show in this picture.")]

        return PanelPair(
            title=title,
            yours=self._draw_panel(title, scene, panel, "yours"),
            reference=reference_svg,
            remark=" ".join(remarks),
        )

    def _reference_panel(self, title: str, picture: Picture) -> tuple[_Scene, Markup]:
        key = (language.get(), title, picture.backdrop, picture.expected.layers)
        if key not in self._reference_panels:
            scene = self._scene(picture.expected, picture.backdrop)
            svg = self._draw_panel(title, scene, picture.expected, "reference")
            self._reference_panels[key] = (scene, svg)
        return self._reference_panels[key]

    def _fit(
        self, picture: Picture, panel: Panel, reference_scene: _Scene
    ) -> tuple[_Scene, Panel, list[str]]:
        """Return the scene, panel and remarks for a panel that goes beyond the reference's."""
        remarks = []
        if not all(_is_finite(layer) for layer in panel.layers):
            remarks.append(_("Some of your values are NaN or infinite, and cannot be drawn."))

        # A backdrop of contours or a surface covers a fixed area, so its scales cannot grow.
        if any(layer.z.data for layer in picture.backdrop):
            layers = tuple(reference_scene.viewport.pin_to_edge(layer) for layer in panel.layers)
            pinned = Panel(layers=layers, xlabel=panel.xlabel, ylabel=panel.ylabel)
            far_outside = _(
                "Your result is outside this picture. It is marked at the nearest edge."
            )
            return reference_scene, pinned, remarks or [far_outside]

        # On a linear scale, a curve that grows without bound looks flat until its last step.
        logarithmic = _diverges(panel, picture.expected)
        scene = self._scene(
            panel, picture.backdrop, also_fit=picture.expected.layers, logarithmic=logarithmic
        )
        if logarithmic:
            remarks.insert(
                0, _("Your values become very large, so your picture's scale is in powers of ten.")
            )
        elif not remarks:
            remarks.append(
                _(
                    "The two pictures have different scales, because your values go beyond the "
                    "expected ones."
                )
            )
        return scene, panel, remarks

    def _scene(
        self,
        panel: Panel,
        backdrop: tuple[Layer, ...],
        *,
        also_fit: tuple[Layer, ...] = (),
        logarithmic: bool = False,
    ) -> _Scene:
        """Return a scene for a panel. Its scales also hold `also_fit`, which is not drawn."""
        viewport = Viewport([*backdrop, *panel.layers, *also_fit], logarithmic=logarithmic)
        shapes = viewport.shapes(backdrop)
        background = self._macros.background(viewport, str(panel.xlabel), str(panel.ylabel), shapes)
        return _Scene(viewport, background)

    def _draw_panel(self, title: str, scene: _Scene, panel: Panel, css_class: str) -> Markup:
        shapes = scene.viewport.shapes(panel.layers)
        text = _text_alternative(title, panel, is_yours=css_class == "yours")
        return Markup(self._macros.panel(text, scene.background, shapes, css_class, panel.legend))


def _text_alternative(title: str, panel: Panel, *, is_yours: bool) -> str:
    """Describe a panel for a reader who cannot see it: whose it is, and what is drawn where."""
    whose = _("Yours") if is_yours else _("Expected")
    parts = [whose + _(": ") + title + _(". ").rstrip()]
    for layer in panel.layers[:_MAX_LAYERS_DESCRIBED]:
        x = layer.x.array.ravel()
        y = layer.y.array.ravel()
        if not x.size or not y.size:
            continue
        if layer.z.data:
            parts.append(_("Heights from {range}.", range=_range_text(layer.z.array)))
        elif layer.kind == "line":
            start = f"({x[0]:.4g}, {y[0]:.4g})"
            end = f"({x[-1]:.4g}, {y[-1]:.4g})"
            parts.append(_("A line from {start} to {end}.", start=start, end=end))
        else:
            ranges = {"x": _range_text(x), "y": _range_text(y)}
            parts.append(
                _("Points: {count}, with x from {x} and y from {y}.", count=x.size, **ranges)
            )
    return " ".join(parts)


def _range_text(values: Any) -> str:
    return _("{low} to {high}", low=f"{values.min():.4g}", high=f"{values.max():.4g}")


def _missing_panel_remark(picture: Picture) -> str:
    if picture.kind == "chart":
        return _("There is nothing to draw: your result is missing or has the wrong shape.")
    return _("(nothing drawn)")


def _panels_look_alike(viewport: Viewport, first: Panel, second: Panel) -> bool:
    return all(map(viewport.look_alike, first.layers, second.layers))


def _is_finite(layer: Layer) -> bool:
    return all(np.isfinite(values.array).all() for values in (layer.x, layer.y, layer.z))


def _diverges(panel: Panel, expected: Panel) -> bool:
    """Return whether one of the panel's curves grows far beyond the expected values."""
    expected_peak = max(np.abs(layer.y.array).max(initial=1) for layer in expected.layers)
    for layer in panel.layers:
        is_curve = layer.kind == "line" and len(layer.x.data) > _STRAIGHT_LINE_BYTES
        if is_curve and (np.abs(layer.y.array) > _DIVERGENCE_FACTOR * expected_peak).any():
            return True
    return False
