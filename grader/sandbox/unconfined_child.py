"""An unconfined child: it runs the course's own code, and any code where there is no sandbox."""

import os
import shutil

from grader.runtime.channel import Channel
from grader.runtime.library_patches import preload
from grader.sandbox import large_data_files
from grader.sandbox.child_loop import serve
from grader.sandbox.child_plugins import load_extension


def main(modules: tuple[str, ...], extension_name: str, linked: dict[str, str]) -> None:
    """Load `modules`, then answer the requests that come on standard input until it is closed."""
    channel = Channel(os.dup(0), os.dup(1))
    scratch_dir = os.getcwd()
    preload(modules)
    extension = load_extension(extension_name)

    # The code that runs here must not read from the channel, or print to it, by accident.
    null_fd = os.open(os.devnull, os.O_RDWR)
    os.dup2(null_fd, 0)
    os.dup2(null_fd, 1)

    def discard_stderr() -> None:
        os.dup2(null_fd, 2)

    def answer_requests() -> None:
        large_data_files.copy(scratch_dir, linked)
        on_command = extension.handle_command if extension else None
        serve(channel, on_ready=discard_stderr, on_command=on_command)
        shutil.rmtree(scratch_dir, ignore_errors=True)  # If this fails, the grader tries again.
        os._exit(0)

    if extension:
        extension.host(scratch_dir, answer_requests)
    else:
        answer_requests()
