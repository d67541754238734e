"""One run of `grader batch`: take the work in, grade what has changed, write the outputs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from msgspec import msgpack

from grader.api import Grader
from grader.classroom import adjustments, sheets
from grader.classroom.download import Download
from grader.classroom.gradebook import Gradebook, Row
from grader.classroom.intake import Intake
from grader.classroom.overview import Overview
from grader.classroom.people import Person
from grader.classroom.store import Store, Summary
from grader.classroom.workers import Done, Setup, Task, work_through
from grader.course import Level
from grader.errors import GraderError
from grader.files import digest, remove_partial_files, write_whole
from grader.i18n import _, language
from grader.render.html import Pages, looks
from grader.result import Result

OUTPUTS = ("grades.csv", "grades.xlsx", "index.html")


class Batch:
    def __init__(self, grader: Grader, store: Store) -> None:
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
        self._adjustments = adjustments.read_adjustments(
            path, [lv.name for lv in grader.course.levels]
        )
        grader.seed = store.settings.seed

    def take_in(self, path: Path, download: Download) -> Gradebook:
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
            raise GraderError(
                _(
                    "No file in {path} answers a level of this course. Try --level or --course.",
                    path=path,
                )
            )
        if len(levels) == 1 and not asked:
            # With one level set, a file that says nothing of its level must be meant for it.
            uploads = [upload for upload in download.uploads if upload.owner in unplaced]
            self._add(path, replace(download, uploads=uploads), levels)
        for level in levels:
            grader.exam(level).require_reference()
        store.settings.levels = {level.name: grader.exam(level).fingerprint for level in levels}
        store.settings.finished_with = None
        store.commit()
        book = Gradebook(store, self._adjustments)
        for stray in download.strays:
            reason = stray.problem or _("its name does not say whose it is")
            book.concerns.append(
                _("{file} was not graded: {reason}", file=stray.path, reason=reason)
            )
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
        self, book: Gradebook, jobs: int, progress: Callable[[Iterator[Done], int], Iterable[Done]]
    ) -> None:
        """Grade each student whose report is out of date, and write that report."""
        store, grader = self._store, self._grader
        style, written = looks(grader.course), store.written()
        made_from = [digest(style, _shown_on_page(row)) for row in book.rows]
        stale = [
            index
            for index, row in enumerate(book.rows)
            if written.get(row.page) != made_from[index]
            or not (store.folder / row.page).exists()
            or any(mark.answer and not mark.summary for mark in row.marks.values())
        ]
        grader.close()  # Workers are forked, and must not inherit our pipes.
        setup = Setup(
            grader.course.root,
            grader.data_folder,
            grader.seed,
            grader.sandbox.confinement,
            grader.private,
            language.get(),
        )
        tasks = (self._task(index, book.rows[index]) for index in stale)
        with closing(work_through(tasks, setup, max(1, min(jobs, len(stale))))) as finished:
            for done in progress(finished, len(stale)):
                self._keep(book.rows[done.index], done, made_from[done.index])

    def _task(self, index: int, row: Row) -> Task:
        results, submissions = {}, {}
        for level, mark in row.marks.items():
            if mark.answer and (result := self._store.result(mark.fingerprint)):
                results[level] = result
                # A classmate with the very same file may have just been graded.
                mark.summary = mark.summary or Summary.of(msgpack.decode(result, type=Result))
            elif mark.answer:
                submissions[level] = self._store.submission(mark.number)
        return Task(index, row, results, submissions)

    def _keep(self, row: Row, done: Done, made_from: str) -> None:
        for level, (summary, result) in done.results.items():
            row.marks[level].summary = summary
            self._store.save_result(row.marks[level].fingerprint, summary, result)
        self.graded += len(done.results)
        if done.fault:
            self.faults += 1
            row.concerns.append(_("the grader failed ({cause}); run it again", cause=done.fault))
            self._store.remove(row.page)
        else:
            self._store.write(row.page, done.page, made_from)

    def finish(self, book: Gradebook) -> Overview:
        store, overview, table = self._store, Overview(book), sheets.grades(book)
        index = Pages(self._grader.course).render(
            "index.html", book=book, overview=overview, course=self._grader.course
        )
        for name, content in zip(
            OUTPUTS, (sheets.as_csv(table), sheets.as_xlsx(table), index.encode()), strict=True
        ):
            store.write(name, content)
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
