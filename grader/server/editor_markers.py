"""Say where in the editor each of a result's findings points."""

import re

from grader.grading.result import Finding, Result
from grader.submission.notebook_as_text import line_in_text


def editor_markers(result: Result, text: str) -> list[dict[str, object]]:
    """Return the file, the line and the message of each place that the editor underlines.

    `text` is the editor's text of the result's files. `finding` is the position of the place's
    finding, among those that are not notes.
    """
    markers = []
    findings = [finding for finding in result.findings if not finding.note]
    for position, finding in enumerate(findings):
        for file, line in _places(result, finding, text):
            markers.append(
                {"finding": position, "file": file, "line": line, "message": finding.message}
            )
    return markers


def _places(result: Result, finding: Finding, text: str) -> list[tuple[str, int]]:
    """Return the places of a finding, the one where it arose first.

    A finding's own line is always in the main file. Its message names a line of any other file.
    """
    places = []
    for source in result.other_files:
        named = re.match(rf"{re.escape(source.file)}:([1-9]\d{{0,6}}):", finding.message)
        if named:
            places.append((source.file, int(named[1])))
    if finding.line:
        places.append((result.source.file, line_in_text(result.source, finding.line, text)))
    return places
