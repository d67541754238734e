"""Answer the grader's requests about a repair, in the sandbox."""

from collections.abc import Callable

from msgspec import msgpack

from grader.repair.check_runner import CheckRunner, stopping_on_timer
from grader.repair.messages import Inspect, request_decoder
from grader.repair.plain_code import is_plain
from grader.repair.program import Program
from grader.repair.search import find_repair
from grader.runtime.channel import Channel
from grader.runtime.run_case import StepRunner

CommandHandler = Callable[[bytes, StepRunner, Channel], bytes]


def handle_search(
    body: bytes, runner: StepRunner, channel: Channel, on_command: CommandHandler | None
) -> bytes:
    """Return the encoded reply to an `Inspect` or a `FindRepair`. `on_command` runs the tests."""
    request = request_decoder.decode(body)
    if runner.startup_failure:
        return msgpack.encode(None)
    program = Program(runner.modules, keeps_everything=request.keeps_everything)
    if isinstance(request, Inspect):
        return msgpack.encode(is_plain(program.module))

    def run_command(command: bytes) -> bytes:
        assert on_command
        return on_command(command, runner, channel)

    runner.output_buffer.reset_limit(0)  # What a candidate prints may quote a donor.
    check_runner = CheckRunner(program, runner, request, run_command)
    with stopping_on_timer():
        report = find_repair(program, runner.setup.sources[0], check_runner, request)
    return msgpack.encode(report)
