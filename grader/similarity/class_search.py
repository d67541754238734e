"""Search a whole gradebook for similar answers. An unchanged level's result is reused."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext

from msgspec import json

from grader.gradebook import dates
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Assignment, Attempt, Student
from grader.gradebook.spreadsheets import as_csv
from grader.jobs.worker import GraderConfig
from grader.similarity.level_search import LevelSearch, SearchResult, answers_to, search_key
from grader.similarity.report import CSV_FILE, SimilarityReport
from grader.similarity.sketch_jobs import stored_code
from grader.store.load_grades import GradeLoader
from grader.store.output_files import OutputFiles
from grader.store.tables import Store


def search_class(
    gradebook: Gradebook,
    store: Store,
    pool: Executor,
    configs: Mapping[str, GraderConfig],
    max_in_flight: int,
    lock: AbstractContextManager[object] | None = None,
) -> SimilarityReport:
    """Find the similar answers on each level. Write similar.csv, unless the teacher has edited it.

    `configs` has one for each level, because assignments may have different versions of a course.
    If the store is shared with other threads, pass the `lock` to hold during each use of it.
    """
    store_lock = lock or nullcontext()
    started = dates.now()
    class_size = len(gradebook.rows)
    levels = {}
    for assignment in gradebook.assignments:
        history = _History(store, assignment, store_lock)
        for level in assignment.levels:
            answers = answers_to(gradebook, level)
            key = search_key(assignment, level, answers, class_size)
            with store_lock:
                saved = store.results.similarity_search(key)

            if saved:
                result = json.decode(saved, type=SearchResult)
            else:
                search = LevelSearch(pool, configs[level], level, history, max_in_flight)
                result = search.run(answers, class_size)
                with store_lock:
                    store.results.save_similarity_search(level, key, json.encode(result))

            levels[level] = (answers, result)

    similarity = SimilarityReport(levels, compared_at=started)
    with store_lock:
        outputs = OutputFiles(store)
        if outputs.may_overwrite(CSV_FILE):
            outputs.write(CSV_FILE, as_csv(similarity.table()))
    return similarity


def code_reader(store: Store) -> Callable[[str], str]:
    """Return a function that gives the code of a stored submission, from its files' hash."""
    return lambda files_hash: stored_code(store.attempts.encoded_submission(files_hash))


class _History:
    """Students' attempts on one assignment, which a gradebook does not keep.

    They are read only for the few students who are in a pair.
    """

    def __init__(
        self, store: Store, assignment: Assignment, lock: AbstractContextManager[object]
    ) -> None:
        self._store = store
        self._assignment = assignment
        self._loader = GradeLoader(store, [assignment])
        self._lock = lock
        self._attempts_by_student: dict[int, list[Attempt]] = {}

    def teams(self, student: Student) -> set[str]:
        """Return the teams in which a student has made an attempt, at any of the levels."""
        return {attempt.team for attempt in self._attempts(student) if attempt.team}

    def submission(self, files_hash: str) -> bytes:
        """Return the stored submission that has this hash of its files."""
        with self._lock:
            return self._store.attempts.encoded_submission(files_hash)

    def attempts(self, student: Student, level: str) -> list[Attempt]:
        """Return a student's attempts that may answer a level, with those that they stopped."""
        with self._lock:
            stopped = self._store.attempts.stopped(student.id, self._assignment.id, level)
        return [one for one in self._attempts(student) if one.level in (level, "")] + stopped

    def _attempts(self, student: Student) -> list[Attempt]:
        if student.id not in self._attempts_by_student:
            with self._lock:
                self._attempts_by_student[student.id] = self._loader.records(student).attempts
        return self._attempts_by_student[student.id]
