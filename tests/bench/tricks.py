"""What each trick for speed saves: `python -m tests.bench.tricks [WORD...]`.

Each trick is taken out of a copy of the grader. The copies are timed in turn with an unchanged
one, on the work that the trick is for. A trick that saves less than 5% is not worth keeping. The
words choose tricks by their names, or by their work's.
"""

import compileall
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from ..authoring.notebooks import filled
from ..corpus import ROOT
from ..support import GRADER, write
from .classes import make_class, seconds
from .notebooks import answers_of, nbgrader_master
from .pytest_levels import COURSE, write_class


class Work(NamedTuple):
    name: str
    runs: int
    arguments: str


BATCH = "--out out --jobs 2"
CLASS = Work("a class on level 2", 7, f"batch level2 {BATCH}")
CLASS_ON_TESTS = Work("a class on tests", 3, f"batch shares --course tests {BATCH}")
TWO_RUNS = Work("a class on tests that run twice", 3, f"batch greetings --course prints {BATCH}")
NOTEBOOKS = Work("a class of notebooks", 3, f"batch notebooks --course cells {BATCH}")
ONE_FILE = Work("one file", 21, "run 3 level3/2026000000.py")
WITH_REPORT = Work("one file with a report", 11, f"{ONE_FILE.arguments} --report r.html")
WITH_PANDAS = Work("one file with pandas", 11, "run 3 with_pandas.py")
ON_TESTS = Work("one file on tests", 11, "run shares shares/0000/shares.py --course tests")
SHOW = Work("showing a task", 11, "show 3")


class Trick:
    """Each edit is a file in grader/, a text in it, and what takes that text's place."""

    def __init__(self, name, work, *edits):
        self.name = name
        self.work = work
        self.edits = edits


def without(file, statement):
    return file, statement, "pass"


FORK_SERVER = "sandbox/fork_server.py"
PYTEST = "remote/pytest_session.py"
SEARCH = "repair/check_runner.py"
TRICKS = [
    Trick("nothing, which shows the noise", CLASS),
    Trick("the fork server warms up", CLASS, without(FORK_SERVER, "self._warm_up(modules)")),
    Trick(
        "processes start during the import",
        CLASS,
        without(
            "cli/teacher_commands.py",
            "run.workers.pool.submit(warm_up_worker, GraderConfig.from_grader(run.source))",
        ),
        without("batch/update.py", "grader.reference_runner.warm()"),
    ),
    Trick("several tasks in a call", CLASS, ("term/pending.py", "_PER_CALL = 8", "_PER_CALL = 1")),
    Trick(
        "a brief exchange is not measured",
        CLASS,
        (
            "sandbox/resource_meter.py",
            "_BRIEF_EXCHANGE_SECONDS = 0.005",
            "_BRIEF_EXCHANGE_SECONDS = 0",
        ),
    ),
    Trick(
        "a test process is used again",
        CLASS_ON_TESTS,
        ("remote/host_reuse.py", "_MAX_USES = 50", "_MAX_USES = 0"),
    ),
    Trick(
        "pytest writes no report",
        CLASS_ON_TESTS,
        without(PYTEST, 'vars(item)["repr_failure"] = _no_report'),
    ),
    Trick(
        "a search swaps functions' code",
        CLASS_ON_TESTS,
        (SEARCH, "can_swap and self._swap_function_code()", "False"),
    ),
    Trick(
        "the fork server freezes its objects", CLASS_ON_TESTS, without(FORK_SERVER, "gc.freeze()")
    ),
    Trick("tests come compiled", TWO_RUNS, (PYTEST, "if request.bytecode:", "if False:")),
    Trick(
        "test cells are compiled once",
        NOTEBOOKS,
        ("remote/cell_tests/statements.py", "@cache\n", ""),
    ),
    Trick("a search restarts the notebook", NOTEBOOKS, (SEARCH, "if can_restart", "if False")),
    Trick(
        "the fork server starts first",
        ONE_FILE,
        ("cli/__init__.py", "= _start_fork_server_early(arguments)", "= None"),
    ),
    Trick(
        "the command ends without cleaning up",
        ONE_FILE,
        ("cli/__init__.py", "os._exit(status)", "sys.exit(status)"),
    ),
    Trick(
        "the cache goes by file times",
        ONE_FILE,
        ("course/engine_fingerprint.py", "repr(stamps))", "*engine_code())"),
    ),
    Trick(
        "compiled templates are cached",
        WITH_REPORT,
        ("render/html.py", "=_template_cache()", "=None"),
    ),
    Trick(
        "libraries load during the start",
        WITH_PANDAS,
        without("cli/run.py", "grader.preload_libraries_for_file(file)"),
    ),
    Trick(
        "both fork servers start together",
        ON_TESTS,
        ("course/suite_processes.py", "if extension:", "if False:"),
    ),
    Trick(
        "a formatted task is cached",
        SHOW,
        without("render/task_markdown.py", "return path.read_bytes().decode()"),
    ),
]


