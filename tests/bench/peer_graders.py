"""How each peer grades one file: on our cases, with the expected values worked out beforehand."""

import json
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field

from grader import Grader
from grader.values import as_numbers

from ..support import write

CHECK = """
import pickle
import numpy as np

with open({cases!r}, "rb") as file:
    CASES = pickle.load(file)


def check(scope, index):
    code, inputs, expected = CASES[index]
    inputs = {{k: np.matrix(v) if isinstance(v, list) else v for k, v in inputs.items()}}
    result = eval(code, dict(scope), inputs)
    for actual, wanted in zip(result if len(expected) > 1 else [result], expected):
        np.testing.assert_allclose(np.ravel(actual), wanted, rtol=1e-12, atol=1e-10)
"""
LOAD = """
import os
scope = {"__name__": "submission"}
with open(os.environ["SUBMISSION"]) as file:
    exec(file.read(), scope)
"""
GRADESCOPE = """
import unittest
from gradescope_utils.autograder_utils.decorators import weight
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

tests = {f"test_{n}": weight(1)(lambda self, n=n: check(scope, n)) for n in range(len(CASES))}
suite = unittest.defaultTestLoader.loadTestsFromTestCase(type("Tests", (unittest.TestCase,), tests))
JSONTestRunner().run(suite)
"""
PYTEST = """
import pytest

@pytest.mark.timeout(10)
@pytest.mark.parametrize("index", range(len(CASES)))
def test_case(index):
    check(scope, index)
"""
OTTER = """
from otter.test_files import test_case
OK_FORMAT = False
name = "level"

@test_case(points=1)
def test_all(env):
    for index in range(len(CASES)):
        check(env, index)
"""


@dataclass
class Peer:
    packages: list[str]
    # From its environment's bin folder, the folder of tests and a submission.
    command: Callable
    passed: Callable
    heavy: bool = False
    env: dict = field(default_factory=dict)


def _all_passed(done):
    return all(test["status"] == "passed" for test in json.loads(done.stdout)["tests"])


def _nbgrader(bin, tests, file):
    def cell(source, **grading):
        metadata = {"nbgrader": {"schema_version": 3, "solution": False, "locked": True, **grading}}
        blank = {"cell_type": "code", "outputs": [], "execution_count": None}
        return {**blank, "source": source, "metadata": metadata if grading else {}}

    checks = (tests / "check.py").read_text() + "for n in range(len(CASES)): check(globals(), n)"
    cells = [cell(file.read_text()), cell(checks, grade=True, grade_id="t", points=1)]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    notebook = {"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 4}
    write(tests, {f"{file.stem}.ipynb": json.dumps(notebook)})
    return [bin / "nbgrader", "validate", tests / f"{file.stem}.ipynb"]


PEERS = {
    "gradescope-utils": Peer(
        ["gradescope-utils"],
        lambda bin, tests, file: [bin / "python", tests / "run_tests.py"],
        _all_passed,
    ),
    "its longest case": Peer(
        ["gradescope-utils"],
        lambda bin, tests, file: [bin / "python", tests / "run_longest.py"],
        _all_passed,
        env={"OPENBLAS_NUM_THREADS": "1"},
    ),
    "pytest": Peer(
        ["pytest", "pytest-timeout"],
        lambda bin, tests, file: [bin / "pytest", "-qp", "no:cacheprovider", tests / "test_it.py"],
        lambda done: done.returncode == 0,
    ),
    "nbgrader": Peer(["nbgrader"], _nbgrader, lambda done: "Success!" in done.stdout, heavy=True),
    "otter-grader": Peer(
        ["otter-grader", "ipykernel"],
        lambda bin, tests, file: [bin / "otter", "check", file, "-t", tests / "otter_tests"],
        lambda done: "All tests passed" in done.stdout + done.stderr,
        heavy=True,
    ),
}


def write_tests(folder, level):
    with Grader() as grader:
        prepared = grader.prepare(grader.course.level(str(level)))
        cases = []
        for case in prepared.cases:
            inputs = case.inputs_in_form(prepared.declaration.forms[0]).items()
            plain = {name: v.tolist() if getattr(v, "ndim", 0) else v for name, v in inputs}
            values = prepared.expected.outputs(prepared.expected.solutions[0], case)
            cases.append((case.code, plain, [as_numbers(v).ravel().tolist() for v in values]))
    work = [len(inputs["X"]) * inputs.get("iters", 1) for _code, inputs, _expected in cases]
    longest = work.index(max(work))
    check = CHECK.format(cases=str(folder / "cases.pickle"))
    files = {
        "cases.pickle": pickle.dumps(cases),
        "check.py": check,
        "run_tests.py": check + LOAD + GRADESCOPE,
        "run_longest.py": f"{check}CASES = CASES[{longest}:][:1]{LOAD}{GRADESCOPE}",
        "test_it.py": check + LOAD + PYTEST,
        "otter_tests/level.py": check + OTTER,
    }
    return write(folder, files)
