"""Run a level's `level.py`, `hidden.py` and `mistakes.py`, and check what they declare."""

import re
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import ModuleType

import numpy as np

from grader.author import Case, Chart, Data, Form, Mistake
from grader.course.folders import Level, read_text, test_files
from grader.course.package_loader import CoursePackage
from grader.errors import GraderError
from grader.i18n import _, phrase
from grader.runtime.protocol import Limits

_SETTINGS: dict[str, type] = {
    "FORMS": dict,
    "CHARTS": list,
    "LIMITS": Limits,
    "FORBID": list,
    "ENFORCE_MARKERS": bool,
    "INSIDE": bool,
    "MODULE": str,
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


def _require_distinct_names(cases: list[Case], path: Path) -> None:
    for name, count in Counter(case.name for case in cases).items():
        if count > 1:
            raise GraderError(
                phrase(
                    "{path}: the case {name} needs a name of its own and points above 0.",
                    path=path,
                    name=repr(name),
                )
            )


class Declaration:
    def __init__(self, level: Level, data: Data, package: CoursePackage) -> None:
        self._package = package
        self.level = level
        self.data = data
        self.tests = [*test_files(level.folder), *test_files(level.reference)]
        path, self._runner = level.folder / "level.py", level.runner
        with self.blaming(path):
            module = package.load(path) if path.exists() or not self.tests else ModuleType("level")
            _check_settings(module)
            has_cases = hasattr(module, "cases") or not self.tests
            self.public = self._checked(module.cases(data), path) if has_cases else []
        _require_distinct_names(self.public, path)
        stems = [re.sub("^test_|_test$", "", path.stem) for path in self.tests]
        # The names by which tests and a runner import the student's file.
        self.modules: list[str] = [getattr(module, "MODULE", "submission"), "submission"]
        self.modules += [] if hasattr(module, "MODULE") else [level.name, *stems]
        forms: dict[str, Form | None] = getattr(module, "FORMS", {"": None})
        self.form_names, self.forms = list(forms), list(forms.values())
        self.charts: list[Chart] = getattr(module, "CHARTS", [])
        self.limits: Limits = getattr(module, "LIMITS", Limits())
        self.forbidden: list[str] = [
            n.strip("()").rpartition(".")[2] for n in getattr(module, "FORBID", [])
        ]
        self.enforce_markers: bool = getattr(module, "ENFORCE_MARKERS", False)
        # Whether a test may be judged by plain pytest alone, where the proxy cannot run it.
        self.allows_inside: bool = getattr(module, "INSIDE", False)

    @cached_property
    def needs(self) -> list[str]:
        """The names that an answer to this level defines."""
        used = [name for name in self.mentioned if name in self.level.stub.definitions]
        return list(dict.fromkeys([*(name for case in self.public for name in case.names), *used]))

    @cached_property
    def mentioned(self) -> list[str]:
        """The stub's names that its runner or its tests may use."""
        words = set(re.findall(r"\w+", " ".join([self._runner, *map(read_text, self.tests)])))
        return sorted(words & self.level.stub.words) if words else []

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
            if not cases and (self.public or self.tests):
                return []
            cases = [replace(c, hidden=True) if isinstance(c, Case) else c for c in cases]
            return self._checked(cases, path)

    def require_distinct_names(self, hidden: list[Case]) -> None:
        _require_distinct_names([*self.public, *hidden], self.level.reference / "hidden.py")

    @cached_property
    def mistakes(self) -> list[Mistake]:
        path = self.level.reference / "mistakes.py"
        with self.blaming(path):
            return list(self._package.load(path).MISTAKES) if path.exists() else []

    def case_of(self, chart: Chart) -> Case:
        if case := next((case for case in self.public if case.name == chart.case), None):
            return case
        raise GraderError(
            phrase(
                "{path}: a chart names the case {name}, which is not a public case.",
                path=self.level.folder / "level.py",
                name=repr(chart.case),
            )
        )

    def _checked(self, declared: Iterable[Case] | None, path: Path) -> list[Case]:
        cases = list(declared or [])
        if not cases or not all(isinstance(case, Case) for case in cases):
            raise GraderError(
                phrase(
                    "{path}: cases() must yield cases, such as call(...) or script(...).", path=path
                )
            )
        for case in cases:
            if case.points <= 0:
                raise GraderError(
                    phrase(
                        "{path}: the case {name} needs a name of its own and points above 0.",
                        path=path,
                        name=repr(case.name),
                    )
                )
            _ = case.own_step  # Shows up code that does not parse, and inputs that cannot go.
        runs = [case.kind == "program" and bool(self._runner) for case in cases]
        return [
            replace(c, runner=self._runner) if r else c for c, r in zip(cases, runs, strict=True)
        ]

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
                phrase(
                    "{place}: {error}. Mend the course, then run `grader check`.",
                    place=places[-1] if places else path,
                    error=f"{type(error).__name__}: {error}",
                )
            ) from error
