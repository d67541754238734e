"""The example course is sound, and is what the author's guide shows."""

import shutil

import pytest

from ..corpus import ROOT
from ..support import run, slow

EXAMPLES = ROOT / "docs/examples"


@slow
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
