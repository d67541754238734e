"""Send the outbox to the LMS, and try again what fails."""

import time
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from grader.i18n import Phrase, Wording, joined, phrase
from grader.logs import RepeatedTaskLog, get_logger
from grader.lti.errors import LmsError, LmsUnavailable
from grader.lti.records import OutboxEntry
from grader.server.lti.grade_watcher import GradeWatcher
from grader.server.lti.registered_lms import RegisteredLms
from grader.server.served_term import ServedTerm

logger = get_logger(__name__)

_SENT_AT_ONCE = 4
# The wait doubles after each failure, up to one of these.
_MAX_WAIT_FOR_LMS_SECONDS = 30
_MAX_WAIT_AFTER_REFUSAL_SECONDS = 300
_MAX_DOUBLINGS = 16


class GradeSender:
    """Sends scores in the order of the outbox. One thread calls `send_due`, and no request does."""

    def __init__(self, lms: RegisteredLms, term: ServedTerm, watcher: GradeWatcher) -> None:
        self._lms = lms
        self._connections = term.connections
        self._watcher = watcher
        self._threads = ThreadPoolExecutor(_SENT_AT_ONCE)
        self._log = RepeatedTaskLog(logger, "Reaching the LMS's gradebook")
        self._failures_in_a_row = 0
        self._resume_at = 0.0
        # Why nothing can be sent now, if that is so.
        self.outage: Wording = ""

    def send_due(self) -> None:
        """Send each score that is due, until the LMS turns out to be unavailable."""
        if not self._lms.state.columns:
            return
        self._watcher.refresh()
        with self._connections.class_reader as store:
            due = store.outbox.unsent(due_by=time.time())

        for start in range(0, len(due), _SENT_AT_ONCE):
            if time.monotonic() < self._resume_at:
                return
            entries = list(filter(self.is_wanted, due[start : start + _SENT_AT_ONCE]))
            if entries:
                self._send_together(entries)

    def _send_together(self, entries: list[OutboxEntry]) -> None:
        try:
            self._lms.connection().services.prepare_to_post()
        except LmsError as error:
            self._record(entries, [error] * len(entries))
            return
        # A grade may have been changed or withheld during the last call.
        self._watcher.refresh()
        entries = list(filter(self.is_wanted, entries))
        if entries:
            self._record(entries, list(self._threads.map(self._send, entries)))

    def is_wanted(self, entry: OutboxEntry) -> bool:
        """Say whether an entry is what its cell should hold now."""
        wanted = self._watcher.wanted.get((entry.column, entry.subject))
        return bool(wanted and wanted.score == entry.score)

    def send_again(self) -> None:
        """Have every cell sent once more, without any wait."""
        self._watcher.queue_everything()
        self._resume_at = 0

    def _send(self, entry: OutboxEntry) -> LmsError | None:
        urls = {column.id: column.url for column in self._lms.state.columns}
        try:
            if entry.column in urls:
                services = self._lms.connection().services
                services.post_score(urls[entry.column], entry.subject, entry.score)
        except LmsError as error:
            return error
        return None

    def _record(self, entries: list[OutboxEntry], errors: list[LmsError | None]) -> None:
        now = time.time()
        with self._connections.writer as store, store.transaction():
            for entry, error in zip(entries, errors, strict=True):
                if error:
                    next_try = now + _wait(entry.failed_tries, error)
                    store.outbox.record_failure(entry, _explained(error), next_try)
                else:
                    store.outbox.record_arrival(entry, now)

        outage = errors[0]
        if outage and all(isinstance(error, LmsUnavailable) for error in errors):
            self._log.failed(outage)
            self.outage = outage.reason
            self._resume_at = time.monotonic() + _wait(self._failures_in_a_row, outage)
            self._failures_in_a_row += 1
        else:
            self._log.succeeded()
            self.outage = ""
            self._failures_in_a_row = 0


def _wait(earlier_failures: int, error: LmsError) -> float:
    limit = _MAX_WAIT_AFTER_REFUSAL_SECONDS
    if isinstance(error, LmsUnavailable) or error.status == HTTPStatus.CONFLICT:
        limit = _MAX_WAIT_FOR_LMS_SECONDS
    return min(2.0 ** min(earlier_failures, _MAX_DOUBLINGS), limit)


def _explained(error: LmsError) -> Phrase:
    """Return an error's reason, with what usually causes it."""
    not_a_student = phrase(
        "It may not count this person as a student, or the activity may not be published."
    )
    causes: dict[int, Phrase] = {
        HTTPStatus.BAD_REQUEST: not_a_student,
        HTTPStatus.UNPROCESSABLE_ENTITY: not_a_student,
        HTTPStatus.FORBIDDEN: phrase("The tool may not be allowed to send grades to this course."),
        HTTPStatus.NOT_FOUND: phrase("The column may have been deleted."),
        HTTPStatus.CONFLICT: phrase(
            "It has only just stored another grade, or its clock is ahead of this server's."
        ),
        HTTPStatus.INTERNAL_SERVER_ERROR: phrase(
            "The grade may be locked in its gradebook, or the activity may have just been deleted."
        ),
    }
    cause = causes.get(error.status)
    return joined([error.reason, cause]) if cause else error.reason
