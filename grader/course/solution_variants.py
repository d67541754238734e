"""A level's right solutions, and the wrong ones that its known mistakes make from them."""

from collections.abc import Iterator

from msgspec import Struct

from grader.author import Case, Mistake
from grader.errors import GraderError
from grader.i18n import _, phrase
from grader.submission.regions_and_definitions import Outline
from grader.values import Failure, Figure, Opaque, Value, find_first


class Solution(Struct, eq=False):
    """A right solution or, with a `mistake`, a wrong one. In a release it has no code."""

    code: str = ""
    mistake: Mistake | None = None
    # The function that the mistake is made in, or None for the top level.
    function: str | None = None
    # The outputs that are known so far, by the case's name.
    outputs: dict[str, list[Value]] = {}


def apply_mistake(mistake: Mistake, right_code: str, *, must_fit: bool) -> Iterator[Solution]:
    """Yield a wrong solution for each variant of the mistake whose edits fit this code.

    With `must_fit`, an edit that does not fit is an error. That holds for a level's first solution
    only.
    """
    outline = Outline(right_code)
    for edits in mistake.variants:
        code = right_code
        for old, new in edits.items():
            if must_fit and code.count(old) != 1:
                raise _bad_edit_error(mistake, old, code.count(old))
            code = code.replace(old, new)

        if all(right_code.count(old) == 1 for old in edits):
            first_edited_text = next(iter(edits), "")
            line = right_code[: right_code.index(first_edited_text)].count("\n") + 1
            yield Solution(code=code, mistake=mistake, function=outline.enclosing_definition(line))


def _bad_edit_error(mistake: Mistake, old: str, count: int) -> GraderError:
    return GraderError(
        phrase(
            "{path}: the mistake {id} edits {old}, which is in solution.py {count} times. Choose "
            "text that appears there exactly once.",
            path=mistake.location,
            id=mistake.id,
            old=repr(old),
            count=count,
        )
    )


def require_comparable(value: Value, path: str, case: Case) -> None:
    """Raise unless a student's output can be compared with this output of a right solution."""
    problem = _why_not_comparable(value)
    if problem is None:
        return
    if isinstance(value, Failure) and value.frames:
        path += f":{value.frames[-1].line}"
    raise GraderError(
        phrase(
            "{path}: the reference fails on the case {name} ({problem}). Fix the reference or the "
            "case.",
            path=path,
            name=repr(case.name),
            problem=problem,
        )
    )


def _why_not_comparable(value: Value) -> str | None:
    if isinstance(value, Failure):
        if value.cause == "count":
            return _(
                "it returns {count} values, but `returns` lists a different number of names",
                count=value.detail,
            )
        if value.cause == "missing":
            return _(
                "`{name}` is not defined in the reference or in the case's inputs",
                name=value.detail,
            )
        return f"{value.cause}: {value.detail}".removesuffix(": ")

    opaque = find_first(Opaque, value)
    if opaque:
        return _("a {name} cannot be compared", name=opaque.type_name)
    if value == Figure([]):
        return _("it draws no points, lines or bars, and a figure without them cannot be compared")
    return None
