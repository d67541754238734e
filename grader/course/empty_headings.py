"""Remove the headings of a task that have nothing under them."""

import re

_HEADING = re.compile(r"(#{1,6})\s")


def without_empty_headings(task: str) -> str:
    """Return a task's Markdown without its empty headings. Its first line, the title, stays."""
    title, *lines = task.lstrip().split("\n")
    kept: list[str] = []
    # The depth of the heading that comes next, if only blank lines come before it. The end is 0.
    next_depth: int | None = 0
    is_in_code = False
    for line in reversed(lines):
        is_in_code ^= line.lstrip().startswith("```")
        heading = None if is_in_code else _HEADING.match(line)
        if heading and next_depth is not None and next_depth <= len(heading[1]):
            continue
        if heading:
            next_depth = len(heading[1])
        elif line.strip(" -*_"):  # A horizontal rule does not count as content.
            next_depth = None
        kept.append(line)
    return "\n".join([title, *reversed(kept)])
