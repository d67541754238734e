"""Measure what two answers share, in bits: how unlikely the rest of the class makes it.

This is an n-gram model. A token is worth the surprise of seeing it after the tokens before it,
judging by the other answers. So code that many students write is worth nothing, and one odd choice
counts once, however many n-grams it falls in.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from math import log2
from typing import NamedTuple

from grader.similarity.normalize import Sketch

# A pair needs this many bits more than chance would give to some pair in a class of its size.
_MARGIN_BITS = 17
# A small class shows little of what is usual. So a pair also needs this many bits, minus one bit
# for every three answers.
_BITS_WITH_NO_CLASS = 57
# How many n-grams two answers must share, unless they share a rare comment.
_MIN_SHARED_NGRAMS = 40
# How much of the shorter answer must be in the other one, both by n-grams and by bits.
_MIN_SHARE = 0.7
# A reference solution counts as this many answers, when judging what is usual.
_SOLUTION_WEIGHT = 3

# An n-gram is rare if its count is at most this.
_MAX_RARE_COUNT = 8
# Two answers are compared only if they have this many rare n-grams in common.
_MIN_RARE_NGRAMS = 8

# The bits for each rare comment, name or wrong output that both answers have.
_COMMENT_BITS = 20
_NAME_BITS = 2
_OUTPUT_BITS = 8
_MAX_COUNTED_COMMENTS = 3
_MAX_COUNTED_NAMES = 8
_MIN_COMMENT_BYTES = 16

# The hash of each n-gram, with the hash of its context.
_Ngrams = dict[int, int]


class Answer(NamedTuple):
    """What the model knows about one student's answer."""

    sketch: Sketch
    # This is equal for answers that fail in the same way, for no known cause. It may be empty.
    wrong_output: str


class SimilarPair(NamedTuple):
    """Two similar answers. It is stored as a JSON array, so the order of the fields must stay."""

    # The indexes of the two answers.
    first: int
    second: int
    # How much of the shorter answer's unusual code is in the other answer too, from 0 to 1.
    share: float
    # Half of `share` if the evidence is only just enough. It nears `share` with more evidence.
    score: float
    # The numbers of the shared lines, in the first answer and in the second.
    lines: tuple[list[int], list[int]]
    # The rare comments and names that both answers have.
    comments: list[str]
    names: list[str]
    same_wrong_output: bool

    @property
    def indexes(self) -> tuple[int, int]:
        """The indexes of both answers."""
        return self.first, self.second


class _Overlap(NamedTuple):
    """The code that two variants have in common."""

    ngrams: _Ngrams
    bits: float
    share: float
    # How many answers belong to the two variants.
    answer_count: int


