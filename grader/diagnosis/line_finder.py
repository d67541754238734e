"""Choose the line that a finding points at: one that the student wrote, or none."""

import re
from functools import cached_property

from grader.course.folders import Level
from grader.diagnosis.stub_edits import first_edit_outside_regions
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source
from grader.values import Failure

_MAX_SEARCHED_CHARACTERS = 500
_TAB_WIDTH = 4


class LineFinder:
    """Finds lines in the graded file. Lines are numbered from 1."""

    def __init__(self, level: Level, source: Source, outline: Outline) -> None:
        self.source = source
        self.outline = outline
        self._stub = level.stub

    @cached_property
    def own_lines(self) -> dict[int, str]:
        """The lines of code that the stub did not supply, by number and without comments."""
        outline = self.outline
        supplied = {
            _line_code(self._stub, line) for line, _code in self._stub.code_outside_regions()
        }
        outside_regions = set()
        if outline.regions:
            outside_regions = {line for line, _code in outline.code_outside_regions()}

        own = {}
        for line, _code in outline.code_in(outline.whole_span):
            code = _line_code(outline, line)
            if line not in outside_regions or code not in supplied:
                own[line] = code
        return own

    def own_lines_in(self, function: str | None) -> dict[int, str]:
        """Return the student's own lines in a function's body or, for None, at the top level."""
        own = self.own_lines.items()
        if function is None:
            return {line: code for line, code in own if not self.outline.enclosing_definition(line)}
        span = self.outline.definition_span(function)
        if not span:
            return {}
        return {line: code for line, code in own if span.first < line <= span.last}

    def definition_line(self, function: str) -> int | None:
        """Return the line where a function's definition starts."""
        span = self.outline.definition_span(function)
        return span.first if span else None

    def matching_line(self, pattern: str, *functions: str | None) -> int | None:
        """Return the student's line that matches a pattern, if exactly one does.

        Only one of `functions` is searched: the first in which the student wrote anything.
        """
        for function in functions:
            own = self.own_lines_in(function)
            if own:
                return _only_match(pattern, own)
        return None

    def only_line(self, function: str | None) -> int | None:
        """Return the line if the student's whole part is one line, since the mistake is there."""
        own = self.own_lines_in(function)
        if len(own) != 1:
            return None
        if self.outline.regions:
            wrote_elsewhere = len(self.own_lines) > 1 or first_edit_outside_regions(
                self._stub, self.outline
            )
            if wrote_elsewhere:
                return None
        return min(own)

    def failure_line(self, failure: Failure) -> int | None:
        """Return a failure's innermost line that the student wrote.

        The student's process may have made the frames up, so the line is checked to exist.
        """
        lines = [frame.line for frame in failure.frames if frame.file == self.source.file]
        if failure.cause == "syntax":
            return next((line for line in lines if 1 <= line <= len(self.outline.lines)), None)
        return next((line for line in reversed(lines) if line in self.own_lines), None)

    def raising_code(self, failure: Failure) -> str:
        """Return the text of `failure_line` if that line itself raised the error, or else ""."""
        line = self.failure_line(failure)
        if line and failure.frames[-1].line == line:
            return self.outline.lines[line - 1]
        return ""


def _only_match(pattern: str, lines: dict[int, str]) -> int | None:
    found = [line for line in lines if re.search(pattern, lines[line][:_MAX_SEARCHED_CHARACTERS])]
    return found[0] if len(found) == 1 else None


def strip_comment(text: str) -> str:
    """Return a line up to its first `#`, without spaces at its end."""
    return text.split("#")[0].rstrip()


def _line_code(outline: Outline, line: int) -> str:
    """Return a line with its indentation and spacing, but without its comment."""
    return strip_comment(outline.lines[line - 1]).expandtabs(_TAB_WIDTH)
