"""Publish a fixed test to a served class: `python -m tests.bench.regrade`.

Each student has ten different attempts at level 2, of which the best counts. The time until every
counted grade is right again is set beside one `grader batch` with a file from each student.
"""

import _thread
import argparse
import os
import random
import shutil
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from functools import partial
from itertools import count
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from grader.api import Grader
from grader.jobs.grade_and_summarize import grade_and_summarize
from grader.jobs.worker import GraderConfig, Job
from grader.store.database import open_store
from grader.store.load_grades import GradeLoader
from grader.submission.reading import Submission
from grader.submission.source import Source
from grader.term.course_versions import published_course
from grader.term.server_attempts import server_attempt

from ..corpus import ROOT, fill
from ..server.managing import Teacher
from ..server.serving import Served
from ..server.staff import text_of
from ..support import GRADER, write
from .classes import RIGHT, WRONG, make_class, seconds
from .load import as_the_page_does, cpu_seconds, spread, timed, wait_until_idle
from .term_folder import student_id

LEVEL = "level2"
ATTEMPTS = 10
# Which attempt is right, counted from the last, for each of twenty students in turn. So 85% end
# with a right answer, 5% go on trying after theirs, and 10% never have one.
RIGHT_ATTEMPT = [1] * 17 + [3] + [None] * 2
WRONG_BODIES = [RIGHT[2][0].replace(*edit) for edit in WRONG[2]]
# These further students press Evaluate, one after another, while the regrade runs.
EVALUATING = 20
PAUSE_SECONDS = 0.25


def right_attempt_of(number):
    return RIGHT_ATTEMPT[number % len(RIGHT_ATTEMPT)]


def answer(body, name):
    return Submission([Source(f"{LEVEL}.py", fill(2, body.format(v=name)))])


def make_term(work, students):
    """Makes `work/course` and `work/out`. Each kind of answer is really graded only once."""
    ignore = shutil.ignore_patterns("__pycache__")
    for part in ("levels", "reference", "data"):
        shutil.copytree(ROOT / part, work / "course" / part, ignore=ignore)
    names = "".join(f"{student_id(n)},Student {n}\n" for n in range(students + EVALUATING))
    write(work, {"roster.csv": "id,name\n" + names})
    now = datetime.now(timezone.utc)
    command = [*GRADER, "assign", "week1", "--out", "out", "--course", "course", "--level", LEVEL]
    command += ["--roster", "roster.csv", "--zone", "UTC", "--late-penalty", "10/day"]
    seconds([*command, "--due", f"{now + timedelta(days=2):%Y-%m-%d}"], cwd=work, check=True)

    rng = random.Random(0)
    with Grader(work / "course") as grader, open_store(work / "out", create=False) as store:
        config = GraderConfig.from_grader(grader)
        graded = {}
        for body in RIGHT[2] + WRONG_BODIES:
            job = Job(config, LEVEL, answer(body, "value"), store.settings().seed)
            graded[body] = grade_and_summarize(job)

        assignment = store.assignments()[-1]
        level = published_course(store, assignment).level(LEVEL)
        everyone = sorted(store.students.everyone(), key=lambda student: student.person.id)
        with store.transaction():
            for from_last in range(ATTEMPTS, 0, -1):
                for number, student in enumerate(everyone[:students]):
                    is_right = from_last == right_attempt_of(number)
                    body = rng.choice(RIGHT[2] if is_right else WRONG_BODIES)
                    submission = answer(body, f"value_{number}_{from_last}")
                    sent_at = now - timedelta(minutes=from_last)
                    attempt = server_attempt(assignment, level, submission, sent_at)
                    store.attempts.add_files(LEVEL, submission)
                    store.attempts.add(attempt, student=student.id)
                    summary, result = graded[body]
                    encoded = msgpack.encode(replace(result, source=submission.main))
                    version = assignment.level_versions[LEVEL]
                    store.results.save(version, attempt.files_hash, summary, encoded)
        store.flush()


def fix_test(work):
    """Changes a hidden case, so that no stored result holds any more."""
    path = work / "course/reference" / LEVEL / "hidden.py"
    text = path.read_text("utf-8")
    assert "cost(MORE_DATA" in text
    path.write_text(text.replace("cost(MORE_DATA", 'cost("Other rows"'), "utf-8")


def batch_seconds(work, students):
    folder = Path(tempfile.mkdtemp(dir=work))
    make_class(folder / "class", 2, students)
    return seconds([*GRADER, "batch", folder / "class", "--out", folder / "out"], check=True)[0]


def publish_on_the_page(served):
    teacher = Teacher(served)
    reply = teacher.post("/teacher/course/folder")
    address = reply.headers["Location"]
    while 'id="progress"' in teacher.get(address).text:
        time.sleep(0.5)
    teacher.accept(reply)


def publish_by_command(served):
    command = [*GRADER, "assign", "week1", "--out", "out", "--course", "course"]
    seconds(command, cwd=served.folder, check=True)


