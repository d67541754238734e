"""The proctor's process. It runs the course's code, and never a student's."""

import io
import os
import sys
import warnings

import numpy.random  # noqa: F401 (so that a test's seed is seen from the start)

from grader.proctor.desk import Desk
from grader.proctor.handles import extend_libraries
from grader.sandbox.child.chance import SeedingFinder


def main(linked: dict[str, str]) -> None:
    desk = Desk(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"), linked)
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    sys.stdin = io.StringIO()
    sys.meta_path.insert(2, SeedingFinder())
    extend_libraries()
    warnings.simplefilter("ignore")
    while task := desk.next_tests():
        from grader.proctor.plugin import run_session

        run_session(desk, task)
