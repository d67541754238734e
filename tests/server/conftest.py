"""Fixtures for a served class."""

import pytest

from ..support import tiny_course, write
from .serving import Served

ROSTER = "id,name\n01,Ann <b>Ash\n02,Bob Birch\n03,张三\n"


@pytest.fixture
def serve(tmp_path):
    """Serves a class of three on the tiny course, or as the flags say."""
    write(tmp_path, {"roster.csv": ROSTER})
    tiny_course(tmp_path / "course")
    started = []

    def start(*flags, base=("--out", "out", "--roster", "roster.csv", "--course", "course")):
        started.append(Served(tmp_path, *base, *flags))
        return started[-1]

    yield start
    for served in started:
        served.kill()
