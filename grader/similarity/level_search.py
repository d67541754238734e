"""Find the pairs of answers to one level that are similar enough for a teacher to look at."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple

from msgspec import Struct

from grader.diagnosis.rules import IDS_WITHOUT_CAUSE
from grader.digests import digest
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Assignment, Attempt, Student, Summary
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
    # Their first attempt with the same code. It is looked up only for an answer in a pair.
    first_attempt: Attempt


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
        if attempt and attempt.files_hash and not attempt.is_untouched_stub:
            answer = StudentAnswer(
                row=student,
                attempt=attempt,
                wrong_output=_unexplained_output(grade.summary),
                first_attempt=attempt,
            )
            answers.append(answer)
    return answers


def _unexplained_output(summary: Summary | None) -> str:
    if summary and summary.faults.keys() & _UNEXPLAINED_OUTPUT:
        return summary.signature
    return ""


def search_key(assignment: Assignment, level: str, answers: list[StudentAnswer]) -> str:
    """Return a digest that changes whenever the result of searching these answers may change."""
    lines = []
    for answer in answers:
        attempt = answer.attempt
        person = answer.row.person
        lines.append(f"{person} {attempt.files_hash} {attempt.team} {answer.wrong_output}")
    return digest(level, str(assignment.level_versions[level]), "\n".join(lines))


def search_level(
    pool: Executor,
    config: GraderConfig,
    level: str,
    answers: list[StudentAnswer],
    *,
    read_submission: Callable[[str], bytes],
    teams_of: Callable[[Student], set[str]],
    max_in_flight: int,
) -> SearchResult:
    """Return the similar pairs among these answers, with the highest score first.

    `read_submission` returns the stored submission that has a given hash of its files.
    """
    if len(answers) < 2:
        return SearchResult()

    files_hashes = list(dict.fromkeys(answer.attempt.files_hash for answer in answers))
    supplied, solutions = pool.submit(sketch_course, config, level).result()
    sketches = sketch_submissions(pool, config, level, files_hashes, read_submission, max_in_flight)
    sketched = [
        Answer(sketches[answer.attempt.files_hash], answer.wrong_output) for answer in answers
    ]
    model = SimilarityModel(sketched, supplied, solutions)

    pairs = []
    paired_answers: set[int] = set()
    for pair in model.pairs():
        if not _may_share_work(answers[pair.first], answers[pair.second], teams_of):
            pairs.append(pair)
            paired_answers.update(pair.indexes)

    if len(answers) >= _LARGE_CLASS and 2 * len(paired_answers) > len(answers):
        return SearchResult()
    pairs.sort(key=lambda pair: (-pair.score, pair.indexes))
    return SearchResult(pairs=pairs, long_enough=model.count_long_enough())


def _may_share_work(
    first: StudentAnswer, second: StudentAnswer, teams_of: Callable[[Student], set[str]]
) -> bool:
    """Return whether two answers come from one group, or from one student under two names."""
    if teams_of(first.row.student) & teams_of(second.row.student):
        return True
    submitter = first.attempt.submitter_key  # An attempt on the server has none.
    if submitter and submitter == second.attempt.submitter_key:
        return True

    person = first.row.person
    other = second.row.person
    if person.id and person.id.casefold() == other.id.casefold() and person.lms == other.lms:
        return True
    return bool(person.group) and person.group == other.group
