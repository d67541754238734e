"""Run a level's `level.py`, `hidden.py` and `mistakes.py`, and check what they declare."""

import re
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import ModuleType

import numpy as np

from grader.author import Case, Chart, Data, Form, Mistake, Question
from grader.course.folders import FROZEN_FILE, Level, find_test_files, read_text
from grader.course.package_loader import CoursePackage
from grader.errors import GraderError
from grader.i18n import _, phrase
from grader.logs import get_logger
from grader.runtime.protocol import Limits
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import module_name_of

logger = get_logger(__name__)

# The variables that `level.py` may set.
_SETTING_TYPES: dict[str, type] = {
    "FORMS": dict,
    "CHARTS": list,
    "LIMITS": Limits,
    "FORBID": list,
    "ENFORCE_MARKERS": bool,
    "INSIDE": bool,
    "MODULE": str,
    "QUESTIONS": list,
    "USES": list,
}


class Declaration:
    """What a level's author has declared: its cases, test files, mistakes and settings."""

    def __init__(self, level: Level, data: Data, package: CoursePackage) -> None:
        self._package = package
        self.level = level
        self.data = data
        self.test_files = [*find_test_files(level.folder), *find_test_files(level.reference_folder)]
        self._runner_code = level.runner_code

        # A level that has tests needs no `level.py`. With tests or questions, it needs no cases.
        path = level.folder / "level.py"
        self.public_cases: list[Case] = []
        with self.reporting_errors(path):
            if self.test_files and not path.exists():
                module = ModuleType("level")
            else:
                module = package.load(path)
            _check_settings(module)
            self.questions = _checked_questions(module, level, path)
            is_release = (level.folder / FROZEN_FILE).exists()
            if hasattr(module, "cases") or not (self.test_files or self.questions or is_release):
                self.public_cases = self._check_cases(module.cases(data), path)
            if bool(getattr(module, "USES", [])) != bool(level.used_levels):
                raise TypeError(_("write USES as a plain list of other levels' names"))
        _require_distinct_names([*self.public_cases, *self.questions], path)

        self.import_names = self._import_names(module)
        forms: dict[str, Form | None] = getattr(module, "FORMS", {"": None})
        self.form_names = list(forms)
        self.forms = list(forms.values())
        self.charts: list[Chart] = getattr(module, "CHARTS", [])
        self.limits: Limits = getattr(module, "LIMITS", Limits())
        self.forbidden_names = [_bare_name(name) for name in getattr(module, "FORBID", [])]
        self.enforce_markers: bool = getattr(module, "ENFORCE_MARKERS", False)
        # Whether a test may be judged by plain pytest alone, where the proxy cannot run it.
        self.allows_inside: bool = getattr(module, "INSIDE", False)

    def _import_names(self, module: ModuleType) -> list[str]:
        """Return the names that the student's file is imported by. The first is its `__name__`."""
        if self.level.stub_files:
            return [module_name_of(self.level.main_path), "submission"]
        if hasattr(module, "MODULE"):
            return [module.MODULE, "submission"]
        tested_names = [re.sub("^test_|_test$", "", path.stem) for path in self.test_files]
        # "submission" is both the default for MODULE and the name that always works.
        return ["submission", "submission", self.level.name, *tested_names]

    @cached_property
    def other_modules(self) -> list[str]:
        """The names of the student's modules beside the main one, which tests may import too."""
        paths = self.level.own_paths[1:] + self.level.used_paths
        return [module_name_of(path) for path in paths]

    @cached_property
    def required_names(self) -> list[str]:
        """The names that an answer to this level must define."""
        names = []
        for case in self.public_cases:
            names += case.required_names
        names += [name for name in self.names_used_by_tests if name in self.level.stub.definitions]
        return list(dict.fromkeys(names))

    @cached_property
    def names_used_by_tests(self) -> list[str]:
        """The names in the stub that the level's runner or tests may use."""
        code = " ".join([self._runner_code, *map(read_text, self.test_files)])
        words = set(re.findall(r"\w+", code))
        if not words:
            return []
        # A test's own variable may share its name with one in the answer's `__main__` block.
        own_variables = set(re.findall(r"(?m)^[ \t]+(\w+) = ", code))
        taken = set(re.findall(r"\.(\w+)", code)) | self.level.stub.definitions.keys()
        for line in re.findall(r"\bimport (?:\([^)]*\)|.*)", code):
            taken.update(re.findall(r"\w+", line))
        words -= own_variables - taken

        in_stubs = set()
        for level in [self.level, *self.level.used_levels]:
            in_stubs |= level.stub.words
            for text in level.stub_files.values():
                in_stubs |= Outline(text).words
        return sorted(words & in_stubs)

    def required_names_by_level(self) -> dict[str, list[str]]:
        """Return the `required_names` of each level of the course, by the level's name.

        A broken level is left out, because it is no reason to stop grading this one.
        """
        needs = {}
        for level in self.level.course.levels:
            try:
                needs[level.name] = Declaration(level, self.data, self._package).required_names
            except GraderError as error:
                logger.warning("Level %s could not be loaded: %s", level.name, error)
        return needs

    def hidden_cases(self, seed: int) -> list[Case]:
        """Run `hidden.py` under this seed, and return its cases."""
        path = self.level.reference_folder / "hidden.py"
        if not path.exists():
            return []

        with self.reporting_errors(path):
            random = np.random.default_rng([seed, *self.level.name.encode()])
            declared = list(self._package.load(path).cases(self.data, random) or [])
            if not declared and (self.public_cases or self.test_files or self.questions):
                return []
            _require_cases(declared, path)
            return self._check_cases([replace(case, hidden=True) for case in declared], path)

    def require_distinct_names(self, hidden: list[Case]) -> None:
        """Raise if a hidden case has the name of any other case, public or hidden."""
        _require_distinct_names(
            [*self.public_cases, *hidden], self.level.reference_folder / "hidden.py"
        )

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """The known mistakes that `mistakes.py` lists, if the level has that file."""
        path = self.level.reference_folder / "mistakes.py"
        with self.reporting_errors(path):
            if not path.exists():
                return []
            return list(self._package.load(path).MISTAKES)

    def case_for_chart(self, chart: Chart) -> Case:
        """Return the public case that a chart shows."""
        for case in self.public_cases:
            if case.name == chart.case:
                return case
        raise GraderError(
            phrase(
                "{path}: a chart names the case {name}, which is not a public case.",
                path=self.level.folder / "level.py",
                name=repr(chart.case),
            )
        )

    def _check_cases(self, declared: Iterable[Case] | None, path: Path) -> list[Case]:
        """Raise if a case cannot be run. Return the cases, with the level's runner in programs."""
        cases = list(declared or [])
        _require_cases(cases, path)
        for case in cases:
            if not case.points > 0:  # This refuses NaN too.
                raise _name_or_points_error(path, case.name)
            # This raises if the code has bad syntax, or an input cannot be sent.
            _step = case.default_step
        return [self._with_runner(case) for case in cases]

    def _with_runner(self, case: Case) -> Case:
        if case.kind == "program" and self._runner_code:
            return replace(case, runner_code=self._runner_code)
        return case

    @contextmanager
    def reporting_errors(self, path: Path) -> Iterator[None]:
        """Turn an error in the author's code into a GraderError that gives its file and line.

        `path` is given instead if the traceback has no line of the course.
        """
        try:
            yield
        except GraderError:
            raise
        except Exception as error:
            raise GraderError(
                phrase(
                    "{place}: {error}. Fix the course, then run `grader check`.",
                    place=self._last_line_in_course(error) or path,
                    error=f"{type(error).__name__}: {error}",
                )
            ) from error

    def _last_line_in_course(self, error: Exception) -> str | None:
        """Return the traceback's innermost line that is in the course, as `file:line`."""
        frames = traceback.extract_tb(error.__traceback__)
        locations = [(frame.filename, frame.lineno) for frame in frames]
        if isinstance(error, SyntaxError):
            locations.append((error.filename or "", error.lineno))

        course_folders = (str(self.level.folder.parent), str(self.level.reference_folder.parent))
        for file, line in reversed(locations):
            if file.startswith(course_folders):
                return f"{file}:{line}"
        return None


