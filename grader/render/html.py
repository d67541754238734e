"""Results as self-contained pages."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup, escape
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType, is_token_subtype

from grader.course import Course, bundled
from grader.exam import Exam
from grader.files import cache_folder, digest
from grader.i18n import _, language
from grader.markers import Outline
from grader.render import charts
from grader.render.console import inert
from grader.render.evidence import evidence
from grader.render.pictures import Painter
from grader.render.terminal import status_word
from grader.result import Result

_STYLES = {Keyword: "k", String: "s", Comment: "c", Number: "n", Name.Function: "f"}
# Past this the lexer can take seconds, so the code is shown plain.
_MAX_HIGHLIGHTED = 20_000
_MAX_LINES = 3000


@dataclass(frozen=True)
class CodeLine:
    number: int
    html: Markup
    classes: str


class Pages:
    """Renders with the course's own templates, where it has them."""

    def __init__(self, course: Course) -> None:
        self._templates = _environment(course)
        self._painters: dict[Exam, Painter] = {}

    def render(self, template: str, **context: object) -> str:
        return self._templates.get_template(template).render(**context)

    def report(self, graded: Sequence[tuple[Exam, Result]], row: object = None) -> str:
        """One page for one or more levels' results, under a student's gradebook `row` if given."""
        sections = [self._section(exam, result) for exam, result in graded]
        return self.render("report.html", sections=sections, row=row)

    def _section(self, exam: Exam, result: Result) -> dict[str, Any]:
        if exam not in self._painters:
            macros = self._templates.get_template("chart.html").module
            self._painters[exam] = Painter(exam, macros)
        return {
            "result": result,
            "title": exam.title,
            "evidence": {s.index: evidence(exam, result, s) for s in result.details.shown},
            "code": list(_code_lines(result)),
            "pictures": list(self._painters[exam].pictures(result)),
        }


def _template_folders(course: Course) -> list[Path]:
    return [course.root / "templates", bundled("templates")]


def looks(course: Course) -> str:
    """Changes whenever the page for an unchanged result might."""
    folders = [*_template_folders(course), Path(__file__).parent, course.root / "levels"]
    files = [file for folder in folders for file in sorted(folder.rglob("*.*"))]
    return digest(*(f.read_bytes() for f in files if f.is_file() and f.suffix != ".pyc"))


class _BestEffortCache(FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _environment(course: Course) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_template_folders(course)),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    with suppress(OSError):  # Compiling the templates takes longer than grading a file.
        (folder := cache_folder() / "templates").mkdir(parents=True, exist_ok=True)
        environment.bytecode_cache = _BestEffortCache(str(folder))
    environment.globals.update(_=_, lang=language.get, status_word=status_word, area=charts)
    environment.filters.update(inert=inert, prose=_prose)
    return environment


def _prose(message: str) -> Markup:
    """A message with its `backquoted` parts as code."""
    parts = enumerate(escape(inert(message)).split("`"))
    return Markup("".join(f"<code>{part}</code>" if n % 2 else part for n, part in parts))


def _code_lines(result: Result) -> Iterator[CodeLine]:
    text = inert(result.details.sources[0].text).rstrip()
    regions = {n for first, last in Outline(text).regions for n in range(first, last + 1)}
    faults = {finding.line for finding in result.findings if not finding.note}
    for number, html in enumerate(_highlighted(text).split("\n")[:_MAX_LINES], 1):
        classes = " ".join(c for c, at in (("region", regions), ("fault", faults)) if number in at)
        yield CodeLine(number, Markup(html), classes)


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
