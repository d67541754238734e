"""Measure the search for the faulty line on a folder of wrong answers to one level.

python -m tests.bench.faulty_lines COURSE LEVEL WRONG_FOLDER [--right FOLDER] [--out FILE.json]
"""

import argparse
import json
import statistics
from pathlib import Path

import psutil

from grader import Grader
from grader.diagnosis.right_answers import RightAnswers
from grader.pipeline import search_for_faulty_lines

# The system counts CPU time in steps of this many milliseconds.
TICK_MS = 10


def cpu_ms(processes):
    """The CPU time of these processes, and of their children that have ended."""
    return round(1000 * sum(sum(process.cpu_times()[:4]) for process in processes))


def measure(grader, level, wrong_files, right_answers):
    """Yield a row for each answer that fails."""
    prepared = grader.prepare(grader.course.level(level))
    for path in wrong_files[:3]:  # The fork servers start and warm up.
        grader.grade_submission(prepared, grader.read(path))

    for path in wrong_files:
        submission = grader.read(path)
        processes = [psutil.Process(), *psutil.Process().children()]
        started = cpu_ms(processes)
        first = grader.grade_submission(prepared, submission, with_line_search=False)
        graded = cpu_ms(processes)
        nearest = right_answers.nearest_to(submission.main)
        result = search_for_faulty_lines(prepared, submission, first, nearest)
        if not result.passed:
            findings = [one for one in result.findings if not one.note]
            yield {
                "file": str(path),
                "findings": [(one.line, one.message, bool(one.repair)) for one in findings],
                "grade_ms": graded - started,
                "total_ms": cpu_ms(processes) - started,
            }


def report(rows):
    def share(is_counted):
        count = sum(any(is_counted(*finding) for finding in row["findings"]) for row in rows)
        return f"{count} ({count / len(rows):.0%})"

    def median(key):
        return statistics.median_grouped([row[key] for row in rows], TICK_MS)

    print(f"wrong answers: {len(rows)}")
    print("a line proved by a repair:", share(lambda _line, _text, is_proved: is_proved))
    print("  with which the level passes:", share(lambda _line, text, _proved: "it passes" in text))
    print("a line, or a small input:", share(lambda line, text, _: line or "small input" in text))
    ratio = median("total_ms") / median("grade_ms")
    print(f"median CPU: {median('total_ms'):.0f} ms, {ratio:.1f} times the grade alone")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("course")
    parser.add_argument("level")
    parser.add_argument("wrong", type=Path)
    parser.add_argument("--right", type=Path, help="classmates' right answers")
    parser.add_argument("--out", type=Path, help="a file for each answer's findings")
    options = parser.parse_args()

    with Grader(options.course, confinement="required") as grader:
        right_files = sorted(options.right.glob("*.py")) if options.right else []
        right_answers = RightAnswers(grader.read(path).main for path in right_files)
        wrong_files = sorted(options.wrong.glob("*.py"))
        rows = list(measure(grader, options.level, wrong_files, right_answers))
    report(rows)
    if options.out:
        options.out.write_text(json.dumps(rows))


if __name__ == "__main__":
    main()
