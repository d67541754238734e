"""Only their owner can open the files that hold the seed, the cookies' key or a code."""

import os
import shutil
import stat

import pytest

from ..lms.downloads import RIGHT_2, batch
from ..released.test_07fbab9 import STORED
from ..server.serving import Served
from ..support import needs_sandbox, run, write

pytestmark = needs_sandbox
DATABASES = [
    f"{name}.sqlite{ending}" for name in ("store", "serve") for ending in ("", "-wal", "-shm")
]
SECRETS = [*DATABASES, "sign-in.csv", "sign-in.html", "teacher-code.txt"]


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def stored(tmp_path):
    """A class from release 0.2.0, whose files anyone can read."""
    folder = shutil.copytree(STORED, tmp_path / "stored")
    for name in SECRETS:
        (folder / "out" / name).chmod(0o644)
    return folder


def open_to_others(folder, names):
    return [name for name in names if stat.S_IMODE((folder / name).stat().st_mode) != 0o600]


def test_a_batch_makes_a_private_store(tmp_path):
    write(tmp_path / "class", {"1001/level2.py": RIGHT_2})
    batch(tmp_path)
    assert open_to_others(tmp_path / "out", ["store.sqlite"]) == []


@pytest.mark.parametrize("is_new", [True, False])
def test_a_served_class_is_private(stored, is_new):
    if is_new:
        shutil.rmtree(stored / "out")
    with Served(stored, "--out", "out", "--roster", "roster.csv", "--course", "course"):
        assert open_to_others(stored / "out", SECRETS) == []


def test_an_export_makes_an_older_store_private(stored):
    assert run("export", "out", "--to", "blackboard", cwd=stored).returncode == 0
    assert open_to_others(stored / "out", ["store.sqlite"]) == []
