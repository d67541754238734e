"""All that a served class has to do with its LMS."""

from grader.lti.records import LmsUser
from grader.server.board.kept_grades import KeptGrades
from grader.server.lti.column_sync import ColumnSync
from grader.server.lti.grade_sender import GradeSender
from grader.server.lti.grade_watcher import GradeWatcher
from grader.server.lti.lms_poll import LmsPoll
from grader.server.lti.member_sync import MemberSync
from grader.server.lti.registered_lms import RegisteredLms
from grader.server.roles import TEACHER
from grader.server.served_term import ServedTerm

# A key that the LMS has withdrawn is accepted for at most this long, while the LMS can be reached.
_KEY_POLL_SECONDS = 300


class LtiService:
    """The parts that the LTI routes use."""

    def __init__(self, term: ServedTerm, kept_grades: KeptGrades) -> None:
        self._term = term
        self.lms = RegisteredLms(term)
        self.members = MemberSync(self.lms)
        self.columns = ColumnSync(self.lms, term)
        self.grades = GradeWatcher(self.lms, term, kept_grades)
        self.sender = GradeSender(self.lms, term, self.grades)
        self.keys = LmsPoll("Reading the LMS's keys", self._read_keys, _KEY_POLL_SECONDS)

    def _read_keys(self) -> None:
        if self.lms.state.platform:
            self.lms.connection().id_tokens.fetch_keys()

    def poll(self) -> None:
        """Start whichever readings of the LMS are due."""
        if self.lms.state.platform:
            self.keys.start_if_due()
        if self.lms.state.course:
            self.members.poll.start_if_due()
            self.columns.poll.start_if_due()

    def user_key(self, user: LmsUser) -> str | None:
        """Return whom a user's launch signs in as, if anyone."""
        state = self._term.state
        if user.role != "staff":
            return state.student_keys.get(user.student)
        if user.is_teacher:
            return TEACHER
        assistants = state.assistants.values()
        return next((one.key for one in assistants if one.id == user.assistant), None)

    def grant_of(self, subject: str) -> str | None:
        """Return what a session from this subject's launch must carry to go on."""
        user = self.lms.state.users.get(subject)
        return user.grant if user else None
