"""A notebook as one text that an editor can hold, with a line to begin each cell."""

import json
import re
from typing import Any

import msgspec

from grader.errors import UnreadableFile
from grader.i18n import phrase
from grader.submission.source import Source

HEADING = "# %% [notebook]"
_BORDER = re.compile(r"(?m)^# %%(?: \[(markdown|raw)\])?[ \t]*(?:\n|\Z)")
_KERNEL = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}


class _NotebookCell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""
    input: str | list[str] = ""  # In version 3.


class _Notebook(msgspec.Struct):
    cells: list[_NotebookCell] | None = None
    worksheets: "list[_Notebook]" = []  # In version 3.


def is_notebook(text: str) -> bool:
    return text.startswith(HEADING)


def as_text(notebook: str) -> str:
    return _joined(list(map(content_of, document_of(notebook)["cells"])))


def _joined(cells: list[tuple[str, str]]) -> str:
    parts = [HEADING]
    for kind, source in cells:
        prose = "\n".join(f"# {line}".rstrip() for line in source.split("\n"))
        parts.append(f"# %%\n{source}\n" if kind == "code" else f"# %% [{kind}]\n{prose}\n")
    return "\n".join(parts)


def as_notebook(text: str, before: str = "") -> str:
    return notebook_of([(kind, source) for kind, source, _line in _cells(text)], before)


def notebook_of(contents: list[tuple[str, str]], before: str = "") -> str:
    """From each cell's kind and source. One that is as it was `before` keeps its outputs."""
    blank: dict[str, Any] = {"cells": [], "metadata": _KERNEL, "nbformat": 4, "nbformat_minor": 4}
    document = document_of(before) if before else blank
    old: dict[tuple[str, str], list[Any]] = {}
    for cell in document["cells"]:
        old.setdefault(content_of(cell), []).append(cell)
    cells = []
    for kind, source in contents:
        extra: dict[str, Any] = {"execution_count": None, "outputs": []} if kind == "code" else {}
        new = {"cell_type": kind, "metadata": {}, "source": source.splitlines(True), **extra}
        cells.append((old.get((kind, source)) or [new]).pop(0))
    kept = document if document.get("nbformat") == 4 else blank
    return json.dumps({**kept, "cells": cells}, indent=1, ensure_ascii=False) + "\n"


def of_source(source: Source) -> str:
    """A graded file's text. In a notebook, its magics are as they were run."""
    if not source.cells:
        return source.text
    lines = source.text.split("\n")
    numbers = source.numbers or range(1, len(source.cells) + 1)
    spans = zip(numbers, source.cells, [*source.cells[1:], len(lines) + 1], strict=True)
    code = {n: ("code", "\n".join(lines[first - 1 : end - 1]).rstrip()) for n, first, end in spans}
    every = code | {number: ("markdown", text) for number, text in source.prose.items()}
    return _joined([every.get(number, ("code", "")) for number in range(1, max(every) + 1)])


def line_in_text(source: Source, line: int) -> int:
    """Where one of its lines is in `of_source`'s text."""
    if not (found := source.cell_of(line)):
        return line
    return next(
        (start + found[1] for *_cell, start in _cells(of_source(source))[found[0] - 1 :]), line
    )


def _cells(text: str) -> list[tuple[str, str, int]]:
    """Each one's kind and source, and how many lines come before it."""
    first, *rest = _BORDER.split(text.removeprefix(HEADING).removeprefix("\n"))
    line = int(is_notebook(text))
    cells = [("code", first.rstrip(), line)] if first.strip() else []
    line += first.count("\n")
    for kind, source in zip(rest[::2], rest[1::2], strict=True):
        typed = re.sub("(?m)^# ?", "", source) if kind else source
        cells.append((kind or "code", typed.rstrip(), line + 1))
        line += 1 + source.count("\n")
    return cells


def content_of(cell: dict[str, Any]) -> tuple[str, str]:
    """Its kind and its source."""
    kind = cell["cell_type"] if cell["cell_type"] in ("code", "raw") else "markdown"
    source = re.sub("\r\n?", "\n", "".join(cell.get("source") or cell.get("input") or ""))
    return kind, source.encode(errors="replace").decode().rstrip()


def document_of(notebook: str) -> dict[str, Any]:
    try:  # Python's own reader, since Jupyter writes NaN in outputs.
        document: dict[str, Any] = json.loads(notebook, strict=False)
        shape = msgspec.convert(document, _Notebook)
    except (ValueError, msgspec.ValidationError, RecursionError):
        raise UnreadableFile(
            phrase("It is not a whole notebook. Save it again from Jupyter.")
        ) from None
    if shape.cells is None and not shape.worksheets:
        raise UnreadableFile(phrase("It is not a whole notebook. Save it again from Jupyter."))
    sheets = [document, *document.get("worksheets", [])]
    return document | {"cells": [cell for sheet in sheets for cell in sheet.get("cells") or []]}
