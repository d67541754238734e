"""Find the results that await the search for the faulty line, and search those of a whole class."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice

from grader.gradebook.records import Assignment
from grader.gradebook.student_grades import StudentGrades
from grader.jobs.line_search import Searched, run_search
from grader.jobs.worker import GraderConfig
from grader.logs import get_logger
from grader.store.load_grades import GradeLoader
from grader.store.tables import Store
from grader.term.pending import ShowProgress, Workers
from grader.term.search_jobs import SearchJobMaker, StoredResult

logger = get_logger(__name__)

# After this many failures in a row, the fault is the pool's and not an answer's.
_MAX_FAILURES_IN_A_ROW = 10


def with_line_search(assignments: Sequence[Assignment]) -> list[Assignment]:
    """Return the assignments that have the search turned on."""
    return [assignment for assignment in assignments if assignment.policy.line_search]


def pending_searches(student: StudentGrades, *, is_live: bool = False) -> Iterator[StoredResult]:
    """Yield a student's results that await a search, and that a report or the class page shows.

    Until a level is passed, a live page also shows the last attempt.
    """
    for level, grade in student.marks.items():
        shown = [grade.attempt, grade.newer]
        if is_live and grade.history and grade.summary and not grade.summary.passed:
            shown += grade.history.attempts[-1:]
        for attempt in filter(None, shown):
            summary = grade.summaries.get(attempt.files_hash)
            if summary and summary.awaits_search:
                version = grade.assignment.level_versions[level]
                yield StoredResult(level, version, attempt.files_hash)


def search_pending(
    store: Store,
    assignments: Sequence[Assignment],
    configs: Mapping[str, GraderConfig],
    workers: Workers,
    show_progress: ShowProgress,
) -> int:
    """Do a class's pending searches, and return how many of them could not be done.

    Each outcome is stored as it comes, so a run that is cut short loses nothing. A search that
    fails leaves its result as it was, and the next run tries it again.
    """
    loader = GradeLoader(store, with_line_search(assignments))
    pending: set[StoredResult] = set()
    for student in loader.students_who_may_await_search():
        pending.update(pending_searches(loader.grades(student)))
    if not pending:
        return 0

    # A worker keeps one version of the course, and the right answers are kept for a few levels.
    in_order = sorted(pending, key=lambda stored: (configs[stored.level].course, stored))
    done = show_progress(_search_and_save(store, in_order, configs, workers), len(pending))
    return len(pending) - sum(1 for _stored in done)


def _search_and_save(
    store: Store, pending: list[StoredResult], configs: Mapping[str, GraderConfig], workers: Workers
) -> Iterator[StoredResult]:
    """Yield each result once it has its final findings.

    A call has only one search, so an answer that kills its worker takes no other with it.
    """
    maker = SearchJobMaker()
    waiting = iter(pending)
    running: dict[Future[Searched], StoredResult] = {}
    failures_in_a_row = 0
    while failures_in_a_row < _MAX_FAILURES_IN_A_ROW:
        starting = list(islice(waiting, workers.max_in_flight - len(running)))
        if not starting and not running:
            return
        for stored in starting:
            job = maker.job(store, stored, configs[stored.level])
            if job:
                running[workers.pool.submit(run_search, job)] = stored
            else:
                yield stored  # A server has searched it meanwhile.

        for call in wait(running, return_when=FIRST_COMPLETED).done:
            stored = running.pop(call)
            error = call.exception()
            if error:
                logger.error("The search for a faulty line failed", exc_info=error)
                failures_in_a_row += 1
            else:
                store.results.save_searched(stored.version, stored.files_hash, *call.result())
                failures_in_a_row = 0
                yield stored
