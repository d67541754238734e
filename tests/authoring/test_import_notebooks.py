"""An otter or nbgrader notebook becomes a level with one command."""

import json

from grader import Grader

from ..support import run, slow, write


@slow
def test_otters_markers_questions_and_tests(tmp_path):
    cells = [
        ("raw", "# ASSIGNMENT CONFIG\nsolutions_pdf: true"),
        ("raw", "# BEGIN QUESTION\nname: q1"),
        ("markdown", "Square it, and say why."),
        ("raw", "# BEGIN SOLUTION"),
        ("code", "def square(x):\n    y = x * x # SOLUTION\n    return y"),
        ("markdown", "Because of area."),
        ("raw", "# END SOLUTION"),
        ("raw", "# BEGIN TESTS"),
        ("code", "square(3)"),
        ("code", "# HIDDEN\nassert square(12) == 144"),
        ("raw", "# END TESTS"),
    ]
    listed = [{"cell_type": kind, "source": text, "outputs": ["144"]} for kind, text in cells]
    write(tmp_path, {"hw.ipynb": json.dumps({"cells": listed})})
    run("new", "c", "--from", "hw.ipynb", cwd=tmp_path)
    run("release", "copy", "--course", "c", cwd=tmp_path)
    run("start", "home", "--course", "copy", cwd=tmp_path)
    given = (tmp_path / "home/level1.ipynb").read_text()
    assert "say why" in given and "y = ..." in given
    assert not any(secret in given for secret in ("x * x", "area", "144"))
    write(tmp_path, {"home/level1.ipynb": given.replace("y = ...", "y = 3 * x")})
    assert run("run", cwd=tmp_path / "home").returncode == 0
    with Grader(tmp_path / "c") as grader:
        assert grader.grade("1", tmp_path / "home/level1.ipynb").score == 50


def test_a_notebook_whose_cells_have_null_for_metadata(tmp_path):
    cells = [{"cell_type": "code", "metadata": None, "source": "def f(n):\n    return n"}]
    write(tmp_path, {"f.ipynb": json.dumps({"cells": cells})})
    assert run("new", "course", "--from", "f.ipynb", cwd=tmp_path).returncode == 0
