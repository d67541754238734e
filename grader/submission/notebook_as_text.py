"""Convert a notebook to and from its text form, which an ordinary editor can hold.

The text form starts with `_HEADING`. Each cell starts with a `# %%` line, and the lines of a cell
that is not code are written as comments. `templates/web/notebook_text.js` has the same rules.
"""

import re
import shlex
from typing import NamedTuple

from grader.submission.notebook_json import build_notebook, cell_kind_and_text, parse_notebook
from grader.submission.source import Source

_HEADING = "# %% [notebook]"
# Its group is the cell's kind, or None for a code cell.
_CELL_START = re.compile(r"(?m)^# %%(?: \[(markdown|raw)\])?[ \t]*(?:\n|\Z)")


class _Cell(NamedTuple):
    """A cell of the text form. `lines_before` counts the lines above its first line of content."""

    kind: str
    text: str
    lines_before: int


def is_text_form(text: str) -> bool:
    """Return whether a text is the text form of a notebook."""
    return text.startswith(_HEADING)


def notebook_to_text(notebook: str) -> str:
    """Return the text form of a notebook's JSON."""
    return _join_cells([cell_kind_and_text(cell) for cell in parse_notebook(notebook)["cells"]])


def text_to_notebook(text: str, previous: str = "") -> str:
    """Return the notebook's JSON for a text form. Cells unchanged since `previous` keep outputs."""
    return build_notebook(cells_of(text), previous)


def source_to_text(source: Source) -> str:
    """Return a graded file as an editor shows it. A notebook's magics appear as they were run.

    So a module that a cell wrote is written by a new cell at the end.
    """
    if not source.cell_start_lines and not source.prose:
        return source.text

    contents_by_number = {}
    code_cell_numbers = source.cell_numbers or range(1, len(source.cell_start_lines) + 1)
    for number, (_lines_before, code) in zip(code_cell_numbers, source.cell_texts(), strict=False):
        contents_by_number[number] = ("code", code.rstrip())
    for number, text in source.prose.items():
        contents_by_number[number] = ("markdown", text)

    # A source does not keep empty cells. They are put back, so that each cell keeps its number.
    empty_cell = ("code", "")
    numbers = range(1, max(contents_by_number) + 1)
    contents = [contents_by_number.get(number, empty_cell) for number in numbers]
    for path, module in source.written_modules.items():
        contents.append(("code", f"%%writefile {shlex.quote(path)}\n{module.rstrip()}"))
    return _join_cells(contents)


def line_in_text(source: Source, line: int, text: str) -> int:
    """Return the number that one of a source's lines has in the editor's text of that source."""
    location = source.cell_of(line)
    if not location:
        return line

    cell_number, line_in_cell = location
    cells = _split_cells(text)
    if cell_number > len(cells):
        return line
    return cells[cell_number - 1].lines_before + line_in_cell


def _join_cells(contents: list[tuple[str, str]]) -> str:
    """Return the text form of a notebook, from each cell's kind and text."""
    parts = [_HEADING]
    for kind, text in contents:
        if kind == "code":
            parts.append(f"# %%\n{text}\n")
        else:
            comments = "\n".join(map(_as_comment, text.split("\n")))
            parts.append(f"# %% [{kind}]\n{comments}\n")
    return "\n".join(parts)


def _as_comment(line: str) -> str:
    """Return a line of text as a comment that does not look like the start of a cell."""
    return f"#{line}" if not line or line.startswith("%%") else f"# {line}"


def cells_of(text: str) -> list[tuple[str, str]]:
    """Return the kind and the text of each cell in a text form."""
    return [(cell.kind, cell.text) for cell in _split_cells(text)]


def _split_cells(text: str) -> list[_Cell]:
    """Return the cells of a text form. Any text above the first `# %%` is a code cell too."""
    body = text.removeprefix(_HEADING).removeprefix("\n")
    preamble, *kinds_and_texts = _CELL_START.split(body)
    lines_before = 1 if is_text_form(text) else 0

    cells = []
    if preamble.strip():
        cells.append(_Cell(kind="code", text=preamble.rstrip(), lines_before=lines_before))
    lines_before += preamble.count("\n")

    for kind, cell_text in zip(kinds_and_texts[::2], kinds_and_texts[1::2], strict=True):
        lines_before += 1  # This is the `# %%` line.
        content = re.sub("(?m)^# ?", "", cell_text) if kind else cell_text
        cells.append(_Cell(kind=kind or "code", text=content.rstrip(), lines_before=lines_before))
        lines_before += cell_text.count("\n")
    return cells
