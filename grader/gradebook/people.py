"""Who handed something in, and whether two lists mean the same person."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

STUDENT_NUMBER_HEADERS = """
    studentid studentnumber studentno 学号 学生学号 学号工号 学工号 学籍号 學號 sid idnumber
    sisuserid orgdefinedid matriculationnumber
""".split()  # noqa: SIM905


class Person(Struct, frozen=True, omit_defaults=True):
    """`lms` names the system where `id` is its own internal number, not a student number."""

    id: str
    name: str
    lms: str = ""
    # Other ids, each under the header of its column.
    aliases: tuple[tuple[str, str], ...] = ()
    group: str = ""
    # An LMS wrote the id and keeps it for good, so it outranks a name, which they can change.
    vouched: bool = False

    @property
    def label(self) -> str:
        return " ".join(dict.fromkeys(filter(None, (self.id, self.name))))

    @property
    def ids(self) -> set[str]:
        return {id.casefold() for _header, id in (("", self.id), *self.aliases) if id}

    @property
    def is_anonymous(self) -> bool:
        return self.lms == "Canvas" and not self.name

    def alias(self, *headers: str) -> str:
        found = (id for wanted in headers for header, id in self.aliases if header == wanted)
        return next(found, "")

    def also_known_as(self, ids: Iterable[str]) -> Person:
        return replace(self, aliases=(*self.aliases, *(("", id) for id in ids)))


class Match(NamedTuple):
    """Places in a list. A group has several `owners`. `suspects` are who it may be, if unsure."""

    owners: Sequence[int] = ()
    suspects: Sequence[int] = ()
    # The id is one listed person's, and the name another's.
    disputed: bool = False


def squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def spellings(name: str) -> set[str]:
    """Jane Doe, "Doe, Jane" and Canvas's doejane have a spelling in common."""
    words = re.split(r"[\s,_]+", name.strip())[:6]
    return {squashed("".join(words[n:] + words[:n])) for n in range(len(words))} - {""}


def match(people: Sequence[Person], listed: Sequence[Person], typed: bool = False) -> list[Match]:
    """`typed`: the people are a teacher's names for students, who may each have several."""
    if not listed:
        return [Match()] * len(people)
    finder = _Finder(listed, [] if typed else people)
    found = [finder.find(person) for person in people]
    claims = Counter(one.owners[0] for one in found if len(one.owners) == 1)

    def shares(person: Person, place: int) -> bool:
        """Two may share an entry only if each is known there by number."""
        known = person.ids & listed[place].ids or squashed(person.name) in finder.by_group
        return claims[place] > 1 and not typed and not known

    return [
        Match(suspects=one.owners)
        if len(one.owners) == 1 and shares(person, one.owners[0])
        else one
        for person, one in zip(people, found, strict=True)
    ]


class _Finder:
    def __init__(self, listed: Sequence[Person], people: Sequence[Person]) -> None:
        self._listed = listed
        self._by_id, self._by_number, self._by_name = (
            defaultdict[str, set[int]](set) for _ in "123"
        )
        self.by_group: dict[str, list[int]] = {}
        for place, person in enumerate(listed):
            for id in person.ids:
                self._by_id[id].add(place)
                self._by_number[id.lstrip("0")].add(place)  # Excel drops leading zeros.
            for spelling in spellings(person.name):
                self._by_name[spelling].add(place)
            if group := squashed(person.group):
                self.by_group.setdefault(group, []).append(place)
        self._namesakes = Counter(squashed(person.name) for person in people)
        self._id_users = Counter(person.id for person in people)

    def find(self, person: Person) -> Match:
        if person.is_anonymous:
            return Match()
        # A seat's number is too short to be told from a name, except by a roster.
        seat = person.id == person.name and re.fullmatch(r"(\d\d?)[-_+ ]*(\D.*)", person.id)
        if seat and not self._by_id[person.id.casefold()]:
            person = Person(seat[1], seat[2])
        name, numbered = squashed(person.name), self._numbered(person)
        named = self._by_name[name]
        if name in self.by_group and not named:
            members = self.by_group[name]
            # Canvas gives a member's number, which must bear the group out.
            if person.lms != "Canvas" or numbered <= set(members):
                return Match(members)
        if len(both := numbered & named) == 1:
            return Match(list(both))
        if len(numbered) == 1 and self._is_certain(person, self._listed[min(numbered)]):
            return Match(list(numbered))
        if numbered and named and not both and not person.lms and person.id != person.name:
            return Match(suspects=sorted(numbered | named), disputed=True)
        if len(named) == 1 and self._namesakes[name] <= 1:
            return Match(list(named))
        if len(numbered) == 1 and self._id_users[person.id] <= 1 and self._may_be(person, numbered):
            return Match(list(numbered))
        return Match(suspects=sorted(named))

    def _numbered(self, person: Person) -> set[int]:
        found = (self._by_id[id] or self._by_number[id.lstrip("0")] for id in person.ids)
        return set[int]().union(*found)

    @staticmethod
    def _is_certain(person: Person, entry: Person) -> bool:
        if person.lms:
            return person.lms == "Canvas" and entry.alias("canvasid") == person.id
        return person.vouched

    def _may_be(self, person: Person, numbered: set[int]) -> bool:
        """An LMS's own number may equal someone's by chance, as a Moodle group's does."""
        entry = self._listed[min(numbered)]
        if person.lms and entry.alias(*STUDENT_NUMBER_HEADERS).lstrip("0") == person.id:
            return False
        # Under blind marking, everyone has the same name.
        nameless = not entry.name or self._namesakes[squashed(person.name)] > 1
        words = {squashed(word) for word in re.split(r"[\s,]+", entry.name)}
        alike = len(words & set(map(squashed, person.name.split()))) > 1
        return person.lms != "Moodle" or nameless or alike
