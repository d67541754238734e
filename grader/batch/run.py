"""One run of `grader batch`: take the work in, grade what has changed, write the outputs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec import msgpack

from grader.api import Grader
from grader.batch.grade_students import Bundle, Marked, get_ready, mark_students
from grader.batch.importer import set_levels, take_in, usual_levels
from grader.batch.options import ClassOptions, amend
from grader.files import digest, remove_partial_files
from grader.gradebook import adjustments, spreadsheets
from grader.gradebook.class_statistics import Overview
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import result_key
from grader.gradebook.student_grades import LevelGrade, StudentGrades
from grader.i18n import Wording, _, phrase
from grader.jobs.pool import as_they_finish
from grader.jobs.worker import GraderConfig
from grader.lms.download import Download
from grader.lms.download_layouts import open_download
from grader.lms.roster import read_roster
from grader.render.html import Pages
from grader.similarity.class_search import review, text_reader
from grader.similarity.report import Similarity
from grader.store.database import FILE, Store, exclusive_lock, open_store, require_store
from grader.store.load_gradebook import anchored_book
from grader.store.output_files import OutputFiles

OUTPUTS = ("grades.csv", "grades.xlsx", "index.html")
_MOST_IN_A_JOB = 8
Progressing = Callable[[Iterable[Marked], int], Iterable[Marked]]


class Workers(NamedTuple):
    pool: Executor
    size: int


@contextmanager
def open_batch(
    grader: Grader,
    path: Path | None,
    out: Path,
    request: ClassOptions,
    workers: Workers,
    require_sandbox: Callable[[], None],
) -> Iterator["Batch"]:
    """Nothing is written until all that was given has been read, and the sandbox is proven.

    With no download at `path`, what is in the ledger is brought up to date.
    """
    roster = read_roster(request.roster) if request.roster else None
    request = request.for_course(grader.course)
    ours = {out, (request.roster or out).resolve()}
    download = open_download(path, grader.course, ours) if path else None
    if not download:
        require_store(out)
    elif not (out / FILE).exists():  # All is yet to grade: load while we read.
        grader.reference.warm()
        for _worker in range(min(workers.size, len(download.uploads))):
            workers.pool.submit(get_ready, GraderConfig.of(grader))
    require_sandbox()
    with exclusive_lock(out, "batch"), open_store(out, create=bool(path)) as ledger:
        batch = Batch(grader, ledger, workers)
        with ledger.transaction():
            due = ledger.settings().policy.due
            ledger.save_settings(amend(ledger.settings(), request, roster, is_new_work=bool(path)))
            batch.take_in(path, download)
        if due not in (None, batch.book.settings.policy.due):
            batch.book.advice.append(
                phrase(
                    "The deadline has moved from {old}, for every level here. Give each "
                    "assignment an --out of its own.",
                    old=f"{due:%Y-%m-%d %H:%M}",
                )
            )
        grader.close()  # The workers have processes of their own.
        yield batch


class Batch:
    book: Gradebook

    def __init__(self, grader: Grader, ledger: Store, workers: Workers) -> None:
        self._grader, self._ledger, self._outputs = grader, ledger, OutputFiles(ledger)
        self._pool, self._jobs = workers
        self._pages = Pages(grader.course.root)
        self.unchanged = self.faults = 0
        self.similarity = Similarity({})
        self.layout = _("no new download")
        for name in OUTPUTS:
            self._outputs.require_ours(name)
        remove_partial_files(ledger.folder)
        self._adjustments, self._adjustments_digest = adjustments.current(
            ledger.folder, grader.course.names
        )

    def take_in(self, path: Path | None, download: Download | None) -> None:
        ledger, seen, concerns = self._ledger, self._ledger.last_number(), list[Wording]()
        if path and download:
            concerns, self.layout = take_in(self._grader, ledger, path, download), download.layout
        else:
            set_levels(self._grader, ledger, usual_levels(self._grader.course, ledger.settings()))
        self.book = anchored_book(ledger, self._adjustments, seen)
        self.book.concerns += concerns

    def grade(self, progress: Progressing) -> None:
        """Grade each student whose page is out of date, and write that page."""
        book, recipe, outputs = self.book, GraderConfig.of(self._grader), self._outputs
        self._style, written = self._pages.fingerprint(), outputs.written()
        self.unchanged = sum(bool(m.summary) for row in book.rows for m in row.marks.values())
        stale = [
            place
            for place, row in enumerate(book.rows)
            if written.get(row.page) != self._made_from(row)
            or not (outputs.folder / row.page).exists()
            or any(not _has_result(m, a.code) for _level, m, a in book.contenders([row]))
        ]
        # Several to a job where there are many, but never so few jobs that a core stands idle.
        size = max(1, min(_MOST_IN_A_JOB, len(stale) // (16 * self._jobs)))
        places = (stale[start : start + size] for start in range(0, len(stale), size))
        bundles = ([self._bundle(recipe, place) for place in some] for some in places)
        marked = as_they_finish(self._pool, mark_students, bundles, 2 * self._jobs)
        deque(progress(chain.from_iterable(map(self._keep, marked)), len(stale)), maxlen=0)

    def _made_from(self, row: StudentGrades) -> str:
        marks = [
            (m.policy, m.attempts, m.adjustments, m.maybe, m.dispute) for m in row.marks.values()
        ]
        shown = [row.person, self.book.settings.levels, marks, row.adjustments, row.left_out]
        return digest(self._style, msgpack.encode(shown))

    def _bundle(self, recipe: GraderConfig, place: int) -> Bundle:
        book, ledger, row = self.book, self._ledger, self.book.rows[place]
        results, submissions = {}, {}
        for level, mark, attempt in book.contenders([row]):
            fingerprint, key = book.fingerprint(level, attempt), (level, attempt.code)
            if not (stored := ledger.result(fingerprint)):
                submissions[key] = ledger.submission(attempt.code)
                continue
            results[key] = stored
            if summary := ledger.summary(fingerprint):  # A classmate's same file may be just done.
                mark.summaries[attempt.code] = summary
        return Bundle(recipe, book.settings.seed, place, row, results, submissions)

    def _keep(self, marked: list[Marked]) -> list[Marked]:
        with self._ledger.transaction():
            for done in marked:
                self._enter(self.book.rows[done.place], done)
        rows = [(self.book.rows[done.place], done.page) for done in marked if not done.fault]
        self._outputs.write_all([(row.page, page, self._made_from(row)) for row, page in rows])
        return marked

    def _enter(self, row: StudentGrades, done: Marked) -> None:
        for (level, code), (summary, result) in done.results.items():
            key = result_key(self.book.settings.levels[level], code)
            row.marks[level].summaries[code] = self._ledger.save_result(key, summary, result)
        for mark in row.marks.values():
            mark.settle()
        if done.fault:
            self.faults += 1
            row.concerns.append(
                phrase("the grader failed ({cause}); run it again", cause=done.fault)
            )
            self._outputs.remove(row.page)

    def compare(self) -> None:
        """Look for similar answers. Nothing that happens here costs a grade or the exit status."""
        outputs, read = self._outputs, text_reader(self._ledger)
        try:
            self.similarity = review(
                self.book, self._ledger, self._pool, GraderConfig.of(self._grader), 2 * self._jobs
            )
            for one in (one for one in self.similarity.clusters if outputs.is_ours(one.page)):
                page = self._pages.render("similar.html", cluster=one, text_of=read)
                outputs.write(one.page, page.encode())
        except Exception as error:
            self.book.advice.append(
                phrase("Answers could not be compared for likeness: {cause}", cause=str(error))
            )

    def finish(self) -> Overview:
        ledger, outputs, book = self._ledger, self._outputs, self.book
        overview, table = Overview(book), spreadsheets.grades(book)
        outputs.write("grades.csv", text := spreadsheets.as_csv(table))
        workbook = outputs.folder / "grades.xlsx"
        if outputs.written().get(workbook.name) != digest(text) or not workbook.exists():
            outputs.write(workbook.name, spreadsheets.as_xlsx(table), digest(text))
        context = {"book": book, "overview": overview, "course": self._grader.course}
        context["similarity"] = self.similarity
        outputs.write("index.html", self._pages.render("index.html", **context).encode())
        with ledger.transaction():
            current = {row.page for row in book.rows} | {c.page for c in self.similarity.clusters}
            for name in outputs.written().keys() - current:
                if name.startswith(("reports/", "similar/")):
                    outputs.remove(name)
            exams = book.settings.levels
            live = [attempt for attempt in ledger.attempts() if attempt.level in exams]
            ledger.keep_results(book.fingerprint(attempt.level, attempt) for attempt in live)
            settings = ledger.settings()
            settings.finished_with = self._adjustments_digest
            ledger.save_settings(settings)
        return overview


def _has_result(mark: LevelGrade, code: str) -> bool:
    """Work that could not be graded is tried again: a package may have been installed since."""
    return code in mark.summaries and not mark.summaries[code].problem
