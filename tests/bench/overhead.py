"""The CPU time that the grader adds to a submission on a warm server.

Run with `python -m tests.bench.overhead`. Linux only.
"""

import tempfile
import time
from pathlib import Path

import psutil

from grader import Grader
from grader.render.html import Pages

from ..corpus import ROOT

RUNS = 300


def cpu_seconds():
    family = [psutil.Process(), *psutil.Process().children()]
    return sum(sum(process.cpu_times()[:4]) for process in family)


def own_code_seconds(exam, source):
    """The same calls in this process, with nothing around them."""
    scope = {}
    exec(source, scope)
    started = time.process_time()
    for _ in range(RUNS // 10):
        for case in exam.cases:
            eval(case.code, scope | dict(case.inputs_in(exam.declaration.forms[0])))
    return (time.process_time() - started) / (RUNS // 10)


def main():
    print("level   own code  graded  added  report   (CPU ms per submission)")
    with Grader(confinement="required") as grader, tempfile.TemporaryDirectory() as folder:
        for name in ("level2", "level3"):
            path = Path(folder, "answer.py")
            path.write_bytes((ROOT / "reference" / name / "solution.py").read_bytes())
            exam, pages = grader.exam(grader.course.level(name)), Pages(grader.course)
            result = grader.grade(name, path)
            pages.report([(exam, result)])
            started = cpu_seconds()
            assert all(grader.grade(name, path).passed for _ in range(RUNS))
            graded = (cpu_seconds() - started) / RUNS * 1000
            started = time.process_time()
            for _ in range(RUNS):
                pages.report([(exam, result)])
            report = (time.process_time() - started) / RUNS * 1000
            own = own_code_seconds(exam, path.read_text()) * 1000
            print(f"{name}  {own:8.1f}  {graded:6.1f}  {graded - own:5.1f}  {report:6.1f}")


if __name__ == "__main__":
    main()
