"""Import a course as a Python package, so that its levels can share code by relative imports."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType

from grader.course.folders import missing_file_error

_PACKAGE_PREFIX = "grader_course_"


class _UncachedLoader(SourceFileLoader):
    """A loader that never uses a .pyc file.

    A .pyc file misses an edit that keeps the source's length and is made within the same second.
    """

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _CourseFinder:
    """An import finder that has `_UncachedLoader` load each module of a course."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not path or not name.startswith(_PACKAGE_PREFIX):
            return None
        return FileFinder(path[0], (_UncachedLoader, [".py"])).find_spec(name)


sys.meta_path.insert(0, _CourseFinder())


class CoursePackage:
    """A course's folder, imported as a package.

    The package has a random name, so that no other grader sees the modules that this one loaded.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._name = _PACKAGE_PREFIX + os.urandom(8).hex()

    def load(self, path: Path) -> ModuleType:
        """Import one of the course's Python files."""
        if not path.exists():
            raise missing_file_error(path)

        if self._name not in sys.modules:
            spec = ModuleSpec(self._name, None, is_package=True)
            spec.submodule_search_locations = [str(self._root)]
            sys.modules[self._name] = module_from_spec(spec)

        parts = path.relative_to(self._root).with_suffix("").parts
        return import_module(".".join([self._name, *parts]))

    def close(self) -> None:
        """Forget the course's modules, so that `load` reads them again."""
        for name in sys.modules.copy():
            if name.startswith(self._name):
                del sys.modules[name]
