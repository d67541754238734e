"""A task's Markdown and formulas, for a terminal or a browser."""

import re
import textwrap
import unicodedata

from grader.render.console import paint, printable_or, size

_FORMULA_OR_CODE = re.compile(
    r"```.*?```|`[^`\n]*`|\$\$(.+?)\$\$|\$(\S[^$\n]*?)(?<! )\$(?!\d)", re.DOTALL
)
_SCRIPTS = {
    "_": dict(zip("0123456789=+-ijkmn", "₀₁₂₃₄₅₆₇₈₉₌₊₋ᵢⱼₖₘₙ", strict=True)),
    "^": dict(zip("0123456789+-imnT", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁱᵐⁿᵀ", strict=True)),
}


def for_terminal(markdown: str) -> str:
    def convert(match: re.Match[str]) -> str:
        if match[1]:
            return paint(f"    {_plain_formula(match[1])}", "cyan")
        return _plain_formula(match[2]) if match[2] else match[0]

    paragraphs = _FORMULA_OR_CODE.sub(convert, markdown).split("\n\n")
    text = (
        "\n\n".join(map(_refilled, paragraphs))
        if "```" not in markdown
        else "\n\n".join(paragraphs)
    )
    return re.sub(
        r"(?s:```.*?```)|`[^`\n]*`|^#+ (.*)|\*\*(\S.*?)\*\*",
        lambda match: paint(match[1] or match[2], "bold") if match.lastindex else match[0],
        text,
        flags=re.MULTILINE,
    ).strip()


def _refilled(paragraph: str) -> str:
    """Prose, broken again at the terminal's width. Chinese, lists and formulas stay as they are."""
    if re.search(r"(?m)^(\W\W|[-|]|\d+\. )|[\u4e00-\u9fff]", paragraph):
        return paragraph
    return textwrap.fill(paragraph, min(size()[0], 100) - 1)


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
