"""The server, the batch and the export agree with a model, through random histories of a term.

TERM_SEEDS=100-199 runs other seeds. TERM_SHRINK=1 cuts a failing history down before it is shown.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from ..support import needs_sandbox, slow
from .driver import play, random_history
from .product import Launcher

FIRST_SEED, LAST_SEED = map(int, os.environ.get("TERM_SEEDS", "0-1").split("-"))


@pytest.fixture(scope="module")
def launcher(tmp_path_factory):
    launcher = Launcher(tmp_path_factory.mktemp("launcher"))
    with launcher.process:
        yield launcher


def disagreement(launcher, seed, history):
    """Return the story of how the grader and the model came to differ, or "" if they never do."""
    with TemporaryDirectory() as folder:
        try:
            play(launcher, Path(folder), seed, history)
        except AssertionError as error:
            return str(error)
    return ""


def shrunk(launcher, seed, history):
    """Return a part of a failing history that still fails, leaving out ever smaller runs."""
    size = len(history) // 2
    while size:
        for start in reversed(range(0, len(history), size)):
            shorter = history[:start] + history[start + size :]
            if disagreement(launcher, seed, shorter):
                history = shorter
        size //= 2
    return history


@slow
@needs_sandbox
@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_every_view_agrees_with_the_model_after_every_step(launcher, seed):
    history = random_history(seed)
    if os.environ.get("TERM_SHRINK") and disagreement(launcher, seed, history):
        history = shrunk(launcher, seed, history)
    story = disagreement(launcher, seed, history)
    assert not story, story
