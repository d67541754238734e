"""Run a file as a script, and read its variables at the snapshots that a step asks for."""

import ast
import builtins
import sys
from types import ModuleType

from grader.runtime.capture_values import ValueCapture
from grader.runtime.inline_main import inline_main_call
from grader.runtime.module_runner import ModuleRunner, Scope
from grader.runtime.protocol import AT_THE_END, Setup, Step
from grader.runtime.snapshot_points import SnapshotPoint, points_after_changes
from grader.runtime.statements import Statement
from grader.submission.regions_and_definitions import Outline
from grader.values import Failure, Mapping, Value

_MAX_SURVEYED_VARIABLES = 60
# The built-in function that the script is made to call at a snapshot inside a block.
_READ_OUTPUTS = "__read_outputs__"
# The line of the snapshot at the script's end, which follows no particular line.
_NO_LINE = -1


class ScriptRunner:
    """Runs the graded file as `__main__`, for one step of the kind "script".

    In this class, an `output` is an index into the step's outputs.
    """

    def __init__(self, modules: ModuleRunner, setup: Setup, step: Step) -> None:
        self._modules = modules
        self._setup = setup
        self._step = step
        self._statements = inline_main_call(modules.statements_of(modules.main_file), step.names)
        self._nodes = [statement.node for statement in self._statements]
        self._flow = modules.data_flow(self._nodes)

        # For each output, its compiled expression, and the script's variables that this uses.
        self._expressions = [compile(text, "<case>", "eval") for text in step.expressions]
        self._variables = []
        for expression in self._expressions:
            self._variables.append([name for name in step.names if name in expression.co_names])

    def run(self) -> tuple[list[Value], Scope | None]:
        """Return the outputs' values, and the module's scope, or None if it did not have to run."""
        values: list[Value] = [Failure("skipped")] * self._step.output_count
        unread = self._snapshot_points()
        if not unread:
            return values, None

        needed = self._needed_statements(unread)
        self._modules.script_variables = self._step.names
        module_scope = self._modules.new_module("__main__")
        inlined_scope: Scope = {}
        capture = ValueCapture()

        def read(outputs: list[int], block_scope: Scope) -> None:
            for output in outputs:
                variables = module_scope | inlined_scope | block_scope
                values[output] = self._output_value(output, variables, capture)
                del unread[output]

        def read_after_line(line: int) -> None:
            outputs = [output for output, point in unread.items() if point.line == line]
            read(outputs, block_scope=sys._getframe(1).f_globals)

        vars(builtins)[_READ_OUTPUTS] = read_after_line
        lines = {point.line for point in unread.values()}
        statements = [_with_reads_after(statement, lines) for statement in self._statements]
        positions = {node: position for position, node in enumerate(self._nodes, 1)}

        for statement, scope in self._modules.run_statements(statements, module_scope, needed):
            if statement.inlined_from:
                inlined_scope = scope
            position = positions[statement.node]
            reached = [output for output, point in unread.items() if point.position <= position]
            read(reached, block_scope={})

        # Outputs are left if the file's last statement was unused, and was not run.
        read(list(unread), block_scope={})
        return values, module_scope

    def _snapshot_points(self) -> dict[int, SnapshotPoint]:
        """Return when to read each output. One that does not have its snapshot is left out."""
        snapshots = self._step.snapshots or [AT_THE_END] * self._step.output_count
        points = {}
        for output, snapshot in enumerate(snapshots):
            if snapshot == AT_THE_END:
                points[output] = SnapshotPoint(len(self._statements), _NO_LINE)
            elif snapshot is not None:
                regions = Outline(self._setup.sources[0].text).regions
                variables = self._variables[output]
                candidates = points_after_changes(self._statements, self._flow, variables, regions)
                if snapshot <= len(candidates):
                    points[output] = candidates[snapshot - 1]
        return points

    def _needed_statements(self, points: dict[int, SnapshotPoint]) -> set[ast.stmt]:
        """Return the statements that the cases' functions, or the outputs at `points`, need."""
        needed = self._flow.needed_statements(self._nodes, self._setup.functions)
        for output, point in points.items():
            earlier_nodes = self._nodes[: point.position]
            needed |= self._flow.needed_statements(earlier_nodes, self._variables[output])
        if self._step.try_each_variable:
            needed.update(self._nodes)
        return needed

    def _output_value(self, output: int, scope: Scope, capture: ValueCapture) -> Value:
        """Return an output's value with the variables in `scope`, or the failure to get it."""
        try:
            if self._step.try_each_variable:
                return self._try_each_variable(output, scope)
            names = {name: self._modules.look_up(scope, name) for name in self._variables[output]}
            return capture.convert(eval(self._expressions[output], names))
        except Exception as error:  # noqa: BLE001 - It is reported as the output's value.
            return self._modules.failure_classifier.classify(error)

    def _try_each_variable(self, output: int, scope: Scope) -> Value:
        """Return, for each of the script's variables, the output if it had the name asked for."""
        candidates = []
        for name, value in scope.items():
            is_data = not callable(value) and not isinstance(value, ModuleType)
            if is_data and not name.startswith("_"):
                candidates.append(name)

        values_by_name = {}
        capture = ValueCapture()
        for name in candidates[:_MAX_SURVEYED_VARIABLES]:
            try:
                names = dict.fromkeys(self._variables[output], scope[name])
                values_by_name[name] = capture.convert(eval(self._expressions[output], names))
            except Exception:  # noqa: BLE001
                # Most variables do not fit the expression. That is expected, and needs no record.
                continue
        return Mapping(values_by_name)


def _with_reads_after(statement: Statement, lines: set[int]) -> Statement:
    """Return the statement, made to read outputs after each of `lines` that is in its blocks."""
    lines_by_node = {}
    for node in statement.leaf_nodes():
        if node is not statement.node and node.lineno in lines:
            lines_by_node[node] = node.lineno
    if not lines_by_node:
        return statement
    return statement.with_calls_after(_READ_OUTPUTS, lines_by_node)