def level_version(store):
    return store.assignments()[-1].level_versions[LEVEL]


def result_count(store):
    query = "SELECT count(*) FROM result WHERE level_version = ?"
    return store.connection.fetch_value(query, level_version(store))


def wait_for_grades(store, old_version, numbers):
    """Returns when each of these students has a score under the new version. It must be right."""
    while level_version(store) == old_version:
        time.sleep(0.1)
    loader = GradeLoader(store, store.assignments())
    students = {student.person.id: student for student in store.students.everyone()}
    for number in numbers:
        student = students[student_id(number)]
        while loader.grades(student).total is None:
            time.sleep(0.1)
        assert (loader.grades(student).total == 100) == bool(right_attempt_of(number))


@contextmanager
def students_evaluating(served, students):
    """Yields the list that gets the time of each Evaluate."""
    codes = served.codes
    times = []
    stopped = threading.Event()
    names = (f"live_{time.monotonic_ns()}" for _press in count())

    def press(turn):
        code = codes[student_id(students + turn % EVALUATING)]
        text = answer(RIGHT[2][0], next(names)).main.text
        taken, (passed, _places) = timed(as_the_page_does, served, code, text, 2)
        assert passed
        return taken

    def keep_pressing():
        while not stopped.wait(PAUSE_SECONDS):
            times.append(press(len(times)))

    press(0)
    with ThreadPoolExecutor(1) as pool:
        pressing = pool.submit(keep_pressing)
        try:
            yield times
        finally:
            stopped.set()
        pressing.result()


def measure(served, students, publish, *, to_the_end):
    work = served.folder
    batch = batch_seconds(work, students)
    print(f"one batch of {students} files: {batch:.1f} s", flush=True)
    fix_test(work)
    end_right = [number for number in range(students) if right_attempt_of(number) == 1]
    others = [number for number in range(students) if right_attempt_of(number) != 1]

    with open_store(work / "out", create=False) as store, ThreadPoolExecutor(1) as pool:
        old_version = level_version(store)
        with students_evaluating(served, students) as times:
            started = time.perf_counter()
            publishing = pool.submit(publish, served)
            # If publishing fails, nothing below would ever end.
            publishing.add_done_callback(exit_if_failed)
            for title, numbers in [("who end with a right answer", end_right), ("others", others)]:
                wait_for_grades(store, old_version, numbers)
                taken = time.perf_counter() - started
                print(
                    f"the grades of the {len(numbers)} {title}: after {taken:.1f} s, or "
                    f"{taken / batch:.2f} batches; {result_count(store)} attempts graded",
                    flush=True,
                )
        print(f"Evaluate meanwhile, {len(times)} times: {spread(times)}", flush=True)

        if to_the_end:
            with students_evaluating(served, students) as times:
                while GradeLoader(store, store.assignments()).students_who_may_lack_results():
                    time.sleep(2)
            print(f"every attempt: after {time.perf_counter() - started:.1f} s")
            if len(times) > 1:
                print(f"Evaluate meanwhile, {len(times)} times: {spread(times)}")


def time_staff_tasks(served):
    """Times a preview of a change that moves the grades, both exports and a backup."""
    teacher = Teacher(served)

    def preview():
        page = teacher.settled(teacher.edit(1, due="2020-03-09 12:00"))
        assert "→" in page.text, text_of(page)
        return page.text

    def export(path, **fields):
        reply = teacher.post(path, **fields)
        assert reply.status == 303, text_of(reply)
        return teacher.bytes_of(f"{reply.headers['Location']}/file")

    tasks = {
        "the preview of an earlier deadline": preview,
        "the grades for Canvas": partial(export, "/teacher/files/export", lms="canvas"),
        "the zip of feedback": partial(export, "/teacher/files/feedback", pages_of=1),
        "a backup": partial(teacher.bytes_of, "/teacher/files/backup", b""),
    }
    for title, task in tasks.items():
        cpu_before = cpu_seconds(served)
        taken, content = timed(task)
        cpu = cpu_seconds(served) - cpu_before
        print(f"{title}: {taken:.2f} s, {cpu:.2f} s of CPU, {len(content) >> 10} KB", flush=True)


def exit_if_failed(future):
    if future.exception():
        print(f"It could not be published: {future.exception()!r}", flush=True)
        _thread.interrupt_main()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=1000)
    parser.add_argument("--command", action="store_true", help="publish with `grader assign`")
    parser.add_argument("--all", action="store_true", help="wait for the other attempts too")
    parser.add_argument("--staff", action="store_true", help="time a preview, exports, a backup")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        work = Path(folder)
        make_term(work, options.students)
        with Served(work, "--out", "out") as served:
            wait_until_idle(served)
            if options.staff:
                time_staff_tasks(served)
                return
            publish = publish_by_command if options.command else publish_on_the_page
            measure(served, options.students, publish, to_the_end=options.all)


if __name__ == "__main__":
    main()
