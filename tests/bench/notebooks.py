"""A class on an imported notebook, beside nbgrader and otter: `python -m tests.bench.notebooks`.

PEERS_PYTHON is a Python that has both. Each peer makes its own release of one homework, and the
class fills that in. Every grader gets two processes, and all must give the same scores.
"""

import argparse
import json
import os
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from random import Random
from statistics import mean
from typing import NamedTuple

from ..authoring.notebooks import answer, cell, checks, code, filled, notebook, question
from ..authoring.test_beside_peers import PEERS_PYTHON, peer
from ..lms.downloads import table
from ..support import GRADER, write
from .classes import seconds
from .load import timed
from .term_folder import student_id

WORKERS = 2
POINTS_PER_TEST = 1
SETUP = "import numpy as np\nheights = np.array([158.0, 171.5, 164.0, 180.5, 175.0, 169.0])"


class Question(NamedTuple):
    """`{v}` in a body stands for a name of the student's own. The first body is the solution."""

    name: str
    parameters: str
    right: list[str]
    wrong: list[str]
    public_test: str
    hidden_test: str


QUESTIONS = [
    Question(
        "spread",
        "values",
        ["{v} = np.max(values) - np.min(values)", "{v} = max(values) - min(values)"],
        ["{v} = max(values)", "{v} = values[-1] - values[0]"],
        "float(spread([1, 4, 9])) == 8",
        "float(spread(heights)) == 22.5",
    ),
    Question(
        "standardize",
        "values",
        ["{v} = (values - values.mean()) / values.std()"],
        ["{v} = values - values.mean()", "{v} = (values - values.mean()) / values.var()"],
        "bool(abs(standardize(heights).mean()) < 1e-9)",
        "np.allclose(standardize(np.array([2.0, 6.0])), [-1, 1])",
    ),
    Question(
        "word_counts",
        "text",
        ["{v} = dict((w, text.lower().split().count(w)) for w in text.lower().split())"],
        ["{v} = dict((w, text.split().count(w)) for w in text.split())", "{v} = text.splt()"],
        "word_counts('a b a') == {'a': 2, 'b': 1}",
        "word_counts('The cat the') == {'the': 2, 'cat': 1}",
    ),
    Question(
        "moving_mean",
        "values, width",
        [
            "{v} = np.convolve(values, np.ones(width) / width, 'valid')",
            "{v} = [np.mean(values[i : i + width]) for i in range(len(values) - width + 1)]",
        ],
        ["{v} = [sum(values[i : i + width]) / 2 for i in range(len(values) - width + 1)]"],
        "np.allclose(moving_mean([1, 3, 5], 2), [2, 4])",
        "np.allclose(moving_mean([3, 6, 9, 0], 3), [6, 5])",
    ),
    Question(
        "slope",
        "x, y",
        ["{v} = np.polyfit(x, y, 1)[0]", "{v} = np.cov(x, y)[0, 1] / np.var(x, ddof=1)"],
        ["{v} = np.cov(x, y)[0, 1] / np.var(x)", "{v} = np.polyfit(y, x, 1)[0]"],
        "round(float(slope([0, 1, 2], [1, 2, 3])), 6) == 1",
        "round(float(slope([1, 2, 4], [5, 2, -4])), 6) == -3",
    ),
]
FULL_POINTS = 2 * POINTS_PER_TEST * len(QUESTIONS)


def solution_cell(one, begin, end):
    body = one.right[0].format(v="result")
    lines = [begin, body, "return result", end]
    return f"# {one.name}\ndef {one.name}({one.parameters}):\n    " + "\n    ".join(lines)


def nbgrader_master():
    cells = [cell("markdown", "# Statistics"), code(SETUP)]
    for one in QUESTIONS:
        hidden = f"### BEGIN HIDDEN TESTS\nassert {one.hidden_test}\n### END HIDDEN TESTS"
        cells += [
            answer(one.name, solution_cell(one, "### BEGIN SOLUTION", "### END SOLUTION")),
            checks(f"{one.name}_public", POINTS_PER_TEST, f"assert {one.public_test}"),
            checks(f"{one.name}_hidden", POINTS_PER_TEST, hidden),
        ]
    return notebook(*cells)


def otter_master():
    cells = [cell("raw", "# ASSIGNMENT CONFIG\ngenerate: true\nexport_cell: false"), code(SETUP)]
    for one in QUESTIONS:
        cells += question(
            f"name: {one.name}\npoints: {2 * POINTS_PER_TEST}",
            solution_cell(one, "# BEGIN SOLUTION", "# END SOLUTION"),
            [one.public_test, f"# HIDDEN\n{one.hidden_test}"],
        )
    return notebook(*cells)


def answers_of(number):
    """Every student's code differs, and every fourth student has two wrong answers."""
    rng = Random(number)
    mistaken = rng.sample(QUESTIONS, 2) if number % 4 == 3 else []
    name = f"value_{number}"
    answers = {}
    for one in QUESTIONS:
        body = rng.choice(one.wrong if one in mistaken else one.right).format(v=name)
        answers[one.name] = f"def {one.name}({one.parameters}):\n    {body}\n    return {name}"
    return answers


