"""Run, and endless loops on a busy machine, on loopback: `python -m tests.bench.loops [PART...]`.

Level 3's limit is 10 s. The clients share the machine with the server.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack

from grader.jobs.pool import core_count

from ..lms.downloads import RIGHT_3
from ..server.serving import Served
from ..support import write
from .load import ENDLESS, as_the_page_does, spread, timed

GIVE_UP_SECONDS = 60
STUDENTS = 60


def start_loops(served, codes):
    """Return each student's code by the number of their new attempt."""
    loops = {}
    for code in codes:
        reply = served.evaluate(code, 3, f"{ENDLESS}# {code} {time.time()}", wait=False)
        loops[reply.json["number"]] = code
    return loops


def verdict_seconds(served, codes):
    started = time.monotonic()
    loops = start_loops(served, codes)
    times = []
    while loops and time.monotonic() - started < GIVE_UP_SECONDS:
        for number, code in list(loops.items()):
            if served.ask(f"/api/attempts/{number}", code).status == 200:
                times.append(f"{time.monotonic() - started:.1f} s")
                del loops[number]
    return ", ".join(times + [f"none in {GIVE_UP_SECONDS} s"] * len(loops))


def run(served, code, source):
    reply = served.ask("/api/levels/3/runs", code, {"code": source})
    while reply.status == 202:
        reply = served.ask(f"/api/runs/{reply.json['run']}", code)
    assert "hello" in reply.json["html"]


def quick_answers(served, codes):
    times = []
    for code in codes:
        taken, (passed, _places) = timed(
            as_the_page_does, served, code, f"{RIGHT_3}# {time.time()}"
        )
        assert passed
        times.append(taken)
        time.sleep(0.2)
    return f"{spread(times)}, worst {max(times):.1f} s"


def runs(served, codes):
    first, *times = [timed(run, served, code, "print('hello')")[0] for code in codes[:41]]
    print(f"a run that prints a line: the first {first * 1000:.0f} ms, then {spread(times)}")

    times = []
    for _round in range(5):
        served.ask("/api/levels/3/runs", codes[0], {"code": "while True: pass"})
        times.append(timed(run, served, codes[0], "print('hello')")[0])
    print(f"the same, when it must end the student's endless run: {spread(times)}")


def busy(served, codes):
    with ExitStack() as stack:
        for _core in range(core_count()):
            command = [sys.executable, "-c", "while True: pass"]
            process = stack.enter_context(subprocess.Popen(command, start_new_session=True))
            stack.callback(process.kill)
        print(f"a loop's verdict, with every core in use: {verdict_seconds(served, codes[:1])}")


def three_loops(served, codes):
    print(f"the verdicts of three students' loops: {verdict_seconds(served, codes[:3])}")


def beside_loops(served, codes):
    print(f"quick answers, with no loops: {quick_answers(served, codes[:20])}")
    start_loops(served, codes[-10:])
    print(f"quick answers, beside 10 endless loops: {quick_answers(served, codes[:30])}")


def beside_runs(served, codes):
    for code in codes[-10:]:
        served.ask("/api/levels/3/runs", code, {"code": "while True: pass"})
    print(f"quick answers, beside 10 endless runs: {quick_answers(served, codes[:30])}")


PARTS = {part.__name__: part for part in (runs, busy, three_loops, beside_loops, beside_runs)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
            roster = "id,name\n" + "".join(f"{n:04},S{n}\n" for n in range(STUDENTS))
            work = write(folder, {"r.csv": roster})
            with Served(work, "--out", "out", "--roster", "r.csv", "--level", "3") as server:
                *students, _teacher = server.codes.values()
                for student in students[:8]:
                    as_the_page_does(server, student, f"{RIGHT_3}# warm {student}")
                print(f"(load average {os.getloadavg()[0]:.1f})", end=" ")
                PARTS[name](server, students)
