"""Write to a terminal of any encoding, with colour only where it is wanted."""

import os
import re
import shutil
import sys

from grader.i18n import _

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
# Control characters, which could redraw the screen, and those that reorder text.
_CONTROLS = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    if sys.platform == "win32":
        import colorama

        colorama.just_fix_windows_console()


def size() -> tuple[int, int]:
    """Columns and lines. Python 3.10 gives zeros for a terminal that states none."""
    columns, lines = shutil.get_terminal_size()
    return columns or 80, lines or 24


def inert(text: str) -> str:
    """Someone else's text, with its control characters spelled out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def paint(text: str, style: str) -> str:
    wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    if not wanted or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m"


def printable_or(text: str, plain: str) -> str:
    """`text`, or `plain` on a console that lacks one of its characters."""
    try:
        text.encode(sys.stdout.encoding or "ascii")
    except UnicodeError:
        return plain
    return text


def tick(passed: bool) -> str:
    if passed:
        return paint(printable_or("✓", "+"), "green")
    return paint(printable_or("✗", "x"), "red")


def hints_text(hints: list[str], out_of: int) -> str:
    lines = [
        _("Hint {n} of {count}: ", n=n, count=out_of) + text for n, text in enumerate(hints, 1)
    ]
    return "\n".join(lines) or _("This level has no hints.")


def warn(message: str) -> None:
    print(inert(message), file=sys.stderr)


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[\d+m", "", text)
