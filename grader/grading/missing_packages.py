"""Tell work that this machine cannot run from work that is wrong.

The student sees whether there is a score, and the reason if there is none. What the code raised in
a hidden case could spell out that case's inputs, so it is never looked at here.
"""

import re
import sys
from collections.abc import Iterator
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import PurePosixPath

from grader.course.prepared_level import PreparedLevel
from grader.errors import Ungradable
from grader.grading.line_dependencies import LineDependencies
from grader.grading.outcomes import AnyOutcome, Outcome, SubmissionRun
from grader.i18n import Phrase, phrase
from grader.submission.imports import imports_of
from grader.submission.level_names import level_in_path
from grader.submission.regions_and_definitions import Outline, normalize_name
from grader.submission.source import Source
from grader.values import Failure

_HELPER_MODULE_NAME = re.compile(
    r"(?i)(^|_)(my|utils?|helpers?|common|(ex|hw|lab)\d+|own_folder|reference)(_|$)|\.(py|ipynb)$"
)
_OFTEN_MISTYPED = ["numpy", "pandas", "matplotlib", "sklearn", "random", "math"]
_MIN_TYPO_SIMILARITY = 0.8
_MAX_DETAIL_CHARACTERS = 200


def require_gradable(prepared: PreparedLevel, sources: list[Source], run: SubmissionRun) -> None:
    """Raise if a missing package, or a library that the sandbox blocked, may have cost points."""
    wrong = [outcome for outcome in run.all_outcomes if not outcome.right]
    if not wrong:
        return

    top_level = [note.failure for note in run.notes if note.topic == "needed"]
    public = [outcome.failure for outcome in wrong if outcome.failure and not outcome.hidden]
    for failure in top_level + public:
        if failure.cause == "library-blocked":
            raise Ungradable(_library_blocked_reason(failure))

    files = [*sources, *prepared.level.helpers]
    packages = [failure.detail for failure in public if failure.cause == "no-package"]
    packages += _missing_at_top_level(prepared, files, wrong, top_level)
    packages += _missing_in_hidden_cases(prepared, files, wrong)
    for package in dict.fromkeys(packages):
        if not _is_students_own_module(prepared, files, package) and not _is_typo(package):
            raise Ungradable(_missing_package_reason(package))


def _library_blocked_reason(failure: Failure) -> Phrase:
    return phrase(
        "This work could not be graded: a library that it uses was stopped "
        "by the sandbox ({detail}). Read the code and, if you trust it, "
        "grade it with --no-sandbox.",
        detail=failure.detail[:_MAX_DETAIL_CHARACTERS],
    )


def _missing_package_reason(package: str) -> Phrase:
    return phrase(
        "This work could not be graded: it needs `{package}`, which is "
        "neither installed nor among its files. If that is a package, "
        "install it for {python} and grade again.",
        package=package[:_MAX_DETAIL_CHARACTERS],
        python=sys.executable,
    )


def _missing_at_top_level(
    prepared: PreparedLevel, files: list[Source], wrong: list[AnyOutcome], failures: list[Failure]
) -> Iterator[str]:
    """Yield each package that stopped a top-level statement which a failed case depends on."""
    failed_imports = [failure for failure in failures if failure.cause == "no-package"]
    if not failed_imports:
        return
    dependencies = _dependencies_of(prepared, files, wrong)
    for failure in failed_imports:
        if any(dependencies.includes(frame.file, frame.line) for frame in failure.frames):
            yield failure.detail


def _missing_in_hidden_cases(
    prepared: PreparedLevel, files: list[Source], wrong: list[AnyOutcome]
) -> Iterator[str]:
    """Yield each absent package that is imported for a subject which fails only hidden cases."""
    public_subjects = {_subject(outcome) for outcome in wrong if not outcome.hidden}
    only_hidden = [outcome for outcome in wrong if _subject(outcome) not in public_subjects]
    if not only_hidden:
        return
    absent = list(_imports_of_absent_packages(files))
    if not absent:
        return

    dependencies = _dependencies_of(prepared, files, only_hidden)
    for file, line, package in absent:
        if dependencies.includes(file, line):
            yield package


def _subject(outcome: AnyOutcome) -> str | None:
    """Return what a case tries. Tests may try anything, so they count as one subject: None."""
    return outcome.case.subject if isinstance(outcome, Outcome) else None


def _imports_of_absent_packages(files: list[Source]) -> Iterator[tuple[str, int, str]]:
    """Yield the file, line and package of each import that is not installed or among `files`."""
    paths = [PurePosixPath(source.import_path) for source in files]
    own_modules = {path.with_suffix("").parts[0] for path in paths if path.name}
    for source in files:
        for imported in imports_of(source):
            package = imported.package
            if package and package not in own_modules and not _is_installed(package):
                yield source.file, imported.line, package


def _is_installed(package: str) -> bool:
    return package in sys.modules or find_spec(package) is not None


def _dependencies_of(
    prepared: PreparedLevel, files: list[Source], outcomes: list[AnyOutcome]
) -> LineDependencies:
    """Return the lines that the cases and tests of these outcomes may depend on."""
    cases = [outcome.case for outcome in outcomes if isinstance(outcome, Outcome)]
    names: list[str] = []
    for case in cases:
        names += case.required_names

    has_tests = len(cases) < len(outcomes)
    if has_tests or any(case.runner_code for case in cases):
        names += prepared.declaration.names_used_by_tests
        names += Outline(files[0].text).definitions
    runs_whole_file = any(case.kind == "program" for case in cases)
    return LineDependencies(files, names, runs_whole_file=runs_whole_file)


def _is_students_own_module(prepared: PreparedLevel, files: list[Source], module: str) -> bool:
    """Return whether a module that cannot be found is plainly a file of the student's own."""
    course = prepared.level.course
    course_functions: set[str] = set()
    for stub in course.stubs.values():
        course_functions.update(map(normalize_name, stub.definitions))

    names = {normalize_name(module)}
    for source in files:
        for imported in imports_of(source):
            if imported.package == module and imported.name:
                names.add(normalize_name(imported.name))

    if names & course_functions:
        return True
    return bool(level_in_path(module, course.level_names) or _HELPER_MODULE_NAME.search(module))


def _is_typo(module: str) -> bool:
    """Return whether a module's name is a misspelling of a well-known package's."""
    if module in _OFTEN_MISTYPED:
        return False
    if any(module.startswith(f"{name}_") for name in _OFTEN_MISTYPED):
        return False
    return bool(get_close_matches(module.lower(), _OFTEN_MISTYPED, cutoff=_MIN_TYPO_SIMILARITY))
