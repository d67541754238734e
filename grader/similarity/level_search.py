"""Find the pairs of students, on each level, that are worth a teacher's look."""

from collections.abc import Callable
from concurrent.futures import Executor
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, json

from grader.api import Grader
from grader.course.folders import read_code
from grader.diagnosis.rules import UNRECOGNISED
from grader.files import digest
from grader.gradebook.gradebook import Gradebook
from grader.gradebook.records import Attempt
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import LANGUAGES
from grader.jobs.pool import as_they_finish
from grader.jobs.worker import GraderConfig, workers_grader
from grader.similarity.model import Answer, SimilarityModel, SimilarPair
from grader.similarity.normalize import Sketch, sketch
from grader.submission.outline import Outline
from grader.submission.reading import Submission

_IN_A_JOB = 100
# In a class of this many, likeness that most of it shows is the task's doing.
_MANY = 20


class Entrant(NamedTuple):
    row: StudentGrades
    attempt: Attempt
    wrong_output: str


class Likenesses(Struct):
    """One level's. Its pairs are by place among the entrants; `long_enough` can be judged."""

    pairs: list[SimilarPair] = []
    long_enough: int = 0


def entrants(book: Gradebook, level: str) -> list[Entrant]:
    """The attempt that counts, for each student who has written something."""
    found = []
    for row in book.rows:
        attempt, summary = row.marks[level].attempt, row.marks[level].summary
        if attempt and attempt.code and not attempt.untouched:
            is_odd = summary and summary.faults.keys() & {*UNRECOGNISED} - {"hidden-case"}
            found.append(Entrant(row, attempt, summary.signature if summary and is_odd else ""))
    return found


def question(book: Gradebook, level: str, some: list[Entrant]) -> str:
    """Changes whenever the answer may."""
    facts = (f"{e.row.person} {e.attempt.code} {e.attempt.team} {e.wrong_output}" for e in some)
    return digest(book.settings.levels[level], "\n".join(facts))


def search(
    pool: Executor,
    recipe: GraderConfig,
    level: str,
    some: list[Entrant],
    read: Callable[[str], bytes],
    at_once: int,
) -> Likenesses:
    """`read` gives the stored submission with this digest."""
    if len(some) < 2:
        return Likenesses()
    codes = list(dict.fromkeys(entrant.attempt.code for entrant in some))
    parts = (codes[start : start + _IN_A_JOB] for start in range(0, len(codes), _IN_A_JOB))
    jobs = ((recipe, level, {code: read(code) for code in part}) for part in parts)
    course = pool.submit(_sketch_course, recipe, level).result()
    sketches = dict(chain.from_iterable(as_they_finish(pool, _sketch_some, jobs, at_once)))
    scales = SimilarityModel(
        [Answer(sketches[e.attempt.code], e.wrong_output) for e in some], *course
    )
    pairs = [pair for pair in scales.pairs() if not _may_share(some[pair.first], some[pair.second])]
    listed = {place for pair in pairs for place in pair[:2]}
    if len(some) >= _MANY and 2 * len(listed) > len(some):
        return Likenesses()
    return Likenesses(sorted(pairs, key=lambda pair: (-pair.score, pair[:2])), scales.long_enough())


def _may_share(first: Entrant, second: Entrant) -> bool:
    """Members of one group; or one student, under two spellings of their name."""
    a, b = first.row.person, second.row.person
    ours, theirs = (
        {t.team for m in e.row.marks.values() for t in m.attempts} for e in (first, second)
    )
    together = ours & theirs - {""}
    same_sender = first.attempt.sender == second.attempt.sender
    same_id = a.id and (a.id.casefold(), a.lms) == (b.id.casefold(), b.lms)
    return bool(together or same_sender or same_id or (a.group and a.group == b.group))


def clusters(pairs: list[SimilarPair]) -> list[list[SimilarPair]]:
    """The pairs that are linked through their students, the largest first."""
    leaders: dict[int, int] = {}

    def leader(place: int) -> int:
        while leaders.setdefault(place, place) != place:
            place = leaders[place]
        return place

    for pair in pairs:
        leaders[leader(pair.second)] = leader(pair.first)
    linked: dict[int, list[SimilarPair]] = {}
    for pair in pairs:
        linked.setdefault(leader(pair.first), []).append(pair)
    return sorted(linked.values(), key=len, reverse=True)


def _sketcher(grader: Grader, name: str) -> Callable[[str], Sketch]:
    declared = grader.declaration(grader.course.level(name))
    prints = any(case.kind == "program" for case in declared.public)

    def sketch_of(text: str) -> Sketch:
        try:
            return sketch(text, declared.needs, prints)
        except RecursionError:  # Hundreds of `elif`s.
            return sketch("", [], prints)

    return sketch_of


def _sketch_some(job: tuple[GraderConfig, str, dict[str, bytes]]) -> list[tuple[str, Sketch]]:
    recipe, level, stored = job
    sketch_of = _sketcher(workers_grader(recipe), level)
    texts = {code: whole_text(json.decode(one, type=Submission)) for code, one in stored.items()}
    return [(code, sketch_of(text)) for code, text in texts.items()]


def _sketch_course(recipe: GraderConfig, name: str) -> tuple[list[Sketch], list[Sketch]]:
    """What the course supplies, and its solutions."""
    grader = workers_grader(recipe)
    level, sketch_of = grader.course.level(name), _sketcher(grader, name)
    given = {one.stub_code(language) for one in grader.course.levels for language in LANGUAGES}
    # Much of a stub is dead until it is filled in, so its code is also taken from the solutions.
    stubs = [
        sketch(text, [], prints=False)._replace(comments=_every_comment(text)) for text in given
    ]
    solutions = [sketch_of(read_code(path)) for path in level.solution_files]
    return [*stubs, *map(_outside_regions, solutions, level.solution_files)], solutions


def _every_comment(text: str) -> dict[str, int]:
    return {" ".join(line.partition("#")[2].lower().split()): 0 for line in text.split("\n")}


def _outside_regions(solution: Sketch, path: Path) -> Sketch:
    regions = Outline(read_code(path)).regions
    runs = zip(solution.runs, solution.lines, strict=True)
    return Sketch(
        [run for run, line in runs if not any(r.holds(line) for r in regions)], [], [], {}, set()
    )


def whole_text(submission: Submission) -> str:
    return "\n".join(source.text for source in submission.sources)
