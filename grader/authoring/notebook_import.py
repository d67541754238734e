"""Split an nbgrader or otter notebook into a level's solution, stub, task and tests."""

import ast
import re
from dataclasses import dataclass, field
from textwrap import indent
from typing import Any

from grader.authoring.solution_markers import (
    BEGIN,
    END,
    HIDDEN_TESTS,
    convert_markers,
    mark_bodies,
)
from grader.i18n import _
from grader.submission.magics import cell_to_python
from grader.submission.notebook_json import cell_kind_and_text, parse_notebook
from grader.submission.regions_and_definitions import Outline

# The start of a cell that opens or closes one of otter's blocks, such as `# BEGIN TESTS`.
_OTTER_DELIMITER = re.compile(r"(?i)\s*(?:```otter\s*)?# *(BEGIN|END|ASSIGNMENT) (\w+)")
_OTTER_NAME = re.compile(r"(?m)^name: *(\S+)")
_OTTER_POINTS = re.compile(r"(?m)^points: *([\d.]+)")
_OTTER_HIDDEN = re.compile(r"(?im)^#+ *hidden\b|^hidden: *true")
_OTTER_IGNORE = re.compile(r"(?i)\s*#+ *ignore\b")
# A marker of otter's, of nbgrader's or of ours, in the notebook's JSON.
_ANY_SOLUTION_MARKER = re.compile(r'(?i)# *(BEGIN )?SOLUTION|"solution": *true|#[ *]*begin[ *]')
# The parts of a text cell that students must not see.
_SECRET_TEXT = re.compile(
    r"(?is)[#= ]*BEGIN (SOLUTION|MARK SCHEME).*?END \1[= ]*|\*\*solution:?\*\*.*"
)


@dataclass
class TestCell:
    """A notebook cell that tests the answer."""

    name: str
    code: str
    points: float
    hidden: bool


@dataclass
class ImportedNotebook:
    """The parts of a notebook. A cell of the solution or the stub is a kind and a source.

    The cells' outputs are dropped, because they show the answers.
    """

    solution_cells: list[tuple[str, str]] = field(default_factory=list)
    stub_cells: list[tuple[str, str]] = field(default_factory=list)
    task_paragraphs: list[str] = field(default_factory=list)
    test_cells: list[TestCell] = field(default_factory=list)

    def add_cell(self, kind: str, solution: str, stub: str) -> None:
        """Add one cell, as it appears in the solution and as it appears in the stub."""
        self.solution_cells.append((kind, solution))
        self.stub_cells.append((kind, stub))


def import_notebook(text: str) -> ImportedNotebook:
    """Return the parts of a notebook, given its JSON text."""
    notebook = ImportedNotebook()
    has_markers = bool(_ANY_SOLUTION_MARKER.search(text))
    otter_block = ""
    question_name = ""
    for number, cell in enumerate(parse_notebook(text)["cells"], 1):
        kind, source = cell_kind_and_text(cell)
        metadata = cell.get("metadata") or {}
        nbgrader = metadata.get("nbgrader") or {}
        delimiter = _OTTER_DELIMITER.match(source)

        if delimiter and (kind == "raw" or source.startswith("```")):
            otter_block = delimiter[2].upper() if delimiter[1].upper() == "BEGIN" else ""
            name_setting = _OTTER_NAME.search(source)
            if name_setting:
                question_name = name_setting[1]
        elif _OTTER_IGNORE.match(source):
            continue
        elif kind != "code":
            _add_text_cell(notebook, source, nbgrader, otter_block)
        elif otter_block == "TESTS":
            notebook.test_cells.append(_otter_test_cell(f"{question_name}_{number}", source))
        elif _is_nbgrader_test(source, nbgrader):
            name = nbgrader.get("grade_id") or str(number)
            _add_nbgrader_tests(notebook, name, source, nbgrader.get("points", 1))
        else:
            marked = _mark_code_cell(source, nbgrader, has_markers=has_markers)
            solution, stub = convert_markers(marked)
            notebook.add_cell("code", solution, stub)
    return notebook


def _add_text_cell(
    notebook: ImportedNotebook, source: str, nbgrader: dict[str, Any], otter_block: str
) -> None:
    """Add a text cell, which is either a written answer or a part of the task."""
    is_nbgrader_answer = nbgrader.get("solution") and "BEGIN SOL" not in source
    if otter_block == "SOLUTION" or is_nbgrader_answer:
        notebook.add_cell("markdown", source, _("Write your answer here."))
        return

    public_text = _SECRET_TEXT.sub("", source)
    notebook.add_cell("markdown", source, public_text)
    notebook.task_paragraphs.append(public_text)


