"""Run a file as a script, and read its variables at the moments that a step asks for."""

import ast
from collections.abc import Callable
from types import ModuleType

from grader.sandbox.child.capture import Capture
from grader.sandbox.child.flow import Flow
from grader.sandbox.child.modules import Modules, Scope
from grader.sandbox.child.statements import Statement, unfolded
from grader.sandbox.protocol import AT_THE_END, Setup, Step
from grader.submission.outline import Outline, loose
from grader.values import Failure, Mapping, Value

_MAX_SURVEYED = 60


class Script:
    def __init__(self, modules: Modules, setup: Setup, step: Step) -> None:
        self._modules, self._setup, self._step = modules, setup, step
        self._statements = unfolded(modules.parsed(modules.main), step.names)
        self._nodes = [statement.node for statement in self._statements]
        self._flow = Flow(self._nodes)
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
            needed |= self._flow.needed(self._nodes[:end], self._used[output])
        needed |= set(self._nodes) if self._step.survey else set()
        module, capture = self._modules.fresh("__main__"), Capture()
        waiting = {n: self._statements[end - 1 :] for n, end in ends.items()}
        inner: Scope = {}
        for statement, scope in self._modules.run(self._statements, module, needed):
            inner = scope if statement.within else inner
            for output in [n for n, rest in waiting.items() if rest[:1] == [statement]]:
                values[output] = self._value(output, module | inner, capture)
                del waiting[output]
        for output in waiting:  # The file's last statement was a trial, and was left out.
            values[output] = self._value(output, module | inner, capture)
        return values, module

    def _end(self, output: int, moment: int | None) -> int:
        """How many statements run before the output is read. 0 if it has no such moment."""
        if moment is None or moment == AT_THE_END:
            return 0 if moment is None else max(1, len(self._statements))
        names, regions = set(map(loose, self._used[output])), self._regions()
        changes = [
            position
            for position, statement in enumerate(self._statements, 1)
            if self._flow.changes(statement.node) & names and not _sets_none(statement)
        ]
        # What a student writes in one region is one step, and is read when that has ended.
        lines = [self._nodes[position - 1].lineno for position in changes]
        earlier = [
            position
            for position, line, following in zip(changes, lines, lines[1:], strict=False)
            if not any(holds(line) and holds(following) for holds in regions)
        ]
        return earlier[moment - 1] if moment <= len(earlier) else 0

    def _regions(self) -> list[Callable[[int], bool]]:
        return [region.holds for region in Outline(self._setup.sources[0].text).regions]

    def _value(self, output: int, scope: Scope, capture: Capture) -> Value:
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
        found, capture = {}, Capture()
        for name in [name for name in own if not name.startswith("_")][:_MAX_SURVEYED]:
            try:
                names = dict.fromkeys(self._used[output], scope[name])
                found[name] = capture.value(eval(self._codes[output], names))
            except Exception:
                continue
        return Mapping(found)


def _sets_none(statement: Statement) -> bool:
    match statement.node:
        case ast.Assign(value=ast.Constant(None)):
            return True
    return False
