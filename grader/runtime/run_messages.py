"""Define the messages of a run, in which a student tries their file as a script.

The grader sends a `RunRequest` as a `Command`. The child answers with one `RunEvent` at a time, and
after each but `Ended` waits for an empty `Command`. Printed text comes between them, as `Printed`.
"""

from msgspec import Struct

from grader.submission.source import Source
from grader.values import Failure

MAX_FIGURES = 10
# The error after this many ends the run of a notebook.
MAX_CELL_FAILURES = 50
MAX_FIGURE_BYTES = 1 << 20
# The most pixels that a figure may have on either side.
MAX_FIGURE_PIXELS = 1600
MAX_DESCRIPTION_CHARACTERS = 200


class RunRequest(Struct):
    """A request to run the file `file`, which is one of `sources`."""

    file: str
    sources: list[Source]
    # Whether the files may import `file` too, as those of a package do.
    is_importable: bool
    stdin: str


class Drawn(Struct, tag=True):
    """A figure as a PNG file, with the words of its titles and its axes' labels."""

    png: bytes
    description: str


class FigureLeftOut(Struct, tag=True):
    """A report that a figure was one too many, or too large. It is sent only once."""


class InputRanOut(Struct, tag=True):
    """A report that the code has asked for input after the last line. It is sent only once."""


class CellFailed(Struct, tag=True):
    """The error that ended one of a notebook's cells. The run goes on with the next."""

    failure: Failure


class Ended(Struct, tag=True):
    """The last event, with the error that ended the code, if one did."""

    failure: Failure | None


RunEvent = Drawn | FigureLeftOut | InputRanOut | CellFailed | Ended
