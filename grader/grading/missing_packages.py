"""Tell work that this machine cannot run from work that is wrong.

Whether there is a score is shown to the student, and so is the reason. What the code raised in a
hidden case could spell out that case's inputs, so it is never looked at here.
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
from grader.i18n import phrase
from grader.submission.imports import imports_of
from grader.submission.level_detection import level_in_name
from grader.submission.outline import Outline, normalize_name
from grader.submission.source import Source
from grader.values import Failure

_A_HELPERS_NAME = re.compile(
    r"(?i)(^|_)(my|utils?|helpers?|common|(ex|hw|lab)\d+|own_folder|reference)(_|$)|\.(py|ipynb)$"
)
_OFTEN_MISTYPED = ["numpy", "pandas", "matplotlib", "sklearn", "random", "math"]


def require_gradable(exam: PreparedLevel, sources: list[Source], sitting: SubmissionRun) -> None:
    """Raise if a missing package, or the sandbox's hold on a library, may have cost marks."""
    wrong = [outcome for outcome in sitting.all_outcomes if not outcome.right]
    if not wrong:
        return
    files = [*sources, *exam.level.helpers]
    top_level = [note.failure for note in sitting.notes if note.topic == "needed"]
    public = [outcome.failure for outcome in wrong if outcome.failure and not outcome.hidden]
    for failure in top_level + public:
        if failure.cause == "library-blocked":
            raise Ungradable(
                phrase(
                    "This work could not be graded: a library that it uses was stopped "
                    "by the sandbox ({detail}). Read the code and, if you trust it, "
                    "grade it with --no-sandbox.",
                    detail=failure.detail[:200],
                )
            )

    packages = [failure.detail for failure in public if failure.cause == "no-package"]
    packages += _missed_at_top_level(exam, files, wrong, top_level)
    packages += _missed_in_hidden_cases(exam, files, wrong)
    for package in dict.fromkeys(packages):
        if not _is_the_students(exam, files, package):
            raise Ungradable(
                phrase(
                    "This work could not be graded: it needs `{package}`, which is "
                    "neither installed nor among its files. If that is a package, "
                    "install it for {python} and grade again.",
                    package=package[:200],
                    python=sys.executable,
                )
            )


def _missed_at_top_level(
    exam: PreparedLevel, files: list[Source], wrong: list[AnyOutcome], failures: list[Failure]
) -> Iterator[str]:
    """Yield each package that stopped a top-level statement which a failed case depends on."""
    missed = [failure for failure in failures if failure.cause == "no-package"]
    if not missed:
        return
    reach = _reach(exam, files, wrong)
    for failure in missed:
        if any(reach.includes(frame.file, frame.line) for frame in failure.frames):
            yield failure.detail


def _missed_in_hidden_cases(
    exam: PreparedLevel, files: list[Source], wrong: list[AnyOutcome]
) -> Iterator[str]:
    """Yield each absent package that is imported for something which fails only hidden cases."""
    fail_in_public = {_subject(outcome) for outcome in wrong if not outcome.hidden}
    only_hidden = [outcome for outcome in wrong if _subject(outcome) not in fail_in_public]
    if not only_hidden:
        return
    paths = [PurePosixPath(source.imported_as or source.file) for source in files]
    own = {path.with_suffix("").parts[0] for path in paths if path.name}
    absent = [
        (source.file, taken)
        for source in files
        for taken in imports_of(source)
        if taken.package and taken.package not in own and not _is_installed(taken.package)
    ]
    if not absent:
        return
    reach = _reach(exam, files, only_hidden)
    for file, taken in absent:
        if reach.includes(file, taken.line):
            yield taken.package


def _subject(outcome: AnyOutcome) -> str | None:
    """Return what a case tries. Tests may try anything, so they count as one subject: None."""
    return outcome.case.subject if isinstance(outcome, Outcome) else None


def _reach(
    exam: PreparedLevel, files: list[Source], outcomes: list[AnyOutcome]
) -> LineDependencies:
    cases = [outcome.case for outcome in outcomes if isinstance(outcome, Outcome)]
    has_tests = len(cases) < len(outcomes)
    names = [name for case in cases for name in case.names]
    if has_tests or any(case.runner for case in cases):
        names += [*exam.declaration.mentioned, *Outline(files[0].text).definitions]
    return LineDependencies(
        files, names, runs_whole_file=any(case.kind == "program" for case in cases)
    )


def _is_installed(package: str) -> bool:
    return package in sys.modules or find_spec(package) is not None


def _is_the_students(exam: PreparedLevel, files: list[Source], module: str) -> bool:
    """Whether a module that cannot be found is plainly one of their own files, or a slip."""
    course = exam.level.course
    functions = {
        normalize_name(name) for stub in course.stubs.values() for name in stub.definitions
    }
    taken = [one.name for source in files for one in imports_of(source) if one.package == module]
    words = set(map(normalize_name, [module, *filter(None, taken)]))
    return bool(
        words & functions
        or level_in_name(module, course.names)
        or _A_HELPERS_NAME.search(module)
        or (
            module not in _OFTEN_MISTYPED
            and not any(module.startswith(f"{name}_") for name in _OFTEN_MISTYPED)
            and get_close_matches(module.lower(), _OFTEN_MISTYPED, cutoff=0.8)
        )
    )
