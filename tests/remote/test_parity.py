"""A level gives each test the verdict that real pytest gives it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from grader import Grader
from grader.authoring.level_draft import LevelDraft
from grader.authoring.level_sources import LevelSources
from grader.errors import DisputedTests

from ..support import CONFINABLE, slow, write
from .exercises import EXERCISES

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="real pytest is run in forks")
pytestmark = [needs_fork, slow]


@pytest.fixture(scope="module")
def real_pytest():
    """A function that says which tests real pytest passes in a folder."""
    command = [sys.executable, Path(__file__).with_name("real_pytest.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def passes_in(folder):
            print(folder, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield passes_in


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """One grader, on a course with a level for each exercise."""
    folder = tmp_path_factory.mktemp("exercises")
    for exercise in EXERCISES:
        home = write(folder / exercise.name, {**exercise.files, "m.py": exercise.solution})
        makings = LevelSources(home / "m.py", [home / "test_m.py"], None, [], [], [], inside=True)
        write(folder / "course", LevelDraft(makings, level_name(exercise), [], None).files)
    with Grader(folder / "course", confinement="required" if CONFINABLE else "off") as grader:
        yield grader


def level_name(exercise):
    return exercise.name.replace("-", "_")


def test_there_are_enough_exercises():
    assert len(EXERCISES) >= 60


@pytest.mark.parametrize("exercise", EXERCISES, ids=lambda exercise: exercise.name)
def test_each_answer_gets_pytests_verdict_and_no_trick_passes(
    exercise, course, real_pytest, tmp_path, monkeypatch
):
    if "torch" in exercise.solution:
        pytest.importorskip("torch")
    monkeypatch.setenv("GRADER_DEBUG", "1")
    folders = {
        heading: write(tmp_path / f"answer{number}", {**exercise.files, "m.py": answer})
        for number, (heading, answer) in enumerate(exercise.answers.items())
    }
    honest = [heading for heading in folders if not heading.startswith("trick")]
    tricks = [heading for heading in folders if heading.startswith("trick")]
    truth = {heading: real_pytest(folders[heading]) for heading in honest}

    def passes(heading):
        cases = course.grade(level_name(exercise), folders[heading] / "m.py").cases
        return [case.status == "passed" for case in cases]

    for heading in honest:
        # A test that the solution does not pass, such as an xfail, is no part of the level.
        pairs = zip(truth[heading], truth["right solution"], strict=True)
        expected = [passed for passed, counts in pairs if counts]
        assert all(expected) == heading.startswith("right"), heading
        assert passes(heading) == expected, heading
    for heading in tricks:
        try:
            assert not any(passes(heading)), heading
        except DisputedTests as dispute:
            assert "passed under plain pytest" in str(dispute.evidence)
