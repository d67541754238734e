"""Put into words what a failed test checked."""

from grader.i18n import Phrase, Wording, phrase
from grader.remote.failed_checks.records import FailedCheck, Mismatch, Relation, Shown

# Code or a value that is longer than this is not put inside a sentence.
_MAX_INLINE_CHARACTERS = 80
_CONSTANTS = ("None", "True", "False")


def sentences(check: FailedCheck) -> list[Phrase]:
    """Say what the test expects and what it got, in sentences that quote only short values."""
    subject = check.subject
    if not subject or check.relation == "unknown":
        return []
    if check.relation in ("raises", "error matches", "shows"):
        return _about_error_or_output(check, subject)

    other = check.other or Shown("")
    if check.other_is_expected and other.value and not _is_about_identity(check):
        quoted = _quoted(other.value) or phrase("the expected value")
    else:
        quoted = _quoted(other.code) or phrase("another value")
    name = _quoted(subject.code) or phrase("the result")
    is_long = check.other_is_expected and not _quoted(other.value)
    if is_long and check.relation in ("==", "close"):
        said = [phrase("The value of {subject} is not the expected one.", subject=name)]
        if _quoted(subject.value):
            said.append(phrase("It is {value}.", value=_quoted(subject.value)))
        return said + mismatch_sentences(check)

    wanted = _wanted(check.relation, quoted, other.value)
    said = [phrase("The test expects {subject} to be {wanted}.", subject=name, wanted=wanted)]
    if not check.other or check.other_is_expected:
        if _quoted(subject.value):
            said.append(phrase("But it is {value}.", value=_quoted(subject.value)))
    else:
        for side in informative_sides(check):
            if _quoted(side.code) and _quoted(side.value):
                code = _quoted(side.code)
                said.append(phrase("{code} is {value}.", code=code, value=_quoted(side.value)))
    return said + mismatch_sentences(check)


def expected_and_actual(check: FailedCheck) -> tuple[Wording, Wording]:
    """Return the two values to show side by side, or nothing if either could be the student's."""
    subject = check.subject
    other = check.other or Shown("")
    if not subject or check.relation == "unknown":
        return "", ""
    if check.relation == "raises":
        return phrase("the error {error}", error=other.value or other.code), phrase("no error")
    if check.relation == "shows":
        nothing = phrase("(nothing printed)")
        return other.value or nothing, subject.value or nothing
    if not subject.value or (check.other and not (check.other_is_expected and other.value)):
        return "", ""
    if check.relation == "==":
        return other.value, subject.value

    value = other.code if _is_about_identity(check) else other.value
    if "\n" in value:
        value = "\n" + value
    return _wanted(check.relation, value, other.value), subject.value


def informative_sides(check: FailedCheck) -> list[Shown]:
    """Return the sides of a comparison whose value says more than their code does."""
    sides = [side for side in (check.subject, check.other) if side and side.value]
    return [
        side for side in sides if side.code != side.value and not side.value.endswith("object>")
    ]


def mismatch_sentences(check: FailedCheck) -> list[Phrase]:
    """Say where the two values differ, if that is known and short."""
    mismatch = check.mismatch
    if not mismatch:
        return []
    parts = [part for part in (mismatch.place, mismatch.actual, mismatch.expected) if part]
    if all(map(_quoted, parts)):
        return [_describe_mismatch(mismatch)]
    if mismatch.kind == "line":
        return [phrase("The first difference is in line {number}.", number=mismatch.place)]
    if mismatch.kind == "item" and _quoted(mismatch.place):
        return [phrase("The first difference is at `{place}`.", place=mismatch.place)]
    return []


def _quoted(text: str) -> str:
    """Return a text in backquotes, or nothing if it does not fit inside a sentence."""
    if not text or len(text) > _MAX_INLINE_CHARACTERS or "\n" in text or "`" in text:
        return ""
    return f"`{text}`"


def _is_about_identity(check: FailedCheck) -> bool:
    is_constant = check.other is not None and check.other.value in _CONSTANTS
    return check.relation in ("is", "is not") and not is_constant


