"""The command line. Each command parses its options, calls one function, and shows the answer."""

import os
import sys
from contextlib import suppress

TYPE_CHECKING = False  # Importing it from `typing` would delay the fork server's start.
if TYPE_CHECKING:
    from grader.sandbox.python_process import ForkServerProcess

_EXIT_INTERRUPTED = 2


def main() -> None:
    """Run the command that is on the command line, and end the process with its exit status."""
    arguments = sys.argv[1:]
    fork_server = _start_fork_server_early(arguments)
    try:
        from grader.cli.dispatch import run_command

        status = run_command(arguments, fork_server)
    except KeyboardInterrupt:
        status = _EXIT_INTERRUPTED
    finally:
        if fork_server:
            fork_server.close()

    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):  # The reader, such as `head`, may have gone.
            stream.flush()
    os._exit(status)  # All is closed, and taking Python's modules apart would only cost time.


def _start_fork_server_early(arguments: list[str]) -> "ForkServerProcess | None":
    """Start the fork server for `grader run`, so that it loads NumPy while the command loads."""
    if arguments[:1] != ["run"] or sys.platform != "linux" or "--no-sandbox" in arguments:
        return None
    from grader.sandbox.python_process import ForkServerProcess

    try:
        return ForkServerProcess()
    except OSError:
        return None  # The sandbox tries again later, where an error can be explained.
