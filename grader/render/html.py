"""Results as self-contained pages."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup, escape

from grader.course.folders import bundled
from grader.files import cache_folder, digest, files_in, fingerprint_of
from grader.grading.result import Result
from grader.i18n import LOCALE, _, language, verbatim
from grader.render import chart_geometry
from grader.render.chart_svg import Painter
from grader.render.code_listing import listing, marked_listing, student_markdown
from grader.render.console import escape_controls
from grader.render.terminal import status_word


class Pages:
    """Renders with the templates in a `course`'s folder, where it has any."""

    def __init__(self, course: Path | None = None) -> None:
        self._folders = [*([course / "templates"] if course else []), bundled("templates")]
        self._templates = _environment(self._folders)
        painter = Painter(self._templates.get_template("chart.html").module)
        self._templates.globals.update(pair=painter.pair, live=False)

    def render(self, template: str, **context: object) -> str:
        return self._templates.get_template(template).render(**context)

    def report(self, results: Sequence[Result], row: object = None) -> str:
        """One page for one or more levels' results, under a student's gradebook `row` if given."""
        return self.render("report.html", results=results, row=row)

    def fingerprint(self) -> str:
        """Changes whenever the page for an unchanged result might."""
        files = [file for folder in (*self._folders, LOCALE) for file in files_in(folder)]
        return digest(language.get(), fingerprint_of(files))


class _BestEffortCache(FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _environment(folders: list[Path]) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(folders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    with suppress(OSError):  # Compiling the templates takes longer than grading a file.
        (folder := cache_folder() / "templates").mkdir(parents=True, exist_ok=True)
        environment.bytecode_cache = _BestEffortCache(str(folder))
    environment.globals.update(_=_, lang=language.get, status_word=status_word, area=chart_geometry)
    environment.filters.update(
        inert=escape_controls,
        prose=_prose,
        listing=listing,
        marked_listing=marked_listing,
        markdown=student_markdown,
        local=verbatim,
    )
    return environment


def _prose(message: object) -> Markup:
    """A message with its `backquoted` parts as code."""
    parts = enumerate(escape(escape_controls(message)).split("`"))
    return Markup("".join(f"<code>{part}</code>" if n % 2 else part for n, part in parts))
