"""A name that the level asks for is not there."""

import re
from difflib import get_close_matches

from msgspec.structs import replace

from grader.diagnosis.context import DiagnosisContext
from grader.grading.compare import Tolerance, difference
from grader.grading.result import Finding
from grader.i18n import phrase
from grader.submission.level_detection import levels_answered
from grader.submission.outline import normalize_name
from grader.values import Mapping


def missing_name(suspect: DiagnosisContext) -> list[Finding]:
    if not (failure := suspect.failure) or failure.cause != "missing":
        return []
    name, lines, outline = failure.detail[:80], suspect.lines, suspect.lines.outline
    definition = rf"(?m)^[ \t]*(def {re.escape(name)}\b|{re.escape(name)} ?=[^=])"
    for number, text in lines.source.prose.items():
        if re.search(definition, text):
            return [
                Finding(
                    "missing-function",
                    phrase(
                        "`{name}` is in cell {cell}, which is a text cell and is never run. "
                        "Make it a code cell.",
                        name=name,
                        cell=number,
                    ),
                )
            ]
    if not suspect.function and (renamed := _other_variables(suspect)):
        return [renamed[0].followed_by(*(more.phrase for more in renamed[1:]))]
    if likely := _another_level(suspect):
        return [
            Finding(
                "wrong-level",
                phrase(
                    "This looks like a file for {likely}, not for {level}. Check which "
                    "file you handed in.",
                    likely=likely,
                    level=suspect.exam.level.name,
                ),
            )
        ]
    nested = [n for n, text in lines.own.items() if re.match(rf"\s+def {re.escape(name)}\b", text)]
    if nested:
        return [
            Finding(
                "missing-function",
                phrase(
                    "`{name}` is defined inside something else, so it cannot be called "
                    "from outside. Unindent it.",
                    name=name,
                ),
                nested[0],
            )
        ]
    asked = set(map(normalize_name, suspect.exam.declaration.needs))
    others = {
        normalize_name(own): own for own in outline.definitions if normalize_name(own) not in asked
    }
    if suspect.function and (
        close := get_close_matches(normalize_name(name), others, n=1, cutoff=0.75)
    ):
        found = others[close[0]]
        message = Finding(
            "missing-function",
            phrase(
                "There is no `{name}`, but there is `{found}`. If that is the one, rename it.",
                name=name,
                found=found,
            ),
        )
        return [message.at(lines.heading(found))]
    return [
        Finding(
            "missing-function",
            phrase(
                "The file does not define `{name}`. Keep the names that the task gives.", name=name
            ),
        )
    ]


def _another_level(suspect: DiagnosisContext) -> str | None:
    """Only for a file with nothing of this level in it, and nothing that the other's stub lacks."""
    exam, outline = suspect.exam, suspect.lines.outline
    stubs = exam.level.course.stubs
    if all(map(outline.defines, exam.factory.functions or exam.declaration.needs)) or (
        not outline.regions and any(map(outline.defines, exam.declaration.needs))
    ):
        return None
    for level in levels_answered(outline, exam.declaration.neighbours_needs(), stubs)[:1]:
        nothing_else = all(map(stubs[level].definition, outline.definitions))
        if level != exam.level.name and nothing_else and (outline.regions or outline.definitions):
            return level
    return None


def _other_variables(suspect: DiagnosisContext) -> list[Finding]:
    """Which of the script's variables hold what the missing ones should, in a public case."""
    case = suspect.first.case
    surveys = suspect.examiner.session.ask(replace(suspect.exam.steps.step(case), survey=True))
    outcomes, remarks = [outcome for outcome in suspect.outcomes if outcome.case is case], []
    for position, (outcome, survey) in enumerate(zip(outcomes, surveys, strict=True)):
        right = [
            suspect.exam.expected.outputs(s, case)[position]
            for s in suspect.exam.expected.solutions
        ]
        values = (
            survey.entries if isinstance(survey, Mapping) and outcome.cause == "missing" else {}
        )
        close = Tolerance(case.rtol, case.atol)
        found = [n for n, v in values.items() if not all(difference(v, e, close) for e in right)]
        if own := next(filter(suspect.lines.outline.defines, found), None):
            name = getattr(outcome.actual, "detail", "")[:80]
            remarks.append(
                Finding(
                    "missing-function",
                    phrase(
                        "There is no `{name}`, but your `{found}` holds its value. Rename it.",
                        name=name,
                        found=own[:80],
                    ),
                )
            )
    return remarks
