"""The teacher's pages."""

import time
from io import BytesIO

from flask import Blueprint, Response, abort, send_file

from grader.gradebook import spreadsheets
from grader.gradebook.class_statistics import Overview
from grader.gradebook.records import Attempt, Summary
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import Result
from grader.i18n import language
from grader.server.attempt_service import key_of, result_of
from grader.server.route_helpers import attempt_of, csrf_token, page, site

routes = Blueprint("teachers", __name__)
# A large class's page is costly, and every open tab asks for it again and again.
_FRESH_SECONDS_A_STUDENT = 0.005


def _class_page(template: str) -> str:
    served, hall, key = site(), site().hall, f"{template} {language.get()} {csrf_token()}"
    version, made, html = served.kept.get(key, (-1, 0, ""))
    is_recent = time.monotonic() - made < _FRESH_SECONDS_A_STUDENT * len(hall.rows)
    if version != (now := (hall.version, hall.similarity)) and not is_recent:
        version, overview = now, Overview(hall.book, now=True)
        html = page(
            template, book=hall.book, overview=overview, course=hall.course, similarity=now[1]
        )
        served.kept = {**dict([*served.kept.items()][-8:]), key: (version, time.monotonic(), html)}
    return html


@routes.get("/")
def overview() -> str:
    return _class_page("web/teacher.html")


@routes.get("/projector")
def projector() -> str:
    return _class_page("web/projector.html")


@routes.get("/grades.<any(csv, xlsx):suffix>")
def gradebook(suffix: str) -> Response:
    site().hall.refresh()
    table = spreadsheets.grades(site().hall.book)
    content = BytesIO(
        spreadsheets.as_csv(table) if suffix == "csv" else spreadsheets.as_xlsx(table)
    )
    return send_file(content, "application/octet-stream", True, f"grades.{suffix}")


@routes.get("/similar/<stem>.html")
def similar(stem: str) -> str:
    found = (one for one in site().hall.similarity.clusters if one.page == f"similar/{stem}.html")
    return page("similar.html", cluster=next(found, None) or abort(404), text_of=site().hall.text)


def _row(stem: str) -> StudentGrades:
    rows = (row for row in site().hall.book.rows if row.page == f"reports/{stem}.html")
    return next(rows, None) or abort(404)


@routes.get("/reports/<stem>.html")
def student(stem: str) -> str:
    row = _row(stem)
    unscored = [(attempt, row.summary_of(attempt)) for attempt in row.disputed_attempts]
    return _student_page(row, stem, site().hall.results(row), unscored)


@routes.get("/reports/<stem>/<int:number>")
def attempt(stem: str, number: int) -> str:
    row = _row(stem)
    shown = attempt_of(row, number)
    verdict = site().hall.ticket(key_of(row.person), shown).result()
    if result := result_of(verdict):
        return _student_page(row, stem, [result], [], number)
    return _student_page(row, stem, [], [(shown, verdict[0])], number)


def _student_page(
    row: StudentGrades,
    stem: str,
    results: list[Result],
    unscored: list[tuple[Attempt, Summary]],
    shown: int = 0,
) -> str:
    return page(
        "web/student.html",
        row=row,
        stem=stem,
        results=results,
        unscored=unscored,
        shown=shown,
        text_of=site().hall.text,
    )


@routes.post("/reports/<stem>/code")
def new_code(stem: str) -> str:
    person, codes = _row(stem).person, site().codes
    if not codes or key_of(person) not in site().hall.rows:
        abort(404)
    (code,) = codes.issue({key_of(person): person}).values()
    return page("web/new-code.html", person=person, code=code)
