"""Show a student's code as highlighted lines of HTML."""

import re
from collections.abc import Container, Iterator
from functools import cache, lru_cache
from keyword import kwlist
from typing import Any, NamedTuple

from markupsafe import Markup, escape

from grader.grading.result import Finding, Result
from grader.render.console import escape_controls
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source

# Pygments would take a tenth of the time of grading a class, so this pattern does the highlighting.
# A group's name is its CSS class: c is a comment, s a string, n a number, f a function's name and
# k a keyword. The last choice, which has no group, matches the characters that HTML must escape.
_TOKEN = re.compile(
    r"(?P<c>#.*)"
    r"|(?P<s>(?:\b[rbfRBF]{1,2})?(?:(?P<long>'''|\"\"\")(?s:[^\\]|\\.|\\\Z)*?(?:(?P=long)|\Z)"
    r"|(?P<short>['\"])(?:[^\\\n]|\\.|\\$)*?(?:(?P=short)|$)))"
    r"|(?P<n>\b\d[\w.]*)|(?<=def )(?P<f>\w+)"
    rf"|(?P<k>\b(?:{'|'.join(kwlist)})\b)|[<>&]",
    re.MULTILINE,
)
_MAX_LINES = 3000
_MAX_QUOTED_CHARACTERS = 200


class CodeLine(NamedTuple):
    """One line of a listing."""

    # The line's number in the whole text, from 1.
    number: int
    html: Markup
    # CSS classes, separated by spaces.
    classes: str
    # The number of the notebook's cell, or 0 in a script.
    cell: int
    # The line number that the reader sees. In a notebook, it starts again in each cell.
    shown: int


def listing(result: Result) -> Iterator[CodeLine]:
    """Yield the lines of the submission's main file."""
    mistake_lines = {finding.line for finding in result.findings if not finding.note}
    return file_listing(result.source, mistake_lines)


def file_listing(source: Source, mistake_lines: Container[int | None] = ()) -> Iterator[CodeLine]:
    """Yield a file's lines, with a CSS class on its regions and on its mistakes."""
    code = escape_controls(source.text).rstrip()
    region_lines: set[int] = set()
    for region in Outline(code).regions:
        region_lines.update(range(region.first, region.last + 1))

    for number, html in enumerate(_highlighted_lines(code), 1):
        classes = []
        if number in region_lines:
            classes.append("region")
        if number in mistake_lines:
            classes.append("fault")
        cell, shown = source.cell_of(number) or (0, number)
        yield CodeLine(
            number=number, html=Markup(html), classes=" ".join(classes), cell=cell, shown=shown
        )


def quoted_line(result: Result, finding: Finding) -> str:
    """Return the line of code that a finding is about, if it has one.

    A finding's own line is in the main file. Its message starts with a line of any other file.
    """
    source = result.source
    number = finding.line or 0
    for other in result.other_files:
        named = re.match(rf"{re.escape(other.file)}:([1-9]\d{{0,6}}):", finding.message)
        if named and not finding.line:
            source = other
            number = int(named[1])

    lines = source.text.split("\n")
    line = lines[number - 1].strip() if 1 <= number <= len(lines) else ""
    if len(line) > _MAX_QUOTED_CHARACTERS:
        line = line[:_MAX_QUOTED_CHARACTERS] + "…"
    return escape_controls(line)


def marked_listing(code: str, shared_lines: list[int]) -> Iterator[CodeLine]:
    """Yield an answer's lines, with a CSS class on those that it shares with a similar answer."""
    code = escape_controls(code).rstrip()
    for number, html in enumerate(_highlighted_lines(code), 1):
        classes = "shared" if number in shared_lines else ""
        yield CodeLine(number=number, html=Markup(html), classes=classes, cell=0, shown=number)


def _highlighted_lines(code: str) -> list[str]:
    return _TOKEN.sub(_token_html, code).split("\n")[:_MAX_LINES]


def _token_html(token: re.Match[str]) -> str:
    """Return a token's HTML. No element crosses a line end, so the HTML can be split into lines."""
    html = str(escape(token[0]))
    css_class = token.lastgroup
    if not css_class:
        return html
    return "\n".join(f'<i class="{css_class}">{line}</i>' for line in html.split("\n"))


@lru_cache(maxsize=200)
def student_markdown(text: str) -> Markup:
    """Return a notebook's text cell as HTML. Its own HTML, links and images stay plain text."""
    return Markup(_markdown_parser().render(escape_controls(text)))


@cache
def _markdown_parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])
