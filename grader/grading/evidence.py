"""A public case's call and values as text, cut to what a reader can take in."""

import numpy as np

from grader.author import Inputs
from grader.course.prepared_level import PreparedLevel
from grader.files import digest
from grader.grading.outcomes import AnyOutcome, SubmissionRun, TestOutcome
from grader.grading.result import Evidence, place
from grader.i18n import Wording, joined, phrase
from grader.submission.reading import Submission
from grader.values import (
    Array,
    Axes,
    Failure,
    Figure,
    Floats,
    Items,
    Mapping,
    Opaque,
    PlainFloat,
    Printout,
    Table,
    Value,
    Whole,
    numbers,
)

_SHOWN_NUMBERS = 6
_SHOWN_ITEMS = 20
_SHOWN_CHARACTERS = 1000
# How each container is written around its items. Any other is written as `<range: 0, 1>`.
_BRACKETS = {
    "": "[{}]",
    "array": "[{}]",
    "list": "[{}]",
    "tuple": "({})",
    "set": "{{{}}}",
    "frozenset": "frozenset({{{}}})",
    "deque": "deque([{}])",
}


def evidence(
    exam: PreparedLevel,
    submission: Submission,
    sitting: SubmissionRun,
    outcome: AnyOutcome,
    earned: bool,
) -> Evidence | None:
    if outcome.hidden:
        return None
    if isinstance(outcome, TestOutcome):
        if not outcome.failure:
            return None
        return Evidence(
            call=outcome.result.line,
            inputs=[],
            expected="",
            actual=_show(outcome.failure, focus=0),
            traceback=_traceback(outcome.failure, submission),
            right=False,
        )
    case = outcome.case
    focus = outcome.difference.at if outcome.difference else 0
    actual = _show(outcome.actual, focus)
    if outcome.right and not earned:
        actual = joined([actual, phrase("(right here, but in no hidden case)")], "  ")
    inputs = exam.steps.inputs(case, sitting.forms.get(case.subject, 0))
    return Evidence(
        call=case.code or f"python {'runner.py' if case.runner else submission.main.file}",
        inputs=_inputs(inputs, case.stdin),
        expected=_show(outcome.expected, focus),
        actual=actual,
        traceback=_traceback(outcome.actual, submission),
        right=outcome.right,
    )


def signature(sitting: SubmissionRun) -> str:
    """A digest of the wrong public outputs, to seven digits."""
    parts = []
    for outcome in sitting.all_outcomes:
        if outcome.right or outcome.hidden:
            continue
        if isinstance(outcome, TestOutcome):
            parts.append(f"{outcome.name}  {_summary(outcome.failure)}")
        else:
            parts.append(f"{outcome.name} {outcome.output} {_summary(outcome.actual)}")
    return digest(*parts)[:12]


