"""A student's file, as they saved it, turned into source text."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

import msgspec

from grader.errors import GraderError
from grader.files import MB, digest, readings
from grader.i18n import _
from grader.source import Source

SIZE_LIMITS = {".py": MB, ".ipynb": 25 * MB}
_MAX_SIBLINGS = 50
_IMPORT = re.compile(r"\b(?:from[ \t]+([\w.]{1,200})[ \t]+)?import[ \t(]+([\w., \t]{1,500})")
_MAGIC = re.compile(r"([ \t]*)(%time[ \t]+|%%?[A-Za-z].*|![^=].*|\?.+|[\w.]+\?\??[ \t]*$)")
_STRING_OR_COMMENT = re.compile(r"""'[^']{0,500}'|"[^"]{0,500}"|#.*""")
_MAGIC_RESULT = re.compile(r"([ \t]*)(\w+[ \t]*=[ \t]*[%!].*)")
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")


class Submission(msgspec.Struct):
    """The file to grade, then the student's own modules that it imports.

    `unreadable` says why there is no code, where there is none.
    """

    sources: list[Source]
    unreadable: str = ""

    @property
    def main(self) -> Source:
        return self.sources[0]

    @property
    def fingerprint(self) -> str:
        return digest(msgspec.msgpack.encode(self))


class Unreadable(Exception):
    """The file holds no code that we can read. That is the student's to mend."""


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


def size_limit(name: str) -> int:
    return SIZE_LIMITS.get(PurePosixPath(name).suffix.lower(), MB)


def read_source(name: str, raw: bytes) -> Source:
    if len(raw) > size_limit(name):
        raise Unreadable(_("It is over the limit of {size} MB.", size=size_limit(name) // MB))
    texts = readings(raw)
    if not texts:
        raise Unreadable(_("It is not a text file. Hand in the .py or .ipynb file itself."))
    # Names reach compile() and the terminal, which take no NUL or half of a character.
    name = "".join(character if character.isprintable() else "?" for character in name)
    if name.lower().endswith(".ipynb") or re.match(r'\s*{\s*"cells"', texts[0]):
        return _from_notebook(name, texts[0])
    return Source(name, next(filter(_parses, texts), texts[0]) if texts[1:] else texts[0])


def _parses(text: str) -> bool:
    from symtable import symtable

    # Only short files are misread, and parsing a long one is work for the sandbox.
    if len(text) > 1 << 15:
        return False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            symtable(text, "<submission>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _from_notebook(name: str, text: str) -> Source:
    try:
        notebook = msgspec.json.decode(text, type=_Notebook)
    except (msgspec.DecodeError, RecursionError):
        raise Unreadable(_("It is not a whole notebook. Save it again from Jupyter.")) from None
    lines: list[str] = []
    starts = []
    for cell in notebook.cells:
        code = re.sub("\r\n?", "\n", "".join(cell.source)).strip("\n")
        if indent := code[: len(code) - len(code.lstrip(" \t"))]:  # IPython takes this off too.
            code = "\n".join(line.removeprefix(indent) for line in code.split("\n"))
        if cell.cell_type == "code" and code:
            starts.append(len(lines) + 1)
            lines += [*_without_magics(code), ""]
    source = Source(name, "\n".join(lines), starts)
    if len(source.text) > MB or len(starts) > 5000:
        raise Unreadable(_("Its code is over the limit of 1 MB or 5,000 cells."))
    return source


def _without_magics(cell: str) -> Iterator[str]:
    is_python = not cell.startswith("%%") or cell.startswith(_PYTHON_CELL_MAGICS)
    depth, continued = 0, False
    for line in cell.split("\n"):
        # Inside a statement, a line that starts with % is Python's own operator.
        magic = depth <= 0 and not continued and (_MAGIC.match(line) or _MAGIC_RESULT.match(line))
        if not magic:
            bare = _STRING_OR_COMMENT.sub("", line)
            depth += sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}"))
            continued = bare.endswith("\\")
        if not is_python:
            yield f"# {line}"
        elif not magic:
            yield line
        elif magic[2].startswith("%pylab"):
            yield magic[1] + "import numpy as np, pylab as plt; from pylab import *"
        elif magic[2].strip() == "%time":
            yield magic[1] + line[magic.end() :]
        else:
            yield f"{magic[1]}pass  # {magic[2]}"


def gather(main: Source, sibling: Callable[[str], Source | None]) -> Submission:
    """`main` with what it imports. `sibling` finds a module by its path from `main`'s folder."""
    sources, tried = [main], {main.file}
    for source in sources:
        for path in islice(_imported_paths(source), 2000):
            if path not in tried and len(sources) <= _MAX_SIBLINGS:
                tried.add(path)
                if found := sibling(path):
                    sources.append(Source(path, found.text))
    return Submission(sources)


def _imported_paths(source: Source) -> Iterator[str]:
    for package, listed in _IMPORT.findall(source.text.replace("import *", "import _")):
        names = [part.split()[0] for part in listed.split(",") if part.strip()]
        if package.startswith("."):
            package = source.file.rpartition("/")[0].replace("/", ".") + package
        for name in names:
            parts = [part for part in f"{package}.{name}".split(".") if part][:8]
            for length in range(1, len(parts) + 1):
                yield "/".join(parts[:length]) + ".py"
                yield "/".join(parts[:length]) + "/__init__.py"


def read_submission(path: Path, off_limits: Path | None = None) -> Submission:
    """Read a file with its siblings, none of which may lie in `off_limits` or behind a link."""
    folder = path.absolute().parent.resolve()

    def read(file: Path, name: str) -> Source:
        with file.open("rb") as stream:
            return read_source(name, stream.read(size_limit(name) + 1))

    def sibling(name: str) -> Source | None:
        file = folder / name
        try:
            if file.is_file() and file.resolve() == file and off_limits not in file.parents:
                return read(file, name)
        except (OSError, Unreadable):
            pass
        return None

    if not path.is_file():
        raise GraderError(_("There is no file {path}. Check its name and folder.", path=path))
    try:
        return gather(read(path, path.name), sibling)
    except Unreadable as problem:
        return Submission([Source(path.name, "")], str(problem))
