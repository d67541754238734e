"""The command line. Each command parses, calls one function, and shows its answer."""

import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    # Most objects come from imports and live to the end: searching them for garbage is wasted.
    gc.set_threshold(100_000)
    arguments, head_start = sys.argv[1:], None
    if arguments[:1] == ["run"] and sys.platform == "linux" and "--no-sandbox" not in arguments:
        from grader.sandbox.python_process import ForkServer

        with suppress(OSError):  # It is tried again where an error can be explained.
            head_start = ForkServer()  # It loads NumPy while we do all the rest.
    try:
        from grader.cli.dispatch import carry_out

        status = carry_out(arguments, head_start)
    except KeyboardInterrupt:
        status = 2
    finally:
        if head_start:
            head_start.close()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)  # All is closed, and taking Python's modules apart would only cost time.
