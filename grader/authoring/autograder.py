"""What runs on Gradescope: grade `submission/`, and write `results/results.json`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from grader.api import Grader
from grader.classroom.archive import folder_entries
from grader.classroom.download import Upload
from grader.classroom.intake import Intake
from grader.classroom.people import Person
from grader.course import Level
from grader.errors import GraderError
from grader.i18n import _, language
from grader.render.console import inert, without_colour
from grader.render.terminal import explanation
from grader.result import MAX_SCORE, tidy_score
from grader.submission import Submission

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
            uploads = [
                Upload(nobody, entry) for entry in folder_entries(root / "submission", set())
            ]
            student, work = Intake(grader, levels).student(nobody, uploads)
            answers = {answer.level: submission for answer, submission in work}
            tests = [
                test for level in levels for test in _tests(grader, level, answers.get(level.name))
            ]
    except GraderError as error:
        # With no results Gradescope reports a failed autograder, rather than a zero.
        sys.exit(f"grader: {error}")
    left_out = student.left_out.items()
    results = {
        "score": tidy_score(sum(float(test["score"]) for test in tests)),
        "output": inert(
            "\n".join(_("{file} was not graded: {reason}", file=f, reason=r) for f, r in left_out)
        ),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "tests": tests,
    }
    (root / "results/results.json").write_text(json.dumps(results))


def _tests(grader: Grader, level: Level, submission: Submission | None) -> Iterator[Test]:
    if submission is None:
        output = _("no file for this level")
        yield {
            "name": level.name,
            "score": 0,
            "max_score": MAX_SCORE,
            "status": "failed",
            "output": output,
        }
        return
    result = grader.grade_submission(level, submission)
    for index, case in enumerate(result.cases):
        passed = case.status == "passed"
        yield {
            "name": f"{level.name}: {case.title}",
            "score": case.score,
            "max_score": case.max_score,
            "status": "passed" if passed else "failed",
            "output": ""
            if passed
            else without_colour(explanation(grader.exam(level), result, index)),
        }
