"""A result as lines of text."""

from grader.exam import Exam
from grader.i18n import _
from grader.render.console import inert, paint, tick
from grader.render.evidence import evidence
from grader.result import CaseResult, Finding, Result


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
    cases = [_heading(exam), *map(_case_line, result.cases)]
    feedback = _faults(result), _first_failure(exam, result), _printed(result, 8), _notes(result)
    return _paragraphs(cases, *feedback, [_verdict(result)])


def brief(exam: Exam, result: Result) -> str:
    """For a screen that is redrawn: the verdict comes first, and the cases share its line."""
    ticks = "".join(tick(case.status == "passed") for case in result.cases)
    feedback = _faults(result), _printed(result, 3), _first_failure(exam, result), _notes(result)
    return _paragraphs([_heading(exam), f"{_verdict(result)}  {ticks}"], *feedback)


def _heading(exam: Exam) -> str:
    return paint(f"{exam.level.name}  {exam.title}", "bold")


def _verdict(result: Result) -> str:
    text = f"{status_word(result.status).upper()}  {result.score}/{result.max_score}"
    return paint(text, "green" if result.passed else "red")


def _first_failure(exam: Exam, result: Result) -> list[str]:
    wrong = [shown.index for shown in result.details.shown if not shown.right]
    missed = [index for index, case in enumerate(result.cases) if case.status != "passed"]
    return _evidence(exam, result, (wrong or missed)[0]) if missed else []


def _printed(result: Result, most: int) -> list[str]:
    printed = [] if result.passed else inert(result.details.printed).rstrip().splitlines()
    lines = [f"  {line[:200]}" for line in printed[:most]] + ["  …"] * (len(printed) > most)
    return [paint(_("Your code printed:"), "bold"), *lines] if lines else []


def _notes(result: Result) -> list[str]:
    notes = [_located(result, finding) for finding in result.findings if finding.note]
    return [paint(_("Note: {text}", text=note), "dim") for note in notes]


def _paragraphs(*groups: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in groups if lines)


def _case_line(case: CaseResult) -> str:
    remarks = [_("hidden")] if case.hidden else []
    remarks += [] if case.status in ("passed", "failed") else [status_word(case.status)]
    suffix = paint(f" ({', '.join(remarks)})", "dim") if remarks else ""
    score = f"{case.score}/{case.max_score}"
    return f"  {tick(case.status == 'passed')} {score:>7}  {case.title}{suffix}"


def explanation(exam: Exam, result: Result, index: int) -> str:
    """The findings, then what the case at `index` asked and got if it is public."""
    return _paragraphs(_faults(result), _evidence(exam, result, index))


def _evidence(exam: Exam, result: Result, index: int) -> list[str]:
    shown = next((shown for shown in result.details.shown if shown.index == index), None)
    if not shown or result.cases[index].status == "skipped":
        return []
    seen = evidence(exam, result, shown)
    rows = {
        _("call"): "\n".join([seen.call, *(f"  {text}" for text in seen.inputs)]),
        _("expected"): seen.expected,
        _("actual"): "\n".join([*seen.traceback, seen.actual]),
    }
    lines = [paint(result.cases[index].title, "bold")]
    for label, text in rows.items():
        # A Chinese character is two columns wide.
        padding = " " * (10 - sum(1 if character.isascii() else 2 for character in label))
        lines.append(f"  {label}{padding}" + inert(text).replace("\n", "\n" + " " * 12))
    return lines


def _faults(result: Result) -> list[str]:
    lines = []
    for finding in (finding for finding in result.findings if not finding.note):
        lines.append(f"{paint(_located(result, finding), 'yellow')} [{finding.id}]")
        if finding.line:
            text = result.details.sources[0].text.split("\n")[finding.line - 1]
            lines.append(f"  {finding.line:>4} | {inert(text.strip()[:200])}")
    return lines


def _located(result: Result, finding: Finding) -> str:
    place = f"{result.details.sources[0].file}:{finding.line}: " if finding.line else ""
    return inert(place + finding.message)
