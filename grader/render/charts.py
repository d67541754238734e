"""Lay charts out as SVG geometry. The browser draws the words, so Chinese needs no font of ours."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from grader.grading.result import Layer
from grader.values import Array, Floats

# The plotting area, in the units of the template's viewBox.
LEFT, TOP, WIDTH, HEIGHT = 560, 120, 3320, 2300
_MAX_MESH = 14


@dataclass(frozen=True)
class Shape:
    """An SVG path. `kind` is its class: points, spot, line, contours or facet."""

    kind: str
    path: str
    shade: float = 0


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def around(cls, values: Floats, margin: float) -> Scale:
        finite = values[np.abs(values) < 1e300]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
        pad = (high - low) * margin if high - low > 1e-9 * max(1, abs(high)) else abs(high) / 10 + 1
        return cls(low - pad, high + pad)

    def share(self, values: Floats) -> Floats:
        return (values - self.low) / (self.high - self.low)

    def clip(self, values: Floats) -> Floats:
        inset = (self.high - self.low) / 30
        return np.clip(values, self.low + inset, self.high - inset)

    def ticks(self) -> list[tuple[float, str]]:
        """Round values, each with its share of the way along."""
        span = self.high - self.low
        unit = 10 ** math.floor(math.log10(span / 6))
        step = next(unit * size for size in (1, 2, 5, 10) if span / (unit * size) <= 6)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [((n * step - self.low) / span, _short(n * step)) for n in counts]


def _short(number: float) -> str:
    return f"{number / 1000:g}k" if 1e4 <= abs(number) < 1e7 else f"{number:.4g}".replace("+", "")


class Viewport:
    """Scales that hold `layers`. Whatever else is drawn in it is clipped to them."""

    def __init__(self, layers: list[Layer]) -> None:
        margin = 0 if any(layer.z.data for layer in layers) else 0.06
        self.x = Scale.around(np.hstack([layer.x.array for layer in layers]), margin)
        self.y = Scale.around(np.hstack([layer.y.array for layer in layers]), margin)
        self.z = Scale.around(np.hstack([layer.z.array.ravel() for layer in layers]), 0)
        self.flat = not any(layer.kind == "surface" for layer in layers)

    @np.errstate(all="ignore")
    def holds(self, layer: Layer) -> bool:
        axes = (self.x, layer.x), (self.y, layer.y), (self.z, layer.z)
        return all((np.abs(scale.share(values.array) - 0.5) < 0.51).all() for scale, values in axes)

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
        found = [np.asarray(line) for level in levels for line in lines.lines(level)][:100]
        return [
            Shape("contours", "".join(self._path(line[:, 0], line[:, 1], "M{}") for line in found))
        ]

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
