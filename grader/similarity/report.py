"""Similar answers as the teacher sees them: a table, and a page for each cluster."""

from collections.abc import Iterator
from typing import NamedTuple

from grader.gradebook.records import Attempt
from grader.gradebook.spreadsheets import Sheet
from grader.i18n import Phrase, phrase
from grader.similarity.level_search import Entrant, Likenesses, clusters
from grader.similarity.model import SimilarPair

FILE = "similar.csv"


class SimilarGroup(NamedTuple):
    level: str
    number: int
    entrants: list[Entrant]
    pairs: list[SimilarPair]

    @property
    def page(self) -> str:
        return f"similar/{self.level}-{self.number}.html"

    @property
    def members(self) -> list[Entrant]:
        return [self.entrants[n] for n in sorted({n for pair in self.pairs for n in pair[:2]})]

    def telling_pairs(self) -> Iterator[SimilarPair]:
        """Enough to show each member once."""
        shown: set[int] = set()
        for pair in self.pairs:
            if not shown >= {*pair[:2]}:
                shown |= {*pair[:2]}
                yield pair

    def reasons(self, pair: SimilarPair) -> Iterator[Phrase]:
        both = [self.entrants[pair.first], self.entrants[pair.second]]
        if both[0].attempt.gist == both[1].attempt.gist:
            yield phrase("The code is the same, and few others' is like it.")
        else:
            yield phrase(
                "Of the shorter answer's unusual code, {share}% is in the other answer too.",
                share=round(100 * pair.share),
            )
        yield from (
            phrase("Both have the comment “{text}”.", text=text[:120]) for text in pair.comments[:2]
        )
        if pair.names:
            yield phrase(
                "Both use these rare names: {names}.",
                names=", ".join(name[:30] for name in pair.names[:6]),
            )
        if pair.same_wrong_output:
            yield phrase("Both give the same rare wrong output.")
        firsts = [(_first_sent(one, self.level), one.row.person.label) for one in both]
        if all(attempt.is_served for attempt, _name in firsts):
            (early, name), (late, _other) = sorted(firsts, key=lambda first: first[0].number)
            sooner, later = (f"{attempt.time:%m-%d %H:%M}" for attempt in (early, late))
            yield phrase(
                "{name} evaluated it first, at {early}; the other at {late}.",
                name=name,
                early=sooner,
                late=later,
            )
        yield from (
            phrase("{name}'s arrived in one piece: pasted, uploaded or typed offline.", name=name)
            for one, name in firsts
            if one.at_once
        )


def _first_sent(entrant: Entrant, level: str) -> Attempt:
    return next(a for a in entrant.row.marks[level].attempts if a.gist == entrant.attempt.gist)


class Similarity:
    def __init__(self, levels: dict[str, tuple[list[Entrant], Likenesses]]) -> None:
        self.clusters = [
            SimilarGroup(level, number, some, pairs)
            for level, (some, found) in levels.items()
            for number, pairs in enumerate(clusters(found.pairs), 1)
        ]
        # Levels on which most answers cannot be judged: how many can, and of how many.
        self.too_short = {
            level: (found.long_enough, len(some))
            for level, (some, found) in levels.items()
            if 2 * found.long_enough < len(some) > 1
        }

    def table(self) -> Sheet:
        table: Sheet = [["level", "student_a", "student_b", "score", "name_a", "name_b", "reason"]]
        for cluster, pair in ((one, pair) for one in self.clusters for pair in one.pairs):
            a, b = (cluster.entrants[place].row.person for place in pair[:2])
            why = " ".join(map(str, cluster.reasons(pair)))
            table.append([cluster.level, a.id, b.id, round(pair.score, 2), a.name, b.name, why])
        return table
