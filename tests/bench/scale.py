"""A whole term in one results folder: `python -m tests.bench.scale`.

The full size takes about four minutes to build. `--students 100 --attempts 40000` is a tenth of it.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import count, takewhile
from pathlib import Path
from secrets import token_hex
from statistics import median

import psutil

from grader.store.database import open_store

from ..server.serving import Served
from ..server.staff import Staff
from ..support import GRADER, solution
from .load import spread, timed
from .staff_pages import after_each, changes, each_once, repeated, staff_paths, until_ready
from .term_folder import ORIGINALS, WEEKS, fill_term, make_course, make_empty_term, student_id

# So many students have an extension on the last week, and still work on it.
WORKING = 20
# The last week's copies of levels 2 and 3.
QUICK_LEVEL = "level38"
USUAL_LEVEL = "level39"


def show(title, figures):
    print(f"{title:<44} {figures}  (load {os.getloadavg()[0]:.1f})", flush=True)


def build(folder, students, attempts):
    """Makes two classes that differ only in their attempts, `empty` and `full`."""
    make_course(folder / "course")
    make_empty_term(folder / "empty", folder / "course", students)
    shutil.copytree(folder / "empty", folder / "full")
    fill_term(folder / "full/out", folder / "course", attempts)


def add_adjustment(work, line):
    with (work / "out/adjustments.csv").open("a", encoding="utf-8") as file:
        file.write(line + "\n")


def give_extensions(work):
    due = datetime.now() + timedelta(days=2)
    for number in range(WORKING):
        add_adjustment(work, f"{student_id(number)},week{WEEKS},,,,{due:%Y-%m-%d %H:%M}")


def size(work):
    with open_store(work / "out", create=False) as store:
        store.flush()
        attempts = store.attempts.last_number()
    stored = (work / "out/store.sqlite").stat().st_size
    show(f"store of {attempts} attempts (goal 1,500)", f"{stored / attempts:.0f} bytes each")


def command(work, *arguments):
    started = time.perf_counter()
    process = subprocess.Popen([*GRADER, *arguments], cwd=work, stdout=subprocess.DEVNULL)
    _pid, status, usage = os.wait4(process.pid, 0)
    taken = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    cpu = usage.ru_utime + usage.ru_stime
    show(" ".join(arguments), f"{taken:.1f} s; {cpu:.1f} s of CPU")


def own_cpu_seconds(served):
    return sum(psutil.Process(served.process.pid).cpu_times()[:2])


def page(served, path, code):
    reply = served.ask(path, code)
    assert reply.status == 200, reply
    return reply.text


def start(title, served):
    """The server has started once already, so its codes are issued."""
    code = served.codes[student_id(0)]
    times = []
    for _run in range(3):
        served.kill()
        started = time.perf_counter()
        served.start()
        page(served, f"/levels/{USUAL_LEVEL}", code)
        times.append(time.perf_counter() - started)
    show(title, f"{median(times):.1f} s; {own_cpu_seconds(served):.1f} s of CPU")


def press_evaluate(served, code, level):
    source = f"{solution(ORIGINALS[level])}fresh = '{token_hex(8)}'\n"
    reply = served.evaluate(code, level, source, wait=False)
    while reply.status == 202:
        reply = served.ask(f"/api/attempts/{reply.json['number']}", code)
    assert '<header class="good"' in reply.json["html"]


def evaluate(title, full, empty, level, presses):
    """The two servers take turns, and each goes first half of the time."""
    times = {full: [], empty: []}
    codes = {served: served.codes for served in times}
    warm_up = 4
    for press in range(warm_up + presses):
        for served in (full, empty) if press % 2 else (empty, full):
            code = codes[served][student_id(press % WORKING)]
            times[served].append(timed(press_evaluate, served, code, level)[0])
    on_full = times[full][warm_up:]
    on_empty = times[empty][warm_up:]
    ratio = median(on_full) / median(on_empty)
    show(title, f"{ratio:.2f} times: {spread(on_full)}; empty, {spread(on_empty)}")


def first_search(served):
    """Waits until the server has compared every level's answers."""
    while not (served.folder / "out/similar.csv").exists():
        time.sleep(0.2)
    taken = time.time() - psutil.Process(served.process.pid).create_time()
    show("from the start to similar.csv", f"{taken:.0f} s; {own_cpu_seconds(served):.0f} s of CPU")


