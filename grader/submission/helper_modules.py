"""Find the student's own files that a graded file imports or runs."""

import os
import re
import site
import sys
from collections.abc import Callable, Iterator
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
    search_folders,
)
from grader.submission.source import Source

# Limits for one source, which keep the search short.
_MAX_PATHS = 2000
_MAX_FOLDERS = 10
_MAX_PARTS = 8
# `from ipynb.fs.full.costs import f` imports costs.ipynb.
_NOTEBOOK_PREFIX = re.compile(r"^ipynb/fs/(full|defs)/")


class Siblings:
    """The files beside a graded file, and the modules that its notebooks write.

    `read` finds a file by its path from the graded file's folder.
    """

    def __init__(self, main: Source, read: Callable[[str], Source | None]) -> None:
        self._main = main
        self._read = read
        self._tried = {main.file}
        self._folders: list[str] = []
        # The modules that exist only because a notebook writes them.
        self.written: dict[str, str] = {}
        # The modules on disk that a notebook appends to, each with its whole text.
        self._extended: dict[str, str] = {}

    def used_by(self, source: Source) -> Iterator[Source]:
        """Yield the files that `source` runs or imports, and that were not yielded before."""
        if source is self._main:
            self._record_writes(source)
        for typed in islice(files_run(source), _MAX_PATHS):
            yield from self._run_file(typed)
        self._folders = list(islice(chain(self._folders, search_folders(source)), _MAX_FOLDERS))
        imports = chain(imports_of(source), imports_in_strings(source))
        paths = (path for taken in imports for path in _module_paths(taken, source))
        for path in islice(paths, _MAX_PATHS):
            if path not in self._tried:
                self._tried.add(path)
                yield from islice(self._modules_at(path), 1)

    def _run_file(self, typed: str) -> Iterator[Source]:
        for path in local_paths(typed):
            found = self._file(path)
            if not found:
                continue
            if path not in self._tried:
                self._tried.add(path)
                self._record_writes(found)
                yield found
            return

    def _record_writes(self, notebook: Source) -> None:
        for path, text in notebook.written.items():
            earlier = self._file(path) if path in notebook.appended else None
            whole = earlier.text + text if earlier else text
            if earlier and path not in self.written:
                self._extended[path] = whole
            else:
                self.written[path] = whole

    def _file(self, path: str) -> Source | None:
        text = self.written.get(path, self._extended.get(path))
        if text is not None:
            return Source(path, text)
        found = self._read(path) if local_paths(path)[:1] == [path] else None
        return replace(found, file=path) if found else None

    def _modules_at(self, path: str) -> Iterator[Source]:
        """Yield the files that an import of `path` may mean, the likeliest first."""
        found = self._file(path)
        if found:
            yield found
        if _is_a_library(path.partition("/")[0].removesuffix(".py")):
            return
        for name in self._other_names(path):
            found = None if name in (self._main.file, "__init__.py") else self._file(name)
            if found:
                yield replace(found, imported_as=path)
        # A notebook cannot be imported. Only its name is kept, so that the student can be told.
        notebook = _NOTEBOOK_PREFIX.sub("", path).removesuffix(".py") + ".ipynb"
        if notebook not in self._tried and self._file(notebook):
            yield Source(notebook, "", imported_as=path)

    def _other_names(self, path: str) -> Iterator[str]:
        for folder in self._folders:
            yield f"{folder}/{path}"
        # The package may be the graded file's own folder: `week1.helper`.
        yield from local_paths(path)[1:]
        if "/" in path:
            return
        # The module may have been renamed for handing in as the graded file was: `1001-Ann_a.py`.
        words = re.split(r"([-_ ]+)", PurePosixPath(self._main.file).stem)[:21]
        for cut in range(2, len(words), 2):
            yield "".join(words[:cut]) + path
            yield path.removesuffix(".py") + "".join(words[cut - 1 :]) + ".py"


def _module_paths(taken: Import, source: Source) -> Iterator[str]:
    """Yield every file that an import may load: `a.py`, `a/__init__.py`, `a/b.py` and so on."""
    dotted = f"{taken.module}.{taken.name.removesuffix('*')}"
    parts = [part for part in dotted.split(".") if part]
    dots = len(taken.module) - len(taken.module.lstrip("."))
    if dots:
        parts = (source.imported_as or source.file).split("/")[:-dots] + parts
    for length in range(1, min(len(parts), _MAX_PARTS) + 1):
        yield "/".join(parts[:length]) + ".py"
        yield "/".join(parts[:length]) + "/__init__.py"


@cache
def _is_a_library(name: str) -> bool:
    return name in sys.stdlib_module_names or any(
        os.path.exists(os.path.join(folder, name)) for folder in site.getsitepackages()
    )
