"""The students' copy of a course: stubs, tasks, public cases and their frozen outputs."""

import re
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from grader.api import Grader
from grader.authoring.check import require_working
from grader.course.folders import Course, bundled
from grader.course.prepared_level import PreparedLevel
from grader.course.requirements import REQUIREMENTS
from grader.course.solutions import FROZEN_FILE, freeze
from grader.course.suites import ReferenceRun
from grader.errors import GraderError
from grader.files import files_in, write_atomic
from grader.i18n import phrase
from grader.jobs.pool import Pool, cores
from grader.jobs.worker import GraderConfig, workers_grader
from grader.submission.outline import Outline

_TELLING_LENGTH = 15
# Archives and compiled code cannot be searched for an answer.
_PRIVATE = re.compile(
    r"(?i)/(hidden|mistakes|solution[^/]*)\.(py|ipynb)\b|\.(pyc|zip|rar|7z|tar|tgz)\b"
)


def contents(folder: Path, prefix: str) -> dict[str, bytes]:
    return {
        f"{prefix}/{p.relative_to(folder).as_posix()}": p.read_bytes() for p in files_in(folder)
    }


def public_files(grader: Grader) -> dict[str, bytes]:
    root = grader.course.root
    files = contents(root / "levels", "levels")
    files |= {path.name: path.read_bytes() for path in root.glob(REQUIREMENTS)}
    if root / "templates" != bundled("templates"):
        files.update(contents(root / "templates", "templates"))
    return files | {f"data/{name}": content for name, content in grader.data.files.items()}


def release(grader: Grader, target: Path) -> None:
    if target.exists() and any(target.iterdir()):
        raise GraderError(phrase("{path} is not empty. Release into a new folder.", path=target))
    course = grader.course
    with Pool(cores()) as pool:
        require_working(grader, course.levels, pool)
        files = public_files(grader)
        if stray := next(filter(_PRIVATE.search, files), None):
            raise GraderError(
                phrase(
                    "{path} may give answers away. Take it out, or move it to reference/.",
                    path=course.root / stray,
                )
            )
        for level in course.levels:
            _require_no_trace(grader.exam(level), files, course)
        frozen = pool.map(partial(_frozen, GraderConfig.of(grader)), course.names)
        files |= zip((f"levels/{name}/{FROZEN_FILE}" for name in course.names), frozen, strict=True)
    for name, content in files.items():
        write_atomic(target / name, content)
    with Grader(target) as copy:  # Shows up a level.py that leans on reference/.
        for level in copy.course.levels:
            copy.declaration(level)


def _frozen(recipe: GraderConfig, name: str) -> bytes:
    grader = workers_grader(recipe)
    exam = grader.exam(grader.course.level(name))
    outputs = {
        solution: {
            str(case.name): exam.expected.outputs(solution, case)
            for case in exam.declaration.public
        }
        for solution in exam.expected.solutions + exam.expected.wrong_solutions
    }
    return freeze(outputs, _public_tests(exam), grader.data.fingerprint, exam.expected.keeps_state)


def _public_tests(exam: PreparedLevel) -> ReferenceRun:
    """Less those that need the reference, which a release lacks."""
    proof = next((suite.proof for suite in exam.suites if not suite.hidden), ReferenceRun())
    tests = [test for test in proof.tests if not test.uses_reference]
    if not tests and not exam.declaration.public:
        raise GraderError(
            phrase(
                "{path}: students would have nothing to run. Add a public case, or a "
                "public test that does without `reference`.",
                path=exam.level.folder,
            )
        )
    return replace(proof, tests=tests, skipped=[], compiled={})


def _require_no_trace(exam: PreparedLevel, files: dict[str, bytes], course: Course) -> None:
    """Refuse a stray copy of a region's answer, unless a stub supplies that code anyway."""
    solution = Outline(exam.expected.solutions[0].code)
    supplied = {code for level in course.levels for _line, code in level.stub.outside_regions()}
    squeezed = {name: b"".join(content.split()) for name, content in files.items()}
    for region in solution.regions:
        secret = [code for _line, code in solution.code_in(region) if code not in supplied]
        if len("".join(secret)) < _TELLING_LENGTH:
            continue
        for name, content in squeezed.items():
            if all(code.encode() in content for code in secret):
                raise GraderError(
                    phrase(
                        "{path} holds the answer to {level}. Take it out, or move it to "
                        "reference/.",
                        path=course.root / name,
                        level=exam.level.name,
                    )
                )
