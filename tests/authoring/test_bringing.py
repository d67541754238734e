"""Work made for pytest, nbgrader, otter and Educoder becomes a level with one command."""

import json
import shutil

import pytest

from grader import Grader

from ..classroom.downloads import batch, totals
from ..corpus import ROOT
from ..support import needs_sandbox, run, write

EXAMPLES = ROOT / "docs/examples"
LEAP = """from calendars import CYCLE

class Year:
    def __init__(self, number): self.number = number

    def is_leap(self):
        '''By the Julian rule.'''
        # The remainder tells.
        return self.number % CYCLE == 0
"""
LEAP_TEST = """import unittest
from leap import Year
from checks import years

class LeapTest(unittest.TestCase):
    def test_leap(self):
        self.assertTrue(all(Year(n).is_leap() for n in years()))

    def test_common(self):
        self.assertIs(Year(2023).is_leap(), False)

def test_against_the_reference(reference):
    assert Year(8).is_leap() == reference.Year(8).is_leap()
"""


@needs_sandbox
def test_tests_with_their_helpers_from_new_to_gradebook(tmp_path):
    files = {
        "leap.py": LEAP,
        "leap_test.py": LEAP_TEST,
        "calendars.py": "CYCLE = 4",
        "checks.py": "def years(): return map(int, open('years.txt'))",
        "years.txt": "1996\n2024",
        "marks.csv": "private",
    }
    write(tmp_path, files)
    run("new", "c", "--from", "leap.py", "--tests", "leap_test.py", cwd=tmp_path)
    public = tmp_path / "c/levels/level1"
    assert (public / "test_leap.py").read_text() == LEAP_TEST and not list(
        tmp_path.glob("c/**/marks*")
    )
    stub = (public / "stub.py").read_text()
    assert "Julian" in stub and "remainder" not in stub and "= number" not in stub
    assert run("check", "c", "--seeds", "2", cwd=tmp_path).returncode == 0
    run("release", "copy", "--course", "c", cwd=tmp_path)
    run("start", "home", "--course", "copy", cwd=tmp_path)
    assert "[unfilled]" in run("run", cwd=tmp_path / "home").stdout
    write(tmp_path, {"home/level1.py": LEAP})
    result = json.loads(run("run", "1", "--json", cwd=tmp_path / "home").stdout)
    assert (result["score"], len(result["cases"])) == (100, 2)
    write(tmp_path / "class", {"001/leap.py": LEAP, "002/leap.py": LEAP.replace("== 0", ">= 0")})
    assert totals(batch(tmp_path, "--course", "c")) == {"001": "100", "002": "66.67"}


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


def test_an_educoder_level_that_writes_a_file(tmp_path):
    answer = "def save(n):\n    open('out.txt', 'w').write(f'half {n / 2}')\n"
    files = {"step1/task.py": answer, "main.py": "from step1 import task\ntask.save(int(input()))"}
    write(tmp_path, files | {"sets/1.txt": "3", "sets/2.txt": "8"})
    flags = ["--runner", "main.py", "--inputs", "sets", "--writes", "out.txt"]
    run("new", "c", "--from", "step1/task.py", *flags, cwd=tmp_path)
    wrong, idle = answer.replace("n / 2", "len(str(n))"), "def save(n): print(n)"
    for text, words in {answer: "PASSED", wrong: "Line 1 of `out.txt`", idle: "no file"}.items():
        write(tmp_path, {"a.py": text})
        assert words in run("run", "1", "a.py", "--course", "c", cwd=tmp_path).stdout


def test_the_example_course_is_sound_and_is_what_the_guide_shows(tmp_path):
    pytest.importorskip("torch")
    done = run("check", EXAMPLES / "course", "--seeds", "2")
    assert done.returncode == 0, done.stdout
    shutil.copytree(EXAMPLES / "sources", tmp_path / "sources")
    recipes = (ROOT / "docs/authors.md").read_text("utf-8").partition("## Recipes")[2]
    for command in (line for line in recipes.splitlines() if line.startswith("grader new")):
        run(*command.split()[1:], cwd=tmp_path)
    made = [path for path in tmp_path.glob("course/*/*/*") if path.suffix != ".md"]
    assert len(made) == 10
    for path in made:
        assert path.read_text() == (EXAMPLES / path.relative_to(tmp_path)).read_text()
    tests = "".join(path.read_text() for path in EXAMPLES.glob("course/*/*/test_*.py"))
    shown = [block.partition("```")[0] for block in recipes.split("```python\n")[1:]]
    assert len(shown) == 4 and all(block in tests for block in shown)


def test_a_notebook_whose_cells_have_null_for_metadata(tmp_path):
    cells = [{"cell_type": "code", "metadata": None, "source": "def f(n):\n    return n"}]
    write(tmp_path, {"f.ipynb": json.dumps({"cells": cells})})
    assert run("new", "course", "--from", "f.ipynb", cwd=tmp_path).returncode == 0
