"""Run a file as a script, and read its variables at the moments that a step asks for."""

import ast
import builtins
import sys
from collections.abc import Callable
from itertools import pairwise
from types import ModuleType
from typing import NamedTuple

from grader.runtime.capture_values import ValueCapture
from grader.runtime.module_runner import ModuleRunner, Scope
from grader.runtime.protocol import AT_THE_END, Setup, Step
from grader.runtime.statements import Statement, unfolded
from grader.submission.outline import Outline, normalize_name
from grader.values import Failure, Mapping, Value

_MAX_SURVEYED = 60
_READ = "__read_outputs__"


class _Moment(NamedTuple):
    """After this many statements or, if sooner, after the step on this line inside the last."""

    position: int
    line: int


class ScriptRunner:
    def __init__(self, modules: ModuleRunner, setup: Setup, step: Step) -> None:
        self._modules, self._setup, self._step = modules, setup, step
        self._statements = unfolded(modules.parsed(modules.main), step.names)
        self._nodes = [statement.node for statement in self._statements]
        self._flow = modules.flow(self._nodes)
        self._codes = [compile(expression, "<case>", "eval") for expression in step.expressions]
        self._used = [[n for n in step.names if n in code.co_names] for code in self._codes]

    def run(self) -> tuple[list[Value], Scope | None]:
        """The outputs' values, and the module, if there was cause to run it."""
        values: list[Value] = [Failure("skipped")] * self._step.outputs
        moments = self._step.moments or [AT_THE_END] * self._step.outputs
        ends = {n: end for n, moment in enumerate(moments) if (end := self._end(n, moment))}
        if not ends:
            return values, None
        needed = self._flow.needed(self._nodes, self._setup.functions)
        for output, end in ends.items():
            needed |= self._flow.needed(self._nodes[: end.position], self._used[output])
        needed |= set(self._nodes) if self._step.survey else set()
        self._modules.variables = self._step.names
        module, capture, inner = self._modules.fresh("__main__"), ValueCapture(), Scope()

        def read(position: int, line: int = 0, scope: Scope | None = None) -> None:
            due = [n for n, e in ends.items() if e.position <= position and line in (0, e.line)]
            for output in due:
                values[output] = self._value(output, module | inner | (scope or {}), capture)
                del ends[output]

        positions = {node: position for position, node in enumerate(self._nodes, 1)}
        vars(builtins)[_READ] = lambda line: read(len(positions), line, sys._getframe(1).f_globals)
        statements = [_watched(s, {end.line for end in ends.values()}) for s in self._statements]
        for statement, scope in self._modules.run(statements, module, needed):
            inner = scope if statement.within else inner
            read(positions[statement.node])
        read(len(positions) + 1)  # The file's last statement was a trial, and was left out.
        return values, module

    def _end(self, output: int, moment: int | None) -> _Moment | None:
        """None if the output has no such moment."""
        if moment is None or moment == AT_THE_END:
            return None if moment is None else _Moment(len(self._statements), -1)
        names, regions = set(map(normalize_name, self._used[output])), self._regions()
        steps = {
            step: _Moment(position, step.lineno)
            for position, statement in enumerate(self._statements, 1)
            for step in statement.steps()
        }
        changes = [
            at
            for step, at in steps.items()
            if self._flow.changes(step) & names and not _sets_none(step)
        ]
        # What a student writes in one region is one step, and is read when that has ended.
        earlier = [
            change
            for change, following in pairwise(changes)
            if not any(holds(change.line) and holds(following.line) for holds in regions)
        ]
        if changes:
            earlier += _before_unseen_changes(changes[-1], steps, regions)
        return earlier[moment - 1] if moment <= len(earlier) else None

    def _regions(self) -> list[Callable[[int], bool]]:
        return [region.holds for region in Outline(self._setup.sources[0].text).regions]

    def _value(self, output: int, scope: Scope, capture: ValueCapture) -> Value:
        try:
            if self._step.survey:
                return self._survey(output, scope)
            names = {name: self._modules.look_up(scope, name) for name in self._used[output]}
            return capture.value(eval(self._codes[output], names))
        except Exception as error:
            return self._modules.causes.of(error)

    def _survey(self, output: int, scope: Scope) -> Value:
        """What the output would be if each of the script's variables had the name asked for."""
        own = [n for n, v in scope.items() if not (callable(v) or isinstance(v, ModuleType))]
        found, capture = {}, ValueCapture()
        for name in [name for name in own if not name.startswith("_")][:_MAX_SURVEYED]:
            try:
                names = dict.fromkeys(self._used[output], scope[name])
                found[name] = capture.value(eval(self._codes[output], names))
            except Exception:
                continue
        return Mapping(found)


def _before_unseen_changes(
    last_change: _Moment, steps: dict[ast.stmt, _Moment], regions: list[Callable[[int], bool]]
) -> list[_Moment]:
    """Return the moment after the last change that the text shows, if the script goes on.

    A later step may change the variable unseen: through another name, a method or a library.
    """
    end = last_change
    for holds in regions:
        if holds(last_change.line):
            end = max(at for at in steps.values() if holds(at.line))
    goes_on = any(at > end and not _prints(step) for step, at in steps.items())
    return [end] if goes_on else []


def _prints(step: ast.stmt) -> bool:
    match step:
        case ast.Expr(ast.Call(ast.Name("print"))):
            return True
    return False


def _watched(statement: Statement, lines: set[int]) -> Statement:
    inside = [step for step in statement.steps() if step is not statement.node]
    after = {step: step.lineno for step in inside if step.lineno in lines}
    return statement.calling(_READ, after) if after else statement


def _sets_none(step: ast.stmt) -> bool:
    match step:
        case ast.Assign(value=ast.Constant(None)):
            return True
    return False
