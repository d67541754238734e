"""Run a case's own code, or a runner script, on stand-ins. Only its value is compared."""

import builtins
import pickle
import sys
from pkgutil import resolve_name
from typing import Any

from grader.remote.student_process import object_server
from grader.remote.test_process.connection import Connection
from grader.remote.test_process.proxies import is_instance, is_proxy, is_subclass
from grader.remote.work_dir import WorkDir
from grader.runtime.capture_values import ValueCapture
from grader.runtime.failures import NoValue
from grader.runtime.protocol import MAX_REPLY_BYTES, Step
from grader.runtime.step_runner import write_data_files
from grader.runtime.streams import OutputBuffer, set_stdin
from grader.values import Failure, Printout, Value


class _ThroughHandles(ValueCapture):
    def value(self, thing: Any, depth: int = 1) -> Value:
        return super().value(next(iter(thing._plain()), thing) if is_proxy(thing) else thing, depth)

    def parts(self, result: Any, due: int) -> list[Value]:
        return super().parts(
            next(iter(result._plain()), result) if is_proxy(result) else result, due
        )


def run_case_code(step: Step, room: WorkDir, bridge: Connection) -> list[Value]:
    usual, screen = (sys.stdin, sys.stdout, builtins.input), OutputBuffer(MAX_REPLY_BYTES)
    scope = {"__name__": "__main__", "isinstance": is_instance, "issubclass": is_subclass}
    file = str(room.folder / "case.py")
    write_data_files(str(room.folder), step.files)
    sys.stdout = screen.stream()
    if step.stdin or step.kind == "program":
        set_stdin(step.stdin)
    try:
        scope |= {name: _meaning(name, bridge) for name in step.names}
        scope |= pickle.loads(step.inputs)
        try:
            exec(compile(step.setup, file, "exec"), scope)
        except SystemExit as end:
            if any(end is raised for raised, _failure in bridge.raised):
                raise
        if step.kind == "program":
            values: list[Value] = [Printout(screen.kept.decode(errors="replace"))]
        else:
            result = eval(compile(step.expressions[0], file, "eval"), scope)
            values = _ThroughHandles().parts(result, step.outputs)
    except BaseException as error:
        failure = error.args[0] if type(error) is NoValue else bridge.explain(error)
        if failure.cause == "assertion":
            failure = Failure("exception", failure.detail)
        values = [failure] * step.outputs
    finally:
        sys.stdin, sys.stdout, builtins.input = usual
        if step.files:
            write_data_files(
                str(room.folder), {name: room.files.get(name, b"") for name in step.files}
            )
    return [bridge.halt] * step.outputs if bridge.halt else values


def _meaning(name: str, bridge: Connection) -> Any:
    """What a right answer only imports, such as `np`, is the real thing, and not the student's."""
    if bridge.learning and (origin := bridge.call(object_server.origin, name)):
        bridge.allows(f"{name} is {origin}")
    for origin in (one for one in bridge.precedents if one.startswith(f"{name} is ")):
        return resolve_name(origin.split()[-1])
    return bridge.attribute(None, name)
