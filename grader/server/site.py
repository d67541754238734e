"""All that a server serves, for a class or for a workspace."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import Result
from grader.render.html import PageRenderer
from grader.server.attempt_service import AttemptService
from grader.server.board.class_view import ClassView
from grader.server.exams.exam_service import ExamService
from grader.server.lti.service import LtiService
from grader.server.run_service import RunService
from grader.server.served_term import ServedTerm
from grader.server.sign_in_codes import SignInCodes
from grader.similarity.class_search import code_reader
from grader.store.load_grades import counted_results
from grader.store.server_database import ServerDatabase
from grader.student.drafts import Drafts


@dataclass
class Site:
    """The state that the routes share.

    A class has `codes`, `lti` and a `server_database`. A workspace has none, and its `secret` is
    also the token that its student signs in with.
    """

    term: ServedTerm
    attempts: AttemptService
    runs: RunService
    class_view: ClassView
    secret: str
    drafts_of: Callable[[str], Drafts]
    codes: SignInCodes | None = None
    server_database: ServerDatabase | None = None
    lti: LtiService | None = None
    read_only: bool = False
    # The address that a class's users open. Behind a proxy, a request does not show it.
    address: str = ""
    # A student's lock is held while one of their drafts is compared and written.
    draft_locks: dict[str, threading.Lock] = field(
        default_factory=lambda: defaultdict(threading.Lock)
    )

    @cached_property
    def exams(self) -> ExamService:
        """What starts and ends the students' timed exams."""
        return ExamService(self.term, self.drafts_of)

    @property
    def pages(self) -> PageRenderer:
        """The templates of the newest version of the course."""
        return self.term.state.pages

    def results(self, student: StudentGrades) -> list[Result]:
        """Return the results of the attempts that count for a student."""
        with self.term.connections.reader as store:
            return counted_results(store, student)

    def submission_text(self, files_hash: str) -> str:
        """Return the text of all the files of a stored submission."""
        with self.term.connections.reader as store:
            return code_reader(store)(files_hash)

    def stop_writing(self) -> None:
        """Write all of each database into its main file. Nothing more can be stored after this."""
        writer = self.term.connections.writer
        writer.lock.acquire()
        if self.server_database:
            self.server_database.flush()
        writer.unguarded.flush()
