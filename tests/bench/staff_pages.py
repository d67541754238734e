"""Time the staff's pages, for scale.py. They are found in the server's own map of routes."""

import math
import re
import subprocess
import time
from itertools import count, product

from flask import Flask

from grader.server.app import add_routes

from ..support import GRADER
from .load import timed
from .term_folder import WEEKS, student_id

REPEATS = 20
# With this pause between them, one user's requests stay within the server's limit.
PAUSE_SECONDS = 0.05
STILL_WORKING = 202
MOST_TRIES = 300


def values_to_try(teacher):
    """Returns the values that a part of an address may have, by a word in that part's name."""
    board = ask_until_ready(teacher, "/teacher/")[2].text
    report = re.search(r'href="reports/([^"#]*)\.html', board)[1]
    attempts = teacher.get(f"/teacher/reports/{report}.html").text
    answers = ask_until_ready(teacher, "/teacher/marking/level39/failing/all")[2].text
    return {
        "part": ["failing"],
        "answer": re.findall(r"/failing/(\w+-\d+)", answers)[:1],
        "stem": [report, *re.findall(r'href="similar/([^"]*)\.html', board)[:1]],
        "suffix": ["csv", "xlsx"],
        "level": ["level39"],
        "name": ["level39"],
        "assignment": [WEEKS],
        "number": re.findall(rf"/teacher/reports/{report}/(\d+)", attempts)[:1],
    }


def staff_paths(teacher):
    """Returns whether it is a page, and not a download, for an address of each GET route."""
    app = Flask(__name__)
    add_routes(app, is_class=True)
    values = values_to_try(teacher)
    paths = {f"/teacher/?assignment={WEEKS}": True}
    for rule in app.url_map.iter_rules():
        if "GET" not in rule.methods or not rule.rule.startswith("/teacher/"):
            continue
        template = re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", rule.rule)
        names = sorted(rule.arguments)
        options = [next((values[word] for word in values if word in name), [1]) for name in names]
        statuses = []
        for chosen in product(*options):
            path = template.format(**dict(zip(names, chosen, strict=True)))
            reply = teacher.get(path)
            statuses.append(reply.status)
            if reply.status in (200, STILL_WORKING):
                paths[path] = "Content-Disposition" not in reply.headers
        if not {200, STILL_WORKING} & set(statuses):
            print(f"not timed: {rule.rule} answers {statuses}", flush=True)
    return paths


def percentiles(times):
    ordered = sorted(times)
    p50, p95 = (ordered[math.ceil(part * len(ordered)) - 1] for part in (0.5, 0.95))
    return f"p50 {1000 * p50:.0f} ms, p95 {1000 * p95:.0f} ms"


def ask_until_ready(teacher, path):
    """Asks as the page's script does. Returns each answer's time, the whole wait, and the page."""
    started = time.perf_counter()
    times = []
    while True:
        taken, reply = timed(teacher.get, path)
        times.append(taken)
        if reply.status != STILL_WORKING:
            assert reply.status == 200, (path, reply.status)
            return times, time.perf_counter() - started, reply
        assert len(times) < MOST_TRIES, f"{path} is never ready."
        time.sleep(0.2)


def until_ready(teacher, path):
    times, waited, _reply = ask_until_ready(teacher, path)
    return f"{percentiles(times)}; its numbers after {waited:.1f} s"


def repeated(teacher, path):
    _times, _waited, reply = ask_until_ready(teacher, path)
    is_download = "Content-Disposition" in reply.headers
    times = []
    for _repeat in range(1 if is_download else REPEATS):
        time.sleep(PAUSE_SECONDS)
        times += ask_until_ready(teacher, path)[0]
    return f"{percentiles(times)}; {len(reply.text) >> 10} KB" + "; a download" * is_download


def each_once(teacher):
    """Times the pages of several students, since a second look at one is quicker."""
    reports = dict.fromkeys(re.findall(r'href="(reports/[^"#]*)"', teacher.get("/teacher/").text))
    return percentiles(
        [timed(teacher.get, f"/teacher/{one}")[0] for one in list(reports)[-REPEATS:]]
    )


def changes(teacher):
    """Returns a function that makes a new change of each kind."""
    work = teacher.served.folder
    numbers = count(1)

    def override():
        number = next(numbers)
        teacher.change(
            f"/teacher/students/{1 + number % 20}/overrides", about="level39", score=number % 100
        )

    def assign(*options):
        command = [*GRADER, "assign", f"week{WEEKS}", "--out", "out", *options]
        subprocess.run(command, cwd=work, check=True, stdout=subprocess.DEVNULL)

    def enrol():
        with (work / "roster.csv").open("a", encoding="utf-8") as roster:
            number = 900_000 + next(numbers)
            roster.write(f"{student_id(number)},Student {number}\n")
        assign("--roster", "roster.csv")

    return {
        "an override": override,
        "a new assistant": lambda: teacher.add_assistant(f"Assistant {next(numbers)}"),
        "a new student": enrol,
        "a new penalty": lambda: assign("--late-penalty", f"{1 + next(numbers) % 50}/day"),
    }


def after_each(teacher, paths, change):
    """Makes a change before each page, and names the pages that then missed the goal."""
    times = []
    slow = []
    longest_wait = 0
    for path in paths:
        change()
        own, waited, _reply = ask_until_ready(teacher, path)
        times += own
        longest_wait = max(longest_wait, waited)
        if max(own) > 0.2:
            slow.append(f"\n    {path}: {1000 * max(own):.0f} ms")
        ask_until_ready(teacher, "/teacher/")
    return f"{percentiles(times)}; numbers within {longest_wait:.1f} s{''.join(slow)}"
