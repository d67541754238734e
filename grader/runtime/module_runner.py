"""Run the student's modules, statement by statement, carrying on past those that fail.

A top-level statement that no case depends on is a trial. It runs, but on time of its own.
"""

import ast
import builtins
import os
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from functools import cached_property, partial
from types import ModuleType
from typing import Any

from grader.runtime import forbidden_names
from grader.runtime.data_flow import DataFlow, binds, reads
from grader.runtime.failures import FailureClassifier, NoValue
from grader.runtime.import_hook import OWN_FOLDER, SiblingFinder
from grader.runtime.protocol import ChildMessage, Note, Setup, StatementRunning
from grader.runtime.statements import Statement, split
from grader.submission.imports import RUN_FILE, local_paths
from grader.submission.outline import normalize_name
from grader.submission.source import Source
from grader.values import Failure

Scope = dict[str, Any]


class ModuleRunner:
    def __init__(self, setup: Setup, send: Callable[[ChildMessage], None]) -> None:
        self._setup = setup
        self._send = send
        self._sources = {source.file: source for source in setup.sources}
        self._statements: dict[str, list[Statement]] = {}
        self._running: tuple[str, int] | None = None
        self.main = setup.sources[0].file
        self.causes = FailureClassifier(self._sources, setup.functions)
        # The variables that the current case reads from a script.
        self.variables: list[str] = []
        self._files_being_run = [self.main]
        self._importable = [one for one in setup.sources[1:] if not one.file.endswith(".ipynb")]
        path = setup.module.replace(".", "/") + ".py"
        itself = [Source(self.main, "", imported_as=path)] if setup.module else []
        self.finder = SiblingFinder([*self._importable, *itself], self._run_sibling)
        vars(builtins)[RUN_FILE] = self._run_file

    def vet(self) -> Failure | None:
        """What stops the submission from running at all."""
        try:
            self.parsed(self.main)
            if self._setup.forbidden:
                every = [statement for file in self._sources for statement in self.parsed(file)]
                if use := forbidden_names.first_use(every, self._setup.forbidden):
                    return use
                forbidden_names.guard(self._setup.forbidden, self._sources)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return self.causes.of(error)
        return None

    def parsed(self, file: str) -> list[Statement]:
        if file not in self._statements:
            self._statements[file], broken = split(self._sources[file])
            self.causes.add_file(file, self._statements[file])
            for cell, error in broken.items():
                self._send(Note("statement", self.causes.broken_cell(cell, error)))
        return self._statements[file]

    def fresh(self, name: str) -> Scope:
        self.finder.forget()
        module = sys.modules[name] = ModuleType(name)
        module.__file__, module.__package__ = os.path.abspath(self.main), OWN_FOLDER
        sys.argv = [self.main]
        return vars(module)

    def imported(self) -> Scope:
        scope = self.fresh(self._setup.name)
        self.import_into(scope)
        return scope

    def import_into(self, scope: Scope) -> None:
        self._import(self.main, scope, self._setup.functions)

    def own_names(self, scope: Scope) -> list[str]:
        """The names in the module's `scope`, less those that it has only imported."""
        nodes = [node for statement in self.parsed(self.main) for node in ast.walk(statement.node)]
        homes = [sys.modules.get(n.module or "") for n in nodes if isinstance(n, ast.ImportFrom)]

        def is_own(name: str, thing: Any) -> bool:
            if isinstance(thing, ModuleType):
                return False
            return not any(getattr(home, name, self) is thing for home in homes)

        return [name for name, thing in scope.items() if is_own(name, thing)]

    def flow(self, nodes: list[ast.stmt]) -> DataFlow:
        """Return the flow of these statements, which may call functions in the other modules."""
        return DataFlow(nodes, self._flow_of_siblings)

    @cached_property
    def _flow_of_siblings(self) -> DataFlow:
        nodes: list[ast.stmt] = []
        for source in self._importable:
            # The error is reported when the module is imported.
            with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                nodes += ast.parse(source.text, source.file).body
        return DataFlow(nodes)

    def _run_sibling(self, file: str, module: ModuleType) -> None:
        self._import(file, vars(module), self._wanted_from(file))
        if self.causes.has_lost_names(file):
            vars(module).setdefault("__getattr__", partial(self.causes.raise_for_attribute, file))

    def _run_file(self, typed: str, shares_names: bool) -> None:
        """Do the work of a notebook's `%run`, which leaves the file's names with its caller.

        With `shares_names`, the file also sees the caller's names.
        """
        file = next((path for path in local_paths(typed) if path in self._sources), None)
        if not file:
            raise NoValue(Failure("no-package", typed))
        if file in self._files_being_run:
            return
        caller = sys._getframe(1).f_globals
        own = {"__name__": caller["__name__"], "__file__": os.path.abspath(file)}
        scope = caller if shares_names else dict(own)
        self._files_being_run.append(file)
        try:
            self._import(file, scope, self._wanted_from(file))
        finally:
            self._files_being_run.pop()
        caller |= {name: value for name, value in scope.items() if name not in own}

    def _wanted_from(self, file: str) -> list[str]:
        """Return the names that the cases or the student's other files may take from a file."""
        others = (s.node for f, parsed in self._statements.items() if f != file for s in parsed)
        parts = [part for node in others for part in ast.walk(node)]
        used = [getattr(part, field, None) for part in parts for field in ("id", "attr", "name")]
        return [*self._setup.functions, *self.variables, *filter(None, used)]

    def _import(self, file: str, scope: Scope, names: list[str]) -> None:
        statements = self.parsed(file)
        if scope["__name__"] != "__main__":
            statements = _as_imported(statements, names)
        nodes = [statement.node for statement in statements]
        only_defines = all(statement.defines for statement in statements)
        needed = set() if only_defines else self.flow(nodes).needed(nodes, names)
        for _step in self.run(statements, scope, needed):
            pass

    def run(
        self, statements: list[Statement], scope: Scope, needed: Container[ast.stmt]
    ) -> Iterator[tuple[Statement, Scope]]:
        """Yields each statement once it has run, with the variables that it could see."""
        outer, scopes = self._running, {"": scope}
        callables: Scope = {}
        for statement in statements:
            is_trial = statement.node not in needed and not statement.defines
            if is_trial and not self._setup.trials:
                continue
            if statement.within not in scopes:
                scopes[statement.within] = dict(scope)
            self._announce(statement.place if is_trial else outer)
            try:
                statement.run(scopes[statement.within])
            except BaseException as error:
                failure = self.causes.stumble(statement, error, scopes[statement.within])
                matters = statement.node in needed
                if failure.cause == "no-package" and statement.defines:
                    matters = _may_fail_unseen(statement, statements, scope)
                self._send(Note("needed" if matters else "statement", failure))
            callables |= {
                name: scope[name] for name in statement.names if callable(scope.get(name))
            }
            yield statement, scopes[statement.within]
        self._announce(outer)
        self._restore_functions(statements, scope, callables)

    def _restore_functions(self, statements: list[Statement], scope: Scope, once: Scope) -> None:
        """A function outranks a later value of its name: `cost = cost(X)`, or `sum = 0`."""
        known = [name for name in scope if name in once or name in vars(builtins)]
        if hidden := {name for name in known if not callable(scope[name]) and name[0] != "_"}:
            parts = (part for statement in statements for part in ast.walk(statement.node))
            called = [getattr(p.func, "id", "") for p in parts if isinstance(p, ast.Call)]
            wanted = set(map(normalize_name, [*called, *self._setup.functions]))
            scope |= {n: (vars(builtins) | once)[n] for n in hidden if normalize_name(n) in wanted}

    def _announce(self, place: tuple[str, int] | None) -> None:
        if place != self._running:
            self._running = place
            self._send(StatementRunning(place))

    def look_up(self, scope: Scope, name: str) -> Any:
        alike = (
            [name]
            if name in scope
            else [key for key in scope if normalize_name(key) == normalize_name(name)]
        )
        if not alike or scope[alike[-1]] is None:
            self.causes.raise_if_lost(self.main, name)
        if not alike:
            raise NoValue(Failure("missing", name))
        return scope[alike[-1]]


def _may_fail_unseen(failed: Statement, statements: list[Statement], scope: Scope) -> bool:
    """Whether a case could go wrong for a failed definition or import, with no error to say so.

    Usually the name is simply absent, and a case that needs it raises an error. But the name may
    have another value, or the code may catch the error.
    """
    if isinstance(failed.node, ast.Assign):
        return True
    masked = set(map(normalize_name, [*scope, *vars(builtins)]))
    for statement in statements:
        for node in ast.walk(statement.node):
            if isinstance(node, ast.Try):
                masked |= reads(node)
    return bool(binds(failed.node) & masked)


def _as_imported(statements: list[Statement], names: list[str]) -> list[Statement]:
    """Less those under `if __name__`, unless only they set what a function reads."""
    guarded = [statement.node for statement in statements if statement.guarded]
    if not guarded:
        return statements
    flow = DataFlow([statement.node for statement in statements])
    unset = flow.unset([statement.node for statement in statements if not statement.guarded], names)
    wanted = unset & set().union(*map(binds, guarded))
    kept = flow.needed(guarded, wanted) if wanted else set()
    return [s for s in statements if not s.guarded or s.node in kept]
