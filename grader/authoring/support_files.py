"""Find the helper modules and data files that a test file, a runner or a solution needs."""

import re
from collections.abc import Container
from pathlib import Path, PurePosixPath

from grader.authoring.authors_files import read_text_file
from grader.files import files_in
from grader.submission.reading import file_reader, gather_submission
from grader.submission.source import Source

_NON_DATA_SUFFIXES = (".py", ".ipynb", ".pyc", ".md")
_STRING = re.compile(r"""(["'])((?:(?!\1).)*)\1""")
_MAX_NAME_LENGTH = 200


def imported_modules(path: Path, root: Path, *, without: Container[Path] = ()) -> list[str]:
    """Return the paths of the modules under `root` that a script imports, at any depth."""
    name = path.relative_to(root).as_posix() if path.is_relative_to(root) else ""
    return modules_imported_by(Source(name, read_text_file(path)), root, without=without)


def modules_imported_by(source: Source, root: Path, *, without: Container[Path] = ()) -> list[str]:
    """Return the paths of the modules under `root` that some code imports, at any depth.

    The files in `without` are left out, and so are the modules that only they import.
    """
    read_file = file_reader(root, exclude=None)

    def read_module(name: str) -> Source | None:
        return None if root / name in without else read_file(name)

    _main, *modules = gather_submission(source, read_module).sources
    return [one.file for one in modules if not one.imported_as and (root / one.file).is_file()]


def data_files_named_in(code: str, folder: Path, *, guesses: bool = True) -> dict[str, Path]:
    """Return the data files near `folder` that some code names, by the names to give them.

    With `guesses`, a folder that it names counts whole, and so does a pattern such as `*.csv`.
    """
    files = {}
    for _quote, text in _STRING.findall(code):
        if len(text) > _MAX_NAME_LENGTH or not text.isprintable() or not text.strip("./ "):
            continue
        named = _named_file(text, folder)
        if not named and guesses:
            named = {path.relative_to(folder).as_posix(): path for path in _guessed(text, folder)}
        files.update(named)
    return {name: path for name, path in files.items() if path.suffix not in _NON_DATA_SUFFIXES}


def _named_file(text: str, folder: Path) -> dict[str, Path]:
    """Return the file at a path. One that is outside the folder gets only its name."""
    path = PurePosixPath(text.replace("\\\\", "/"))
    is_inside = not path.is_absolute() and ".." not in path.parts
    if not path.is_absolute() and (folder / path).is_file():
        return {path.as_posix() if is_inside else path.name: folder / path}
    if len(path.parts) > 1 and (folder / path.name).is_file():
        return {path.name: folder / path.name}
    return {}


def _guessed(text: str, folder: Path) -> list[Path]:
    """Return the files that a folder's name, or the start or the end of a path, may mean."""
    parts = PurePosixPath(text).parts
    if parts[0] in ("/", "..") or parts[0].startswith(".") and len(parts) > 1:
        return []
    is_whole_path = len(parts) > 1 and re.fullmatch(r"[\w -]+\.\w+", parts[-1])
    if (folder / parts[0]).is_dir() and not is_whole_path and not parts[0].startswith("."):
        return files_in(folder / parts[0])
    ending = re.fullmatch(r"(?:.*[*}])?(\.\w+)", text)
    return [path for path in folder.glob(f"*{ending[1]}") if path.is_file()] if ending else []
