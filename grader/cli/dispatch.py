"""Parse the command line, call the command's function, and show a line or two if that fails."""

from __future__ import annotations

import errno
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from grader.cli.arguments import chosen_language, parse_arguments
from grader.errors import DisputedTests, GraderError
from grader.i18n import LANGUAGES, _, language, system_language
from grader.render.console import warn
from grader.student.workspace import Workspace

if TYPE_CHECKING:
    from grader.sandbox.python_process import ForkServerProcess

# The exit status of a command that was interrupted, or that could not do its work.
_EXIT_ERROR = 2


def run_command(arguments: Sequence[str], fork_server: ForkServerProcess | None) -> int:
    """Run a command, and return its exit status. `fork_server` is one that was started early."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # The grader's own arrays are tiny, and starting BLAS's threads costs more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    try:
        language.set(chosen_language(arguments) or _default_language())
        options = parse_arguments(arguments)
        options.fork_server = fork_server
        return _call_handler(options)
    except KeyboardInterrupt:
        warn(_("Interrupted. Run the same command to carry on."))
    except DisputedTests as error:
        warn(f"grader: {error}\n{error.evidence}")
    except GraderError as error:
        warn(f"grader: {error}")
    except OSError as error:
        warn(f"grader: {_describe_os_error(error)}")
    except Exception as error:
        if os.environ.get("GRADER_DEBUG"):
            raise
        advice = _("This is a fault in the grader. Set GRADER_DEBUG=1 to see where.")
        warn(f"grader: {type(error).__name__}: {error}\n{advice}")
    return _EXIT_ERROR


def _call_handler(options: Namespace) -> int:
    """Set up the log, and call the command's function. Log an unexpected error and raise it."""
    # This comes after the parsing, so that `grader --help` does not wait for `logging` to load.
    from grader.logs import get_logger, log_to_user_file

    log_to_user_file()
    module_name, function_name = options.handler.split(".")
    try:
        handler = getattr(import_module(f"grader.cli.{module_name}"), function_name)
        status: int = handler(options)
    except GraderError:
        raise  # Its message says all that there is to know.
    except Exception:
        get_logger(__name__).exception("The command %s failed", options.handler)
        raise
    return status


def _describe_os_error(error: OSError) -> str:
    """Return what went wrong with a file or the system, and what the user can do about it."""
    is_denied_on_windows = sys.platform == "win32" and error.errno == errno.EACCES
    if is_denied_on_windows and os.path.isfile(error.filename or ""):
        return _(
            "{path} is open in another program, such as Excel, or is read-only. "
            "Close it, then run the command again.",
            path=error.filename,
        )

    place = f"{error.filename}: " if error.filename else ""
    advice = _("Fix that, then run the command again.")
    return f"{place}{error.strerror or error}" + _(". ") + advice


def _default_language() -> str:
    """Return the language that the current workspace was started with, or else the system's."""
    workspace = Workspace.containing(Path.cwd())
    if workspace and workspace.state.get("lang") in LANGUAGES:
        return str(workspace.state["lang"])
    return system_language()
