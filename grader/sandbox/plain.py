"""An unconfined child: for the course's own code, and where confinement is not to be had."""

import os
import shutil
import threading
import time

import psutil

from grader.sandbox import links
from grader.sandbox.child.libraries import preload
from grader.sandbox.child.runner import serve
from grader.sandbox.child.streams import Channel


def main(modules: tuple[str, ...], linked: dict[str, str], grader_pid: int) -> None:
    channel, scratch = Channel(os.dup(0), os.dup(1)), os.getcwd()
    grader = psutil.Process(grader_pid)

    def end() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)

    def end_with_grader() -> None:
        while grader.is_running():
            time.sleep(0.5)
        end()

    threading.Thread(target=end_with_grader, daemon=True).start()
    preload(modules)
    links.copy(scratch, linked)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    serve(channel, on_ready=lambda: os.dup2(nowhere, 2))
    end()
