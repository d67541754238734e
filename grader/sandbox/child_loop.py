"""The main loop of a child process: take a setup, then answer one request at a time."""

import os
import sys
from collections.abc import Callable

from grader.remote.student_process.object_server import ObjectServer
from grader.repair.requests import handle_search
from grader.runtime.channel import Channel
from grader.runtime.protocol import Message, Ready, Returned, Search, Setup, Step
from grader.runtime.run_case import StepRunner, write_data_files


def serve(
    channel: Channel,
    on_ready: Callable[[], object],
    on_command: Callable[[bytes, StepRunner, Channel], bytes] | None = None,
) -> None:
    """Answer requests until the grader closes the channel.

    `on_ready` is called for each setup, just before the grader is told that the setup is in place.
    `on_command` answers the requests that are meant for the child's extension.
    """
    folder = os.getcwd()
    runner = None
    while True:
        request = channel.receive()
        if request is None:
            return

        if isinstance(request, Setup):
            if runner:
                sys.meta_path.remove(runner.modules.sibling_finder)
            write_data_files(folder, request.files)
            on_ready()
            channel.send(Ready(os.getpid()))
            runner = StepRunner(request, channel, folder)
            object_server = ObjectServer(runner.modules, channel, runner.output_buffer, scope={})
        elif runner is None:
            continue  # Nothing can be answered before the first setup.
        elif isinstance(request, Message):
            channel.send(object_server.handle_request(request))
        elif isinstance(request, Step):
            values = runner.run(request)
            if request.kind in ("test", "runner"):
                # The step has imported the answer for the messages that follow.
                object_server = ObjectServer(
                    runner.modules, channel, runner.output_buffer, runner.proxy_scope
                )
            channel.send(Returned(values))
        elif isinstance(request, Search):
            channel.send(Message(handle_search(request.body, runner, channel, on_command)))
        elif on_command:
            reply_body = on_command(request.body, runner, channel)
            channel.send(Message(reply_body))
