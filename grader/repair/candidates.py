"""List the edits to try on a program, those that say the most about a mistake first."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import get_args

from grader.repair.check_runner import Trial
from grader.repair.donor_edits import Donor, constant_edits, donors_for, piece_edits
from grader.repair.edits import Edit
from grader.repair.general_edits import general_edits, other_name_edits
from grader.repair.messages import CaseCheck, Check, FindRepair, NamedKind
from grader.repair.name_edits import NameEdits
from grader.repair.named_edits import named_expression_edits
from grader.repair.own_logic import has_run
from grader.repair.program import FUNCTIONS, Program, Scope, Site
from grader.repair.statement_edits import added_statements, named_statement_edits, other_statements
from grader.values import Items, Mapping, PlainFloat, Value

# No more statements than this are edited, so that a long file takes no longer.
_MAX_SITES = 80
_KINDS_FOR_EMPTY_INPUT = (
    "misspelled-name", "prints-result", "one-kind-of-empty", "skipped-return", "test-order",
)  # fmt: skip
_RANKS = {kind: rank for rank, kind in enumerate(get_args(NamedKind))}


class Candidates:
    """Makes the edits of one program."""

    def __init__(self, program: Program, request: FindRepair) -> None:
        self._program = program
        self._request = request
        self._names = NameEdits(program.module)
        self._donors: dict[ast.AST, list[Donor]] = {}

    def named(self, failure: Trial) -> list[Edit]:
        """Return the edits that each undo a mistake which has a name."""
        own, run = self._sites(failure)
        by_node = {site.node: site for site in self._program.sites()}
        edits = list(self._names.edits(run))
        for site in run:
            edits += named_expression_edits(site, self._names.numpy_name)
        for site in own:
            edits += named_statement_edits(site, by_node, has_run=site in run)

        def rank(edit: Edit) -> tuple[bool, int]:
            """Put the line that raised first: another change may only hide its error."""
            return edit.changes[0].line != failure.error_line, _RANKS[edit.kind]

        return sorted(edits, key=rank)

    def for_empty_input(self, check: Check, failure: Trial, named: list[Edit]) -> list[Edit]:
        """Return the edits in the order that suits code which fails only on an empty input.

        Other edits may pass there by accident, such as a loop that runs once more.
        """
        own, run = self._sites(failure)
        fitting_values = _constants_for(check)
        edits = [edit for edit in named if edit.kind in _KINDS_FOR_EMPTY_INPUT]
        for site in run:
            if isinstance(site.node, ast.Return):
                edits += other_statements(site, fitting_values)
        added = [edit for site in own for edit in added_statements(site, fitting_values, failure)]
        edits += sorted(added, key=lambda edit: edit.kind != "missing-at-end")
        return edits + [edit for edit in named if edit.kind not in _KINDS_FOR_EMPTY_INPUT]

    def general(self, check: Check, failure: Trial) -> Iterator[Edit]:
        """Yield the other edits of one statement.

        A new calculation in the last `return` comes last: it can make up for a mistake above it.
        """
        postponed = []
        for edit in self._general(check, failure):
            site = edit.sites[0]
            is_last_return = isinstance(site.node, ast.Return) and site.owner is site.scope.node
            is_simple = not edit.has_donor_text and edit.steps[0].old is site.node
            if is_last_return and site.line != failure.error_line and not is_simple:
                postponed.append(edit)
            else:
                yield edit
        yield from postponed

    def _general(self, check: Check, failure: Trial) -> Iterator[Edit]:
        own, run = self._sites(failure)
        fitting_values = _constants_for(check)
        by_scope = {site.scope: [one for one in run if one.scope is site.scope] for site in run}
        for scope, sites in by_scope.items():
            yield from constant_edits(self._donors_of(scope), sites)
        yield from {edit.key: edit for edits in self._differences(own) for edit in edits}.values()
        for site in run:
            yield from other_statements(site, fitting_values)
        for site in own:
            yield from added_statements(site, fitting_values, failure)
        for site in run:
            yield from general_edits(site, has_raised=site.line == failure.error_line)
        for scope, sites in by_scope.items():
            yield from piece_edits(self._donors_of(scope), sites)
        for site in run:
            yield from other_name_edits(site)

    def _differences(self, sites: list[Site]) -> list[list[Edit]]:
        """Return each donor's differences from the student's code, the nearest donor first."""
        by_node = {site.node: site for site in sites}
        differences = []
        for scope in dict.fromkeys(site.scope for site in sites):
            differences += [list(donor.differences(by_node)) for donor in self._donors_of(scope)]
        return sorted(differences, key=len)

    def _sites(self, failure: Trial) -> tuple[list[Site], list[Site]]:
        """Return the student's statements in the functions that ran, and those that ran.

        The line that raised comes first.
        """
        lines_run = set(failure.lines)
        own = [site for site in self._program.sites() if site.line in self._request.own_lines]
        run = [site for site in own if has_run(site, lines_run)]
        run = [site for site in run if not isinstance(site.node, (*FUNCTIONS, ast.ClassDef))]
        run.sort(key=lambda site: site.line != failure.error_line)
        scopes = {site.scope for site in run}
        return [site for site in own if site.scope in scopes][:_MAX_SITES], run[:_MAX_SITES]

    def _donors_of(self, scope: Scope) -> list[Donor]:
        if scope.node not in self._donors:
            self._donors[scope.node] = donors_for(scope, self._donor_modules)
        return self._donors[scope.node]

    @cached_property
    def _donor_modules(self) -> list[ast.Module]:
        modules = []
        for source in self._request.donors:
            body = []
            for _lines_before, text in source.cell_texts():
                with suppress(SyntaxError, ValueError, RecursionError):  # It was not graded either.
                    body += ast.parse(text).body
            modules.append(ast.Module(body, []))
        return modules


def _constants_for(check: Check) -> list[str]:
    """Return the simple constants that would be the right result of a check."""
    if not isinstance(check, CaseCheck):
        return ["0", "[]", "True", "False", "None"]
    return _spellings_of(check.expected[0])


def _spellings_of(value: Value) -> list[str]:
    match value:
        case None | bool() | "" | 0 | -1:
            return [repr(value)]
        case PlainFloat(0):
            return ["0.0"]
        case Items([]):
            return ["[]", "()"]
        case Mapping(entries) if not entries:
            return ["{}"]
    return []
