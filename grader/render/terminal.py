"""Render a result as pieces of text, for a terminal."""

from grader.grading.result import (
    MAX_SCORE,
    CaseResult,
    Finding,
    Result,
    format_location,
    round_score,
)
from grader.i18n import _
from grader.render.console import TextPiece, plain_text, tick_or_cross, waiting_sign

# Some lines of text. Each line begins with its own line break.
_Lines = list[TextPiece]

_MIN_SCORE_WIDTH = 7
_LABEL_WIDTH = 10
_MAX_LINE_LENGTH = 200
# How many lines of the student's own output are shown.
_PRINTED_LINES = 8
_BRIEF_PRINTED_LINES = 3
# The output of this many cases is shown.
_PRINTED_CASES = 5


def status_word(status: str) -> str:
    """Return the translated word for the status of a case or a result."""
    words = {
        "passed": _("passed"),
        "failed": _("failed"),
        "error": _("error"),
        "timeout": _("timeout"),
        "skipped": _("not run"),
        "unmarked": _("waits for the teacher"),
    }
    return words[status]


def case_status(case: CaseResult) -> str:
    """Return the translated words for how a case, a test or a question went."""
    if case.question_points and case.status == "failed":
        return _("not answered")
    if case.score and case.status != "passed":
        return _("partly right")
    return status_word(case.status)


def automatic_part(score: float, waiting_points: float) -> str:
    """Say what a level's automatic part has earned, and how many points a person will give."""
    out_of = round_score(MAX_SCORE - waiting_points)
    if not out_of:
        return _("All {waiting} points wait for the teacher", waiting=waiting_points)
    return _(
        "{score} of {out_of} automatic points; {waiting} wait for the teacher",
        score=score,
        out_of=out_of,
        waiting=waiting_points,
    )


def score_text(result: Result) -> str:
    """Return a result's score. Points that wait for the teacher are not shown as lost."""
    if not result.unmarked:
        return f"{result.score}/{result.max_score}"
    waiting_points = round_score(sum(case.max_score for case in result.unmarked))
    return automatic_part(result.score, waiting_points)


def question_waits(case: CaseResult) -> str:
    """Say that a question has no mark yet, and what it is worth."""
    return _("The teacher marks this question. It is worth {points} of 100.", points=case.max_score)


def render(result: Result) -> list[TextPiece]:
    """Return the full report: a line for each case, then the feedback, then the verdict."""
    score_widths = [len(_score(case)) for case in result.cases]
    score_width = max(_MIN_SCORE_WIDTH, *score_widths)

    pieces = [_heading(result)]
    for case in result.cases:
        pieces += _case_line(case, score_width)
    return pieces + _paragraphs(
        _mistakes(result),
        _first_failure(result),
        *_printed_output(result, _PRINTED_LINES, _PRINTED_CASES),
        _notes(result),
        ["\n", _verdict(result)],
    )


def render_brief(result: Result) -> list[TextPiece]:
    """Return a short report for a screen that is redrawn.

    The verdict comes first, and its line has a tick or a cross for each case.
    """
    ticks = [_sign(case) for case in result.cases]
    feedback = _paragraphs(
        _mistakes(result),
        _first_failure(result),
        *_printed_output(result, _BRIEF_PRINTED_LINES, max_cases=1),
        _notes(result),
    )
    return [_heading(result), "\n", _verdict(result), "  ", *ticks, *feedback]


def explain_failure(result: Result, case: CaseResult) -> str:
    """Return why a case failed: the findings, and for a public case its call and its values."""
    return plain_text(_paragraphs(_mistakes(result), _evidence(result, case))).lstrip("\n")


def _paragraphs(*paragraphs: _Lines) -> list[TextPiece]:
    """Join the paragraphs that are not empty, with a blank line before each."""
    pieces: list[TextPiece] = []
    for lines in paragraphs:
        if lines:
            pieces += ["\n", *lines]
    return pieces


def _heading(result: Result) -> TextPiece:
    return f"{result.level}  {result.title}", "bold"


def _verdict(result: Result) -> TextPiece:
    if result.status == "unmarked":
        return score_text(result), "cyan"
    text = f"{status_word(result.status).upper()}  {score_text(result)}"
    colour = "green" if result.passed else "red"
    return text, colour


def _score(case: CaseResult) -> str:
    if case.status == "unmarked":
        return f"?/{case.max_score}"
    if not case.max_score:
        return "-"
    return f"{case.score}/{case.max_score}"


def _sign(case: CaseResult) -> TextPiece:
    if case.status == "unmarked":
        return waiting_sign()
    return tick_or_cross(passed=case.status == "passed")


def _case_line(case: CaseResult, score_width: int) -> _Lines:
    remarks = []
    if case.hidden:
        remarks.append(_("hidden"))
    if case.status not in ("passed", "failed") or _has_own_status(case):
        remarks.append(case_status(case))
    if not case.max_score:
        remarks.append(_("no points"))
    suffix = f" ({', '.join(remarks)})" if remarks else ""

    return [
        "\n  ",
        _sign(case),
        f" {_score(case):>{score_width}}  {case.title}",
        (suffix, "dim"),
    ]


