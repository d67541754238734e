"""Run the program, as it has been edited, on one check at a time."""

import gc
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from msgspec import msgpack

from grader.repair.messages import CaseCheck, Check, FindRepair, TestCheck
from grader.repair.program import Program, Site
from grader.runtime import seeding
from grader.runtime.capture_values import ValueCapture
from grader.runtime.run_case import StepRunner
from grader.runtime.statements import Statement
from grader.values import Failure, Value

RunCommand = Callable[[bytes], bytes]


class Trial(NamedTuple):
    """How a run on one check went."""

    passed: bool
    # The lines that ran, in their order.
    lines: list[int]
    # Whether it passed its limit on lines or on time.
    was_stopped: bool = False
    # If the code raised an error: the line that raised it.
    error_line: int = 0


class Stopped(BaseException):
    """Ends a candidate that has run too long."""


class CheckRunner:
    """Runs checks on the program. `run_command` passes a command to plain pytest."""

    def __init__(
        self, program: Program, runner: StepRunner, request: FindRepair, run_command: RunCommand
    ) -> None:
        self._program = program
        self._runner = runner
        self._request = request
        self._run_command = run_command
        self._file = runner.modules.main_file
        self._originals = {statement.node: statement for statement in program.statements}
        self._statements = program.statements
        # The module's variables, once it has been imported for a call.
        self._scope: dict[str, Any] | None = None
        # The statements that the tests have loaded, and the functions that those made.
        self._collected: list[Statement] = []
        self._functions: dict[tuple[str, int], list[FunctionType]] = {}
        self._is_collected = False
        checks = request.checks_by_form[0].required
        self._test_commands = [one.command for one in checks if isinstance(one, TestCheck)]
        self._cell_verdicts: dict[bytes, bool] = {}
        # The first line of the student's function that other code has called last.
        self.last_entry_line = 0
        self._verdicts: dict[tuple[int, bytes], bool] = {}
        self._uses_random = "random" in runner.setup.sources[0].text

    def load(self, edited: list[Site]) -> bool:
        """Compile the program as it now is, and say whether Python accepts it."""
        changed = {site.top for site in edited}
        statements = []
        like = self._program.statements[0]
        for node in self._program.module.body:
            like = self._originals.get(node, like)
            if node is like.node and node not in changed:
                statements.append(like)
                continue
            try:
                flags = like.compiler_flags
                statements.append(Statement(node, self._file, flags))
            except (SyntaxError, ValueError, TypeError):
                return False

        self._statements = statements
        self._scope = None
        self._runner.use_statements(statements)
        only_in_functions = all(site.scope.outer for site in edited)
        can_swap = only_in_functions and self._collected and not self._request.has_test_cells
        self._is_collected = bool(can_swap and self._swap_function_code())
        return True

    def run(self, check: Check, line_limit: int, seconds: float) -> Trial:
        """Run a check. The code is stopped after this many lines, or this much CPU time."""
        lines: list[int] = []
        errors: list[tuple[BaseException, int]] = []
        file = self._file

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            if event == "line":
                lines.append(frame.f_lineno)
                if len(lines) > line_limit:
                    raise Stopped
            elif event == "exception" and not (errors and errors[0][0] is argument[1]):
                errors[:] = [(argument[1], frame.f_lineno)]
            return on_line

        def on_call(frame: FrameType, _event: str, _argument: Any) -> Any:
            if frame.f_code.co_filename != file:
                return None
            if frame.f_back and frame.f_back.f_code.co_filename != file:
                self.last_entry_line = frame.f_code.co_firstlineno
            return on_line

        try:
            _set_timer(seconds)
            try:
                if isinstance(check, CaseCheck):
                    values = self._run_case(check, on_call)
                    sys.settrace(None)
                    passed = self._is_right(check, values)
                    has_raised = isinstance(values[0], Failure)
                else:
                    passed = self._run_test(check.command, on_call)
                    has_raised = True
            finally:
                sys.settrace(None)
                _set_timer(0)
        except Stopped:
            return Trial(passed=False, lines=lines, was_stopped=True)
        except BaseException:  # noqa: BLE001 (Most candidates fail, in any way at all.)
            passed = False
            has_raised = True

        if len(lines) > line_limit:  # The student's code, or pytest, has caught `Stopped`.
            return Trial(passed=False, lines=lines, was_stopped=True)
        if passed or not has_raised or not errors:
            return Trial(passed, lines)
        _error, line = errors.pop()
        return Trial(passed=False, lines=lines, error_line=line)

    def _is_right(self, check: CaseCheck, values: list[Value]) -> bool:
        """Compare values with a case's own. Many candidates give the same, so this remembers."""
        encoded = msgpack.encode(values)
        if encoded == msgpack.encode(check.expected):
            return True
        key = id(check), encoded
        if key not in self._verdicts:
            pairs = zip(values, check.expected, strict=True)
            self._verdicts[key] = not any(check.comparison.difference(*pair) for pair in pairs)
        return self._verdicts[key]

    def _run_case(self, check: CaseCheck, tracer: Any) -> list[Value]:
        """Return a case's values. A simple call takes a short way, since there are thousands."""
        step = check.step
        if step.kind != "call" or step.files or step.output_files or step.stdin:
            sys.settrace(tracer)
            return self._runner.run(step)

        inputs = pickle.loads(step.inputs)  # It comes from the grader.
        sys.settrace(tracer)
        if self._scope is None or self._runner.setup.import_for_each_case:
            self._scope = {"__name__": self._runner.setup.module_name}
            for statement in self._statements:
                with suppress(Exception):  # As in grading, the statements after it still run.
                    statement.run(self._scope)
        if self._uses_random:
            seeding.reseed()

        look_up = self._runner.modules.look_up
        scope = {name: look_up(self._scope, name) for name in step.names} | inputs
        if step.setup_code:
            exec(_compiled(step.setup_code, "exec"), scope)
        result = eval(_compiled(step.expressions[0], "eval"), scope)
        return ValueCapture().convert_outputs(result, step.output_count)

    def _run_test(self, command: bytes, tracer: Any) -> bool:
        sys.settrace(tracer)
        if not self._is_collected:
            can_restart = self._collected and self._request.has_test_cells
            self._collected = []
            self._run_command(
                self._request.restart_command if can_restart else self._request.collect_command
            )
            self._is_collected = True
            self._collected = self._statements
            self._functions = {}
            self._cell_verdicts = {}
        if not self._request.has_test_cells:
            return self._passes(command)

        # A test cell runs once, at its place in the notebook, and after the test cells above it.
        for cell in self._test_commands[: self._test_commands.index(command) + 1]:
            if cell not in self._cell_verdicts:
                self._cell_verdicts[cell] = self._passes(cell)
        return self._cell_verdicts[command]

    def _passes(self, command: bytes) -> bool:
        return msgpack.decode(self._run_command(command), type=bool)

    def _swap_function_code(self) -> bool:
        """Give the functions that the tests hold their new code, and say whether that worked.

        It takes several times as long to load the tests again.
        """
        if [one.node for one in self._collected] != [one.node for one in self._statements]:
            return False
        if not self._functions:
            for one in gc.get_objects():
                if type(one) is FunctionType and one.__code__.co_filename == self._file:
                    self._functions.setdefault(_place_of(one.__code__), []).append(one)

        for old, new in zip(self._collected, self._statements, strict=True):
            if old is new:
                continue
            for code in _nested_code(new.code):
                for function in self._functions.get(_place_of(code), []):
                    if function.__code__.co_freevars != code.co_freevars:
                        self._collected = []
                        return False
                    function.__code__ = code
        self._collected = self._statements
        return True


def _place_of(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested_code(constant)


@cache
def _compiled(text: str, mode: str) -> CodeType:
    code: CodeType = compile(text, "<case>", mode, dont_inherit=True)
    return code


def _stop(_signal: int, _frame: FrameType | None) -> None:
    raise Stopped


def _set_timer(seconds: float) -> None:
    """Stop a single line that takes long, such as a huge power. Windows has no such timer."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, seconds, seconds)


@contextmanager
def stopping_on_timer() -> Iterator[None]:
    """Have the timer of a run raise `Stopped`."""
    if not hasattr(signal, "setitimer"):
        yield
        return
    earlier = signal.signal(signal.SIGPROF, _stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGPROF, earlier)
