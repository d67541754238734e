"""Turn a student's file, as they saved it, into a `Submission` of source texts."""

import re
from collections.abc import Callable, Container, Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct, field, msgpack
from msgspec.structs import replace

from grader.digests import digest
from grader.errors import GraderError, UnreadableFile
from grader.files import MB
from grader.i18n import Wording, phrase
from grader.logs import get_logger
from grader.submission.helper_modules import SiblingSearch
from grader.submission.notebooks import source_from_notebook
from grader.submission.source import Source
from grader.text_decoding import possible_decodings

logger = get_logger(__name__)

# The most bytes that a file may have, by its suffix.
SIZE_LIMITS = {".py": MB, ".ipynb": 25 * MB}
_MAX_SIBLINGS = 50
# Only short files are decoded wrongly, and parsing a long one is work for the sandbox.
_MAX_PARSED_CHARACTERS = 1 << 15


class Submission(Struct):
    """The code that a student handed in for one level.

    `fingerprint` covers the fields' encoded names and their order, so those must not change.
    """

    # The file to grade, and then the student's own modules that it imports.
    sources: list[Source]
    # Why the submission cannot be graded, if it could not be read.
    unreadable_reason: Wording = field(default="", name="unreadable")

    @property
    def main(self) -> Source:
        """The file to grade."""
        return self.sources[0]

    @property
    def fingerprint(self) -> str:
        """A digest of the whole submission. It is stored, to recognise the same files again."""
        return digest(msgpack.encode(self))


def size_limit(name: str) -> int:
    """Return the most bytes that a file with this name may have."""
    return SIZE_LIMITS.get(PurePosixPath(name).suffix.lower(), MB)


def check_size_limit(name: str, content: bytes) -> None:
    """Raise `UnreadableFile` if a file is over its size limit."""
    limit = size_limit(name)
    if len(content) > limit:
        raise UnreadableFile(phrase("It is over the limit of {size} MB.", size=str(limit // MB)))


def read_source(name: str, content: bytes) -> Source:
    """Return the source in the bytes of a Python file or a notebook, or raise `UnreadableFile`."""
    check_size_limit(name, content)
    texts = possible_decodings(content)
    if not texts:
        raise UnreadableFile(
            phrase("It is not a text file. Hand in the .py or .ipynb file itself.")
        )

    # Names reach compile() and the terminal, which take no NUL or half of a character.
    name = "".join(character if character.isprintable() else "?" for character in name)
    if name.lower().endswith(".ipynb") or re.match(r'\s*{\s*"cells"', texts[0]):
        return source_from_notebook(name, texts[0])
    return Source(name, _best_decoding(texts))


def _best_decoding(texts: list[str]) -> str:
    """Return the first of a file's possible texts that is valid Python, or else the first."""
    if len(texts) > 1:
        for text in texts:
            if _is_short_valid_python(text):
                return text
    return texts[0]


def _is_short_valid_python(text: str) -> bool:
    from symtable import symtable

    if len(text) > _MAX_PARSED_CHARACTERS:
        return False
    # Python would warn of unknown escapes, so their backslashes are removed.
    without_escapes = re.sub(r"\\+(?=[^\\\n'\"])", "", text)
    try:
        symtable(without_escapes, "<submission>", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False  # These are the ways in which Python's parser refuses a text.
    return True


def gather_submission(
    main: Source, read_sibling: Callable[[str], Source | None], known: Sequence[Source] = ()
) -> Submission:
    """Return a submission of `main` and the student's own files that it imports or runs.

    `read_sibling` finds a file by its path from `main`'s folder. The `known` files belong to the
    submission whether or not anything imports them.
    """
    search = SiblingSearch(main, read_sibling, known)
    sources = [main, *known]
    # The list grows during the loop, so that each file that is found is searched in turn.
    for source in sources:
        sources += search.files_used_by(source)
        if len(sources) > 1 + len(known) + _MAX_SIBLINGS:
            reason = phrase(
                "It imports more than the limit of {count} modules of its own.", count=_MAX_SIBLINGS
            )
            return Submission([main], unreadable_reason=reason)

    sources[0] = replace(main, written_modules=search.written_modules)
    return Submission(sources)


def file_reader(
    folder: Path, exclude: Path | None, must_read: Container[str] = ()
) -> Callable[[str], Source | None]:
    """Return a function that reads a file by its path from `folder`, or else returns None.

    No file may be `exclude`, lie inside it, or be reached through a link. A file that cannot be
    read is left out, unless its path is in `must_read`.
    """

    def read_sibling(name: str) -> Source | None:
        file = folder / name
        try:
            is_a_real_file = file.is_file() and file.resolve() == file
            if is_a_real_file and exclude not in (file, *file.parents):
                return _read_file(file, name)
        except (OSError, UnreadableFile) as error:
            if name in must_read:
                raise
            logger.warning("%s cannot be read, and is left out of the submission: %r", file, error)
        return None

    return read_sibling


def read_submission(path: Path, exclude: Path | None = None) -> Submission:
    """Read a file from disk, with the student's own files that it imports or runs.

    None of those other files may be `exclude`, lie inside it, or be reached through a link.
    """
    read_sibling = file_reader(path.absolute().parent.resolve(), exclude)
    if path.is_dir():
        raise GraderError(phrase("{path} is a folder. Give the file in it.", path=path))
    if not path.is_file():
        raise GraderError(phrase("There is no file {path}. Check its name and folder.", path=path))
    try:
        return gather_submission(_read_file(path, path.name), read_sibling)
    except UnreadableFile as error:
        return Submission([Source(path.name, "")], unreadable_reason=error.reason)


def _read_file(file: Path, name: str) -> Source:
    with file.open("rb") as stream:
        # One byte over the limit is enough to show that the file is too large.
        return read_source(name, stream.read(size_limit(name) + 1))
