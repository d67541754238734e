"""Run a level's `level.py`, `hidden.py` and `mistakes.py`, and check what they declare."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

import numpy as np

from grader.author import Case, Chart, Form, Mistake
from grader.course import Level, missing
from grader.datafiles import Data
from grader.errors import GraderError
from grader.files import digest
from grader.i18n import _
from grader.protocol import Limits

_SETTINGS: dict[str, type] = {
    "FORMS": dict,
    "CHARTS": list,
    "LIMITS": Limits,
    "FORBID": list,
    "ENFORCE_MARKERS": bool,
}


def _check_settings(module: ModuleType) -> None:
    """A misspelt or misshapen setting would otherwise silently do nothing."""
    for name, value in vars(module).items():
        meant = next((s for s in _SETTINGS if name in (s, s[:-1], f"{s}DEN")), None)
        if meant and (name != meant or not isinstance(value, _SETTINGS[meant])):
            kind = _SETTINGS[meant].__name__
            raise TypeError(
                _("{name} should be {meant}, a {kind}", name=name, meant=meant, kind=kind)
            )


class Declaration:
    def __init__(self, level: Level, data: Data) -> None:
        self.level = level
        self.data = data
        path = level.folder / "level.py"
        with self._blaming(path):
            module = self._import(path)
            _check_settings(module)
            self.public: list[Case] = self._checked(list(module.cases(data) or []), path)
        forms: dict[str, Form | None] = getattr(module, "FORMS", {"": None})
        self.form_names, self.forms = list(forms), list(forms.values())
        self.charts: list[Chart] = getattr(module, "CHARTS", [])
        self.limits: Limits = getattr(module, "LIMITS", Limits())
        self.forbidden: list[str] = [
            n.strip("()").rpartition(".")[2] for n in getattr(module, "FORBID", [])
        ]
        self.enforce_markers: bool = getattr(module, "ENFORCE_MARKERS", False)

    @cached_property
    def needs(self) -> list[str]:
        """The names that an answer to this level defines."""
        return list(dict.fromkeys(name for case in self.public for name in case.names))

    def hidden(self, seed: int) -> list[Case]:
        path = self.level.reference / "hidden.py"
        if not path.exists():
            return []
        with self._blaming(path):
            random = np.random.default_rng([seed, *self.level.name.encode()])
            cases = list(self._import(path).cases(self.data, random) or [])
            self._checked(self.public + cases, path)
            return [replace(case, hidden=True) for case in cases]

    @cached_property
    def mistakes(self) -> list[Mistake]:
        path = self.level.reference / "mistakes.py"
        with self._blaming(path):
            return list(self._import(path).MISTAKES) if path.exists() else []

    def _import(self, path: Path) -> ModuleType:
        """The course is a package, so its levels can share code by relative imports."""
        root = self.level.course.root
        package = f"course_{digest(str(root))[:12]}"
        if package not in sys.modules:
            spec = ModuleSpec(package, None, is_package=True)
            spec.submodule_search_locations = [str(root)]
            sys.modules[package] = module_from_spec(spec)
        if not path.exists():
            raise missing(path)
        return import_module(".".join([package, *path.relative_to(root).with_suffix("").parts]))

    @staticmethod
    def _checked(cases: list[Case], path: Path) -> list[Case]:
        if not cases or not all(isinstance(case, Case) for case in cases):
            raise GraderError(
                _("{path}: cases() must yield cases, such as call(...) or script(...).", path=path)
            )
        names = [case.name for case in cases]
        for case in cases:
            if names.count(case.name) > 1 or case.points <= 0:
                raise GraderError(
                    _(
                        "{path}: the case {name} needs a name of its own and points above 0.",
                        path=path,
                        name=repr(case.name),
                    )
                )
            case.step()  # Shows up code that does not parse and inputs that cannot be sent.
        return cases

    @contextmanager
    def _blaming(self, path: Path) -> Iterator[None]:
        """Report an author's error by its file and line."""
        try:
            yield
        except GraderError:
            raise
        except Exception as error:
            stack = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
            if isinstance(error, SyntaxError):
                stack.append((error.filename or "", error.lineno))
            folders = (str(self.level.folder.parent), str(self.level.reference.parent))
            places = [f"{file}:{line}" for file, line in stack if file.startswith(folders)]
            raise GraderError(
                _(
                    "{place}: {error}. Mend the course, then run `grader check`.",
                    place=places[-1] if places else path,
                    error=f"{type(error).__name__}: {error}",
                )
            ) from error
