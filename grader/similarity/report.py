"""Present similar answers to the teacher: as a table, and as a page for each group."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import NamedTuple

from grader.gradebook.spreadsheets import Sheet
from grader.i18n import Phrase, joined, phrase
from grader.similarity.first_attempts import Arrival
from grader.similarity.level_search import SearchResult, StudentAnswer, group_pairs
from grader.similarity.ngram_scoring import SimilarPair, max_copies

CSV_FILE = "similar.csv"

_COMMENTS_SHOWN = 2
_MAX_COMMENT_LENGTH = 120
_NAMES_SHOWN = 6
_MAX_NAME_LENGTH = 30


class SimilarGroup(NamedTuple):
    """Answers to one level that are linked by similar pairs. Templates use these names."""

    level: str
    # The group's number within the level, from 1.
    number: int
    # The group's answers, by the indexes that the pairs hold. With all of the level's answers, a
    # server would keep a whole gradebook in memory after it is out of date.
    entrants: dict[int, StudentAnswer]
    pairs: list[SimilarPair]
    # When the two students of each pair had the code, by the pair's indexes.
    arrivals: dict[tuple[int, int], tuple[Arrival, Arrival]]
    # How many answers the level has.
    answer_count: int

    @property
    def page(self) -> str:
        """The relative path of the group's page."""
        return f"similar/{self.level}-{self.number}.html"

    @property
    def members(self) -> list[StudentAnswer]:
        """The answers that are in the group."""
        return [self.entrants[index] for index in sorted(self.entrants)]

    def telling_pairs(self) -> Iterator[SimilarPair]:
        """Yield just enough of the pairs to show each member at least once."""
        shown: set[int] = set()
        for pair in self.pairs:
            if not shown.issuperset(pair.indexes):
                shown.update(pair.indexes)
                yield pair

    def reasons(self, pair: SimilarPair) -> Iterator[Phrase]:
        """Yield sentences about what the two answers share, and who had it first."""
        first = self.entrants[pair.first]
        second = self.entrants[pair.second]
        is_same = first.attempt.normalized_hash == second.attempt.normalized_hash
        is_large = len(self.entrants) > max_copies(self.answer_count)
        if len(self.entrants) > 2:
            yield phrase(
                "This is about {first} and {second}.",
                first=first.row.person.label,
                second=second.row.person.label,
            )
        if is_same and is_large:
            yield phrase("The code is the same.")
        elif is_same:
            yield phrase("The code is the same, and few other answers are like it.")
        else:
            yield phrase(
                "{share}% of the unusual code in the shorter answer is also in the other answer.",
                share=round(100 * pair.share),
            )
        if is_large:
            yield phrase(
                "{count} of the {total} answers are in this group. A group this large may have one "
                "source, such as an example in class.",
                count=len(self.entrants),
                total=self.answer_count,
            )
        yield from _shared_details(pair)
        yield from self._arrival_details(pair)

    def _arrival_details(self, pair: SimilarPair) -> Iterator[Phrase]:
        """Yield sentences about which of two students had the code first, and who pasted it."""
        rows = [self.entrants[index].row for index in pair.indexes]
        arrivals = list(zip(rows, self.arrivals[pair.indexes], strict=True))
        (early_row, early), (_late_row, late) = sorted(
            arrivals, key=lambda one: one[1].first.number
        )
        (row, sooner), (_other, later) = sorted(arrivals, key=lambda one: one[1].whole.number)
        show_time = partial(row.marks[self.level].policy.show, seconds=True)
        if early.is_before(late) and early.first.time and sooner.whole.time and later.whole.time:
            if early.whole.number < late.begun:
                yield phrase(
                    "Of these two, {name} evaluated it first, at {early}; the other at {late}.",
                    name=row.person.label,
                    early=show_time(sooner.whole.time),
                    late=show_time(later.whole.time),
                )
            else:
                yield phrase(
                    "Of these two, {name} was the first to evaluate all of the shared code, at "
                    "{early}; the other did at {late}.",
                    name=row.person.label,
                    early=show_time(sooner.whole.time),
                    late=show_time(later.whole.time),
                )
                yield phrase(
                    "{name} had a large part of it before either had all of it, at {time}.",
                    name=early_row.person.label,
                    time=show_time(early.first.time),
                )
        elif early.first.is_from_server or late.first.is_from_server:
            yield phrase("We cannot tell who had it first.")
        for row, own in arrivals:
            if own.was_pasted:
                yield phrase(
                    "{name}'s code appeared all at once. It was pasted, uploaded or typed offline.",
                    name=row.person.label,
                )


class CommonAnswer(NamedTuple):
    """Code that so many students have that it says nothing about any of them."""

    level: str
    members: list[StudentAnswer]


def _shared_details(pair: SimilarPair) -> Iterator[Phrase]:
    """Yield sentences about the rare comments, names and wrong output that both answers have."""
    for comment in pair.comments[:_COMMENTS_SHOWN]:
        yield phrase("Both have the comment “{text}”.", text=comment[:_MAX_COMMENT_LENGTH])
    if pair.names:
        names = ", ".join(name[:_MAX_NAME_LENGTH] for name in pair.names[:_NAMES_SHOWN])
        yield phrase("Both use these rare names: {names}.", names=names)
    if pair.same_wrong_output:
        yield phrase("Both give the same rare wrong output.")


class SimilarityReport:
    """The similar answers of a whole class, made from each level's answers and search result.

    `compared_at` is None if the answers have not been compared.
    """

    def __init__(
        self,
        levels: dict[str, tuple[list[StudentAnswer], SearchResult]],
        compared_at: datetime | None = None,
    ) -> None:
        self.compared_at = compared_at
        self.clusters: list[SimilarGroup] = []
        self.common: list[CommonAnswer] = []
        # For each level on which most answers cannot be judged: how many can, and out of how many.
        self.too_short: dict[str, tuple[int, int]] = {}

        for level, (answers, result) in levels.items():
            indexes = [pair.indexes for pair in result.pairs]
            arrivals = dict(zip(indexes, result.arrivals, strict=True))
            for number, pairs in enumerate(group_pairs(result.pairs), 1):
                own = {index: answers[index] for pair in pairs for index in pair.indexes}
                self.clusters.append(
                    SimilarGroup(level, number, own, pairs, arrivals, len(answers))
                )
            for members in result.common:
                self.common.append(CommonAnswer(level, [answers[index] for index in members]))
            if len(answers) > 1 and 2 * result.long_enough < len(answers):
                self.too_short[level] = (result.long_enough, len(answers))

    def table(self) -> Sheet:
        """Return the rows of similar.csv: a header, and then a row for each pair."""
        table: Sheet = [["level", "student_a", "student_b", "score", "name_a", "name_b", "reason"]]
        for group in self.clusters:
            for pair in group.pairs:
                first = group.entrants[pair.first].row.person
                second = group.entrants[pair.second].row.person
                score = round(pair.score, 2)
                reason = str(joined(group.reasons(pair)))
                table.append(
                    [group.level, first.id, second.id, score, first.name, second.name, reason]
                )
        return table
