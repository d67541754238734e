"""The Python API: `grade` for one file, and `Grader` for many."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from grader.course import PRACTICE_SEED
from grader.course.data_files import DataFiles
from grader.course.folders import Course, Level
from grader.course.package_loader import CoursePackage
from grader.files import MB
from grader.sandbox.guess_preloads import libraries_to_preload
from grader.sandbox.launcher import Confinement, Sandbox

if TYPE_CHECKING:
    from grader.author import Data, Limits
    from grader.course.load_declarations import Declaration
    from grader.course.prepared_level import PreparedLevel
    from grader.course.reference_runner import ReferenceRunner
    from grader.grading.result import Result
    from grader.remote.host_reuse import ProxyHostCache
    from grader.submission.reading import Submission


class Grader:
    """Grades files on one course, and keeps its sandbox ready between them.

    Each thread needs a grader of its own. Students' code cannot read the `private_paths`, nor the
    course's `reference/`.

    Most imports are inside the methods. So NumPy is imported on first use, and a sandbox that was
    started before then loads at the same time.
    """

    def __init__(
        self,
        course: Path | str | None = None,
        *,
        data: Path | str | None = None,
        seed: int = PRACTICE_SEED,
        confinement: Confinement = "preferred",
        private_paths: Iterable[Path] = (),
    ) -> None:
        self.course = Course(course)
        self.private_paths = tuple(private_paths)
        self.data_folder = Path(data) if data else None
        self.data_files = DataFiles(self.course.root / "data", self.data_folder)
        self._unreadable_paths = list(self.private_paths)
        if not any(map(self.course.reference_folder.is_relative_to, self.private_paths)):
            self._unreadable_paths.insert(0, self.course.reference_folder)
        self.sandbox = Sandbox(confinement, self._unreadable_paths, self.data_files.linked)
        # A running sandbox may read these exact files, but not a new file that has the same path.
        linked_files = {path: Path(path).stat().st_ino for path in self.data_files.linked.values()}
        self._sandbox_settings = (
            confinement,
            set(self._unreadable_paths),
            self.data_files.linked,
            linked_files,
        )
        self._seed = seed
        self._package = CoursePackage(self.course.root)
        self._declarations: dict[Level, Declaration] = {}
        self._prepared_levels: dict[tuple[Level, int, Limits, bool], PreparedLevel] = {}
        # These two are made on first use.
        self._proxy_hosts: ProxyHostCache | None = None
        self._reference_runner: ReferenceRunner | None = None

    def grade(self, level: str, file: Path | str) -> Result:
        """Grade a file, or a folder of a level's files, on the level with this name.

        Raise GraderError if the file could not be graded. A wrong answer is an ordinary Result.
        """
        prepared = self.prepare(self.course.level(level))
        return self.grade_submission(prepared, self.read(file, prepared.level))

    def read(self, file: Path | str, level: Level | None = None) -> Submission:
        """Read a submission from a file, with the modules that it imports or its level needs."""
        from grader.course.level_submissions import read_for_level
        from grader.submission.reading import read_submission

        if level:
            return read_for_level(level, Path(file))
        return read_submission(Path(file), exclude=self.course.reference_folder)

    def grade_submission(
        self,
        prepared: PreparedLevel,
        submission: Submission,
        *,
        with_diagnosis: bool = True,
        with_line_search: bool = True,
        abort_if_slow: bool = False,
    ) -> Result:
        """Grade a submission that has been read already.

        With `abort_if_slow`, slow code raises TooSlow. Without `with_line_search`, the search for
        the faulty line is left pending.
        """
        from grader.pipeline import grade, search_for_faulty_lines

        result = grade(
            prepared, submission, with_diagnosis=with_diagnosis, abort_if_slow=abort_if_slow
        )
        if with_line_search:
            return search_for_faulty_lines(prepared, submission, result)
        return result

    def preload_libraries_for(self, code: str) -> None:
        """Have the sandbox start loading the libraries that this code seems to need."""
        self.sandbox.start_host(libraries_to_preload(code, self.course.libraries.modules))

    def preload_libraries_for_file(self, file: Path) -> None:
        """Have the sandbox load its libraries while we load ours. A wrong guess only costs time."""
        if file.is_file():
            with file.open("rb") as stream:
                self.preload_libraries_for(stream.read(MB).decode("latin-1"))

    def prepare(
        self,
        level: Level,
        seed: int | None = None,
        limits: Limits | None = None,
        *,
        public_only: bool = False,
    ) -> PreparedLevel:
        """Return the level ready to grade, by default under our seed and its own limits."""
        from grader.course.prepared_level import PreparedLevel

        declaration = self.declaration(level)
        if seed is None:
            seed = self._seed
        limits = limits or declaration.limits

        key = (level, seed, limits, public_only)
        if key not in self._prepared_levels:
            self._prepared_levels[key] = PreparedLevel(
                declaration,
                seed,
                limits,
                self.reference_runner,
                self.data_files,
                self._get_proxy_hosts(),
                public_only=public_only,
            )
        return self._prepared_levels[key]

    def declaration(self, level: Level) -> Declaration:
        """Return what the level's `level.py` declares. The file is run only once."""
        from grader.course.load_declarations import Declaration

        if level not in self._declarations:
            # Report a missing library before the level's own code fails to import it.
            _ = self.course.libraries
            self._declarations[level] = Declaration(level, self.data, self._package)
        return self._declarations[level]

    @cached_property
    def required_names_by_level(self) -> dict[str, list[str]]:
        """The names that an answer must define, by the name of each level."""
        return {level.name: self.declaration(level).required_names for level in self.course.levels}

    @cached_property
    def data(self) -> Data:
        """The course's data files, in the form that a level's `cases` function is given."""
        from grader.author import Data

        return Data(self.data_files)

    def _get_proxy_hosts(self) -> ProxyHostCache:
        """Return the cache of test processes, which all levels share."""
        if self._proxy_hosts is None:
            from grader.remote.host_reuse import ProxyHostCache

            self._proxy_hosts = ProxyHostCache(self.sandbox)
        return self._proxy_hosts

    @property
    def reference_runner(self) -> ReferenceRunner:
        """The runner of the course's solutions, which all levels share."""
        if self._reference_runner is None:
            from grader.course.reference_runner import ReferenceRunner

            # The tests need their own sandbox, since a fork server has only one child at a time.
            confinement = self.sandbox.confinement
            test_sandbox = Sandbox(confinement, self._unreadable_paths, self.data_files.linked)
            cache_salt = self.course.libraries.versions + self.data.fingerprint
            self._reference_runner = ReferenceRunner(test_sandbox, cache_salt)
        return self._reference_runner

    def take_over_from(self, other: Grader) -> None:
        """Close another grader, but keep its running sandbox if ours would be the same."""
        if self._sandbox_settings == other._sandbox_settings and not self._proxy_hosts:
            running = other.sandbox
            other.sandbox = self.sandbox
            self.sandbox = running
        other.close()

    def close(self) -> None:
        """Stop every process. They start again if more is graded."""
        if self._proxy_hosts:
            self._proxy_hosts.close()
        self.sandbox.close()
        self._package.close()
        if self._reference_runner:
            self._reference_runner.close()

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
    """Grade one file. To grade several files, a `Grader` is quicker."""
    with Grader(course, data=data, confinement=confinement) as grader:
        with suppress(OSError):  # Grading reads the file again, and says what is wrong with it.
            grader.preload_libraries_for_file(Path(file))
        return grader.grade(level, file)
