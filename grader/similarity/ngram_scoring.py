"""Measure what two answers share, in bits: how unlikely the rest of the class makes it.

This is an n-gram model. A token is worth the surprise of seeing it after the tokens before it,
judging by the other answers. So code that many students write is worth nothing, and one odd choice
counts once, however many n-grams it falls in.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, cycle, pairwise, product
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

# A line of at most this many tokens is ordinary, and is no evidence by itself. Besides the longest
# such line, two answers must share this many n-grams.
_MAX_ORDINARY_LINE = 50
_MIN_NGRAMS_BESIDES_A_LINE = 20

# Code that many students have may just be the usual answer. So it needs this much evidence.
_MIN_LARGE_GROUP_NGRAMS = 60
_MIN_LARGE_GROUP_BITS = 75
# Variants are in one family if they share this much of the longer one.
_MIN_FAMILY_SHARE = 0.6
_MIN_FAMILY_SIZE = 3
# A variant's family is looked for by this many of its n-grams, among this many likely families.
_NGRAMS_TO_FIND_FAMILY = 30
_FAMILIES_TRIED = 3
# In a larger set of answers, only enough pairs are made to link them all.
_MAX_FULLY_PAIRED = 40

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
    # How many answers belong to the two variants, or to their family.
    answer_count: int


class _Owners(NamedTuple):
    """Some variants that are left out of the counts, so that they do not make their code usual."""

    ngram_counts: Counter[int]
    context_counts: Counter[int]
    answer_count: int


class SimilarityModel:
    """A model of what is usual in the answers to one level, which finds the unusually alike.

    Answers with exactly the same n-grams are copies of one variant. A variant is counted once,
    because otherwise a group of students who copy would make their own code look usual. If they
    each change it a little, their variants are a family, which only the other answers judge.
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

        self._max_copies = max_copies(len(answers))
        self._required_bits = _required_bits(len(answers))

    def count_long_enough(self) -> int:
        """Return how many answers have enough code of their own to be judged by it."""
        count = 0
        for variant, ngrams in enumerate(self._own_ngrams):
            if len(ngrams) < _MIN_SHARED_NGRAMS:
                continue
            if self._bits(ngrams, self._owners([variant])) >= self._required_bits:
                count += len(self._copies[variant])
        return count

    def pairs(self) -> Iterator[SimilarPair]:
        """Yield the pairs of answers that share too much for chance, in no particular order."""
        found = {}
        for variants in self._candidates():
            overlap = self._overlap(*variants, self._owners(variants))
            is_common = any(len(self._copies[one]) > self._max_copies for one in variants)
            if overlap and (not is_common or _is_enough_for_a_large_group(overlap)):
                found.update({pair.indexes: pair for pair in self._judge_all(*variants, overlap)})

        for family in self._families():
            owners = self._owners(family)
            with_itself = [(one, one) for one in family if len(self._copies[one]) > 1]
            for variants in {*_pairs_among(family), *product(family[:1], family), *with_itself}:
                overlap = self._overlap(*variants, owners)
                if overlap and _is_enough_for_a_large_group(overlap):
                    for pair in self._judge_all(*variants, overlap):
                        found.setdefault(pair.indexes, pair)
        yield from found.values()

    def common_answers(self) -> list[list[int]]:
        """Return each set of copies that would be paired if it were smaller, but is not.

        So many have that code, and it is so short, that it may just be the usual answer.
        """
        common = []
        for variant, copies in enumerate(self._copies):
            if len(copies) <= self._max_copies:
                continue
            overlap = self._overlap(variant, variant, self._owners([variant]))
            if not overlap or _is_enough_for_a_large_group(overlap):
                continue
            if any(self._judge_all(variant, variant, overlap)):
                common.append(copies)
        return common

    def _candidates(self) -> set[tuple[int, int]]:
        """Return the pairs of variants that are worth comparing.

        These have several rare n-grams in common. A variant with copies is also paired with itself.
        """
        variants_by_rare_ngram = defaultdict(list)
        for variant, ngrams in enumerate(self._own_ngrams):
            for ngram in ngrams:
                if 1 < self._ngram_counts[ngram] <= _MAX_RARE_COUNT:
                    variants_by_rare_ngram[ngram].append(variant)

        rare_in_common = Counter(
            pair for owners in variants_by_rare_ngram.values() for pair in combinations(owners, 2)
        )
        related = {pair for pair, count in rare_in_common.items() if count >= _MIN_RARE_NGRAMS}
        copied = {(index, index) for index, copies in enumerate(self._copies) if len(copies) > 1}
        return related | copied

    def _families(self) -> list[list[int]]:
        """Return the sets of long variants that are each much like the first of their set."""
        families: dict[int, list[int]] = {}
        firsts_by_ngram: dict[int, list[int]] = defaultdict(list)
        counts = self._ngram_counts
        for variant, ngrams in enumerate(self._own_ngrams):
            shared = [ngram for ngram in ngrams if counts[ngram] >= _MIN_FAMILY_SIZE]
            if len(shared) < _MIN_LARGE_GROUP_NGRAMS:
                continue
            shared.sort(key=counts.__getitem__)
            likely: Counter[int] = Counter()
            for ngram in shared[:_NGRAMS_TO_FIND_FAMILY]:
                likely.update(firsts_by_ngram[ngram])

            for first, _count in likely.most_common(_FAMILIES_TRIED):
                other = self._own_ngrams[first]
                if len(ngrams.keys() & other) >= _MIN_FAMILY_SHARE * max(len(ngrams), len(other)):
                    families[first].append(variant)
                    break
            else:
                families[variant] = [variant]
                for ngram in shared:
                    firsts_by_ngram[ngram].append(variant)
        return [family for family in families.values() if len(family) >= _MIN_FAMILY_SIZE]

    def _owners(self, variants: Iterable[int]) -> _Owners:
        ngram_counts: Counter[int] = Counter()
        context_counts: Counter[int] = Counter()
        answer_count = 0
        for variant in set(variants):
            ngram_counts.update(self._own_ngrams[variant].keys())
            context_counts.update(set(self._own_ngrams[variant].values()))
            answer_count += len(self._copies[variant])
        return _Owners(ngram_counts, context_counts, answer_count)

    def _overlap(self, variant: int, other_variant: int, owners: _Owners) -> _Overlap | None:
        """Return what two variants share, or None if that is too little of the shorter one."""
        first = self._own_ngrams[variant]
        second = self._own_ngrams[other_variant]
        shared = {ngram: context for ngram, context in first.items() if ngram in second}
        shorter = min(first, second, key=len)
        if not shared or len(shared) < _MIN_SHARE * len(shorter):
            return None

        unshared = {ngram: context for ngram, context in shorter.items() if ngram not in shared}
        shared_bits = self._bits(shared, owners)
        share = shared_bits / (shared_bits + self._bits(unshared, owners))
        if share < _MIN_SHARE:
            return None
        return _Overlap(shared, shared_bits, share, owners.answer_count)

    def _bits(self, ngrams: _Ngrams, owners: _Owners) -> float:
        """Return the surprise of these n-grams, leaving their owners out of the counts.

        Adding 1 and 0.5 avoids a count of zero.
        """
        bits = 0.0
        for ngram, context in ngrams.items():
            with_context = self._context_counts[context] - owners.context_counts[context]
            with_ngram = self._ngram_counts[ngram] - owners.ngram_counts[ngram]
            bits += log2((with_context + 1) / (with_ngram + 0.5))
        return bits

    def _judge_all(
        self, variant: int, other_variant: int, overlap: _Overlap
    ) -> Iterator[SimilarPair]:
        """Yield the similar pairs of one answer from each variant, with the lower index first."""
        few, many = sorted([self._copies[variant], self._copies[other_variant]], key=len)
        indexes: Iterable[tuple[int, int]] = product(few, many)
        if variant == other_variant:
            indexes = _pairs_among(few)
        elif len(many) > _MAX_FULLY_PAIRED:
            indexes = zip(cycle(few), many)
        for both in indexes:
            pair = self._judge(min(both), max(both), overlap)
            if pair:
                yield pair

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
        if _is_one_ordinary_line(first, overlap.ngrams):
            return None
        if _is_one_ordinary_line(second, overlap.ngrams):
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


def _is_enough_for_a_large_group(overlap: _Overlap) -> bool:
    return len(overlap.ngrams) >= _MIN_LARGE_GROUP_NGRAMS and overlap.bits >= _MIN_LARGE_GROUP_BITS


def _is_one_ordinary_line(sketch: Sketch, shared: _Ngrams) -> bool:
    """Say whether an answer shares little more than one line of an ordinary length."""
    line_of = dict(zip(sketch.ngrams, sketch.lines, strict=True))
    longest = max(Counter(line_of[ngram] for ngram in shared).values())
    return longest <= _MAX_ORDINARY_LINE and len(shared) - longest < _MIN_NGRAMS_BESIDES_A_LINE


def _pairs_among(items: list[int]) -> Iterator[tuple[int, int]]:
    if len(items) > _MAX_FULLY_PAIRED:
        return pairwise(items)
    return combinations(items, 2)


def max_copies(class_size: int) -> int:
    """Return the most answers that can share code before it may just be the usual answer."""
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
