"""Read what a student drew out of matplotlib."""

import logging
from collections.abc import Callable
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.container import BarContainer

from grader.values import Array, Axes, Figure

# Every plot since `begin`, as it last looked: students close their figures after showing them.
_drawn: dict[Any, Axes] = {}


def work_offscreen() -> None:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    plt.switch_backend("agg")
    for module, name in ((matplotlib, "use"), (plt, "show"), (plt, "pause")):
        setattr(module, name, lambda *args, **kwargs: None)
    for name in ("close", "clf", "cla"):
        setattr(plt, name, _looking_first(getattr(plt, name)))


def begin() -> None:
    plt.close("all")
    _drawn.clear()


def collect() -> Figure:
    _look()
    return Figure(list(_drawn.values()))


def _looking_first(erase: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        _look()
        return erase(*args, **kwargs)

    return wrapper


def _look() -> None:
    for manager in matplotlib._pylab_helpers.Gcf.get_all_fig_managers():
        for axes in manager.canvas.figure.axes:
            read = _read(axes)
            if read.lines or read.points.data or read.bars.data:
                _drawn[axes] = read


def _read(axes: Any) -> Axes:
    points = [c.get_offsets() for c in axes.collections if isinstance(c, PathCollection)]
    lines = []
    # Other transforms belong to guides such as axhline, which are decoration.
    for line in (line for line in axes.lines if line.get_transform() == axes.transData):
        if line.get_linestyle() != "None" and line.get_linewidth():
            lines.append(Array.of(line.get_xydata()))
        elif line.get_marker() not in ("None", "", " "):
            points.append(line.get_xydata())
    bars = [
        (bar.get_x() + bar.get_width(), bar.get_y() + bar.get_height() / 2)
        if group.orientation == "horizontal"
        else (bar.get_x() + bar.get_width() / 2, bar.get_y() + bar.get_height())
        for group in axes.containers
        if isinstance(group, BarContainer)
        for bar in group
    ]
    legends = filter(None, [axes.get_legend(), *axes.figure.legends])
    return Axes(
        points=Array.of(np.vstack([np.empty((0, 2)), *points])),
        lines=lines,
        xlabel=axes.get_xlabel().strip(),
        ylabel=axes.get_ylabel().strip(),
        title=axes.get_title(),
        legend=[text.get_text() for legend in legends for text in legend.get_texts()],
        bars=Array.of(np.reshape(bars, (-1, 2))),
    )