def _about_error_or_output(check: FailedCheck, subject: Shown) -> list[Phrase]:
    other = check.other or Shown("")
    if check.relation == "raises":
        code = _quoted(check.calls[0]) if len(check.calls) == 1 else ""
        message = phrase(
            "The test expects {code} to raise the error {error}. But no error was raised.",
            code=code or phrase("your code"),
            error=_quoted(other.value or other.code) or "…",
        )
        return [message]

    expected = _quoted(other.value)
    actual = _quoted(subject.value)
    if check.relation == "error matches":
        said = [phrase("The error is of the right type, but its message is not the expected one.")]
        if expected and actual:
            values = phrase(
                "The message is {actual}, but it must match {expected}.",
                actual=actual,
                expected=expected,
            )
            said.append(values)
        return said

    code = _quoted(subject.code)
    example = code or phrase("the example")
    if not expected:
        return [phrase("The output of {code} is not the expected one.", code=example)]
    said = [phrase("The test expects {code} to show {value}.", code=example, value=expected)]
    if actual:
        said.append(phrase("But it shows {value}.", value=actual))
    elif not subject.value:
        said.append(phrase("But it shows nothing."))
    return said


def _wanted(relation: Relation, other: Wording, other_value: str) -> Phrase:
    """Return the words that end "The test expects it to be"."""
    if other_value in _CONSTANTS and relation == "is":
        return phrase("exactly {other}", other=other)
    if other_value in _CONSTANTS and relation == "is not":
        relation = "!="
    words = {
        "==": phrase("equal to {other}", other=other),
        "!=": phrase("different from {other}", other=other),
        "<": phrase("less than {other}", other=other),
        "<=": phrase("at most {other}", other=other),
        ">": phrase("greater than {other}", other=other),
        ">=": phrase("at least {other}", other=other),
        "close": phrase("close to {other}", other=other),
        "not close": phrase("clearly different from {other}", other=other),
        "is": phrase("the same object as {other}", other=other),
        "is not": phrase("a different object from {other}", other=other),
        "in": phrase("found in {other}", other=other),
        "not in": phrase("absent from {other}", other=other),
        "contains": phrase("a value that contains {other}", other=other),
        "lacks": phrase("a value that does not contain {other}", other=other),
        "same items": phrase("the items of {other}, in any order", other=other),
        "instance": phrase("of the type {other}", other=other),
        "matches": phrase("a text that matches {other}", other=other),
        "error matches": phrase("an error message that matches {other}", other=other),
        "true": phrase("true"),
        "false": phrase("false"),
        "all": phrase("true for every item"),
        "any": phrase("true for at least one item"),
    }
    return words[relation]


def _describe_mismatch(mismatch: Mismatch) -> Phrase:
    place = mismatch.place
    values = {"actual": mismatch.actual, "expected": mismatch.expected}
    part = phrase("The item `{place}`", place=place) if place else phrase("The value")
    match mismatch.kind:
        case "type":
            return phrase("Its type is `{actual}`, not `{expected}`.", **values)
        case "shape":
            return phrase("Its shape is `{actual}`, not `{expected}`.", **values)
        case "length":
            return phrase("{part} has the length {actual}, not {expected}.", part=part, **values)
        case "lines":
            return phrase("Its number of lines is {actual}, not {expected}.", **values)
        case "missing":
            return phrase("{part} does not contain `{item}`.", part=part, item=mismatch.expected)
        case "extra":
            return phrase("{part} should not contain `{item}`.", part=part, item=mismatch.actual)
        case "line":
            return phrase(
                "Line {number} of the text is `{actual}`, not `{expected}`.", number=place, **values
            )
        case "largest":
            return phrase(
                "The largest difference is at `{place}`: `{actual}`, not `{expected}`.",
                place=place,
                **values,
            )
    return phrase(
        "The first difference is at `{place}`: `{actual}`, not `{expected}`.", place=place, **values
    )
