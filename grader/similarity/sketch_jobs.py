"""Make the sketches of a level's submissions, stubs and solutions, in the pool's workers."""

import re
from array import array
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from itertools import compress

from msgspec import msgpack

from grader.api import Grader
from grader.course.folders import Course, Level, read_code
from grader.course.level_submissions import solution_sources
from grader.i18n import LANGUAGES
from grader.jobs.pool import map_unordered
from grader.jobs.worker import GraderConfig, grader_for
from grader.logs import get_logger
from grader.similarity.given_code import GivenCode
from grader.similarity.normalize import Sketch, normalize_comment, sketch
from grader.submission.reading import Submission
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source

logger = get_logger(__name__)

_SUBMISSIONS_PER_JOB = 100

# The grader's config, the level's name, and stored submissions by the hash of their files.
_Job = tuple[GraderConfig, str, dict[str, bytes]]


def stored_code(stored_submission: bytes) -> str:
    """Return the code of all of a stored submission's files, as one text."""
    submission = msgpack.decode(stored_submission, type=Submission)
    return "\n".join(source.text for source in submission.sources)


def sketch_submissions(
    pool: Executor,
    config: GraderConfig,
    level_name: str,
    files_hashes: list[str],
    read_submission: Callable[[str], bytes],
    max_in_flight: int,
) -> dict[str, Sketch]:
    """Return the sketch of each of these submissions, by the hash of its files."""

    def jobs() -> Iterator[_Job]:
        """Yield the jobs lazily, so that only a few submissions are in memory at a time."""
        for start in range(0, len(files_hashes), _SUBMISSIONS_PER_JOB):
            batch = files_hashes[start : start + _SUBMISSIONS_PER_JOB]
            submissions = {files_hash: read_submission(files_hash) for files_hash in batch}
            yield config, level_name, submissions

    sketches: dict[str, Sketch] = {}
    for finished in map_unordered(pool, _run_job, jobs(), max_in_flight):
        sketches.update(finished)
    return sketches


def _run_job(job: _Job) -> list[tuple[str, Sketch]]:
    config, level_name, submissions = job
    grader = grader_for(config)
    level = grader.course.level(level_name)
    sketch_answer = _answer_sketcher(grader, level_name)
    sketches = []
    for files_hash, stored in submissions.items():
        sources = msgpack.decode(stored, type=Submission).sources
        sketches.append((files_hash, sketch_answer(_own_code(level, sources))))
    return sketches


def _own_code(level: Level, sources: list[Source]) -> str:
    """Return the lines of `stored_code`, with those of earlier levels' answers left blank.

    Those answers are compared on their own levels.
    """
    texts = [sources[0].text]
    for source in sources[1:]:
        is_earlier = source.import_path in level.used_paths
        texts.append("\n" * source.text.count("\n") if is_earlier else source.text)
    return "\n".join(texts)


def sketch_course(config: GraderConfig, level_name: str) -> tuple[list[Sketch], list[Sketch]]:
    """Return the sketches of the code that the course supplies, and of the level's solutions."""
    grader = grader_for(config)
    level = grader.course.level(level_name)
    sketch_answer = _answer_sketcher(grader, level_name)
    supplied = [_sketch_stub(code) for code in _all_stubs(grader.course)]
    # The task asks for these names, even if the stub is blank.
    supplied.append(_sketch_stub("\n".join(grader.declaration(level).required_names)))
    codes = [read_code(path) for path in level.solution_files]
    if level.stub_files:
        codes = [_own_code(level, solution_sources(level, code)) for code in codes]
    solutions = [sketch_answer(code) for code in codes]

    # Much of a stub is dead code until it is filled in, and a sketch leaves dead code out. So the
    # supplied code is also taken from the solutions.
    for solution, code in zip(solutions, codes, strict=True):
        supplied.append(_outside_regions(solution, code))
    return supplied, solutions


def _answer_sketcher(grader: Grader, level_name: str) -> Callable[[str], Sketch]:
    """Return a function that sketches an answer to this level."""
    level = grader.course.level(level_name)
    declaration = grader.declaration(level)
    graded_names = list(declaration.required_names)
    for stub in level.stub_files.values():
        graded_names += Outline(stub).definitions
    keep_prints = any(case.kind == "program" for case in declaration.public_cases)
    given = GivenCode(read_code(level.solution_files[0]) if level.solution_files else "")

    def sketch_answer(code: str) -> Sketch:
        try:
            whole = sketch(code, graded_names, keep_prints=keep_prints)
            return _without_lines(whole, given.lines_in(code))
        except RecursionError:  # Hundreds of `elif`s can cause this.
            logger.warning("An answer to %s is nested too deeply to be compared", level_name)
            return sketch("", [], keep_prints=keep_prints)

    return sketch_answer


def _without_lines(whole: Sketch, lines: set[int]) -> Sketch:
    is_kept = [line not in lines for line in whole.lines]
    return whole._replace(
        ngrams=array("q", compress(whole.ngrams, is_kept)),
        contexts=array("q", compress(whole.contexts, is_kept)),
        lines=array("i", compress(whole.lines, is_kept)),
    )


def _all_stubs(course: Course) -> set[str]:
    """Return the code of every level's stub, in every language."""
    stubs: set[str] = set()
    for level in course.levels:
        stubs.update(level.stub_code(language) for language in LANGUAGES)
        stubs.update(level.stub_files.values())
    return stubs


def _sketch_stub(code: str) -> Sketch:
    """Return a stub's sketch, with all of its comments, and with every word in it as a name."""
    words = set(re.findall(r"\w+", code))
    names = words | {f"self.{word}" for word in words}
    comments = {normalize_comment(line.partition("#")[2]): 0 for line in code.split("\n")}
    return sketch(code, [], keep_prints=False)._replace(comments=comments, names=names)


def _outside_regions(solution: Sketch, code: str) -> Sketch:
    """Return a sketch that has only the n-grams outside the regions of a solution's code."""
    regions = Outline(code).regions
    ngrams = []
    for ngram, line in zip(solution.ngrams, solution.lines, strict=True):
        if not any(region.contains(line) for region in regions):
            ngrams.append(ngram)
    return Sketch(ngrams=ngrams, contexts=[], lines=[], comments={}, names=set())
