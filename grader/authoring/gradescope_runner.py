"""What runs on Gradescope: grade `submission/`, and write `results/results.json`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from grader.api import Grader
from grader.errors import DisputedTests, GraderError
from grader.gradebook.people import Person
from grader.grading.result import MAX_SCORE, Result, tidy_score
from grader.i18n import _, language, phrase
from grader.lms.archives import folder_entries
from grader.lms.assign_files_to_levels import Intake
from grader.lms.download import Upload
from grader.render.console import escape_controls
from grader.render.terminal import explanation

Test = dict[str, str | float]


def main(root: Path) -> None:
    settings = json.loads((root / "source/settings.json").read_bytes())
    language.set(settings["lang"])
    try:
        with Grader(
            root / "source/course", seed=settings["seed"], confinement="or-nobody"
        ) as grader:
            levels = [grader.course.level(name) for name in settings["levels"]]
            nobody = Person("", "")
            entries = folder_entries(root / "submission", set())
            uploads = [Upload(nobody, entry) for entry in entries]
            student, work = Intake(grader, settings["levels"]).student(nobody, uploads)
            exams = {level.name: grader.exam(level) for level in levels}
            graded = {
                attempt.level: grader.grade_submission(exams[attempt.level], submission)
                for attempt, submission in work
                if submission and attempt.level in exams
            }
    except DisputedTests as error:  # Only staff see this.
        sys.exit(escape_controls(f"grader: {error}\n{error.evidence}"))
    except GraderError as error:
        # With no results Gradescope reports a failed autograder, rather than a zero.
        sys.exit(f"grader: {error}")
    left_out = student.left_out.items()
    results = {
        "score": tidy_score(sum(result.score for result in graded.values())),
        "output": escape_controls(
            "\n".join(
                str(phrase("{file} was not graded: {reason}", file=f, reason=r))
                for f, r in left_out
            )
        ),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "tests": [test for level in exams for test in _tests(level, graded.get(level))],
    }
    (root / "results/results.json").write_text(json.dumps(results))


def _tests(level: str, result: Result | None) -> Iterator[Test]:
    if result is None:
        yield _test(level, 0, MAX_SCORE, _("no file for this level"))
        return
    for case in result.cases:
        problem = None if case.status == "passed" else explanation(result, case)
        yield _test(f"{level}: {case.title}", case.score, case.max_score, problem)


def _test(name: str, score: float, out_of: float, problem: str | None) -> Test:
    verdict = {"status": "passed" if problem is None else "failed", "output": problem or ""}
    return {"name": name, "score": score, "max_score": out_of, **verdict}
