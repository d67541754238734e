"""A whole class comes in from an LMS at once, and is graded: `python -m tests.bench.launches`.

It needs PEERS_PYTHON, for the test LMS. That and the clients share the machine with the server, so
the figures are, if anything, worse than true.
"""

import os
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ..lti.linked_class import choose, command, launch, new_browser, register
from ..lti.lms import Lms
from ..server.managing import Teacher
from ..server.serving import Served
from ..support import wait_until
from .classes import make_class
from .load import cpu_seconds, spread

SIZE, SECONDS = 300, 10


class Visit(NamedTuple):
    launch_seconds: float
    launched_at: float
    verdict_at: float
    is_right: bool


def visit(lms, browser, student, link, source):
    """Launch and evaluate, in the session that the launch has begun."""
    started = time.monotonic()
    page = launch(lms, browser, student, link)
    launched_at = time.monotonic()
    assert page.status_code == 200 and page.url.path == "/levels/level3", page.text

    headers = {"X-CSRF-Token": re.search(r'name="csrf"[^>]* value="(.*?)"', page.text)[1]}
    reply = browser.post(
        page.url.join("/api/levels/3/attempts"),
        json={"code": source},
        headers=headers | {"Prefer": "respond-async"},
    )
    while reply.status_code == 202:
        address = page.url.join(f"/api/attempts/{reply.json()['number']}")
        reply = browser.get(address, headers=headers)
    is_right = '<header class="good"' in reply.json()["html"]
    return Visit(launched_at - started, launched_at, time.monotonic(), is_right)


def measure(title, folder, answers, *, has_roster=True, score_delay=0):
    folder.mkdir()
    command(folder, "assign", "week1", "--level=3")
    students = [f"{n:04}" for n in range(SIZE)]
    with Lms() as lms, Served(folder, "--out", "out") as served:
        teacher = Teacher(served)
        lms.configure(has_roster=has_roster, delay={"scores": score_delay})
        register(lms, teacher)
        lms.set_users([{"sub": one, "name": f"S{one}", "number": one} for one in students])
        link = choose(lms, teacher, 1)
        if has_roster:
            wait_until(lambda: f"Matched: {SIZE}" in teacher.get("/teacher/lms").text)
        browsers = [new_browser() for _student in students]
        cpu_before = cpu_seconds(served)
        started = time.monotonic()

        def arrive(n):
            time.sleep(max(0, started + n * SECONDS / SIZE - time.monotonic()))
            with browsers[n] as browser:
                return visit(lms, browser, students[n], link, answers[n][0])

        with ThreadPoolExecutor(SIZE) as pool:
            visits = list(pool.map(arrive, range(SIZE)))
        wait_until(lambda: len(lms.grades(link)) == SIZE, 300)
        arrived_at = time.monotonic()
        cpu = cpu_seconds(served) - cpu_before

        assert [one.is_right for one in visits] == [is_right for _source, is_right in answers]
        totals = {student: float(total) for student, total in teacher.totals().items()}
        assert lms.grades(link) == totals

    times = [one.launch_seconds for one in visits]
    last_launch = max(one.launched_at for one in visits)
    last_verdict = max(one.verdict_at for one in visits)
    print(f"{title}:")
    print(f"  all {SIZE} launches succeeded, by {last_launch - started:.1f} s")
    print(f"  a launch: {spread(times)}, worst {max(times):.1f} s")
    print(
        f"  the last grade arrived {arrived_at - last_verdict:.1f} s after the last verdict, and "
        f"{arrived_at - started:.1f} s after the first launch"
    )
    print(f"  the server and its workers used {cpu:.1f} s of CPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["XDG_CACHE_HOME"] = f"{temporary}/cache"
        work = Path(temporary)
        files = make_class(work / "answers", 3, SIZE)
        answers = [(path.read_text(), is_right) for path, is_right in files.items()]
        measure("added by the LMS's list", work / "listed", answers)
        measure("no list, so each launch adds", work / "unlisted", answers, has_roster=False)
        measure("0.2 s for each score", work / "slow", answers, score_delay=0.2)
