"""A course as a Python package, so that its levels can share code by relative imports."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType

from grader.errors import GraderError
from grader.i18n import phrase

_PREFIX = "grader_course_"


class _FreshLoader(SourceFileLoader):
    """Never uses a .pyc, which misses an edit of equal length within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _CourseFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not path or not name.startswith(_PREFIX):
            return None
        return FileFinder(path[0], (_FreshLoader, [".py"])).find_spec(name)


sys.meta_path.insert(0, _CourseFinder())


class CoursePackage:
    """Under a name of its own, so that no other reader of the course sees what this one loaded."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._name = _PREFIX + os.urandom(8).hex()

    def load(self, path: Path) -> ModuleType:
        if not path.exists():
            raise GraderError(phrase("{path} is missing. Every level needs one.", path=path))
        if self._name not in sys.modules:
            spec = ModuleSpec(self._name, None, is_package=True)
            spec.submodule_search_locations = [str(self._root)]
            sys.modules[self._name] = module_from_spec(spec)
        parts = path.relative_to(self._root).with_suffix("").parts
        return import_module(".".join([self._name, *parts]))

    def close(self) -> None:
        for name in [name for name in sys.modules.copy() if name.startswith(self._name)]:
            del sys.modules[name]
