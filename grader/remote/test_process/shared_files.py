"""Share the files that a test names in a call's arguments with the student's process.

Each process has a folder of its own. So a file is copied there with the call, and the changes that
the student's code makes to it are copied back.
"""

from pathlib import Path, PurePath
from typing import Any

from grader.remote.student_process.protocol import FileContents
from grader.remote.test_process.allowed_proxy_operations import AllowedOperations
from grader.remote.work_dir import WorkDir, is_shared


class SharedFiles:
    """The files that the present test has shared, by their names in the student's process."""

    def __init__(self, work_dir: WorkDir, allowed_operations: AllowedOperations) -> None:
        self._work_dir = work_dir
        self._allowed_operations = allowed_operations
        self._shared: FileContents = {}

    def begin_test(self) -> None:
        """Forget the files that the last test shared."""
        self._shared = {}

    def convert_argument(self, argument: Any, files_to_send: FileContents) -> Any:
        """Return the argument as the student's code is to get it.

        If it names a file or folder that may be shared, add its contents to `files_to_send`, and
        make an absolute path relative.
        """
        name = self._work_dir.shared_name(argument)
        if not name or not self._may_share(name):
            return argument

        files_to_send.update(self._work_dir.files_to_send(name))
        if PurePath(argument).is_absolute():
            return type(argument)(name)
        return argument

    def _may_share(self, name: str) -> bool:
        """Return whether the file is temporary, or is one that a right answer was given too."""
        if name.startswith("tmp/"):
            return True
        if not self._allowed_operations.would_allow(f"file {name}"):
            return False
        return self._work_dir.local_path(name).parent.is_dir()

    def add(self, files: FileContents) -> None:
        """Note that these files are being sent to the student's process."""
        self._shared |= files

    def learn(self, files: FileContents) -> None:
        """After a call to a right answer, allow the sharing of those of its files that exist."""
        if not self._allowed_operations.is_learning:
            return
        for name in files:
            if self._work_dir.local_path(name).exists():
                self._allowed_operations.learn(f"file {name.rstrip('/')}")

    def local_path(self, name: str) -> Path | None:
        """Return this process's path for a name that the student's code gave, if it is shared."""
        if is_shared(name, self._shared):
            return self._work_dir.local_path(name)
        return None

    def write_back(self, name: str, content: bytes | None) -> None:
        """Copy the student's change to a shared file. With None, the file has been deleted.

        The level's own files are never changed.
        """
        if not is_shared(name, self._shared) or name in self._work_dir.files:
            return

        path = self._work_dir.local_path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.write_bytes(content)
