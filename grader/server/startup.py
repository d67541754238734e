"""Open the site of a class or of a workspace, and start its work in the background."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from secrets import token_urlsafe

from grader.api import Grader
from grader.batch.apply_options import ClassOptions, apply_options
from grader.batch.importer import default_levels, set_levels
from grader.course import PRACTICE_SEED
from grader.digests import digest
from grader.errors import GraderError
from grader.files import user_folder, write_atomic
from grader.gradebook.people import Person
from grader.i18n import phrase
from grader.jobs.grading_queue import GradingQueue
from grader.jobs.worker import GraderConfig
from grader.lms.roster import read_roster
from grader.logs import SERVER_LOG, RepeatedTaskLog, get_logger, log_to_server_file
from grader.render.html import PageRenderer
from grader.server.attempt_service import AttemptService
from grader.server.sign_in_codes import SignInCodes
from grader.server.site import Site
from grader.server.user_keys import WORKSPACE_STUDENT, user_key
from grader.store.database import Store, open_store
from grader.store.drafts import DraftStore
from grader.store.locks import exclusive_lock
from grader.store.private_files import make_private
from grader.store.server_database import open_server_database
from grader.student.drafts import FileDrafts
from grader.student.progress import Progress
from grader.student.workspace import Workspace

logger = get_logger(__name__)

_REPEAT_SECONDS = 2


@contextmanager
def open_class_site(
    grader: Grader,
    folder: Path,
    options: ClassOptions,
    queue: GradingQueue,
    address: str,
    *,
    in_order: bool | None,
) -> Iterator[Site]:
    """Open the site of the class whose results are in `folder`.

    `address` is the one that students open. If `in_order` is None, that setting stays as it is.
    """
    roster = _read_roster_with_ids(options.roster) if options.roster else None
    options = options.with_exact_level_names(grader.course)
    queue.verify_sandbox(GraderConfig.from_grader(grader))
    if not roster and not folder.exists():
        raise GraderError(phrase("A new class needs --roster."))

    with ExitStack() as stack:
        store = stack.enter_context(_open_store_and_log(folder, create=bool(roster)))
        with store.transaction():
            settings = apply_options(store.settings(), options, roster, is_new_work=False)
            if in_order is not None:
                settings.levels_open_in_order = in_order
            settings.asked_levels = default_levels(grader.course, settings)
            store.save_settings(settings)
            set_levels(grader, store, settings.asked_levels)

        attempts = _start_attempt_service(stack, grader, store, queue)
        pages = PageRenderer(grader.course.root)
        server_database = stack.enter_context(open_server_database(folder))
        codes = SignInCodes(server_database, folder, pages, address)

        def refresh_class() -> None:
            attempts.refresh()
            people = {user: student.person for user, student in attempts.students.items()}
            codes.issue_missing(people)

        refresh_class()
        stack.enter_context(_repeating("Refreshing the class", refresh_class))
        stack.enter_context(_repeating("Looking for similar answers", attempts.update_similarity))
        yield Site(
            attempts=attempts,
            pages=pages,
            secret=server_database.secret,
            drafts_of=lambda user: DraftStore(server_database, user, grader.course.levels),
            codes=codes,
            server_database=server_database,
        )


def _read_roster_with_ids(path: Path) -> list[Person]:
    """Read a roster, and raise if a student on it has no id."""
    roster = read_roster(path)
    for person in roster:
        if not person.id:
            raise GraderError(
                phrase(
                    "{name} has no id on the roster. To sign in, each student needs one.",
                    name=person.name,
                )
            )
    return roster


@contextmanager
def open_workspace_site(
    grader: Grader, workspace: Workspace, queue: GradingQueue
) -> Iterator[Site]:
    """Open the site of a workspace. Its attempts are stored as those of a class of one."""
    token = _workspace_token(workspace)
    with ExitStack() as stack:
        store = stack.enter_context(_open_store_and_log(workspace.root / ".grader", create=True))
        settings = store.settings()
        settings.seed = PRACTICE_SEED
        settings.roster = [WORKSPACE_STUDENT]
        settings.policy.keep = "latest"
        levels = grader.course.levels
        settings.levels = {level.name: grader.prepare(level).fingerprint for level in levels}
        store.save_settings(settings)

        attempts = _start_attempt_service(stack, grader, store, queue)
        drafts = FileDrafts(workspace.root)
        threading.Thread(
            target=_grade_changed_files, args=[attempts, workspace, grader], daemon=True
        ).start()
        yield Site(
            attempts=attempts,
            pages=PageRenderer(grader.course.root),
            secret=token,
            drafts_of=lambda _user: drafts,
        )


def _workspace_token(workspace: Workspace) -> str:
    """Return the token that a workspace's student signs in with, and make one if there is none.

    It is kept from one start to the next, so that an open page carries on. It is not kept in the
    workspace, which may be shared.
    """
    path = user_folder() / "tokens" / digest(str(workspace.root))
    if not path.exists():
        write_atomic(path, token_urlsafe(24).encode(), private=True)
    return path.read_text()


def _grade_changed_files(attempts: AttemptService, workspace: Workspace, grader: Grader) -> None:
    """Submit each of the workspace's files that was changed while no server ran."""
    user = user_key(WORKSPACE_STUDENT)
    attempts.queue.verify_sandbox(GraderConfig.from_grader(grader))
    for level in attempts.course.levels:
        try:
            submission = Progress(workspace, grader).started_submission(level)
            if not submission or submission.unreadable_reason:
                continue
            earlier = attempts.students[user].marks[level.name].attempts
            if earlier and earlier[-1].code == submission.fingerprint:
                continue
            attempt = attempts.submit(user, level.name, submission)
            attempts.request_verdict(user, attempt).result()
        except GraderError as error:
            logger.warning("The file of %s was not graded at the start: %s", level.name, error)


@contextmanager
def _open_store_and_log(folder: Path, *, create: bool) -> Iterator[Store]:
    """Lock a folder for this server, open its store, and send the log there.

    The log moves last, so that a folder which is not this server's does not get one.
    """
    with exclusive_lock(folder, "server"), open_store(folder, create=create) as store:
        for path in folder.glob(f"{SERVER_LOG}*"):
            make_private(path)  # A folder that was copied may have lost its modes.
        log_to_server_file(folder)
        logger.info("The server is starting")
        try:
            yield store
        except BaseException as error:
            logger.error("The server stopped: %s", str(error) or repr(error))
            raise


def _start_attempt_service(
    stack: ExitStack, grader: Grader, store: Store, queue: GradingQueue
) -> AttemptService:
    """Make the attempt service, and start grading what was waiting when the server stopped."""
    read_store = stack.enter_context(open_store(store.folder, create=False))
    attempts = AttemptService(grader, store, read_store, queue)
    grader.close()  # The workers have processes of their own.
    stack.callback(queue.close)  # The queue writes to the store, so it must be closed first.
    threading.Thread(target=attempts.grade_backlog, daemon=True).start()
    return attempts


@contextmanager
def _repeating(task: str, action: Callable[[], None]) -> Iterator[None]:
    """Call `action` every few seconds in a thread, until the block ends. `task` is for the log."""
    stopped = threading.Event()
    task_log = RepeatedTaskLog(logger, task)

    def repeat() -> None:
        while not stopped.wait(_REPEAT_SECONDS):
            try:
                action()
            except Exception as error:  # noqa: BLE001 (A file in use or a full disk may pass.)
                task_log.failed(error)
            else:
                task_log.succeeded()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
