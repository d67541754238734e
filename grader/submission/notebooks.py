"""A notebook's code cells, as one source. Each line keeps its place in its cell."""

import re

from grader.errors import UnreadableFile
from grader.files import MB
from grader.i18n import phrase
from grader.submission.automagic import with_percent_sign
from grader.submission.notebook_as_text import content_of, document_of
from grader.submission.source import Source

_MAX_CELLS = 5000
# IPython goes through a cell again for each magic in it.
_MAX_IPYTHON_WORK = 4 * MB
_MAYBE_IPYTHON = re.compile(
    r"(?m)^[ \t]*([%!?,;/]|>>>|In \[)|=[ \t]*[%!]|^[\w. \t*%]{1,200}\?+[ \t]*$|\A\s*?^[ \t]+[^\s#]"
)


def from_notebook(name: str, text: str) -> Source:
    source, lines, work = Source(name, ""), list[str](), 0
    for number, (kind, content) in enumerate(map(content_of, document_of(text)["cells"]), 1):
        if not content:
            continue
        if kind != "code":
            # A pasted picture can be megabytes of text.
            source.prose[number] = re.sub(r"data:[^\s)\"']{200,}", "", content)[:20_000]
            continue
        content = with_percent_sign(content) if len(content) < MB else content
        if signs := len(_MAYBE_IPYTHON.findall(content[:MB])):
            if (work := work + signs * len(content)) > _MAX_IPYTHON_WORK:
                raise UnreadableFile(
                    phrase("It has a very long cell with many magics. Split that cell.")
                )
            from grader.submission.magics import as_python

            content = as_python(content, source.written, source.appended)
        source.cells.append(len(lines) + 1)
        source.numbers.append(number)
        lines += [*content.split("\n"), ""]
    source.text = "\n".join(lines)
    if len(source.text) > MB or len(source.cells) + len(source.prose) > _MAX_CELLS:
        raise UnreadableFile(phrase("Its code is over the limit of 1 MB or 5,000 cells."))
    return source
