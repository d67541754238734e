"""Show how an earlier text of a draft differs from the present one."""

from collections import Counter
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from grader.submission import notebook_as_text

_CONTEXT_LINES = 1
_MAX_LINES_SHOWN = 200
_PREVIEW_LINES = 3
_MAX_LINE_CHARACTERS = 300
# Matching takes a time that grows with the lines, and with the pairs of lines that are equal.
_MAX_LINES_MATCHED = 3000
_MAX_EQUAL_PAIRS = 50_000


class DiffLine(NamedTuple):
    """A line that restoring would add, remove or leave. A "gap" stands for lines left out."""

    kind: Literal["added", "removed", "same", "gap"]
    text: str = ""


class Difference(NamedTuple):
    """What restoring a text would change, and a few lines that help to recognise that text."""

    lines: list[DiffLine]
    added: int
    removed: int
    preview: list[str]
    is_same: bool


def difference(earlier: str, present: str, stub: str) -> Difference:
    """Compare two of the editor's texts. The preview prefers lines that only `earlier` has."""
    earlier_lines = _readable_lines(earlier)
    lines = _diff_lines(_readable_lines(present), earlier_lines)
    counts = Counter(line.kind for line in lines)

    given = set(_readable_lines(stub))
    added = [line.text for line in lines if line.kind == "added"]
    preview = _own_lines(added, given) or _own_lines(earlier_lines, given)

    shown = [DiffLine(kind, text[:_MAX_LINE_CHARACTERS]) for kind, text in lines[:_MAX_LINES_SHOWN]]
    if len(lines) > _MAX_LINES_SHOWN:
        shown.append(DiffLine("gap"))
    return Difference(shown, counts["added"], counts["removed"], preview, earlier == present)


def _readable_lines(text: str) -> list[str]:
    """Return a text's lines. A notebook's are those of its cells, with a blank line between."""
    if notebook_as_text.is_text_form(text):
        text = "\n\n".join(content for _kind, content in notebook_as_text.cells_of(text))
    return text.split("\n")


def _own_lines(lines: list[str], given: set[str]) -> list[str]:
    own = [line for line in lines if line.strip() and line not in given]
    return [line.strip()[:_MAX_LINE_CHARACTERS] for line in own[:_PREVIEW_LINES]]


def _diff_lines(old: list[str], new: list[str]) -> list[DiffLine]:
    old_counts = Counter(old)
    equal_pairs = sum(old_counts[line] for line in new if line.strip())
    if equal_pairs > _MAX_EQUAL_PAIRS or max(len(old), len(new)) > _MAX_LINES_MATCHED:
        return _unordered_diff_lines(old, new)

    matcher = SequenceMatcher(str.isspace, old, new)
    lines: list[DiffLine] = []
    for group in matcher.get_grouped_opcodes(_CONTEXT_LINES):
        if lines:
            lines.append(DiffLine("gap"))
        for change, old_start, old_end, new_start, new_end in group:
            if change == "equal":
                lines += [DiffLine("same", line) for line in old[old_start:old_end]]
            else:
                lines += [DiffLine("removed", line) for line in old[old_start:old_end]]
                lines += [DiffLine("added", line) for line in new[new_start:new_end]]
    return lines


def _unordered_diff_lines(old: list[str], new: list[str]) -> list[DiffLine]:
    """Return the lines that only one of two long texts has, without finding their places."""
    removed = (Counter(old) - Counter(new)).elements()
    added = (Counter(new) - Counter(old)).elements()
    return [DiffLine("removed", one) for one in removed] + [DiffLine("added", one) for one in added]
