"""Parse the command line, call one function, and show a line or two if that fails."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from grader.cli.arguments import chosen_language, parse
from grader.errors import DisputedTests, GraderError
from grader.i18n import LANGUAGES, _, language, phrase, system_language
from grader.render.console import warn
from grader.student.workspace import Workspace

if TYPE_CHECKING:
    from grader.sandbox.python_process import ForkServer


def carry_out(arguments: Sequence[str], head_start: ForkServer | None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # The grader's own arrays are tiny, and starting BLAS's threads costs more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        language.set(chosen_language(arguments) or _usual_language())
        options = parse(arguments)
        options.head_start = head_start
        module, function = options.handler.split(".")
        status: int = getattr(import_module(f"grader.cli.{module}"), function)(options)
        return status
    except KeyboardInterrupt:
        warn(_("Interrupted. Run the same command to carry on."))
    except DisputedTests as error:
        warn(f"grader: {error}\n{error.evidence}")
    except GraderError as error:
        warn(f"grader: {error}")
    except OSError as error:
        _explain(error)
    except Exception as error:
        if os.environ.get("GRADER_DEBUG"):
            raise
        advice = _("This is a fault in the grader. Set GRADER_DEBUG=1 to see where.")
        warn(f"grader: {type(error).__name__}: {error}\n{advice}")
    return 2


def _explain(error: OSError) -> None:
    if (
        sys.platform == "win32"
        and error.errno == errno.EACCES
        and os.path.isfile(error.filename or "")
    ):
        problem = phrase(
            "{path} is open in another program, such as Excel, or is read-only. "
            "Close it, then run the command again.",
            path=error.filename,
        )
        warn(f"grader: {problem}")
    else:
        place = f"{error.filename}: " if error.filename else ""
        advice = _("Mend that, then run the command again.")
        warn(f"grader: {place}{error.strerror or error}. {advice}")


def _usual_language() -> str:
    workspace = Workspace.around(Path.cwd())
    kept = workspace.state.get("lang") if workspace else None
    return str(kept) if kept in LANGUAGES else system_language()
