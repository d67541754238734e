"""The outputs of `grader batch`: the students' reports, the spreadsheets and the class's page."""

from collections.abc import Iterator, Mapping

from msgspec import msgpack, structs

from grader.batch.marking_files import write_marking_files
from grader.batch.render_reports import Report, ReportJob, render_reports
from grader.course.folders import Course
from grader.digests import digest
from grader.files import remove_partial_files
from grader.gradebook import spreadsheets
from grader.gradebook.attempt_policy import has_opened, withholds_results
from grader.gradebook.class_statistics import ClassStatistics
from grader.gradebook.gradebook import Gradebook, page_names
from grader.gradebook.released_marks import released_records
from grader.gradebook.student_grades import StudentGrades, grade_student
from grader.i18n import phrase
from grader.jobs.pool import map_unordered
from grader.jobs.worker import GraderConfig
from grader.logs import get_logger
from grader.render.html import PageRenderer
from grader.similarity.class_search import code_reader, search_class
from grader.similarity.report import SimilarityReport
from grader.store.load_grades import GradeLoader
from grader.store.locks import is_locked
from grader.store.output_files import OutputFiles
from grader.store.tables import Store
from grader.term.pending import Workers

logger = get_logger(__name__)

_CLASS_OUTPUTS = ("grades.csv", "grades.xlsx", "index.html")


def require_writable_outputs(store: Store) -> None:
    """Raise if the teacher has edited a file that a batch would overwrite."""
    for name in _CLASS_OUTPUTS:
        OutputFiles(store).require_may_overwrite(name)
    if not is_locked(store.folder, "server"):
        remove_partial_files(store.folder)


class BatchOutputs:
    """Writes a batch's files. The steps are `write_reports`, `find_similar_answers` and `finish`.

    `course` and `config` are those of the newest version of the course, whose templates are used.
    """

    # `write_reports` sets this.
    gradebook: Gradebook

    def __init__(
        self, store: Store, course: Course, config: GraderConfig, workers: Workers
    ) -> None:
        self._store = store
        self._course = course
        self._config = config
        self._workers = workers
        self._outputs = OutputFiles(store)
        self._pages = PageRenderer(course.root)
        self._loader = GradeLoader(store, store.assignments())
        # The students who met an error of the grader's own, by their pages, with its text.
        self.faults: dict[str, str] = {}
        self.similarity = SimilarityReport({})

    def write_reports(self) -> None:
        """Work out each student's grades, and write their report if it is out of date."""
        rows: list[StudentGrades] = []
        workers = self._workers
        calls = self._calls(rows)
        for reports in map_unordered(workers.pool, render_reports, calls, workers.max_in_flight):
            self._save(reports)

        for row in rows:
            if row.page in self.faults:
                self._outputs.remove(row.page)
                cause = self.faults[row.page]
                fault = phrase("the grader failed ({cause}); run it again", cause=cause)
                row.warnings.append(fault)
        self.gradebook = self._loader.gradebook(rows)

    def _calls(self, rows: list[StudentGrades]) -> Iterator[list[ReportJob]]:
        """Yield the jobs of each call to a worker, and add each student's grades to `rows`."""
        students = self._loader.students()
        pages = page_names(students)
        written = self._outputs.written()
        # A report is handed to its student, so it shows no more than their page on the server.
        opened = filter(has_opened, self._loader.assignments)
        shown = [assignment for assignment in opened if not withholds_results(assignment)]
        # No report shows the time of a download, so a new one leaves the others' reports alone.
        timeless = [structs.replace(assignment, downloaded_at=None) for assignment in shown]
        shared_inputs = digest(self._pages.fingerprint(), msgpack.encode(timeless))
        per_call = self._workers.tasks_per_call(len(students))

        jobs = []
        for student in students:
            records = self._loader.records(student)
            grades = grade_student(records, self._loader.assignments)
            grades.page = pages[student.id]
            rows.append(grades.without_history())
            released = released_records(records)
            made_from = digest(shared_inputs, msgpack.encode(released))
            is_current = written.get(grades.page) == made_from
            if self._note_fault(grades) or (is_current and self._exists(grades.page)):
                continue

            if shown != self._loader.assignments or released.overrides != records.overrides:
                grades = grade_student(released, shown)
                grades.page = pages[student.id]
            jobs.append(ReportJob(self._config, grades, self._results(grades), made_from))
            if len(jobs) == per_call:
                yield jobs
                jobs = []
        if jobs:
            yield jobs

    def _exists(self, page: str) -> bool:
        return (self._outputs.folder / page).exists()

    def _note_fault(self, student: StudentGrades) -> bool:
        """Record it if the grader failed on work that a student's grades need, and say if so."""
        for attempt in student.ungraded_attempts():
            summary = student.marks[attempt.level].summaries.get(attempt.files_hash)
            if summary:
                self.faults[student.page] = summary.grader_fault
        return student.page in self.faults

    def _results(self, student: StudentGrades) -> dict[str, bytes]:
        results = {}
        for level, grade in student.marks.items():
            if grade.attempt and grade.summary:
                version = grade.assignment.level_versions[level]
                results[level] = self._store.results.encoded(version, grade.attempt.files_hash)
        return results

    def _save(self, reports: list[Report]) -> None:
        files = []
        for report in reports:
            if report.fault:
                self.faults[report.page] = report.fault
            else:
                files.append((report.page, report.html, report.made_from))
        self._outputs.write_all(files)

    def find_similar_answers(self, configs: Mapping[str, GraderConfig]) -> None:
        """Look for similar answers. A failure here changes no grade, nor the exit status."""
        read_text = code_reader(self._store)
        workers = self._workers
        try:
            self.similarity = search_class(
                self.gradebook, self._store, workers.pool, configs, workers.max_in_flight
            )
            for cluster in self.similarity.clusters:
                if self._outputs.may_overwrite(cluster.page):
                    page = self._pages.render("similar.html", cluster=cluster, text_of=read_text)
                    self._outputs.write(cluster.page, page.encode())
        except Exception as error:
            logger.exception("The search for similar answers failed")
            self.gradebook.advice.append(
                phrase("The search for similar answers failed: {cause}", cause=str(error))
            )

    def finish(self) -> ClassStatistics:
        """Write the class's outputs, record the batch as finished, and return its statistics."""
        overview = ClassStatistics(self.gradebook)
        self._write_spreadsheets()
        write_marking_files(self._store, self.gradebook, self._pages)
        index_page = self._pages.render(
            "index.html",
            book=self.gradebook,
            overview=overview,
            course=self._course,
            similarity=self.similarity,
        )
        self._outputs.write("index.html", index_page.encode())

        with self._store.transaction():
            self._remove_unused_pages()
            settings = self._store.settings()
            settings.batch_is_unfinished = False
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
