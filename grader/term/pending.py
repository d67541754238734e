"""Find the attempts that need a result and have none, and grade them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from itertools import groupby
from typing import NamedTuple

from msgspec import msgpack

from grader.gradebook.records import Assignment, Attempt, Student, Summary, level_versions_of
from grader.jobs.grade_and_summarize import grade_and_summarize
from grader.jobs.pool import map_unordered
from grader.jobs.worker import GraderConfig, Job
from grader.store.load_grades import GradeLoader
from grader.store.tables import Store

# In a large class, one call to a worker does several tasks. But there are always enough calls that
# no worker stands idle.
_MAX_TASKS_PER_CALL = 8
_MIN_CALLS_PER_WORKER = 16
_CALLS_IN_FLIGHT_PER_WORKER = 2
# A function that takes the attempts as they are graded, and their number, and passes them on.
ShowProgress = Callable[[Iterable[object], int], Iterable[object]]


class Workers(NamedTuple):
    """A pool of workers, and how many it has."""

    pool: Executor
    size: int

    @property
    def max_in_flight(self) -> int:
        """How many calls to have under way, so that no worker waits for its next."""
        return _CALLS_IN_FLIGHT_PER_WORKER * self.size

    def tasks_per_call(self, task_count: int) -> int:
        """Return how many of these tasks to send in one call."""
        share = task_count // (_MIN_CALLS_PER_WORKER * self.size)
        return max(1, min(_MAX_TASKS_PER_CALL, share))


class _Graded(NamedTuple):
    level: str
    files_hash: str
    summary: Summary
    encoded_result: bytes


def pending_attempts(
    loader: GradeLoader, students: Iterable[Student], *, retry: bool = False
) -> list[Attempt]:
    """Return these students' attempts that need a result, newest first. Equal files come once.

    With `retry`, work that could not be graded before is included.
    """
    pending = {}
    for student in students:
        for attempt in loader.grades(student).ungraded_attempts(retry=retry):
            pending[attempt.level, attempt.files_hash] = attempt
    return sorted(pending.values(), key=lambda attempt: -attempt.number)


def grade_pending(
    store: Store,
    assignments: Sequence[Assignment],
    configs: Mapping[str, GraderConfig],
    workers: Workers,
    show_progress: ShowProgress,
) -> set[tuple[str, str]]:
    """Grade all that is pending, and return the level and the files' hash of each piece of work.

    Each result is stored as it comes, so a run that is cut short loses nothing. The search for
    the faulty line is left pending, since it needs the classmates' results.
    """
    loader = GradeLoader(store, assignments)
    students = loader.students_who_may_lack_results(retry=True)
    pending = pending_attempts(loader, students, retry=True)
    versions = level_versions_of(assignments)

    def grade_and_save() -> Iterator[_Graded]:
        calls = _calls(store, pending, configs, workers.tasks_per_call(len(pending)))
        for results in map_unordered(workers.pool, _grade_all, calls, workers.max_in_flight):
            with store.transaction():
                for level, files_hash, summary, encoded_result in results:
                    store.results.save(versions[level], files_hash, summary, encoded_result)
            yield from results

    for _graded in show_progress(grade_and_save(), len(pending)):
        pass  # The iterator does the work.
    return {(attempt.level, attempt.files_hash) for attempt in pending}


def _calls(
    store: Store, pending: list[Attempt], configs: Mapping[str, GraderConfig], per_call: int
) -> Iterator[list[tuple[str, Job]]]:
    """Yield the jobs of each call, each with its files' hash. A call has one version of the course.

    The files are read from the store only when their call is about to be made.
    """
    seed = store.settings().seed
    in_order = sorted(pending, key=lambda attempt: (configs[attempt.level].course, attempt.number))
    for config, group in groupby(in_order, key=lambda attempt: configs[attempt.level]):
        attempts = list(group)
        for start in range(0, len(attempts), per_call):
            jobs = []
            for attempt in attempts[start : start + per_call]:
                submission = store.attempts.submission(attempt.files_hash)
                job = Job(config, attempt.level, submission, seed, with_line_search=False)
                jobs.append((attempt.files_hash, job))
            yield jobs


def _grade_all(jobs: list[tuple[str, Job]]) -> list[_Graded]:
    """Grade several jobs in a worker, one after another."""
    graded = []
    for files_hash, job in jobs:
        summary, result = grade_and_summarize(job)
        encoded_result = msgpack.encode(result) if result else b""
        graded.append(_Graded(job.level, files_hash, summary, encoded_result))
    return graded
