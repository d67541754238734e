"""Grade the stored attempts of a served class that have no result, and that nobody waits for.

They come from a new version of a level, from a restart, or from an assignment that withholds its
results.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from grader.gradebook.records import Assignment, Student
from grader.gradebook.student_grades import StudentGrades
from grader.jobs.grading_queue import GradingQueue, Verdict
from grader.server.served_term import ServedTerm, TermState
from grader.store.load_grades import GradeLoader
from grader.store.locks import is_locked
from grader.term.pending import GradingRounds, PendingAttempt

# While the backlog waits for work that can change no grade, it looks this often for other work.
_LOOK_AGAIN_SECONDS = 1
# A fault may pass, as when a cluster gets a worker again.
_RETRY_AFTER_FAULT_SECONDS = 120


class Backlog:
    """Finds the attempts that need a result, and passes them to `request_verdict`.

    Only one thread may call `grade`.
    """

    def __init__(
        self,
        term: ServedTerm,
        queue: GradingQueue,
        request_verdict: Callable[[TermState, PendingAttempt], Future[Verdict]],
    ) -> None:
        self._term = term
        self._connections = term.connections
        self._queue = queue
        self._request_verdict = request_verdict
        # The state of the store when the whole class was last gone through.
        self._state_seen: tuple[int, ...] | None = None
        # When to go through it again in any case, since some work has met a fault.
        self._retry_at = math.inf
        # The students who have new attempts whose results are withheld, by their ids.
        self._to_grade_later: dict[int, Student] = {}
        self._lock = threading.Lock()
        # The attempts that can change no grade.
        self._not_urgent: deque[PendingAttempt] = deque()

    @property
    def has_seen_the_class(self) -> bool:
        """Whether every attempt that could change a grade has been sent for grading."""
        return self._state_seen is not None

    def add(self, student: Student) -> None:
        """Note that a student has a new attempt, whose whole grading nobody has asked for."""
        with self._lock:
            self._to_grade_later[student.id] = student

    def note_fault(self) -> None:
        """Note that some work got no result through a fault of the grader's, to try it again."""
        self._retry_at = min(self._retry_at, time.monotonic() + _RETRY_AFTER_FAULT_SECONDS)

    def grade(self) -> None:
        """Grade whatever is pending, a few at a time, unless a running batch is doing so.

        The attempts that can change a grade come first.
        """
        if is_locked(self._connections.folder, "batch"):
            return
        if time.monotonic() > self._retry_at:
            self._retry_at = math.inf
            self._state_seen = None
        if self._has_new_work():
            self._grade_urgent()
        self._grade_others()

    def _store_state(self, state: TermState) -> tuple[int, ...]:
        """Return a value that changes whenever stored attempts may come to need a result."""
        with self._connections.class_reader as store:
            return state.revision, store.overrides.last_id(), store.exams.newest_last_draft()

    def _has_new_work(self) -> bool:
        if self._to_grade_later:
            return True
        return self._store_state(self._term.state) != self._state_seen

    def _grade_urgent(self) -> None:
        """Grade the attempts that can change a grade, and note the others."""
        state = self._term.state
        store_state = self._store_state(state)
        is_known = store_state == self._state_seen
        with self._lock:
            students = list(self._to_grade_later.values())
            self._to_grade_later.clear()
        # If this is cut short, the next look goes through the whole class.
        self._state_seen = None
        if not is_known:
            self._not_urgent.clear()
            with self._connections.class_reader as store:
                students = GradeLoader(store, state.assignments).students_who_may_lack_results()

        rounds = GradingRounds(self._read_grades, students, state.assignments)
        running: set[Future[Verdict]] = set()
        while rounds.has_next:
            wait(running)
            for pending in rounds.next_round():
                if self._term.state is not state:
                    return  # The next look finds what the new state needs.
                while len(running) > self._queue.size:
                    running = wait(running, return_when=FIRST_COMPLETED).not_done
                running.add(self._request_verdict(state, pending))
        self._not_urgent.extend(rounds.left)
        self._state_seen = store_state

    def _grade_others(self) -> None:
        """Grade the attempts that can change no grade, until there is other work.

        They take at most half of the workers, and are never put in a queue ahead of a student.
        """
        most_running = max(1, self._queue.size // 2)
        running: set[Future[Verdict]] = set()
        while self._not_urgent:
            if len(running) >= most_running:
                running = wait(running, _LOOK_AGAIN_SECONDS, FIRST_COMPLETED).not_done
            self._queue.wait_for_idle_worker()
            state = self._term.state
            if self._queue.is_closed or self._has_new_work():
                return
            if is_locked(self._connections.folder, "batch"):
                return
            if len(running) < most_running:
                running.add(self._request_verdict(state, self._not_urgent.popleft()))

    def _read_grades(self, student: Student, assignments: Sequence[Assignment]) -> StudentGrades:
        with self._connections.class_reader as store:
            return GradeLoader(store, assignments).grades(student)
