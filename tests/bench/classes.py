"""Made-up classes to time: every file has distinct code, and a quarter are wrong."""

import os
import subprocess
import time
from statistics import median

from ..corpus import fill
from ..support import write

RIGHT = {
    2: [
        "{v} = np.power(X * theta.T - y, 2)\ncost = np.sum({v}) / (2 * len(X))",
        "{v} = X @ theta.T - y\ncost = round(np.square({v}).mean() / 2, 10)",
        "{v} = X.dot(theta.T) - y\ncost = ({v}.T * {v})[0, 0] / 2 / len(y)",
    ],
    3: [
        "{v} = np.multiply(error, X[:, j])\ntemp[0, j] = theta[0, j] - alpha / len(X) *"
        " np.sum({v})",
        "{v} = np.multiply(error, X[:, j]).mean()\ntemp[0, j] = theta[0, j] - alpha * {v}",
        "{v} = (error.T * X[:, j])[0, 0]\ntemp[0, j] = theta[0, j] - alpha * {v} / len(y)",
    ],
}
# Edits that spoil each level's first right answer. The last of each matches no named mistake.
WRONG = {
    2: [("2 * len", "len"), ("/ (2 * len(X))", "/ 2 * len(X)"), (", 2)", ", 1)"), (", 2)", ", 4)")],
    3: [
        ("/ len(X)", "/ len(X) / 2"),
        ("- alpha", "+ alpha"),
        ("/ len(X)", ""),
        ("alpha", "alpha * 0.9"),
    ],
}


def make_class(folder, level, size):
    """Returns each file with whether it is right."""
    files = {}
    for n in range(size):
        right = n % 4 != 3
        body = RIGHT[level][n % 4] if right else RIGHT[level][0].replace(*WRONG[level][n // 4 % 4])
        name = f"{2026000000 + n}.py"
        write(folder, {name: fill(level, body.format(v=f"value_{n}"))})
        files[folder / name] = right
    return files


def seconds(command, **options):
    started = time.perf_counter()
    done = subprocess.run(list(map(os.fspath, command)), capture_output=True, text=True, **options)
    return time.perf_counter() - started, done


def median_seconds(command, runs=9, **options):
    return median(seconds(command, **options)[0] for _run in range(runs))
