"""Run the student's modules statement by statement, and carry on past statements that fail.

A top-level statement that no case depends on is called unused. It runs too, but its time is counted
separately.
"""

import ast
import builtins
import os
import sys
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from types import ModuleType
from typing import Any

from grader.runtime import forbidden_names
from grader.runtime.data_flow import DataFlow, names_bound_by, names_bound_by_any, names_read_by
from grader.runtime.failures import FailureClassifier, NoValue
from grader.runtime.main_block import would_print
from grader.runtime.protocol import (
    ChildMessage,
    MainBlockSkipped,
    Note,
    Setup,
    UnusedStatementRunning,
)
from grader.runtime.shadowed_functions import NameUses, uses_after_import, uses_by_importer
from grader.runtime.sibling_imports import OWN_FOLDER, SiblingFinder
from grader.runtime.statements import Statement, split_into_statements
from grader.submission.imports import RUN_FILE_FUNCTION, local_paths
from grader.submission.regions_and_definitions import normalize_name
from grader.submission.source import Source, module_name_of
from grader.values import Failure

# A module's global variables.
Scope = dict[str, Any]

_PARSE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)
_MISSING = object()


class ModuleRunner:
    """Parses and runs the files of one submission. `send` sends a message to the grader."""

    def __init__(self, setup: Setup, send: Callable[[ChildMessage], None]) -> None:
        self.setup = setup
        self._send = send
        self._sources = {source.file: source for source in setup.sources}
        self._statements_by_file: dict[str, list[Statement]] = {}
        # The file and line of the unused statement that is running, as last sent to the grader.
        self._running_unused: tuple[str, int] | None = None
        # The name of the graded file.
        self.main_file = setup.sources[0].file
        self.failure_classifier = FailureClassifier(self._sources, setup.functions)
        # The variables that the current case reads from a script.
        self.script_variables: list[str] = []
        self._files_being_run = [self.main_file]

        siblings = setup.sources[1:]
        self._sibling_modules = [one for one in siblings if not one.file.endswith(".ipynb")]
        importable = list(self._sibling_modules)
        if setup.runner_import_name:
            path = setup.runner_import_name.replace(".", "/") + ".py"
            importable.append(Source(file=self.main_file, text="", imported_as=path))
        self.sibling_finder = SiblingFinder(importable, self._import_sibling)
        vars(builtins)[RUN_FILE_FUNCTION] = self._run_file

    def check_before_run(self) -> Failure | None:
        """Return the failure that stops the submission from running at all, if there is one.

        If there is none, the forbidden names are guarded from here on.
        """
        try:
            self.statements_of(self.main_file)
            if not self.setup.forbidden:
                return None

            statements = []
            for file in self._sources:
                statements += self.statements_of(file)
            forbidden_use = forbidden_names.first_use(statements, self.setup.forbidden)
            if forbidden_use:
                return forbidden_use
            forbidden_names.guard(self.setup.forbidden, self._sources)
        except _PARSE_ERRORS as error:
            return self.failure_classifier.classify(error)
        return None

    def statements_of(self, file: str) -> list[Statement]:
        """Return a file's top-level statements. The first call reports its broken cells."""
        if file not in self._statements_by_file:
            statements, broken_cells = split_into_statements(self._sources[file])
            self._statements_by_file[file] = statements
            self.failure_classifier.add_file(file, statements)
            for cell, error in broken_cells.items():
                failure = self.failure_classifier.record_broken_cell(cell, error)
                self._send(Note("statement", failure))
        return self._statements_by_file[file]

    def use_statements(self, statements: list[Statement]) -> None:
        """Run these in the place of the graded file's own statements from now on."""
        self._statements_by_file[self.main_file] = statements

    def needed_on_import(self) -> list[Statement]:
        """Return the graded file's statements that an import runs, without the unused ones."""
        names = self.setup.functions
        statements = _statements_run_on_import(self.statements_of(self.main_file), names)
        needed = self._needed_nodes(statements, names)
        return [one for one in statements if one.is_definition or one.node in needed]

    def new_module(self, name: str) -> Scope:
        """Create an empty module for the graded file, unload its siblings, and return its scope."""
        self.sibling_finder.unload_modules()
        module = ModuleType(name)
        sys.modules[name] = module
        module.__file__ = os.path.abspath(self.main_file)
        module.__package__ = OWN_FOLDER
        sys.argv = [self.main_file]
        return vars(module)

    def import_afresh(self) -> Scope:
        """Import the graded file afresh, and return its scope."""
        if self.setup.level_files:
            self.sibling_finder.unload_modules()
            return vars(import_module(self.setup.module_name))
        scope = self.new_module(self.setup.module_name)
        self.import_into(scope)
        return scope

    def import_into(self, scope: Scope) -> None:
        """Run the graded file in the scope of an existing module."""
        self._run_module(self.main_file, scope, self.setup.functions)

    def look_up(self, scope: Scope, name: str) -> Any:
        """Return the value of `name` in the graded file's scope, or raise `NoValue`.

        If no name is spelled exactly so, the last one with the same normalized spelling is used.
        """
        if name in scope:
            spellings = [name]
        else:
            spellings = [key for key in scope if normalize_name(key) == normalize_name(name)]

        # None may be a placeholder that a failed statement would have replaced.
        if not spellings or scope[spellings[-1]] is None:
            file = self.sibling_finder.file_of(scope.get("__name__", "")) or self.main_file
            self.failure_classifier.raise_if_lost(file, name)
        if not spellings:
            raise NoValue(Failure("missing", name))
        return scope[spellings[-1]]

    def scope_with(self, main_scope: Scope, name: str) -> Scope:
        """Return the scope of the level's file that defines `name`, or else the graded file's."""
        if name not in main_scope:
            for path in self.setup.level_files[1:]:
                if any(name in one.defined_names for one in self.statements_of(path)):
                    return vars(import_module(module_name_of(path)))
        return main_scope

    def own_names(self, scope: Scope) -> list[str]:
        """Return the names in the graded file's scope, without those that it has only imported."""
        imported_from = []
        for node in _all_nodes(self.statements_of(self.main_file)):
            if isinstance(node, ast.ImportFrom):
                imported_from.append(sys.modules.get(node.module or ""))
        if self.setup.level_files:  # A package's names are often those of its modules.
            imported_from = []

        def is_imported(name: str, value: Any) -> bool:
            if isinstance(value, ModuleType):
                return True
            return any(getattr(module, name, _MISSING) is value for module in imported_from)

        return [name for name, value in scope.items() if not is_imported(name, value)]

    def data_flow(self, nodes: list[ast.stmt]) -> DataFlow:
        """Return the data flow of these statements, which may call the other modules' functions."""
        return DataFlow(nodes, self._siblings_data_flow)

    def run_cell(self, statements: list[Statement], scope: Scope) -> None:
        """Run a notebook's cell up to its first error, which is sent as a `Note`.

        A failed import does not end the cell, because the package may be missing only here.
        """
        for statement in statements:
            try:
                if statement is statements[-1]:
                    statement.run_as_last_in_cell(scope)
                else:
                    statement.run(scope)
            except BaseException as error:  # noqa: BLE001 - It is reported to the grader.
                classifier = self.failure_classifier
                failure = classifier.record_failed_statement(statement, error, scope)
                is_import = isinstance(statement.node, ast.Import | ast.ImportFrom)
                self._send(Note("statement" if is_import else "needed", failure))
                if not is_import:
                    return

    def run_statements(
        self, statements: list[Statement], scope: Scope, needed: Container[ast.stmt]
    ) -> Iterator[tuple[Statement, Scope]]:
        """Run the statements, and yield each one after it has run, with the scope that it ran in.

        `needed` are those that the cases depend on. A statement's failure is sent as a `Note`.
        """
        # This file may be imported by an unused statement of another file.
        outer_unused = self._running_unused
        # The statements of an inlined function get a copy of the module's scope.
        scopes_by_function = {"": scope}
        defined_callables: Scope = {}

        for statement in statements:
            is_unused = statement.node not in needed and not statement.is_definition
            if is_unused and not self.setup.run_unused_statements:
                continue
            if statement.inlined_from not in scopes_by_function:
                scopes_by_function[statement.inlined_from] = dict(scope)
            statement_scope = scopes_by_function[statement.inlined_from]

            self._report_running(statement.location if is_unused else outer_unused)
            try:
                statement.run(statement_scope)
            except BaseException as error:  # noqa: BLE001 - It is reported to the grader.
                failure = self.failure_classifier.record_failed_statement(
                    statement, error, statement_scope
                )
                matters = statement.node in needed
                if failure.cause == "no-package" and statement.is_definition:
                    matters = _may_fail_silently(statement, statements, scope)
                self._send(Note("needed" if matters else "statement", failure))

            for name in statement.defined_names:
                if callable(scope.get(name)):
                    defined_callables[name] = scope[name]
            yield statement, statement_scope

        self._report_running(outer_unused)
        self._restore_functions(statements, scope, defined_callables)

    @cached_property
    def _siblings_data_flow(self) -> DataFlow:
        nodes: list[ast.stmt] = []
        for source in self._sibling_modules:
            # The error is reported when the module is imported.
            with suppress(*_PARSE_ERRORS):
                nodes += ast.parse(source.text, source.file).body
        return DataFlow(nodes)

    def _import_sibling(self, file: str, module: ModuleType) -> None:
        """Run one of the student's other files in its module, for the import hook."""
        self._run_module(file, vars(module), self._names_needed_from(file))
        if self.failure_classifier.has_lost_names(file):
            vars(module).setdefault(
                "__getattr__", partial(self.failure_classifier.raise_for_attribute, file)
            )

    def _run_file(self, typed_path: str, *, shares_names: bool) -> None:
        """Do the work of a notebook's `%run`, which leaves the file's names with its caller.

        With `shares_names`, the file also sees the caller's names. The student's code calls this
        method directly, under the name `RUN_FILE_FUNCTION`.
        """
        candidates = [path for path in local_paths(typed_path) if path in self._sources]
        if not candidates:
            raise NoValue(Failure("no-package", typed_path))
        file = candidates[0]
        if file in self._files_being_run:
            return

        caller_scope = sys._getframe(1).f_globals
        module_attributes = {
            "__name__": caller_scope["__name__"],
            "__file__": os.path.abspath(file),
        }
        scope = caller_scope if shares_names else dict(module_attributes)
        self._files_being_run.append(file)
        try:
            self._run_module(file, scope, self._names_needed_from(file))
        finally:
            self._files_being_run.pop()

        new_names = {name: value for name, value in scope.items() if name not in module_attributes}
        caller_scope.update(new_names)

    def _names_needed_from(self, file: str) -> list[str]:
        """Return the names that the cases or the student's other files may take from a file."""
        names = [*self.setup.functions, *self.script_variables]
        for other_file, statements in self._statements_by_file.items():
            if other_file != file:
                names += _mentioned_names(statements)
        return names

    def _run_module(self, file: str, scope: Scope, needed_names: list[str]) -> None:
        """Run a file in `scope`. What `needed_names` do not depend on is run as unused."""
        statements = self.statements_of(file)
        if scope["__name__"] != "__main__":
            statements = _statements_run_on_import(statements, needed_names)
            if file == self.main_file:
                self._report_skipped_prints(statements)

        needed = self._needed_nodes(statements, needed_names)
        for _finished in self.run_statements(statements, scope, needed):
            pass

    def _needed_nodes(self, statements: list[Statement], names: list[str]) -> set[ast.stmt]:
        """Return the statements that these names depend on, or none if all are definitions."""
        if all(statement.is_definition for statement in statements):
            return set()
        nodes = [statement.node for statement in statements]
        return self.data_flow(nodes).needed_statements(nodes, names)

    def _report_skipped_prints(self, statements_run: list[Statement]) -> None:
        """Tell the grader if a statement of the graded file that is not run would print."""
        statements = self.statements_of(self.main_file)
        if len(statements_run) == len(statements):
            return
        run = set(statements_run)
        if would_print([one for one in statements if one not in run], statements):
            self._send(MainBlockSkipped())

    def _restore_functions(
        self, statements: list[Statement], scope: Scope, defined_callables: Scope
    ) -> None:
        """Put back each function whose name was given to a value, if later code needs it."""
        shadowed = set()
        for name, value in scope.items():
            was_a_function = name in defined_callables or name in vars(builtins)
            if was_a_function and not callable(value) and name[0] != "_":
                shadowed.add(name)
        if not shadowed or not statements:
            return

        file = statements[0].file
        importers = self._uses_by_importers(file)
        asked_for = _spellings_in(scope, self.setup.functions)
        asked_for -= set(self.setup.functions_not_asked_for)
        entry_points = {name for name in importers.mentioned if callable(scope.get(name))}
        entry_points |= asked_for | (importers.needed_as_functions & defined_callables.keys())
        if not entry_points and scope["__name__"] != "__main__":
            # The stub does not name what the tests call, so it may be any function.
            entry_points = defined_callables.keys() - shadowed

        nodes = [statement.node for statement in statements]
        needed = uses_after_import(nodes, scope, entry_points).needed_as_functions
        # Only the student's own function is an answer, and no builtin can be imported from them.
        needed |= (asked_for | importers.needed_as_functions) & defined_callables.keys()

        originals = vars(builtins) | defined_callables
        for name in shadowed & needed:
            scope[name] = originals[name]

    def _uses_by_importers(self, file: str) -> NameUses:
        """Return how the student's other files use the names of this one."""
        nodes = []
        if file != self.main_file:
            for other_file, statements in self._statements_by_file.items():
                if other_file != file:
                    nodes += [statement.node for statement in statements]
        return uses_by_importer(nodes, file)

    def _report_running(self, unused_location: tuple[str, int] | None) -> None:
        """Tell the grader which unused statement is running, or that none is, if that changed."""
        if unused_location != self._running_unused:
            self._running_unused = unused_location
            self._send(UnusedStatementRunning(unused_location))


