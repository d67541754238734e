"""Find the test cells that a student has moved or removed, and what that may change for them."""

import re
from itertools import islice

from grader.remote.cell_tests.file_format import TestCell
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source
from grader.submission.test_labels import labels_in
from grader.submission.tokens import logical_lines

_MAX_LABELS = 1000


class TestPlacement:
    """Where the labels of a stub's test cells are in a student's file."""

    def __init__(self, stub: Source, source: Source) -> None:
        self._stub_source = stub
        self._stub = Outline(stub.text)
        self._source = source
        self._outline = Outline(source.text)
        self._lines = source.text.split("\n")
        self._in_stub = {label: lines[0] for label, lines in _label_lines(stub.text).items()}
        self._in_source = _label_lines(source.text)

    def may_see_other_values(self, cell: TestCell) -> bool:
        """Say whether a test is out of its place, and uses a name that changes in between."""
        label = cell.at
        if label not in self._in_stub:
            return False
        code = cell.code.strip()
        has_copy_of_test = bool(code) and not cell.isolated and code in self._source.text
        if label not in self._in_source and has_copy_of_test:
            return False  # The copy shows where the test belongs.

        if len(self._outline.regions) == len(self._stub.regions):
            names = self._names_passed_over(label)
        elif label in self._in_source:
            names = self._names_if_moved(label)
        else:
            names = self._names_if_removed(label)
        return bool(names.intersection(re.findall(r"\w+", code)))

    def _names_passed_over(self, label: str) -> set[str]:
        """Return the names that change between a test's answer and its label, or else the end.

        A label is in its place if it has as many answers above it as it has in the stub.
        """
        answers_above = _regions_above(self._stub, self._in_stub[label])
        lines = self._in_source.get(label, [])
        moved = [line for line in lines if _regions_above(self._outline, line) != answers_above]
        if lines and not moved:
            return set()
        answer_end = self._outline.regions[answers_above - 1].last if answers_above else 0
        ends = [answer_end, *(moved or [len(self._lines)])]
        return self._names_changed(min(ends), max(ends))

    def _names_if_moved(self, label: str) -> set[str]:
        """In a file without the markers, return the names that a label may be too far from."""
        if not self._seems_moved(label):
            return set()
        line = self._in_source[label][0]
        end = len(self._lines)
        only_below = self._names_changed(line, end) - self._names_changed(0, line)
        return only_below | self._names_changed_in_several_cells(0, end)

    def _seems_moved(self, label: str) -> bool:
        """Say whether a label has changed its order, or has lost a cell on either side."""
        before, after = self._neighbours(label)
        for first, second in ((before, label), (label, after)):
            if not second:
                continue
            start = self._in_source[first][0] if first else 0
            end = self._in_source[second][0]
            if end < start:
                return True
            in_stub = (self._in_stub.get(first, 0), self._in_stub[second])
            cells_in_stub = _cells_between(self._stub_source, *in_stub)
            if _cells_between(self._source, start, end) < cells_in_stub:
                return bool(self._source.cell_start_lines)  # A script has no cells to lose.
        return False

    def _names_if_removed(self, label: str) -> set[str]:
        """In a file without the markers, return the names that may change before a test runs."""
        before, after = self._neighbours(label)
        start = self._in_source[before][0] if before else 0
        end = self._in_source[after][0] if after else len(self._lines)
        stub_end = self._in_stub[after] if after else None
        given_code = "\n".join(self._stub.text.split("\n")[self._in_stub[label] : stub_end])
        return self._names_changed_in_several_cells(start, end) | _changed_names(given_code)

    def _neighbours(self, label: str) -> tuple[str, str]:
        """Return the stub's labels before and after one, of those that the file still has."""
        line = self._in_stub[label]
        kept = [other for other in self._in_stub if other in self._in_source]
        before = [other for other in kept if self._in_stub[other] < line]
        after = [other for other in kept if self._in_stub[other] > line]
        previous = before[-1] if before else ""
        following = after[0] if after else ""
        return previous, following

    def _names_changed(self, start: int, end: int) -> set[str]:
        return _changed_names("\n".join(self._lines[start:end]))

    def _names_changed_in_several_cells(self, start: int, end: int) -> set[str]:
        seen: set[str] = set()
        repeated: set[str] = set()
        for lines_above, text in self._source.cell_texts():
            if start <= lines_above < end:
                names = _changed_names(text)
                repeated |= seen & names
                seen |= names
        return repeated


def _label_lines(code: str) -> dict[str, list[int]]:
    """Return the lines that have each label."""
    lines: dict[str, list[int]] = {}
    for label, offset in islice(labels_in(code), _MAX_LABELS):
        lines.setdefault(label, []).append(code.count("\n", 0, offset) + 1)
    return lines


def _cells_between(source: Source, start: int, end: int) -> int:
    return sum(start < line <= end for line in source.cell_start_lines)


def _regions_above(outline: Outline, line: int) -> int:
    return sum(region.first < line for region in outline.regions)


def _changed_names(code: str) -> set[str]:
    """Return the names that code may assign, or change in place, outside its functions."""
    names: set[str] = set()
    is_in_definition = False
    for line in logical_lines(code):
        if not line.tokens:
            continue
        if not line.indentation:
            is_in_definition = line.tokens[0] in ("def", "class")
        elif is_in_definition:
            continue

        match line.tokens:
            case ("def" | "class" | "del", name, *_) | (name, ".", *_):
                names.add(name)
            case ("for", *rest) if "in" in rest:
                names.update(rest[: rest.index("in")])
            case tokens:
                names.update(_assignment_targets(tokens))
    return names


def _assignment_targets(tokens: tuple[str, ...]) -> tuple[str, ...]:
    """Return the tokens before a statement's `=` or `+=`, or none if it is no assignment."""
    depth = 0
    for index, token in enumerate(tokens):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth == 0 and re.fullmatch(r"([-+*/%&|^@]|//|\*\*|<<|>>)?=", token):
            return tokens[:index]
    return ()
