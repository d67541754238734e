"""A result as lines of text."""

from collections.abc import Iterator

from grader.exam import Exam
from grader.i18n import _
from grader.render.console import inert, paint, tick
from grader.render.evidence import evidence
from grader.result import CaseResult, Finding, Result

_PRINTED_LINES = 8


def status_word(status: str) -> str:
    words = {
        "passed": _("passed"),
        "failed": _("failed"),
        "error": _("error"),
        "timeout": _("timeout"),
        "skipped": _("not run"),
    }
    return words[status]


def render(exam: Exam, result: Result) -> str:
    lines = [_heading(exam), *map(_case_line, result.cases), *_feedback(exam, result)]
    return "\n".join([*lines, "", _verdict(result)])


def brief(exam: Exam, result: Result) -> str:
    """For a screen that is redrawn: the verdict comes first, and the cases share its line."""
    ticks = "".join(tick(case.status == "passed") for case in result.cases)
    return "\n".join([_heading(exam), f"{_verdict(result)}  {ticks}", *_feedback(exam, result)])


def _heading(exam: Exam) -> str:
    return paint(f"{exam.level.name}  {exam.level.title}", "bold")


def _verdict(result: Result) -> str:
    text = f"{status_word(result.status).upper()}  {result.score}/{result.max_score}"
    return paint(text, "green" if result.passed else "red")


def _feedback(exam: Exam, result: Result) -> list[str]:
    lines = []
    if not result.passed:
        wrong = [shown.index for shown in result.details.shown if not shown.right]
        first = (wrong or [i for i, case in enumerate(result.cases) if case.status != "passed"])[0]
        lines += ["", explanation(exam, result, first)]
        if printed := inert(result.details.printed).rstrip().splitlines():
            more = ["…"] if printed[_PRINTED_LINES:] else []
            lines += ["", paint(_("Your code printed:"), "bold")]
            lines += [f"  {line[:200]}" for line in printed[:_PRINTED_LINES] + more]
    if notes := [finding for finding in result.findings if finding.note]:
        lines += ["", *(paint(f"{_('Note')}: {_located(result, note)}", "dim") for note in notes)]
    return lines


def _case_line(case: CaseResult) -> str:
    remarks = [_("hidden")] if case.hidden else []
    remarks += [] if case.status in ("passed", "failed") else [status_word(case.status)]
    suffix = paint(f" ({', '.join(remarks)})", "dim") if remarks else ""
    score = f"{case.score}/{case.max_score}"
    return f"  {tick(case.status == 'passed')} {score:>7}  {case.title}{suffix}"


def explanation(exam: Exam, result: Result, index: int) -> str:
    """The findings, then what the case at `index` asked and got if it is public."""
    lines = [
        line for finding in result.findings if not finding.note for line in _fault(result, finding)
    ]
    shown = next((shown for shown in result.details.shown if shown.index == index), None)
    if shown and result.cases[index].status != "skipped":
        seen = evidence(exam, result, shown)
        rows = {
            _("call"): "\n".join([seen.call, *(f"  {text}" for text in seen.inputs)]),
            _("expected"): seen.expected,
            _("actual"): "\n".join([*seen.traceback, seen.actual]),
        }
        lines += ["", paint(result.cases[index].title, "bold")]
        for label, text in rows.items():
            # A Chinese character is two columns wide.
            padding = " " * (10 - sum(1 if c.isascii() else 2 for c in label))
            lines.append(f"  {label}{padding}" + inert(text).replace("\n", "\n" + " " * 12))
    return "\n".join(lines)


def _fault(result: Result, finding: Finding) -> Iterator[str]:
    yield f"{paint(_located(result, finding), 'yellow')} [{finding.id}]"
    if finding.line:
        text = result.details.sources[0].text.split("\n")[finding.line - 1]
        yield f"  {finding.line:>4} | {inert(text.strip()[:200])}"


def _located(result: Result, finding: Finding) -> str:
    place = f"{result.details.sources[0].file}:{finding.line}: " if finding.line else ""
    return inert(place + finding.message)
