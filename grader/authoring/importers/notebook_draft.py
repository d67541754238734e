"""The parts of a level that are made from a notebook, whichever tool it was written for."""

import ast
import base64
import json
import mimetypes
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from grader.authoring.authors_files import statements_of
from grader.authoring.importers.found_tests import FoundTests
from grader.authoring.solution_markers import SolutionAndStub
from grader.remote.cell_tests.file_format import TestCell
from grader.runtime.data_flow import walk_outside_functions
from grader.submission.automagic import with_percent_sign
from grader.submission.magics import cell_to_python
from grader.submission.notebook_json import build_notebook, cell_kind_and_text
from grader.submission.regions_and_definitions import Outline
from grader.submission.test_labels import labels_in

_LINKED_PICTURE = re.compile(r"(!\[[^]]*\]\()([^):\s]+)(\))")


class Cell(NamedTuple):
    """A cell of the author's notebook."""

    kind: str
    text: str
    metadata: dict[str, Any]
    # What the cell printed and showed when the author ran it.
    output: str

    @classmethod
    def read(cls, cell: dict[str, Any]) -> "Cell":
        """Make a cell from its JSON."""
        kind, text = cell_kind_and_text(cell)
        output = ""
        for one in cell.get("outputs") or []:
            match one:
                case {"output_type": "execute_result", "data": {"text/plain": shown}}:
                    output += "".join(shown) + "\n"
                case {"name": "stdout", "text": printed}:
                    output += "".join(printed)
        return cls(kind, text, cell.get("metadata") or {}, output)


@dataclass
class NotebookDraft:
    """The solution, stub and task that are made from a notebook.

    Each cell is kept as a kind and a text only, because its outputs would show the answers.
    """

    # The folder of the author's notebook.
    folder: Path
    tests: FoundTests
    solution_cells: list[tuple[str, str]] = field(default_factory=list)
    stub_cells: list[tuple[str, str]] = field(default_factory=list)
    task_paragraphs: list[str] = field(default_factory=list)
    code_before_each_cell: str = ""
    # Whether the notebook has no markers, so that the import has chosen what students write.
    answers_are_guessed: bool = False
    # The files that the author has listed for students, and for the tests alone.
    public_files: list[str] = field(default_factory=list)
    private_files: list[str] = field(default_factory=list)

    def add_code(self, code: SolutionAndStub) -> None:
        """Add a code cell."""
        self.solution_cells.append(("code", code.solution))
        self.stub_cells.append(("code", code.stub))

    def add_given_code(self, code: str) -> None:
        """Add a code cell that has no answer in it."""
        self.add_code(SolutionAndStub(code, code))

    def add_text(self, text: str, kind: str = "markdown") -> None:
        """Add a text cell that is a part of the task."""
        if text.strip():
            self.solution_cells.append((kind, text))
            self.stub_cells.append((kind, text))
            self.task_paragraphs.append(text)

    def add_written_answer(self, answer: str, prompt: str) -> None:
        """Add a text cell in which students write. Either text may be empty, for no cell."""
        if answer:
            self.solution_cells.append(("markdown", answer))
        if prompt:
            self.stub_cells.append(("markdown", prompt))

    def stub_json(self, attachments: dict[str, Any]) -> str:
        """Return the stub's JSON, with the pictures that its text shows as attachments."""
        document = json.loads(build_notebook(self.stub_cells))
        for cell in document["cells"]:
            if cell["cell_type"] == "markdown":
                self._attach_pictures(cell, attachments)
        return json.dumps(document, indent=1, ensure_ascii=False) + "\n"

    def _attach_pictures(self, cell: dict[str, Any], known: dict[str, Any]) -> None:
        text = "".join(cell["source"])
        attached = {name: data for name, data in known.items() if f"attachment:{name}" in text}

        def attach(link: re.Match[str]) -> str:
            path = self.folder / link[2]
            kind = mimetypes.guess_type(path.name)[0] or ""
            if not kind.startswith("image/") or not path.is_file():
                return link[0]
            attached[path.name] = {kind: base64.b64encode(path.read_bytes()).decode()}
            return f"{link[1]}attachment:{path.name}{link[3]}"

        cell["source"] = _LINKED_PICTURE.sub(attach, text).splitlines(keepends=True)
        if attached:
            cell["attachments"] = attached

    def helpers_cell(self) -> TestCell | None:
        """Return a cell of the given functions and values that the tests use, if there are any.

        The tests then have their own copies. A student could change the notebook's to pass.
        """
        given = self._given_definitions()
        tests = [*self.tests.public, *self.tests.hidden]
        wanted = set(re.findall(r"\w+", " ".join(cell.code for cell in tests))) & given.keys()
        pending = list(wanted)
        while pending:
            names = set(re.findall(r"\w+", given[pending.pop()])) & given.keys()
            pending += names - wanted
            wanted |= names
        if not wanted:
            return None
        code = "\n\n".join(text for name, text in given.items() if name in wanted)
        return TestCell("given", code, number=0, helpers=True)

    def _given_definitions(self) -> dict[str, str]:
        """Return the code of each function and value that is defined once, and whole in the stub.

        A value that depends on an answer is left out, and so is one that is drawn at random.
        """
        given: dict[str, ast.stmt] = {}
        assigned = []
        for kind, text in self.solution_cells:
            if kind != "code" or any(labels_in(text)):
                continue
            code = as_python(text)
            for node in statements_of(code):
                assigned += _assigned_names(node)
                if not _has_answer(node, Outline(code)):
                    given.update(_definition_in(node))

        given = {name: node for name, node in given.items() if assigned.count(name) == 1}
        not_given = {*assigned, "random", "input"} - given.keys()
        definitions = {}
        for name, node in given.items():
            if not not_given.isdisjoint(_names_in(node)):
                not_given.add(name)
            if name not in not_given or isinstance(node, ast.FunctionDef):
                definitions[name] = ast.unparse(node)
        return definitions


def _has_answer(node: ast.stmt, cell: Outline) -> bool:
    lines = range(node.lineno, (node.end_lineno or 0) + 1)
    return any(region.first in lines or region.contains(node.lineno) for region in cell.regions)


def _definition_in(node: ast.stmt) -> dict[str, ast.stmt]:
    match node:
        case ast.FunctionDef(name) if _stands_alone(node):
            return {name: node}
        case ast.Assign([ast.Name(name)]):
            return {name: node}
    return {}


def _names_in(statement: ast.stmt) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r"""(["']).*?\1""", "", ast.unparse(statement))))


def _stands_alone(function: ast.FunctionDef) -> bool:
    """Say whether a function can be defined before the notebook runs, and changes no name of it."""
    heading = [*function.decorator_list, function.args, *filter(None, [function.returns])]
    uses_names = any(isinstance(node, ast.Name) for part in heading for node in ast.walk(part))
    return not uses_names and not any(isinstance(node, ast.Global) for node in ast.walk(function))


def _assigned_names(statement: ast.stmt) -> list[str]:
    names = []
    for node in walk_outside_functions(statement):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node.id)
    return names


def as_python(code: str) -> str:
    """Return a cell's code with its magics as plain Python, on the same lines."""
    return cell_to_python(with_percent_sign(code), {})
