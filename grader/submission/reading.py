"""A student's file, as they saved it, turned into source text."""

import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from msgspec import Struct, msgpack
from msgspec.structs import replace

from grader.errors import GraderError, UnreadableFile
from grader.files import MB, digest, possible_decodings
from grader.i18n import Wording, phrase
from grader.submission.helper_modules import Siblings
from grader.submission.notebooks import from_notebook
from grader.submission.source import Source

SIZE_LIMITS = {".py": MB, ".ipynb": 25 * MB}
_MAX_SIBLINGS = 50


class Submission(Struct):
    """The file to grade, then the student's own modules that it imports.

    `unreadable` says why there is no code, where there is none.
    """

    sources: list[Source]
    unreadable: Wording = ""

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
        raise UnreadableFile(
            phrase("It is over the limit of {size} MB.", size=str(size_limit(name) // MB))
        )


def read_source(name: str, raw: bytes) -> Source:
    require_small(name, raw)
    texts = possible_decodings(raw)
    if not texts:
        raise UnreadableFile(
            phrase("It is not a text file. Hand in the .py or .ipynb file itself.")
        )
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
    """Return `main` with the student's own files that it imports or runs.

    `sibling` finds a file by its path from `main`'s folder.
    """
    siblings = Siblings(main, sibling)
    sources = [main]
    for source in sources:
        sources += siblings.used_by(source)
        if len(sources) > 1 + _MAX_SIBLINGS:
            return Submission(
                [main],
                phrase(
                    "It imports more than the limit of {count} modules of its own.",
                    count=_MAX_SIBLINGS,
                ),
            )
    sources[0] = replace(main, written=siblings.written)
    return Submission(sources)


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
        except (OSError, UnreadableFile):
            pass
        return None

    if path.is_dir():
        raise GraderError(phrase("{path} is a folder. Give the file in it.", path=path))
    if not path.is_file():
        raise GraderError(phrase("There is no file {path}. Check its name and folder.", path=path))
    try:
        return gather(read(path, path.name), sibling)
    except UnreadableFile as problem:
        return Submission([Source(path.name, "")], problem.reason)
