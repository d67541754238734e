"""All that a server serves, for a class or for a workspace."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_urlsafe

from grader.api import Grader
from grader.batch.importer import set_levels, usual_levels
from grader.batch.options import ClassOptions, amend
from grader.course import PRACTICE_SEED
from grader.course.folders import Level
from grader.errors import GraderError, UnreadableFile
from grader.files import digest, user_folder, write_atomic
from grader.grading.result import MAX_SCORE, tidy_score
from grader.i18n import phrase
from grader.jobs.grading_queue import GradingQueue
from grader.jobs.worker import GraderConfig
from grader.lms.roster import read_roster
from grader.render.html import Pages
from grader.server.attempt_service import ALONE, AttemptService, key_of
from grader.server.sign_in_codes import SignInCodes
from grader.store.database import Store, exclusive_lock, open_store
from grader.store.server_database import DraftStore, ServerDatabase, open_server_database
from grader.student.drafts import Drafts, FileDrafts, as_submission
from grader.student.progress import Progress
from grader.student.workspace import Workspace
from grader.submission.outline import Outline

_REFRESH_SECONDS = 2


@dataclass
class Site:
    """A class has `codes` and `lockers`. A workspace has neither, and its `secret` is its token."""

    hall: AttemptService
    pages: Pages
    secret: str
    drafts: Callable[[str], Drafts]
    codes: SignInCodes | None = None
    lockers: ServerDatabase | None = None
    read_only: bool = False
    # Held while one of a student's drafts is compared and written.
    typing: dict[str, threading.Lock] = field(default_factory=lambda: defaultdict(threading.Lock))
    # The teacher's pages, each with the gradebook's version and the time that it was made.
    kept: dict[str, tuple[object, float, str]] = field(default_factory=dict)

    def score(self, who: str, level: Level) -> float | None:
        """None until they have tried it. In a workspace, that of the file as it is, if known."""
        mark = self.hall.rows[who].marks[level.name]
        if not self.codes:
            with suppress(UnreadableFile):
                code = as_submission(level, (drafts := self.drafts(who)).read(level) or "", drafts)
                if Outline(code.main.text).is_untouched(level.stub):
                    return None
                scores = Workspace(self.hall.folder.parent).state.get("scores", {})
                known, score = scores.get(level.name, ("", 0))
                if known == digest(self.hall.book.settings.levels[level.name], code.fingerprint):
                    return tidy_score(score)
        return mark.score if mark.attempts or mark.adjustments else None

    def has_passed(self, who: str, level: Level) -> bool:
        """Late or not."""
        summaries = list(self.hall.rows[who].marks[level.name].summaries.values())
        passed = self.codes and any(summary.status == "passed" for summary in summaries)
        return bool(passed) or (self.score(who, level) or 0) >= MAX_SCORE

    @property
    def levels(self) -> list[Level]:
        names = self.hall.levels
        return [level for level in self.hall.course.levels if level.name in names]

    def open_levels(self, who: str) -> list[Level]:
        levels = self.levels
        unpassed = (n for n, level in enumerate(levels, 1) if not self.has_passed(who, level))
        return levels[: next(unpassed, None)] if self.hall.book.settings.in_order else levels


@contextmanager
def class_site(
    grader: Grader,
    out: Path,
    request: ClassOptions,
    lanes: GradingQueue,
    address: str,
    in_order: bool | None,
) -> Iterator[Site]:
    roster = read_roster(request.roster) if request.roster else None
    if roster and (nameless := next((person for person in roster if not person.id), None)):
        raise GraderError(
            phrase(
                "{name} has no id on the roster. To sign in, each student needs one.",
                name=nameless.name,
            )
        )
    request = request.for_course(grader.course)
    lanes.prove(GraderConfig.of(grader))
    with ExitStack() as stack:
        if not roster and not out.exists():
            raise GraderError(phrase("A new class needs --roster."))
        stack.enter_context(exclusive_lock(out, "server"))
        ledger = stack.enter_context(open_store(out, create=bool(roster)))
        with ledger.transaction():
            settings = amend(ledger.settings(), request, roster, is_new_work=False)
            settings.in_order = settings.in_order if in_order is None else in_order
            settings.asked = usual_levels(grader.course, settings)
            ledger.save_settings(settings)
            set_levels(grader, ledger, settings.asked)
        hall, pages = _hall(stack, grader, ledger, lanes), Pages(grader.course.root)
        lockers = stack.enter_context(open_server_database(out))
        codes = SignInCodes(lockers, out, pages, address)

        def keep_up() -> None:
            hall.refresh()
            codes.issue_missing({who: row.person for who, row in hall.rows.items()})

        def drafts(who: str) -> Drafts:
            return DraftStore(lockers, who, grader.course.levels)

        keep_up()
        stack.enter_context(_repeating(keep_up))
        stack.enter_context(_repeating(hall.compare))
        yield Site(hall, pages, lockers.secret, drafts, codes, lockers)


@contextmanager
def workspace_site(grader: Grader, workspace: Workspace, lanes: GradingQueue) -> Iterator[Site]:
    """Its history is the ledger of a class of one."""
    folder = workspace.root / ".grader"
    # Kept from one start to the next, so that an open page carries on; and not in the workspace,
    # which may be shared.
    if not (token := user_folder() / "tokens" / digest(str(workspace.root))).exists():
        write_atomic(token, token_urlsafe(24).encode(), private=True)
    with ExitStack() as stack:
        stack.enter_context(exclusive_lock(folder, "server"))
        ledger = stack.enter_context(open_store(folder, create=True))
        settings = ledger.settings()
        settings.seed, settings.roster, settings.policy.keep = PRACTICE_SEED, [ALONE], "latest"
        settings.levels = {lv.name: grader.exam(lv).fingerprint for lv in grader.course.levels}
        ledger.save_settings(settings)
        hall, drafts = _hall(stack, grader, ledger, lanes), FileDrafts(workspace.root)
        threading.Thread(target=_grade_files, args=[hall, workspace, grader], daemon=True).start()
        yield Site(hall, Pages(grader.course.root), token.read_text(), lambda _who: drafts)


def _grade_files(hall: AttemptService, workspace: Workspace, grader: Grader) -> None:
    """Those that were written while no server ran."""
    who = key_of(ALONE)
    hall.lanes.prove(GraderConfig.of(grader))
    for level in hall.course.levels:
        with suppress(GraderError):
            work = Progress(workspace, grader).started(level)
            last = [attempt.code for attempt in hall.rows[who].marks[level.name].attempts[-1:]]
            if work and not work.unreadable and work.fingerprint not in last:
                hall.ticket(who, hall.submit(who, level.name, work)).result()


def _hall(stack: ExitStack, grader: Grader, ledger: Store, lanes: GradingQueue) -> AttemptService:
    hall = AttemptService(
        grader, ledger, stack.enter_context(open_store(ledger.folder, False)), lanes
    )
    grader.close()  # The workers have processes of their own.
    stack.callback(lanes.close)  # Before the ledger, which they write to.
    threading.Thread(target=hall.catch_up, daemon=True).start()
    return hall


@contextmanager
def _repeating(action: Callable[[], None]) -> Iterator[None]:
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(_REFRESH_SECONDS):
            with suppress(Exception):  # A file in use, or a full disk. It is tried again.
                action()

    (thread := threading.Thread(target=repeat, daemon=True)).start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
