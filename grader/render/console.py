"""Write to a terminal of any encoding. Text is made in pieces, and coloured last, by rich."""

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

# Some text, or some text and its style.
Piece = str | tuple[str, str]
# Control characters, which could redraw the screen, and those that reorder text.
_CONTROLS = "[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def escape_controls(text: object) -> str:
    """Someone else's text, with its control characters spelled out."""
    return re.sub(_CONTROLS, lambda match: ascii(match[0])[1:-1], str(text))


def plain(pieces: Iterable[Piece]) -> str:
    return escape_controls(
        "".join(piece if isinstance(piece, str) else piece[0] for piece in pieces)
    )


def styled(pieces: Iterable[Piece]) -> Text:
    from rich.text import Text

    return Text.assemble(
        *(
            escape_controls(p) if isinstance(p, str) else (escape_controls(p[0]), p[1])
            for p in pieces
        )
    )


def screen() -> Console:
    from rich.console import Console

    return Console(highlight=False)


def say(*pieces: Piece) -> None:
    """Loads rich, which takes as long as a grade does, only if there is colour to show."""
    if sys.stdout.isatty() and not all(isinstance(piece, str) for piece in pieces):
        screen().print(styled(pieces), soft_wrap=True)
    else:
        with unless_unread():
            print(plain(pieces), flush=True)


@contextmanager
def unless_unread() -> Iterator[None]:
    """Output may be piped into something like `head`, which has seen enough."""
    try:
        yield
    except OSError as error:
        closed = errno.EINVAL if sys.platform == "win32" else errno.EPIPE
        if error.errno not in (errno.EPIPE, closed) or error.filename:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def warn(message: object) -> None:
    print(escape_controls(message), file=sys.stderr)


def printable_or(text: str, substitute: str) -> str:
    """`text`, or its `substitute` on a console that lacks one of its characters."""
    try:
        text.encode(sys.stdout.encoding or "ascii")
    except UnicodeError:
        return substitute
    return text


def tick(passed: bool) -> Piece:
    return (printable_or("✓", "+"), "green") if passed else (printable_or("✗", "x"), "red")


def hints_text(hints: list[str], out_of: int) -> str:
    lines = [_("Hint {n} of {count}: ", n=n, count=out_of) + h for n, h in enumerate(hints, 1)]
    return "\n".join(lines) or _("This level has no hints.")
