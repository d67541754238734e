"""Join a notebook's code cells into one source. Each line keeps its place in its cell."""

import re

from grader.errors import UnreadableFile
from grader.files import MB
from grader.i18n import phrase
from grader.submission.automagic import with_percent_sign
from grader.submission.notebook_json import cell_kind_and_text, parse_notebook
from grader.submission.source import Source

_MAX_CELLS = 5000
_MAX_PROSE_CHARACTERS = 20_000
# IPython goes through a cell again for each magic in it. This limits the characters that it reads.
_MAX_IPYTHON_WORK = 4 * MB
# Syntax that only IPython may accept. A cell with none of it does not need IPython to be loaded.
_MAYBE_IPYTHON = re.compile(
    r"(?m)^[ \t]*([%!?,;/]|>>>|In \[)"  # A magic, a shell command, or a pasted prompt.
    r"|=[ \t]*[%!]"  # An assignment from a magic or from a shell command.
    r"|^[\w. \t*%]{1,200}\?+[ \t]*$"  # A request for help, such as `len?`.
    r"|\A\s*?^[ \t]+[^\s#]"  # An indented first line.
)
# A pasted picture can be megabytes of text.
_PASTED_PICTURE = r"data:[^\s)\"']{200,}"


def source_from_notebook(name: str, text: str) -> Source:
    """Return the source of the notebook whose JSON is `text`, with its magics as plain Python."""
    source = Source(name, "")
    lines: list[str] = []
    ipython_work = 0

    for number, cell in enumerate(parse_notebook(text)["cells"], 1):
        kind, content = cell_kind_and_text(cell)
        if not content:
            continue
        if kind != "code":
            source.prose[number] = _shortened(content)
            continue

        if len(content) < MB:
            content = with_percent_sign(content)
        possible_magics = len(_MAYBE_IPYTHON.findall(content[:MB]))
        if possible_magics:
            ipython_work += possible_magics * len(content)
            if ipython_work > _MAX_IPYTHON_WORK:
                raise UnreadableFile(
                    phrase("It has a very long cell with many magics. Split that cell.")
                )
            from grader.submission.magics import cell_to_python

            content = cell_to_python(content, source.written_modules, source.appended_paths)

        source.cell_start_lines.append(len(lines) + 1)
        source.cell_numbers.append(number)
        lines += content.split("\n")
        lines.append("")

    source.text = "\n".join(lines)
    if len(source.text) > MB or len(source.cell_start_lines) + len(source.prose) > _MAX_CELLS:
        raise UnreadableFile(phrase("Its code is over the limit of 1 MB or 5,000 cells."))
    return source


def _shortened(prose: str) -> str:
    """Return a text cell without its pasted pictures, and with a sign where it is cut off."""
    text = re.sub(_PASTED_PICTURE, "", prose)
    if len(text) > _MAX_PROSE_CHARACTERS:
        return text[:_MAX_PROSE_CHARACTERS] + " […]"
    return text
