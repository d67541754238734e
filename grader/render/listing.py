"""A student's code as highlighted lines of HTML."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

from markupsafe import Markup, escape
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType, is_token_subtype

from grader.grading.result import Result
from grader.render.console import inert
from grader.submission.outline import Outline

_STYLES = {Keyword: "k", String: "s", Comment: "c", Number: "n", Name.Function: "f"}
# Past this the lexer can take seconds, so the code is shown plain.
_MAX_HIGHLIGHTED = 20_000
_MAX_LINES = 3000


class CodeLine(NamedTuple):
    number: int
    html: Markup
    classes: str
    # What it is called: in a notebook, its cell and its number there.
    cell: int
    shown: int


def listing(result: Result) -> Iterator[CodeLine]:
    text = inert(result.source.text).rstrip()
    regions = {n for first, last in Outline(text).regions for n in range(first, last + 1)}
    faults = {finding.line for finding in result.findings if not finding.note}
    for number, html in enumerate(_highlighted(text).split("\n")[:_MAX_LINES], 1):
        classes = " ".join(c for c, at in (("region", regions), ("fault", faults)) if number in at)
        yield CodeLine(number, Markup(html), classes, *result.source.cell_of(number) or (0, number))


def _highlighted(text: str) -> str:
    """HTML in which no element spans a line end."""
    if len(text) > _MAX_HIGHLIGHTED:
        return str(escape(text))
    if '"""' in text or "'''" in text:
        return _lexed(text)
    # With no string spanning lines, each stands alone; and a class has most of them in common.
    return "\n".join(map(_lexed, text.split("\n")))


@lru_cache(500)
def _lexed(text: str) -> str:
    pieces = []
    for _start, token, piece in _lexer().get_tokens_unprocessed(text):
        html = str(escape(piece))
        if style := _style(token):
            html = "\n".join(f'<i class="{style}">{line}</i>' for line in html.split("\n"))
        pieces.append(html)
    return "".join(pieces)


@cache
def _lexer() -> PythonLexer:
    return PythonLexer()


@cache
def _style(token: _TokenType) -> str:
    return next((style for family, style in _STYLES.items() if is_token_subtype(token, family)), "")


@lru_cache(200)
def student_markdown(text: str) -> Markup:
    """A notebook's text cell. Its HTML, links and pictures stay text."""
    return Markup(_markdown().render(inert(text)))


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])
