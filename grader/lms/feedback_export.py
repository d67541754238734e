"""One zip of the students' pages, named so that their LMS hands each back to its owner."""

import io
import zipfile
from collections import defaultdict
from pathlib import Path

from msgspec import msgpack

from grader.errors import GraderError
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.student_grades import StudentGrades
from grader.grading.result import Result
from grader.i18n import Phrase, phrase
from grader.lms.grade_export import finished_gradebook, left_blank
from grader.render.html import Pages
from grader.store.database import Store
from grader.store.output_files import OutputFiles


def export_feedback(folder: Path, target: Path) -> tuple[int, list[Phrase]]:
    """Returns how many pages it holds, and whom it leaves out."""
    with finished_gradebook(folder) as (ledger, book):
        readers, warnings = defaultdict[str, list[StudentGrades]](list), []
        for row in (row for row in book.rows if row.senders):
            addresses = [sender.address for sender in row.senders if sender.address]
            if row.total is None:
                warnings.append(left_blank(row))
            elif not addresses:
                warnings.append(
                    phrase(
                        "{name} was in no download from Moodle, Canvas or Brightspace, and "
                        "was left out.",
                        name=row.person.label,
                    )
                )
            for address in addresses if row.total is not None else ():
                readers[address].append(row)
        if not any(sender.address for sender in book.senders):
            raise GraderError(
                phrase(
                    "Only a download from Moodle, Canvas or Brightspace says how to hand "
                    "pages back. Grade one, or hand out the pages in {path}.",
                    path=folder / "reports",
                )
            )
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for address, rows in readers.items():
                shared = len(rows) > 1 or bool(rows[0].person.group)
                page = _group_page(ledger, book, rows[0]) if shared else None
                if not page and rows[0].has_served_work:  # Which is newer than their page.
                    page = Pages().report(counted_results(ledger, book, rows[0]), rows[0]).encode()
                name = zipfile.ZipInfo(f"{address}feedback.html")
                archive.writestr(
                    name, page or (folder / rows[0].page).read_bytes(), zipfile.ZIP_DEFLATED
                )
        outputs = OutputFiles(ledger)
        outputs.write(outputs.name_of(target), stream.getvalue())
    return len(readers), warnings


def _group_page(ledger: Store, book: Gradebook, row: StudentGrades) -> bytes | None:
    """Every member gets it, so it holds no one member's total or adjustments."""
    if not any(sender.person.name != row.person.name for sender in row.senders):
        return None
    return Pages().report(counted_results(ledger, book, row)).encode()


def counted_results(ledger: Store, book: Gradebook, row: StudentGrades) -> list[Result]:
    counted = [(level, mark.attempt) for level, mark in row.marks.items() if mark.attempt]
    stored = [ledger.result(book.fingerprint(level, attempt)) for level, attempt in counted]
    return [msgpack.decode(one, type=Result) for one in stored if one]