def _has_own_status(case: CaseResult) -> bool:
    return case_status(case) != status_word(case.status)


def _first_failure(result: Result) -> _Lines:
    case = _case_to_show(result)
    return _evidence(result, case) if case else []


def _case_to_show(result: Result) -> CaseResult | None:
    """Return the first case with a wrong value, or else the first failure.

    A test with no points is shown only if no other failure can be.
    """
    failures = [case for case in result.cases if case.status not in ("passed", "unmarked")]
    failures = [case for case in failures if case.evidence]
    failures = [case for case in failures if case.max_score] or failures
    for case in failures:
        if case.evidence and not case.evidence.right:
            return case
    return failures[0] if failures else None


def _evidence(result: Result, case: CaseResult) -> _Lines:
    """Return a public case's title, its call, and its expected and actual values."""
    evidence = case.evidence
    if not evidence or case.status == "skipped":
        return []

    test = [("> " if line.is_marked else "  ") + line.text for line in evidence.test_lines]
    call = [evidence.call]
    if not test:
        call += [f"  {text}" for text in evidence.inputs]
    rows = [
        (_("test"), test),
        (_("call"), call),
        (_("checked"), [evidence.checked]),
        (_("expected"), [str(evidence.expected)]),
        (_("actual"), list(map(str, [*evidence.traceback, evidence.actual]))),
    ]
    lines: _Lines = [(f"\n{case.title}", "bold")]
    lines += [_labelled(label, "\n".join(texts)) for label, texts in rows if any(texts)]

    said = " ".join(finding.message for finding in result.findings)
    lines += [_indented(str(remark), 1) for remark in evidence.remarks if str(remark) not in said]
    if test and evidence.inputs:
        lines.append(_indented(_("Values when the test stopped:"), 1))
        lines += [_indented(text, 2) for text in evidence.inputs]
    return lines


def _indented(text: str, depth: int) -> str:
    return f"\n{text}".replace("\n", "\n" + "  " * depth)


def _labelled(label: str, text: str) -> str:
    """Return a label with `text` beside it. All lines of the text start in the same column."""
    from rich.cells import set_cell_size

    line_start = "\n  "
    padded_label = set_cell_size(label, _LABEL_WIDTH)  # A Chinese character takes two columns.
    return line_start + padded_label + text.replace("\n", line_start + " " * _LABEL_WIDTH)


def _printed_output(result: Result, max_lines: int, max_cases: int) -> list[_Lines]:
    """Return a paragraph for the start of each piece of output. The case shown above is first."""
    shown_case = _case_to_show(result)
    cases = [case for case in result.cases if case.printed.strip()]
    cases.sort(key=lambda case: case is not shown_case)

    pieces = [(_("Printed in “{name}”:", name=case.title), case.printed) for case in cases]
    del pieces[max_cases:]
    pieces.append((_("Printed when your file was loaded:"), result.file_output.on_load))
    pieces.append((_("Your code printed:"), result.unlabelled_output))
    paragraphs = [_output_box(label, text, max_lines) for label, text in pieces if text.strip()]

    remarks = output_remarks(result)
    if len(cases) > max_cases:
        count = len(cases) - max_cases
        remarks.insert(0, _("Other cases that printed something: {count}.", count=count))
    return [*paragraphs, [(f"\n{remark}", "dim") for remark in remarks]]


def _output_box(label: str, printed: str, max_lines: int) -> _Lines:
    printed_lines = printed.rstrip().split("\n")
    lines: _Lines = ["\n", (label, "bold")]
    lines += [f"\n  {line[:_MAX_LINE_LENGTH]}" for line in printed_lines[:max_lines]]
    if len(printed_lines) > max_lines:
        lines.append("\n  …")
    return lines


def output_remarks(result: Result) -> list[str]:
    """Return the sentences that say why some of the code's output is not in a result."""
    remarks = []
    if result.file_output.is_cut:
        remarks.append(_("Your code printed too much. Only the first part is shown."))
    if result.file_output.main_block_prints:
        remarks.append(
            _(
                'Grading does not run the code under `if __name__ == "__main__":`. '
                "To see what that code prints, run the file."
            )
        )
    return remarks


def _mistakes(result: Result) -> _Lines:
    """Return the findings that cost points, each with the line of code that it is about."""
    lines: _Lines = []
    for finding in result.findings:
        if finding.note:
            continue
        lines += ["\n", (_message_with_location(result, finding), "yellow"), f" [{finding.id}]"]
        if finding.line:
            code = result.source.text.split("\n")[finding.line - 1]
            _cell, number = result.source.cell_of(finding.line) or (0, finding.line)
            lines.append(f"\n  {number:>4} | {code.strip()[:_MAX_LINE_LENGTH]}")
    return lines


def _notes(result: Result) -> _Lines:
    """Return the findings that cost no points."""
    notes = [_message_with_location(result, finding) for finding in result.findings if finding.note]
    return [("\n" + _("Note: {text}", text=note), "dim") for note in notes]


def _message_with_location(result: Result, finding: Finding) -> str:
    if not finding.line:
        return finding.message
    return f"{format_location(result.source, finding.line)}: {finding.message}"
