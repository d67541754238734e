"""Open the site of a class or of a workspace, and start its work in the background."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from secrets import token_urlsafe

from grader.api import Grader
from grader.course.snapshot import replacements_in
from grader.digests import digest
from grader.errors import GraderError
from grader.files import user_folder, write_atomic
from grader.gradebook.level_grade import LevelGrade
from grader.i18n import phrase
from grader.jobs.grading_queue import GradingQueue
from grader.jobs.worker import GraderConfig
from grader.logs import SERVER_LOG, RepeatedTaskLog, get_logger, log_to_server_file
from grader.server.attempt_service import AttemptService
from grader.server.board.class_view import ClassView
from grader.server.health import BackgroundTask, Health, check_store
from grader.server.lti.service import LtiService
from grader.server.run_service import open_run_service
from grader.server.served_term import ServedLevel, ServedTerm, TermState
from grader.server.shared_store import open_connections
from grader.server.sign_in_codes import SignInCodes
from grader.server.site import Site
from grader.store.database import STORE_FILE, open_store
from grader.store.draft_versions import DraftVersions
from grader.store.drafts import DraftStore
from grader.store.locks import exclusive_lock
from grader.store.private_files import make_private
from grader.store.server_database import open_server_database
from grader.store.tables import Store
from grader.student.drafts import FileDrafts
from grader.student.progress import Progress
from grader.student.workspace import Workspace
from grader.student.workspace_store import WORKSPACE_STUDENT_KEY, prepare_workspace_store
from grader.term.course_versions import (
    CourseFolders,
    CourseVersions,
    find_course_folders,
    published_version,
    remembered_folders,
)
from grader.term.options import ClassOptions
from grader.term.serve_options import ServeOptions, apply_serve_options
from grader.term.students import read_roster_with_ids
from grader.term.update import TermUpdate

logger = get_logger(__name__)

_REPEAT_SECONDS = 2

# A background task's name, its action, and the seconds before its first round.
_Task = tuple[str, Callable[[], None], float]


def published_course_folders(folder: Path) -> CourseFolders:
    """Return the stored copy of the course that was last published, in place of the teacher's.

    If none has been published yet, return the folders that any other start would publish.
    """
    if (folder / STORE_FILE).exists():
        with open_store(folder, create=False) as store:
            version = published_version(store)
            if version:
                copy = store.courses.check_out(version)
                return CourseFolders(
                    course=copy,
                    data=replacements_in(copy),
                    notice=phrase("The course stays as it was last published."),
                    superseded=remembered_folders(store.settings()).course,
                )
    return find_course_folders(folder, None, None)


@contextmanager
def open_class_site(
    grader: Grader,
    folder: Path,
    course_folders: CourseFolders,
    options: ClassOptions,
    queue: GradingQueue,
    address: str,
    health: Health,
    *,
    read_only: bool | None,
    resume: bool,
) -> Iterator[tuple[Site, TermUpdate]]:
    """Publish the course, and open the site of the class whose results are in `folder`.

    `address` is the one that students open. If `read_only` is None, that setting stays as it is.
    With `resume`, nobody is there to fix an error, so the class is served in spite of it.
    """
    roster = read_roster_with_ids(options.roster) if options.roster else None
    queue.verify_sandbox(GraderConfig.from_grader(grader))

    with ExitStack() as stack:
        store = stack.enter_context(_open_store_and_log(folder, create=True))
        with closing(CourseVersions(store, grader)) as courses:
            update = TermUpdate(store, courses, course_folders, regrade=options.regrade)
            try:
                apply_serve_options(update, ServeOptions(options, roster, read_only))
            except GraderError as error:
                if not resume or not published_version(store):
                    raise
                logger.warning("The class is served as it was, in spite of this: %s", error)
                update.editor.notices.append(error.reason)
        server_database = stack.enter_context(open_server_database(folder))
        connections = stack.enter_context(open_connections(store))
        term = ServedTerm(connections, grader, has_overrides=True)
        codes = SignInCodes(server_database, folder, lambda: term.state.pages, address)

        def update_codes(state: TermState) -> None:
            codes.update({key: student.person for key, student in state.students.items()})

        def refresh_class() -> None:
            term.refresh()
            update_codes(term.state)

        refresh_class()
        term.on_change = update_codes
        class_view = ClassView(term, queue)
        lti = LtiService(term, class_view.kept_grades)
        site = Site(
            term=term,
            attempts=AttemptService(term, queue, is_workspace=False),
            runs=stack.enter_context(open_run_service(term, queue)),
            class_view=class_view,
            lti=lti,
            secret=server_database.secret,
            drafts_of=lambda user: DraftStore(server_database, user, term.state.course.levels),
            codes=codes,
            server_database=server_database,
            read_only=store.settings().read_only,
            address=address,
        )
        stack.callback(queue.close)  # The queue writes to the store, so it must be closed first.
        quick_tasks: list[_Task] = [
            ("Checking the store", partial(check_store, connections, server_database), 0),
            ("Refreshing the class", refresh_class, _REPEAT_SECONDS),
            ("Ending closed sessions", codes.sessions.end_closed, _REPEAT_SECONDS),
        ]
        long_tasks: list[_Task] = [
            ("Ending exams", site.exams.catch_up_class, 0),
            ("Grading what is pending", site.attempts.backlog.grade, 0),
            _when_idle(queue, "Searching for faulty lines", site.attempts.search_backlog),
            _when_idle(queue, "Preparing the board", site.class_view.board.prepare),
            _when_idle(queue, "Looking for similar answers", site.class_view.update_similarity),
            ("Reading the LMS", lti.poll, 0),
            ("Sending grades to the LMS", lti.sender.send_due, 0),
        ]
        for tasks, is_quick in [(quick_tasks, True), (long_tasks, False)]:
            for name, action, first_delay in tasks:
                task = BackgroundTask(name, is_quick)
                stack.enter_context(_repeating(task, action, first_delay))
                health.tasks.append(task)
        yield site, update


@contextmanager
def open_workspace_site(
    grader: Grader, workspace: Workspace, queue: GradingQueue
) -> Iterator[Site]:
    """Open the site of a workspace. Its attempts are stored as those of a class of one."""
    token = _workspace_token(workspace)
    with ExitStack() as stack:
        store = stack.enter_context(_open_store_and_log(workspace.store_folder, create=True))
        prepare_workspace_store(store, grader)
        grader.close()  # The workers have processes of their own.
        term = ServedTerm(stack.enter_context(open_connections(store)), grader, has_overrides=False)
        database = stack.enter_context(open_server_database(workspace.store_folder))
        drafts = FileDrafts(workspace.root, DraftVersions(database, WORKSPACE_STUDENT_KEY))
        site = Site(
            term=term,
            attempts=AttemptService(term, queue, is_workspace=True),
            runs=stack.enter_context(open_run_service(term, queue)),
            class_view=ClassView(term, queue),
            secret=token,
            drafts_of=lambda _user: drafts,
        )
        stack.callback(queue.close)  # The queue writes to the store, so it must be closed first.
        threading.Thread(
            target=_grade_changed_files, args=[site, workspace, grader], daemon=True
        ).start()
        yield site


def _workspace_token(workspace: Workspace) -> str:
    """Return the token that a workspace's student signs in with, and make one if there is none.

    It is kept from one start to the next, so that an open page carries on. It is not kept in the
    workspace, which may be shared.
    """
    path = user_folder() / "tokens" / digest(str(workspace.root))
    if not path.exists():
        write_atomic(path, token_urlsafe(24).encode(), private=True)
    return path.read_text()


def _grade_changed_files(site: Site, workspace: Workspace, grader: Grader) -> None:
    """Submit each of the workspace's files that was changed while no server ran."""
    state = site.term.state
    student = state.students[WORKSPACE_STUDENT_KEY]
    site.attempts.queue.verify_sandbox(GraderConfig.from_grader(grader))
    for name, served in state.levels.items():
        try:
            submission = Progress(workspace, grader).started_submission(served.level)
            if not submission or submission.unreadable_reason:
                continue
            stopped = site.attempts.stopped(student, served)
            if any(attempt.files_hash == submission.fingerprint for attempt in stopped):
                continue
            grade = _grade_so_far(site, served)
            if not grade.attempts or grade.attempts[-1].files_hash != submission.fingerprint:
                site.attempts.submit(
                    student, served, submission, partial(_grade_so_far, site, served)
                )
            site.attempts.request_verdict(served, submission.fingerprint).result()
        except GraderError as error:
            logger.warning("The file of %s was not graded at the start: %s", name, error)


