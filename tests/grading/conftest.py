import pytest

from grader import Grader

from ..corpus import code, function
from ..support import tiny_course, write


@pytest.fixture
def own_level(tmp_path, monkeypatch):
    """Grades an answer on a level of these cases, whose solution has this body."""
    monkeypatch.setenv("GRADER_DEBUG", "1")

    def grade(answer, reference, public, hidden=(), settings="", files=None):
        def declaration(parameters, cases):
            body = function(f"cases({parameters})", *(f"yield {case}" for case in cases))
            return code("from grader.author import *", settings or "pass", body)

        written = {
            "a.py": answer,
            "levels/level1/level.py": declaration("data", public),
            "reference/level1/solution.py": reference,
            **(files or {}),
        }
        (write(tiny_course(tmp_path), written) / "reference/level1/hidden.py").unlink()
        if hidden:
            write(tmp_path, {"reference/level1/hidden.py": declaration("data, random", hidden)})
        with Grader(tmp_path) as grader:
            return grader.grade("1", tmp_path / "a.py")

    return grade
