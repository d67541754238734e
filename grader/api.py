"""The Python API."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from grader.course import PRACTICE_SEED
from grader.course.data_files import DataFiles
from grader.course.folders import Course, Level
from grader.course.package_loader import CoursePackage
from grader.sandbox.launcher import Confinement, Sandbox, preloads

if TYPE_CHECKING:
    from grader.author import Data, Limits
    from grader.course.declaration import Declaration
    from grader.course.prepared_level import PreparedLevel
    from grader.course.reference_runner import ReferenceRunner
    from grader.grading.result import Result
    from grader.remote.host_reuse import ProxyHostCache
    from grader.submission.reading import Submission


class Grader:
    """Grades files on one course, keeping its sandbox warm between them. One for each thread.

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
        self.private = tuple(private)
        self.data_folder = Path(data) if data else None
        self.files = DataFiles(self.course.root / "data", self.data_folder)
        self._hidden = [self.course.reference, *self.private]
        self.sandbox = Sandbox(confinement, self._hidden, self.files.linked)
        self._seed = seed
        self._package = CoursePackage(self.course.root)
        self._declarations: dict[Level, Declaration] = {}
        self._exams: dict[tuple[Level, int, Limits], PreparedLevel] = {}

    def grade(self, level: str, file: Path | str) -> Result:
        """Raises GraderError if the file could not be graded. A bad answer is just a Result."""
        return self.grade_submission(self.exam(self.course.level(level)), self.read(file))

    def read(self, file: Path | str) -> Submission:
        from grader.submission.reading import read_submission

        return read_submission(Path(file), leave_out=self.course.reference)

    def grade_submission(
        self,
        exam: PreparedLevel,
        submission: Submission,
        *,
        explained: bool = True,
        abort_if_slow: bool = False,
    ) -> Result:
        from grader.pipeline import grade

        return grade(exam, submission, explained=explained, abort_if_slow=abort_if_slow)

    def warm_for(self, code: str) -> None:
        """Have the sandbox start loading what this code seems to need."""
        self.sandbox.warm(preloads(code, self.course.libraries.modules))

    def exam(
        self, level: Level, seed: int | None = None, limits: Limits | None = None
    ) -> PreparedLevel:
        """By default, under this grader's seed and the level's own limits."""
        from grader.course.prepared_level import PreparedLevel

        declared = self.declaration(level)
        key = level, self._seed if seed is None else seed, limits or declared.limits
        if key not in self._exams:
            self._exams[key] = PreparedLevel(
                declared, *key[1:], self.reference, self.files, self._proxy_hosts
            )
        return self._exams[key]

    def declaration(self, level: Level) -> Declaration:
        from grader.course.declaration import Declaration

        if level not in self._declarations:
            _ = self.course.libraries  # Before a level's own import can fail for want of one.
            self._declarations[level] = Declaration(level, self.data, self._package)
        return self._declarations[level]

    @cached_property
    def needs(self) -> dict[str, list[str]]:
        """The names that each level asks for."""
        return {level.name: self.declaration(level).needs for level in self.course.levels}

    @cached_property
    def data(self) -> Data:
        from grader.author import Data

        return Data(self.files)

    @cached_property
    def _proxy_hosts(self) -> ProxyHostCache:
        from grader.remote.host_reuse import ProxyHostCache

        return ProxyHostCache(self.sandbox)

    @cached_property
    def reference(self) -> ReferenceRunner:
        from grader.course.reference_runner import ReferenceRunner

        # A sandbox of its own, since a fork server has only one child at a time.
        test_sandbox = Sandbox(self.sandbox.confinement, self._hidden, self.files.linked)
        return ReferenceRunner(test_sandbox, self.course.libraries.versions + self.data.fingerprint)

    def close(self) -> None:
        """Stop every process. They start again if more is graded."""
        if "_proxy_hosts" in vars(self):
            self._proxy_hosts.close()
        self.sandbox.close()
        self._package.close()
        if "reference" in vars(self):
            self.reference.close()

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
