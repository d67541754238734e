"""A student's file, as they saved it, turned into source text."""

import os
import re
import site
import sys
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path, PurePosixPath

from msgspec import Struct, msgpack

from grader.errors import GraderError, Unreadable
from grader.files import MB, digest, readings
from grader.i18n import Words, phrase
from grader.submission.notebooks import from_notebook
from grader.submission.source import Source

SIZE_LIMITS = {".py": MB, ".ipynb": 25 * MB}
_MAX_SIBLINGS = 50
_IMPORT = re.compile(r"\b(?:from[ \t]+([\w.]{1,200})[ \t]+)?import[ \t(]+([\w., \t]{1,500})")


class Submission(Struct):
    """The file to grade, then the student's own modules that it imports.

    `unreadable` says why there is no code, where there is none.
    """

    sources: list[Source]
    unreadable: Words = ""

    @property
    def main(self) -> Source:
        return self.sources[0]

    @property
    def fingerprint(self) -> str:
        return digest(msgpack.encode(self))


def size_limit(name: str) -> int:
    return SIZE_LIMITS.get(PurePosixPath(name).suffix.lower(), MB)


def require_small(name: str, raw: bytes) -> None:
    if len(raw) > size_limit(name):
        raise Unreadable("unreadable.too-large", size=size_limit(name) // MB)


def read_source(name: str, raw: bytes) -> Source:
    require_small(name, raw)
    texts = readings(raw)
    if not texts:
        raise Unreadable("unreadable.not-text")
    # Names reach compile() and the terminal, which take no NUL or half of a character.
    name = "".join(character if character.isprintable() else "?" for character in name)
    if name.lower().endswith(".ipynb") or re.match(r'\s*{\s*"cells"', texts[0]):
        return from_notebook(name, texts[0])
    return Source(name, next(filter(_parses, texts), texts[0]) if texts[1:] else texts[0])


def _parses(text: str) -> bool:
    from symtable import symtable

    # Only short files are misread, and parsing a long one is work for the sandbox.
    if len(text) > 1 << 15:
        return False
    try:
        # Without its unknown escapes, of which Python would warn.
        symtable(re.sub(r"\\+(?=[^\\\n'\"])", "", text), "<submission>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def gather(main: Source, sibling: Callable[[str], Source | None]) -> Submission:
    """`main` with what it imports. `sibling` finds a file by its path from `main`'s folder."""
    sources, tried = [main], {main.file}
    for source in sources:
        for path in islice(_imported_paths(source), 2000):
            if path not in tried:
                tried.add(path)
                sources += islice(_module_at(path, main, sibling), 1)
        if len(sources) > 1 + _MAX_SIBLINGS:
            return Submission([main], phrase("unreadable.too-many-modules", count=_MAX_SIBLINGS))
    return Submission(sources)


def _module_at(
    path: str, main: Source, sibling: Callable[[str], Source | None]
) -> Iterator[Source]:
    if path in main.written:
        yield Source(path, main.written[path])
    if found := sibling(path):
        yield Source(path, found.text)
    if _is_a_library(path.partition("/")[0].removesuffix(".py")):
        return
    # Its folder may be the file's own: `week1.helper`. And its name may have been dressed as the
    # file's was for handing in: `1001-Ann_level2.py`.
    parts, words = path.split("/"), re.split(r"([-_ ]+)", PurePosixPath(main.file).stem)[:21]
    names = ["/".join(parts[start:]) for start in range(1, len(parts))]
    for cut in range(2, len(words), 2) if len(parts) == 1 else ():
        names += ["".join(words[:cut]) + path, f"{path[:-3]}{''.join(words[cut - 1 :])}.py"]
    for name in names:
        if name not in (main.file, "__init__.py") and (found := sibling(name)):
            yield Source(name, found.text, imported_as=path)


@cache
def _is_a_library(name: str) -> bool:
    return name in sys.stdlib_module_names or any(
        os.path.exists(os.path.join(folder, name)) for folder in site.getsitepackages()
    )


def _imported_paths(source: Source) -> Iterator[str]:
    for package, listed in _IMPORT.findall(source.text.replace("import *", "import _")):
        names = [part.split()[0] for part in listed.split(",") if part.strip()]
        if package.startswith("."):
            folder = (source.imported_as or source.file).rpartition("/")[0]
            package = folder.replace("/", ".") + package
        for name in names:
            parts = [part for part in f"{package}.{name}".split(".") if part][:8]
            for length in range(1, len(parts) + 1):
                yield "/".join(parts[:length]) + ".py"
                yield "/".join(parts[:length]) + "/__init__.py"


def read_submission(path: Path, leave_out: Path | None = None) -> Submission:
    """Read a file with its siblings, none of which may be or lie in `leave_out`, or be a link."""
    folder = path.absolute().parent.resolve()

    def read(file: Path, name: str) -> Source:
        with file.open("rb") as stream:
            return read_source(name, stream.read(size_limit(name) + 1))

    def sibling(name: str) -> Source | None:
        file = folder / name
        try:
            if file.is_file() and file.resolve() == file and leave_out not in (file, *file.parents):
                return read(file, name)
        except (OSError, Unreadable):
            pass
        return None

    if path.is_dir():
        raise GraderError("file.is-a-folder", path=path)
    if not path.is_file():
        raise GraderError("file.absent", path=path)
    try:
        return gather(read(path, path.name), sibling)
    except Unreadable as problem:
        return Submission([Source(path.name, "")], problem.reason)
