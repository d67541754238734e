"""The students' copy of a course: stubs, tasks, public cases and their frozen outputs."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import msgpack

from grader.api import Grader
from grader.authoring.check import require_working
from grader.course import Course, bundled
from grader.errors import GraderError
from grader.exam import FROZEN_FILE, FROZEN_FORMAT, Exam, Frozen, FrozenSolution, Solution
from grader.files import write_whole
from grader.i18n import _
from grader.markers import Outline
from grader.values import Failure

_TELLING_LENGTH = 15
# Archives and compiled code cannot be searched for an answer.
_PRIVATE = re.compile(r"(?i)/(hidden|mistakes|solution[^/]*)\.py\b|\.(pyc|zip|rar|7z|tar|tgz)\b")


def files_in(folder: Path, prefix: str) -> Iterator[tuple[str, bytes]]:
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in parts):
            yield "/".join([prefix, *parts]), path.read_bytes()


def public_files(grader: Grader) -> dict[str, bytes]:
    root = grader.course.root
    files = dict(files_in(root / "levels", "levels"))
    if root / "templates" != bundled("templates"):
        files.update(files_in(root / "templates", "templates"))
    return files | {f"data/{name}": content for name, content in grader.data.files.items()}


def release(grader: Grader, target: Path) -> None:
    if target.exists() and any(target.iterdir()):
        raise GraderError(_("{path} is not empty. Release into a new folder.", path=target))
    require_working(grader, grader.course.levels)
    files = public_files(grader)
    if stray := next(filter(_PRIVATE.search, files), None):
        raise GraderError(
            _(
                "{path} may give answers away. Take it out, or move it to reference/.",
                path=grader.course.root / stray,
            )
        )
    for level in grader.course.levels:
        exam = grader.exam(level)
        _require_no_trace(exam, files, grader.course)
        solutions = [_frozen(exam, solution) for solution in exam.solutions + exam.wrong_solutions]
        frozen = Frozen(FROZEN_FORMAT, exam.data_fingerprint, solutions)
        files[f"levels/{level.name}/{FROZEN_FILE}"] = msgpack.encode(frozen)
    for name, content in files.items():
        write_whole(target / name, content)
    with Grader(target) as copy:  # Shows up a level.py that leans on reference/.
        for level in copy.course.levels:
            copy.declaration(level)


def _frozen(exam: Exam, solution: Solution) -> FrozenSolution:
    outputs = {
        # An error's text and lines would tell of the code.
        str(case.name): [
            Failure(v.cause) if isinstance(v, Failure) else v for v in exam.outputs(solution, case)
        ]
        for case in exam.declaration.public
    }
    if not (mistake := solution.mistake):
        return FrozenSolution(outputs)
    translations = getattr(mistake.explanation, "translations", {})
    explanation = str(mistake.explanation)
    return FrozenSolution(
        outputs, mistake.id, explanation, translations, mistake.near, solution.function
    )


def _require_no_trace(exam: Exam, files: dict[str, bytes], course: Course) -> None:
    """Refuse a stray copy of a region's answer, unless a stub supplies that code anyway."""
    solution = Outline(exam.solutions[0].code)
    supplied = {code for level in course.levels for _line, code in level.stub.outside_regions()}
    squeezed = {name: b"".join(content.split()) for name, content in files.items()}
    for region in solution.regions:
        secret = [code for _line, code in solution.code_in(region) if code not in supplied]
        if len("".join(secret)) < _TELLING_LENGTH:
            continue
        for name, content in squeezed.items():
            if all(code.encode() in content for code in secret):
                raise GraderError(
                    _(
                        "{path} holds the answer to {level}. Take it out, or move it to"
                        " reference/.",
                        path=course.root / name,
                        level=exam.level.name,
                    )
                )
