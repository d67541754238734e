"""A workspace's cases as pytest tests, so that an IDE's test panel shows them."""

import atexit
from pathlib import Path

import pytest

from grader.api import Grader
from grader.errors import GraderError
from grader.grading.result import Result
from grader.i18n import language, system_language
from grader.render.terminal import explanation
from grader.student.workspace import Workspace


class Cases:
    """Every workspace's test_levels.py imports this name."""

    def __init__(self, test_file: str) -> None:
        self._workspace = Workspace(Path(test_file).resolve().parent)
        language.set(self._workspace.state.get("lang") or system_language())
        self._grader = Grader(self._workspace.course)
        atexit.register(self._grader.close)
        self._results: dict[str, Result] = {}
        self.every = [
            pytest.param(level.name, index, id=f"{level.name}-{name}")
            for level in self._grader.course.levels
            for index, name in enumerate(self._grader.exam(level).output_names())
        ]

    def check(self, name: str, index: int) -> None:
        """A level is graded once, however many of its cases are run."""
        level = self._grader.course.level(name)
        try:
            if name not in self._results:
                self._results[name] = self._grader.grade(name, self._workspace.file(level))
        except GraderError as error:
            problem = str(error)
        else:
            if (case := self._results[name].cases[index]).status == "passed":
                return
            problem = explanation(self._results[name], case)
        pytest.fail(problem, pytrace=False)
