"""Source text, in the one form that the reader, the sandbox and the store share."""

from msgspec import Struct


class Source(Struct):
    """A module's text. A notebook's cells start at the lines in `cells`."""

    file: str
    text: str
    cells: list[int] = []
