"""What each trick for speed saves: `python -m tests.bench.tricks [WORD...]`.

Each trick is taken out of a copy of the grader, and that copy is timed in turn with an unchanged
one. A trick that saves less than 5% is not worth keeping. The words choose tricks by their names.
"""

import compileall
import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ..corpus import ROOT
from .classes import make_class, seconds

CLASS_SIZE = 400
RUNS = {"a class": 3, "one file": 15}


class Trick(NamedTuple):
    name: str
    # What it is meant to speed up: one of RUNS.
    work: str
    # Each is a file in grader/, a text in it, and what takes that text's place.
    edits: list[tuple[str, str, str]]


TRICKS = [
    Trick(
        "the fork server warms up",
        "a class",
        [("sandbox/fork_server.py", "self._warm_up(modules)", "pass")],
    ),
    Trick(
        "workers warm up during the import",
        "a class",
        [
            (
                "cli/teacher_commands.py",
                "run.workers.pool.submit(warm_up_worker, GraderConfig.from_grader(run.source))",
                "pass",
            ),
            ("batch/update.py", "grader.reference_runner.warm()", "pass"),
        ],
    ),
    Trick(
        "several tasks in a call",
        "a class",
        [("term/pending.py", "_MAX_TASKS_PER_CALL = 8", "_MAX_TASKS_PER_CALL = 1")],
    ),
    Trick(
        "compiled templates are cached",
        "a class",
        [("render/html.py", "bytecode_cache=_template_cache()", "bytecode_cache=None")],
    ),
    Trick(
        "garbage is collected less often",
        "one file",
        [
            (file, "gc.set_threshold(100_000)", "pass")
            for file in ("cli/__init__.py", "jobs/pool.py", "sandbox/python_process.py")
        ],
    ),
    Trick(
        "the fork server starts first",
        "one file",
        [("cli/__init__.py", "= _start_fork_server_early(arguments)", "= None")],
    ),
    Trick(
        "the command ends without cleaning up",
        "one file",
        [("cli/__init__.py", "os._exit(status)", "sys.exit(status)")],
    ),
    Trick(
        "the cache goes by the engine's file times",
        "one file",
        [("course/engine_fingerprint.py", "repr(stamps))", "*engine_code())")],
    ),
]


def copy_of_grader(folder, edits=()):
    for name in ("grader", "levels", "reference", "data", "templates"):
        inside = folder / "grader" if name == "grader" else folder / "grader" / name
        shutil.copytree(ROOT / name, inside, ignore=shutil.ignore_patterns("__pycache__"))
    for file, old, new in edits:
        path = folder / "grader" / file
        text = path.read_text("utf-8")
        assert old in text, f"{file} no longer has: {old}"
        path.write_text(text.replace(old, new), "utf-8")
    compileall.compile_dir(folder, quiet=2)
    return folder


def time_once(copy, kind, work):
    arguments = ["run", "level3", work / "level3/2026000000.py"]
    if kind == "a class":
        shutil.rmtree(work / "out", ignore_errors=True)
        arguments = ["batch", work / "level2", "--out", work / "out", "--jobs", "2"]
    taken, done = seconds([sys.executable, "-m", "grader", *arguments], cwd=copy)
    assert done.returncode == 0, done.stderr
    return taken


def measure(trick, usual, work):
    without = copy_of_grader(work / trick.name, trick.edits)
    times = {usual: [], without: []}
    for _run in range(1 + RUNS[trick.work]):
        for copy, taken in times.items():
            taken.append(time_once(copy, trick.work, work))
    # The first run fills the caches.
    saved = 1 - median(times[usual][1:]) / median(times[without][1:])
    print(f"{trick.name}: saves {saved:.1%} of {trick.work}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        os.environ["XDG_CACHE_HOME"] = str(work / "cache")
        make_class(work / "level2", 2, CLASS_SIZE)
        make_class(work / "level3", 3, 1)
        usual = copy_of_grader(work / "usual")
        for trick in TRICKS:
            if all(word in trick.name for word in sys.argv[1:]):
                measure(trick, usual, work)