def overrides(served):
    """The teacher sets a total, and the student opens the page that has all of theirs."""
    codes = served.codes
    times = []
    for number in range(WORKING):
        student = student_id(number)
        score = f"{1000 + number}.25"
        assert score not in page(served, "/assignments", codes[student])
        started = time.perf_counter()
        add_adjustment(served.folder, f"{student},week{WEEKS},,{score},,")
        assert score in page(served, "/assignments", codes[student])
        times.append(time.perf_counter() - started)
        time.sleep(0.2)
    show("an override, until it shows (goal 50 ms)", spread(times))


def students_pages(served):
    codes = served.codes
    for path in (f"/levels/{USUAL_LEVEL}", "/assignments", "/feedback"):
        times = [timed(page, served, path, codes[student_id(n)])[0] for n in range(WORKING)]
        show(f"student's {path}", spread(times))


def memory(title, served):
    status = Path(f"/proc/{served.process.pid}/status").read_text()
    now, peak = (int(re.search(rf"{key}:\s*(\d+)", status)[1]) >> 10 for key in ("VmRSS", "VmHWM"))
    show(title, f"{now} MB; at most {peak} MB")


def wait_for_board(served):
    waited = until_ready(Staff(served), "/teacher/")
    show("the board after a start (goal 200 ms)", waited)


def staff_pages(served):
    """Times each of the staff's pages at rest, while students evaluate, and after each change."""
    codes = served.codes
    teacher = Staff(served)
    paths = staff_paths(teacher)
    for path in paths:
        show(path, repeated(teacher, path))
    show("a first look at a student", each_once(teacher))

    def keep_evaluating():
        for press in takewhile(lambda _press: not stopped.is_set(), count()):
            press_evaluate(served, codes[student_id(press % WORKING)], USUAL_LEVEL)

    pages = [path for path, is_page in paths.items() if is_page]
    stopped = threading.Event()
    with ThreadPoolExecutor() as pool:
        evaluating = pool.submit(keep_evaluating)
        try:
            for path in pages:
                show(f"{path}, while students evaluate", repeated(teacher, path))
        finally:
            stopped.set()
        evaluating.result()

    for name, change in changes(teacher).items():
        show(f"each page, straight after {name}", after_each(teacher, pages, change))


def measure_staff_pages(full_work):
    with Served(full_work, "--out", "out") as full:
        wait_for_board(full)
        staff_pages(full)
        memory("the server's memory", full)


def measure(full_work, empty_work):
    size(full_work)
    command(full_work, "export", "out", "--to", "canvas")
    command(full_work, "export", "out", "--to", "canvas", "--assignment", "week1")
    with Served(empty_work, "--out", "out") as empty, Served(full_work, "--out", "out") as full:
        start("start, empty", empty)
        start("start (goal 3 s)", full)
        (full_work / "out/similar.csv").unlink(missing_ok=True)
        wait_for_board(full)
        evaluate("Evaluate on level 3, just after the start", full, empty, USUAL_LEVEL, 30)
        first_search(full)

        evaluate("Evaluate on level 3 (goal 1.2)", full, empty, USUAL_LEVEL, 100)
        evaluate("Evaluate on level 2 (goal 1.2)", full, empty, QUICK_LEVEL, 100)
        overrides(full)
        students_pages(full)
        memory("the server's memory (goal 300 MB)", full)
        staff_pages(full)
        memory("its memory after the staff's pages", full)


def option_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--students", type=int, default=1000, help=f"at least {WORKING}")
    parser.add_argument("--attempts", type=int, default=400_000)
    parser.add_argument("--keep", type=Path, help="build in this folder, or use what it has")
    return parser


@contextmanager
def built_terms(options):
    """Gives the folders of the full class and of the empty one."""
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["XDG_CACHE_HOME"] = f"{temporary}/cache"
        built = (options.keep or Path(temporary, "built")).resolve()
        if not (built / "full").exists():
            build(built, options.students, options.attempts)
        # Measuring changes a folder, so a kept one is copied.
        works = [shutil.copytree(built / name, Path(temporary, name)) for name in ("full", "empty")]
        for work in works:
            give_extensions(work)
        yield works


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--staff", action="store_true", help="time only the staff's pages")
    options = parser.parse_args()
    with built_terms(options) as (full, empty):
        if options.staff:
            measure_staff_pages(full)
        else:
            measure(full, empty)


if __name__ == "__main__":
    main()
