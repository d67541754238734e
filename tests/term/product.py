"""The real grader as a teacher and a class use it: its commands, its files and its pages."""

import csv
import html
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from ..lms.downloads import table
from ..server.serving import Served
from ..support import wait_until, write


class Finished(NamedTuple):
    status: int
    output: str


class Launcher:
    """Starts commands through launcher.py, and sets their clock."""

    def __init__(self, folder):
        self.clock = folder / "clock"
        # The machine's own zone must not matter, so it is far from the term's.
        environment = {"TZ": "Asia/Shanghai", "OPENBLAS_NUM_THREADS": "1", "GRADER_DEBUG": "1"}
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("launcher.py"), self.clock],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            text=True,
        )

    def set_clock(self, now):
        new = self.clock.with_suffix(".new")
        new.write_text(now.isoformat())
        new.replace(self.clock)

    def start(self, arguments, output):
        """Start a command in the folder of its output file, and return its process's id."""
        output.write_text("")
        return self._ask(arguments=arguments, folder=str(output.parent), output=str(output))

    def wait(self, process_id):
        return self._ask(wait=process_id)

    def kill(self, process_id, signal_number=signal.SIGKILL):
        os.kill(process_id, signal_number)
        self.wait(process_id)

    def _ask(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())


class Product(Served):
    """A results folder, `out`, and its server if one is running."""

    def __init__(self, launcher, folder):
        self.launcher = launcher
        self.folder = folder
        self.server = None

    def ask(self, *arguments, **options):
        """Wait out the server's limit on requests, which a comparison that polls can reach."""
        for _ in range(20):
            reply = super().ask(*arguments, **options)
            if reply.status != 429:
                break
            time.sleep(0.25)
        return reply

    def run(self, *arguments):
        output = self.folder / "command.txt"
        status = self.launcher.wait(self.launcher.start(arguments, output))
        finished = Finished(status, output.read_text())
        assert "Traceback" not in finished.output, finished.output
        return finished

    def must_run(self, *arguments):
        """Run a command. The status 1 only says that something needs the teacher's attention."""
        finished = self.run(*arguments)
        assert finished.status in (0, 1), f"{arguments}: {finished.output}"

    def interrupt(self, arguments, seconds):
        process_id = self.launcher.start(arguments, self.folder / "command.txt")
        time.sleep(seconds)
        self.launcher.kill(process_id)

    def start(self):
        output = self.folder / "server.txt"
        arguments = ["serve", "--out", "out", "--port", "0", "--no-browser", "--jobs", "1"]
        self.server = self.launcher.start(arguments, output)
        wait_until(lambda: re.search("Ctrl-C|grader: |Traceback", output.read_text()))
        address = re.search(r"http://\S+:(\d+)/", output.read_text())
        assert address, output.read_text()
        self.port = int(address[1])
        self.teacher = (self.folder / "out/teacher-code.txt").read_text().strip()

    def kill(self, signal_number=signal.SIGKILL):
        if self.server:
            self.launcher.kill(self.server, signal_number)
        self.server = None

    def hand_out_codes(self):
        """Return the new sign-in codes by student id, and delete them as the manual advises."""
        path = self.folder / "out/sign-in.csv"
        if not path.exists():
            return {}
        codes = {row["student_id"]: row["code"] for row in table(path)}
        path.unlink()
        path.with_suffix(".html").unlink()
        return codes

    def write_table(self, name, columns, rows):
        """Replace a CSV file in one move, so that the server never reads half of it."""
        text = io.StringIO()
        writer = csv.DictWriter(text, columns)
        writer.writeheader()
        writer.writerows(rows)
        write(self.folder, {"table.new": text.getvalue()})
        (self.folder / "table.new").replace(self.folder / name)

    def page(self, path, code):
        reply = self.ask(path, code)
        assert reply.status == 200, f"{path}: {reply.status} {plain(reply.text)[-300:]}"
        return reply.text

    def downloaded_grades(self):
        text = self.page("/teacher/grades.csv", self.teacher).removeprefix("\ufeff")
        return by_student(csv.DictReader(io.StringIO(text)), "student_id", "name")

    def written_grades(self):
        return by_student(table(self.folder / "out/grades.csv"), "student_id", "name")

    def teachers_page(self):
        page = self.page("/teacher/", self.teacher)
        header, *rows = table_rows(re.search(r'<table id="students".*?</table>', page, re.S)[0])
        header = [title.lower() for title in header]
        return by_student([dict(zip(header, row, strict=True)) for row in rows], "id", "name")

    def students_page(self, code):
        """Return whose page it is, and its scores."""
        page = self.page("/feedback", code)
        summary = page[page.index('<div class="summary"') :]
        owner = plain(re.search(r"<h1>.*?</h1>", summary, re.S)[0])
        scores = {"total": plain(re.search(r'<p class="verdict">([^<]*)', summary)[1])}
        for cells in table_rows(summary):
            if re.fullmatch(r"level\d", cells[0]):
                scores[cells[0]] = cells[-1].partition("×")[0].strip()
        return owner, scores

    def exported(self, assignment):
        """Return the scores that `grader export` gives an assignment."""
        arguments = ["--to", "canvas", "--assignment", assignment, "--column", assignment]
        self.must_run("export", "out", *arguments)
        _points, *rows = table(self.folder / "out/canvas.csv")
        return by_student(rows, "SIS User ID", "Student")


def by_student(rows, id_column, name_column):
    rows = list(rows)
    students = {f"{row[id_column]} {row[name_column]}": row for row in rows}
    assert len(students) == len(rows), f"Someone is listed twice: {rows}"
    return students


def table_rows(markup):
    return [
        [plain(cell) for cell in re.findall(r"<t[dh]\b.*?</t[dh]>", row, re.S)]
        for row in re.findall(r"<tr\b.*?</tr>", markup, re.S)
    ]


def plain(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())
