"""A served class with homework (level1) and an exam (level2, and level3, which uses level1)."""

import csv
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta

from msgspec import json
from msgspec.structs import replace

from grader.gradebook.exam_session import ExamSession

from ...support import run, tiny_course, wait_until, write
from ..conftest import ROSTER
from ..serving import Served
from ..staff import Staff

RIGHT = "def double(n): return n + n"
WRONG = "def double(n): return 3 * n"
EXAM = 2
TASK = "# Secret title\n\nSecret task"


class Classroom(Served):
    def __init__(self, folder, *exam_options, roster=ROSTER):
        course = tiny_course(folder / "course")
        for level in ("level2", "level3"):
            for part in ("levels", "reference"):
                shutil.copytree(course / part / "level1", course / part / level)
        declaration = (course / "levels/level3/level.py").read_text()
        files = {
            "levels/level2/task.md": TASK,
            "levels/level2/table.txt": "secret table",
            "levels/level3/level.py": f"{declaration}\nUSES = ['level1']\n",
        }
        write(course, files)
        write(folder, {"roster.csv": roster})
        self.folder = folder
        self.command("assign", "week1", "--level=1", "--course=course", "--roster=roster.csv")
        self.command("assign", "final", "--level=2", "--level=3", *exam_options)
        super().__init__(folder, "--out", "out", "--jobs", "1")
        self.teacher = Staff(self)

    def command(self, *arguments):
        done = run(*arguments, "--out", "out", cwd=self.folder)
        assert done.returncode == 0, done.stdout + done.stderr

    def exam(self, code, action=""):
        if action:
            return self.ask(f"/api/exams/{EXAM}/{action}", code, {})
        return self.ask(f"/api/exams/{EXAM}", code)

    def save(self, code, level, source):
        path = f"/api/levels/{level}/draft"
        base = self.ask(path, code).json.get("version", "")
        return self.ask(path, code, {"code": source, "base": base}, "PUT")

    def query(self, query, *parameters):
        with closing(sqlite3.connect(self.folder / "out/store.sqlite", timeout=30)) as store, store:
            return store.execute(query, parameters).fetchall()

    def leave(self, seconds, *, of_minutes):
        """Moves every start back, so that this long is left. No test need wait for an exam."""
        for student, record in self.query("SELECT student, record FROM exam_session"):
            start = datetime.now().astimezone() - timedelta(minutes=of_minutes, seconds=-seconds)
            session = replace(json.decode(record, type=ExamSession), started_at=start)
            query = "UPDATE exam_session SET record = ? WHERE student = ?"
            self.query(query, json.encode(session), student)

    def last_drafts(self):
        """The student's id and the level of each."""
        return self.query(
            "SELECT student, level FROM attempt"
            " WHERE instr(CAST(record AS TEXT), 'is_last_draft') ORDER BY 1, 2"
        )

    def scores(self, level):
        """The teacher's scores, in the roster's order, once none is unsettled."""

        def read():
            text = self.teacher.get("/teacher/grades.csv").text.lstrip("\ufeff")
            return [row[level] for row in csv.DictReader(text.splitlines())]

        wait_until(lambda: all(read()) or time.sleep(0.3), 200)
        return read()
