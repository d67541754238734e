"""A task's Markdown and formulas, for a terminal or a browser."""

import os
import re
import shutil
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path

from grader.files import cache_folder, digest, write_atomic
from grader.render.console import printable_or, screen, unless_unread

_FORMULA_OR_CODE = re.compile(
    r"```.*?```|`[^`\n]*`|\$\$(.+?)\$\$|\$(\S[^$\n]*?)(?<! )\$(?!\d)", re.DOTALL
)
_BEFORE_HANZI = r"(?<=[\u3001\u3002\u4e00-\u9fff\uff09-\uff1f])(?=[\u4e00-\u9fff])"
_SCRIPTS = {
    "_": dict(zip("0123456789=+-ijkmn", "₀₁₂₃₄₅₆₇₈₉₌₊₋ᵢⱼₖₘₙ", strict=True)),
    "^": dict(zip("0123456789+-imnT", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁱᵐⁿᵀ", strict=True)),
}


def print_task(markdown: str) -> None:
    """Kept for next time, since loading rich's Markdown takes longer than all the rest."""
    coloured, width = sys.stdout.isatty(), min(shutil.get_terminal_size().columns or 80, 100) - 1
    terminal = [coloured, width, sys.stdout.encoding, *map(os.getenv, ("TERM", "NO_COLOR"))]
    path = cache_folder() / "tasks" / digest(markdown, repr(terminal), Path(__file__).read_bytes())
    try:
        text = path.read_bytes().decode()
    except OSError:
        text = for_terminal(markdown, width)
        with suppress(OSError):
            write_atomic(path, text.encode())
    if coloured and sys.platform == "win32":  # An older console cannot read colour codes itself.
        from rich.text import Text

        screen().print(Text.from_ansi(text))
    else:
        with unless_unread():
            print(text, flush=True)


def for_terminal(markdown: str, width: int) -> str:
    """With colour codes, if the terminal takes them."""
    from rich.console import Console
    from rich.markdown import Markdown

    def convert(match: re.Match[str]) -> str:
        if not match.lastindex:
            return match[0]
        text = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", _plain_formula(match[1] or match[2]))
        return f"&nbsp;&nbsp;&nbsp;&nbsp;**{text}**" if match[1] else text

    # rich breaks lines only at spaces, so Chinese gets one of no width before each character.
    breakable = re.sub(_BEFORE_HANZI, "\x1f", _FORMULA_OR_CODE.sub(convert, markdown))
    console = Console(width=width, legacy_windows=False)
    with console.capture() as capture:
        console.print(Markdown(breakable, hyperlinks=False))
    text = re.sub(r"(?m) +$", "", capture.get().replace("\xa0", " ").replace("\x1f", "")).strip(
        "\n"
    )
    return "".join(printable_or(c, c if c.isalnum() else "-") for c in text)


def _plain_formula(latex: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    # The library writes 1/2m for a half of 1/m, which is the very slip that students make.
    latex = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", _fraction, latex)
    text = LatexNodes2Text(keep_braced_groups=True, strict_latex_spaces=False).latex_to_text(latex)
    text = re.sub(r"[←→≈≤≥·×]|(?<=[α-ω])=", r" \g<0> ", text)
    text = re.sub(r"([_^])(?:\{([^{}]*)\}|(\w))", _script, " ".join(text.split()))
    # On a console without Greek, θ is spelled out.
    return "".join(printable_or(c, unicodedata.name(c, "?").split()[-1].lower()) for c in text)


def _fraction(match: re.Match[str]) -> str:
    top, bottom = (p if re.fullmatch(r"\\\w+|\w|\d+", p) else f"({p})" for p in match.groups())
    return f"({top}/{bottom})"


def _script(match: re.Match[str]) -> str:
    sign, text = match[1], match[2] or match[3] or ""
    plain = sign + (text if len(text) == 1 else f"({text})")
    if not set(text) <= set(_SCRIPTS[sign]):
        return plain
    return printable_or("".join(_SCRIPTS[sign][character] for character in text), plain)


def as_html(markdown: str) -> str:
    """Formulas become MathML, which browsers typeset with no script or network."""
    from latex2mathml.converter import convert
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    def typeset(latex: str, options: dict[str, object]) -> str:
        return convert(latex, display="block" if options["display_mode"] else "inline")

    parser = MarkdownIt("js-default").use(dollarmath_plugin, renderer=typeset, allow_space=False)
    return str(parser.render(markdown))
