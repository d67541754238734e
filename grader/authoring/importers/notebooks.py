"""Read an author's notebook with the importer for the tool that it was written for."""

import re
from pathlib import Path
from typing import Any

from grader.authoring.authors_files import read_text_file
from grader.authoring.importers.docstrings import add_docstrings
from grader.authoring.importers.found_tests import FoundTests
from grader.authoring.importers.nbgrader import is_nbgrader, read_nbgrader
from grader.authoring.importers.notebook_draft import Cell, NotebookDraft, as_python
from grader.authoring.importers.ok_tests import TestFile, add_test_file, read_test_file
from grader.authoring.importers.other_formats import require_known_framework, unknown_format_error
from grader.authoring.importers.otter import is_otter, read_otter
from grader.authoring.importers.plain_notebook import PlainNotebook
from grader.authoring.importers.target_tests import TargetTests
from grader.authoring.solution_markers import naming_place
from grader.errors import GraderError, UnreadableFile
from grader.i18n import phrase
from grader.submission.notebook_json import parse_notebook
from grader.submission.test_labels import labels_in


class AuthorsNotebook:
    """A notebook that an author brings."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            document = parse_notebook(read_text_file(path))
        except UnreadableFile as error:
            raise GraderError(phrase("{path}: {reason}", path=path, reason=error.reason)) from None
        self._metadata = document.get("metadata") or {}
        self._cells = [Cell.read(cell) for cell in document["cells"]]
        self.attachments: dict[str, Any] = {}
        for cell in document["cells"]:
            self.attachments.update(cell.get("attachments") or {})
        self.code = "\n".join(as_python(cell.text) for cell in self._cells if cell.kind == "code")

        language = (self._metadata.get("kernelspec") or {}).get("language") or "python"
        if not language.lower().startswith("python"):
            raise unknown_format_error(path, language)
        require_known_framework(path, self.code)

    def read(
        self, tests: FoundTests, target_tests: TargetTests, *, has_test_files: bool
    ) -> NotebookDraft:
        """Return the notebook's parts, and add its tests and questions to `tests`."""
        with naming_place(self._path, [cell.text for cell in self._cells]):
            return self._read(tests, target_tests, has_test_files=has_test_files)

    def _read(
        self, tests: FoundTests, target_tests: TargetTests, *, has_test_files: bool
    ) -> NotebookDraft:
        draft = NotebookDraft(self._path.parent, tests)
        if is_otter(self._cells):
            read_otter(self._cells, draft)
        elif is_nbgrader(self._cells):
            read_nbgrader(self._cells, draft)
        else:
            checked = self._checked_test_files(tests)
            finds_asserts = not checked and not has_test_files
            tested_names = set(re.findall(r"\w+", str(checked).replace("\\n", " ")))
            PlainNotebook(
                self._cells, draft, target_tests, tested_names, finds_asserts=finds_asserts
            ).read()
            for name, file in checked.items():
                add_test_file(tests, name, file, is_otter="otter" in self.code, modules=None)
            if finds_asserts and not tests.public and not tests.left_out:
                for cell in self._cells:
                    add_docstrings(tests, as_python(cell.text) if cell.kind == "code" else "", "")

        helpers = draft.helpers_cell()
        if helpers:
            (tests.public or tests.hidden).insert(0, helpers)
        return draft

    def _checked_test_files(self, tests: FoundTests) -> dict[str, TestFile]:
        """Return the tests that otter or okpy would run: from the metadata, or from `tests/`."""
        checked = [name for name, _position in sorted(labels_in(self.code), key=lambda one: one[1])]
        if not checked and not re.search(r"\.check_all\(|\.run_tests\(", self.code):
            return {}
        files: dict[str, TestFile] = dict((self._metadata.get("otter") or {}).get("tests") or {})
        for path in sorted(self._path.parent.glob("*tests/*.py")):
            file = read_test_file(read_text_file(path))
            if file:
                files[path.stem] = file

        for name in dict.fromkeys(checked):
            if name not in files:
                tests.leave_out(name, 1, phrase("its file is not in tests/, beside the notebook"))
        return {name: files[name] for name in dict.fromkeys([*checked, *files]) if name in files}
