"""A notebook's code cells, as one source. Each line keeps its place in its cell."""

import json
import re

import msgspec

from grader.errors import Unreadable
from grader.files import MB
from grader.submission.source import Source

_MAX_CELLS = 5000
# IPython goes through a cell again for each magic in it.
_MAX_IPYTHON_WORK = 4 * MB
_MAYBE_IPYTHON = re.compile(
    r"(?m)^[ \t]*([%!?,;/]|>>>|In \[)|=[ \t]*[%!]|^[\w. \t*%]{1,200}\?+[ \t]*$|\A\s*?^[ \t]+[^\s#]"
)


class _NotebookCell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""
    input: str | list[str] = ""  # In version 3.


class _Notebook(msgspec.Struct):
    cells: list[_NotebookCell] | None = None
    worksheets: list["_Notebook"] = []  # In version 3.


def from_notebook(name: str, text: str) -> Source:
    source, lines, work = Source(name, ""), list[str](), 0
    for number, cell in enumerate(_cells(text), 1):
        content = "".join(cell.source or cell.input).encode(errors="replace").decode()
        if not (content := re.sub("\r\n?", "\n", content).rstrip()):
            continue
        if cell.cell_type != "code":
            # A pasted picture can be megabytes of text.
            source.prose[number] = re.sub(r"data:[^\s)\"']{200,}", "", content)[:20_000]
            continue
        if signs := len(_MAYBE_IPYTHON.findall(content[:MB])):
            if (work := work + signs * len(content)) > _MAX_IPYTHON_WORK:
                raise Unreadable("unreadable.too-many-magics")
            from grader.submission.magics import as_python

            content = as_python(content, source.written)
        source.cells.append(len(lines) + 1)
        source.numbers.append(number)
        lines += [*content.split("\n"), ""]
    source.text = "\n".join(lines)
    if len(source.text) > MB or len(source.cells) + len(source.prose) > _MAX_CELLS:
        raise Unreadable("unreadable.too-much-code")
    return source


def _cells(text: str) -> list[_NotebookCell]:
    try:  # Python's own reader, since Jupyter writes NaN in outputs.
        notebook = msgspec.convert(json.loads(text, strict=False), _Notebook)
    except (ValueError, msgspec.ValidationError, RecursionError):
        raise Unreadable("unreadable.notebook") from None
    if notebook.cells is None and not notebook.worksheets:
        raise Unreadable("unreadable.notebook")
    return [cell for sheet in (notebook, *notebook.worksheets) for cell in sheet.cells or []]
