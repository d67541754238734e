"""Run the grader's commands on a clock that is read from a file: `python launcher.py CLOCK`.

Each command has a process of its own, forked from this one so that the imports are paid for once.
A line of JSON on the standard input asks for one thing, and a number on the standard output
answers it. {"arguments", "folder", "output"} gets the new process's id; {"wait": id}, its status.
"""

import atexit
import gc
import json
import os
import signal
import sys
from datetime import datetime
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from grader.cli import main
from grader.gradebook import dates

PRELOADED = ("grader.batch", "grader.cli", "grader.lms", "grader.term")


def run_command(arguments, folder, output):
    """Become the command. This never returns."""
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    descriptor = os.open(output, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.argv = ["grader", *arguments]
    main()


def kill_all(process_ids):
    """A test that was cut short must leave no server behind."""
    for process_id in process_ids:
        os.kill(process_id, signal.SIGKILL)


def launch(clock):
    dates.now = lambda: datetime.fromisoformat(clock.read_text())
    for package in PRELOADED:
        for module in iter_modules(import_module(package).__path__):
            import_module(f"{package}.{module.name}")
    gc.freeze()

    running = set()
    atexit.register(kill_all, running)
    for line in sys.stdin:
        request = json.loads(line)
        if "wait" in request:
            answer = os.waitstatus_to_exitcode(os.waitpid(request["wait"], 0)[1])
            running.remove(request["wait"])
        else:
            answer = os.fork()
            if answer == 0:
                running.clear()
                run_command(**request)
            running.add(answer)
        print(answer, flush=True)


if __name__ == "__main__":
    launch(Path(sys.argv[1]))