def _summary(value: Value) -> str:
    if isinstance(value, Failure):
        return value.cause + value.detail
    block = numbers(value)
    if block is None:
        return repr(value)
    sample = block.ravel()[:: max(1, block.size // 50)].tolist()
    return str(block.shape) + " ".join(f"{number:.7g}" for number in sample)


def _inputs(inputs: Inputs, stdin: str) -> list[str]:
    lines = [f"stdin = {stdin[:_SHOWN_CHARACTERS]!r}"] if stdin else []
    for name, value in inputs.items():
        if not hasattr(value, "shape") or not value.shape:
            lines.append(f"{name} = {repr(value)[:200]}")
        elif isinstance(value, np.ndarray) and value.size <= 12:
            lines.append(f"{name} = {type(value).__name__.removeprefix('nd')}({value.tolist()})")
        else:
            lines.append(f"{name} = <{type(value).__name__} {' × '.join(map(str, value.shape))}>")
    return lines


def _show(value: Value, focus: int) -> Wording:
    match value:
        case Failure("skipped"):
            return phrase("(not run)")
        case Failure("assertion" | "exception" | "syntax" | "signature" | "blocked", detail):
            return detail[:_SHOWN_CHARACTERS]
        case Failure():
            return phrase("(no value)")
        case Printout(text):
            return text[:_SHOWN_CHARACTERS].rstrip() or phrase("(nothing printed)")
        case Figure(axes):
            return joined(map(_plot, axes[:4]), "\n") if axes else phrase("(nothing drawn)")
    return _written(value, focus)


def _plot(axes: Axes) -> Wording:
    """From the left, so that what was drawn in any order reads the same."""

    def some(pairs: Array) -> str:
        rows = np.unique(pairs.array, axis=0)
        listed = ", ".join(f"({x:.6g}, {y:.6g})" for x, y in rows[:3].tolist())
        return listed + (f", … ({len(rows)})" if len(rows) > 3 else "")

    parts = [phrase("points: {rows}", rows=some(axes.points))] if axes.points.data else []
    parts += [phrase("line: {rows}", rows=some(line)) for line in axes.lines[:4]]
    parts += [phrase("bars: {rows}", rows=some(axes.bars))] if axes.bars.data else []
    legend = ", ".join(axes.legend)[:80] or "–"
    words = phrase(
        "in any words: x “{x}”, y “{y}”, legend “{legend}”",
        x=axes.xlabel[:80] or "–",
        y=axes.ylabel[:80] or "–",
        legend=legend,
    )
    return joined([*parts, words], "\n")


def _written(value: Value, focus: int = 0) -> str:
    """Write a value as Python would. Of a long array or list, the entries from `focus` are shown.

    `focus` counts through all the numbers, as in a flattened array.
    """
    match value:
        case Whole(digits) if len(digits) < _SHOWN_CHARACTERS:
            return str(int(digits, 16))
        case PlainFloat(number):
            return repr(number)
        case float():
            return repr(value).removesuffix(".0")
        case Array():
            return _block(value.array.squeeze(), focus, boolean=value.boolean)
        case Opaque(name):
            return f"<{name[:80]}>"
        case Table([""], [column], index) if value.is_series:
            return f"Series: {_written(column, focus)}\nindex: {_written(index, focus)}"
        case Table(names, columns):
            listed = zip(names[:8], columns, strict=False)
            rows = [f"{name[:80]}: {_written(column, focus)}" for name, column in listed]
            rows += [] if value.index is None else [f"index: {_written(value.index, focus)}"]
            return "\n".join([f"DataFrame {value.shape}", *rows])
        case Items([float(real), float(imaginary)], kind="complex"):
            text = repr(complex(real, imaginary))
        case Items():
            text = _container(value, focus)
        case Mapping():
            entries = list(value.entries.items())[:50]
            text = "{" + ", ".join(f"{key}: {_item(entry)}" for key, entry in entries) + "}"
        case _:
            text = repr(value)
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"


def _item(value: Value, focus: int = 0) -> str:
    """Write a value that is inside a container, where a whole float keeps its `.0`."""
    return repr(value) if isinstance(value, float) else _written(value, focus)


def _container(value: Items, focus: int) -> str:
    items = value.items
    if not items and not value.ordered:
        return f"{value.kind or 'set'}()"
    block = numbers(value)
    per_item = block.size // len(items) if block is not None and block.size else 1
    count = max(1, _SHOWN_ITEMS // per_item)
    focused, inner_focus = divmod(focus, per_item)
    start = focused if count <= focused < len(items) else 0
    text = ", ".join(_item(item, inner_focus) for item in items[start : start + count])
    if start:
        text = f"… [{start}] {text}"
    if start + count < len(items):
        text += ", …"
    if value.kind == "tuple" and len(items) == 1:
        text += ","
    kind = value.kind or ("" if value.ordered else "set")
    text = _BRACKETS[kind].format(text) if kind in _BRACKETS else f"<{kind}: {text}>"
    return text if len(items) <= count else f"{text}  ({len(items)})"


def _block(block: Floats, start: int, boolean: bool) -> str:
    flat = block.ravel() != 0 if boolean else block.ravel()
    start = 0 if flat.size <= _SHOWN_NUMBERS else start
    end = flat.size if flat.size <= _SHOWN_NUMBERS else start + 3
    text = ", ".join(repr(number).removesuffix(".0") for number in flat[start:end].tolist())
    if flat.size <= _SHOWN_NUMBERS and block.ndim < 2:
        return f"[{text}]" if block.ndim else text
    before, after = f"… [{start}] " if start else "", ", …" if end < flat.size else ""
    return f"[{before}{text}{after}]  ({' × '.join(map(str, block.shape))})"


def _traceback(value: Value, submission: Submission) -> list[Wording]:
    sources, shown = {source.file: source for source in submission.sources}, list[Wording]()
    for frame in value.frames[-6:] if isinstance(value, Failure) else ():
        source = sources.get(frame.file)
        if source and 1 <= frame.line <= len(lines := source.text.split("\n")):
            shown.append(
                joined([place(source, frame.line), lines[frame.line - 1].strip()[:200]], ": ")
            )
    return shown
