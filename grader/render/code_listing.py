"""A student's code as highlighted lines of HTML."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from keyword import kwlist
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from grader.grading.result import Result
from grader.render.console import escape_controls
from grader.submission.outline import Outline

# Pygments would take a tenth of a class's time. Each group is named for its style.
_TOKEN = re.compile(
    r"(?P<c>#.*)"
    r"|(?P<s>(?:\b[rbfRBF]{1,2})?(?:(?P<long>'''|\"\"\")(?s:[^\\]|\\.|\\\Z)*?(?:(?P=long)|\Z)"
    r"|(?P<short>['\"])(?:[^\\\n]|\\.|\\$)*?(?:(?P=short)|$)))"
    r"|(?P<n>\b\d[\w.]*)|(?<=def )(?P<f>\w+)"
    rf"|(?P<k>\b(?:{'|'.join(kwlist)})\b)|[<>&]",
    re.MULTILINE,
)
_MAX_LINES = 3000


class CodeLine(NamedTuple):
    number: int
    html: Markup
    classes: str
    # What it is called: in a notebook, its cell and its number there.
    cell: int
    shown: int


def listing(result: Result) -> Iterator[CodeLine]:
    text = escape_controls(result.source.text).rstrip()
    regions = {n for first, last in Outline(text).regions for n in range(first, last + 1)}
    faults = {finding.line for finding in result.findings if not finding.note}
    for number, html in enumerate(_highlighted(text).split("\n")[:_MAX_LINES], 1):
        classes = " ".join(c for c, at in (("region", regions), ("fault", faults)) if number in at)
        yield CodeLine(number, Markup(html), classes, *result.source.cell_of(number) or (0, number))


def marked_listing(text: str, marked: list[int]) -> Iterator[CodeLine]:
    for number, html in enumerate(
        _highlighted(escape_controls(text).rstrip()).split("\n")[:_MAX_LINES], 1
    ):
        yield CodeLine(number, Markup(html), "shared" * (number in marked), 0, number)


def _highlighted(text: str) -> str:
    """HTML in which no element spans a line end."""

    def styled(token: re.Match[str]) -> str:
        html, style = str(escape(token[0])), token.lastgroup
        lines = (f'<i class="{style}">{line}</i>' for line in html.split("\n"))
        return "\n".join(lines) if style else html

    return _TOKEN.sub(styled, text)


@lru_cache(200)
def student_markdown(text: str) -> Markup:
    """A notebook's text cell. Its HTML, links and pictures stay text."""
    return Markup(_markdown().render(escape_controls(text)))


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])
