"""Present similar answers to the teacher: as a table, and as a page for each group."""

from collections.abc import Iterator
from typing import NamedTuple

from grader.gradebook.records import Policy
from grader.gradebook.spreadsheets import Sheet
from grader.i18n import Phrase, phrase
from grader.similarity.level_search import SearchResult, StudentAnswer
from grader.similarity.ngram_scoring import SimilarPair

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
        """Yield sentences about what the two answers share, and about how they arrived."""
        first = self.entrants[pair.first]
        second = self.entrants[pair.second]
        if first.attempt.normalized_hash == second.attempt.normalized_hash:
            yield phrase("The code is the same, and few others' is like it.")
        else:
            yield phrase(
                "Of the shorter answer's unusual code, {share}% is in the other answer too.",
                share=round(100 * pair.share),
            )
        yield from _shared_details(pair)
        yield from _arrival_details([first, second], first.row.marks[self.level].policy)


def _shared_details(pair: SimilarPair) -> Iterator[Phrase]:
    """Yield sentences about the rare comments, names and wrong output that both answers have."""
    for comment in pair.comments[:_COMMENTS_SHOWN]:
        yield phrase("Both have the comment “{text}”.", text=comment[:_MAX_COMMENT_LENGTH])
    if pair.names:
        names = ", ".join(name[:_MAX_NAME_LENGTH] for name in pair.names[:_NAMES_SHOWN])
        yield phrase("Both use these rare names: {names}.", names=names)
    if pair.same_wrong_output:
        yield phrase("Both give the same rare wrong output.")


def _arrival_details(answers: list[StudentAnswer], policy: Policy) -> Iterator[Phrase]:
    """Yield sentences about which of two students had the code first, and who pasted it."""
    earlier, later = sorted(answers, key=lambda answer: answer.first_attempt.number)
    early = earlier.first_attempt
    late = later.first_attempt
    if early.is_from_server and late.is_from_server and early.time and late.time:
        yield phrase(
            "{name} evaluated it first, at {early}; the other at {late}.",
            name=earlier.row.person.label,
            early=policy.show(early.time),
            late=policy.show(late.time),
        )
    for answer in answers:
        if answer.first_attempt.was_pasted:
            yield phrase(
                "{name}'s arrived in one piece: pasted, uploaded or typed offline.",
                name=answer.row.person.label,
            )


class SimilarityReport:
    """The similar answers of a whole class, made from each level's answers and search result."""

    def __init__(self, levels: dict[str, tuple[list[StudentAnswer], SearchResult]]) -> None:
        self.clusters: list[SimilarGroup] = []
        # For each level on which most answers cannot be judged: how many can, and out of how many.
        self.too_short: dict[str, tuple[int, int]] = {}

        for level, (answers, result) in levels.items():
            for number, pairs in enumerate(_group_pairs(result.pairs), 1):
                own = {index: answers[index] for pair in pairs for index in pair.indexes}
                group = SimilarGroup(level=level, number=number, entrants=own, pairs=pairs)
                self.clusters.append(group)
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
                reason = " ".join(map(str, group.reasons(pair)))
                table.append(
                    [group.level, first.id, second.id, score, first.name, second.name, reason]
                )
        return table


def _group_pairs(pairs: list[SimilarPair]) -> list[list[SimilarPair]]:
    """Return the groups of pairs that are linked through their answers, the largest first.

    This is the union-find algorithm: all answers of one group lead to the same root.
    """
    parents: dict[int, int] = {}

    def root_of(index: int) -> int:
        while parents.get(index, index) != index:
            index = parents[index]
        return index

    for pair in pairs:
        parents[root_of(pair.second)] = root_of(pair.first)

    groups: dict[int, list[SimilarPair]] = {}
    for pair in pairs:
        groups.setdefault(root_of(pair.first), []).append(pair)
    return sorted(groups.values(), key=len, reverse=True)
