"""The CPU time that the grader adds to a submission on a warm server.

Run with `python -m tests.bench.overhead`. Linux only.
"""

from statistics import median

import psutil

from grader import Grader
from grader.render.html import PageRenderer

from ..corpus import ROOT

ROUNDS, RUNS = 7, 100


def cpu_ms(action):
    """Per run, in this process, the servers and the children that they have reaped."""
    family = [psutil.Process(), *psutil.Process().children()]
    before = sum(sum(process.cpu_times()[:4]) for process in family)
    for _ in range(RUNS):
        action()
    return (sum(sum(process.cpu_times()[:4]) for process in family) - before) / RUNS * 1000


def measure(grader, name):
    path = ROOT / "reference" / name / "solution.py"
    prepared, pages, scope = grader.prepare(grader.course.level(name)), PageRenderer(), {}
    result = grader.grade(name, path)
    assert result.passed
    submission = grader.read(path)
    calls = [
        (case.code, case.inputs_in_form(prepared.declaration.forms[0])) for case in prepared.cases
    ]

    def own_code():
        exec(submission.main.text, scope)
        for code, inputs in calls:
            eval(code, scope | inputs)

    actions = [
        own_code,
        lambda: grader.grade_submission(prepared, submission),
        lambda: pages.report([result]),
    ]
    # In turns, so that a change in the machine's pace falls on all three alike.
    rounds = [[cpu_ms(action) for action in actions] for _ in range(ROUNDS)]
    own, graded, report = map(median, zip(*rounds, strict=True))
    added = median(graded - own for own, graded, _report in rounds)
    print(f"{name}  {own:8.1f}  {graded:6.1f}  {added:5.1f}  {report:6.1f}")


if __name__ == "__main__":
    print("level   own code  graded  added  report   (median CPU ms per submission)")
    with Grader(confinement="required") as grader:
        for name in ("level2", "level3"):
            measure(grader, name)
