"""Run a notebook in the student's process, for test cells that run in the test process."""

from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from grader.remote.cell_tests.notebook import Notebook
from grader.remote.student_process import notebook_requests
from grader.remote.test_process.proxies import is_instance, is_proxy, is_subclass
from grader.remote.test_process.remote_submission import RemoteSubmission
from grader.runtime import seeding
from grader.runtime.notebook_cells import TestPlaces
from grader.values import Failure

# The files in this process's folder that a notebook has written. The tests get only those that the
# solution writes too.
_written_files: set[str] = set()


def _type_of(obj: Any, *others: Any) -> Any:
    """Do `type`, so that it gives the class of a proxy's own object.

    A library's class is given as the tests import it, if the solution's object has that class too.
    """
    if not is_proxy(obj):
        return type(obj, *others)
    submission = obj._remote_submission
    origin = submission.call(notebook_requests.class_origin, obj)
    if origin and submission.allowed_operations.allows(f"class {origin}"):
        return resolve_name(origin)
    return submission.call(type, obj)


def _is_instance(obj: Any, classes: Any) -> bool:
    return is_instance(obj, type if classes is _type_of else classes)


class RemoteNotebook(Notebook):
    """The `Notebook` of the test process."""

    builtins = {"isinstance": _is_instance, "issubclass": is_subclass, "type": _type_of}

    def __init__(self, submission: RemoteSubmission, places: TestPlaces) -> None:
        self._submission = submission
        self.operations = submission.allowed_operations
        self._calls_at_last_sync = -1
        # The values that were read since the student's code last ran, and the call count then.
        self._cache: dict[str, Any] = {}
        self._cache_is_for = -1
        self._missing: dict[str, Failure] = {}

        self._remove_files_of_last_run()
        self.control("start", places)
        seeding.pause()

    def control(self, method: str, *arguments: Any) -> Any:
        """Call a method of the run that takes and gives none of the student's values."""
        return self._submission.call(notebook_requests.control, method, *arguments)

    def change(self, method: str, *arguments: Any) -> Any:
        """Call the run's `write` or `delete`. A value that cannot be sent is only a doubt."""
        try:
            return self._submission.call(notebook_requests.change, method, *arguments)
        except Exception:  # noqa: BLE001 (Pickling can raise anything.)
            self.doubt()
            return None

    def read(self, name: str) -> Any:
        """Return the value of a name, or raise KeyError."""
        log = self._submission.log
        if self._cache_is_for != log.call_count:
            self._cache = {}
        if name not in self._cache:
            try:
                self._cache[name] = self._submission.call(notebook_requests.read, name)
            except Exception:  # noqa: BLE001 (`explained` gives the reason.)
                self._missing[name] = self._submission.failures.latest_failure()
                raise KeyError(name) from None
            self._cache_is_for = log.call_count
        return self._cache[name]

    def import_module(self, name: str) -> Any:
        """Return a proxy for a module of the student's process."""
        return self._submission.call(import_module, name)

    def explained(self, error: NameError) -> BaseException:
        """Return the error, after noting why the notebook lacks the name."""
        failure = self._missing.get(error.name or "")
        if failure and not self._submission.failures.is_from_student(error):
            self._submission.failures.note_raised(error, failure)
        return error

    def doubt(self) -> None:
        """Note that plain pytest could give the present test another verdict."""
        self._submission.log.doubt("copy")

    def forget_failure(self) -> None:
        """Keep the failure of a cell that is not being graded from failing the one that is."""
        self._submission.begin_test()

    def forget_values(self) -> None:
        """Let go of the values that `read` has kept."""
        self._cache = {}

    def before_statement(self) -> None:
        """Bring the tests' files up to date with those that the notebook has written."""
        log = self._submission.log
        wanted = None if self.operations.is_learning else self.operations.endings_after("writes ")
        if wanted == [] or log.call_count == self._calls_at_last_sync:
            return
        work_dir = self._submission.work_dir
        for name, content in self.control("changed_files", wanted).items():
            if name.startswith("tmp/") or work_dir.is_private(name):
                continue
            if self.operations.allows(f"writes {name}"):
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
