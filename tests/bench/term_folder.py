"""A made-up term's results folder, with more attempts than there is time to grade.

Some answers to each bundled level are really graded. An attempt is one of those with a student's
own names, comments and scratch line, and has that answer's result with its own code in it.
"""

import random
import re
import shutil
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

import numpy as np
from msgspec import msgpack
from msgspec.structs import replace

from grader.api import Grader
from grader.digests import digest
from grader.gradebook.records import Summary
from grader.grading.result import Result
from grader.jobs.grade_and_summarize import grade_and_summarize
from grader.jobs.worker import GraderConfig, Job
from grader.store.database import open_store
from grader.store.drafts import DraftStore
from grader.store.server_database import open_server_database
from grader.submission.reading import Submission
from grader.submission.source import Source
from grader.term.course_versions import published_course
from grader.term.server_attempts import server_attempt

from ..corpus import ROOT, stub
from ..corpus.right import RIGHT
from ..corpus.wrong import WRONG
from ..support import GRADER, solution, write
from .classes import seconds

WEEKS = 10
LEVELS_A_WEEK = 4
# The bundled level that each level is a copy of. The last week has copies of levels 1 to 4.
ORIGINALS = {f"level{n}": n if n <= 10 else (n + 3) % 10 + 1 for n in range(1, 41)}
MISTAKES = [
    (" - ", " + "),
    (" / ", " * "),
    (" * ", " / "),
    (".T", ""),
    ("0", "1"),
    ("1", "2"),
    ("X", "x"),
    (")", ""),
    ("np.", "numpy."),
    ("return ", ""),
]
CORPUS_ANSWERS_A_LEVEL = 20
WORDS = re.findall(r"\b[a-z]{3,}\b", (ROOT / "docs/grading.md").read_text("utf-8"))


class Graded(NamedTuple):
    summary: Summary
    result: Result
    # The variables that the answer has and the stub does not.
    own_names: list[str]


def student_id(number):
    return str(2026000000 + number)


def make_course(folder):
    ignore = shutil.ignore_patterns("__pycache__")
    for part in ("levels", "reference", "data"):
        shutil.copytree(ROOT / part, folder / part, ignore=ignore)
    for level, original in ORIGINALS.items():
        for part in ("levels", "reference"):
            if not (folder / part / level).exists():
                shutil.copytree(folder / part / f"level{original}", folder / part / level)


def make_empty_term(work, course, students):
    """Makes `work/out`. Every week has closed, so that a changed grader regrades nothing."""
    names = "".join(f"{student_id(n)},Student {n}\n" for n in range(students))
    write(work, {"roster.csv": "id,name\n" + names})
    levels = list(ORIGINALS)
    for week in range(WEEKS):
        due = datetime.now(timezone.utc) + timedelta(weeks=week - WEEKS)
        command = [*GRADER, "assign", f"week{week + 1}", "--out", "out", "--course", course]
        command += ["--roster", "roster.csv", "--zone", "UTC", "--late-penalty", "10/day"]
        for option, days in (("--opens", -7), ("--due", 0), ("--closes", 5)):
            command += [option, f"{due + timedelta(days=days):%Y-%m-%d %H:%M}"]
        for level in levels[week * LEVELS_A_WEEK : (week + 1) * LEVELS_A_WEEK]:
            command += ["--level", level]
        _taken, done = seconds(command, cwd=work)
        assert done.returncode == 0, done.stderr


def answers_to(number, rng):
    right = solution(number)
    texts = [right]
    for old, new in MISTAKES:
        before, found, after = right.rpartition(old)
        if found:
            texts += [before + new + after, right.replace(old, new, 1)]

    corpus = []
    for answer in RIGHT + WRONG:
        if answer.level == f"level{number}" and list(answer.files) == ["answer.py"]:
            corpus.append(answer.files["answer.py"].decode(errors="replace"))
    texts += rng.sample(corpus, min(len(corpus), CORPUS_ANSWERS_A_LEVEL))
    return list(dict.fromkeys(texts))


def grade_answers(number, config, seed, rng):
    """Returns a bundled level's graded answers, by whether they passed."""
    level = f"level{number}"
    graded = {True: [], False: []}
    for text in answers_to(number, rng):
        submission = Submission([Source(f"{level}.py", text)])
        summary, result = grade_and_summarize(Job(config, level, submission, seed))
        assert not summary.grader_fault, summary.grader_fault
        if result:
            assigned = set(re.findall(r"^ +(\w+) = ", text, re.MULTILINE))
            own_names = sorted(assigned - set(re.findall(r"\w+", stub(number))))
            graded[result.passed].append(Graded(summary, result, own_names))
    return graded


