"""Run a notebook in the student's process, for test cells that run in the test process."""

from typing import Any

from grader.remote.cell_tests.file_format import TestCell
from grader.remote.cell_tests.shared_names import Checkpoint, SharedNames
from grader.remote.student_process import notebook_requests
from grader.remote.test_process.remote_submission import RemoteSubmission
from grader.runtime import seeding
from grader.runtime.notebook_cells import TestPlaces

# The files in this process's folder that a notebook has written. The tests get only those that the
# solution writes too.
_written_files: set[str] = set()


class RemoteNotebook:
    """The `Notebook` of the test process. `words` are those of the tests' code."""

    def __init__(self, submission: RemoteSubmission, places: TestPlaces, words: set[str]) -> None:
        self._submission = submission
        self._operations = submission.allowed_operations
        self._words = sorted(words)
        self._calls_at_last_sync = -1
        self._remove_files_of_last_run()

        self._control("start", places)
        seeding.pause()
        names = self._control("names")
        for kind in ("mentioned", "assigned", "global"):
            for name in words.intersection(names[kind]):
                self._operations.learn(f"{kind} {name}")
        self._names = SharedNames(submission, words.intersection(names["mentioned"]))
        # How each hidden test began, by its number.
        self._beginnings: dict[int, Checkpoint] = {}

    def _control(self, method: str, *arguments: Any) -> Any:
        return self._submission.call(notebook_requests.control, method, *arguments)

    def scope_for(self, cell: TestCell, *, is_hidden: bool) -> dict[str, Any]:
        """Run the notebook up to a cell's place, and return the cell's global variables."""
        if cell.helpers:
            return self._names.scope_for_helpers()

        self._control("run_up_to", cell.at)
        if self._operations.is_learning:
            for name, origin in self._control("import_origins", self._words).items():
                self._operations.learn(f"{name} from {origin}")
        self._names.begin_cell(is_hidden=is_hidden, is_isolated=cell.isolated)
        if is_hidden:
            self._control("save_names", str(cell.number))
            self._beginnings[cell.number] = self._names.checkpoint()
        return self._names

    def scope_to_repeat(self, cell: TestCell) -> dict[str, Any] | None:
        """Return a cell's global variables as they were, if it took only functions from them.

        Any other value may have been changed in place since.
        """
        if cell.number not in self._beginnings or cell.requires:
            return None
        checkpoint = self._beginnings[cell.number]
        if checkpoint.has_read_data and self._operations.is_learning:
            return None
        self._control("restore_names", str(cell.number))
        self._names.go_back_to(checkpoint)
        return self._names

    def before_statement(self) -> None:
        """Bring the tests' files up to date with those that the notebook has written."""
        log = self._submission.log
        wanted = None if self._operations.is_learning else self._operations.endings_after("writes ")
        if wanted == [] or log.call_count == self._calls_at_last_sync:
            return
        work_dir = self._submission.work_dir
        for name, content in self._control("changed_files", wanted).items():
            if name.startswith("tmp/") or work_dir.is_private(name):
                continue
            if self._operations.allows(f"writes {name}"):
                log.doubt("file")
                self._write_file(name, content)
        self._calls_at_last_sync = log.call_count

    def _remove_files_of_last_run(self) -> None:
        """Put back the files that the last submission wrote, since this process may be reused."""
        files = self._submission.work_dir.files
        for name in list(_written_files):
            original = files.get(name, files.get(name.removeprefix("data/")))
            self._write_file(name, original)
        _written_files.clear()

    def _write_file(self, name: str, content: bytes | None) -> None:
        _written_files.add(name)
        path = self._submission.work_dir.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if content is not None:
            path.write_bytes(content)

    def explained(self, error: NameError) -> BaseException:
        """Return the error, after noting why the notebook lacks the name."""
        failure = self._names.missing.get(error.name or "")
        if failure and not self._submission.failures.is_from_student(error):
            self._submission.failures.note_raised(error, failure)
        return error

    def forget_failure(self) -> None:
        """Keep the failure of a cell that is not being graded from failing the one that is."""
        self._submission.begin_test()
