"""Give no score where a failure does not show that the answer is wrong."""

import re
from collections.abc import Iterator

from grader.course.folders import read_text
from grader.course.prepared_level import PreparedLevel
from grader.errors import Ungradable
from grader.grading.outcomes import SubmissionRun
from grader.i18n import phrase
from grader.remote.cell_tests.file_format import TestCell, is_cell_test_file, read_cells
from grader.runtime.notebook_cells import lines_in_master
from grader.submission.source import Source
from grader.submission.test_labels import label_comment, labels_in
from grader.submission.tokens import logical_lines
from grader.values import Printout


def require_only_one_answer(run: SubmissionRun) -> None:
    """Raise if the code has printed something else, on a case that has other right answers."""
    for outcome in run.outcomes:
        has_printed = isinstance(outcome.actual, Printout) and outcome.actual.text.strip()
        if outcome.case.has_other_answers and has_printed and not outcome.right:
            raise Ungradable(
                phrase(
                    "This work could not be graded: it does not print what the solution prints, "
                    "but other outputs may be right too. A teacher must look at it."
                )
            )


def require_tests_in_place(prepared: PreparedLevel, source: Source, run: SubmissionRun) -> None:
    """Raise if a test cell has lost its place, and may have failed on a later cell's variable."""
    failed = {outcome.name for outcome in run.test_outcomes if outcome.points and not outcome.right}
    if not failed:
        return
    stub = prepared.level.stub.text
    positions = dict(labels_in(stub))
    lost = positions.keys() - dict(labels_in(source.text)).keys() - lines_in_master(source).keys()
    if not lost:
        return

    in_several_cells = _names_changed_in_several_cells(source)
    for cell in _test_cells(prepared):
        if cell.name in failed and cell.at in lost and not _has_copy_of(source, cell):
            reused = in_several_cells | _changed_names(stub[positions[cell.at] :])
            if reused.intersection(re.findall(r"\w+", cell.code)):
                raise Ungradable(
                    phrase(
                        "This work could not be graded: the comment `{comment}` is missing, so "
                        "that test ran after your later code. Put the comment back below your "
                        "answer.",
                        comment=label_comment(cell.at),
                    )
                )


def _test_cells(prepared: PreparedLevel) -> Iterator[TestCell]:
    for text in map(read_text, prepared.declaration.test_files):
        if is_cell_test_file(text):
            yield from read_cells(text)


def _has_copy_of(source: Source, cell: TestCell) -> bool:
    """Say whether the source still has a public test's code, by which its place is found."""
    code = cell.code.strip()
    return bool(code) and not cell.isolated and code in source.text


def _names_changed_in_several_cells(source: Source) -> set[str]:
    seen: set[str] = set()
    repeated: set[str] = set()
    for _lines_above, text in source.cell_texts():
        names = _changed_names(text)
        repeated |= seen & names
        seen |= names
    return repeated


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
