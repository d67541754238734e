"""The child's main loop: take a setup, then answer one step at a time."""

import os
import pickle
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from grader.sandbox.child import chance, libraries
from grader.sandbox.child.capture import Capture, file_value
from grader.sandbox.child.failures import own_frames
from grader.sandbox.child.modules import Modules, Scope
from grader.sandbox.child.remote import Remote
from grader.sandbox.child.scripts import Script
from grader.sandbox.child.streams import Channel, ErrorScreen, Screen, type_in
from grader.sandbox.protocol import Command, Crossing, Noted, Ready, Returned, Setup, Step
from grader.values import Failure, Printout, Value


def serve(
    channel: Channel,
    on_ready: Callable[[], object],
    on_command: Callable[[bytes, "Runner", Channel], bytes] | None = None,
) -> None:
    """Answer until the grader hangs up."""
    folder = os.getcwd()
    runner = None
    while request := channel.receive():
        if isinstance(request, Setup):
            if runner:
                sys.meta_path.remove(runner.modules.finder)
            lay_out(folder, request.files)
            on_ready()
            channel.send(Ready(os.getpid()))
            runner = Runner(request, channel, folder)
        elif runner and isinstance(request, Crossing):
            channel.send(runner.remote.answer(request))
        elif runner and isinstance(request, Step):
            channel.send(Returned(runner.answer(request)))
        elif runner and on_command and isinstance(request, Command):
            channel.send(Crossing(on_command(request.body, runner, channel)))


def lay_out(folder: str, files: dict[str, bytes]) -> None:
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


class Runner:
    def __init__(self, setup: Setup, channel: Channel, folder: str) -> None:
        self.setup = setup
        self._channel = channel
        self.folder = folder
        self._laid_out = os.listdir(folder)
        self._screen = Screen(setup.limits.output_kb * 1024, channel.send)
        self._module: Scope | None = None
        self._files_are_fresh = True
        self._files_were_replaced = False
        self.modules = Modules(setup, channel.send)
        self.remote = Remote(self.modules, channel, self._screen)
        self._obstacle = self.modules.vet()
        sys.stdout = sys.__stdout__ = self._screen.stream()  # type: ignore[misc]
        sys.stderr = ErrorScreen(self._screen).stream()
        # Before the path finder, so that a student's own `utils.py` wins, as it does at home.
        sys.meta_path.insert(2, self.modules.finder)
        libraries.on_array_as_number = self._note_array_as_number

    def answer(self, step: Step) -> list[Value]:
        if self._obstacle:
            return [self._obstacle] * step.outputs
        try:
            self._prepare(step)
            if step.kind == "script":
                values, module = Script(self.modules, self.setup, step).run()
                self._module = self._module or module
                return values
            if step.kind in ("test", "runner"):
                self.remote = Remote(self.modules, self._channel, self._screen)
                self.remote.scope = self._imported(afresh=step.kind == "runner")
                return [None] * step.outputs
            values = [self._program(step.setup)] if step.kind == "program" else self._call(step)
            return list(map(file_value, step.writes)) or values
        except BaseException as error:
            return [self.modules.causes.of(error)] * step.outputs
        finally:
            self._screen.deliver()

    def _prepare(self, step: Step) -> None:
        type_in(step.stdin)
        chance.reseed()
        runs_whole_file = step.kind in ("script", "program")
        stale = self._files_were_replaced or (runs_whole_file and not self._files_are_fresh)
        if step.files or stale:
            lay_out(self.folder, self.setup.files | step.files)
        for name in filter(os.path.lexists, step.writes):
            os.unlink(name)
        if runs_whole_file:
            libraries.redirect_reading(self.folder, [*self.setup.files, *self._laid_out])
        self._files_are_fresh = False
        self._files_were_replaced = bool(step.files)

    def _program(self, runner: str) -> Value:
        """Stops at the first error, as Python would. A `runner` script runs in the file's place."""
        usual, screen = sys.stdout, Screen(self.setup.limits.output_kb * 1024)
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
            chance.reseed()  # Its trials may have drawn numbers.
        return self._module

    def _call(self, step: Step) -> list[Value]:
        module = self._imported()
        scope = {name: self._function(module, name, step) for name in step.names}
        # The pickle comes from the grader. Nothing that a student wrote is ever unpickled.
        scope |= pickle.loads(step.inputs)
        if step.kind == "plot":
            from grader.sandbox.child import figures

            figures.begin()
        if step.setup:
            exec(step.setup, scope)
        result = eval(step.expressions[0], scope)
        if step.kind == "plot" or step.writes:
            return [] if step.writes else [figures.collect()]
        if isinstance(result, tuple) and len(result) > step.outputs > 1:
            self._channel.send(Noted("extra-results", Failure("count", str(len(result)))))
        return Capture().parts(result, step.outputs)

    def _function(self, module: Scope, name: str, step: Step) -> Any:
        if not step.stand_in or name != step.names[0]:
            return self.modules.look_up(module, name)
        function, order = self.modules.look_up(module, step.stand_in), step.order
        return (lambda *given: function(*(given[n] for n in order))) if order else function

    def _note_array_as_number(self) -> None:
        caller: FrameType = sys._getframe(2)
        if frames := own_frames([(caller, caller.f_lineno)], self.modules.causes.files):
            libraries.on_array_as_number = None
            self._channel.send(Noted("array-as-number", Failure("exception", "", frames)))
