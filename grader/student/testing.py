"""Offer a workspace's cases as pytest tests, so that an IDE's test panel shows them."""

import atexit
from pathlib import Path

import pytest

from grader.api import Grader
from grader.errors import GraderError
from grader.grading.result import Result
from grader.i18n import language, system_language
from grader.render.terminal import explain_failure
from grader.student.answers import require_answer
from grader.student.workspace import Workspace


class Cases:
    """The cases of the workspace that holds `test_file`.

    The test_levels.py in every existing workspace uses `Cases`, `every` and `check` by name.
    """

    def __init__(self, test_file: str) -> None:
        self._workspace = Workspace(Path(test_file).resolve().parent)
        language.set(self._workspace.state.get("lang") or system_language())
        self._grader = Grader(self._workspace.course_folder)
        atexit.register(self._grader.close)
        self._results: dict[str, Result] = {}

        # The arguments of `check` for each case, to give to `pytest.mark.parametrize`.
        self.every = []
        for level in self._grader.course.levels:
            for index, case_name in enumerate(self._grader.prepare(level).output_names()):
                self.every.append(pytest.param(level.name, index, id=f"{level.name}-{case_name}"))

    def check(self, name: str, index: int) -> None:
        """Fail the running test unless the case at `index` of the level `name` passes."""
        problem = self._problem(name, index)
        if problem is not None:
            pytest.fail(problem, pytrace=False)

    def _problem(self, level_name: str, index: int) -> str | None:
        """Return why a case fails, or None. A level is graded once, for all of its cases."""
        level = self._grader.course.level(level_name)
        if level_name not in self._results:
            try:
                submission = require_answer(self._workspace, level)
                prepared = self._grader.prepare(level)
                self._results[level_name] = self._grader.grade_submission(prepared, submission)
            except GraderError as error:
                return str(error)

        result = self._results[level_name]
        case = result.cases[index]
        return None if case.status == "passed" else explain_failure(result, case)
