"""Typeset a notebook's text cells for the student's page, and find those that ask for an answer."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import escape
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from grader.course.folders import Level
from grader.submission.notebook_as_text import cells_of
from grader.submission.notebook_json import cell_kind_and_text, parse_notebook

if TYPE_CHECKING:
    import nh3

_PROMPT = re.compile(r"(?i)your (answer|response) here|在(此|这里).{0,6}(作答|回答|答案)")
_ATTACHMENT = re.compile(r"attachment:([^\s\"')]+)")
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MATH_TAGS = {
    "math", "menclose", "mfrac", "mi", "mn", "mo", "mover", "mpadded", "mphantom", "mroot", "mrow",
    "mspace", "msqrt", "mstyle", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr",
    "munder", "munderover",
}  # fmt: skip
_MATH_ATTRIBUTES = {
    "accent", "columnalign", "display", "displaystyle", "fence", "form", "linethickness",
    "mathvariant", "maxsize", "minsize", "stretchy", "width",
}  # fmt: skip
# One request typesets this much of a student's own text. The rest is shown as it was typed.
_MAX_TYPESET_CHARACTERS = 50_000


class TextCell(NamedTuple):
    """A text cell as the page shows it. One that `is_answer` is shown as a text box."""

    html: str
    is_answer: bool


class LevelNotebook(NamedTuple):
    """The text cells of a level's stub, by their texts. A level with no notebook has none."""

    text_cells: dict[str, TextCell]
    # Whether most of those cells are in task.md too, as after an import.
    has_the_task: bool
    has_questions: bool

    @classmethod
    def of(cls, level: Level) -> "LevelNotebook":
        """Return a level's notebook, in the current language."""
        if level.suffix != ".ipynb":
            return cls({}, has_the_task=False, has_questions=level.has_questions)
        stub = level.read_file("stub.ipynb")
        return _read_stub(stub, level.read_file("task.md"), has_questions=level.has_questions)

    def typeset(self, text_form: str) -> dict[str, TextCell]:
        """Return the student's own text cells. HTML in them stays text."""
        cells = {}
        size = 0
        for kind, text in cells_of(text_form):
            if kind == "markdown" and text not in self.text_cells:
                size += len(text)
                is_typeset = size <= _MAX_TYPESET_CHARACTERS
                html = _as_html(text, allows_html=False) if is_typeset else _as_plain(text)
                cells[text] = TextCell(html, is_answer=self.has_questions)
        return cells


def answers_as_html(texts: Iterable[str]) -> dict[str, str]:
    """Return a student's text cells for staff to read. HTML, links and pictures stay text."""
    html_by_text = {}
    size = 0
    for text in texts:
        size += len(text)
        html_by_text[text] = _as_plain(text)
        if size <= _MAX_TYPESET_CHARACTERS:
            html = _parser(allows_html=False, allows_links=False).render(text)
            html_by_text[text] = _cleaner().clean(html)
    return html_by_text


@lru_cache(50)
def _read_stub(stub: str, task: str, *, has_questions: bool) -> LevelNotebook:
    html_by_text = {}
    for cell in parse_notebook(stub)["cells"]:
        kind, text = cell_kind_and_text(cell)
        if kind == "markdown":
            with_pictures = _with_pictures(text, cell.get("attachments") or {})
            html_by_text[text] = _as_html(with_pictures, allows_html=True)

    in_task = {text for text in html_by_text if _is_in_task(text, task)}
    has_the_task = 2 * len(in_task) >= len(html_by_text) > 0
    cells = {}
    for text, html in html_by_text.items():
        # An import leaves only the prompts out of the task.
        is_prompt = text not in in_task and (has_the_task or bool(_PROMPT.search(text)))
        cells[text] = TextCell(html, is_answer=has_questions and is_prompt)
    return LevelNotebook(cells, has_the_task, has_questions)


def _is_in_task(text: str, task: str) -> bool:
    """Say whether a cell is a part of the task. That may lack a heading with nothing under it."""
    lines = [line.strip() for line in text.split("\n") if not line.startswith("#")]
    return all(line in task for line in lines if "attachment:" not in line)


def _with_pictures(text: str, attachments: dict[str, dict[str, str | list[str]]]) -> str:
    """Return a cell's text with its attached pictures in place of their names."""

    def as_address(link: re.Match[str]) -> str:
        for kind, content in attachments.get(link[1], {}).items():
            if kind in _PICTURE_TYPES:
                return f"data:{kind};base64,{''.join(''.join(content).split())}"
        return link[0]

    return _ATTACHMENT.sub(as_address, text)


def _as_plain(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"


def _as_html(text: str, *, allows_html: bool) -> str:
    return _cleaner().clean(_parser(allows_html=allows_html).render(text))


@cache
def _parser(*, allows_html: bool, allows_links: bool = True) -> MarkdownIt:
    parser = MarkdownIt("js-default", {"html": allows_html})
    if not allows_links:
        parser.disable(["link", "image", "autolink", "reference"])
    parser.use(dollarmath_plugin, renderer=_formula, double_inline=True, allow_digits=False)
    return parser.use(amsmath_plugin, renderer=lambda latex: _formula(latex, {"display_mode": 1}))


def _formula(latex: str, options: dict[str, object]) -> str:
    """Return a formula as MathML, or as it was typed if it cannot be read."""
    try:
        return convert(latex, display="block" if options["display_mode"] else "inline")
    except Exception:  # noqa: BLE001 (The library's errors have no common class.)
        return f"<code>{escape(latex)}</code>"


@cache
def _cleaner() -> "nh3.Cleaner":
    """Return what leaves only text, formulas and attached pictures in some HTML."""
    import nh3  # Only a notebook needs it, and it does not load under Wine 8.

    return nh3.Cleaner(
        tags=nh3.ALLOWED_TAGS | _MATH_TAGS,
        attributes=nh3.ALLOWED_ATTRIBUTES | dict.fromkeys(_MATH_TAGS, _MATH_ATTRIBUTES),
        attribute_filter=_without_other_hosts,
        url_schemes={"http", "https", "mailto", "data"},
    )


def _without_other_hosts(_tag: str, attribute: str, value: str) -> str | None:
    """Drop the address of a picture that is not attached, and a link to an attached file."""
    is_attached = value.startswith("data:")
    if attribute in ("src", "href") and is_attached != (attribute == "src"):
        return None
    return value
