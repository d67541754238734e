"""Read a notebook that was written for nbgrader."""

from typing import Any

from grader.authoring.importers.autotest import Autotests
from grader.authoring.importers.found_tests import FoundTests
from grader.authoring.importers.notebook_draft import Cell, NotebookDraft, as_python
from grader.authoring.solution_markers import convert_markers, mark_whole, without_blocks
from grader.i18n import _, phrase
from grader.remote.cell_tests.file_format import TestCell
from grader.submission.regions_and_definitions import Outline
from grader.submission.test_labels import label_comment, one_line

# This is what nbgrader's own stubs have, so a function that is left blank fails the same tests.
_PLACEHOLDER = "raise NotImplementedError()"


def is_nbgrader(cells: list[Cell]) -> bool:
    """Say whether any cell is graded by nbgrader's metadata or markers."""
    return any(
        _settings(cell).get("grade")
        or _settings(cell).get("task")
        or "BEGIN HIDDEN TESTS" in cell.text
        for cell in cells
    )


def _settings(cell: Cell) -> dict[str, Any]:
    settings: dict[str, Any] = cell.metadata.get("nbgrader") or {}
    return settings


def read_nbgrader(cells: list[Cell], draft: NotebookDraft) -> None:
    """Add a notebook's cells, tests and questions to the draft."""
    autotests = Autotests(draft.folder, draft.tests.recording)
    for number, cell in enumerate(cells, 1):
        settings = _settings(cell)
        name = one_line(settings.get("grade_id") or f"cell {number}")
        text = without_blocks(cell.text, "MARK SCHEME")
        is_graded = settings.get("grade") or settings.get("task")
        is_written = settings.get("solution") or settings.get("task") or cell.kind != "code"

        if not is_written and (is_graded or "BEGIN HIDDEN TESTS" in text):
            _add_test(draft, name, text, float(settings.get("points", 1) or 0), autotests)
            continue
        if is_graded:
            draft.tests.add_question(name, float(settings.get("points") or 0))

        if text != cell.text:  # The teacher's copy keeps the mark scheme.
            draft.add_written_answer(cell.text, prompt="")
        text = without_blocks(text, "HIDDEN TESTS")
        if cell.kind == "code":
            add_answer_code(draft, text, is_answer=bool(settings.get("solution")))
        else:
            _add_text(draft, cell.kind, text, is_answer=bool(settings.get("solution")))


def add_answer_code(draft: NotebookDraft, code: str, *, is_answer: bool) -> None:
    """Add a code cell. If it is an answer and has no markers, the whole of it is one."""
    converted = convert_markers(code, _PLACEHOLDER)
    if is_answer and not Outline(converted.solution).regions:
        converted = convert_markers(mark_whole(code), _PLACEHOLDER)
    draft.add_code(converted)


def _add_text(draft: NotebookDraft, kind: str, text: str, *, is_answer: bool) -> None:
    prompt = _("Write your answer here.")
    public_text = without_blocks(text, "SOLUTION", replacement=prompt)
    if public_text != text:
        draft.add_written_answer(text, public_text)
        draft.task_paragraphs.append(without_blocks(text, "SOLUTION"))
    elif is_answer:
        draft.add_written_answer(text, prompt)
    else:
        draft.add_text(text, kind)


def _add_test(
    draft: NotebookDraft, name: str, text: str, points: float, autotests: Autotests
) -> None:
    """Add a test cell. Its public part stays in the notebook. Only the whole has points."""
    tests = draft.tests
    number = tests.next_number()
    label = label_comment(name)
    text = "\n".join(line for line in text.split("\n") if line != label)
    text = convert_markers(text).stub if "BEGIN SOLUTION" in text else text
    text = autotests.expanded(text, number)
    public_text = without_blocks(text, "HIDDEN TESTS")
    draft.add_given_code(f"{label}\n{public_text}".rstrip())

    whole = TestCell(name, as_python(text), number, at=name, points=points)
    has_hidden_part = public_text != text
    if not _has_usable_score(tests, whole, hidden=has_hidden_part):
        return
    if not tests.add(whole, hidden=has_hidden_part) or not has_hidden_part:
        return

    public = TestCell(f"{name}, public part", as_python(public_text), number, at=name, points=0)
    if Outline(public.code).code_in(Outline(public.code).whole_span):
        tests.add(public, hidden=False)


def _has_usable_score(tests: FoundTests, cell: TestCell, *, hidden: bool) -> bool:
    """Give a cell partial credit if it ends with its points. Leave it out if it ends with less."""
    score = tests.recording.scores.get(cell.number) if tests.recording else None
    if score is None or cell.code.rstrip().endswith(";"):
        return True
    if 0 <= score < cell.points:
        problem = phrase(
            "its last line is its score, and the solution gets only {score}", score=f"{score:g}"
        )
        tests.leave_out(cell.name, cell.points, problem, hidden=hidden)
        return False
    cell.partial = score == cell.points
    return True
