"""Answers and sizes that were typed in, where they should have been computed."""

import re

import numpy as np

from grader.diagnosis.context import DiagnosisContext
from grader.grading.compare import Tolerance, difference
from grader.grading.outcomes import Outcome
from grader.grading.result import Finding
from grader.i18n import phrase
from grader.values import numbers

_LONG_NUMBER = re.compile(r"(?<![\w.])\d{1,20}\.\d{4,20}")


def typed_in(suspect: DiagnosisContext) -> list[Finding]:
    track = suspect.track(suspect.first.output)
    public = [outcome for outcome in track if not outcome.case.hidden]
    hidden = [outcome for outcome in track if outcome.case.hidden]
    if not hidden or any(outcome.right or outcome.was_stopped for outcome in hidden):
        return []
    quoted = _line_with_an_answer(suspect, public)
    passes = all(outcome.right for outcome in public)
    # The hidden cases get back what a public one got right.
    repeats = all(any(p.right and _same(o, p) for p in public) for o in hidden)
    sizes = "|".join(str(n) for outcome in public for n in _sizes(outcome) if n >= 10)
    size = sizes and passes and suspect.lines.matching(rf"\b({sizes})\b", suspect.function)
    if quoted or size or (repeats and (passes or all(_same(o, hidden[0]) for o in public))):
        line = quoted or size or suspect.lines.only(suspect.function)
        return [
            Finding(
                "hard-coded",
                phrase(
                    "{name} is right on none of the hidden data, so it earns nothing. "
                    "Compute it from the inputs, with no typed-in numbers or sizes.",
                    name=suspect.first.label,
                ),
                line,
            )
        ]
    return []


def _same(one: Outcome, other: Outcome) -> bool:
    return not difference(one.actual, other.actual, Tolerance())


def _sizes(outcome: Outcome) -> list[int]:
    arrays = [numbers(outcome.expected), *outcome.case.inputs.values()]
    return [length for array in arrays for length in getattr(array, "shape", ())]


def _line_with_an_answer(suspect: DiagnosisContext, public: list[Outcome]) -> int | None:
    blocks = [numbers(outcome.expected) for outcome in public]
    ends = [np.abs(block).ravel()[[0, -1]] for block in blocks if block is not None and block.size]
    answers = np.hstack([[], *ends])
    for line, text in list(suspect.lines.body(suspect.function).items())[:500]:
        typed = [float(number) for number in _LONG_NUMBER.findall(text)[:20]]
        if "print" not in text and any(np.isclose(n, answers, 1e-5, 0).any() for n in typed):
            return line
    return None
