"""Render a task's Markdown and its LaTeX formulas, for a terminal or a browser."""

import os
import re
import shutil
import sys
import unicodedata
from pathlib import Path

from grader.digests import digest
from grader.files import cache_folder, write_atomic
from grader.render.console import ignore_closed_pipe, printable_or, rich_console

_DEFAULT_COLUMNS = 80
_MAX_COLUMNS = 100

# Code is matched too, so that a `$` in it does not start a formula.
_FORMULA_OR_CODE = re.compile(
    r"```.*?```|`[^`\n]*`|\$\$(?P<display>.+?)\$\$|\$(?P<inline>\S[^$\n]*?)(?<! )\$(?!\d)",
    re.DOTALL,
)
_ASCII_PUNCTUATION = r"[!-/:-@\[-`{-~]"
# The place before a Chinese character that follows another one, or follows Chinese punctuation.
_CHINESE_BREAK_POINT = r"(?<=[\u3001\u3002\u4e00-\u9fff\uff09-\uff1f])(?=[\u4e00-\u9fff])"
# rich counts this character as a space of no width.
_ZERO_WIDTH_SPACE = "\x1f"
_NO_BREAK_SPACE = "\xa0"
# Unicode's subscripts and superscripts, under the LaTeX sign for each kind.
_SMALL_CHARACTERS = {
    "_": dict(zip("0123456789=+-ijkmn", "₀₁₂₃₄₅₆₇₈₉₌₊₋ᵢⱼₖₘₙ", strict=True)),
    "^": dict(zip("0123456789+-imnT", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁱᵐⁿᵀ", strict=True)),
}


def print_task(markdown: str) -> None:
    """Print a task, formatted for this terminal."""
    is_terminal = sys.stdout.isatty()
    text = _cached_terminal_text(markdown, is_terminal=is_terminal)
    # An older Windows console cannot read colour codes itself, so rich interprets them.
    if is_terminal and sys.platform == "win32":
        from rich.text import Text

        rich_console().print(Text.from_ansi(text))
    else:
        with ignore_closed_pipe():
            print(text, flush=True)


def _cached_terminal_text(markdown: str, *, is_terminal: bool) -> str:
    """Return the formatted task, from the cache if possible.

    Loading rich's Markdown takes longer than all the rest of the command.
    """
    columns = shutil.get_terminal_size().columns or _DEFAULT_COLUMNS
    width = min(columns, _MAX_COLUMNS) - 1
    settings = [is_terminal, width, sys.stdout.encoding, os.getenv("TERM"), os.getenv("NO_COLOR")]
    # The key includes this file, so that a change to the formatting is not hidden by the cache.
    key = digest(markdown, repr(settings), Path(__file__).read_bytes())
    path = cache_folder() / "tasks" / key
    try:
        return path.read_bytes().decode()
    except OSError:
        pass  # The task is not in the cache yet.

    text = task_as_terminal_text(markdown, width)
    try:
        write_atomic(path, text.encode())
    except OSError as error:
        from grader.logs import get_logger

        get_logger(__name__).debug("Could not cache a formatted task: %s", error)
    return text


def task_as_terminal_text(markdown: str, width: int) -> str:
    """Return a task as text of this width, with colour codes if the terminal accepts them."""
    from rich.console import Console
    from rich.markdown import Markdown

    markdown = _FORMULA_OR_CODE.sub(_formula_as_markdown, markdown)
    # rich breaks lines only at spaces, and Chinese has none.
    markdown = re.sub(_CHINESE_BREAK_POINT, _ZERO_WIDTH_SPACE, markdown)

    console = Console(width=width, legacy_windows=False)
    with console.capture() as capture:
        console.print(Markdown(markdown, hyperlinks=False))

    text = capture.get().replace(_NO_BREAK_SPACE, " ").replace(_ZERO_WIDTH_SPACE, "")
    text = re.sub(r"(?m) +$", "", text).strip("\n")
    return "".join(map(_printable_or_dash, text))


def _printable_or_dash(character: str) -> str:
    """Return `-` for a symbol that the terminal cannot show, and any other character unchanged."""
    return character if character.isalnum() else printable_or(character, "-")


def _formula_as_markdown(match: re.Match[str]) -> str:
    """Return the Markdown to put in place of a match of `_FORMULA_OR_CODE`."""
    latex = match["display"] or match["inline"]
    if not latex:
        return match[0]  # The match is code, which stays as it is.
    escaped = re.sub(_ASCII_PUNCTUATION, r"\\\g<0>", _formula_as_text(latex))
    if match["display"]:
        return f"&nbsp;&nbsp;&nbsp;&nbsp;**{escaped}**"
    return escaped


def _formula_as_text(latex: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    # pylatexenc would write \frac{1}{2m} as 1/2m, which is exactly the mistake that students make.
    latex = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", _fraction_with_brackets, latex)
    text = LatexNodes2Text(keep_braced_groups=True, strict_latex_spaces=False).latex_to_text(latex)

    # Put exactly one space on each side of an operator.
    text = re.sub(r"[←→≈≤≥·×]|(?<=[α-ω])=", r" \g<0> ", text)
    text = " ".join(text.split())

    text = re.sub(r"([_^])(?:\{([^{}]*)\}|(\w))", _subscript_or_superscript, text)
    return "".join(map(_printable_or_name, text))


def _printable_or_name(character: str) -> str:
    """Return the character, or its name if the terminal cannot show it: `alpha` for α."""
    last_word = unicodedata.name(character, "?").split()[-1]
    return printable_or(character, last_word.lower())


def _fraction_with_brackets(match: re.Match[str]) -> str:
    numerator, denominator = match.groups()
    return f"({_bracket_if_compound(numerator)}/{_bracket_if_compound(denominator)})"


def _bracket_if_compound(latex: str) -> str:
    is_one_symbol = re.fullmatch(r"\\\w+|\w|\d+", latex)
    return latex if is_one_symbol else f"({latex})"


def _subscript_or_superscript(match: re.Match[str]) -> str:
    """Return `_{ij}` as `ᵢⱼ`, or as `_(ij)` if Unicode or the terminal lacks a character."""
    sign = match[1]
    text = match[2] or match[3] or ""
    fallback = f"{sign}{text}" if len(text) == 1 else f"{sign}({text})"

    small_characters = _SMALL_CHARACTERS[sign]
    if any(character not in small_characters for character in text):
        return fallback
    return printable_or("".join(small_characters[character] for character in text), fallback)


def task_as_html(markdown: str) -> str:
    """Return a task as HTML. Formulas become MathML, which needs no script and no network."""
    from latex2mathml.converter import convert
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    def typeset(latex: str, options: dict[str, object]) -> str:
        return convert(latex, display="block" if options["display_mode"] else "inline")

    parser = MarkdownIt("js-default").use(dollarmath_plugin, renderer=typeset, allow_space=False)
    return str(parser.render(markdown))
