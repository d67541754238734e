"""Weigh what two answers share, in bits: how unlikely the rest of the class makes it.

A token is worth the surprise of seeing it after the tokens before it, in the other answers. So what
many write is worth nothing, and one odd choice counts once, however many runs it falls in.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from math import log2
from typing import NamedTuple

from grader.similarity.normalize import Sketch

# What it takes, beyond the bits that cover the number of pairs in a class.
_MARGIN_BITS = 17
# A small class shows little of what is usual, so it takes this, less a bit for each three answers.
_BITS_WITH_NO_CLASS = 57
_MIN_TOKENS, _MIN_SHARE = 40, 0.7
_FEW = 8
_COMMENT_BITS, _NAME_BITS, _OUTPUT_BITS = 20, 2, 8


class Answer(NamedTuple):
    """`wrong_output` is equal for those that fail in the same way, for which no cause is known."""

    sketch: Sketch
    wrong_output: str


class SimilarPair(NamedTuple):
    """Of two answers, by their places. `share` is of the shorter's unusual parts.

    `score` is half of that where the evidence is only just enough, and nears it as there is more.
    """

    first: int
    second: int
    share: float
    score: float
    lines: tuple[list[int], list[int]]
    comments: list[str]
    names: list[str]
    same_wrong_output: bool


class SimilarityModel:
    """`given` is what the stubs supply, and `usual` are the reference's solutions."""

    def __init__(self, answers: list[Answer], given: list[Sketch], usual: list[Sketch]) -> None:
        self._answers = answers
        free = {run for stub in given for run in stub.runs}
        self._free_words = {word for one in given + usual for word in (*one.comments, *one.names)}
        # Those that are the same throughout count as one, or a ring would make its own work usual.
        twins: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for place, answer in enumerate(answers):
            twins[tuple(answer.sketch.runs)].append(place)
        self._twins = list(twins.values())
        self._own = [_own_runs(answers[places[0]].sketch, free) for places in self._twins]
        counted = self._own + [_own_runs(solution, free) for solution in usual * 3]
        self._runs = Counter(run for own in counted for run in own)
        self._contexts = Counter(context for own in counted for context in set(own.values()))
        self._words = Counter(w for a in answers for w in (*a.sketch.comments, *a.sketch.names))
        self._words.update(answer.wrong_output for answer in answers)
        self._most_twins = max(5, min(40, len(answers) // 10))
        size = len(answers)
        self._enough = max(_MARGIN_BITS + 2 * log2(size + 20), _BITS_WITH_NO_CLASS - size / 3)

    def long_enough(self) -> int:
        """How many answers have enough of their own to be judged by their code."""
        return sum(
            len(places)
            for places, own in zip(self._twins, self._own, strict=True)
            if len(own) >= _MIN_TOKENS and self._bits(own, 1) >= self._enough
        )

    def _bits(self, runs: dict[int, int], holders: int) -> float:
        """With the `holders` themselves left out of the count."""
        seen, before = self._runs, self._contexts
        return sum(
            log2((before[c] - holders + 1) / (seen[r] - holders + 0.5)) for r, c in runs.items()
        )

    def pairs(self) -> Iterator[SimilarPair]:
        for a, b in self._candidates():
            first, second = self._own[a], self._own[b]
            shared = {run: context for run, context in first.items() if run in second}
            shorter = min(first, second, key=len)
            if len(shared) < _MIN_SHARE * len(shorter) or not shared:
                continue
            bits = self._bits(shared, len({a, b}))
            share = bits / (
                bits + self._bits({r: c for r, c in shorter.items() if r not in shared}, 1)
            )
            if share < _MIN_SHARE:
                continue
            holders = {*self._twins[a], *self._twins[b]}
            for one, other in combinations(sorted(holders), 2):
                if a == b or (one in self._twins[a]) != (other in self._twins[a]):
                    yield from self._judged(one, other, shared, bits, share, len(holders))

    def _candidates(self) -> set[tuple[int, int]]:
        """Each answer with its twins, and with those that have its rarest runs too."""
        places = [n for n, twins in enumerate(self._twins) if len(twins) <= self._most_twins]
        holders = defaultdict(list)
        for place in places:
            for run in self._own[place]:
                if 1 < self._runs[run] <= _FEW:
                    holders[run].append(place)
        met = Counter(pair for some in holders.values() for pair in combinations(some, 2))
        return {pair for pair, count in met.items() if count >= _FEW} | {
            (place, place) for place in places if self._twins[place][1:]
        }

    def _judged(
        self, one: int, other: int, shared: dict[int, int], bits: float, share: float, holders: int
    ) -> Iterator[SimilarPair]:
        (first, output), (second, its_output) = self._answers[one], self._answers[other]

        def rare(words: set[str]) -> list[str]:
            return sorted(w for w in words - self._free_words if self._words[w] <= holders)

        comments = [
            c for c in rare(first.comments.keys() & second.comments.keys()) if len(c.encode()) > 15
        ]
        names = rare(first.names & second.names)
        same_output = output == its_output and bool(rare({output} - {""}))
        bits += (
            _COMMENT_BITS * len(comments[:3])
            + _NAME_BITS * len(names[:8])
            + _OUTPUT_BITS * same_output
        )
        if bits >= self._enough and (len(shared) >= _MIN_TOKENS or comments):
            lines = _lines(first, shared, comments), _lines(second, shared, comments)
            score = share * bits / (bits + self._enough)
            yield SimilarPair(one, other, share, score, lines, comments, names, same_output)


def _own_runs(sketch: Sketch, free: set[int]) -> dict[int, int]:
    """Each with its context."""
    return {r: c for r, c in zip(sketch.runs, sketch.contexts, strict=True) if r not in free}


def _lines(sketch: Sketch, shared: dict[int, int], comments: list[str]) -> list[int]:
    """Those of which at least half is shared."""
    sizes = Counter(sketch.lines)
    alike = Counter(
        line for run, line in zip(sketch.runs, sketch.lines, strict=True) if run in shared
    )
    marked = [line for line, count in alike.items() if 2 * count >= sizes[line]]
    return sorted({*marked, *(sketch.comments[comment] for comment in comments)})
