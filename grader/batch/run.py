"""One run of `grader batch`: import the work, grade what has changed, and write the outputs."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import msgpack

from grader.api import Grader
from grader.batch.apply_options import ClassOptions, apply_options
from grader.batch.grade_students import GradedStudent, StudentJob, grade_students, warm_up_worker
from grader.batch.importer import default_levels, import_download, set_levels
from grader.digests import digest
from grader.files import remove_partial_files
from grader.gradebook import adjustments, spreadsheets
from grader.gradebook.class_statistics import ClassStatistics
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import result_key
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import Phrase, Wording, _, phrase
from grader.jobs.pool import map_unordered
from grader.jobs.worker import GraderConfig
from grader.lms.download_records import Download
from grader.lms.open_download import open_download
from grader.lms.roster import read_roster
from grader.logs import get_logger
from grader.render.html import PageRenderer
from grader.similarity.class_search import code_reader, search_class
from grader.similarity.report import SimilarityReport
from grader.store.database import STORE_FILE, Store, open_store, require_store
from grader.store.load_gradebook import load_gradebook
from grader.store.locks import exclusive_lock
from grader.store.output_files import OutputFiles

logger = get_logger(__name__)

_CLASS_OUTPUTS = ("grades.csv", "grades.xlsx", "index.html")
# In a large class, one call to a worker grades several students. But there are always enough
# calls that no worker stands idle.
_MAX_STUDENTS_PER_CALL = 8
_MIN_CALLS_PER_WORKER = 16
_CALLS_IN_FLIGHT_PER_WORKER = 2
# A function that takes the students as they are graded, and their number, and passes them on.
ShowProgress = Callable[[Iterable[GradedStudent], int], Iterable[GradedStudent]]


class Workers(NamedTuple):
    """A pool of workers, and how many it has."""

    pool: Executor
    size: int


@contextmanager
def open_batch(
    grader: Grader,
    path: Path | None,
    out: Path,
    options: ClassOptions,
    workers: Workers,
    require_sandbox: Callable[[], None],
) -> Iterator["Batch"]:
    """Import the download at `path` into the results folder `out`, and yield the batch.

    Nothing is written until every input has been read and the sandbox is verified. With no `path`,
    the batch brings what is in the store up to date.
    """
    roster = read_roster(options.roster) if options.roster else None
    options = options.with_exact_level_names(grader.course)
    not_submissions = {out, (options.roster or out).resolve()}
    download = open_download(path, grader.course, not_submissions) if path else None

    if not download:
        require_store(out)
    elif not (out / STORE_FILE).exists():
        # Everything has yet to be graded, so the workers load while the files are imported.
        grader.reference_runner.warm()
        for _worker in range(min(workers.size, len(download.uploads))):
            workers.pool.submit(warm_up_worker, GraderConfig.from_grader(grader))
    require_sandbox()

    with exclusive_lock(out, "batch"), open_store(out, create=bool(path)) as store:
        batch = Batch(grader, store, workers)
        with store.transaction():
            settings = store.settings()
            old_deadline = settings.policy.due
            store.save_settings(apply_options(settings, options, roster, is_new_work=bool(path)))
            batch.load(path, download)
        if old_deadline and old_deadline != batch.gradebook.settings.policy.due:
            batch.gradebook.advice.append(_deadline_has_moved(old_deadline))
        grader.close()  # The workers have processes of their own.
        yield batch


class Batch:
    """The steps of a batch, in order: `load`, `grade`, `find_similar_answers` and `finish`."""

    # `load` sets this.
    gradebook: Gradebook

    def __init__(self, grader: Grader, store: Store, workers: Workers) -> None:
        self._grader = grader
        self._store = store
        self._workers = workers
        self._max_in_flight = _CALLS_IN_FLIGHT_PER_WORKER * workers.size
        self._outputs = OutputFiles(store)
        self._pages = PageRenderer(grader.course.root)
        # How many grades had a stored result already.
        self.unchanged_count = 0
        # How many students could not be graded, through an error of the grader's own.
        self.fault_count = 0
        self.similarity = SimilarityReport({})
        self.layout = _("no new download")

        for name in _CLASS_OUTPUTS:
            self._outputs.require_may_overwrite(name)
        remove_partial_files(store.folder)
        self._adjustments, self._adjustments_digest = adjustments.load_adjustments(
            store.folder, grader.course.level_names
        )

    def load(self, path: Path | None, download: Download | None) -> None:
        """Import the download, if there is one, and build the gradebook."""
        store = self._store
        last_seen_attempt = store.last_attempt_number()
        warnings: list[Wording] = []
        if path and download:
            warnings = import_download(self._grader, store, path, download)
            self.layout = download.layout
        else:
            set_levels(self._grader, store, default_levels(self._grader.course, store.settings()))
        self.gradebook = load_gradebook(store, self._adjustments, last_seen_attempt)
        self.gradebook.concerns += warnings

    def grade(self, show_progress: ShowProgress) -> None:
        """Grade each student whose page is out of date, and write that page."""
        config = GraderConfig.from_grader(self._grader)
        self._templates_fingerprint = self._pages.fingerprint()
        written = self._outputs.written()

        outdated = []
        self.unchanged_count = 0
        for index, student in enumerate(self.gradebook.rows):
            self.unchanged_count += sum(bool(grade.summary) for grade in student.marks.values())
            if not self._has_current_page(student, written) or _lacks_a_result(student):
                outdated.append(index)

        for _student in show_progress(self._grade_in_workers(config, outdated), len(outdated)):
            pass  # The iterator does the work.

    def _has_current_page(self, student: StudentGrades, written: dict[str, str]) -> bool:
        if written.get(student.page) != self._page_inputs_digest(student):
            return False
        return (self._outputs.folder / student.page).exists()

    def _page_inputs_digest(self, student: StudentGrades) -> str:
        """Return a digest of everything that a student's page is made from."""
        grades = [
            (
                grade.policy,
                grade.attempts,
                grade.adjustments,
                grade.absence_doubt,
                grade.ambiguous_adjustment,
            )
            for grade in student.marks.values()
        ]
        levels = self.gradebook.settings.levels
        inputs = [student.person, levels, grades, student.adjustments, student.left_out]
        return digest(self._templates_fingerprint, msgpack.encode(inputs))

    def _grade_in_workers(
        self, config: GraderConfig, student_indexes: list[int]
    ) -> Iterator[GradedStudent]:
        """Grade these students, and yield each one after their results and page are saved."""
        calls = self._jobs_by_call(config, student_indexes)
        pool = self._workers.pool
        for graded_students in map_unordered(pool, grade_students, calls, self._max_in_flight):
            self._save(graded_students)
            yield from graded_students

    def _jobs_by_call(
        self, config: GraderConfig, student_indexes: list[int]
    ) -> Iterator[list[StudentJob]]:
        """Yield the jobs for each call to a worker. They are read from the store when needed."""
        per_call = len(student_indexes) // (_MIN_CALLS_PER_WORKER * self._workers.size)
        per_call = max(1, min(_MAX_STUDENTS_PER_CALL, per_call))
        for start in range(0, len(student_indexes), per_call):
            indexes = student_indexes[start : start + per_call]
            yield [self._job_for(config, index) for index in indexes]

    def _job_for(self, config: GraderConfig, student_index: int) -> StudentJob:
        student = self.gradebook.rows[student_index]
        stored_results = {}
        submissions = {}
        for level, grade, attempt in self.gradebook.attempts_to_grade([student]):
            key = self.gradebook.result_key(level, attempt)
            stored_result = self._store.encoded_result(key)
            if not stored_result:
                submissions[level, attempt.code] = self._store.encoded_submission(attempt.code)
                continue
            stored_results[level, attempt.code] = stored_result
            # A classmate's identical file may have been graded since the gradebook was built.
            summary = self._store.summary(key)
            if summary:
                grade.summaries[attempt.code] = summary

        return StudentJob(
            config=config,
            seed=self.gradebook.settings.seed,
            student_index=student_index,
            student=student,
            stored_results=stored_results,
            submissions=submissions,
        )

    def _save(self, graded_students: list[GradedStudent]) -> None:
        """Store the students' new results, and then write their pages."""
        with self._store.transaction():
            for graded in graded_students:
                self._save_results(graded)

        pages = []
        for graded in graded_students:
            if not graded.fault:
                student = self.gradebook.rows[graded.student_index]
                pages.append((student.page, graded.page, self._page_inputs_digest(student)))
        self._outputs.write_all(pages)

    def _save_results(self, graded: GradedStudent) -> None:
        """Store a student's new results and update their grades. A fault removes their old page."""
        student = self.gradebook.rows[graded.student_index]
        for (level, files_hash), (summary, result) in graded.new_results.items():
            key = result_key(self.gradebook.settings.levels[level], files_hash)
            shared_summary = self._store.save_result(key, summary, result)
            student.marks[level].summaries[files_hash] = shared_summary
        student.settle()

        if graded.fault:
            self.fault_count += 1
            student.warnings.append(
                phrase("the grader failed ({cause}); run it again", cause=graded.fault)
            )
            self._outputs.remove(student.page)

    def find_similar_answers(self) -> None:
        """Look for similar answers. A failure here changes no grade, nor the exit status."""
        read_text = code_reader(self._store)
        try:
            config = GraderConfig.from_grader(self._grader)
            self.similarity = search_class(
                self.gradebook, self._store, self._workers.pool, config, self._max_in_flight
            )
            for cluster in self.similarity.clusters:
                if self._outputs.may_overwrite(cluster.page):
                    page = self._pages.render("similar.html", cluster=cluster, text_of=read_text)
                    self._outputs.write(cluster.page, page.encode())
        except Exception as error:
            logger.exception("The search for similar answers failed")
            self.gradebook.advice.append(
                phrase("Answers could not be compared for likeness: {cause}", cause=str(error))
            )

    def finish(self) -> ClassStatistics:
        """Write the class's outputs, record the batch as finished, and return its statistics."""
        overview = ClassStatistics(self.gradebook)
        self._write_spreadsheets()
        index_page = self._pages.render(
            "index.html",
            book=self.gradebook,
            overview=overview,
            course=self._grader.course,
            similarity=self.similarity,
        )
        self._outputs.write("index.html", index_page.encode())

        with self._store.transaction():
            self._remove_unused_pages()
            self._remove_unused_results()
            settings = self._store.settings()
            settings.applied_adjustments_digest = self._adjustments_digest
            self._store.save_settings(settings)
        return overview

    def _write_spreadsheets(self) -> None:
        """Write grades.csv, and write grades.xlsx unless it already has the same table."""
        outputs = self._outputs
        table = spreadsheets.grades_table(self.gradebook)
        csv_content = spreadsheets.as_csv(table)
        outputs.write("grades.csv", csv_content)

        table_digest = digest(csv_content)
        workbook = outputs.folder / "grades.xlsx"
        if outputs.written().get(workbook.name) != table_digest or not workbook.exists():
            outputs.write(workbook.name, spreadsheets.as_xlsx(table), table_digest)

    def _remove_unused_pages(self) -> None:
        in_use = {student.page for student in self.gradebook.rows}
        in_use.update(cluster.page for cluster in self.similarity.clusters)
        for name in self._outputs.written().keys() - in_use:
            if name.startswith(("reports/", "similar/")):
                self._outputs.remove(name)

    def _remove_unused_results(self) -> None:
        levels = self.gradebook.settings.levels
        attempts = [attempt for attempt in self._store.attempts() if attempt.level in levels]
        keys = [self.gradebook.result_key(attempt.level, attempt) for attempt in attempts]
        self._store.delete_results_except(keys)


def _lacks_a_result(student: StudentGrades) -> bool:
    """Say whether an attempt that needs a result has none.

    Work that could not be graded is tried again, because a package may have been installed since.
    """
    for _level, grade, attempt in Gradebook.attempts_to_grade([student]):
        summary = grade.summaries.get(attempt.code)
        if summary is None or summary.problem:
            return True
    return False


def _deadline_has_moved(old_deadline: datetime) -> Phrase:
    return phrase(
        "The deadline has moved from {old}, for every level here. Give each "
        "assignment an --out of its own.",
        old=f"{old_deadline:%Y-%m-%d %H:%M}",
    )
