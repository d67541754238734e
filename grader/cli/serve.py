"""`grader serve`."""

import os
import signal
from argparse import Namespace
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from grader.cli.common import open_in_browser, own_code_grader
from grader.cli.teacher_commands import class_grader, request_of
from grader.errors import GraderError
from grader.i18n import _, phrase
from grader.jobs.grading_queue import GradingQueue
from grader.jobs.pool import cores
from grader.render.console import say
from grader.server import sign_in_codes
from grader.server.app import application, user_of
from grader.server.http_server import WebServer
from grader.server.listening import Listening, listen, tls_context
from grader.server.site import Site, class_site, workspace_site
from grader.student.start import open_workspace

_FOR_A_CLASS = "roster level late_penalty due keep weight in_order read_only scheduler"
# A request holds its thread while it waits for a verdict.
_THREADS_FOR_A_CLASS = 400
_THREADS_FOR_ONE = 16


def serve(options: Namespace) -> int:
    given = [name for name in _FOR_A_CLASS.split() if getattr(options, name)]
    if (options.out and options.folder) or (given and not options.out):
        raise GraderError(
            phrase(
                "Serve either a workspace, as `grader serve DIR`, or a class, as "
                "`grader serve --out DIR --roster FILE`."
            )
        )
    terms = Listening(*(getattr(options, name) for name in Listening._fields))
    tls = tls_context(terms.certificate, terms.key) if terms.certificate else None
    with ExitStack() as stack:
        sockets, address = listen(terms)
        for listener in sockets:
            stack.enter_context(listener)
        public = (terms.proxy or address).rstrip("/")
        site = _class(stack, options, public) if options.out else _workspace(stack, options)
        app = application(site, terms, options.lang)
        threads = _THREADS_FOR_A_CLASS if options.out else _THREADS_FOR_ONE
        server = WebServer(app, partial(user_of, app), tls, threads)
        signal.signal(signal.SIGINT, _exit_at_once)
        signal.signal(signal.SIGTERM, _exit_at_once)
        entrance = f"{address}/" if options.out else f"{address}/?token={site.secret}"
        say(_("Serving at {address}", address=entrance))
        if options.out:
            _say_how_to_sign_in(options.out, site.read_only)
        say(_("Ctrl-C stops it. Nothing is lost."))
        if not options.no_browser:
            open_in_browser(entrance)
        server.serve_forever(sockets)
    return 0


def _exit_at_once(_signal: int, _frame: object) -> None:
    """End the process. All is stored, and a tidier end would wait for every verdict."""
    os._exit(0)


def _class(stack: ExitStack, options: Namespace, address: str) -> Site:
    out = options.out.resolve()
    grader, cluster = class_grader(stack, options, private=[out])
    jobs = options.jobs or (cluster.size if cluster else cores())
    lanes = stack.enter_context(closing(GradingQueue(jobs, cluster)))
    site = stack.enter_context(
        class_site(grader, out, request_of(options), lanes, address, options.in_order)
    )
    site.read_only = options.read_only
    return site


def _workspace(stack: ExitStack, options: Namespace) -> Site:
    workspace = open_workspace(options.folder or Path(), options.course, options.lang)
    options.lang = options.lang or workspace.state.get("lang")
    grader = stack.enter_context(own_code_grader(options, workspace.course))
    lanes = stack.enter_context(closing(GradingQueue(options.jobs or 1)))
    return stack.enter_context(workspace_site(grader, workspace, lanes))


def _say_how_to_sign_in(out: Path, read_only: bool) -> None:
    say(_("Your own code is in {path}.", path=out / sign_in_codes.TEACHERS_FILE))
    if (out / sign_in_codes.LIST).exists():
        places = {"path": out / sign_in_codes.LIST, "sheet": sign_in_codes.SHEET}
        say(_("Students' codes are in {path}, and to print in {sheet}.", **places))
    if not read_only:
        say(_("What students evaluate counts in the gradebook. With --read-only they only read."))
