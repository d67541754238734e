"""Write the students' copy of a course: stubs, tasks, public cases and their frozen outputs."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from grader.api import Grader
from grader.authoring.check import require_working
from grader.course.folders import FROZEN_FILE, Course, Level, bundled_folder
from grader.course.frozen_outputs import freeze
from grader.course.level_submissions import solution_sources
from grader.course.prepared_level import PreparedLevel
from grader.course.requirements import REQUIREMENTS_FILE
from grader.course.suites import ReferenceRun
from grader.errors import GraderError
from grader.files import files_in, write_atomic
from grader.i18n import phrase
from grader.jobs.pool import Pool, core_count
from grader.jobs.worker import GraderConfig, grader_for
from grader.submission.regions_and_definitions import Outline

# An answer with fewer characters than this could appear in another file by chance.
_MIN_ANSWER_LENGTH = 15
# Files that belong in reference/. Archives and compiled code are included because they cannot be
# searched for an answer.
_PRIVATE_FILE = re.compile(
    r"(?i)/(hidden|mistakes|solution[^/]*)\.(py|ipynb)\b|^levels/[^/]+/solution/.*\.py"
    r"|\.(pyc|zip|rar|7z|tar|tgz)\b"
)


def write_release(grader: Grader, target: Path, levels: list[Level]) -> None:
    """Write the students' copy of these levels into the empty folder `target`.

    Raise GraderError if it would reveal an answer, even to a level that is left out.
    """
    if target.exists() and any(target.iterdir()):
        raise GraderError(phrase("{path} is not empty. Release into a new folder.", path=target))

    course = grader.course
    used_levels = [used for level in levels for used in level.used_levels]
    levels = [level for level in course.levels if level in levels or level in used_levels]
    level_names = [level.name for level in levels]
    with Pool(core_count()) as pool:
        require_working(grader, levels, pool)
        files = _without_other_levels(public_files(grader), course, level_names)
        _require_no_private_file(files, course)
        for level in course.levels:
            if level.solution_files:  # A level that is left out may still lack a solution.
                _require_no_copy_of_answer(level, files, levels)

        frozen_files = pool.map(
            partial(_freeze_level, GraderConfig.from_grader(grader)), level_names
        )
        for level_name, content in zip(level_names, frozen_files, strict=True):
            files[f"levels/{level_name}/{FROZEN_FILE}"] = content

    for name, content in files.items():
        write_atomic(target / name, content)

    # Loading the copy raises an error if a level.py depends on reference/, or on a level
    # that was left out.
    with Grader(target) as released:
        for level in released.course.levels:
            released.declaration(level)


def public_files(grader: Grader) -> dict[str, bytes]:
    """Return the course's files that students may see, by their paths in the course."""
    root = grader.course.root
    files = folder_contents(root / "levels", "levels")
    for path in root.glob(REQUIREMENTS_FILE):
        files[path.name] = path.read_bytes()
    if root / "templates" != bundled_folder("templates"):
        files.update(folder_contents(root / "templates", "templates"))
    for name, content in grader.data.files.items():
        files[f"data/{name}"] = content
    return files


def _without_other_levels(
    files: dict[str, bytes], course: Course, level_names: list[str]
) -> dict[str, bytes]:
    """Return the files that are not in the folder of any level but these."""
    others = tuple(f"levels/{name}/" for name in course.level_names if name not in level_names)
    return {name: content for name, content in files.items() if not name.startswith(others)}


def folder_contents(folder: Path, prefix: str) -> dict[str, bytes]:
    """Return the content of each file in a folder, under the key `prefix/relative/path`."""
    contents = {}
    for path in files_in(folder):
        relative_path = path.relative_to(folder).as_posix()
        contents[f"{prefix}/{relative_path}"] = path.read_bytes()
    return contents


def _freeze_level(config: GraderConfig, level_name: str) -> bytes:
    """Return a level's frozen file: the outputs of its right and wrong solutions. Runs as a job."""
    grader = grader_for(config)
    prepared = grader.prepare(grader.course.level(level_name))
    expected = prepared.expected

    outputs = {}
    for solution in expected.solutions + expected.wrong_solutions:
        outputs[solution] = {
            str(case.name): expected.outputs(solution, case)
            for case in prepared.declaration.public_cases
        }
    released_tests = _released_tests(prepared)
    for solution in expected.solutions:
        for function in prepared.further_inputs.functions:
            for further in prepared.further_inputs.of(function, solution):
                outputs[solution][further.case.name] = further.expected
    return freeze(
        outputs,
        released_tests,
        grader.data.fingerprint,
        keeps_state=expected.keeps_state,
        automatic_points=prepared.automatic_points,
    )


def _released_tests(prepared: PreparedLevel) -> ReferenceRun:
    """Return the reference run of the public tests that work without reference/."""
    public_runs = (suite.reference_run for suite in prepared.suites if not suite.hidden)
    reference_run = next(public_runs, ReferenceRun())
    tests = [test for test in reference_run.tests if not test.uses_reference]
    if not all(test.points for test in tests) and any(suite.hidden for suite in prepared.suites):
        # Their points are with the hidden tests, and a failed test must still cost something.
        tests = [replace(test, points=1) for test in tests]
    # A notebook is worth handing out even if its author has hidden all its tests.
    may_have_none = prepared.level.has_questions or prepared.process_factory.has_only_cell_tests
    if not tests and not prepared.declaration.public_cases and not may_have_none:
        raise GraderError(
            phrase(
                "{path}: students would have nothing to run. Add a public case, or a public test "
                "that does not use `reference`.",
                path=prepared.level.folder,
            )
        )
    return replace(reference_run, tests=tests, skipped=[], compiled={})


def _require_no_private_file(files: dict[str, bytes], course: Course) -> None:
    for name in files:
        if _PRIVATE_FILE.search(name):
            raise GraderError(
                phrase(
                    "{path} may give answers away. Take it out, or move it to reference/.",
                    path=course.root / name,
                )
            )


def _answers_in_regions(level: Level) -> Iterator[list[str]]:
    """Yield the lines of each region of a level's solution, unless its stub has them too."""
    for source in solution_sources(level)[: len(level.own_paths)]:
        solution = Outline(source.text)
        stub = Outline(level.stub_files.get(source.file, level.stub.text))
        for region in solution.regions:
            lines = [code for _line, code in solution.code_in(region)]
            yield [code for code in lines if code not in stub.compact_lines]


def _require_no_copy_of_answer(
    level: Level, files: dict[str, bytes], released_levels: list[Level]
) -> None:
    """Raise GraderError if a file holds a region's answer. Code that a stub supplies is ignored."""
    supplied: set[str] = set()
    for released in released_levels:
        for stub in [released.stub, *map(Outline, released.stub_files.values())]:
            supplied.update(code for _line, code in stub.code_outside_regions())
    # An outline gives lines of code without their whitespace, so the files must lose theirs too.
    compact_files = {name: b"".join(content.split()) for name, content in files.items()}

    for region_lines in _answers_in_regions(level):
        answer_lines = [code for code in region_lines if code not in supplied]
        if len("".join(answer_lines)) < _MIN_ANSWER_LENGTH:
            continue
        for name, content in compact_files.items():
            if all(code.encode() in content for code in answer_lines):
                raise GraderError(
                    phrase(
                        "{path} holds the answer to {level}. Take it out, or move it to "
                        "reference/.",
                        path=level.course.root / name,
                        level=level.name,
                    )
                )
