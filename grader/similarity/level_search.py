"""Find the pairs of answers to one level that are similar enough for a teacher to look at."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple

from msgspec import Struct

from grader.diagnosis.rules import IDS_WITHOUT_CAUSE
from grader.digests import digest
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Attempt, Summary
from grader.gradebook.student_grades import StudentGrades
from grader.jobs.worker import GraderConfig
from grader.similarity.ngram_scoring import Answer, SimilarityModel, SimilarPair
from grader.similarity.sketch_jobs import sketch_course, sketch_submissions

# With this many answers or more, a similarity that most of them show is caused by the task.
_LARGE_CLASS = 20
# The ids of the findings that describe a wrong output without naming its cause.
_UNEXPLAINED_OUTPUT = set(IDS_WITHOUT_CAUSE) - {"hidden-case"}


class StudentAnswer(NamedTuple):
    """A student, and the attempt of theirs that counts for one level."""

    # The student. Templates use this name.
    row: StudentGrades
    attempt: Attempt
    # The result's signature, if the output is wrong for no known cause. Otherwise it is empty.
    wrong_output: str


class SearchResult(Struct):
    """What the search of one level found. It is stored as JSON."""

    # A pair refers to its answers by their indexes in the list that was searched.
    pairs: list[SimilarPair] = []
    # How many answers have enough code of their own to be judged.
    long_enough: int = 0


def answers_to(gradebook: Gradebook, level: str) -> list[StudentAnswer]:
    """Return the answer of each student who has written something for this level."""
    answers = []
    for student in gradebook.rows:
        grade = student.marks[level]
        attempt = grade.attempt
        if attempt and attempt.code and not attempt.is_untouched_stub:
            wrong_output = _unexplained_output(grade.summary)
            answers.append(StudentAnswer(row=student, attempt=attempt, wrong_output=wrong_output))
    return answers


def _unexplained_output(summary: Summary | None) -> str:
    if summary and summary.faults.keys() & _UNEXPLAINED_OUTPUT:
        return summary.signature
    return ""


def search_key(gradebook: Gradebook, level: str, answers: list[StudentAnswer]) -> str:
    """Return a digest that changes whenever the result of searching these answers may change."""
    lines = [
        f"{answer.row.person} {answer.attempt.code} {answer.attempt.team} {answer.wrong_output}"
        for answer in answers
    ]
    return digest(gradebook.settings.levels[level], "\n".join(lines))


def search_level(
    pool: Executor,
    config: GraderConfig,
    level: str,
    answers: list[StudentAnswer],
    read_submission: Callable[[str], bytes],
    max_in_flight: int,
) -> SearchResult:
    """Return the similar pairs among these answers, with the highest score first.

    `read_submission` returns the stored submission that has a given hash of its files.
    """
    if len(answers) < 2:
        return SearchResult()

    files_hashes = list(dict.fromkeys(answer.attempt.code for answer in answers))
    supplied, solutions = pool.submit(sketch_course, config, level).result()
    sketches = sketch_submissions(pool, config, level, files_hashes, read_submission, max_in_flight)
    sketched = [Answer(sketches[answer.attempt.code], answer.wrong_output) for answer in answers]
    model = SimilarityModel(sketched, supplied, solutions)

    pairs = []
    paired_answers: set[int] = set()
    for pair in model.pairs():
        if not _may_share_work(answers[pair.first], answers[pair.second]):
            pairs.append(pair)
            paired_answers.update(pair.indexes)

    if len(answers) >= _LARGE_CLASS and 2 * len(paired_answers) > len(answers):
        return SearchResult()
    pairs.sort(key=lambda pair: (-pair.score, pair.indexes))
    return SearchResult(pairs=pairs, long_enough=model.count_long_enough())


def _may_share_work(first: StudentAnswer, second: StudentAnswer) -> bool:
    """Return whether two answers come from one group, or from one student under two names."""
    if _teams(first.row) & _teams(second.row):
        return True
    if first.attempt.submitter_key == second.attempt.submitter_key:
        return True

    person = first.row.person
    other = second.row.person
    if person.id and person.id.casefold() == other.id.casefold() and person.lms == other.lms:
        return True
    return bool(person.group) and person.group == other.group


def _teams(student: StudentGrades) -> set[str]:
    """Return the teams in which a student has made an attempt, at any level."""
    teams: set[str] = set()
    for grade in student.marks.values():
        teams.update(attempt.team for attempt in grade.attempts)
    return teams - {""}
