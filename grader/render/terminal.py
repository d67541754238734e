"""A result as pieces of text."""

from grader.grading.result import CaseResult, Finding, Result, place
from grader.i18n import _
from grader.render.console import Piece, plain, tick

# Each part below is some lines, every one of which begins with its own line break.
_Part = list[Piece]


def status_word(status: str) -> str:
    words = {
        "passed": _("passed"),
        "failed": _("failed"),
        "error": _("error"),
        "timeout": _("timeout"),
        "skipped": _("not run"),
    }
    return words[status]


def render(result: Result) -> list[Piece]:
    width = max(7, *(len(f"{case.score}/{case.max_score}") for case in result.cases))
    cases = [piece for case in result.cases for piece in _case_line(case, width)]
    feedback = _faults(result), _first_failure(result), _printed(result, 8), _notes(result)
    return [_heading(result), *cases, *_paragraphs(*feedback, ["\n", _verdict(result)])]


def brief(result: Result) -> list[Piece]:
    """For a screen that is redrawn: the verdict comes first, and the cases share its line."""
    ticks = [tick(case.status == "passed") for case in result.cases]
    feedback = _faults(result), _printed(result, 3), _first_failure(result), _notes(result)
    return [_heading(result), "\n", _verdict(result), "  ", *ticks, *_paragraphs(*feedback)]


def explanation(result: Result, case: CaseResult) -> str:
    """The findings, then what the case asked and got if it is public."""
    return plain(_paragraphs(_faults(result), _evidence(case))).lstrip("\n")


def _paragraphs(*parts: _Part) -> list[Piece]:
    return [piece for lines in parts if lines for piece in ("\n", *lines)]


def _heading(result: Result) -> Piece:
    return f"{result.level}  {result.title}", "bold"


def _verdict(result: Result) -> Piece:
    text = f"{status_word(result.status).upper()}  {result.score}/{result.max_score}"
    return text, "green" if result.passed else "red"


def _case_line(case: CaseResult, width: int) -> _Part:
    remarks = [_("hidden")] if case.hidden else []
    remarks += [] if case.status in ("passed", "failed") else [status_word(case.status)]
    suffix = f" ({', '.join(remarks)})" if remarks else ""
    score = f"{case.score}/{case.max_score}"
    return [
        "\n  ",
        tick(case.status == "passed"),
        f" {score:>{width}}  {case.title}",
        (suffix, "dim"),
    ]


def _first_failure(result: Result) -> _Part:
    wrong = [case for case in result.cases if case.evidence and not case.evidence.right]
    missed = [case for case in result.cases if case.status != "passed"]
    return _evidence((wrong or missed)[0]) if missed else []


def _evidence(case: CaseResult) -> _Part:
    if not (seen := case.evidence) or case.status == "skipped":
        return []
    from rich.cells import set_cell_size

    rows = {
        _("call"): "\n".join([seen.call, *(f"  {text}" for text in seen.inputs)]),
        _("expected"): str(seen.expected),
        _("actual"): "\n".join(map(str, [*seen.traceback, seen.actual])),
    }
    lines: _Part = [(f"\n{case.title}", "bold")]
    for label, text in (row for row in rows.items() if row[1] or row[0] == _("actual")):
        lines.append(f"\n  {set_cell_size(label, 10)}" + text.replace("\n", "\n" + " " * 12))
    return lines


def _printed(result: Result, most: int) -> _Part:
    printed = result.printed.rstrip().split("\n")
    if result.passed or printed == [""]:
        return []
    lines = [f"\n  {line[:200]}" for line in printed[:most]] + ["\n  …"] * (len(printed) > most)
    return ["\n", (_("Your code printed:"), "bold"), *lines]


def _faults(result: Result) -> _Part:
    lines: _Part = []
    for finding in (finding for finding in result.findings if not finding.note):
        lines += ["\n", (_located(result, finding), "yellow"), f" [{finding.id}]"]
        if finding.line:
            text = result.source.text.split("\n")[finding.line - 1]
            _cell, number = result.source.cell_of(finding.line) or (0, finding.line)
            lines.append(f"\n  {number:>4} | {text.strip()[:200]}")
    return lines


def _notes(result: Result) -> _Part:
    notes = [_located(result, finding) for finding in result.findings if finding.note]
    return [("\n" + _("Note: {text}", text=note), "dim") for note in notes]


def _located(result: Result, finding: Finding) -> str:
    return (f"{place(result.source, finding.line)}: " if finding.line else "") + finding.message