class SimilarityModel:
    """A model of what is usual in the answers to one level, which finds the unusually alike.

    Answers with exactly the same n-grams are copies of one variant. A variant is counted once,
    because otherwise a ring of students who copy would make their own code look usual.
    """

    def __init__(
        self, answers: list[Answer], supplied: list[Sketch], solutions: list[Sketch]
    ) -> None:
        """`supplied` is the code that the stubs give, and `solutions` are the reference's."""
        self._answers = answers
        supplied_ngrams: set[int] = set()
        for sketch in supplied:
            supplied_ngrams.update(sketch.ngrams)

        # For each variant: the indexes of its answers, and its n-grams that were not supplied.
        self._copies = _group_copies(answers)
        self._own_ngrams = [
            _own_ngrams(answers[copies[0]].sketch, supplied_ngrams) for copies in self._copies
        ]

        solution_ngrams = [_own_ngrams(solution, supplied_ngrams) for solution in solutions]
        self._ngram_counts: Counter[int] = Counter()
        self._context_counts: Counter[int] = Counter()
        for ngrams in self._own_ngrams + solution_ngrams * _SOLUTION_WEIGHT:
            self._ngram_counts.update(ngrams.keys())
            self._context_counts.update(set(ngrams.values()))

        # A word is a comment, a name or a wrong output.
        self._course_words: set[str] = set()
        for sketch in supplied + solutions:
            self._course_words.update(sketch.comments, sketch.names)
        self._word_counts: Counter[str] = Counter()
        for sketch, wrong_output in answers:
            self._word_counts.update([*sketch.comments, *sketch.names, wrong_output])

        self._max_copies = _max_copies(len(answers))
        self._required_bits = _required_bits(len(answers))

    def count_long_enough(self) -> int:
        """Return how many answers have enough code of their own to be judged by it."""
        count = 0
        for copies, ngrams in zip(self._copies, self._own_ngrams, strict=True):
            if len(ngrams) < _MIN_SHARED_NGRAMS:
                continue
            if self._bits(ngrams, owners=1) >= self._required_bits:
                count += len(copies)
        return count

    def pairs(self) -> Iterator[SimilarPair]:
        """Yield the pairs of answers that share too much for chance, in no particular order."""
        for variant, other_variant in self._candidates():
            overlap = self._overlap(variant, other_variant)
            if overlap is None:
                continue
            for first, second in self._answer_pairs(variant, other_variant):
                pair = self._judge(first, second, overlap)
                if pair is not None:
                    yield pair

    def _candidates(self) -> set[tuple[int, int]]:
        """Return the pairs of variants that are worth comparing.

        These have several rare n-grams in common. A variant with copies is also paired with itself.
        """
        variants = [
            variant
            for variant, copies in enumerate(self._copies)
            if len(copies) <= self._max_copies
        ]
        variants_by_rare_ngram = defaultdict(list)
        for variant in variants:
            for ngram in self._own_ngrams[variant]:
                if 1 < self._ngram_counts[ngram] <= _MAX_RARE_COUNT:
                    variants_by_rare_ngram[ngram].append(variant)

        rare_in_common = Counter(
            pair for owners in variants_by_rare_ngram.values() for pair in combinations(owners, 2)
        )
        related = {pair for pair, count in rare_in_common.items() if count >= _MIN_RARE_NGRAMS}
        copied = {(variant, variant) for variant in variants if len(self._copies[variant]) > 1}
        return related | copied

    def _overlap(self, variant: int, other_variant: int) -> _Overlap | None:
        """Return what two variants share, or None if that is too little of the shorter one."""
        first = self._own_ngrams[variant]
        second = self._own_ngrams[other_variant]
        shared = {ngram: context for ngram, context in first.items() if ngram in second}
        shorter = min(first, second, key=len)
        if not shared or len(shared) < _MIN_SHARE * len(shorter):
            return None

        variants = {variant, other_variant}
        unshared = {ngram: context for ngram, context in shorter.items() if ngram not in shared}
        shared_bits = self._bits(shared, owners=len(variants))
        share = shared_bits / (shared_bits + self._bits(unshared, owners=1))
        if share < _MIN_SHARE:
            return None

        answer_count = sum(len(self._copies[index]) for index in variants)
        return _Overlap(ngrams=shared, bits=shared_bits, share=share, answer_count=answer_count)

    def _bits(self, ngrams: _Ngrams, owners: int) -> float:
        """Return the surprise of these n-grams, leaving their own variants out of the counts.

        `owners` is the number of those variants. Adding 1 and 0.5 avoids a count of zero.
        """
        ngram_counts = self._ngram_counts
        context_counts = self._context_counts
        return sum(
            log2((context_counts[context] - owners + 1) / (ngram_counts[ngram] - owners + 0.5))
            for ngram, context in ngrams.items()
        )

    def _answer_pairs(self, variant: int, other_variant: int) -> Iterator[tuple[int, int]]:
        """Yield each pair of one answer from each variant, with the lower index first."""
        if variant == other_variant:
            yield from combinations(self._copies[variant], 2)
            return
        for index in self._copies[variant]:
            for other_index in self._copies[other_variant]:
                yield min(index, other_index), max(index, other_index)

    def _judge(self, first_index: int, second_index: int, overlap: _Overlap) -> SimilarPair | None:
        """Add the evidence of comments, names and output, and return a pair if there is enough."""
        first, first_output = self._answers[first_index]
        second, second_output = self._answers[second_index]

        comments = self._rare_words(first.comments.keys() & second.comments.keys(), overlap)
        comments = [comment for comment in comments if len(comment.encode()) >= _MIN_COMMENT_BYTES]
        names = self._rare_words(first.names & second.names, overlap)
        same_wrong_output = False
        if first_output and first_output == second_output:
            same_wrong_output = bool(self._rare_words({first_output}, overlap))

        extra_bits = _COMMENT_BITS * min(len(comments), _MAX_COUNTED_COMMENTS)
        extra_bits += _NAME_BITS * min(len(names), _MAX_COUNTED_NAMES)
        if same_wrong_output:
            extra_bits += _OUTPUT_BITS
        bits = overlap.bits + extra_bits

        if bits < self._required_bits:
            return None
        if len(overlap.ngrams) < _MIN_SHARED_NGRAMS and not comments:
            return None
        return SimilarPair(
            first=first_index,
            second=second_index,
            share=overlap.share,
            score=overlap.share * bits / (bits + self._required_bits),
            lines=(
                _shared_lines(first, overlap.ngrams, comments),
                _shared_lines(second, overlap.ngrams, comments),
            ),
            comments=comments,
            names=names,
            same_wrong_output=same_wrong_output,
        )

    def _rare_words(self, words: set[str], overlap: _Overlap) -> list[str]:
        """Return the words that the course lacks, and no more answers have than `overlap` has."""
        own_words = words - self._course_words
        return sorted(word for word in own_words if self._word_counts[word] <= overlap.answer_count)


def _max_copies(class_size: int) -> int:
    """Return how many copies a variant may have. With more, it is just the usual answer."""
    return max(5, min(40, class_size // 10))


def _required_bits(class_size: int) -> float:
    """Return how much evidence a pair needs. The number of pairs grows as the size squared."""
    for_large_class = _MARGIN_BITS + 2 * log2(class_size + 20)
    for_small_class = _BITS_WITH_NO_CLASS - class_size / 3
    return max(for_large_class, for_small_class)


def _group_copies(answers: list[Answer]) -> list[list[int]]:
    """Return the indexes of the answers, in groups that have exactly the same n-grams."""
    groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for index, answer in enumerate(answers):
        groups[tuple(answer.sketch.ngrams)].append(index)
    return list(groups.values())


def _own_ngrams(sketch: Sketch, supplied: set[int]) -> _Ngrams:
    """Return the sketch's n-grams that the course did not supply."""
    with_contexts = zip(sketch.ngrams, sketch.contexts, strict=True)
    return {ngram: context for ngram, context in with_contexts if ngram not in supplied}


def _shared_lines(sketch: Sketch, shared: _Ngrams, comments: list[str]) -> list[int]:
    """Return the lines that have one of these comments, or at least half of their tokens shared."""
    token_counts = Counter(sketch.lines)
    shared_counts = Counter(
        line for ngram, line in zip(sketch.ngrams, sketch.lines, strict=True) if ngram in shared
    )
    lines = {line for line, count in shared_counts.items() if 2 * count >= token_counts[line]}
    lines.update(sketch.comments[comment] for comment in comments)
    return sorted(lines)
