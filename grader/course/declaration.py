"""Run a level's `level.py`, `hidden.py` and `mistakes.py`, and check what they declare."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import ModuleType

import numpy as np

from grader.author import Case, Chart, Data, Form, Mistake
from grader.course.folders import Level
from grader.course.package import CoursePackage
from grader.errors import GraderError
from grader.i18n import _
from grader.sandbox.protocol import Limits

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
    def __init__(self, level: Level, data: Data, package: CoursePackage) -> None:
        self._package = package
        self.level = level
        self.data = data
        path = level.folder / "level.py"
        with self.blaming(path):
            module = self._package.load(path)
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

    def neighbours_needs(self) -> dict[str, list[str]]:
        """Each level's. Another level's fault is no reason to stop grading this one."""
        needs = {}
        for level in self.level.course.levels:
            with suppress(GraderError):
                needs[level.name] = Declaration(level, self.data, self._package).needs
        return needs

    def hidden(self, seed: int) -> list[Case]:
        path = self.level.reference / "hidden.py"
        if not path.exists():
            return []
        with self.blaming(path):
            random = np.random.default_rng([seed, *self.level.name.encode()])
            cases = list(self._package.load(path).cases(self.data, random) or [])
            self._checked(self.public + cases, path)
            return [replace(case, hidden=True) for case in cases]

    @cached_property
    def mistakes(self) -> list[Mistake]:
        path = self.level.reference / "mistakes.py"
        with self.blaming(path):
            return list(self._package.load(path).MISTAKES) if path.exists() else []

    def case_of(self, chart: Chart) -> Case:
        if case := next((case for case in self.public if case.name == chart.case), None):
            return case
        raise GraderError(
            "course.chart-of-no-case", path=self.level.folder / "level.py", name=repr(chart.case)
        )

    @staticmethod
    def _checked(cases: list[Case], path: Path) -> list[Case]:
        if not cases or not all(isinstance(case, Case) for case in cases):
            raise GraderError("course.no-cases", path=path)
        names = [case.name for case in cases]
        for case in cases:
            if names.count(case.name) > 1 or case.points <= 0:
                raise GraderError("course.bad-case", path=path, name=repr(case.name))
            case.step(
                case.inputs
            )  # Shows up code that does not parse and inputs that cannot be sent.
        return cases

    @contextmanager
    def blaming(self, path: Path) -> Iterator[None]:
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
                "course.raises",
                place=places[-1] if places else path,
                error=f"{type(error).__name__}: {error}",
            ) from error
