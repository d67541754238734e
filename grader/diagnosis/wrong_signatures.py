"""Find, by trying, a function that is right but for its name, its arguments or its results."""

import ast
from collections.abc import Iterator
from itertools import islice, permutations
from typing import NamedTuple

from msgspec.structs import replace

from grader.author import Case
from grader.diagnosis.context import DiagnosisContext
from grader.grading.case_runner import judge
from grader.grading.result import Finding
from grader.i18n import phrase, verbatim
from grader.submission.outline import Outline, normalize_name
from grader.values import Failure, Items, Value

_MAX_FUNCTIONS = 12
_MAX_ORDERS = 120
_WHOLE = -1


class Fit(NamedTuple):
    """A way of calling `function` that gives right values in every case, hidden ones too.

    `places` has where each such output stands among the values that are `returned`.
    """

    function: str
    order: tuple[int, ...]
    form: int
    places: dict[str, int]
    returned: int


def by_parameter_names(suspect: DiagnosisContext) -> list[Finding]:
    """Where the heading itself lists the arguments in another order."""
    listed = list(map(normalize_name, suspect.lines.outline.parameters(suspect.function or "")))
    given = list(map(normalize_name, _arguments(suspect.first.case)))
    reordered = listed != given and sorted(listed) == sorted(given)
    return by_another_interface(suspect) if reordered and suspect.first.has_value else []


def by_another_interface(suspect: DiagnosisContext) -> list[Finding]:
    name, failure, outline = suspect.function, suspect.failure, suspect.lines.outline
    if not name or suspect.first.case.hidden:
        return []
    candidates = [name]
    if failure and failure.cause == "missing" and failure.detail == name:
        asked = set(map(normalize_name, suspect.exam.factory.functions))
        candidates = [own for own in outline.definitions if normalize_name(own) not in asked]
    fits = [fit for own in candidates[:_MAX_FUNCTIONS] for fit in islice(_fits(suspect, own), 1)]
    fit = max(fits, key=lambda fit: len(fit.places), default=None)
    if not fit or not (remarks := list(_remarks(suspect, name, fit))):
        return []
    if remarks[0].id == "broadcast":
        return [remarks[0].at(suspect.lines.only(name))]
    whole = (
        [phrase("It is otherwise right.")]
        if len(fit.places) == len(suspect.first.case.outputs)
        else []
    )
    about_results = remarks[0].id in ("results-swapped", "wrong-shape")
    returns = suspect.lines.matching(r"\breturn\b", fit.function)
    line = returns if about_results else suspect.lines.heading(fit.function)
    return [remarks[0].followed_by(*(more.phrase for more in remarks[1:]), *whole).at(line)]


def _remarks(suspect: DiagnosisContext, name: str, fit: Fit) -> Iterator[Finding]:
    case, own = suspect.first.case, fit.function
    due, found = ", ".join(case.outputs), sorted(fit.places, key=fit.places.__getitem__)
    if own != name:
        yield Finding(
            "missing-function",
            phrase(
                "There is no `{name}`, but your `{found}` does that job. Rename it.",
                name=name,
                found=own,
            ),
        )
    if fit.order:
        given = [_arguments(case)[position] for position in fit.order]
        yield Finding(
            "wrong-signature",
            phrase(
                "`{name}` takes its arguments in another order, ({order}), but it is "
                "called as `{call}`.",
                name=own,
                call=case.code,
                order=", ".join(given),
            ),
        )
    if len(found) < len(case.outputs):
        yield Finding(
            "wrong-shape",
            phrase(
                "`{name}` returns only {found}, which is right. It must return "
                "({expected}), together.",
                name=own,
                found=", ".join(found),
                expected=due,
            ),
        )
    elif len(case.outputs) == 1 and fit.places[found[0]] != _WHOLE:
        place = fit.places[found[0]] + 1
        yield Finding(
            "wrong-shape",
            phrase(
                "`{name}` returns {count} values, where the task asks for one: only "
                "number {place}.",
                name=own,
                count=fit.returned,
                place=place,
            ),
        )
    elif len(found) > 1 and list(fit.places.values()) != list(range(len(found))):
        by_place = {place: output for output, place in fit.places.items()}
        order = ", ".join(by_place.get(place, "…") for place in range(min(fit.returned, 9)))
        yield Finding(
            "results-swapped",
            phrase(
                "`{name}` returns the right values as ({order}). The task asks for ({expected}).",
                name=own,
                order=order,
                expected=due,
            ),
        )
    elif own == name and not fit.order and fit.form != suspect.form:
        forms = [verbatim(suspect.exam.declaration.form_names[n]) for n in (fit.form, 0)]
        yield Finding(
            "broadcast",
            phrase(
                "`{name}` is right for {other}, but the stub calls it with {form}, "
                "and there it silently computes something else. Most often a row "
                "meets a column and NumPy broadcasts them into a table. Print the "
                "`.shape` of each part.",
                name=own,
                other=forms[0],
                form=forms[1],
            ),
        )


