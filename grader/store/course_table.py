"""The published versions of a course, and their copies on disk that workers read."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import json

from grader.digests import digest
from grader.files import files_in, write_atomic
from grader.store.connection import Connection
from grader.store.file_table import FileTable

# In a results folder. It can be deleted at any time that nothing is running.
_CHECKOUTS = ".courses"

# The hash of each of a version's files, by its path.
Manifest = dict[str, str]


class CourseTable:
    """The versions of a class's course."""

    def __init__(self, connection: Connection, files: FileTable, folder: Path) -> None:
        self._connection = connection
        self._files = files
        self._checkouts = folder / _CHECKOUTS

    def add(self, paths: Mapping[str, Path]) -> int:
        """Store these files as a version, unless they are one already, and return its id."""
        manifest = {}
        for name, path in sorted(paths.items()):
            content = path.read_bytes()
            manifest[name] = digest(content)
            self._files.add(manifest[name], content)

        encoded = json.encode(manifest)
        query = "INSERT OR IGNORE INTO course_version (digest, manifest) VALUES (?,?)"
        self._connection.execute(query, [digest(encoded), encoded])
        query = "SELECT id FROM course_version WHERE digest = ?"
        return int(self._connection.fetch_value(query, digest(encoded)))

    def manifest(self, version: int) -> Manifest:
        """Return a version's manifest."""
        query = "SELECT manifest FROM course_version WHERE id = ?"
        return json.decode(self._connection.fetch_value(query, version), type=Manifest)

    def check_out(self, version: int) -> Path:
        """Return a folder that has exactly a version's files. Only its owner can open it."""
        manifest = self.manifest(version)
        self._checkouts.mkdir(mode=0o700, exist_ok=True)
        self._checkouts.chmod(0o700)  # A folder that was copied may have lost its mode.
        root = self._checkouts / self._folder_name(version)

        for path in files_in(root):
            if path.relative_to(root).as_posix() not in manifest:
                path.unlink()
        for name, file_hash in manifest.items():
            path = root / name
            if not path.exists() or digest(path.read_bytes()) != file_hash:
                write_atomic(path, self._files.read(file_hash))
        (root / "levels").mkdir(parents=True, exist_ok=True)
        return root

    def delete_checkouts_except(self, versions: Iterable[int]) -> None:
        """Delete the folders of all other versions. Their files stay in the store."""
        wanted = {self._folder_name(version) for version in versions if version}
        for folder in self._checkouts.glob("*"):
            if folder.name not in wanted:
                shutil.rmtree(folder, ignore_errors=True)

    def _folder_name(self, version: int) -> str:
        # It is short, because Windows limits the length of a path.
        query = "SELECT digest FROM course_version WHERE id = ?"
        return str(self._connection.fetch_value(query, version))[:12]