def _name_or_points_error(path: Path | str, name: str) -> GraderError:
    """Return the error for a case or a question that shares its name, or is worth no points."""
    return GraderError(
        phrase(
            "{path}: the case {name} needs a name of its own and points above 0.",
            path=path,
            name=repr(name),
        )
    )


def _check_settings(module: ModuleType) -> None:
    """Raise if a setting is misspelt or has the wrong type, since it would silently do nothing."""
    for name, value in vars(module).items():
        setting = _intended_setting(name)
        if setting is None:
            continue
        expected_type = _SETTING_TYPES[setting]
        if name != setting or not isinstance(value, expected_type):
            kind = expected_type.__name__
            raise TypeError(
                _(
                    "{name} should be {meant}, and its type must be {kind}",
                    name=name,
                    meant=setting,
                    kind=kind,
                )
            )


def _intended_setting(name: str) -> str | None:
    """Return the setting that a variable's name is, or is close to, as CHART and FORBIDDEN are."""
    for setting in _SETTING_TYPES:
        if name in (setting, setting[:-1], f"{setting}DEN") and name not in ("QUESTION", "USE"):
            return setting
    return None


def _bare_name(name: str) -> str:
    """Return `lstsq` for `np.linalg.lstsq()`."""
    return name.strip("()").rpartition(".")[2]


def _require_cases(declared: Sequence[object], path: Path) -> None:
    """Raise unless `cases()` has yielded at least one case, and nothing else."""
    if not declared or not all(isinstance(case, Case) for case in declared):
        raise GraderError(
            phrase("{path}: cases() must yield cases, such as call(...) or script(...).", path=path)
        )


def _checked_questions(module: ModuleType, level: Level, path: Path) -> list[Question]:
    """Return the questions that a person marks, or raise if one is not usable."""
    questions: list[Question] = getattr(module, "QUESTIONS", [])
    is_well_formed = all(isinstance(question, Question) for question in questions)
    if not is_well_formed or (questions and not level.has_questions):
        raise TypeError(_("write QUESTIONS = [Question(name, points)] at the top level"))
    for question in questions:
        if not question.name.strip() or not question.points > 0:
            raise _name_or_points_error(path, question.name)
    return questions


def _require_distinct_names(cases: Sequence[Case | Question], path: Path) -> None:
    for name, count in Counter(case.name for case in cases).items():
        if count > 1:
            raise _name_or_points_error(path, name)
