"""Write a value as text that is short enough to read.

Of a long array or list, the entries from `focus` onwards are shown. `focus` counts through all the
numbers, as an index into `array.ravel()` does.
"""

from collections.abc import Iterable

from grader.compare import sorted_points
from grader.i18n import Wording, joined, phrase
from grader.values import (
    Array,
    Axes,
    Failure,
    Figure,
    Items,
    Mapping,
    Opaque,
    PlainFloat,
    Printout,
    Table,
    Value,
    Whole,
    as_numbers,
)

MAX_CHARACTERS = 1000
_MAX_NAME_CHARACTERS = 80
# An array of this size is shown whole. Of a larger one, only an excerpt is shown.
_MAX_NUMBERS = 6
_NUMBERS_IN_EXCERPT = 3
_MAX_ITEMS = 20
_MAX_ENTRIES = 50
_MAX_COLUMNS = 8
_MAX_PLOTS = 4
_MAX_LINES_IN_PLOT = 4
_MAX_POINTS = 3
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


def format_output(value: Value, focus: int) -> Wording:
    """Write a whole output, which may also be a failure, a printout or a figure."""
    match value:
        case Failure("skipped"):
            return phrase("(not run)")
        case Failure("assertion" | "exception" | "syntax" | "signature" | "blocked", detail):
            return detail[:MAX_CHARACTERS]
        case Failure():
            return phrase("(no value)")
        case Printout(text):
            return text[:MAX_CHARACTERS].rstrip() or phrase("(nothing printed)")
        case Figure([]):
            return phrase("(nothing drawn)")
        case Figure(axes):
            return joined(map(_format_plot, axes[:_MAX_PLOTS]), "\n")
    return format_value(value, focus)


def format_shape(shape: Iterable[int]) -> str:
    """Write a shape as `3 × 2`."""
    return " × ".join(map(str, shape))


def _format_plot(axes: Axes) -> Wording:
    parts = []
    if axes.points.data:
        parts.append(phrase("points: {rows}", rows=_format_points(axes.points)))
    for line in axes.lines[:_MAX_LINES_IN_PLOT]:
        parts.append(phrase("line: {rows}", rows=_format_points(line)))
    if axes.bars.data:
        parts.append(phrase("bars: {rows}", rows=_format_points(axes.bars)))

    labels = phrase(
        "labels (you may use any words): x “{x}”, y “{y}”, legend “{legend}”",
        x=axes.xlabel[:_MAX_NAME_CHARACTERS] or "–",
        y=axes.ylabel[:_MAX_NAME_CHARACTERS] or "–",
        legend=", ".join(axes.legend)[:_MAX_NAME_CHARACTERS] or "–",
    )
    return joined([*parts, labels], "\n")


def _format_points(points: Array) -> str:
    """Write the leftmost points, so that the text does not depend on the order of drawing."""
    rows = sorted_points(points)
    text = ", ".join(f"({x:.6g}, {y:.6g})" for x, y in rows[:_MAX_POINTS].tolist())
    if len(rows) > _MAX_POINTS:
        text += f", … ({len(rows)})"
    return text


def format_value(value: Value, focus: int = 0) -> str:
    """Write a value as Python would, shortened where it is long."""
    match value:
        case Whole(digits) if len(digits) < MAX_CHARACTERS:
            return str(int(digits, 16))
        case PlainFloat(number):
            return repr(number)
        case float():
            return repr(value).removesuffix(".0")
        case Array():
            return _format_array(value, focus)
        case Opaque(type_name):
            return f"<{type_name[:_MAX_NAME_CHARACTERS]}>"
        case Table([""], [column], index) if value.is_series:
            return f"Series: {format_value(column, focus)}\nindex: {format_value(index, focus)}"
        case Table():
            return _format_data_frame(value, focus)
        case Items([float(real), float(imaginary)], kind="complex"):
            return _truncate(repr(complex(real, imaginary)))
        case Items():
            return _truncate(_format_container(value, focus))
        case Mapping():
            return _truncate(_format_mapping(value))
    return _truncate(repr(value))


def _truncate(text: str) -> str:
    if len(text) <= MAX_CHARACTERS:
        return text
    return text[:MAX_CHARACTERS] + "…"


def _format_item(value: Value, focus: int = 0) -> str:
    """Write a value that is inside a container, where a whole float keeps its `.0`."""
    if isinstance(value, float):
        return repr(value)
    return format_value(value, focus)


def _format_data_frame(table: Table, focus: int) -> str:
    lines = [f"DataFrame {table.shape}"]
    for name, column in zip(table.names[:_MAX_COLUMNS], table.columns, strict=False):
        lines.append(f"{name[:_MAX_NAME_CHARACTERS]}: {format_value(column, focus)}")
    if table.index is not None:
        lines.append(f"index: {format_value(table.index, focus)}")
    return "\n".join(lines)


def _format_mapping(mapping: Mapping) -> str:
    entries = list(mapping.entries.items())[:_MAX_ENTRIES]
    return "{" + ", ".join(f"{key}: {_format_item(value)}" for key, value in entries) + "}"


def _format_container(container: Items, focus: int) -> str:
    items = container.items
    kind = container.kind
    if not kind and not container.ordered:
        kind = "set"
    if not items and not container.ordered:
        return f"{kind}()"

    numbers_per_item = 1
    array = as_numbers(container)
    if array is not None and array.size:
        numbers_per_item = array.size // len(items)
    shown_count = max(1, _MAX_ITEMS // numbers_per_item)
    focused_item, focus_in_item = divmod(focus, numbers_per_item)
    start = focused_item if shown_count <= focused_item < len(items) else 0
    end = start + shown_count

    text = ", ".join(_format_item(item, focus_in_item) for item in items[start:end])
    text = _with_ellipses(text, start, end, len(items))
    if kind == "tuple" and len(items) == 1:
        text += ","
    text = _BRACKETS[kind].format(text) if kind in _BRACKETS else f"<{kind}: {text}>"
    if len(items) > shown_count:
        text += f"  ({len(items)})"
    return text


def _format_array(value: Array, focus: int) -> str:
    array = value.array.squeeze()
    entries = array.ravel() != 0 if value.boolean else array.ravel()
    is_small = entries.size <= _MAX_NUMBERS
    if is_small:
        start = 0
        end = entries.size
    else:
        start = focus
        end = focus + _NUMBERS_IN_EXCERPT

    text = ", ".join(repr(number).removesuffix(".0") for number in entries[start:end].tolist())
    if array.ndim == 0:
        return text
    if array.ndim == 1 and is_small:
        return f"[{text}]"
    return f"[{_with_ellipses(text, start, end, entries.size)}]  ({format_shape(array.shape)})"


def _with_ellipses(excerpt: str, start: int, end: int, length: int) -> str:
    """Mark that entries are left out before `start` and from `end` on, where there are any."""
    if start:
        excerpt = f"… [{start}] {excerpt}"
    if end < length:
        excerpt += ", …"
    return excerpt
