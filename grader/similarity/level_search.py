"""Find the pairs of answers to one level that are similar enough for a teacher to look at."""

from concurrent.futures import Executor
from typing import NamedTuple, Protocol

from msgspec import Struct

from grader.diagnosis.rules import IDS_WITHOUT_CAUSE
from grader.digests import digest
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Assignment, Attempt, Student, Summary
from grader.gradebook.student_grades import StudentGrades
from grader.jobs.worker import GraderConfig
from grader.similarity.first_attempts import Arrival, Version, arrival
from grader.similarity.ngram_scoring import Answer, SimilarityModel, SimilarPair
from grader.similarity.normalize import Sketch, sketch
from grader.similarity.sketch_jobs import sketch_course, sketch_submissions, stored_code

# In a class of this size or more, code that most of the students have was given to them.
_LARGE_CLASS = 20
# A search that an earlier method made is not reused.
_METHOD = "3"
# The ids of the findings that describe a wrong output without naming its cause.
_UNEXPLAINED_OUTPUT = set(IDS_WITHOUT_CAUSE) - {"hidden-case"}


class StudentAnswer(NamedTuple):
    """A student, and the attempt of theirs that counts for one level."""

    # The student. Templates use this name.
    row: StudentGrades
    attempt: Attempt
    # The result's signature, if the output is wrong for no known cause. Otherwise it is empty.
    wrong_output: str


class History(Protocol):
    """What a search reads from the store."""

    def submission(self, files_hash: str) -> bytes:
        """Return the stored submission that has this hash of its files."""

    def teams(self, student: Student) -> set[str]:
        """Return the teams in which a student has made an attempt."""

    def attempts(self, student: Student, level: str) -> list[Attempt]:
        """Return all of a student's attempts that may answer a level."""


class SearchResult(Struct):
    """What the search of one level found. It is stored as JSON."""

    # A pair refers to its answers by their indexes in the list that was searched.
    pairs: list[SimilarPair] = []
    # For each of those pairs, when its two students had the code.
    arrivals: list[tuple[Arrival, Arrival]] = []
    # Each set of answers that have the same code, but are too many to be told from a usual answer.
    common: list[list[int]] = []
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
            )
            answers.append(answer)
    return answers


def _unexplained_output(summary: Summary | None) -> str:
    if summary and summary.faults.keys() & _UNEXPLAINED_OUTPUT:
        return summary.signature
    return ""


def search_key(
    assignment: Assignment, level: str, answers: list[StudentAnswer], class_size: int
) -> str:
    """Return a digest that changes whenever the result of searching these answers may change."""
    lines = []
    for answer in answers:
        attempt = answer.attempt
        person = answer.row.person
        lines.append(f"{person} {attempt.number} {attempt.team} {answer.wrong_output}")
    version = assignment.level_versions[level]
    return digest(_METHOD, level, f"{version} {class_size}", "\n".join(lines))


