"""Tell work that this machine cannot run from work that is wrong."""

import re
import sys
from difflib import get_close_matches

from grader.course.exam import Exam
from grader.errors import Ungradable
from grader.grading.outcomes import Sitting
from grader.submission.outline import Outline, loose
from grader.submission.placement import level_in_name
from grader.values import Failure

_A_HELPERS_NAME = re.compile(
    r"(?i)(^|_)(my|utils?|helpers?|common|(ex|hw|lab)\d+|own_folder|reference)(_|$)"
)
_OFTEN_MISTYPED = ["numpy", "pandas", "matplotlib", "sklearn", "random", "math"]


def require_gradable(exam: Exam, outline: Outline, sitting: Sitting) -> None:
    """Raises if a missing package, or the sandbox's hold on a library, may have cost marks."""
    if all(outcome.right for outcome in sitting.outcomes):
        return
    failures = [(note.failure, False) for note in sitting.notes if note.topic == "needed"]
    failures += [(o.actual, o.case.hidden) for o in sitting.outcomes if type(o.actual) is Failure]
    for failure, hidden in failures:
        # What the code says in a hidden case could carry that case's inputs.
        detail = "…" if hidden and failure.detail not in outline.text else failure.detail[:200]
        if failure.cause == "library-blocked":
            raise Ungradable("ungradable.library-blocked", detail=detail)
        if failure.cause == "no-package" and not _is_the_students(exam, outline, failure.detail):
            raise Ungradable("ungradable.no-package", package=detail, python=sys.executable)


def _is_the_students(exam: Exam, outline: Outline, module: str) -> bool:
    """Whether a module that cannot be found is plainly one of their own files, or a slip."""
    course = exam.level.course
    functions = {loose(name) for stub in course.stubs.values() for name in stub.definitions}
    taken = re.findall(rf"from {re.escape(module)}\S* import (.*)", outline.text)
    words = set(map(loose, [module, *re.findall(r"\w+", " ".join(taken))]))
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
