"""Run one case at a time on the student's code, and return its values."""

import os
import pickle
import sys
from typing import Any

from grader.runtime import library_patches, notebook_run, restore_old_numpy, seeding
from grader.runtime.capture_values import ValueCapture, file_value
from grader.runtime.channel import Channel
from grader.runtime.failures import student_frames
from grader.runtime.module_runner import ModuleRunner, Scope
from grader.runtime.program_process import as_own_process
from grader.runtime.protocol import Note, Setup, Step
from grader.runtime.script_runner import ScriptRunner
from grader.runtime.statements import Statement
from grader.runtime.streams import ErrorOutputBuffer, OutputBuffer, set_stdin
from grader.values import Failure, Printout, Value


def write_data_files(folder: str, files: dict[str, bytes]) -> None:
    """Make `folder` the working folder, and write each file both there and in its `data/`.

    Tutorials look for their data in both places.
    """
    os.chdir(folder)
    for name, content in files.items():
        for path in (name, f"data/{name}"):
            parent = os.path.dirname(path)
            if parent and not os.path.isdir(parent):
                os.makedirs(parent)
            if os.path.islink(path):
                os.unlink(path)
            with open(path, "wb", buffering=0) as file:
                file.write(content)


class StepRunner:
    """Runs the grader's steps on the submission of one `Setup`, in the working folder `folder`.

    Creating it takes over this process's standard output, standard error and imports.
    """

    def __init__(self, setup: Setup, channel: Channel, folder: str) -> None:
        self.setup = setup
        self.folder = folder
        self._channel = channel

        self._initial_files = os.listdir(folder)
        self._has_run_a_step = False
        self._last_step_had_own_files = False

        self._max_output_bytes = setup.limits.output_kb * 1024
        self.output_buffer = OutputBuffer(self._max_output_bytes, channel.send)

        self.modules = ModuleRunner(setup, channel.send)
        # The graded module's scope, once it has run.
        self._module_scope: Scope | None = None
        # The scope that proxy messages use. The last step of the kind "test" or "runner" set it.
        self.proxy_scope: Scope = {}
        self.startup_failure = self.modules.check_before_run()

        sys.stdout = sys.__stdout__ = self.output_buffer.text_stream()  # type: ignore[misc]
        sys.stderr = ErrorOutputBuffer(self.output_buffer).text_stream()
        # The student's own `utils.py` must win over an installed one, as on their own machine.
        sys.meta_path.insert(library_patches.BEFORE_PATH_FINDER, self.modules.sibling_finder)
        restore_old_numpy.on_array_as_number = self._report_array_as_number

    def run(self, step: Step) -> list[Value]:
        """Run a step, and return one value for each of its outputs. A value may be a failure."""
        if self.startup_failure:
            return [self.startup_failure] * step.output_count
        try:
            self._prepare(step)

            if step.kind == "script":
                values, scope = ScriptRunner(self.modules, self.setup, step).run()
                self._module_scope = self._module_scope or scope
                return values

            if step.kind in ("test", "runner"):
                # These only import the module, for the proxy messages that follow.
                self.proxy_scope = {}  # It stays empty if the import fails.
                if step.kind == "test" or not self.setup.tests_run_the_file:
                    self.proxy_scope = self._imported_scope(afresh=step.kind == "runner")
                return [None] * step.output_count

            is_program = step.kind == "program"
            values = [self._run_program(step)] if is_program else self._run_call(step)
            if step.output_files:
                return [file_value(name) for name in step.output_files]
            return values
        except BaseException as error:  # noqa: BLE001 - It is reported as each output's value.
            return [self.modules.failure_classifier.classify(error)] * step.output_count
        finally:
            self.output_buffer.send_pending()

    def use_statements(self, statements: list[Statement]) -> None:
        """Have the next step import these statements, in the place of the graded file's own."""
        self.modules.use_statements(statements)
        self._module_scope = None

    def _prepare(self, step: Step) -> None:
        """Set up the input, the random numbers and the data files for a step."""
        notebook_run.end()
        set_stdin(step.stdin)
        seeding.reseed()

        runs_whole_file = step.kind in ("script", "program")
        # A whole file starts from the original data, which an earlier step may have changed.
        needs_original_files = runs_whole_file and self._has_run_a_step
        if step.files or self._last_step_had_own_files or needs_original_files:
            write_data_files(self.folder, self.setup.files | step.files)
        for name in step.output_files:
            if os.path.lexists(name):
                os.unlink(name)
        if runs_whole_file:
            library_patches.redirect_reading(self.folder, [*self.setup.files, *self._initial_files])

        self._has_run_a_step = True
        self._last_step_had_own_files = bool(step.files)

    def _run_program(self, step: Step) -> Value:
        """Run the graded file, or else a runner script in its place, and return what it printed.

        The program stops at its first error, as it would in Python. After an error, or if the case
        grades files, the printed text is sent to the grader as ordinary output.
        """
        output_buffer = OutputBuffer(self._max_output_bytes)
        scope = self.modules.new_module("__main__")
        is_value = not step.output_files
        try:
            with as_own_process(scope, output_buffer, checks_status=step.checks_exit_status):
                if step.setup_code:
                    exec(step.setup_code, scope)
                else:
                    for statement in self.modules.statements_of(self.modules.main_file):
                        statement.run(scope)
        except BaseException:
            is_value = False
            raise
        finally:
            if not is_value:
                self.output_buffer.write(bytes(output_buffer.content))
        return Printout(output_buffer.content.decode(errors="replace"))

    def _imported_scope(self, *, afresh: bool = False) -> Scope:
        """Return the graded module's scope. The module is imported if needed, or with `afresh`."""
        if self._module_scope is None or afresh or self.setup.import_for_each_case:
            with self.output_buffer.loading():
                self._module_scope = self.modules.import_afresh()
            seeding.reseed()  # The module's unused statements may have drawn random numbers.
        return self._module_scope

    def _run_call(self, step: Step) -> list[Value]:
        """Run a "call" or "plot" step, and return its values, unless its outputs are files."""
        module_scope = self._imported_scope()
        scope = {name: self._look_up_for_step(module_scope, name, step) for name in step.names}
        # The pickle comes from the grader. Nothing that a student wrote is ever unpickled.
        scope |= pickle.loads(step.inputs)

        if step.kind == "plot":
            from grader.runtime import capture_figures

            capture_figures.start_capture()
        if step.setup_code:
            exec(step.setup_code, scope)
        result = eval(step.expressions[0], scope)

        if step.output_files:
            return []
        if step.kind == "plot":
            return [capture_figures.captured_figure()]
        if isinstance(result, tuple) and len(result) > step.output_count > 1:
            self._channel.send(Note("extra-results", Failure("count", str(len(result)))))
        return ValueCapture().convert_outputs(result, step.output_count)

    def _look_up_for_step(self, module_scope: Scope, name: str, step: Step) -> Any:
        """Return the student's object for `name`, or the function that the step substitutes."""
        if not step.substitute_function or name != step.names[0]:
            return self.modules.look_up(self.modules.scope_with(module_scope, name), name)

        substitute = self.modules.look_up(module_scope, step.substitute_function)
        if not step.argument_order:
            return substitute

        def call_in_other_order(*arguments: Any) -> Any:
            reordered = [arguments[position] for position in step.argument_order]
            return substitute(*reordered)

        return call_in_other_order

    def _report_array_as_number(self) -> None:
        """Send a note, the first time that the student's own code uses an array as a number."""
        # Frame 1 is the array's patched `__float__` or `__int__`, and frame 2 is its caller.
        caller = sys._getframe(2)
        frames = student_frames(
            [(caller, caller.f_lineno)], self.modules.failure_classifier.student_files
        )
        if frames:
            restore_old_numpy.on_array_as_number = None
            failure = Failure(cause="exception", detail="", frames=frames)
            self._channel.send(Note("array-as-number", failure))
