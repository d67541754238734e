"""Work out the SVG geometry of a chart.

Text stays text, which the browser draws. So the grader needs no font of its own for Chinese.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from grader.grading.result import Layer
from grader.values import Array, Floats

# The plotting area, in the units of the template's viewBox.
LEFT = 640
TOP = 120
WIDTH = 3240
HEIGHT = 2300

# A value of this size or more is treated as infinite, because arithmetic on it could overflow.
_HUGE = 1e300
# A range that is narrower than this, relative to its values, is treated as a single value.
_MIN_RELATIVE_RANGE = 1e-9
_MAX_TICK_INTERVALS = 6

# These are fractions of the length of an axis.
_MARGIN = 0.06
_INVISIBLE_DIFFERENCE = 0.01
_MAX_DRAWN_DISTANCE = 50
# These are the same, but measured from the middle of the axis.
_VISIBLE_RADIUS = 0.51
_LABEL_RADIUS = 0.44

_MAX_LINES_PER_HEIGHT = 12
# A surface is drawn with at most this many rows and columns of points.
_MAX_MESH_SIZE = 14


@dataclass(frozen=True)
class Shape:
    """An SVG path, or a text label."""

    # The CSS class.
    kind: str
    # The path's data, or the label's position.
    path: str
    # How dark a facet of a surface is: about 0 at the bottom, and 1 at the top.
    shade: float = 0
    label: str = ""


@dataclass(frozen=True)
class Scale:
    """The range of one axis. On a logarithmic scale, `low` and `high` are powers of ten."""

    low: float
    high: float
    logarithmic: bool = False

    @classmethod
    def around(cls, values: Floats, margin: float, *, logarithmic: bool = False) -> Scale:
        """Return a scale that holds the finite values, plus `margin` of their range at each end."""
        if logarithmic:
            values = _signed_log(values)
        finite = values[np.abs(values) < _HUGE]
        low = float(finite.min()) if finite.size else 0.0
        high = float(finite.max()) if finite.size else 1.0

        if high - low > _MIN_RELATIVE_RANGE * max(1, abs(high)):
            padding = (high - low) * margin
        else:
            padding = abs(high) / 10 + 1
        return cls(low=low - padding, high=high + padding, logarithmic=logarithmic)

    def fraction(self, values: Floats) -> Floats:
        """Return how far along the axis each value lies: 0 at `low`, and 1 at `high`."""
        if self.logarithmic:
            values = _signed_log(values)
        return (values - self.low) / (self.high - self.low)

    def clip(self, values: Floats) -> Floats:
        """Return the values, with those near or beyond an end moved to just inside it."""
        inset = (self.high - self.low) / 30
        return np.clip(values, self.low + inset, self.high - inset)

    def ticks(self) -> list[tuple[float, str]]:
        """Return a tick for each round value: how far along the axis it lies, and its label."""
        span = self.high - self.low
        step = self._tick_step()
        first = math.ceil(self.low / step)
        last = math.floor(self.high / step)
        values = [multiple * step for multiple in range(first, last + 1)]
        label = _power_label if self.logarithmic else short
        return [((value - self.low) / span, label(value)) for value in values]

    def _tick_step(self) -> float:
        """Return the smallest round distance between ticks that does not give too many."""
        span = self.high - self.low
        unit: float = 10 ** math.floor(math.log10(span / _MAX_TICK_INTERVALS))
        if self.logarithmic:
            unit = max(unit, 1)
        steps = [unit * factor for factor in (1, 2, 5, 10)]
        return next(step for step in steps if span / step <= _MAX_TICK_INTERVALS)


def _signed_log(values: Floats) -> Floats:
    """Return a base 10 logarithm that also works for zero and for negative values."""
    return np.asarray(np.sign(values) * np.log10(1 + np.abs(values)))


def _power_label(exponent: float) -> str:
    """Return the label for a tick on a logarithmic scale, such as `1e3` or `-1e3`."""
    if not exponent:
        return "0"
    sign = "-" if exponent < 0 else ""
    return f"{sign}1e{abs(exponent):.0f}"


def short(number: float) -> str:
    """Return a number as text that is short enough to fit beside an axis."""
    if 1e4 <= abs(number) < 1e6:
        return f"{number / 1000:.4g}k"
    text = f"{number:.4g}" if 1e-3 <= abs(number) < 1e4 else f"{number:.2g}"
    return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


class Viewport:
    """The three scales that hold some layers. Anything else that is drawn is clipped to them."""

    def __init__(self, layers: list[Layer], *, logarithmic: bool = False) -> None:
        has_heights = any(layer.z.data for layer in layers)
        margin = 0 if has_heights else _MARGIN
        all_x = np.hstack([layer.x.array for layer in layers])
        all_y = np.hstack([layer.y.array for layer in layers])
        all_z = np.hstack([layer.z.array.ravel() for layer in layers])
        self.x = Scale.around(all_x, margin)
        self.y = Scale.around(all_y, margin, logarithmic=logarithmic)
        self.z = Scale.around(all_z, margin=0)
        # Whether the chart is drawn in two dimensions.
        self.flat = not any(layer.kind == "surface" for layer in layers)

    @np.errstate(all="ignore")
    def contains(self, layer: Layer) -> bool:
        """Return whether every point of a layer is visible."""
        for scale, values in ((self.x, layer.x), (self.y, layer.y), (self.z, layer.z)):
            distances_from_middle = np.abs(scale.fraction(values.array) - 0.5)
            if not (distances_from_middle < _VISIBLE_RADIUS).all():
                return False
        return True

    def look_alike(self, first: Layer, second: Layer) -> bool:
        """Return whether two layers differ too little for a reader to see."""
        return (
            _look_alike(self.x, first.x, second.x)
            and _look_alike(self.y, first.y, second.y)
            and _look_alike(self.z, first.z, second.z)
        )

    def pin_to_edge(self, layer: Layer) -> Layer:
        """Return the layer, with each point that lies outside moved to the edge."""
        x = self.x.clip(layer.x.array)
        y = self.y.clip(layer.y.array)
        return Layer(kind=layer.kind, x=Array.of(x), y=Array.of(y), z=layer.z)

    @np.errstate(all="ignore")
    def shapes(self, layers: Iterable[Layer]) -> list[Shape]:
        """Return the shapes that draw these layers, in the order to draw them."""
        shapes = []
        for layer in layers:
            shapes += self._layer_shapes(layer)
        return shapes

    def _layer_shapes(self, layer: Layer) -> list[Shape]:
        x = layer.x.array
        y = layer.y.array
        z = layer.z.array
        if layer.kind == "line":
            return [Shape(kind="line", path=self._line_path(x, y))]
        if layer.kind == "points":
            kind = "points" if len(x) > 1 else "spot"
            return [Shape(kind=kind, path=self._dots_path(x, y))]
        if layer.kind == "surface":
            return self._surface(x, y, z)
        return self._contours(x, y, z)

    def _line_path(self, x: Floats, y: Floats) -> str:
        points = self._path_points(x, y)
        if not points:
            return ""
        return "M" + " ".join(points)

    def _dots_path(self, x: Floats, y: Floats) -> str:
        """Return a path that has a line of length zero at each point, which shows as a dot."""
        return "".join([f"M{point}h0" for point in self._path_points(x, y)])

    def _path_points(self, x: Floats, y: Floats) -> list[str]:
        """Return each finite point as `x,y`, in SVG units."""
        fractions = self._fractions(x, y)
        fractions = fractions[np.isfinite(fractions).all(axis=1)]
        # Browsers drop huge numbers, so a far point is moved nearer, in the same direction.
        distances = np.abs(fractions).max(axis=1, keepdims=True, initial=0)
        fractions /= np.maximum(1, distances / _MAX_DRAWN_DISTANCE)
        return [f"{across},{down}" for across, down in _svg_units(fractions).tolist()]

    def _fractions(self, x: Floats, y: Floats) -> Floats:
        """Return a row for each point, with how far along the x and y axes it lies."""
        return np.column_stack([self.x.fraction(x), self.y.fraction(y)])

    def _contours(self, x: Floats, y: Floats, z: Floats) -> list[Shape]:
        from contourpy import contour_generator

        generator = contour_generator(x, y, np.ma.masked_invalid(z.T), line_type="Separate")
        # The heights are closer together near the lowest point, which is the interesting part.
        heights = self.z.low + (self.z.high - self.z.low) * np.geomspace(0.002, 0.8, 9)
        lines_by_height = {}
        for height in heights:
            lines = [np.asarray(line) for line in generator.lines(height)]
            if lines:
                lines_by_height[height] = lines[:_MAX_LINES_PER_HEIGHT]

        paths = []
        for lines in lines_by_height.values():
            paths += [self._line_path(line[:, 0], line[:, 1]) for line in lines]
        return [Shape(kind="contours", path="".join(paths)), *self._labels(lines_by_height)]

    def _labels(self, lines_by_height: dict[float, list[Floats]]) -> list[Shape]:
        """Return a label for every second height, placed on its longest contour line."""
        labels = []
        for index, height in enumerate(list(lines_by_height)[::2]):
            line = max(lines_by_height[height], key=len)
            points = self._fractions(line[:, 0], line[:, 1])
            inner_points = points[(np.abs(points - 0.5) < _LABEL_RADIUS).all(axis=1)]
            if len(inner_points) == 0:
                continue

            # Each label has its own vertical band of the picture, so that no two overlap.
            band_centre = 0.15 + 0.17 * index
            nearest = inner_points[np.argmin(np.abs(inner_points[:, 0] - band_centre))]
            position = "{} {}".format(*_svg_units(nearest))
            rounded_height = float(f"{height:.3g}")
            labels.append(Shape(kind="level", path=position, label=short(rounded_height)))
        return labels

    def _surface(self, x: Floats, y: Floats, z: Floats) -> list[Shape]:
        """Return the facets of a surface, as seen from above at an angle."""
        rows, columns = (_mesh_indexes(size) for size in z.shape)
        across, deep = np.meshgrid(
            self.x.fraction(x[rows]), self.y.fraction(y[columns]), indexing="ij"
        )
        up = np.clip(self.z.fraction(z[np.ix_(rows, columns)]), -0.2, 1.2)

        # Project the three dimensions onto the picture. chart.html draws axes that match.
        picture_x = 0.03 + 0.6 * across + 0.34 * deep
        picture_y = 0.16 - 0.14 * across + 0.3 * deep + 0.5 * up
        grid = np.dstack([picture_x, picture_y])

        facets = []
        # The far strips come first, so that the near ones cover them.
        for column in reversed(range(len(columns) - 1)):
            facets += _strip_facets(grid[:, column], grid[:, column + 1], up[:-1, column])
        return facets


def _look_alike(scale: Scale, first: Array, second: Array) -> bool:
    if first.shape != second.shape:
        return False
    return np.allclose(
        scale.fraction(first.array),
        scale.fraction(second.array),
        rtol=0,
        atol=_INVISIBLE_DIFFERENCE,
    )


def _mesh_indexes(size: int) -> list[int]:
    """Return evenly spread indexes into an axis of this size."""
    positions = np.linspace(0, size - 1, min(size, _MAX_MESH_SIZE))
    return [int(position) for position in positions]


def _strip_facets(near: Floats, far: Floats, shades: Floats) -> list[Shape]:
    """Return the four-sided facets between two lines of points. Only finite ones are included."""
    quads = np.stack([near[:-1], near[1:], far[1:], far[:-1]], axis=1)
    is_finite = np.isfinite(quads).all(axis=(1, 2))
    coordinates = _svg_units(quads[is_finite]).reshape(-1, 8).tolist()
    return [
        Shape(kind="facet", path="M{},{} {},{} {},{} {},{}z".format(*corners), shade=shade)
        for corners, shade in zip(coordinates, shades[is_finite].tolist(), strict=True)
    ]


def _svg_units(fractions: Floats) -> Floats:
    """Convert fractions of the axes to whole SVG units, in which y grows downwards."""
    return (fractions * (WIDTH, -HEIGHT) + (LEFT, TOP + HEIGHT)).astype(int)
