"""A fault of the grader's that passes by itself costs no restart."""

import sys

from ..support import needs_sandbox, slow, tiny_course, wait_until, write
from .conftest import ROSTER
from .managing import RIGHT
from .serving import Served

IMPATIENT_SERVER = """
from grader.cli import main
from grader.server import backlog
backlog._RETRY_AFTER_FAULT_SECONDS /= 120
main()
"""


@slow
@needs_sandbox
def test_the_attempt_is_graded_although_nobody_asks(tmp_path):
    tiny_course(write(tmp_path, {"roster.csv": ROSTER}) / "course")
    flags = "--out", "out", "--roster", "roster.csv", "--course", "course", "--jobs", "1"
    with Served(tmp_path, *flags, program=[sys.executable, "-c", IMPATIENT_SERVER]) as served:
        solution = next(tmp_path.glob("out/.courses/*/reference/level1/solution.py"))
        aside = solution.rename(tmp_path / "aside")
        assert served.evaluate(served.codes["01"], 1, RIGHT).status == 503
        aside.rename(solution)
        teacher = served.codes["teacher"]
        wait_until(lambda: ",100,100," in served.ask("/teacher/grades.csv", teacher).text)
