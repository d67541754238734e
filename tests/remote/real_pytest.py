"""Run real pytest in each folder named on standard input, and print which tests passed there.

It is a script that imports nothing of the grader's. Each folder gets a forked process, so that the
libraries load once.
"""

import json
import os
import re
import sys
from importlib import import_module
from pathlib import Path

import pytest
import pytest_timeout  # noqa: F401

SLOW_TO_LOAD = ["numpy", "pandas", "matplotlib.pyplot", "sklearn", "torch"]


class Recorder:
    def __init__(self):
        self.outcomes = {}

    def pytest_runtest_logreport(self, report):
        is_plain_pass = report.passed and not hasattr(report, "wasxfail")
        self.outcomes.setdefault(report.nodeid, []).append(is_plain_pass)


def run_in(folder):
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    recorder = Recorder()
    pytest.main(["-p", "pytest_timeout", "-p", "no:cacheprovider", "--tb=line"], [recorder])
    passed = [all(phases) for phases in recorder.outcomes.values()]
    Path(folder, "passed.json").write_text(json.dumps(passed))


if __name__ == "__main__":
    os.environ.update(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", MPLBACKEND="agg", OMP_NUM_THREADS="1")
    del sys.path[0]
    while line := sys.stdin.readline():
        folder = Path(line.strip())
        code = "".join(path.read_text("utf-8") for path in folder.glob("*.py"))
        for library in SLOW_TO_LOAD:
            if re.search(rf"\b{library}\b", code):
                import_module(library)
        (folder / "passed.json").write_text("[]")
        if os.fork() == 0:
            run_in(folder)
            os._exit(0)
        os.wait()
        print((folder / "passed.json").read_text(), flush=True)