def _all_nodes(statements: Iterable[Statement]) -> Iterator[ast.AST]:
    """Yield every syntax node of the statements, at any depth."""
    for statement in statements:
        yield from ast.walk(statement.node)


def _spellings_in(scope: Scope, names: list[str]) -> set[str]:
    """Return the names in `scope` that are one of `names`, apart from case and underscores."""
    normalized = set(map(normalize_name, names))
    return {name for name in scope if normalize_name(name) in normalized}


def _mentioned_names(statements: list[Statement]) -> list[str]:
    """Return the names of all variables, attributes, definitions and imports in the statements."""
    names = []
    for node in _all_nodes(statements):
        for field in ("id", "attr", "name"):
            name = getattr(node, field, None)
            if isinstance(name, str):  # The name of a `type` statement is a node.
                names.append(name)
    return names


def _may_fail_silently(failed: Statement, statements: list[Statement], scope: Scope) -> bool:
    """Return whether a failed definition or import could spoil a case with no error to say so.

    Usually the name is simply absent, and a case that needs it raises an error. But the name may
    have another value, or the code may catch the error.
    """
    if isinstance(failed.node, ast.Assign):
        return True

    names_that_raise_nothing = set(map(normalize_name, [*scope, *vars(builtins)]))
    for node in _all_nodes(statements):
        if isinstance(node, ast.Try):
            names_that_raise_nothing |= names_read_by(node)
    return bool(names_bound_by(failed.node) & names_that_raise_nothing)


def _statements_run_on_import(
    statements: list[Statement], needed_names: list[str]
) -> list[Statement]:
    """Return the statements without those under `if __name__ == "__main__"`.

    Such a statement is kept if it helps to set something that `needed_names` read, and that no
    statement outside the guard sets.
    """
    guarded = [statement.node for statement in statements if statement.is_under_main_guard]
    if not guarded:
        return statements

    unguarded = [statement.node for statement in statements if not statement.is_under_main_guard]
    flow = DataFlow([statement.node for statement in statements])
    set_only_under_guard = flow.unset_names(unguarded, needed_names) & names_bound_by_any(guarded)

    kept: set[ast.stmt] = set()
    if set_only_under_guard:
        kept = flow.needed_statements(guarded, set_only_under_guard)
    return [one for one in statements if not one.is_under_main_guard or one.node in kept]
