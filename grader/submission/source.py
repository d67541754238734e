"""Source text, in the one form that the reader, the sandbox and the store share."""

from msgspec import Struct, msgpack

from grader.files import digest
from grader.i18n import Words


class Source(Struct):
    """A module's text. A notebook's cells start at the lines in `cells`."""

    file: str
    text: str
    cells: list[int] = []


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
