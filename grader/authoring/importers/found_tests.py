"""Collect the tests and questions that an import finds, and those that it must leave out."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.author import Question
from grader.i18n import Wording, joined, phrase
from grader.remote.cell_tests import doctests
from grader.remote.cell_tests.file_format import TestCell, doctest_statement
from grader.remote.cell_tests.record import Recording
from grader.submission.test_labels import one_line


class Row(NamedTuple):
    """A line of an import's table. A test that could not be imported has a `problem`."""

    name: str
    points: float
    hidden: bool = False
    is_question: bool = False
    problem: Wording = ""
    note: Wording = ""


@dataclass
class FoundTests:
    """The test cells and the questions of a level.

    An import reads its sources twice. The first time, there is no `recording` of the solution yet.
    """

    recording: Recording | None = None
    public: list[TestCell] = field(default_factory=list)
    hidden: list[TestCell] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    left_out: list[Row] = field(default_factory=list)
    # The numbers of the doctests whose outputs are to be taken from the solution.
    unchecked: list[int] = field(default_factory=list)
    _last_number: int = 0
    _names: set[str] = field(default_factory=set)

    def next_number(self) -> int:
        """Return the number for a new test cell. It is the same in both readings."""
        self._last_number += 1
        return self._last_number

    def _distinct(self, name: str) -> str:
        """Return a name that pytest can use, and that nothing else has."""
        base = one_line(name).replace("::", ":").replace("[", "(").replace("]", ")") or "test"
        name = base
        count = 1
        while name in self._names:
            count += 1
            name = f"{base} ({count})"
        self._names.add(name)
        return name

    def add(self, cell: TestCell, *, hidden: bool) -> bool:
        """Add a test cell, unless it is invalid or fails the solution. Say if it was added."""
        cell.name = self._distinct(cell.name)
        problem = self._problem_of(cell)
        if problem:
            self.leave_out(cell.name, cell.points, problem, hidden=hidden)
        else:
            (self.hidden if hidden else self.public).append(cell)
        return not problem

    def _problem_of(self, cell: TestCell) -> Wording:
        try:
            ast.parse(cell.code)
        except SyntaxError as error:
            return phrase("it is not valid Python: {reason}", reason=error.msg)
        if "unittest.main(" in cell.code and "wasSuccessful" not in cell.code:
            return phrase("it calls unittest.main, which does not make a cell fail")
        if self.recording and cell.number in self.recording.errors:
            return solution_fails(self.recording.errors[cell.number])
        return ""

    def add_with_outputs(
        self, cell: TestCell, examples: list[str], stored_output: str, *, hidden: bool
    ) -> bool:
        """Add a doctest of these statements, each of which must show what it does on the solution.

        If the author's file has a `stored_output` for them all, the solution must agree with it.
        """
        outputs = [""] * len(examples)
        if not self.recording:
            self.unchecked.append(cell.number)
        elif cell.number not in self.recording.errors:
            outputs = list(map(doctests.plain_scalars, self.recording.outputs.get(cell.number, [])))
            shown = "".join(outputs)
            wanted = stored_output.rstrip("\n") + "\n"
            is_unlike_stored = stored_output and not doctests.is_same_output(wanted, shown)
            if is_unlike_stored or (not stored_output and shown == "False\n"):
                problem = phrase(
                    "the solution shows {actual}, and the test expects {expected}",
                    actual=_brief(shown),
                    expected=_brief(stored_output or "True"),
                )
                self.leave_out(cell.name, cell.points, problem, hidden=hidden)
                return False

        cell.code = doctest_statement("".join(map(_example_text, examples, outputs)))
        if self.recording and not any(outputs) and all(map(_can_only_raise, examples)):
            cell.code = "\n".join(examples)  # Then a student may print, and asserts show values.
        return self.add(cell, hidden=hidden)

    def add_question(self, name: str, points: float) -> None:
        """Add a question that a person marks. One with no points needs no mark."""
        if points > 0:
            self.questions.append(Question(self._distinct(name), points))
        else:
            note = phrase("it has no points, so nobody marks it")
            self.left_out.append(Row(name, 0, is_question=True, problem=note))

    def leave_out(
        self, name: str, points: float, problem: Wording, *, hidden: bool = False
    ) -> None:
        """Note a test that cannot be imported."""
        self.left_out.append(Row(name, points, hidden=hidden, problem=problem))

    def require_found(self, names: Iterable[str]) -> None:
        """Note each of the tests that the author has listed, and that the import has not found."""
        found = {*self._names, *(row.name for row in self.left_out)}
        starts = {re.split(r"\.| - ", name)[0] for name in found}
        for name in names:
            if name not in found and name not in starts:
                self.leave_out(name, 1, phrase("it is listed in the settings, but was not found"))

    def weigh_equally_if_no_points(self) -> bool:
        """Give each test 1 point if nothing has any, and say whether that was so."""
        by_number = {cell.number: cell for cell in [*self.public, *self.hidden] if not cell.helpers}
        cells = by_number.values()
        has_points = any(cell.points for cell in cells) or any(row.points for row in self.left_out)
        if not cells or self.questions or has_points:
            return False
        for cell in cells:
            cell.points = 1
        return True

    def require_all(self, name: str, cells: list[TestCell], *, hidden: bool) -> None:
        """Give the points of some cells only to an answer that passes all of them."""
        if len(cells) < 2:
            return
        whole = TestCell(name, "", self.next_number(), at=cells[-1].at, isolated=True)
        whole.points = sum(cell.points for cell in cells)
        whole.requires = [cell.name for cell in cells]
        for cell in cells:
            cell.points = 0
        self.add(whole, hidden=hidden)


def solution_fails(reason: str) -> Wording:
    """Return the problem of a test that the solution does not pass."""
    problem = phrase("the solution fails it: {reason}", reason=_brief(reason, length=200))
    if reason.startswith("PermissionError"):
        return joined([problem, phrase("The sandbox has blocked that.")], ". ")
    return problem


def _can_only_raise(statement: str) -> bool:
    """Say whether a statement has no way to report a wrong answer but to raise an error."""
    silent = ast.Assert | ast.Assign | ast.Import | ast.ImportFrom
    return all(isinstance(node, silent) for node in ast.parse(statement).body)


def _brief(text: str, length: int = 60) -> str:
    text = " ⏎ ".join(text.strip().split("\n"))
    return text if len(text) <= length else text[:length] + "…"


def _example_text(source: str, output: str) -> str:
    first, *rest = source.split("\n")
    lines = [f">>> {first}", *(f"... {line}" for line in rest)]
    lines += [line if line.strip() else "<BLANKLINE>" for line in output.splitlines()]
    return "\n".join(lines) + "\n"