def edited(answer, rng):
    """Returns an answer's code as one student might have it. Its lines keep their numbers."""
    text = answer.result.source.text
    for name in answer.own_names:
        text = re.sub(rf"(?<![.\w]){name}\b", f"{rng.choice(WORDS)}_{name}", text)
    lines = text.splitlines()
    for index in rng.choices(range(len(lines)), k=rng.randint(0, 3)):
        if not lines[index].rstrip().endswith(("#", "\\")):
            lines[index] += "  # " + " ".join(rng.choices(WORDS, k=rng.randint(2, 8)))
    lines.append(f"{rng.choice(WORDS)}_value = {rng.random():.12f}\n")
    return "\n".join(lines)


def redrawn(picture, factor):
    """Returns a picture with other numbers in the student's panel, if that is wrong."""
    if picture.right or not picture.yours:
        return picture
    layers = []
    for layer in picture.yours.layers:
        axis = "z" if layer.z.data else "y"
        array = getattr(layer, axis)
        with np.errstate(over="ignore"):
            scaled = replace(array, data=(np.frombuffer(array.data) * factor).tobytes())
        layers.append(replace(layer, **{axis: scaled}))
    return replace(picture, yours=replace(picture.yours, layers=tuple(layers)))


def add_attempt(store, student, model, version, answer, rng):
    """Stores an attempt like `model`, with its result, and returns its code."""
    source = Source(model.file, edited(answer, rng))
    submission = Submission([source])
    files_hash = submission.fingerprint
    summary = answer.summary
    result = replace(answer.result, level=model.level, source=source)
    if result.status == "failed" and rng.random() < 1 / 4:  # Nobody else has this wrong output.
        result.signature = digest(files_hash)[: len(result.signature)]
        result.pictures = [redrawn(picture, 1 + rng.random()) for picture in result.pictures]
        summary = replace(summary, signature=result.signature)

    store.attempts.add_files(model.level, submission)
    attempt = replace(model, files_hash=files_hash, normalized_hash=digest(source.text)[:24])
    store.attempts.add(attempt, student=student.id)
    store.results.save(version, files_hash, summary, msgpack.encode(result))
    return source.text


def fill_level(store, database, assignment, level, answers, count, rng):
    """Adds `count` attempts, with the students' mixed as they would come. An eighth are late."""
    students = store.students.everyone()
    effort = [rng.lognormvariate(0, 0.6) for _student in students]
    turns = rng.choices(students, effort, k=count)
    last_turns = {student.id: turn for turn, student in enumerate(turns)}
    submission = Submission([Source(f"{level.name}.py", answers[True][0].result.source.text)])
    model = server_attempt(assignment, level, submission, None)
    version = assignment.level_versions[level.name]
    opens = assignment.policy.opens.replace(tzinfo=timezone.utc)

    with store.transaction():
        for turn, student in enumerate(turns):
            is_last = turn == last_turns[student.id]
            passes = rng.random() < (0.85 if is_last else 0.15)
            model.time = opens + timedelta(days=8) * turn / count
            text = add_attempt(store, student, model, version, rng.choice(answers[passes]), rng)
            if is_last:
                drafts = DraftStore(database, student.key, [level])
                drafts.write(level, text)
                drafts.record_evaluation(level, text)


def fill_term(out, course, attempts):
    """Adds the attempts, each student's last drafts, and an adjustment for every fifth student."""
    rng = random.Random(0)
    with (
        Grader(course) as grader,
        open_store(out, create=False) as store,
        open_server_database(out) as database,
    ):
        config = GraderConfig.from_grader(grader)
        seed = store.settings().seed
        answers = {n: grade_answers(n, config, seed, rng) for n in range(1, 11)}
        for assignment in store.assignments():
            published = published_course(store, assignment)
            for name in assignment.levels:
                level = published.level(name)
                count = attempts // len(ORIGINALS)
                fill_level(store, database, assignment, level, answers[ORIGINALS[name]], count, rng)
            print(f"filled {assignment.name}", flush=True)
        store.flush()

        with (out / "adjustments.csv").open("a", encoding="utf-8") as file:
            for student in store.students.everyone()[::5]:
                file.write(f"{student.person.id},{rng.choice(list(ORIGINALS))},-5,,Untidy,\n")
