"""The child's main loop: take a setup, then answer one step at a time."""

import os
import pickle
import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from grader.sandbox.child import libraries
from grader.sandbox.child.capture import Capture, failure_of, own_frames
from grader.sandbox.child.modules import Modules
from grader.sandbox.child.streams import Channel, Screen, type_in
from grader.sandbox.protocol import Noted, Ready, Returned, Setup, Step
from grader.values import Failure, Printout, Value


def serve(channel: Channel, seal: Callable[[Setup], object]) -> None:
    """Answer until the grader hangs up. `seal` runs when a setup's files are in place."""
    folder = os.getcwd()
    runner = None
    while request := channel.receive():
        if isinstance(request, Setup):
            if runner:
                sys.meta_path.remove(runner.modules)
            lay_out(folder, request.files)
            seal(request)
            channel.send(Ready(os.getpid()))
            runner = Runner(request, channel, folder)
        elif runner:
            channel.send(Returned(runner.answer(request)))


def lay_out(folder: str, files: dict[str, bytes]) -> None:
    """Put each file in the working folder and in `data/`: tutorials look in both."""
    os.chdir(folder)
    for name, content in files.items():
        for path in (name, f"data/{name}"):
            if (parent := os.path.dirname(path)) and not os.path.isdir(parent):
                os.makedirs(parent)
            with open(path, "wb", buffering=0) as file:
                file.write(content)


class Runner:
    def __init__(self, setup: Setup, channel: Channel, folder: str) -> None:
        self._setup = setup
        self._channel = channel
        self._folder = folder
        self._screen = Screen(setup.limits.output_kb * 1024, channel.send)
        self._module: ModuleType | None = None
        self._files_are_fresh = True
        self._files_were_replaced = False
        self.modules = Modules(setup, channel.send)
        self._obstacle = self.modules.vet()
        sys.stdout = sys.stderr = sys.__stdout__ = self._screen.stream()  # type: ignore[misc]
        # Before the path finder, so that a student's own `utils.py` wins, as it does at home.
        sys.meta_path.insert(2, self.modules)
        libraries.on_array_as_number = self._note_array_as_number

    def answer(self, step: Step) -> list[Value]:
        if self._obstacle:
            return [self._obstacle] * step.outputs
        try:
            self._prepare(step)
            if step.kind == "script":
                return self._script(step)
            if step.kind == "program":
                return [self._program()]
            return self._call(step)
        except BaseException as error:
            return [failure_of(error, self.modules.files)] * step.outputs
        finally:
            self._screen.deliver()

    def _prepare(self, step: Step) -> None:
        type_in(step.stdin)
        runs_whole_file = step.kind in ("script", "program")
        if (
            step.files
            or self._files_were_replaced
            or (runs_whole_file and not self._files_are_fresh)
        ):
            lay_out(self._folder, self._setup.files | step.files)
        if runs_whole_file:
            libraries.redirect_reading(self._folder, self._setup.files)
        self._files_are_fresh = False
        self._files_were_replaced = bool(step.files)

    def _script(self, step: Step) -> list[Value]:
        module = self.modules.as_script(step.names)
        self._module = self._module or module
        capture = Capture()
        values = []
        for expression in step.expressions:
            try:
                code = compile(expression, "<case>", "eval")
                used = [name for name in step.names if name in code.co_names]
                values.append(capture.value(eval(code, self._scope(module, used))))
            except Exception as error:
                values.append(failure_of(error, self.modules.files))
        return values

    def _program(self) -> Value:
        usual, screen = sys.stdout, Screen(self._setup.limits.output_kb * 1024)
        sys.stdout = screen.stream()
        try:
            self.modules.as_program()
        except SystemExit:
            pass
        finally:
            if not sys.stdout.closed:
                sys.stdout.flush()
            sys.stdout = usual
        return Printout(screen.kept.decode(errors="replace"))

    def _call(self, step: Step) -> list[Value]:
        self._module = self._module or self.modules.imported()
        # The pickle comes from the grader. Nothing that a student wrote is ever unpickled.
        scope = self._scope(self._module, step.names) | pickle.loads(step.inputs)
        if step.kind == "plot":
            from grader.sandbox.child import figures

            figures.begin()
        if step.setup:
            exec(step.setup, scope)
        result = eval(step.expressions[0], scope)
        if step.kind == "plot":
            return [figures.collect()]
        capture = Capture()
        if step.outputs == 1 or result is None:
            return [capture.value(result)] * step.outputs
        parts = result if isinstance(result, tuple | list) else [result]
        if len(parts) == step.outputs:
            return [capture.value(part) for part in parts]
        miscount = Failure("count", str(len(parts)))
        first = capture.value(result) if len(parts) == 1 else miscount
        return [first, *[miscount] * (step.outputs - 1)]

    def _scope(self, module: ModuleType, names: list[str]) -> dict[str, Any]:
        return {name: self.modules.look_up(module, name) for name in names}

    def _note_array_as_number(self) -> None:
        caller: FrameType = sys._getframe(2)
        if frames := own_frames([(caller, caller.f_lineno)], self.modules.files):
            libraries.on_array_as_number = None
            self._channel.send(Noted("array-as-number", Failure("exception", "", frames)))
