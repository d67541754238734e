"""Write to a terminal of any encoding.

Text is built as a list of pieces, and the library rich colours them only when they are printed.
"""

from __future__ import annotations

import errno
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from grader.i18n import _

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

# A piece is some text, or a pair of some text and its rich style.
TextPiece = str | tuple[str, str]
# Control characters, which could redraw the screen, and characters that reorder text.
_CONTROLS = "[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def escape_controls(text: object) -> str:
    """Return untrusted text with its control characters written as escapes, such as `\\x1b`."""
    return re.sub(_CONTROLS, lambda match: ascii(match[0])[1:-1], str(text))


def plain_text(pieces: Iterable[TextPiece]) -> str:
    """Return the pieces as one string, without their styles."""
    texts = [piece if isinstance(piece, str) else piece[0] for piece in pieces]
    return escape_controls("".join(texts))


def styled_text(pieces: Iterable[TextPiece]) -> Text:
    """Return the pieces as one rich Text, with their styles."""
    from rich.text import Text

    return Text.assemble(*map(_escape_piece, pieces))


def _escape_piece(piece: TextPiece) -> TextPiece:
    if isinstance(piece, str):
        return escape_controls(piece)
    text, style = piece
    return escape_controls(text), style


def rich_console() -> Console:
    """Return a rich Console that writes to standard output."""
    from rich.console import Console

    return Console(highlight=False)


def say(*pieces: TextPiece) -> None:
    """Print the pieces and a line end.

    Loading rich takes as long as grading a file, so it is used only if there is colour to show.
    """
    has_styles = not all(isinstance(piece, str) for piece in pieces)
    if sys.stdout.isatty() and has_styles:
        rich_console().print(styled_text(pieces), soft_wrap=True)
    else:
        with ignore_closed_pipe():
            print(plain_text(pieces), flush=True)


@contextmanager
def ignore_closed_pipe() -> Iterator[None]:
    """Discard all further output if its reader has gone.

    That is not a failure: a program such as `head` closes the pipe when it has read enough.
    """
    try:
        yield
    except OSError as error:
        is_closed_pipe = error.errno == errno.EPIPE
        is_closed_windows_pipe = sys.platform == "win32" and error.errno == errno.EINVAL
        if error.filename or not (is_closed_pipe or is_closed_windows_pipe):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def warn(message: object) -> None:
    """Print a message to standard error."""
    print(escape_controls(message), file=sys.stderr)


def printable_or(text: str, substitute: str) -> str:
    """Return `text`, or `substitute` if the terminal's encoding lacks one of its characters."""
    try:
        text.encode(sys.stdout.encoding or "ascii")
    except UnicodeError:
        return substitute
    return text


def tick_or_cross(*, passed: bool) -> TextPiece:
    """Return a green tick or a red cross."""
    if passed:
        return printable_or("✓", "+"), "green"
    return printable_or("✗", "x"), "red"


def waiting_sign() -> TextPiece:
    """Return the sign of work that waits for the teacher, and so has neither a tick nor a cross."""
    return printable_or("…", "?"), "cyan"


def hints_text(hints: list[str], total: int) -> str:
    """Return these hints, numbered, as the first ones of a level that has `total` hints."""
    lines = []
    for number, hint in enumerate(hints, 1):
        lines.append(_("Hint {n} of {count}: ", n=number, count=total) + hint)
    return "\n".join(lines) or _("This level has no hints.")
