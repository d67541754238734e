"""The cache of the reference's outputs can only change how long grading takes."""

from grader import Grader
from grader.files import cache_folder

from ..corpus import ROOT


def test_a_flipped_bit_in_the_cache_costs_only_time(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for _before_and_after in range(2):
        with Grader() as grader:
            assert grader.grade("2", ROOT / "reference/level2/solution.py").passed
        for path in (cache_folder() / "outputs").iterdir():
            kept = bytearray(path.read_bytes())
            kept[-6] ^= 1
            path.write_bytes(kept)
