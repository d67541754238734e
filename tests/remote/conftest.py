"""Fixtures for levels of tests."""

from contextlib import ExitStack
from textwrap import dedent

import pytest

from grader import Grader
from grader.authoring.level_draft import LevelDraft
from grader.authoring.level_sources import LevelSources

from ..support import CONFINABLE, write


@pytest.fixture
def level(tmp_path, monkeypatch):
    """Makes a level from `work.py` and its tests, and returns what grades an answer to it."""
    monkeypatch.setenv("GRADER_DEBUG", "1")

    def make(solution, tests="", hidden="", files=None, inside=False, seed=0):
        texts = {"work.py": solution, "work_test.py": tests, "secret_test.py": hidden}
        home = write(tmp_path / "own", {name: dedent(text) for name, text in texts.items()})
        brought = (
            [home / "work_test.py"] * bool(tests),
            None,
            [],
            [home / "secret_test.py"] * bool(hidden),
        )
        sources = LevelSources(home / "work.py", *brought, [], inside)
        write(tmp_path / "course", LevelDraft(sources, "level1", [], None).files)
        write(tmp_path / "course", {name: dedent(text) for name, text in (files or {}).items()})
        confinement = "required" if CONFINABLE else "off"
        grader = graders.enter_context(
            Grader(tmp_path / "course", confinement=confinement, seed=seed)
        )

        def grade(answer=solution):
            return grader.grade("1", write(tmp_path, {"a.py": dedent(answer)}) / "a.py")

        return grade

    with ExitStack() as graders:
        yield make
