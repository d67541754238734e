"""Make the findings that more than one rule of diagnosis reports."""

from collections.abc import Sequence

from grader.grading.result import Finding
from grader.i18n import Phrase, Wording, joined, phrase


def combine(findings: Sequence[Finding], *endings: Phrase) -> Finding:
    """Return the first finding, followed by the sentences of the others and then by `endings`."""
    first, *others = findings
    return first.followed_by(*(other.phrase for other in others), *endings)


def with_prefix(prefix: Wording, finding: Finding) -> Finding:
    """Return a finding with the same id, whose text starts with `prefix`."""
    return Finding(id=finding.id, phrase=joined([prefix, finding.phrase]))


def empty_file() -> Finding:
    """Report that the file has no code."""
    message = phrase("This file has no code in it. Save your work and try again.")
    return Finding(id="unfilled", phrase=message)


def unfilled_region(function: str | None) -> Finding:
    """Report that a region is empty: in a function or, for None, at the top level."""
    if function:
        message = phrase(
            "`{name}` is not filled in yet. Write it between the markers.", name=function
        )
    else:
        message = phrase("A region is not filled in yet. Write your code between its markers.")
    return Finding(id="unfilled", phrase=message)


def computes_nothing(function: str) -> Finding:
    """Report that a function is still only a placeholder."""
    message = phrase("`{name}` is not written yet: so far it computes nothing.", name=function)
    return Finding(id="unfilled", phrase=message)


def wrong_level(likely_level: str, graded_level: str) -> Finding:
    """Report that the file seems to be for another level."""
    message = phrase(
        "This looks like a file for {likely}, not for {level}. Check which file you handed in.",
        likely=likely_level,
        level=graded_level,
    )
    return Finding(id="wrong-level", phrase=message)


def function_gives_none(function: str) -> Finding:
    """Report that a function returns None."""
    message = phrase(
        "`{name}` gives None. Check that it ends with `return`, and sets what it returns.",
        name=function,
    )
    return Finding(id="returns-none", phrase=message)


def variable_is_none(variable: str) -> Finding:
    """Report that a script has left one of its outputs as None."""
    message = phrase("`{name}` is still None. Set it between the markers.", name=variable)
    return Finding(id="returns-none", phrase=message)


def not_the_expected_value(label: str) -> Finding:
    """Report that an output is wrong, where nothing more can be said."""
    message = phrase("{name} is not the expected value.", name=label)
    return Finding(id="wrong-value", phrase=message)


def wrong_type_or_shape(label: str, actual: Wording, expected: Wording) -> Finding:
    """Report what an output is and what it should be, such as "a list" and "a number"."""
    message = phrase(
        "{name} is {actual}, but should be {expected}.",
        name=label,
        actual=actual,
        expected=expected,
    )
    return Finding(id="wrong-shape", phrase=message)


def still_raises(function: str) -> Finding:
    """Return the finding for a function that still has its stub's `raise`."""
    message = phrase(
        "`{name}` is not written yet: it still raises NotImplementedError.", name=function
    )
    return Finding(id="unfilled", phrase=message)
