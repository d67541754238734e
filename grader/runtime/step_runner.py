"""Run one case at a time on the student's code, and return its values."""

import os
import pickle
import sys
from types import FrameType
from typing import Any

from grader.runtime import library_patches, seeding
from grader.runtime.capture_values import ValueCapture, file_value
from grader.runtime.failures import own_frames
from grader.runtime.module_runner import ModuleRunner, Scope
from grader.runtime.protocol import Note, Setup, Step
from grader.runtime.script_runner import ScriptRunner
from grader.runtime.streams import Channel, ErrorOutputBuffer, OutputBuffer, set_stdin
from grader.values import Failure, Printout, Value


def write_data_files(folder: str, files: dict[str, bytes]) -> None:
    """Put each file in the working folder and in `data/`: tutorials look in both."""
    os.chdir(folder)
    for name, content in files.items():
        for path in (name, f"data/{name}"):
            if (parent := os.path.dirname(path)) and not os.path.isdir(parent):
                os.makedirs(parent)
            if os.path.islink(path):
                os.unlink(path)
            with open(path, "wb", buffering=0) as file:
                file.write(content)


class StepRunner:
    def __init__(self, setup: Setup, channel: Channel, folder: str) -> None:
        self.setup = setup
        self._channel = channel
        self.folder = folder
        self._laid_out = os.listdir(folder)
        self.screen = OutputBuffer(setup.limits.output_kb * 1024, channel.send)
        self._module: Scope | None = None
        self._files_are_fresh = True
        self._files_were_replaced = False
        self.modules = ModuleRunner(setup, channel.send)
        # The module's variables, as the last step that imported it for a test left them.
        self.test_scope: Scope = {}
        self._obstacle = self.modules.vet()
        sys.stdout = sys.__stdout__ = self.screen.stream()  # type: ignore[misc]
        sys.stderr = ErrorOutputBuffer(self.screen).stream()
        # Before the path finder, so that a student's own `utils.py` wins, as it does at home.
        sys.meta_path.insert(2, self.modules.finder)
        library_patches.on_array_as_number = self._note_array_as_number

    def answer(self, step: Step) -> list[Value]:
        if self._obstacle:
            return [self._obstacle] * step.outputs
        try:
            self._prepare(step)
            if step.kind == "script":
                values, module = ScriptRunner(self.modules, self.setup, step).run()
                self._module = self._module or module
                return values
            if step.kind in ("test", "runner"):
                self.test_scope = {}  # In case the import fails.
                self.test_scope = self._imported(afresh=step.kind == "runner")
                return [None] * step.outputs
            values = [self._program(step.setup)] if step.kind == "program" else self._call(step)
            return list(map(file_value, step.writes)) or values
        except BaseException as error:
            return [self.modules.causes.of(error)] * step.outputs
        finally:
            self.screen.deliver()

    def _prepare(self, step: Step) -> None:
        set_stdin(step.stdin)
        seeding.reseed()
        runs_whole_file = step.kind in ("script", "program")
        stale = self._files_were_replaced or (runs_whole_file and not self._files_are_fresh)
        if step.files or stale:
            write_data_files(self.folder, self.setup.files | step.files)
        for name in filter(os.path.lexists, step.writes):
            os.unlink(name)
        if runs_whole_file:
            library_patches.redirect_reading(self.folder, [*self.setup.files, *self._laid_out])
        self._files_are_fresh = False
        self._files_were_replaced = bool(step.files)

    def _program(self, runner: str) -> Value:
        """Stops at the first error, as Python would. A `runner` script runs in the file's place."""
        usual, screen = sys.stdout, OutputBuffer(self.setup.limits.output_kb * 1024)
        sys.stdout, scope = screen.stream(), self.modules.fresh("__main__")
        try:
            exec(runner, scope)
            for statement in () if runner else self.modules.parsed(self.modules.main):
                statement.run(scope)
        except SystemExit:
            pass
        finally:
            if not sys.stdout.closed:
                sys.stdout.flush()
            sys.stdout = usual
        return Printout(screen.kept.decode(errors="replace"))

    def _imported(self, afresh: bool = False) -> Scope:
        if self._module is None or afresh or self.setup.is_fresh:
            self._module = self.modules.imported()
            seeding.reseed()  # Its trials may have drawn numbers.
        return self._module

    def _call(self, step: Step) -> list[Value]:
        module = self._imported()
        scope = {name: self._function(module, name, step) for name in step.names}
        # The pickle comes from the grader. Nothing that a student wrote is ever unpickled.
        scope |= pickle.loads(step.inputs)
        if step.kind == "plot":
            from grader.runtime import capture_figures

            capture_figures.begin()
        if step.setup:
            exec(step.setup, scope)
        result = eval(step.expressions[0], scope)
        if step.kind == "plot" or step.writes:
            return [] if step.writes else [capture_figures.collect()]
        if isinstance(result, tuple) and len(result) > step.outputs > 1:
            self._channel.send(Note("extra-results", Failure("count", str(len(result)))))
        return ValueCapture().parts(result, step.outputs)

    def _function(self, module: Scope, name: str, step: Step) -> Any:
        if not step.stand_in or name != step.names[0]:
            return self.modules.look_up(module, name)
        function, order = self.modules.look_up(module, step.stand_in), step.order
        return (lambda *given: function(*(given[n] for n in order))) if order else function

    def _note_array_as_number(self) -> None:
        caller: FrameType = sys._getframe(2)
        if frames := own_frames([(caller, caller.f_lineno)], self.modules.causes.files):
            library_patches.on_array_as_number = None
            self._channel.send(Note("array-as-number", Failure("exception", "", frames)))