class LevelSearch:
    """One search of one level. The slow steps run in the pool, and so hold up no server's page."""

    def __init__(
        self, pool: Executor, config: GraderConfig, level: str, history: History, max_in_flight: int
    ) -> None:
        self._pool = pool
        self._config = config
        self._level = level
        self._history = history
        self._max_in_flight = max_in_flight
        # By the hash of a submission's files.
        self._sketches: dict[str, Sketch] = {}

    def run(self, answers: list[StudentAnswer], class_size: int) -> SearchResult:
        """Return the similar pairs among these answers, with the highest score first."""
        if len(answers) < 2:
            return SearchResult()

        self._sketch([answer.attempt for answer in answers])
        sketched = [
            Answer(self._sketches[answer.attempt.files_hash], answer.wrong_output)
            for answer in answers
        ]
        result, supplied = self._pool.submit(_compare, self._config, self._level, sketched).result()
        pairs = [
            pair
            for pair in result.pairs
            if not _may_share_work(answers[pair.first], answers[pair.second], self._history)
        ]

        result.pairs = []
        for group in group_pairs(pairs):
            members = {index for pair in group for index in pair.indexes}
            if class_size >= _LARGE_CLASS and 2 * len(members) > class_size:
                result.common.append(sorted(members))
            else:
                result.pairs += group
        result.pairs.sort(key=lambda pair: (-pair.score, pair.indexes))
        result.arrivals = self._arrivals(answers, result.pairs, supplied)
        return result

    def _sketch(self, attempts: list[Attempt]) -> None:
        hashes = dict.fromkeys(attempt.files_hash for attempt in attempts)
        missing = [one for one in hashes if one and one not in self._sketches]
        read = self._history.submission
        self._sketches |= sketch_submissions(
            self._pool, self._config, self._level, missing, read, self._max_in_flight
        )

    def _arrivals(
        self, answers: list[StudentAnswer], pairs: list[SimilarPair], supplied: set[int]
    ) -> list[tuple[Arrival, Arrival]]:
        if not pairs:
            return []
        indexes = {index for pair in pairs for index in pair.indexes}
        attempts = {
            index: self._history.attempts(answers[index].row.student, self._level)
            for index in indexes
        }
        self._sketch([attempt for own in attempts.values() for attempt in own])
        versions = {index: list(map(self._version, own)) for index, own in attempts.items()}
        counted = {index: self._version(answers[index].attempt) for index in indexes}
        return self._pool.submit(_find_arrivals, pairs, versions, counted, supplied).result()

    def _version(self, attempt: Attempt) -> Version:
        if not attempt.files_hash:
            return Version(attempt, "", sketch("", [], keep_prints=False))
        code = stored_code(self._history.submission(attempt.files_hash))
        return Version(attempt, code, self._sketches[attempt.files_hash])


def _compare(
    config: GraderConfig, level: str, answers: list[Answer]
) -> tuple[SearchResult, set[int]]:
    """Return what the model finds, and the n-grams that the course supplies."""
    supplied, solutions = sketch_course(config, level)
    model = SimilarityModel(answers, supplied, solutions)
    result = SearchResult(
        pairs=list(model.pairs()),
        common=model.common_answers(),
        long_enough=model.count_long_enough(),
    )
    return result, {ngram for one in supplied for ngram in one.ngrams}


def _find_arrivals(
    pairs: list[SimilarPair],
    versions: dict[int, list[Version]],
    counted: dict[int, Version],
    supplied: set[int],
) -> list[tuple[Arrival, Arrival]]:
    """Return when each pair's students had their code. The keys are the answers' indexes."""
    arrivals = []
    for pair in pairs:
        first = counted[pair.first]
        second = counted[pair.second]
        shared = set(first.sketch.ngrams).intersection(second.sketch.ngrams) - supplied
        arrivals.append(
            (
                arrival(versions[pair.first], first, shared, pair.lines[0]),
                arrival(versions[pair.second], second, shared, pair.lines[1]),
            )
        )
    return arrivals


def group_pairs(pairs: list[SimilarPair]) -> list[list[SimilarPair]]:
    """Return the groups of pairs that are linked through their answers, the largest first.

    This is the union-find algorithm: all answers of one group lead to the same root.
    """
    parents: dict[int, int] = {}

    def root_of(index: int) -> int:
        while parents.get(index, index) != index:
            parents[index] = parents.get(parents[index], parents[index])
            index = parents[index]
        return index

    for pair in pairs:
        parents[root_of(pair.second)] = root_of(pair.first)

    groups: dict[int, list[SimilarPair]] = {}
    for pair in pairs:
        groups.setdefault(root_of(pair.first), []).append(pair)
    return sorted(groups.values(), key=len, reverse=True)


def _may_share_work(first: StudentAnswer, second: StudentAnswer, history: History) -> bool:
    """Return whether two answers come from one group, or from one student under two names."""
    if history.teams(first.row.student) & history.teams(second.row.student):
        return True
    submitter = first.attempt.submitter_key  # An attempt on the server has none.
    if submitter and submitter == second.attempt.submitter_key:
        return True

    person = first.row.person
    other = second.row.person
    if person.id and person.id.casefold() == other.id.casefold() and person.lms == other.lms:
        return True
    return bool(person.group) and person.group == other.group
