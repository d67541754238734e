"""Read the plots that a student's code draws with matplotlib."""

import logging
from collections.abc import Callable
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.container import BarContainer

from grader.values import Array, Axes, Figure

# Every plot since `start_capture`, as it last looked, by matplotlib's own axes object. Plots are
# kept here because students close their figures after showing them.
_captured_plots: dict[Any, Axes] = {}


def draw_offscreen() -> None:
    """Make matplotlib draw without a window, and capture each plot before it is erased."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    plt.switch_backend("agg")
    for module, name in ((matplotlib, "use"), (plt, "show"), (plt, "pause")):
        setattr(module, name, lambda *args, **kwargs: None)
    for name in ("close", "clf", "cla"):
        setattr(plt, name, _capturing_first(getattr(plt, name)))


def start_capture() -> None:
    """Close all figures, and forget the plots of earlier cases."""
    plt.close("all")
    _captured_plots.clear()


def captured_figure() -> Figure:
    """Return every plot that was drawn since `start_capture`, as one figure."""
    _capture_open_figures()
    return Figure(list(_captured_plots.values()))


def _capturing_first(erase: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that captures the open figures, and then calls `erase`."""

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        _capture_open_figures()
        return erase(*args, **kwargs)

    return wrapper


def _capture_open_figures() -> None:
    for manager in matplotlib._pylab_helpers.Gcf.get_all_fig_managers():
        for axes in manager.canvas.figure.axes:
            plot = _read_plot(axes)
            if plot.lines or plot.points.data or plot.bars.data:
                _captured_plots[axes] = plot


def _read_plot(axes: Any) -> Axes:
    """Return the points, lines, bars and texts of one of matplotlib's axes objects."""
    scatters = [drawn for drawn in axes.collections if isinstance(drawn, PathCollection)]
    points = [scatter.get_offsets() for scatter in scatters]

    lines = []
    for line in axes.lines:
        # Other transforms belong to guides such as axhline, which are decoration.
        shows_data = line.get_transform() == axes.transData
        if not shows_data:
            continue
        if line.get_linestyle() != "None" and line.get_linewidth():
            lines.append(Array.of(line.get_xydata()))
        elif line.get_marker() not in ("None", "", " "):
            points.append(line.get_xydata())

    bar_ends = _bar_ends(axes)
    return Axes(
        points=Array.of(np.vstack([np.empty((0, 2)), *points])),
        lines=lines,
        xlabel=axes.get_xlabel().strip(),
        ylabel=axes.get_ylabel().strip(),
        title=axes.get_title(),
        legend=_legend_texts(axes),
        bars=Array.of(np.reshape(bar_ends, (-1, 2))),
    )


def _bar_ends(axes: Any) -> list[tuple[float, float]]:
    """Return the x and y of the middle of each bar's far end."""
    ends = []
    for container in axes.containers:
        if not isinstance(container, BarContainer):
            continue
        for bar in container:
            if container.orientation == "horizontal":
                ends.append((bar.get_x() + bar.get_width(), bar.get_y() + bar.get_height() / 2))
            else:
                ends.append((bar.get_x() + bar.get_width() / 2, bar.get_y() + bar.get_height()))
    return ends


def _legend_texts(axes: Any) -> list[str]:
    """Return the entries of the plot's own legend, and then those of its figure's legends."""
    texts = []
    for legend in [axes.get_legend(), *axes.figure.legends]:
        if legend:
            texts += [text.get_text() for text in legend.get_texts()]
    return texts
