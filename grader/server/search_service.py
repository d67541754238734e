"""Search for the faulty lines of a served class, after the verdicts.

The store says which results await a search, so a restart loses none. A search starts in one of two
ways: someone asks for an attempt's findings, or the backlog finds a result that the class's pages
show. The two have different workers, so a student never waits behind a whole class, nor behind a
search on the hidden cases of an exam.
"""

import threading
from concurrent.futures import Executor

from grader.gradebook.records import Student, Summary
from grader.jobs.grading_queue import GradingQueue
from grader.jobs.line_search import run_search
from grader.logs import get_logger
from grader.server.served_term import ServedLevel, ServedTerm, TermState
from grader.store.load_grades import GradeLoader
from grader.store.locks import is_locked
from grader.term.pending_searches import pending_searches, with_line_search
from grader.term.search_jobs import SearchJobMaker, StoredResult

logger = get_logger(__name__)

# A request that waits holds one of the server's threads. Behind more searches than this, none does.
_MAX_QUEUE_TO_WAIT_FOR = 20


class SearchService:
    """Gives stored results their final findings, for all the server's threads."""

    def __init__(self, term: ServedTerm, queue: GradingQueue) -> None:
        self._term = term
        self._queue = queue
        # The lock of the connection `class_reader` guards it.
        self._jobs = SearchJobMaker()

        # What each user asked for last, in the order in which the users are served.
        self._asked: dict[str, StoredResult] = {}
        self._under_way: set[StoredResult] = set()
        # These keep their first findings until the server starts again.
        self._failed: set[StoredResult] = set()
        self._thread_count = 0
        # This guards those four, and is notified when a search ends.
        self._changed = threading.Condition()

        # The term, and each student's revision, when the backlog was last gone through.
        self._backlog_state: TermState | None = None
        self._backlog_revisions: dict[int, int] = {}

    def is_coming(self, served: ServedLevel, stored: StoredResult, summary: Summary) -> bool:
        """Say whether a search may still change the findings of a result with this summary."""
        is_wanted = summary.awaits_search and served.assignment.policy.line_search
        return is_wanted and stored not in self._failed

    def ask(self, user: str, stored: StoredResult, wait_seconds: float = 0) -> None:
        """Have a result searched soon, and wait for that for at most this long.

        It takes the place of the user's earlier request, unless that has begun.
        """
        with self._changed:
            if stored not in self._under_way:
                self._asked[user] = stored
                if self._thread_count < self._queue.search_size:
                    threading.Thread(target=self._search_asked, daemon=True).start()
                    self._thread_count += 1

            def has_ended() -> bool:
                return self._asked.get(user) != stored and stored not in self._under_way

            if len(self._asked) <= _MAX_QUEUE_TO_WAIT_FOR:
                self._changed.wait_for(has_ended, wait_seconds)

    def _search_asked(self) -> None:
        """Search what users have asked for, until nothing is left."""
        while True:
            self._queue.wait_for_idle_worker()
            with self._changed:
                if not self._asked:
                    self._thread_count -= 1
                    return
                stored = self._asked.pop(next(iter(self._asked)))
                is_claimed = self._claim(stored)
            if is_claimed:
                self._search(stored, self._queue.search_pool)

    def search_backlog(self) -> None:
        """Search the results that the class's pages show, unless a running batch is doing so."""
        state = self._term.state
        if is_locked(self._term.connections.folder, "batch"):
            return
        reader = self._term.connections.class_reader
        with reader as store:
            loader = GradeLoader(store, with_line_search(state.assignments))
            revisions = loader.revisions()
            students = self._students_to_look_at(state, loader, revisions)

        pending: set[StoredResult] = set()
        for student in students:
            with reader:
                pending.update(pending_searches(loader.grades(student), is_live=True))
        for stored in sorted(pending):
            self._queue.wait_for_idle_worker()
            if self._term.state is not state or self._queue.is_closed:
                return  # The next look finds what the new state needs.
            if self._claim(stored):
                self._search(stored, self._queue.slow_pool)
        self._backlog_state = state
        self._backlog_revisions = revisions

    def _students_to_look_at(
        self, state: TermState, loader: GradeLoader, revisions: dict[int, int]
    ) -> list[Student]:
        """Return the students who may have a search pending that the backlog has not seen."""
        if state is not self._backlog_state:
            return loader.students_who_may_await_search()
        seen = self._backlog_revisions
        changed = {one for one, revision in revisions.items() if revision != seen.get(one)}
        if not changed or not loader.assignments:
            return []
        return [student for student in loader.students() if student.id in changed]

    def _claim(self, stored: StoredResult) -> bool:
        """Mark a search as under way. Return False if it is so already, or has failed."""
        with self._changed:
            if stored in self._under_way or stored in self._failed:
                return False
            self._under_way.add(stored)
            return True

    def _search(self, stored: StoredResult, pool: Executor) -> None:
        """Do a search that has been claimed. If it fails, the result stays as it was."""
        try:
            self._search_and_save(stored, pool)
        except Exception:
            if not self._queue.is_closed:
                logger.exception("The search for a faulty line failed")
            with self._changed:
                self._failed.add(stored)
        finally:
            with self._changed:
                self._under_way.remove(stored)
                self._changed.notify_all()

    def _search_and_save(self, stored: StoredResult, pool: Executor) -> None:
        # The level or its policy may have changed since the search was asked for.
        served = self._term.state.levels.get(stored.level)
        if not served or served.version != abs(stored.version):
            return
        if not served.assignment.policy.line_search:
            return

        with self._term.connections.class_reader as store:
            job = self._jobs.job(store, stored, served.config)
        if job:
            searched = pool.submit(run_search, job).result()
            with self._term.connections.writer as store:
                store.results.save_searched(stored.version, stored.files_hash, *searched)
