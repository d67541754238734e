"""The teacher's pages. A `stem` is the file name of a page, without `.html`."""

from pathlib import PurePosixPath

from flask import Blueprint, Response, abort, g, request, url_for
from werkzeug.exceptions import NotFound

from grader.gradebook import dates, spreadsheets
from grader.gradebook.adjustments import ADJUSTMENTS_FILE
from grader.gradebook.attempt_policy import has_opened, withholds_results
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Assignment, Attempt
from grader.gradebook.student_figures import StuckStudent
from grader.gradebook.student_grades import StudentGrades
from grader.gradebook.to_mark import TO_MARK_FILE, to_mark_table
from grader.i18n import Phrase
from grader.server.board.board import opened_or_all
from grader.server.board.kept_grades import OutOfTime
from grader.server.board.waiting import page_deadline, waiting_page
from grader.server.lti.status import lms_notices
from grader.server.roles import STAFF, Role, open_to
from grader.server.route_helpers import current_site, current_term, render_page
from grader.server.staff.pages import download

routes = Blueprint("board", __name__)

# On the page of several assignments, each long list has at most this many entries.
_MAX_LISTED_FOR_SEVERAL = 20


@routes.get("/")
@open_to(*STAFF)
def overview() -> Response:
    """Show the results of the whole class, on one assignment or on all that have opened."""
    choices = current_term().assignments
    chosen = _chosen_assignment()
    shown = [chosen] if chosen else opened_or_all(choices)
    return _class_page("web/teacher.html", shown, choices, chosen)


@routes.get("/projector")
@open_to(*STAFF)
def projector() -> Response:
    """Show the class's progress, for a screen that the whole class sees."""
    opened = list(filter(has_opened, current_term().assignments))
    choices = [assignment for assignment in opened if not withholds_results(assignment)]
    chosen = _chosen_assignment()
    shown = [one for one in choices if not chosen or one.id == chosen.id]
    return _class_page("web/projector.html", shown, choices, chosen)


def _chosen_assignment() -> Assignment | None:
    """Return the assignment whose id is in the query, or None if the query has no id."""
    wanted = request.args.get("assignment")
    for assignment in current_term().assignments:
        if str(assignment.id) == wanted:
            return assignment
    if wanted:
        raise NotFound
    return None


def _class_page(
    template: str, shown: list[Assignment], choices: list[Assignment], chosen: Assignment | None
) -> Response:
    """Render a page about the `shown` assignments, or one that says that it is not ready."""
    site = current_site()
    view = site.class_view
    try:
        table = view.board.table(shown, is_teacher=g.role is Role.TEACHER, deadline=page_deadline())
    except OutOfTime:
        return waiting_page(choices, chosen)

    # This is read before the report, which may be replaced by a newer one meanwhile.
    similarity_is_current = view.similarity_is_current
    html = render_page(
        template,
        book=table.gradebook,
        overview=table.statistics,
        rows=table.rows,
        course=current_term().course,
        similarity=view.similarity,
        similarity_is_current=similarity_is_current,
        is_open=any(map(has_opened, shown)),
        left_out=[] if chosen else [one for one in choices if not has_opened(one)],
        exams=[one for one in ([chosen] if chosen else choices) if _is_exam(one)],
        still_stuck=list(filter(_may_still_work, table.statistics.stuck)),
        most_listed=_MAX_LISTED_FOR_SEVERAL if len(shown) > 1 else None,
        choices=choices,
        chosen=chosen,
        has_opened=has_opened,
        lms_notices=lms_notices(site.lti, site.term) if site.lti else [],
        cluster_notices=_cluster_notices(),
    )
    response = Response(html)
    response.add_etag()
    response.make_conditional(request)
    return response


def _cluster_notices() -> list[Phrase]:
    """Return what is wrong with the cluster that grades, if there is one."""
    cluster = current_site().attempts.queue.cluster
    if not cluster:
        return []
    # Only a server that has a cluster is sure to have Dask.
    from grader.jobs.dask_versions import VersionedCluster

    assert isinstance(cluster, VersionedCluster)
    return cluster.status.notices()


def _is_exam(assignment: Assignment) -> bool:
    return bool(assignment.policy.minutes) or withholds_results(assignment)


def _may_still_work(stuck: StuckStudent) -> bool:
    closes = stuck.row.marks[stuck.level].terms.closes
    return not closes or dates.now() <= closes


@routes.get("/grades.<any(csv, xlsx):suffix>")
@open_to(*STAFF)
def download_grades(suffix: str) -> Response:
    """Return the gradebook as a spreadsheet."""
    table = spreadsheets.grades_table(_gradebook_to_download())
    content = spreadsheets.as_csv(table) if suffix == "csv" else spreadsheets.as_xlsx(table)
    return download(content, f"grades.{suffix}")


@routes.get(f"/{TO_MARK_FILE}")
@open_to(*STAFF)
def download_answers_to_mark() -> Response:
    """Return the answers that wait for a mark, as lines for adjustments.csv."""
    with current_site().term.connections.reader as store:
        adjustments = store.folder / ADJUSTMENTS_FILE
    table = to_mark_table(_gradebook_to_download(), adjustments, _address_of)
    return download(spreadsheets.as_csv(table), TO_MARK_FILE)


def _gradebook_to_download() -> Gradebook:
    site = current_site()
    if site.term.adjustments_problem:
        abort(422, str(site.term.adjustments_problem))  # The grades would be out of date.
    return site.class_view.gradebook()


def _address_of(student: StudentGrades, attempt: Attempt) -> str:
    """Return the address of an attempt's own page, which newer work does not change."""
    stem = PurePosixPath(student.page).stem
    return current_site().address + url_for(
        "reports.attempt_report", stem=stem, number=attempt.number
    )


@routes.get("/similar/<stem>.html")
@open_to(*STAFF)
def similar_answers(stem: str) -> str:
    """Show one group of similar answers."""
    site = current_site()
    similarity = site.class_view.similarity
    for group in similarity.clusters:
        if group.page == f"similar/{stem}.html":
            return render_page(
                "similar.html",
                cluster=group,
                text_of=site.submission_text,
                compared_at=similarity.compared_at,
            )
    raise NotFound
