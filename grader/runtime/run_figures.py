"""Send a run's matplotlib figures to the grader, as pictures."""

import io
import sys
from typing import Any

from grader.runtime.failures import replace_surrogates
from grader.runtime.run_messages import (
    MAX_DESCRIPTION_CHARACTERS,
    MAX_FIGURE_BYTES,
    MAX_FIGURE_PIXELS,
    MAX_FIGURES,
    Drawn,
    FigureLeftOut,
)
from grader.runtime.run_terminal import Terminal


class FigureSender:
    """Sends figures when the code shows them. Creating it replaces `plt.show`.

    The fork server has loaded matplotlib if the code mentions it. If it has not, figures are still
    sent at the end.
    """

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._sent_count = 0
        self._has_left_one_out = False

        pyplot: Any = sys.modules.get("matplotlib.pyplot")
        if pyplot:
            pyplot.show = lambda *_args, **_kwargs: self.show_open_figures()

    def show_open_figures(self) -> None:
        """Send every open figure, and close it, as a student would close its window."""
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        if not helpers:
            return
        managers = sorted(helpers.Gcf.get_all_fig_managers(), key=lambda manager: manager.num)
        try:
            for manager in managers:
                self._send(manager.canvas.figure)
        finally:
            helpers.Gcf.destroy_all()

    def _send(self, figure: Any) -> None:
        png = _png_within_limits(figure) if self._sent_count < MAX_FIGURES else None
        if png:
            self._sent_count += 1
            self._terminal.report(Drawn(png, _description(figure)))
        elif not self._has_left_one_out:
            self._has_left_one_out = True
            self._terminal.report(FigureLeftOut())


def _png_within_limits(figure: Any) -> bytes | None:
    """Return a figure as a PNG file, made smaller if need be, or None if that is not enough."""
    longest_inches = max(figure.get_size_inches())
    full_dpi = min(figure.dpi, MAX_FIGURE_PIXELS / longest_inches)
    for dpi in (full_dpi, full_dpi / 3):
        stream = io.BytesIO()
        figure.savefig(stream, format="png", dpi=dpi)
        if stream.tell() <= MAX_FIGURE_BYTES:
            return stream.getvalue()
    return None


def _description(figure: Any) -> str:
    """Return the figure's own words, for someone who cannot see it."""
    texts = [text.get_text() for text in figure.texts]
    for axes in figure.axes:
        texts += [axes.get_title(), axes.get_xlabel(), axes.get_ylabel()]
    description = ", ".join(dict.fromkeys(filter(None, texts)))
    return replace_surrogates(description[:MAX_DESCRIPTION_CHARACTERS])
