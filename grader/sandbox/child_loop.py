"""The main loop of a child process: take a setup, then answer one request at a time."""

import os
import sys
from collections.abc import Callable

from grader.remote.student_process.object_server import ObjectServer
from grader.runtime.protocol import Message, Ready, Returned, Setup, Step
from grader.runtime.step_runner import StepRunner, write_data_files
from grader.runtime.streams import Channel


def serve(
    channel: Channel,
    on_ready: Callable[[], object],
    on_command: Callable[[bytes, StepRunner, Channel], bytes] | None = None,
) -> None:
    """Answer requests until the grader closes the channel."""
    folder = os.getcwd()
    runner = None
    while request := channel.receive():
        if isinstance(request, Setup):
            if runner:
                sys.meta_path.remove(runner.modules.finder)
            write_data_files(folder, request.files)
            on_ready()
            channel.send(Ready(os.getpid()))
            runner = StepRunner(request, channel, folder)
            objects = ObjectServer(runner.modules, channel, runner.screen, scope={})
        elif runner is None:
            continue
        elif isinstance(request, Message):
            channel.send(objects.answer(request))
        elif isinstance(request, Step):
            values = runner.answer(request)
            if request.kind in ("test", "runner"):
                objects = ObjectServer(runner.modules, channel, runner.screen, runner.test_scope)
            channel.send(Returned(values))
        elif on_command:
            channel.send(Message(on_command(request.body, runner, channel)))
