"""Find the attempts that need a result and have none, and grade them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from itertools import groupby
from typing import NamedTuple

from msgspec import msgpack

from grader.gradebook.level_grade import LevelGrade
from grader.gradebook.partial_credit import CreditedAttempts
from grader.gradebook.records import Assignment, Attempt, Student, Summary, level_versions_of
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import MAX_SCORE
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


class PendingAttempt(NamedTuple):
    """An attempt that needs a result, and its student."""

    student: Student
    attempt: Attempt


class GradingRounds:
    """Puts pending attempts in rounds, so that the grades are known before all are graded.

    Most students end with a right answer, and no attempt can beat full marks. So the first round
    has each student's newest attempt at a level. Each further round has twice as many of the older
    ones, but only of the levels that still lack full marks.

    With `retry`, work that could not be graded before is included.
    """

    def __init__(
        self,
        grades_of: Callable[[Student, Sequence[Assignment]], StudentGrades],
        students: Iterable[Student],
        assignments: Sequence[Assignment],
        *,
        retry: bool = False,
    ) -> None:
        self._grades_of = grades_of
        self._retry = retry
        # The students who may need another round, each with the assignments that it is for.
        self._undecided = [(student, assignments) for student in students]
        self._attempts_per_level = 1
        # Work is named by its level and its files' hash, so that equal files are graded once.
        self._taken: set[tuple[str, str]] = set()
        self._left: dict[tuple[str, str], PendingAttempt] = {}

    @property
    def has_next(self) -> bool:
        """Whether there may be another round. It needs the stored results of the last one."""
        return bool(self._undecided)

    @property
    def left(self) -> list[PendingAttempt]:
        """The attempts that no round has had. After the last round, they can change no grade."""
        return list(self._left.values())

    def next_round(self) -> Iterator[PendingAttempt]:
        """Yield the attempts of the next round. A student is read only when their turn comes."""
        undecided = self._undecided
        self._undecided = []
        for student, assignments in undecided:
            yield from self._take_turn(student, assignments)
        self._attempts_per_level *= 2

    def _take_turn(
        self, student: Student, assignments: Sequence[Assignment]
    ) -> Iterator[PendingAttempt]:
        grades = self._grades_of(student, assignments)
        by_level: dict[str, list[Attempt]] = defaultdict(list)
        for attempt in grades.ungraded_attempts(retry=self._retry):
            work = attempt.level, attempt.files_hash
            if work not in self._taken:
                by_level[attempt.level].append(attempt)
                self._left[work] = PendingAttempt(student, attempt)

        undecided = {}
        for level, attempts in by_level.items():
            grade = grades.marks[level]
            chosen = _attempts_to_grade_now(grade, attempts, self._attempts_per_level)
            if 0 < len(chosen) < len(attempts):
                undecided[grade.assignment.id] = grade.assignment
            for attempt in chosen:
                self._taken.add((level, attempt.files_hash))
                yield self._left.pop((level, attempt.files_hash))
        if undecided:
            self._undecided.append((student, list(undecided.values())))


def _attempts_to_grade_now(grade: LevelGrade, pending: list[Attempt], count: int) -> list[Attempt]:
    """Return the newest `count` of a level's pending attempts, or none if it has full marks.

    Points and marks that a person gives belong to one attempt, which may be any. So such a level
    has all its attempts graded, and the oldest first.
    """
    oldest_first = sorted(pending, key=lambda attempt: attempt.number)
    is_adjusted = any(override.changes_the_score for override in grade.adjustments)
    if is_adjusted or grade.additions or isinstance(grade.history, CreditedAttempts):
        return oldest_first
    if grade.score == MAX_SCORE:
        return []
    return oldest_first[::-1][:count]


def grade_pending(
    store: Store,
    assignments: Sequence[Assignment],
    configs: Mapping[str, GraderConfig],
    workers: Workers,
    show_progress: ShowProgress,
    *,
    until_grades_are_known: bool = False,
) -> set[tuple[str, str]]:
    """Grade all that is pending, and return the level and the files' hash of each piece of work.

    The attempts that can change a grade come first. With `until_grades_are_known`, the others stay
    pending, and so the progress may end before its total.

    Each result is stored as it comes, so a run that is cut short loses nothing. The search for
    the faulty line is left pending, since it needs the classmates' results.
    """

    def grades_of(student: Student, wanted: Sequence[Assignment]) -> StudentGrades:
        return GradeLoader(store, wanted).grades(student)

    students = GradeLoader(store, assignments).students_who_may_lack_results(retry=True)
    rounds = GradingRounds(grades_of, students, assignments, retry=True)
    first_round = list(rounds.next_round())
    versions = level_versions_of(assignments)
    graded = set()

    def grade_and_save(pending: list[PendingAttempt]) -> Iterator[_Graded]:
        attempts = [one.attempt for one in pending]
        calls = _calls(store, attempts, configs, workers.tasks_per_call(len(attempts)))
        for results in map_unordered(workers.pool, _grade_all, calls, workers.max_in_flight):
            with store.transaction():
                for level, files_hash, summary, encoded_result in results:
                    store.results.save(versions[level], files_hash, summary, encoded_result)
                    graded.add((level, files_hash))
            yield from results

    def grade_in_rounds() -> Iterator[_Graded]:
        yield from grade_and_save(first_round)
        while rounds.has_next:
            yield from grade_and_save(list(rounds.next_round()))
        if not until_grades_are_known:
            yield from grade_and_save(rounds.left)

    for _graded in show_progress(grade_in_rounds(), len(first_round) + len(rounds.left)):
        pass  # The iterator does the work.
    return graded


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
