"""Lay charts out as SVG geometry. The browser draws the words, so Chinese needs no font of ours."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from grader.author import Contours, Line, Mark, Points, Surface
from grader.values import Floats

# The plotting area, in the units of the template's viewBox.
LEFT, TOP, WIDTH, HEIGHT = 560, 120, 3320, 2300
_MAX_LINE_POINTS = 120
_MAX_LOOSE_POINTS = 2000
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


def _flat(values: object) -> Floats:
    return np.asarray(values, dtype=float).ravel()


class Frame:
    """Scales that hold `marks`. Whatever else is drawn in it is clipped to them."""

    def __init__(self, marks: list[Mark]) -> None:
        margin = 0 if any(isinstance(mark, Contours) for mark in marks) else 0.06
        self.x = Scale.around(np.hstack([[], *(_flat(mark.x) for mark in marks)]), margin)
        self.y = Scale.around(np.hstack([[], *(_flat(mark.y) for mark in marks)]), margin)
        heights = [_flat(mark.z) for mark in marks if isinstance(mark, Contours)]
        self.z = Scale.around(np.hstack([[], *heights]), 0)
        self.flat = not any(isinstance(mark, Surface) for mark in marks)

    @np.errstate(all="ignore")
    def holds(self, mark: Mark) -> bool:
        shares = [self.x.share(_flat(mark.x)), self.y.share(_flat(mark.y))]
        shares += [self.z.share(_flat(mark.z))] if isinstance(mark, Contours) else []
        return all((np.abs(share - 0.5) < 0.51).all() for share in shares)

    def pinned(self, mark: Mark) -> Mark:
        """The mark, with whatever lies outside moved to the edge."""
        return replace(mark, x=self.x.clip(_flat(mark.x)), y=self.y.clip(_flat(mark.y)))

    @np.errstate(all="ignore")
    def shapes(self, mark: Mark) -> list[Shape]:
        x, y = _flat(mark.x), _flat(mark.y)
        if isinstance(mark, Contours):
            z = np.asarray(mark.z, dtype=float).reshape(len(x), len(y))
            return self._surface(x, y, z) if isinstance(mark, Surface) else self._contours(x, y, z)
        if isinstance(mark, Line):
            return [Shape("line", self._path(*_thinned(x, y), "M{}"))]
        kind = "points" if isinstance(mark, Points) and len(x) > 1 else "spot"
        return [
            Shape(kind, self._path(x[:_MAX_LOOSE_POINTS], y[:_MAX_LOOSE_POINTS], "M{}h0", "h0M"))
        ]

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


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Fewer points, keeping most from the start, where a curve tends to move fastest."""
    if len(x) <= _MAX_LINE_POINTS:
        return x, y
    kept = (np.linspace(0, 1, _MAX_LINE_POINTS) ** 2 * (len(x) - 1)).astype(int)
    return x[kept], y[kept]


def _units(shares: Floats) -> Floats:
    return (shares * (WIDTH, -HEIGHT) + (LEFT, TOP + HEIGHT)).astype(int)
