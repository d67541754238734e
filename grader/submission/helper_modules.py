"""Find the student's own files that a graded file imports or runs."""

import os
import re
import site
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.submission.imports import (
    Import,
    files_run,
    imports_in_strings,
    imports_of,
    local_paths,
    sys_path_folders,
)
from grader.submission.source import Source

# Limits for one source, which keep the search short.
_MAX_PATHS = 2000
_MAX_FOLDERS = 10
_MAX_MODULE_DEPTH = 8
_MAX_FILE_NAME_PARTS = 21  # That is 11 words, and the separators between them.
# `from ipynb.fs.full.costs import f` imports costs.ipynb.
_NOTEBOOK_PREFIX = re.compile(r"^ipynb/fs/(full|defs)/")


class SiblingSearch:
    """A search among the files beside a graded file, and the modules that its notebooks write.

    `read_file` finds a file by its path from the graded file's folder. The `known` files need no
    search.
    """

    def __init__(
        self, main: Source, read_file: Callable[[str], Source | None], known: Sequence[Source]
    ) -> None:
        self._main = main
        self._read_file = read_file
        self._tried_paths = {main.file, *(one.import_path for one in known)}
        self._sys_path_folders: list[str] = []
        # The text of each module that exists only because a notebook writes it, by its path.
        self.written_modules: dict[str, str] = {}
        # The whole text of each module on disk that a notebook appends to, by its path.
        self._extended_modules: dict[str, str] = {}

    def files_used_by(self, source: Source) -> Iterator[Source]:
        """Yield the files that `source` runs or imports, and that were not yielded before."""
        if source is self._main:
            self._record_writes(source)

        for typed_path in islice(files_run(source), _MAX_PATHS):
            found = self._find_file_to_run(typed_path)
            if found and found.file not in self._tried_paths:
                self._tried_paths.add(found.file)
                self._record_writes(found)
                yield found

        folders = chain(self._sys_path_folders, sys_path_folders(source))
        self._sys_path_folders = list(islice(folders, _MAX_FOLDERS))

        for path in islice(_imported_paths(source), _MAX_PATHS):
            if path in self._tried_paths:
                continue
            self._tried_paths.add(path)
            found = self._find_module(path)
            if found:
                yield found

    def _record_writes(self, notebook: Source) -> None:
        """Remember the modules that a notebook writes, or appends to, with `%%writefile`."""
        for path, text in notebook.written_modules.items():
            earlier = None
            if path in notebook.appended_paths:
                earlier = self._find_file(path)

            if not earlier:
                self.written_modules[path] = text
            elif path in self.written_modules:
                self.written_modules[path] = earlier.text + text
            else:
                self._extended_modules[path] = earlier.text + text

    def _find_file(self, path: str) -> Source | None:
        """Return the file at exactly this path, after what the notebooks have written to it."""
        if path in self.written_modules:
            return Source(path, self.written_modules[path])
        if path in self._extended_modules:
            return Source(path, self._extended_modules[path])

        # A path that `local_paths` would change may lead out of the student's folder.
        is_local = local_paths(path)[:1] == [path]
        if not is_local:
            return None
        found = self._read_file(path)
        return replace(found, file=path) if found else None

    def _find_file_to_run(self, typed_path: str) -> Source | None:
        """Return the file that a `%run` of this path most likely means."""
        for path in local_paths(typed_path):
            found = self._find_file(path)
            if found:
                return found
        return None

    def _find_module(self, path: str) -> Source | None:
        """Return the file that an import of `path` most likely means."""
        found = self._find_file(path)
        if found:
            return found
        package = path.partition("/")[0].removesuffix(".py")
        if is_a_library(package):
            return None

        for other_path in self._alternative_paths(path):
            if other_path in (self._main.file, "__init__.py"):
                continue
            found = self._find_file(other_path)
            if found:
                return replace(found, imported_as=path)

        # A notebook cannot be imported. Only its name is kept, so that the student can be told.
        notebook = _NOTEBOOK_PREFIX.sub("", path).removesuffix(".py") + ".ipynb"
        if notebook not in self._tried_paths and self._find_file(notebook):
            return Source(file=notebook, text="", imported_as=path)
        return None

    def _alternative_paths(self, path: str) -> Iterator[str]:
        """Yield the other places where the module `path` may be, the likeliest first."""
        for folder in self._sys_path_folders:
            yield f"{folder}/{path}"
        # The package may be the graded file's own folder: `week1.helper`.
        yield from local_paths(path)[1:]
        if "/" in path:
            return

        # The module may have been renamed for handing in as the graded file was: `1001-Ann_a.py`.
        # In `parts`, words and separators alternate, so each even position starts a word.
        main_name = PurePosixPath(self._main.file).stem
        parts = re.split(r"([-_ ]+)", main_name)[:_MAX_FILE_NAME_PARTS]
        for position in range(2, len(parts), 2):
            prefix = "".join(parts[:position])
            suffix = "".join(parts[position - 1 :])
            yield prefix + path
            yield path.removesuffix(".py") + suffix + ".py"


def _imported_paths(source: Source) -> Iterator[str]:
    """Yield every file that any of the source's imports may load."""
    for imported in chain(imports_of(source), imports_in_strings(source)):
        yield from _module_paths(imported, source)


def _module_paths(imported: Import, importer: Source) -> Iterator[str]:
    """Yield every file that an import may load: `a.py`, `a/__init__.py`, `a/b.py` and so on."""
    parts = imported.name_parts
    leading_dots = len(imported.module) - len(imported.module.lstrip("."))
    if leading_dots:
        importer_path = importer.import_path
        parts = importer_path.split("/")[:-leading_dots] + parts

    for length in range(1, min(len(parts), _MAX_MODULE_DEPTH) + 1):
        path = "/".join(parts[:length])
        yield f"{path}.py"
        yield f"{path}/__init__.py"


@cache
def is_a_library(name: str) -> bool:
    """Return whether `name` is in the standard library, or is an installed package."""
    if name in sys.stdlib_module_names:
        return True
    return any(os.path.exists(os.path.join(folder, name)) for folder in site.getsitepackages())