class Nbgrader:
    name = "nbgrader autograde"
    master = "source/ps/hw.ipynb"

    def release(self, work):
        write(work, {self.master: nbgrader_master()})
        peer("nbgrader", "generate_assignment", "ps", cwd=work)
        return (work / "release/ps/hw.ipynb").read_text("utf-8")

    def grade(self, work, folder, notebooks):
        """One command grades all of a worker's notebooks, in a course folder of its own."""
        write(folder, {self.master: nbgrader_master()})
        (folder / "gradebook.db").write_bytes((work / "gradebook.db").read_bytes())
        write(folder, {f"submitted/{who}/ps/hw.ipynb": text for who, text in notebooks.items()})
        peer("nbgrader", "autograde", "ps", cwd=folder)
        query = """
            SELECT student_id, sum(auto_score) FROM grade
            JOIN submitted_notebook ON submitted_notebook.id = grade.notebook_id
            JOIN submitted_assignment ON submitted_assignment.id = submitted_notebook.assignment_id
            GROUP BY student_id"""
        with closing(sqlite3.connect(folder / "gradebook.db")) as database:
            return dict(database.execute(query))


class Otter:
    name = "otter run"
    master = "hw.ipynb"

    def release(self, work):
        write(work, {self.master: otter_master()})
        peer("jupyter", "execute", "--inplace", self.master, cwd=work)
        peer("otter", "assign", "--no-run-tests", "--no-pdfs", self.master, "dist", cwd=work)
        return (work / "dist/student/hw.ipynb").read_text("utf-8")

    def grade(self, work, folder, notebooks):
        autograder = next(work.glob("dist/autograder/*.zip"))
        points = {}
        for who, text in notebooks.items():
            own = write(folder / who, {"hw.ipynb": text})
            peer("otter", "run", "--no-logo", "-a", autograder, "hw.ipynb", cwd=own)
            tests = json.loads((own / "results.json").read_bytes())["tests"]
            points[who] = sum(test.get("score", 0) for test in tests)
        return points


def our_batch(work, out):
    """Returns the seconds for each file, and each student's points."""
    command = [*GRADER, "batch", "class", "--course", "course", "--out", out]
    taken, done = seconds([*command, "--jobs", str(WORKERS)], cwd=work)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = table(work / out / "grades.csv")
    points = {row["student_id"]: float(row["total"]) * FULL_POINTS / 100 for row in rows}
    return taken / len(rows), points


def their_batch(other, work, notebooks):
    """Returns the seconds for each file, and each student's points."""

    def grade_share(worker):
        share = dict(list(notebooks.items())[worker::WORKERS])
        return other.grade(work, work / f"worker{worker}", share)

    with ThreadPoolExecutor(WORKERS) as pool:
        taken, shares = timed(lambda: list(pool.map(grade_share, range(WORKERS))))
    return taken / len(notebooks), {who: one for share in shares for who, one in share.items()}


def compare(other, work, size, sample_size):
    stub = other.release(work)
    command = [*GRADER, "new", "course", "--from", other.master, "--name", "hw"]
    seconds(command, cwd=work, check=True)
    notebooks = {student_id(number): filled(stub, answers_of(number)) for number in range(size)}
    write(work / "class", {f"{who}.ipynb": text for who, text in notebooks.items()})
    sample = dict(list(notebooks.items())[:sample_size])

    # Ours is timed before and after the peer, in case the machine's pace drifts.
    before, our_points = our_batch(work, "out1")
    theirs, their_points = their_batch(other, work, sample)
    after, _points = our_batch(work, "out2")
    assert their_points == {who: our_points[who] for who in sample}, (their_points, our_points)
    assert min(their_points.values()) < max(their_points.values()) == FULL_POINTS
    print(
        f"{other.name}: {theirs * 1000:.0f} ms a file; ours {before * 1000:.0f} and "
        f"{after * 1000:.0f} ms; {theirs / mean([before, after]):.1f} times as fast (goal 50)",
        flush=True,
    )


def main():
    peers = {"nbgrader": Nbgrader(), "otter": Otter()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=400)
    parser.add_argument("--sample", type=int, default=16, help="how many a peer grades; 4 or more")
    parser.add_argument("--peer", choices=peers, help="time only this one")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it")
    options = parser.parse_args()
    if not PEERS_PYTHON:
        parser.error("PEERS_PYTHON is not set")

    with tempfile.TemporaryDirectory() as temporary:
        os.environ["XDG_CACHE_HOME"] = f"{temporary}/cache"
        folder = (options.keep or Path(temporary)).resolve()
        for name in [options.peer] if options.peer else peers:
            compare(peers[name], folder / name, options.students, options.sample)


if __name__ == "__main__":
    main()
