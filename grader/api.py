"""The Python API."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from grader.course import Course, Level
from grader.sandbox.launch import Confinement, Sandbox

if TYPE_CHECKING:
    from grader.datafiles import Data
    from grader.declaration import Declaration
    from grader.exam import Exam
    from grader.result import Result
    from grader.submission import Submission
    from grader.trusted import ReferenceRunner

PRACTICE_SEED = 0


class Grader:
    """Grades files on one course, keeping its sandbox warm between them. Not for threads.

    NumPy is imported on first use, so that a sandbox warmed before then loads alongside it.
    """

    def __init__(
        self,
        course: Path | str | None = None,
        *,
        data: Path | str | None = None,
        seed: int = PRACTICE_SEED,
        confinement: Confinement = "preferred",
        private: Iterable[Path] = (),
    ) -> None:
        self.course = Course(course)
        self.seed = seed
        self.private = list(private)
        self.sandbox = Sandbox(confinement, [self.course.reference, *self.private])
        self.data_folder = Path(data) if data else None
        self._declarations: dict[str, Declaration] = {}
        self._exams: dict[tuple[str, int], Exam] = {}

    def grade(self, level: str, file: Path | str) -> Result:
        """Raises GraderError if the file could not be graded. A bad answer is just a Result."""
        return self.grade_submission(self.course.level(level), self.read(file))

    def read(self, file: Path | str) -> Submission:
        from grader.submission import read_submission

        return read_submission(Path(file), off_limits=self.course.reference)

    def grade_submission(self, level: Level, submission: Submission) -> Result:
        from grader.grading import grade

        return grade(self.exam(level), submission, self.sandbox)

    def exam(self, level: Level) -> Exam:
        from grader.exam import Exam

        key = level.name, self.seed
        if key not in self._exams:
            self._exams[key] = Exam(self.declaration(level), self.seed, self._reference)
        return self._exams[key]

    def declaration(self, level: Level) -> Declaration:
        from grader.declaration import Declaration

        if level.name not in self._declarations:
            self._declarations[level.name] = Declaration(level, self.data)
        return self._declarations[level.name]

    @cached_property
    def data(self) -> Data:
        from grader.datafiles import Data

        return Data(self.course.root / "data", self.data_folder)

    @cached_property
    def _reference(self) -> ReferenceRunner:
        from grader.trusted import ReferenceRunner

        return ReferenceRunner()

    def close(self) -> None:
        """Stop every process. They start again if more is graded."""
        self.sandbox.close()
        if "_reference" in vars(self):
            self._reference.close()

    def __enter__(self) -> Grader:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()


def grade(
    level: str,
    file: Path | str,
    *,
    course: Path | str | None = None,
    data: Path | str | None = None,
    confinement: Confinement = "preferred",
) -> Result:
    """Grade one file. For several, a `Grader` is quicker."""
    with Grader(course, data=data, confinement=confinement) as grader:
        return grader.grade(level, file)
