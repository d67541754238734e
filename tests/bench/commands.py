"""Every command and level, watch mode, and large classes: `python -m tests.bench.commands`."""

import os
import pty
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from ..corpus import notebook
from ..support import HALVED, solution, write
from .classes import make_class, median_seconds, seconds

GRADER = Path(sys.executable).with_name("grader")


def show(title, taken):
    print(f"{title:<44} {taken * 1000:8.0f} ms", flush=True)


def one_file(work):
    files = {
        "wrong.py": HALVED,
        "notebook.ipynb": notebook(solution(3)),
        "with_pandas.py": "import pandas\n" + solution(3),
        "with_pyplot.py": "import pandas, matplotlib.pyplot\n" + solution(3),
    }
    home = write(work / "home", files | {f"level{n}.py": solution(n) for n in range(1, 11)})
    for name in ("level3.py", "wrong.py"):
        cold = os.environ | {"XDG_CACHE_HOME": str(work / f"cold-{name}")}
        show(f"run 3 {name}, first use", seconds([GRADER, "run", "3", home / name], env=cold)[0])
    commands = ["start", "--help", "list", "show 3", "hint 3", *(f"run {n}" for n in range(1, 11))]
    commands += [*(f"run 3 {name}" for name in files), "run 3 --report r.html", "status", "pack"]
    for command in commands:
        show(
            command, median_seconds([GRADER, *command.split()], cwd=home, stdin=subprocess.DEVNULL)
        )
    return home


def watch(home):
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen(
        [GRADER, "watch", "3"], cwd=home, stdin=theirs, stdout=theirs, env=env
    )
    os.close(theirs)

    def wait_for_verdict():
        screen = b""
        while b"[q] quit" not in screen:
            screen += os.read(ours, 1 << 16)

    wait_for_verdict()
    for title, source in (("right", solution(3)), ("wrong", HALVED)):
        times = []
        for turn in range(21):
            time.sleep(0.1 + turn / 1000)
            started = time.perf_counter()
            write(home, {"level3.py": f"{source}# {turn}"})
            wait_for_verdict()
            times.append(time.perf_counter() - started)
        show(f"watch, save to verdict, {title} answer", median(times))
    os.write(ours, b"q")
    process.wait()


def batch(folder, out):
    """Its time, and the peak of the memory that the grader's own processes hold between them."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([GRADER, "batch", folder, "--out", out], stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children()]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(psutil.TimeoutExpired):
            assert process.wait(0.2) == 0
            return time.perf_counter() - started, peak >> 20


def classes(work):
    for size in (1000, 10_000):
        make_class(work / f"class{size}", 3, size)
        taken, megabytes = batch(work / f"class{size}", work / f"out{size}")
        print(f"batch of {size}: {taken / size * 1000:.1f} ms a student, {megabytes} MB")
        again = [GRADER, "batch", work / f"class{size}", "--out", work / f"out{size}"]
        show("  again, unchanged", median_seconds(again, runs=3))
        show("  export", seconds([GRADER, "export", work / f"out{size}", "--to", "canvas"])[0])
    for level in range(1, 11):
        files = {f"{n:04}/level{level}.py": f"{solution(level)}# {n}" for n in range(200)}
        taken, _megabytes = batch(write(work / f"level{level}", files), work / f"out-level{level}")
        show(f"batch of 200 on level {level}, a student", taken / 200)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = os.environ["XDG_DATA_HOME"] = f"{folder}/cache"
        watch(one_file(Path(folder)))
        classes(Path(folder))
