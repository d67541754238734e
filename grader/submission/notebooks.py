"""A notebook's code cells, as one source."""

import re
from collections.abc import Iterator

import msgspec

from grader.errors import Unreadable
from grader.files import MB
from grader.submission.source import Source

_MAGIC = re.compile(r"([ \t]*)(%time[ \t]+|%%?[A-Za-z].*|![^=].*|\?.+|[\w.]+\?\??[ \t]*$)")
_STRING_OR_COMMENT = re.compile(r"""'[^']{0,500}'|"[^"]{0,500}"|#.*""")
_MAGIC_RESULT = re.compile(r"([ \t]*)(\w+[ \t]*=[ \t]*[%!].*)")
_PYTHON_CELL_MAGICS = ("%%time", "%%capture", "%%prun")


class _NotebookCell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""


class _Notebook(msgspec.Struct):
    cells: list[_NotebookCell]


def from_notebook(name: str, text: str) -> Source:
    try:
        notebook = msgspec.json.decode(text, type=_Notebook)
    except (msgspec.DecodeError, RecursionError):
        raise Unreadable("unreadable.notebook") from None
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
        raise Unreadable("unreadable.too-much-code")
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