def _otter_test_cell(name: str, source: str) -> TestCell:
    points_setting = _OTTER_POINTS.search(source)
    points = float(points_setting[1]) if points_setting else 1.0
    hidden = bool(_OTTER_HIDDEN.search(source))
    return TestCell(name=name, code=source, points=points, hidden=hidden)


def _is_nbgrader_test(source: str, nbgrader: dict[str, Any]) -> bool:
    if nbgrader.get("solution"):
        return False
    return bool(nbgrader.get("grade") or HIDDEN_TESTS.search(source))


def _add_nbgrader_tests(notebook: ImportedNotebook, name: str, source: str, points: float) -> None:
    """Add a cell of nbgrader tests, whose public part also stays in the notebook.

    If the cell has both a public and a hidden part, each gets half of the points.
    """
    public_code = HIDDEN_TESTS.sub("", source)
    notebook.add_cell("code", public_code, public_code)

    has_public_part = "assert" in public_code
    has_hidden_part = public_code != source
    part_count = 2 if has_public_part and has_hidden_part else 1
    if has_public_part:
        cell = TestCell(name=name, code=public_code, points=points / part_count, hidden=False)
        notebook.test_cells.append(cell)
    if has_hidden_part:
        cell = TestCell(name=name, code=source, points=points / part_count, hidden=True)
        notebook.test_cells.append(cell)


def _mark_code_cell(source: str, nbgrader: dict[str, Any], *, has_markers: bool) -> str:
    """Return a code cell with markers around the answer, if it holds an unmarked answer.

    In a notebook that has no markers at all, the bodies of the definitions are the answers.
    """
    if nbgrader.get("solution") and not re.search("(?i)BEGIN SOLUTION", source):
        return f"{BEGIN}\n{source}\n{END}"
    if has_markers or not Outline(source).definitions:
        return source
    is_plain_python = source == cell_to_python(source, {})
    return mark_bodies(source) if is_plain_python else source


def tests_and_cases(cells: list[TestCell], solution: str) -> tuple[str, list[str]]:
    """Return the code of a pytest file (empty if there are no tests), and the code of each case.

    A cell that asserts becomes a test. A cell that shows a value becomes a case.
    """
    imports, own_code = _split_off_imports(solution)
    tests = []
    cases = []
    for cell in cells:
        tree = ast.parse(cell_to_python(cell.code, {}))
        body = [node for node in tree.body if not _starts_with_string(node)]
        if not body:
            continue

        code = "\n".join(ast.unparse(node) for node in body)
        points = cell.points or 1
        if "assert" not in code and isinstance(body[-1], ast.Expr):
            code = re.sub(r"(?m)^print(\(.*\))\Z", r"\1", code)  # A final `print(x)` becomes `(x)`.
            cases.append(f"call({cell.name!r}, {code!r}, points={points:g})")
        else:
            student_names = _names_taken_from(own_code, tree)
            tests.append(_test_function(cell.name, code, points, student_names))

    if not tests:
        return "", cases
    preamble = "\n".join(dict.fromkeys([*imports, "import pytest"]))
    return "\n\n\n".join([preamble, *tests]) + "\n", cases


def _split_off_imports(solution: str) -> tuple[list[str], Outline]:
    """Return the solution's top-level imports, and an outline of the rest of its code."""
    imports = []
    others = []
    for node in ast.parse(solution).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports.append(ast.unparse(node))
        else:
            others.append(ast.unparse(node))
    return imports, Outline("\n".join(others))


def _starts_with_string(node: ast.stmt) -> bool:
    """Return whether a statement starts with a string, as otter's settings for a test do."""
    return ast.unparse(node).startswith(("'", '"'))


def _names_taken_from(solution: Outline, test: ast.Module) -> list[str]:
    """Return the solution's names that a test uses, and does not assign itself."""
    nodes = [node for node in ast.walk(test) if isinstance(node, ast.Name)]
    assigned = {node.id for node in nodes if isinstance(node.ctx, ast.Store)}
    used = {node.id for node in nodes} - assigned
    return sorted(name for name in used & solution.words if solution.defines(name))


def _test_function(cell_name: str, code: str, points: float, student_names: list[str]) -> str:
    """Return a pytest function that imports these names from the submission and runs `code`."""
    if student_names:
        code = f"from submission import {', '.join(student_names)}\n{code}"
    name = re.sub(r"\W", "_", cell_name).removeprefix("test_")
    return f"@pytest.mark.points({points:g})\ndef test_{name}():\n" + indent(code, "    ")
