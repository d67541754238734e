"""Run a case's own code, or a runner script, on proxies. Only its value is compared."""

import builtins
import pickle
import sys
from pkgutil import resolve_name
from typing import Any

from grader.remote.student_process import request_functions
from grader.remote.test_process.proxies import is_instance, is_proxy, is_subclass, plain_data_or
from grader.remote.test_process.remote_submission import RemoteSubmission
from grader.remote.work_dir import WorkDir
from grader.runtime.capture_values import ValueCapture
from grader.runtime.failures import NoValue
from grader.runtime.protocol import MAX_REPLY_BYTES, Step
from grader.runtime.run_case import write_data_files
from grader.runtime.streams import OutputBuffer, set_stdin
from grader.values import Failure, Printout, Value


def run_case_code(step: Step, work_dir: WorkDir, submission: RemoteSubmission) -> list[Value]:
    """Return the values of the step's outputs. If the code fails, each one is that failure."""
    original_streams = (sys.stdin, sys.stdout, builtins.input)
    output_buffer = OutputBuffer(MAX_REPLY_BYTES)
    scope = {"__name__": "__main__", "isinstance": is_instance, "issubclass": is_subclass}
    file = str(work_dir.folder / "case.py")
    write_data_files(str(work_dir.folder), step.files)
    sys.stdout = output_buffer.text_stream()
    if step.stdin or step.kind == "program":
        set_stdin(step.stdin)

    try:
        values = _evaluate(step, scope, file, submission, output_buffer)
    except BaseException as error:  # noqa: BLE001 (it is reported as the case's failure)
        values = [_failure_for(error, submission)] * step.output_count
    finally:
        sys.stdin, sys.stdout, builtins.input = original_streams
        if step.files:
            original_files = {name: work_dir.files.get(name, b"") for name in step.files}
            write_data_files(str(work_dir.folder), original_files)

    halt_failure = submission.failures.halt_failure
    if halt_failure:
        return [halt_failure] * step.output_count
    return values


def _evaluate(
    step: Step,
    scope: dict[str, Any],
    file: str,
    submission: RemoteSubmission,
    output_buffer: OutputBuffer,
) -> list[Value]:
    """Run the step's code as if it were in `file`, and capture its value or its printout."""
    scope |= {name: _value_of_name(name, submission) for name in step.names}
    scope |= pickle.loads(step.inputs)

    try:
        exec(compile(step.setup_code, file, "exec"), scope)
    except SystemExit as error:  # A runner script may end itself so. The student's code may not.
        if submission.failures.is_from_student(error):
            raise

    if step.kind == "program":
        return [Printout(output_buffer.content.decode(errors="replace"))]
    result = eval(compile(step.expressions[0], file, "eval"), scope)
    return _ProxyValueCapture().convert_outputs(result, step.output_count)


def _value_of_name(name: str, submission: RemoteSubmission) -> Any:
    """Return what a name in the case code means.

    A name that a right answer only imports, such as `np`, is the library's and not the student's.
    """
    allowed_operations = submission.allowed_operations
    if allowed_operations.is_learning:
        origin = submission.call(request_functions.import_origin, name)
        if origin:
            allowed_operations.learn(f"{name} is {origin}")

    origins = allowed_operations.endings_after(f"{name} is ")
    if origins:
        return resolve_name(origins[0])
    return submission.read_attribute(None, name)


def _failure_for(error: BaseException, submission: RemoteSubmission) -> Failure:
    """Return what an error in case code means. An error of the code's own is an "exception"."""
    failure: Failure = error.args[0] if type(error) is NoValue else submission.explain(error)
    if failure.cause == "assertion":
        return Failure("exception", failure.detail)
    return failure


class _ProxyValueCapture(ValueCapture):
    """Captures a proxy as the plain data that its object holds, if it holds any."""

    def convert(self, obj: Any, depth: int = 1) -> Value:
        return super().convert(_unwrap(obj), depth)

    def convert_outputs(self, result: Any, expected_count: int) -> list[Value]:
        return super().convert_outputs(_unwrap(result), expected_count)


def _unwrap(obj: Any) -> Any:
    return plain_data_or(obj, default=obj) if is_proxy(obj) else obj
