"""Made-up downloads, shaped as each LMS shapes them."""

import csv
import io
import zipfile

from ..corpus import COST, STEP, fill
from ..support import HALVED, run

RIGHT_2, RIGHT_3 = fill(2, COST), fill(3, STEP)
HALF_RIGHT_3 = RIGHT_3.replace("cost[i] = computeCost(X, y, theta)", "pass")
WRONG_3, WRONG_2 = HALVED, fill(2, COST.replace("2 * ", ""))


class _RawName(zipfile.ZipInfo):
    encoding = "gbk"

    def _encodeFilenameFlags(self):
        return self.filename.encode(self.encoding), self.flag_bits


def zipped(files, encoding=None):
    """With an `encoding`, names are stored as Windows and macOS store them: without a flag."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            if encoding:
                name = _RawName(name)
                name.encoding = encoding
            archive.writestr(name, content)
    return stream.getvalue()


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def batch(folder, *flags, download="class", expect=0, **options):
    """Grades `folder/download` into `folder/out`, and returns grades.csv's rows by id."""
    done = run("batch", download, "--out", "out", *flags, cwd=folder, **options)
    assert done.returncode == expect, done.stdout + done.stderr
    if expect == 2:
        return done.stderr
    return {row["student_id"]: row for row in table(folder / "out/grades.csv")}


def totals(rows):
    return {id: row["total"] for id, row in rows.items()}


def blackboard(user, time, file="level2.py"):
    """`time` is a day of March 2026, and perhaps an hour: `09-23`."""
    return f"Lab_{user}_attempt_2026-03-{f'{time}-12'[:5]}-00-00_{file}"
