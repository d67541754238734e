"""Find when a student first had the code that they share with another, over all their attempts."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from grader.gradebook.records import Attempt
from grader.similarity.normalize import Sketch

# An attempt has a large part of the shared code if it has this much of it.
_SHARE_TO_HAVE = 0.8
# With this much, it may be an earlier form of that code.
_SHARE_TO_HAVE_BEGUN = 0.4


class Version(NamedTuple):
    """One attempt, with its code. The code is empty if it cannot be read."""

    attempt: Attempt
    code: str
    sketch: Sketch


class Arrival(NamedTuple):
    """When one student had some shared code. It is stored as a JSON array."""

    # The first attempt that surely has a large part of the code, and the first that has all of it.
    first: Attempt
    whole: Attempt
    # The number of the first attempt that may have some of it.
    begun: int
    # Whether each attempt that may have some of it was evaluated on the server. Only then does
    # the order of the attempts' numbers say who had it when.
    is_evaluated: bool

    def is_before(self, other: "Arrival") -> bool:
        """Say whether this student surely evaluated a large part before the other had any."""
        return self.is_evaluated and other.is_evaluated and self.first.number < other.begun

    @property
    def was_pasted(self) -> bool:
        """Whether the code was pasted in one piece, with no earlier form of it."""
        return self.whole.was_pasted and self.begun == self.whole.number


def arrival(
    versions: Sequence[Version], counted: Version, ngrams: Collection[int], lines: Sequence[int]
) -> Arrival:
    """Find when a student first had the shared `ngrams`, which are on `lines` of `counted`.

    A sketch leaves out code that is broken or not yet used. So the lines' text is looked for too.
    """
    all_lines = counted.code.split("\n")
    texts = {"".join(all_lines[number - 1].partition("#")[0].split()) for number in lines}
    length = sum(map(len, texts))

    having = [counted.attempt]
    having_all = [counted.attempt]
    begun = [counted.attempt]
    for attempt, code, sketch in versions:
        share = len(set(sketch.ngrams).intersection(ngrams)) / len(ngrams)
        if share >= _SHARE_TO_HAVE:
            having.append(attempt)
        if share == 1:
            having_all.append(attempt)
        without_spaces = "".join(code.split())
        found = sum(len(text) for text in texts if text in without_spaces)
        if not code or max(share, found / (length or 1)) >= _SHARE_TO_HAVE_BEGUN:
            begun.append(attempt)
    return Arrival(
        first=min(having, key=lambda attempt: attempt.number),
        whole=min(having_all, key=lambda attempt: attempt.number),
        begun=min(attempt.number for attempt in begun),
        is_evaluated=all(map(_was_evaluated, begun)),
    )


def _was_evaluated(attempt: Attempt) -> bool:
    """Say whether the student pressed Evaluate. A download or a draft was written at any time."""
    is_draft = attempt.is_last_draft or not attempt.level_version
    return attempt.is_from_server and attempt.time is not None and not is_draft
