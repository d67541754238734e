"""Lay charts out as SVG geometry. The browser draws the words, so Chinese needs no font of ours."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from grader.grading.result import Layer
from grader.values import Array, Floats

# The plotting area, in the units of the template's viewBox.
LEFT, TOP, WIDTH, HEIGHT = 640, 120, 3240, 2300
_MAX_MESH = 14


@dataclass(frozen=True)
class Shape:
    """An SVG path, or a label and where it stands. `kind` is its class."""

    kind: str
    path: str
    shade: float = 0
    label: str = ""


@dataclass(frozen=True)
class Scale:
    """On a logarithmic one, `low` and `high` count digits."""

    low: float
    high: float
    logarithmic: bool = False

    @classmethod
    def around(cls, values: Floats, margin: float, logarithmic: bool = False) -> Scale:
        values = _digits(values) if logarithmic else values
        finite = values[np.abs(values) < 1e300]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
        pad = (high - low) * margin if high - low > 1e-9 * max(1, abs(high)) else abs(high) / 10 + 1
        return cls(low - pad, high + pad, logarithmic)

    def share(self, values: Floats) -> Floats:
        return ((_digits(values) if self.logarithmic else values) - self.low) / (
            self.high - self.low
        )

    def clip(self, values: Floats) -> Floats:
        inset = (self.high - self.low) / 30
        return np.clip(values, self.low + inset, self.high - inset)

    def ticks(self) -> list[tuple[float, str]]:
        """Round values, each with its share of the way along."""
        span = self.high - self.low
        unit = max(10 ** math.floor(math.log10(span / 6)), 1 if self.logarithmic else 0)
        step = next(unit * size for size in (1, 2, 5, 10) if span / (unit * size) <= 6)
        marks = [
            n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        ]
        label = _power if self.logarithmic else short
        return [((mark - self.low) / span, label(mark)) for mark in marks]


def _digits(values: Floats) -> Floats:
    return np.asarray(np.sign(values) * np.log10(1 + np.abs(values)))


def _power(digits: float) -> str:
    return f"{'-' * (digits < 0)}1e{abs(digits):.0f}" if digits else "0"


def short(number: float) -> str:
    """To fit beside an axis."""
    if 1e4 <= abs(number) < 1e6:
        return f"{number / 1000:.4g}k"
    text = f"{number:.4g}" if 1e-3 <= abs(number) < 1e4 else f"{number:.2g}"
    return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


class Viewport:
    """Scales that hold `layers`. Whatever else is drawn in it is clipped to them."""

    def __init__(self, layers: list[Layer], logarithmic: bool = False) -> None:
        margin = 0 if any(layer.z.data for layer in layers) else 0.06
        self.x = Scale.around(np.hstack([layer.x.array for layer in layers]), margin)
        self.y = Scale.around(np.hstack([layer.y.array for layer in layers]), margin, logarithmic)
        self.z = Scale.around(np.hstack([layer.z.array.ravel() for layer in layers]), 0)
        self.flat = not any(layer.kind == "surface" for layer in layers)

    @np.errstate(all="ignore")
    def holds(self, layer: Layer) -> bool:
        axes = (self.x, layer.x), (self.y, layer.y), (self.z, layer.z)
        return all((np.abs(scale.share(values.array) - 0.5) < 0.51).all() for scale, values in axes)

    def alike(self, one: Layer, other: Layer) -> bool:
        """Whether the eye could not tell them apart."""
        axes = (self.x, one.x, other.x), (self.y, one.y, other.y), (self.z, one.z, other.z)
        return all(
            a.shape == b.shape and np.allclose(scale.share(a.array), scale.share(b.array), 0, 0.01)
            for scale, a, b in axes
        )

    def pinned(self, layer: Layer) -> Layer:
        """The layer, with whatever lies outside moved to the edge."""
        x, y = self.x.clip(layer.x.array), self.y.clip(layer.y.array)
        return Layer(layer.kind, Array.of(x), Array.of(y), layer.z)

    @np.errstate(all="ignore")
    def shapes(self, layers: Iterable[Layer]) -> list[Shape]:
        return [shape for layer in layers for shape in self._shapes(layer)]

    def _shapes(self, layer: Layer) -> list[Shape]:
        x, y, z = layer.x.array, layer.y.array, layer.z.array
        if layer.kind == "line":
            return [Shape("line", self._path(x, y, "M{}"))]
        if layer.kind == "points":
            return [Shape("points" if len(x) > 1 else "spot", self._path(x, y, "M{}h0", "h0M"))]
        return self._surface(x, y, z) if layer.kind == "surface" else self._contours(x, y, z)

    def _path(self, x: Floats, y: Floats, template: str, between: str = " ") -> str:
        shares = np.column_stack([self.x.share(x), self.y.share(y)])
        shares = shares[np.isfinite(shares).all(axis=1)]
        # A far point is drawn nearer along the same bearing, since browsers drop huge numbers.
        shares /= np.maximum(1, np.abs(shares).max(axis=1, keepdims=True, initial=0) / 50)
        pairs = between.join([f"{across},{down}" for across, down in _units(shares).tolist()])
        return template.format(pairs) if pairs else ""

    def _contours(self, x: Floats, y: Floats, z: Floats) -> list[Shape]:
        from contourpy import contour_generator

        lines = contour_generator(x, y, np.ma.masked_invalid(z.T), line_type="Separate")
        # Closer together near the lowest point, where the interest lies.
        levels = self.z.low + (self.z.high - self.z.low) * np.geomspace(0.002, 0.8, 9)
        found = {level: list(map(np.asarray, lines.lines(level)))[:12] for level in levels}
        paths = [
            self._path(line[:, 0], line[:, 1], "M{}") for drawn in found.values() for line in drawn
        ]
        shapes = [Shape("contours", "".join(paths))]
        labelled = [(level, max(drawn, key=len)) for level, drawn in found.items() if drawn][::2]
        for turn, (level, line) in enumerate(labelled):
            # Each in its own band of the picture, so that no two overlap.
            shares = np.column_stack([self.x.share(line[:, 0]), self.y.share(line[:, 1])])
            inner = shares[(np.abs(shares - 0.5) < 0.44).all(axis=1)]
            if len(inner):
                spot = inner[np.argmin(np.abs(inner[:, 0] - (0.15 + 0.17 * turn)))]
                label = short(float(f"{level:.3g}"))
                shapes.append(Shape("level", "{} {}".format(*_units(spot)), label=label))
        return shapes

    def _surface(self, x: Floats, y: Floats, z: Floats) -> list[Shape]:
        rows, columns = (np.linspace(0, n - 1, min(n, _MAX_MESH)).astype(int) for n in z.shape)
        across, deep = np.meshgrid(self.x.share(x[rows]), self.y.share(y[columns]), indexing="ij")
        up = np.clip(self.z.share(z[np.ix_(rows, columns)]), -0.2, 1.2)
        grid = np.dstack(
            [0.03 + 0.6 * across + 0.34 * deep, 0.16 - 0.14 * across + 0.3 * deep + 0.5 * up]
        )
        shapes = []
        for j in reversed(range(len(columns) - 1)):  # Far strips first, so near ones cover them.
            quads = np.stack([grid[:-1, j], grid[1:, j], grid[1:, j + 1], grid[:-1, j + 1]], axis=1)
            whole = np.isfinite(quads).all(axis=(1, 2))
            corners = _units(quads[whole]).reshape(-1, 8).tolist()
            for quad, shade in zip(corners, up[:-1, j][whole].tolist(), strict=True):
                shapes.append(Shape("facet", "M{},{} {},{} {},{} {},{}z".format(*quad), shade))
        return shapes


def _units(shares: Floats) -> Floats:
    return (shares * (WIDTH, -HEIGHT) + (LEFT, TOP + HEIGHT)).astype(int)
