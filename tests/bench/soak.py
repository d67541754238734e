"""A class under a steady mixed load, for half an hour: `python -m tests.bench.soak [MINUTES]`.

It prints the memory, threads and open files of the server and of its workers, and whether they
stay flat after the first third. With PEERS_PYTHON, students also come in from an LMS. Linux only.
"""

import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from ..corpus import fill, full_model
from ..lti.linked_class import choose, command, launch, new_browser, register
from ..lti.lms import PEERS_PYTHON, Lms
from ..server.managing import Teacher
from ..server.serving import Served
from ..support import write
from .classes import RIGHT, WRONG
from .load import ENDLESS, cpu_seconds

STUDENTS = [f"{n:04}" for n in range(100)]
ACTIONS_PER_SECOND = 4
SECONDS_BETWEEN_LOOPS = 200
SECONDS_BETWEEN_SAMPLES = 5
SAMPLES_IN_A_ROW = 12
MB = 2**20
STAFF_PAGES = ["", "projector", "changes", "assignments", "roster", "files", "grades.csv"]


class Sample(NamedTuple):
    server_mb: float
    server_threads: float
    server_files: float
    workers: float
    workers_mb: float
    workers_threads: float
    workers_files: float


# How much each figure may rise, from the middle third to the last, and still count as flat.
# Spare workers come and go, so the totals allow for two. Each lasting worker is also judged alone.
ALLOWED_RISE = Sample(5, 2, 4, 2, 80, 4, 16)
ALLOWED_MB_FOR_ONE_WORKER = 5


class Load:
    """The things that a class does. Each method checks the server's answer."""

    def __init__(self, served, lms):
        self.served = served
        self.lms = lms
        self.codes = served.codes
        self.teacher = Teacher(served)
        self.random = random.Random(1)
        self.numbers = count()
        self.weights = {
            self.save_draft: 45,
            self.open_student_page: 20,
            self.evaluate_right: 12,
            self.evaluate_wrong: 3,
            self.run: 6,
            self.open_staff_page: 7,
            self.sign_in: 3,
            self.override: 1,
        }
        if lms:
            register(lms, self.teacher)
            lms.set_users([{"sub": one, "name": f"S{one}", "number": one} for one in STUDENTS])
            self.link = choose(lms, self.teacher, 1)
            self.weights[self.launch] = 3

    def next_action(self):
        return self.random.choices(list(self.weights), list(self.weights.values()))[0]

    def _answer(self, level, body):
        """Return an answer that nobody has sent yet, so that no stored result is used."""
        name = f"value_{next(self.numbers)}"
        if level == 4:
            return f"{full_model()}\n{name} = 0\n"
        return fill(level, body.format(v=name))

    def _evaluate(self, student, level, source):
        code = self.codes[student]
        reply = self.served.evaluate(code, level, source, wait=False)
        while reply.status == 202:
            reply = self.served.ask(f"/api/attempts/{reply.json['number']}", code)
        assert reply.status == 200, reply.text
        return '<header class="good"' in reply.json["html"]

    def evaluate_right(self, student):
        level = self.random.choice([2, 2, 3, 3, 4])
        body = self.random.choice(RIGHT.get(level, [""]))
        assert self._evaluate(student, level, self._answer(level, body))

    def evaluate_wrong(self, student):
        level = self.random.choice([2, 3])
        body = RIGHT[level][0].replace(*self.random.choice(WRONG[level]))
        assert not self._evaluate(student, level, self._answer(level, body))

    def endless_loop(self, student):
        assert not self._evaluate(student, 3, f"{ENDLESS}# {next(self.numbers)}")

    def save_draft(self, student):
        address = "/api/levels/3/draft"
        code = self.codes[student]
        base = self.served.ask(address, code).json["version"]
        draft = {"code": self._answer(3, RIGHT[3][0]), "base": base}
        # One of the student's other actions may have saved a draft in between.
        assert self.served.ask(address, code, draft, "PUT").status in (200, 409)

    def run(self, student):
        code = self.codes[student]
        source = f"print('hello', {next(self.numbers)})"
        reply = self.served.ask("/api/levels/3/runs", code, {"code": source})
        while reply.status == 202:
            reply = self.served.ask(f"/api/runs/{reply.json['run']}", code)
        assert reply.status == 200, reply.text

    def open_student_page(self, student):
        level = self.random.choice([2, 3, 4])
        for path in (f"/levels/level{level}", f"/api/levels/{level}/progress"):
            assert self.served.ask(path, self.codes[student]).status == 200

    def open_staff_page(self, _student):
        reply = self.teacher.get(f"/teacher/{self.random.choice(STAFF_PAGES)}")
        assert reply.status in (200, 202), reply.text

    def sign_in(self, student):
        with new_browser() as browser:
            page = browser.get(f"http://127.0.0.1:{self.served.port}/sign-in")
            token = re.search(r'name="csrf"[^>]* value="(.*?)"', page.text)[1]
            page = browser.post(page.url, data={"code": self.codes[student], "csrf": token})
        assert page.status_code == 200 and page.url.path != "/sign-in", page.text

    def override(self, student):
        path = f"/teacher/students/{STUDENTS.index(student) + 1}/overrides"
        self.teacher.change(path, about="assignment 1", score=self.random.randrange(100))

    def launch(self, student):
        with new_browser() as browser:
            page = launch(self.lms, browser, student, self.link)
        assert page.status_code == 200 and "/lti/" not in page.url.path, page.text


