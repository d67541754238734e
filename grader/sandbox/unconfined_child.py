"""An unconfined child: for the course's own code, and where confinement is not to be had."""

import os
import shutil

from grader.runtime.library_patches import preload
from grader.runtime.streams import Channel
from grader.sandbox import large_data_files
from grader.sandbox.child_loop import serve
from grader.sandbox.extensions import load_extension


def main(modules: tuple[str, ...], extension_name: str, linked: dict[str, str]) -> None:
    channel = Channel(os.dup(0), os.dup(1))
    scratch = os.getcwd()
    preload(modules)
    extension = load_extension(extension_name)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)

    def answer_requests() -> None:
        large_data_files.copy(scratch, linked)
        on_command = extension.carry_out if extension else None
        serve(channel, on_ready=lambda: os.dup2(nowhere, 2), on_command=on_command)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)

    if extension:
        extension.host(scratch, answer_requests)
    else:
        answer_requests()
