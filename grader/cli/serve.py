"""`grader serve`: serve a class, or one student's workspace, to browsers."""

import os
import signal
import threading
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from grader.cli.class_setup import POLICY_OPTIONS, class_grader, class_options, job_count
from grader.cli.class_summary import say_update
from grader.cli.common import open_in_browser, own_code_grader
from grader.errors import GraderError
from grader.i18n import _, phrase
from grader.jobs.grading_queue import GradingQueue
from grader.logs import get_logger
from grader.render.console import say
from grader.server import sign_in_codes
from grader.server.app import create_app
from grader.server.authentication import user_from_headers
from grader.server.health import Health
from grader.server.http_server import WebServer
from grader.server.listening import ListenOptions, listen, tls_context
from grader.server.site import Site
from grader.server.startup import open_class_site, open_workspace_site, published_course_folders
from grader.server.watchdog import start_watchdog
from grader.student.start import open_workspace
from grader.term.course_versions import find_course_folders

logger = get_logger(__name__)

_OPTIONS_THAT_CHANGE_A_CLASS = (
    "roster",
    "level",
    "late_penalty",
    "assignment",
    "regrade",
    "weight",
    "read_only",
)
_OPTIONS_ONLY_FOR_A_CLASS = (*_OPTIONS_THAT_CHANGE_A_CLASS, "scheduler", "resume")
# A request holds its thread while it waits for a verdict.
_THREADS_FOR_A_CLASS = 400
_THREADS_FOR_A_WORKSPACE = 16
_MAX_STOP_SECONDS = 5


def serve(options: Namespace) -> int:
    """Serve a class if `--out` is given, or else a workspace, until a signal ends the process."""
    _require_class_or_workspace(options)
    if options.resume:
        _require_no_change(options)
    listening = ListenOptions(
        host=options.host,
        port=options.port,
        certificate=options.certificate,
        key=options.key,
        proxy=options.proxy,
        plain_http=options.plain_http,
    )
    tls = tls_context(listening.certificate, listening.key) if listening.certificate else None

    with ExitStack() as stack:
        sockets, address = listen(listening)
        for listener in sockets:
            stack.enter_context(listener)

        health = Health()
        if options.out:
            public_address = (listening.proxy or address).rstrip("/")
            site, say_changes = _open_class(stack, options, public_address, health)
            threads = _THREADS_FOR_A_CLASS
            start_page = f"{address}/"
        else:
            site = _open_workspace(stack, options)
            threads = _THREADS_FOR_A_WORKSPACE
            start_page = f"{address}/?token={site.secret}"

        app = create_app(site, health, listening, options.lang)
        server = WebServer(app, partial(user_from_headers, app), tls, threads)
        signal.signal(signal.SIGINT, partial(_stop, site))
        signal.signal(signal.SIGTERM, partial(_stop, site))

        logger.info("Serving at %s", address)  # The start page would give away the token.
        say(_("Serving at {address}", address=start_page))
        if options.out:
            say_changes()
            _say_how_to_sign_in(options.out, read_only=site.read_only)
        say(_("Ctrl-C stops it. Nothing is lost."))
        if not options.no_browser:
            open_in_browser(start_page)
        start_watchdog(sockets[0], health, uses_tls=bool(tls))
        server.serve_forever(sockets)
    return 0


def _require_class_or_workspace(options: Namespace) -> None:
    """Raise if the options for a class are mixed with those for a workspace."""
    has_class_option = any(getattr(options, name) for name in _OPTIONS_ONLY_FOR_A_CLASS)
    has_class_option |= any(name in options for name in POLICY_OPTIONS)
    if (options.out and options.folder) or (has_class_option and not options.out):
        raise GraderError(
            phrase(
                "Serve either a workspace, as `grader serve DIR`, or a class, as "
                "`grader serve --out DIR --roster FILE`."
            )
        )


def _require_no_change(options: Namespace) -> None:
    """Raise if an option would change the class, as it would again at every restart."""
    names = (*_OPTIONS_THAT_CHANGE_A_CLASS, "course", "data")
    has_change = any(getattr(options, name) for name in names)
    has_change |= any(name in options for name in POLICY_OPTIONS)
    if has_change or options.read_only is not None:
        raise GraderError(
            phrase(
                "--resume serves the class as it is, so no other option may change the class. "
                "Make the change in the browser, or with `grader assign`."
            )
        )


def _stop(site: Site, signal_number: int, _frame: object) -> None:
    """End the process. All is stored, and a tidier end would wait for every verdict.

    Another thread does it, because the signal may have come while this one holds a lock.
    """

    def flush_and_exit() -> None:
        try:
            logger.info("The server stopped: %s", signal.Signals(signal_number).name)
            site.stop_writing()
        finally:
            os._exit(0)

    threading.Timer(_MAX_STOP_SECONDS, os._exit, [0]).start()
    threading.Thread(target=flush_and_exit).start()


def _open_class(
    stack: ExitStack, options: Namespace, address: str, health: Health
) -> tuple[Site, Callable[[], None]]:
    """Return the class's site, and a function that prints what the options have changed.

    The site stays open until `stack` closes. The first line printed must be the address.
    """
    out = options.out.resolve()
    if options.resume:
        folders = published_course_folders(out)
    else:
        folders = find_course_folders(out, options.course, options.data)
    grader, cluster = class_grader(stack, options, folders, private=[out])
    queue = stack.enter_context(closing(GradingQueue(job_count(options, cluster), cluster)))
    chosen = class_options(options).with_exact_level_names(grader.course)
    site, update = stack.enter_context(
        open_class_site(
            grader,
            out,
            folders,
            chosen,
            queue,
            address,
            health,
            read_only=options.read_only,
            resume=options.resume,
        )
    )
    return site, partial(say_update, update.notices, update.assignments_to_describe(chosen))


def _open_workspace(stack: ExitStack, options: Namespace) -> Site:
    """Return the workspace's site. Without `--lang`, `options` gets the workspace's language."""
    workspace = open_workspace(options.folder or Path(), options.course, options.lang)
    options.lang = options.lang or workspace.state.get("lang")
    grader = stack.enter_context(own_code_grader(options, workspace.course_folder))
    queue = stack.enter_context(closing(GradingQueue(options.jobs or 1)))
    return stack.enter_context(open_workspace_site(grader, workspace, queue))


def _say_how_to_sign_in(out: Path, *, read_only: bool) -> None:
    say(_("Your own code is in {path}.", path=out / sign_in_codes.TEACHER_FILE))
    if (out / sign_in_codes.LIST_FILE).exists():
        say(
            _(
                "Students' codes are in {path}. To print them, open {sheet}.",
                path=out / sign_in_codes.LIST_FILE,
                sheet=sign_in_codes.PRINTABLE_FILE,
            )
        )
    else:
        say(_("The class has no students yet. Sign in, and add them on the page Roster."))
    if not read_only:
        say(_("What students evaluate counts in the gradebook. With --read-only they only read."))
    else:
        say(_("Students can only read their feedback. With --no-read-only they can evaluate."))