def _grade_so_far(site: Site, served: ServedLevel) -> LevelGrade:
    student = site.term.state.students[WORKSPACE_STUDENT_KEY]
    return site.term.grades(student, [served.assignment]).marks[served.level.name]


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


def _when_idle(queue: GradingQueue, name: str, action: Callable[[], None]) -> _Task:
    """Return a task that gives way to grading, since nobody waits for it."""

    def wait_and_act() -> None:
        queue.wait_for_idle_worker()
        if not queue.is_closed:
            action()

    return name, wait_and_act, _REPEAT_SECONDS


@contextmanager
def _repeating(
    task: BackgroundTask, action: Callable[[], None], first_delay: float
) -> Iterator[None]:
    """Call `action` every few seconds in a thread, until the block ends."""
    stopped = threading.Event()
    task_log = RepeatedTaskLog(logger, task.name)

    def repeat() -> None:
        delay = first_delay
        while not stopped.wait(delay):
            delay = _REPEAT_SECONDS
            try:
                action()
            except Exception as error:  # noqa: BLE001 (A file in use or a full disk may pass.)
                task_log.failed(error)
                task.end_round(has_failed=True)
            else:
                task_log.succeeded()
                task.end_round(has_failed=False)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    task.thread = thread
    try:
        yield
    finally:
        stopped.set()
        thread.join(_REPEAT_SECONDS)
