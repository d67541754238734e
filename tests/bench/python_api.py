"""The Python API, on small and large files: `python -m tests.bench.python_api`."""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from grader import Grader, grade

from ..corpus import notebook
from ..support import HALVED, solution, write
from .classes import median_seconds
from .commands import show
from .load import timed

RUNS = 9
HELPER_COUNTS = (200, 2000)


def with_helpers(source, helper_count):
    """Return an answer that has this many more functions, of three lines each."""
    helpers = [f"def helper_{n}(a):\n    b = a * {n}\n    return b\n" for n in range(helper_count)]
    return "".join([source, "\n", *helpers])


def time_grading(grade_file, folder, source, is_right, suffix=".py"):
    """Each run has a file that has not been graded before."""
    times = []
    for number in range(1 + RUNS):
        text = f"{source}\n# {number}"
        name = f"answer{suffix}"
        write(folder, {name: notebook(text) if suffix == ".ipynb" else text})
        taken, result = timed(grade_file, "3", folder / name)
        assert result.passed == is_right
        times.append(taken)
    return median(times[1:])


def main(folder):
    right = solution(3)
    write(folder, {"first.py": right})
    script = "import grader; assert grader.grade('3', 'first.py').passed"
    taken = median_seconds([sys.executable, "-c", script], cwd=folder, check=True)
    show("a new Python that calls grade()", taken)
    show("grade(), once it is imported", time_grading(grade, folder, right, True))

    with Grader() as grader:
        show("Grader.grade, a notebook", time_grading(grader.grade, folder, right, True, ".ipynb"))
        for helper_count in (0, *HELPER_COUNTS):
            for kind, source in (("right", right), ("wrong", HALVED)):
                text = with_helpers(source, helper_count)
                taken = time_grading(grader.grade, folder, text, kind == "right")
                show(f"Grader.grade, {kind}, {len(text.splitlines())} lines", taken)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["XDG_CACHE_HOME"] = f"{temporary}/cache"
        main(Path(temporary))
