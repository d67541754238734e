"""One run of `grader batch`: take the work in, grade what has changed, write the outputs."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import msgpack, structs

from grader.classroom import adjustments, sheets
from grader.classroom.gradebook import Gradebook, Row
from grader.classroom.intake.choice import Intake
from grader.classroom.intake.download import Download
from grader.classroom.intake.layouts import open_download
from grader.classroom.marking import Bundle, Marked, mark_student
from grader.classroom.overview import Overview
from grader.classroom.people import Person
from grader.classroom.roster import read_roster
from grader.classroom.store import Store, Summary, open_store
from grader.course.folders import Level
from grader.errors import GraderError
from grader.files import digest, remove_partial_files, write_whole
from grader.grading.api import Grader
from grader.grading.jobs import Recipe
from grader.grading.pool import as_they_finish
from grader.grading.result import Result
from grader.i18n import phrase
from grader.render.html import Pages

OUTPUTS = ("grades.csv", "grades.xlsx", "index.html")


class Request(NamedTuple):
    """What the teacher says this time. What they leave unsaid stays as it was."""

    download: Path
    levels: list[str]
    roster: Path | None
    late_penalty: float | None
    due: datetime | None


@contextmanager
def open_batch(
    grader: Grader, out: Path, request: Request, require_sandbox: Callable[[], None]
) -> Iterator["Batch"]:
    """Nothing is written until all that was given has been read, and the sandbox is proven."""
    told = {
        "asked": [grader.course.level(name).name for name in request.levels] or None,
        "roster": read_roster(request.roster) if request.roster else None,
        "late_penalty": request.late_penalty,
        "due": request.due,
    }
    leave_out = {out, (request.roster or out).resolve()}
    download = open_download(request.download, grader.course, leave_out)
    require_sandbox()
    with open_store(out, create=True) as store:
        changes = {name: value for name, value in told.items() if value is not None}
        store.settings = structs.replace(store.settings, **changes)
        yield Batch(grader, store, request.download, download)


class Batch:
    def __init__(self, grader: Grader, store: Store, place: Path, download: Download) -> None:
        self._pages = Pages(grader.course.root)
        self._grader = grader
        self._store = store
        self.graded = 0
        self.faults = 0
        for name in OUTPUTS:
            store.require_ours(name)
        remove_partial_files(store.folder)
        path = store.folder / adjustments.FILE
        if not path.exists():
            write_whole(path, adjustments.BLANK)
        self._adjustments_digest = digest(path.read_bytes())
        self._adjustments = adjustments.read_adjustments(path, grader.course.names)
        self.layout = download.layout
        self.book = self._take_in(place, download)

    def _take_in(self, path: Path, download: Download) -> Gradebook:
        """A folder is mirrored, so a file taken out of it leaves the gradebook. Zips add up."""
        store, grader = self._store, self._grader
        asked = [level for level in grader.course.levels if level.name in store.settings.asked]
        unplaced = self._add(path, download, asked)
        if path.is_dir():
            store.forget_the_rest(str(path), {lv.name for lv in asked or grader.course.levels})
        # A level met only in passing, or only as its stub, is no part of the assignment.
        answers = [answer for _number, _student, answer, _mark in store.answers()]
        chosen = {a.level for a in answers if a.is_deliberate} or {a.level for a in answers}
        levels = asked or [level for level in grader.course.levels if level.name in chosen]
        if not levels:
            raise GraderError("batch.no-level-answered", path=path)
        if len(levels) == 1 and not asked:
            # With one level set, a file that says nothing of its level must be meant for it.
            uploads = [upload for upload in download.uploads if upload.owner in unplaced]
            self._add(path, replace(download, uploads=uploads), levels)
        exams = [grader.exam(level, store.settings.seed) for level in levels]
        for exam in exams:
            exam.require_reference()
        store.settings.levels = {exam.level.name: exam.fingerprint for exam in exams}
        store.settings.finished_with = None
        store.commit()
        book = Gradebook(store, self._adjustments)
        for stray in download.strays:
            reason = stray.problem or phrase("left-out.nobodys")
            book.concerns.append(phrase("left-out", file=stray.path, reason=reason))
        return book

    def _add(self, path: Path, download: Download, asked: list[Level]) -> set[Person]:
        """Returns those whose files answered no level."""
        unplaced = set()
        for student, work in Intake(self._grader, asked).students(download):
            self._store.add(str(path), student, work)
            if not work:
                unplaced.add(student.person)
        return unplaced

    def grade(
        self,
        pool: Executor,
        jobs: int,
        progress: Callable[[Iterable[Marked], int], Iterable[Marked]],
    ) -> None:
        """Grade each student whose report is out of date, and write that report."""
        store, book, recipe = self._store, self.book, Recipe.of(self._grader)
        style, written = self._pages.fingerprint(), store.written()
        made_from = [digest(style, _shown_on_page(row)) for row in book.rows]
        stale = [
            index
            for index, row in enumerate(book.rows)
            if written.get(row.page) != made_from[index]
            or not (store.folder / row.page).exists()
            or any(mark.answer and not mark.summary for mark in row.marks.values())
        ]
        bundles = (self._bundle(recipe, index, book.rows[index]) for index in stale)
        for done in progress(as_they_finish(pool, mark_student, bundles, 4 * jobs), len(stale)):
            self._keep(book.rows[done.place], done, made_from[done.place])

    def _bundle(self, recipe: Recipe, index: int, row: Row) -> Bundle:
        results, submissions = {}, {}
        for level, mark in row.marks.items():
            if mark.answer and (result := self._store.result(mark.fingerprint)):
                results[level] = result
                # A classmate with the very same file may have just been graded.
                mark.summary = mark.summary or Summary.of(msgpack.decode(result, type=Result))
            elif mark.answer:
                submissions[level] = self._store.submission(mark.number)
        return Bundle(recipe, self._store.settings.seed, index, row, results, submissions)

    def _keep(self, row: Row, done: Marked, made_from: str) -> None:
        for level, (summary, result) in done.results.items():
            row.marks[level].summary = summary
            self._store.save_result(row.marks[level].fingerprint, summary, result)
        self.graded += len(done.results)
        row.concerns += done.ungradable
        if done.fault:
            self.faults += 1
            row.concerns.append(phrase("concern.grader-fault", cause=done.fault))
            self._store.remove(row.page)
        else:
            self._store.write(row.page, done.page, made_from)

    def finish(self) -> Overview:
        store, book, course = self._store, self.book, self._grader.course
        overview, table = Overview(book), sheets.grades(book)
        store.write("grades.csv", text := sheets.as_csv(table))
        workbook = store.folder / "grades.xlsx"
        if store.written().get(workbook.name) != digest(text) or not workbook.exists():
            store.write(workbook.name, sheets.as_xlsx(table), digest(text))
        index = self._pages.render("index.html", book=book, overview=overview, course=course)
        store.write("index.html", index.encode())
        pages = {row.page for row in book.rows}
        for name in store.written():
            if name.startswith("reports/") and name not in pages:
                store.remove(name)
        store.keep_results({mark.fingerprint for mark in book.marks()})
        store.settings.finished_with = self._adjustments_digest
        store.commit()
        return overview


def _shown_on_page(row: Row) -> str:
    marks = [
        (m.answer, m.fingerprint, m.late, m.penalty, m.adjustments) for m in row.marks.values()
    ]
    return repr([row.person, list(row.marks), marks, row.adjustments, row.left_out])
