"""The program that runs on Gradescope. It grades `submission/` into `results/results.json`."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

from grader.api import Grader
from grader.course.folders import Level
from grader.course.level_submissions import is_untouched, missing_earlier_level, stub_submission
from grader.course.prepared_level import PreparedLevel
from grader.errors import DisputedTests, GraderError
from grader.gradebook.people import Person
from grader.gradebook.records import Attempt
from grader.grading.result import MAX_SCORE, CaseResult, Result, round_score
from grader.i18n import Wording, _, language, phrase
from grader.lms.archives import folder_entries
from grader.lms.assign_files_to_levels import FileAssigner
from grader.lms.download_records import Upload
from grader.render.console import escape_controls
from grader.render.terminal import explain_failure, question_waits, score_text
from grader.submission.reading import Submission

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
    problems: dict[str, Wording] = {}
    for attempt, submission in attempts:
        prepared = prepared_levels.get(attempt.level)
        problem = prepared and _problem_with_files(prepared.level, attempt, submission)
        if problem:
            problems[attempt.level] = problem
        elif prepared and submission:
            results[attempt.level] = grader.grade_submission(prepared, submission)

    tests: list[_TestEntry] = []
    for name, prepared in prepared_levels.items():
        if name in results:
            tests += [_case_entry(results[name], case) for case in results[name].cases]
        else:
            reason = escape_controls(str(problems.get(name) or _("no file for this level")))
            tests.append(_test_entry(name, 0, _automatic_points(grader, prepared), reason))

    lines = [f"{name}: {score_text(one)}" for name, one in results.items() if one.unmarked]
    lines.append(_describe_ungraded(student.left_out))
    return {
        "score": round_score(sum(result.score for result in results.values())),
        "output": "\n".join(filter(None, lines)),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "tests": tests,
    }


def _problem_with_files(level: Level, attempt: Attempt, submission: Submission | None) -> Wording:
    """Return what the student must hand in differently, for a level that needs several files."""
    if not level.stub_files and not level.used_levels:
        return ""
    if attempt.problem or not submission:
        return attempt.problem
    earlier = missing_earlier_level(level, submission)
    if earlier and not is_untouched(level, submission):
        return phrase(
            "This level uses your answer to {level}. Hand that in too.", level=earlier.name
        )
    return ""


def _automatic_points(grader: Grader, prepared: PreparedLevel) -> float:
    """Return a level's share of the full score that no person marks."""
    if not prepared.level.has_questions:
        return MAX_SCORE
    result = grader.grade_submission(
        prepared, stub_submission(prepared.level), with_diagnosis=False
    )
    return round_score(sum(case.max_score for case in result.cases if not case.question_points))


def _describe_ungraded(reasons_by_file: Mapping[str, Wording]) -> str:
    """Return a line for each file that was not graded."""
    lines = [
        str(phrase("{file} was not graded: {reason}", file=file, reason=reason))
        for file, reason in reasons_by_file.items()
    ]
    return escape_controls("\n".join(lines))


def _case_entry(result: Result, case: CaseResult) -> _TestEntry:
    """Return a case's entry. Gradescope shows one with no score as neither passed nor failed."""
    name = f"{result.level}: {case.title}"
    if case.question_points:
        return {"name": name, "output": question_waits(case)}
    problem = None if case.status == "passed" else explain_failure(result, case)
    if problem is not None and not case.max_score:
        return {"name": name, "output": problem}
    return _test_entry(name, case.score, case.max_score, problem)


def _test_entry(name: str, score: float, max_score: float, problem: str | None) -> _TestEntry:
    return {
        "name": name,
        "score": score,
        "max_score": max_score,
        "status": "passed" if problem is None else "failed",
        "output": problem or "",
    }
