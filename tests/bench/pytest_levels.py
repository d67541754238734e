"""A class on the example course's levels of tests, against pytest with a process for each file.

Run with `python -m tests.bench.pytest_levels`. It needs scikit-learn and PyTorch.
"""

import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..corpus import ROOT
from ..lms.downloads import table
from ..support import write
from .classes import seconds

COURSE, BIN = ROOT / "docs/examples/course", Path(sys.executable).parent
CLASS_SIZE, PEERS_SHARE, WORKERS = 400, 24, 2
# What spoils every fourth answer.
SLIPS = {
    "shares": ("/ total", "/ 2"),
    "classifier": ("(X, y)\n", "(X, y[::-1])\n"),
    "step": ("lr=", "lr=2 * "),
}
FIXTURES = """
import numpy, pytest, runpy, types

@pytest.fixture
def random(): return numpy.random.default_rng(0)

@pytest.fixture
def reference(): return types.SimpleNamespace(**runpy.run_path({solution!r}))
"""


def write_class(work, level):
    """Returns whether each answer is right."""
    solution = COURSE / "reference" / level / "solution.py"
    right = [n % 4 != 3 for n in range(CLASS_SIZE)]
    texts = {True: solution.read_text(), False: solution.read_text().replace(*SLIPS[level])}
    write(work / level, {f"{n:04}/{level}.py": f"{texts[ok]}# {n}" for n, ok in enumerate(right)})
    return right


def compare(work, level):
    solution = COURSE / "reference" / level / "solution.py"
    right = write_class(work, level)
    tests = write(work / f"{level}-tests", {"conftest.py": FIXTURES.format(solution=str(solution))})
    for path in COURSE.glob(f"*/{level}/test_*.py"):
        shutil.copy(path, tests)

    def run_pytest(n):
        env = {"PYTHONPATH": str(work / level / f"{n:04}"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        command = [BIN / "pytest", "-qp", "no:cacheprovider", "-p", "pytest_timeout", "--tb=line"]
        env |= dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1")
        return seconds(command, cwd=tests, env=os.environ | env)[1].returncode == 0

    command = [BIN / "grader", "batch", work / level, "--out", work / f"{level}-out"]
    ours = seconds([*command, "--course", COURSE, "--jobs", str(WORKERS)])[0] / CLASS_SIZE
    rows = zip(table(work / f"{level}-out/grades.csv"), right, strict=True)
    unexpected = [(row, is_right) for row, is_right in rows if (row["total"] == "100") != is_right]
    assert not unexpected, unexpected
    started = time.perf_counter()
    with ThreadPoolExecutor(WORKERS) as pool:
        assert list(pool.map(run_pytest, range(PEERS_SHARE))) == right[:PEERS_SHARE]
    theirs = (time.perf_counter() - started) / PEERS_SHARE
    print(f"{level}: {ours * 1000:.1f} ms a file; pytest {theirs * 1000:.0f}, {theirs / ours:.1f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        for name in sys.argv[1:] or SLIPS:
            compare(Path(folder), name)