def _fits(suspect: DiagnosisContext, function: str) -> Iterator[Fit]:
    exam, case = suspect.exam, suspect.first.case
    for order in _orders(suspect.lines.outline, function, _arguments(case)):
        for form in range(len(exam.declaration.forms)):
            if suspect.examiner.exhausted(case):
                return
            if fit := _try(suspect, function, order, form):
                yield fit


def _try(suspect: DiagnosisContext, function: str, order: tuple[int, ...], form: int) -> Fit | None:
    exam, outputs = suspect.exam, list(suspect.first.case.outputs)
    possible: set[tuple[int, str, int]] | None = None
    returned = 0
    for case in (case for case in suspect.cases if list(case.outputs) == outputs):
        if order and len(_arguments(case)) != len(order):
            return None
        step = replace(exam.steps.step(case, form), stand_in=function, order=list(order), outputs=1)
        (whole,) = suspect.examiner.session.ask(step)
        parts = whole.items if isinstance(whole, Items) and whole.ordered else []
        if len(parts) == 1:  # One value in a container is not one of several results.
            parts = []
        if not case.hidden:  # The student is told this number.
            returned = len(parts)
        values: dict[int, Value] = {_WHOLE: whole, **dict(enumerate(parts[:9]))}
        right = {
            (solution, outcome.output, place)
            for place, value in values.items()
            for solution, outcomes in enumerate(judge(exam, case, [value] * len(outputs)))
            for outcome in outcomes
            if outcome.right
        }
        if not (possible := right if possible is None else possible & right):
            return None
    found: dict[tuple[int, str], list[int]] = {}
    for solution, output, place in sorted(possible or ()):
        found.setdefault((solution, output), []).append(place)
    # An output that stands in several places was repeated, which is another fault.
    sure = {key: at[0] for key, at in found.items() if len(at) == 1 or at[0] == _WHOLE}
    by_solution = [{o: sure[n, o] for o in outputs if (n, o) in sure} for n, _output in found]
    places = max(by_solution, key=len)
    count = 1 if _WHOLE in places.values() else returned
    # With as many values as are due and one of them wrong, the fault is not in the interface.
    if isinstance(whole, Failure) or len(places) < min(count, len(outputs)):
        return None
    return Fit(function, order, form, places, count)


def _arguments(case: Case) -> list[str]:
    """Those of a case that is one plain call."""
    match ast.parse(case.code).body:
        case [ast.Expr(ast.Call(ast.Name(), arguments, []))]:
            return list(map(ast.unparse, arguments))
    return []


def _orders(outline: Outline, function: str, arguments: list[str]) -> Iterator[tuple[int, ...]]:
    """Empty for the case's own. In the others, a parameter named like an argument gets that one."""
    yield ()
    parameters = list(map(normalize_name, outline.parameters(function)))
    if not 2 <= len(arguments) <= min(6, len(parameters)):
        return
    given = list(map(normalize_name, arguments))
    orders = (
        order
        for order in islice(permutations(range(len(given))), 1, None)
        if all(p not in given or given[n] == p for p, n in zip(parameters, order, strict=False))
    )
    yield from islice(orders, _MAX_ORDERS)
