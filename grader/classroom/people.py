"""Who handed something in, and whether two lists mean the same person."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

STUDENT_NUMBER_HEADERS = """
    studentid studentnumber studentno 学号 学生学号 学号工号 学工号 学籍号 學號 sid idnumber
    sisuserid orgdefinedid matriculationnumber
""".split()  # noqa: SIM905


class Person(Struct, frozen=True):
    """`lms` names the system where `id` is its own internal number, not a student number."""

    id: str
    name: str
    lms: str = ""
    # Other ids, each under the header of its column.
    aliases: tuple[tuple[str, str], ...] = ()

    @property
    def label(self) -> str:
        return " ".join(dict.fromkeys(filter(None, (self.id, self.name))))

    @property
    def ids(self) -> set[str]:
        return {id.casefold() for _header, id in (("", self.id), *self.aliases) if id}

    def alias(self, *headers: str) -> str:
        return next(
            (id for wanted in headers for header, id in self.aliases if header == wanted), ""
        )


def squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def spellings(name: str) -> set[str]:
    """Jane Doe, "Doe, Jane" and Canvas's doejane have a spelling in common."""
    words = re.split(r"[\s,_]+", name.strip())[:6]
    return {squashed("".join(words[n:] + words[:n])) for n in range(len(words))} - {""}


def match(people: Sequence[Person], listed: Sequence[Person]) -> list[int | None]:
    """For each person, their index in `listed`; None where nothing settles it."""
    by_id, by_number, by_name = (defaultdict[str, set[int]](set) for _table in range(3))
    for index, person in enumerate(listed):
        for id in person.ids:
            by_id[id].add(index)
            by_number[id.lstrip("0")].add(index)  # Excel drops leading zeros.
        for spelling in spellings(person.name):
            by_name[spelling].add(index)
    namesakes = Counter(squashed(person.name) for person in people)
    id_users = Counter(person.id for person in people)

    def find(person: Person) -> int | None:
        numbered = set().union(*(by_id[id] or by_number[id.lstrip("0")] for id in person.ids))
        named = by_name[squashed(person.name)]
        unique_name = named if namesakes[squashed(person.name)] == 1 else set()
        if id_users[person.id] > 1:
            clues = [numbered & named, unique_name]
        else:  # A name outranks a number, which may be mistyped.
            # An LMS's own number may equal someone else's student number by chance.
            chance = {
                n
                for n in numbered
                if person.lms and listed[n].alias(*STUDENT_NUMBER_HEADERS).lstrip("0") == person.id
            }
            clues = [numbered & named, unique_name, numbered - chance]
        return next((min(clue) for clue in clues if len(clue) == 1), None)

    found = [find(person) for person in people]
    claims = Counter(found)
    # Two may share an entry only if each is known there by number.
    return [
        index if index is None or claims[index] == 1 or person.ids & listed[index].ids else None
        for person, index in zip(people, found, strict=True)
    ]
