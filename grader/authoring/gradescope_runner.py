"""The program that runs on Gradescope. It grades `submission/` into `results/results.json`."""

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from grader.api import Grader
from grader.errors import DisputedTests, GraderError
from grader.gradebook.people import Person
from grader.grading.result import MAX_SCORE, Result, round_score
from grader.i18n import Wording, _, language, phrase
from grader.lms.archives import folder_entries
from grader.lms.assign_files_to_levels import FileAssigner
from grader.lms.download_records import Upload
from grader.render.console import escape_controls
from grader.render.terminal import explain_failure

# One item of the list `tests` in Gradescope's results.json.
_TestEntry = dict[str, str | float]


def main(root: Path) -> None:
    """Grade the submission in Gradescope's folder `root`, and write the results there."""
    settings = json.loads((root / "source/settings.json").read_bytes())
    language.set(settings["lang"])

    course = root / "source/course"
    try:
        with Grader(course, seed=settings["seed"], confinement="or-nobody") as grader:
            report = _grade_folder(grader, settings["levels"], root / "submission")
    except DisputedTests as error:  # Only staff see this message.
        sys.exit(escape_controls(f"grader: {error}\n{error.evidence}"))
    except GraderError as error:
        # With no results Gradescope reports a failed autograder, rather than a zero.
        sys.exit(f"grader: {error}")

    (root / "results/results.json").write_text(json.dumps(report))


def _grade_folder(grader: Grader, level_names: list[str], folder: Path) -> dict[str, object]:
    """Grade one student's files, and return the content of results.json."""
    levels = [grader.course.level(name) for name in level_names]
    nobody = Person(id="", name="")
    uploads = [Upload(nobody, entry) for entry in folder_entries(folder, set())]
    student, attempts = FileAssigner(grader, level_names).read_student(nobody, uploads)

    prepared_levels = {level.name: grader.prepare(level) for level in levels}
    results: dict[str, Result] = {}
    for attempt, submission in attempts:
        if submission and attempt.level in prepared_levels:
            prepared = prepared_levels[attempt.level]
            results[attempt.level] = grader.grade_submission(prepared, submission)

    tests: list[_TestEntry] = []
    for level_name in prepared_levels:
        tests += _test_entries(level_name, results.get(level_name))
    return {
        "score": round_score(sum(result.score for result in results.values())),
        "output": _describe_ungraded(student.left_out),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "tests": tests,
    }


def _describe_ungraded(reasons_by_file: Mapping[str, Wording]) -> str:
    """Return a line for each file that was not graded."""
    lines = [
        str(phrase("{file} was not graded: {reason}", file=file, reason=reason))
        for file, reason in reasons_by_file.items()
    ]
    return escape_controls("\n".join(lines))


def _test_entries(level_name: str, result: Result | None) -> Iterator[_TestEntry]:
    """Yield an entry for each case, or one failed entry if the level has no result."""
    if result is None:
        yield _test_entry(level_name, 0, MAX_SCORE, _("no file for this level"))
        return
    for case in result.cases:
        problem = None if case.status == "passed" else explain_failure(result, case)
        yield _test_entry(f"{level_name}: {case.title}", case.score, case.max_score, problem)


def _test_entry(name: str, score: float, max_score: float, problem: str | None) -> _TestEntry:
    return {
        "name": name,
        "score": score,
        "max_score": max_score,
        "status": "passed" if problem is None else "failed",
        "output": problem or "",
    }