def write_work(folder):
    """Write the courses and the answers that the commands name."""
    make_class(folder / "level2", 2, 400)
    (answer,) = make_class(folder / "level3", 3, 1)
    write(folder, {"with_pandas.py": f"import pandas\n{answer.read_text('utf-8')}"})

    shutil.copytree(COURSE, folder / "tests")
    write_class(folder, "shares")

    greet = "def greet(name):\n    print('Hello', name)\n"
    tests = [
        f"def test_{n}(capsys):\n    greet({n})\n    assert 'Hello {n}' in capsys.readouterr().out"
        for n in range(12)
    ]
    write(folder, {"hi.py": greet, "test_hi.py": "\n".join(["from hi import greet", *tests])})
    command = [*GRADER, "new", "prints", "--from", "hi.py", "--tests", "test_hi.py"]
    seconds(command, cwd=folder, check=True)
    write(folder / "greetings", {f"{n:04}.py": f"{greet}# {n}" for n in range(200)})

    write(folder, {"hw.ipynb": nbgrader_master()})
    seconds([*GRADER, "new", "cells", "--from", "hw.ipynb", "--name", "hw"], cwd=folder, check=True)
    stub = (folder / "cells/levels/hw/stub.ipynb").read_text("utf-8")
    write(folder / "notebooks", {f"{n:04}.ipynb": filled(stub, answers_of(n)) for n in range(80)})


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


def time_once(copy, work, folder):
    shutil.rmtree(folder / "out", ignore_errors=True)
    command = [sys.executable, "-m", "grader", *work.arguments.split()]
    taken, done = seconds(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(copy)})
    assert done.returncode == 0, done.stderr
    return taken


def measure(work, tricks, usual, folder):
    copies = [copy_of_grader(folder / "copies" / trick.name, trick.edits) for trick in tricks]
    times = {copy: [] for copy in [usual, *copies]}
    for _run in range(1 + work.runs):
        for copy in random.sample(list(times), len(times)):
            times[copy].append(time_once(copy, work, folder))

    # The first run fills the caches.
    with_all = median(times[usual][1:])
    print(f"{work.name}: {with_all:.2f} s")
    for trick, copy in zip(tricks, copies, strict=True):
        print(f"  {trick.name}: saves {1 - with_all / median(times[copy][1:]):.1%}", flush=True)


def main(words):
    chosen = {}
    for trick in TRICKS:
        if not words or any(word in f"{trick.name} {trick.work.name}" for word in words):
            chosen.setdefault(trick.work, []).append(trick)

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        write_work(folder)
        usual = copy_of_grader(folder / "copies" / "usual")
        for work, tricks in chosen.items():
            measure(work, tricks, usual, folder)


if __name__ == "__main__":
    main(sys.argv[1:])