def sample(served):
    """Return a sample, and each worker's megabytes by its process id."""
    server = psutil.Process(served.process.pid)
    workers = {}
    for process in server.children(recursive=True):
        # A student's process is short-lived, and does not let itself be looked at.
        with suppress(psutil.Error):
            workers[process.pid] = usage(process)
    totals = [sum(column) for column in zip(*workers.values(), strict=True)] or [0, 0, 0]
    sizes = {pid: megabytes for pid, (megabytes, _threads, _files) in workers.items()}
    return Sample(*usage(server), len(workers), *totals), sizes


def usage(process):
    return process.memory_info().rss / MB, process.num_threads(), process.num_fds()


def medians(samples):
    return Sample(*map(median, zip(*samples, strict=True)))


def print_row(label, values):
    print(f"{label:>8}" + "".join(f"{value:>16}" for value in values), flush=True)


def rounded(figures):
    return [f"{figure:.1f}".removesuffix(".0") for figure in figures]


def soak(load, seconds):
    """Return the samples, the workers' sizes at each, and the actions that were done or failed."""
    samples = []
    worker_sizes = []
    done = Counter()
    failed = Counter()

    def act(action):
        try:
            action(load.random.choice(STUDENTS))
        except Exception as error:  # noqa: BLE001 (The soak goes on, and fails at its end.)
            failed[action.__name__] += 1
            print(f"{action.__name__} failed: {error!r:.300}", flush=True)
        else:
            done[action.__name__] += 1

    print_row("minute", [*Sample._fields, "cpu_seconds"])
    started = time.monotonic()
    with ThreadPoolExecutor(20) as pool:
        for step in range(1, int(seconds * ACTIONS_PER_SECOND) + 1):
            second = step / ACTIONS_PER_SECOND
            time.sleep(max(0, started + second - time.monotonic()))
            if second % SECONDS_BETWEEN_SAMPLES == 0:
                figures, sizes = sample(load.served)
                samples.append(figures)
                worker_sizes.append(sizes)
                if len(samples) % SAMPLES_IN_A_ROW == 0:
                    row = [*medians(samples[-SAMPLES_IN_A_ROW:]), cpu_seconds(load.served)]
                    print_row(f"{second / 60:.0f}", rounded(row))
            if second % SECONDS_BETWEEN_LOOPS == 30:
                pool.submit(act, load.endless_loop)
            pool.submit(act, load.next_action())
    return samples, worker_sizes, done, failed


def rising_figures(samples):
    """Print how each figure changed after the warm-up, and return the names of those that rose."""
    third = len(samples) // 3
    middle = medians(samples[third:-third])
    last = medians(samples[-third:])
    rises = [after - before for before, after in zip(middle, last, strict=True)]
    print_row("middle", rounded(middle))
    print_row("last", rounded(last))
    print_row("rise", rounded(rises))
    print_row("allowed", rounded(ALLOWED_RISE))
    figures = zip(Sample._fields, rises, ALLOWED_RISE, strict=True)
    return [name for name, rise, allowed in figures if rise > allowed]


def largest_rise_of_one_worker(worker_sizes):
    """Return the most megabytes gained by a worker that lived from the warm-up to the end."""
    third = len(worker_sizes) // 3
    rises = []
    for pid in set.intersection(*map(set, worker_sizes[third:])):
        middle = median(sizes[pid] for sizes in worker_sizes[third:-third])
        last = median(sizes[pid] for sizes in worker_sizes[-third:])
        rises.append(last - middle)
    print(f"of {len(rises)} lasting workers, the one that grew most gained {max(rises):.1f} MB")
    return max(rises)


def main(minutes):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        write(folder, {"r.csv": "id,name\n" + "".join(f"{one},S{one}\n" for one in STUDENTS)})
        command(folder, "assign", "week1", "--level=2", "--level=3", "--roster=r.csv")
        command(folder, "assign", "week2", "--level=4")
        lms = stack.enter_context(Lms()) if PEERS_PYTHON else None
        served = stack.enter_context(Served(folder, "--out", "out"))
        samples, worker_sizes, done, failed = soak(Load(served, lms), minutes * 60)

    rising = rising_figures(samples)
    if largest_rise_of_one_worker(worker_sizes) > ALLOWED_MB_FOR_ONE_WORKER:
        rising.append("one worker's memory")
    print(f"done: {dict(done.most_common())}; failed: {dict(failed) or 'none'}")
    print(f"rising: {', '.join(rising)}" if rising else "every figure stayed flat")
    return 1 if rising or failed else 0


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 30))
