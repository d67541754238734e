"""An installed copy, where the course lies inside the package and not beside it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from .corpus import ROOT
from .support import cost_after, needs_sandbox, slow, solution, write

SHIPPED = ["data", "grader", "levels", "reference", "templates"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source, packages = (
        tmp_path_factory.mktemp("source"),
        tmp_path_factory.mktemp("env") / "site-packages",
    )
    for name in SHIPPED:
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--target",
        packages,
        source,
    ]
    subprocess.run(install, check=True)
    return packages


def grade(installed, folder, level, source):
    write(folder, {"a.py": source})
    command = [sys.executable, "-m", "grader", "run", level, "a.py", "--json", "--report", "r.html"]
    env = os.environ | {"PYTHONPATH": str(installed), "PYTHONVERBOSE": "1"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert str(ROOT / "grader") not in done.stderr
    return json.loads(done.stdout)


@slow
def test_it_grades_from_another_folder(installed, tmp_path):
    assert grade(installed, tmp_path, "level3", solution(3))["score"] == 100
    assert "<svg" in (tmp_path / "r.html").read_text("utf-8")


@slow
@needs_sandbox
def test_its_reference_is_unreadable_though_it_lies_among_the_libraries(installed, tmp_path):
    reading = cost_after(f"open({str(installed / 'grader/reference/level2/solution.py')!r})")
    assert grade(installed, tmp_path, "2", reading)["findings"][0]["id"] == "blocked"
    importing = "from grader.reference.level2.solution import computeCost"
    assert grade(installed, tmp_path, "2", importing)["score"] == 0
