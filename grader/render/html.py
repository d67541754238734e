"""Render results as self-contained HTML pages, with Jinja templates."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup, escape

from grader.course.folders import bundled_folder
from grader.digests import digest, digest_of_files
from grader.files import cache_folder, files_in
from grader.grading.result import Result
from grader.i18n import LOCALE, _, language, verbatim
from grader.logs import get_logger
from grader.render import chart_geometry
from grader.render.chart_svg import ChartRenderer
from grader.render.code_listing import (
    file_listing,
    listing,
    marked_listing,
    quoted_line,
    student_markdown,
)
from grader.render.console import escape_controls
from grader.render.finding_names import finding_name
from grader.render.terminal import (
    automatic_part,
    case_status,
    output_remarks,
    score_text,
    status_word,
)

logger = get_logger(__name__)


class PageRenderer:
    """Renders templates. One in the course's templates/ replaces the bundled one of that name."""

    def __init__(self, course: Path | None = None) -> None:
        self._folders = [bundled_folder("templates")]
        if course:
            self._folders.insert(0, course / "templates")
        self._environment = _make_environment(self._folders)

        charts = ChartRenderer(self._environment.get_template("chart.html").module)
        self._environment.globals.update(pair=charts.render, live=False)

    def render(self, template: str, **context: object) -> str:
        """Return the named template, filled in with these variables."""
        return self._environment.get_template(template).render(**context)

    def report(
        self,
        results: Sequence[Result],
        student: object = None,
        markings: Mapping[str, object] | None = None,
    ) -> str:
        """Return one page for these results, with the student's grades at the top if given.

        A page for no single student shows the teacher's `markings`, which are by level.
        """
        return self.render("report.html", results=results, row=student, markings=markings or {})

    def fingerprint(self) -> str:
        """Return a digest that changes whenever the page for an unchanged result might change."""
        files = []
        for folder in (*self._folders, LOCALE):
            files += files_in(folder)
        return digest(language.get(), digest_of_files(files))


class _BestEffortCache(FileSystemBytecodeCache):
    """A cache of compiled templates that carries on if it cannot be written to."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        try:
            super().dump_bytecode(bucket)
        except OSError as error:
            logger.debug("Could not cache a compiled template: %s", error)


def _make_environment(folders: list[Path]) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(folders),
        bytecode_cache=_template_cache(),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    # A course's own templates may use these names, so they must not change.
    environment.globals.update(_=_, lang=language.get, status_word=status_word, area=chart_geometry)
    environment.globals.update(
        automatic_part=automatic_part, case_status=case_status, score_text=score_text
    )
    environment.globals.update(
        finding_name=finding_name, output_remarks=output_remarks, quoted_line=quoted_line
    )
    environment.filters.update(
        inert=escape_controls,
        prose=_backquotes_as_code,
        listing=listing,
        file_listing=file_listing,
        marked_listing=marked_listing,
        markdown=student_markdown,
        local=verbatim,
    )
    return environment


def _template_cache() -> _BestEffortCache | None:
    """Return the cache, if it can be made. Compiling templates takes longer than grading a file."""
    try:
        folder = cache_folder() / "templates"
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        logger.debug("Compiled templates will not be cached: %s", error)
        return None
    return _BestEffortCache(str(folder))


def _backquotes_as_code(message: object) -> Markup:
    """Return a message as HTML, with each `backquoted` part in a code element."""
    html = []
    for index, part in enumerate(escape(escape_controls(message)).split("`")):
        is_quoted = index % 2 == 1
        html.append(f"<code>{part}</code>" if is_quoted else part)
    return Markup("".join(html))
