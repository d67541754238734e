"""Read and write the JSON of a Jupyter notebook."""

import json
import re
from typing import Any

import msgspec

from grader.errors import UnreadableFile
from grader.i18n import phrase
from grader.submission.test_labels import with_test_labels

_FORMAT_VERSION = 4
_METADATA = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}


class _CellSchema(msgspec.Struct):
    """The fields of a cell that the grader reads. It is used only to check their types."""

    cell_type: str
    source: str | list[str] = ""
    input: str | list[str] = ""  # Version 3 has this in place of `source`.


class _NotebookSchema(msgspec.Struct):
    """The fields of a notebook that the grader reads. It is used only to check their types."""

    cells: list[_CellSchema] | None = None
    worksheets: "list[_NotebookSchema]" = []  # Version 3 keeps its cells in these.


def parse_notebook(notebook: str) -> dict[str, Any]:
    """Return a notebook's parsed JSON, with all of its cells under "cells" in any version."""
    try:
        # Python's own parser is used because Jupyter writes NaN in outputs.
        document: dict[str, Any] = json.loads(notebook, strict=False)
        checked = msgspec.convert(document, _NotebookSchema)
    except (ValueError, msgspec.ValidationError, RecursionError):
        raise _not_a_whole_notebook() from None
    if checked.cells is None and not checked.worksheets:
        raise _not_a_whole_notebook()

    cells: list[Any] = []
    for sheet in [document, *document.get("worksheets", [])]:
        cells += sheet.get("cells") or []
    return document | {"cells": cells}


def _not_a_whole_notebook() -> UnreadableFile:
    return UnreadableFile(phrase("It is not a whole notebook. Save it again from Jupyter."))


def cell_kind_and_text(cell: dict[str, Any]) -> tuple[str, str]:
    """Return a cell's kind, which is "code", "raw" or "markdown", and its text.

    Where the metadata puts a test at a cell, the text gains a comment that says so.
    """
    kind = cell["cell_type"]
    if kind not in ("code", "raw"):
        kind = "markdown"

    # The text is one string, or a list of lines.
    text = "".join(cell.get("source") or cell.get("input") or "")
    text = re.sub("\r\n?", "\n", text)
    # JSON can hold half of a character, which UTF-8 cannot encode.
    text = text.encode(errors="replace").decode()
    if kind == "code":
        text = with_test_labels(text, cell.get("metadata"))
    return kind, text.rstrip()


def build_notebook(contents: list[tuple[str, str]], previous: str = "") -> str:
    """Return the JSON of a notebook, from each cell's kind and text.

    `previous` is the JSON of an earlier version. A cell that is unchanged keeps its outputs.
    """
    document = parse_notebook(previous) if previous else _empty_document()
    previous_cells: dict[tuple[str, str], list[Any]] = {}
    for cell in document["cells"]:
        previous_cells.setdefault(cell_kind_and_text(cell), []).append(cell)

    cells = []
    for kind, text in contents:
        unchanged = previous_cells.get((kind, text))
        if unchanged:
            cells.append(unchanged.pop(0))
        else:
            cells.append(_new_cell(kind, text))

    if document.get("nbformat") != _FORMAT_VERSION:
        document = _empty_document()
    document["cells"] = cells
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def _empty_document() -> dict[str, Any]:
    return {"cells": [], "metadata": _METADATA, "nbformat": _FORMAT_VERSION, "nbformat_minor": 4}


def _new_cell(kind: str, text: str) -> dict[str, Any]:
    lines = text.splitlines(keepends=True)
    cell: dict[str, Any] = {"cell_type": kind, "metadata": {}, "source": lines}
    if kind == "code":
        cell["execution_count"] = None
        cell["outputs"] = []
    return cell
