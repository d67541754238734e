"""Whatever happens to a class, its gradebook is that of a simple model.

LEDGER_SEEDS=50 runs more histories than CI does.
"""

import os
import random
import shutil
import subprocess
import time
from typing import NamedTuple

import pytest

from ..lms.downloads import batch, table, totals, zipped
from ..released.test_36bd699 import STORED
from ..support import GRADER, needs_sandbox, run, slow, tiny_course, write

pytestmark = needs_sandbox
STUDENTS, DUE_DAY = ["101", "102", "103", "104"], 9
SCORES = {"2 * n": 100, "2 * n * (n > 1)": 75, "n": 0, "unreadable": None}
LAYOUTS = [
    "Lab_{id}_attempt_2026-03-{day:02}-12-{serial:02}-00_{file}",
    "{id}-7 - Name {id} - Mar {day}, 2026 1{serial:02} PM - {file}",
    "name{letter}_{late}{id}_9{day:02}{serial:02}_{file}",
]


class Handed(NamedTuple):
    day: int
    serial: int
    id: str
    answer: str
    name: str


class Term:
    """The real class in a folder, and beside it the model: a list of what was handed in."""

    def __init__(self, folder, seed):
        self.folder, self.rng = folder, random.Random(seed)
        self.layout, self.keep = LAYOUTS[seed % 3], ["latest", "best"][seed // 3 % 2]
        self.handed, self.downloads, self.adjusted = [], [], {}
        tiny_course(folder / "course")

    def name(self, id, day, serial, file):
        late, letter = "LATE_" * (day > DUE_DAY), "abcd"[STUDENTS.index(id)]
        return self.layout.format(
            id=id, day=day, serial=serial, file=file, late=late, letter=letter
        )

    def hand_in(self, id):
        rng, serial = self.rng, len(self.handed)
        answer, day = rng.choice(list(SCORES)), rng.randint(6, 12)
        layout, self.layout = self.layout, rng.choice(LAYOUTS)
        forged = self.name(rng.choice(STUDENTS), rng.choice([1, 28]), 59, "")
        self.layout = layout
        file = rng.choice(["", forged, "=1+1 <b>", "late_"]) + "level1.py"
        self.handed.append(Handed(day, serial, id, answer, self.name(id, day, serial, file)))
        return self.handed[-1]

    def download(self):
        old = self.rng.sample(self.handed, min(2, len(self.handed)))
        new = [self.hand_in(id) for id in self.rng.sample(STUDENTS, self.rng.randint(1, 3))]
        # Canvas's download holds only one attempt of each student's.
        some = {one.id: one for one in old + new}.values() if "late" in self.layout else old + new
        files = {
            one.name: f"def double(n):\n    return {one.answer} + 0 * {one.serial}"
            + "\0" * (one.answer == "unreadable")
            for one in some
        }
        self.downloads.append(name := f"d{len(self.handed)}" + self.rng.choice(["", ".zip"]))
        is_zip = name.endswith(".zip")
        write(self.folder, {name: zipped(files)}) if is_zip else write(self.folder / name, files)
        return name

    def again(self):
        return self.rng.choice(self.downloads)

    def move(self):
        self.downloads.remove(name := self.again())
        self.downloads.append(shutil.move(self.folder / name, self.folder / f"m{name}").name)
        return self.downloads[-1]

    def kill(self):
        process = subprocess.Popen(
            [*GRADER, *self.command(name := self.download())], cwd=self.folder
        )
        time.sleep(self.rng.uniform(0.2, 0.7))
        process.kill()
        process.wait()
        return name

    def adjust(self):
        id, score = self.rng.choice(self.handed).id, self.rng.randint(1, 99)
        self.adjusted[id] = score, len(self.handed)
        lines = [f"{id},{score},at {when}" for id, (score, when) in self.adjusted.items()]
        write(self.folder, {"out/adjustments.csv": "\n".join(["id,score,comment", *lines])})
        return self.again()

    def command(self, download):
        policy = ["--due", f"2026-03-0{DUE_DAY}", "--late-penalty", "40", "--keep", self.keep]
        return ["batch", download, "--out", "out", "--course", "course", *policy]

    @staticmethod
    def earned(one):
        score = SCORES[one.answer]
        return score and score * (0.6 if one.day > DUE_DAY else 1)

    def counted(self, id):
        own = sorted(one for one in self.handed if one.id == id)
        graded = [one for one in own if self.earned(one) is not None and self.keep == "best"]
        return max(graded, key=self.earned, default=own[-1])

    def expected(self, id):
        if id in self.adjusted:
            score, _when = self.adjusted[id]
            return score
        last = max(one for one in self.handed if one.id == id)
        earned = self.earned(self.counted(id))
        return None if self.earned(last) is None and earned != 100 else earned


@pytest.mark.parametrize("seed", range(int(os.environ.get("LEDGER_SEEDS", 1))))
@slow
def test_the_gradebook_is_the_models(tmp_path, seed):
    term = Term(tmp_path, seed)
    events = [term.download, term.download, term.again, term.move, term.kill, term.adjust]
    for event in [term.download, *term.rng.choices(events, k=9)]:
        done = run(*term.command(event()), cwd=tmp_path)
        rows = table(tmp_path / "out/grades.csv")
        actual = {row["student_id"]: float(row["total"]) if row["total"] else None for row in rows}
        expected = {one.id: term.expected(one.id) for one in term.handed}
        assert actual == expected, (event.__name__, term.handed, done.stdout, done.stderr)
        assert done.returncode == (None in actual.values())


@slow
def test_a_migration_that_is_killed_at_any_statement_loses_nothing(tmp_path):
    program = """
import os, sqlite3, sys
from pathlib import Path
from grader.store.database import store_on
left = [0] * int(sys.argv[1])
database = sqlite3.connect("results/store.sqlite", isolation_level=None)
database.execute("PRAGMA cache_size = 1")  # So that half-done work reaches the file.
database.set_trace_callback(lambda _sql: left.pop() if left else os.kill(os.getpid(), 9))
store_on(Path("results"), database)
"""
    calm, folder = (shutil.copytree(STORED, tmp_path / name) for name in ("calm", "killed"))
    deaths = 0
    while subprocess.run([GRADER[0], "-c", program, str(45 * deaths)], cwd=folder).returncode == -9:
        deaths += 1
    assert deaths > 5
    for one in (calm, folder):
        (one / "results").rename(one / "out")
    flags = {"download": "late", "expect": 1}
    after = [totals(batch(one, "--course", "course", **flags)) for one in (calm, folder)]
    assert after[0] == after[1] and after[0]["002"] == "115"
