"""Tell which answers are alike enough for one mark.

Answers are compared with the one that the marker is reading, and not with each other. So no chain
of small differences can lead from one kind of answer to another.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import Enum

from grader.gradebook.marking_queue import Answer
from grader.gradebook.records import Summary
from grader.submission.source import Source

_TOKEN = re.compile(r"\w+|[^\w\s]")
# With these findings, the outputs do not show what the answer has worked out.
_WITHOUT_VALUES = frozenset(
    {
        "exception",
        "forbidden",
        "hard-coded",
        "hidden-case",
        "returns-none",
        "test-failed",
        "unfilled",
    }
)
# How much of their own code two answers must share, from 0 to 1. Equal wrong values say much about
# the mistake. An equal error, or a failure in hidden cases alone, says little.
_SHARE_WITH_SAME_VALUES = 0.5
_SHARE_OTHERWISE = 0.75

Tokens = Counter[str]


class Likeness(Enum):
    """What the answers in a group have in common."""

    WRITING = "the same code and text"
    CODE = "the same code"
    KNOWN_MISTAKE = "a mistake that the course describes"
    OUTPUT = "the same wrong output, and similar code"


def likeness(answer: Answer) -> Likeness:
    """Return what another answer must have in common with this one."""
    if answer.question:
        return Likeness.WRITING
    if answer.summary.passed:
        return Likeness.CODE
    if _has_known_mistake(answer.summary):
        return Likeness.KNOWN_MISTAKE
    return Likeness.OUTPUT


def _has_known_mistake(summary: Summary) -> bool:
    """Say whether all the wrong outputs are those of the course's own wrong solutions."""
    are_known = [getattr(one, "translations", None) is not None for one in summary.faults.values()]
    return bool(are_known) and all(are_known)


def group_key(answer: Answer) -> Hashable:
    """Return a value that is equal for all the answers in a group. That alone is not enough."""
    summary = answer.summary
    match likeness(answer):
        case Likeness.WRITING:
            return summary.writing
        case Likeness.CODE:
            return summary.passed, answer.attempt.normalized_hash
        case Likeness.KNOWN_MISTAKE:
            return summary.score, answer.out_of, tuple(summary.faults)
        case Likeness.OUTPUT:
            passes = tuple(passed for _title, passed in summary.cases)
            return summary.score, answer.out_of, tuple(summary.faults), passes, summary.signature


def alike(
    shown: Answer, others: Iterable[Answer], tokens_of: Callable[[Answer], Tokens]
) -> list[Answer]:
    """Return the other answers that can be given the same mark as the shown answer.

    An empty answer, a hard-coded one and a nearly right one can all fail in the very same way. So
    unless the course knows the mistake, their code must be similar too.
    """
    key = group_key(shown)
    candidates = [other for other in others if group_key(other) == key]
    if likeness(shown) is not Likeness.OUTPUT or not candidates:
        return candidates
    has_values = shown.summary.status == "failed" and _WITHOUT_VALUES.isdisjoint(
        shown.summary.faults
    )
    least = _SHARE_WITH_SAME_VALUES if has_values else _SHARE_OTHERWISE
    tokens = tokens_of(shown)
    return [other for other in candidates if _shared_part(tokens, tokens_of(other)) >= least]


def own_tokens(sources: Sequence[Source], stub: Sequence[Source]) -> Tokens:
    """Count the words and signs in the lines of code that a student wrote.

    The variables that they named themselves all count as one word.
    """
    given = set(_code_lines(stub))
    lines = [line for line in _code_lines(sources) if line not in given]
    given_words = {word for line in given for word in line}
    own_names = {name for line in lines for name in _assigned_names(line)} - given_words
    return Counter("" if word in own_names else word for line in lines for word in line)


def _code_lines(sources: Sequence[Source]) -> list[tuple[str, ...]]:
    lines = (line for source in sources for line in source.text.split("\n"))
    return [tuple(_TOKEN.findall(line.partition("#")[0])) for line in lines]


def _assigned_names(line: tuple[str, ...]) -> tuple[str, ...]:
    """Return the name in `name = ...` or `for name in ...`, if a line starts so."""
    if line[1:2] == ("=",):
        return line[:1]
    return line[1:2] if line[:1] == ("for",) else ()


def _shared_part(first: Tokens, second: Tokens) -> float:
    total = first.total() + second.total()
    return 2 * (first & second).total() / total if total else 1
