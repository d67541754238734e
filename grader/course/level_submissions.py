"""Put together all the files that answer a level: its own, and those of the levels that it uses."""

from collections.abc import Callable
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from grader.course.folders import Level, read_code, read_code_source, read_text
from grader.errors import GraderError, UnreadableFile
from grader.i18n import phrase
from grader.submission.reading import Submission, file_reader, gather_submission, read_submission
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source

# Finds one of a student's files by its relative path.
ReadFile = Callable[[str], Source | None]
# Finds a student's answer to an earlier level.
ReadAnswer = Callable[[Level], Submission | None]


def gather_for_level(
    level: Level, main: Source | None, read_file: ReadFile, read_answer: ReadAnswer
) -> Submission:
    """Return a student's submission to a level.

    `main` is the student's main file. For a level of several files it may be None, and `read_file`
    takes the paths in `level.stub_files`. If the main file is missing, the stub's is used. Any
    other missing file is left out.
    """
    known = []
    for path in level.stub_files:
        found = read_file(path)
        if found:
            known.append(replace(found, file=path))
    if level.stub_files:
        main = _main_of_several(level, main, known)
        known = [source for source in known if source.file != main.file]
    assert main

    for earlier in level.used_levels:
        known += _earlier_sources(earlier, read_file, read_answer)
    by_path = {source.import_path: source for source in reversed(known)}
    return gather_submission(main, read_file, known=list(reversed(by_path.values())))


def _main_of_several(level: Level, given: Source | None, found: list[Source]) -> Source:
    path = level.main_path
    if given:
        return replace(given, file=path)
    stub = Source(path, level.stub_files[path])
    return next((source for source in found if source.file == path), stub)


def _earlier_sources(earlier: Level, read_file: ReadFile, read_answer: ReadAnswer) -> list[Source]:
    """Return a student's answer to an earlier level, under the paths that it is imported by."""
    answer = read_answer(earlier)
    if answer and not answer.unreadable_reason:
        main, *others = answer.sources
        if main.file != earlier.main_path:
            main = replace(main, imported_as=earlier.main_path)
        return [main, *others]

    sources = []
    for path in earlier.own_paths:
        found = read_file(path)
        if found:
            sources.append(replace(found, file=path))
    return sources


def read_for_level(level: Level, path: Path) -> Submission:
    """Read a submission from disk. `path` is a file, or the folder of a level's several files."""
    private = level.course.reference_folder
    if not level.stub_files and not level.used_levels:
        return read_submission(path, exclude=private)

    main = None
    folder = _folder_of_files(level, path.resolve()) if level.stub_files else None
    if not folder:
        if path.is_dir() and level.stub_files:
            names = ", ".join(level.stub_files)
            raise GraderError(
                phrase("{path} has none of the level's files: {names}.", path=path, names=names)
            )
        alone = read_submission(path, exclude=private)
        if alone.unreadable_reason:
            return alone
        main = alone.main
        folder = path.absolute().parent.resolve()

    def read_answer(earlier: Level) -> Submission | None:
        """Find the answer where a workspace keeps it."""
        home = folder.parent if level.stub_files and folder.name == level.name else folder
        suffixes = [""] if earlier.stub_files else [".py", ".ipynb"]
        paths = [home / (earlier.name + suffix) for suffix in suffixes]
        found = [one for one in paths if one.exists() and private not in one.parents]
        answers = [read_for_level(earlier, one) for one in found]
        return min(answers, key=lambda answer: is_untouched(earlier, answer), default=None)

    is_the_solution = folder == level.reference_folder / "solution"
    read_file = file_reader(folder, None if is_the_solution else private, must_read=level.own_paths)
    try:
        return gather_for_level(level, main, read_file, read_answer)
    except UnreadableFile as error:
        return Submission([Source(level.main_path, "")], unreadable_reason=error.reason)


def _folder_of_files(level: Level, path: Path) -> Path | None:
    """Return the folder that the level's paths start from.

    `path` may be that folder, its parent, one of its packages, or one of the level's files.
    """
    if path.is_file():
        for name in level.stub_files:
            parts = PurePosixPath(name).parts
            if path.parts[-len(parts) :] == parts:
                return path.parents[len(parts) - 1]
        return None

    for folder in (path, path / level.name, path.parent):
        is_near = folder != path.parent or any(
            name.startswith(f"{path.name}/") for name in level.stub_files
        )
        if is_near and any((folder / name).is_file() for name in level.stub_files):
            return folder
    return None


def missing_earlier_level(level: Level, submission: Submission) -> Level | None:
    """Return a level that this one uses, if the submission has no answer to it."""
    paths = {source.import_path for source in submission.sources[1:]}
    for earlier in level.used_levels:
        if paths.isdisjoint(earlier.own_paths):
            return earlier
    return None


def is_untouched(level: Level, submission: Submission) -> bool:
    """Say whether a submission holds no work: each of its files is as the level gave it."""
    originals = {helper.file: helper.text for helper in level.helpers} | level.stub_files
    pairs = [(submission.main.text, level.stub.text)]
    for source in submission.sources[1:]:
        if source.file in originals:
            pairs.append((source.text, originals[source.file]))
    if not all(Outline(text).is_untouched(Outline(original)) for text, original in pairs):
        return False
    return not level.has_questions or not _has_written_answer(level, submission)


def _has_written_answer(level: Level, submission: Submission) -> bool:
    """Say whether the comments or the text cells have a line that the stubs do not."""
    given = set()
    for stub in level.stub_sources():
        given |= _lines_of(stub)
    return any(
        _lines_of(source) - given
        for source in submission.sources
        if source.import_path not in level.used_paths
    )


def _lines_of(source: Source) -> set[str]:
    text = "\n".join([source.text, *source.prose.values()])
    return {line.strip() for line in text.split("\n")} | {""}


def solution_sources(level: Level, main_code: str | None = None) -> list[Source]:
    """Return all the files of the level's first solution, with `main_code` in its main file."""
    if main_code is None:
        main_code = read_code(level.solution_files[0])
    main = Source(level.main_path if level.stub_files else "solution.py", main_code)
    return [_with_cells(level, main), *_other_solution_files(level)]


def _with_cells(level: Level, main: Source) -> Source:
    """Give `main` the cells of a solution notebook that has as many lines, if there is one."""
    for path in level.solution_files:
        if path.suffix == ".ipynb":
            notebook = read_code_source(path)
            if notebook.text.count("\n") == main.text.count("\n"):
                return replace(notebook, text=main.text)
    return main


def stub_submission(level: Level) -> Submission:
    """Return the untouched stub, with right answers to the levels that it uses."""
    main, *others = solution_sources(level, level.stub.text)
    stubs = [replace(one, text=level.stub_files.get(one.file, one.text)) for one in others]
    if level.suffix == ".ipynb":
        main = read_code_source(level.folder / "stub.ipynb")
    return Submission([main, *stubs])


def _other_solution_files(level: Level) -> list[Source]:
    sources = []
    for one in [level, *level.used_levels]:
        for path in one.stub_files:
            if (one, path) != (level, level.main_path):
                sources.append(Source(path, read_text(one.reference_folder / "solution" / path)))
        if one is not level and not one.stub_files:
            answer = read_code_source(one.require_solution())
            sources.append(replace(answer, file=one.main_path))
    return sources
