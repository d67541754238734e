"""A public case's call and values as text, for the terminal and the report alike."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from grader.author import Case, Form
from grader.compare import Tolerance
from grader.exam import Exam
from grader.i18n import _
from grader.result import Result, Shown
from grader.values import (
    Failure,
    Figure,
    Floats,
    Items,
    Mapping,
    Opaque,
    Printout,
    Table,
    Value,
    Whole,
    first_of,
    numbers,
)

_SHOWN_NUMBERS = 6
_SHOWN_CHARACTERS = 1000


@dataclass(frozen=True)
class Evidence:
    call: str
    inputs: list[str]
    expected: str
    actual: str
    traceback: list[str]


def expected_value(exam: Exam, shown: Shown) -> tuple[Case, Value]:
    case = next(case for case in exam.cases if case.name == shown.case)
    values = exam.outputs(exam.solutions[shown.solution], case)
    return case, values[list(case.outputs).index(shown.output)]


def evidence(exam: Exam, result: Result, shown: Shown) -> Evidence:
    case, expected = expected_value(exam, shown)
    withheld = shown.right and result.cases[shown.index].status != "passed"
    remark = "  " + _("(right here, but in no hidden case)") if withheld else ""
    focus = None if shown.right else _first_difference(shown.actual, expected, case)
    return Evidence(
        call=case.code or f"python {result.details.sources[0].file}",
        inputs=_inputs(case, exam.declaration.forms[shown.form]),
        expected=show(expected, focus),
        actual=show(shown.actual, focus) + remark,
        traceback=_traceback(shown.actual, result),
    )


@lru_cache(256)
def _inputs(case: Case, form: Form | None) -> list[str]:
    lines = [f"stdin = {case.stdin[:_SHOWN_CHARACTERS]!r}"] if case.stdin else []
    for name, value in case.inputs_in(form).items():
        if not hasattr(value, "shape") or not value.shape:
            lines.append(f"{name} = {repr(value)[:200]}")
        elif isinstance(value, np.ndarray) and value.size <= 12:
            lines.append(f"{name} = {type(value).__name__.removeprefix('nd')}({value.tolist()})")
        else:
            lines.append(f"{name} = <{type(value).__name__} {' × '.join(map(str, value.shape))}>")
    return lines


def _first_difference(actual: Value, expected: Value, case: Case) -> int | None:
    given, wanted = numbers(actual), numbers(expected)
    if given is None or wanted is None or given.shape != wanted.shape or not given.size:
        return None
    return int(np.argmin(Tolerance(case.rtol, case.atol)(given, wanted)))


def show(value: Value, focus: int | None = None) -> str:
    """Numbers keep every digit. Of a long array, the entries from `focus` on are shown."""
    match value:
        case Failure("skipped"):
            return _("(not run)")
        case Failure("exception" | "syntax" | "signature" | "blocked", detail):
            return detail[:_SHOWN_CHARACTERS]
        case Failure():
            return _("(no value)")
        case Whole(digits) if len(digits) < _SHOWN_CHARACTERS:
            return str(int(digits, 16))
        case Opaque(name):
            return f"<{name[:80]}>"
        case Printout(text):
            return text[:_SHOWN_CHARACTERS].rstrip() or _("(nothing printed)")
        case Figure(axes):
            counts = [(len(a.points.array), len(a.lines), a.xlabel, a.ylabel) for a in axes[:4]]
            return "\n".join(
                _("points: {n}, lines: {lines}, x: {x}, y: {y}", n=n, lines=k, x=x[:80], y=y[:80])
                for n, k, x, y in counts
            ) or _("(nothing drawn)")
        case Table(names, columns):
            row = None if focus is None else focus // len(columns)
            listed = zip(names[:8], columns, strict=False)
            rows = [f"{name[:80]}: {show(column, row)}" for name, column in listed]
            rows += [] if value.index is None else [f"index: {show(value.index, row)}"]
            return "\n".join([f"DataFrame {value.shape}", *rows])
    if not first_of(Whole, value) and (block := numbers(value)) is not None:
        return _block(block, focus or 0)
    if isinstance(value, Items):
        text = f"[{', '.join(map(show, value.items[:20]))}{', …' * bool(value.items[20:])}]"
    elif isinstance(value, Mapping):
        entries = list(value.entries.items())[:50]
        text = "{" + ", ".join(f"{key}: {show(entry)}" for key, entry in entries) + "}"
    else:
        text = repr(value)
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"


def _block(block: Floats, start: int) -> str:
    flat = block.ravel()
    start = 0 if flat.size <= _SHOWN_NUMBERS else start
    end = flat.size if flat.size <= _SHOWN_NUMBERS else start + 3
    text = ", ".join(repr(number).removesuffix(".0") for number in flat[start:end].tolist())
    if flat.size <= _SHOWN_NUMBERS and block.ndim < 2:
        return f"[{text}]" if block.ndim else text
    before, after = f"… [{start}] " if start else "", ", …" if end < flat.size else ""
    return f"[{before}{text}{after}]  ({' × '.join(map(str, block.shape))})"


def _traceback(value: Value, result: Result) -> list[str]:
    if not isinstance(value, Failure):
        return []
    lines = {source.file: source.text.split("\n") for source in result.details.sources}
    return [
        f"{frame.file}:{frame.line}: {lines[frame.file][frame.line - 1].strip()[:200]}"
        for frame in value.frames[-6:]
        if 1 <= frame.line <= len(lines.get(frame.file, ()))
    ]
