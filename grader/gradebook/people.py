"""Describe who handed something in, and find that person in another list, such as a roster."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

STUDENT_NUMBER_HEADERS = """
    studentid studentnumber studentno 学号 学生学号 学号工号 学工号 学籍号 學號 sid idnumber
    sisuserid orgdefinedid matriculationnumber
""".split()  # noqa: SIM905
_MAX_WORDS_IN_NAME = 6
_SEAT_NUMBER_THEN_NAME = r"(\d\d?)[-_+ ]*(\D.*)"


class Person(Struct, frozen=True, omit_defaults=True):
    """A student or a group, as a roster, a download or the teacher names them. It is stored."""

    id: str
    name: str
    # The name of the LMS, if `id` is that system's internal number and not a student number.
    lms: str = ""
    # Other ids, as pairs of a column's header and the id in that column.
    aliases: tuple[tuple[str, str], ...] = ()
    group: str = ""
    # An LMS wrote the id and never changes it. So it outranks the name, which a student can change.
    id_is_verified: bool = field(default=False, name="vouched")
    # What earlier rosters called them. Work that was handed in then still has that name.
    former_names: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """The id and the name, for display. If they are equal, only one is shown."""
        if self.id and self.name and self.id != self.name:
            return f"{self.id} {self.name}"
        return self.id or self.name

    @property
    def ids(self) -> set[str]:
        """All of the person's ids, case-folded."""
        other_ids = [other_id for _header, other_id in self.aliases]
        return {any_id.casefold() for any_id in (self.id, *other_ids) if any_id}

    @property
    def is_anonymous(self) -> bool:
        """Whether the person comes from an anonymous Canvas download."""
        return self.lms == "Canvas" and not self.name

    def alias(self, *headers: str) -> str:
        """Return the id under the first of these headers that the person has, or ""."""
        for wanted in headers:
            for header, other_id in self.aliases:
                if header == wanted:
                    return other_id
        return ""

    def also_known_as(self, ids: Iterable[str]) -> Person:
        """Return a copy of the person that has these ids too."""
        new_aliases = tuple(("", other_id) for other_id in ids)
        return replace(self, aliases=self.aliases + new_aliases)


class Match(NamedTuple):
    """Where a person is in a list of people, as indexes into that list."""

    # Who the person is. A group has several owners.
    owners: Sequence[int] = ()
    # Who the person may be, if that is uncertain.
    candidates: Sequence[int] = ()
    # The id is one listed person's, and the name is another's.
    id_and_name_conflict: bool = False


def normalize_text(text: str) -> str:
    """Return only the letters and digits of a name or header, case-folded, for comparing."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def name_spellings(name: str) -> set[str]:
    """Return the normalized name, in each rotation of its words.

    So "Jane Doe", "Doe, Jane" and Canvas's "doejane" have a spelling in common.
    """
    words = re.split(r"[\s,_]+", name.strip())[:_MAX_WORDS_IN_NAME]
    spellings = set()
    for start in range(len(words)):
        spellings.add(normalize_text("".join(words[start:] + words[:start])))
    spellings.discard("")
    return spellings


def match_people(
    people: Sequence[Person], listed: Sequence[Person], *, typed_by_teacher: bool = False
) -> list[Match]:
    """Return where each of `people` is in `listed`.

    If several people match one entry, only those who match it by id or as its group own it. For
    the others, it is a candidate. This does not apply with `typed_by_teacher`, because a teacher
    may call one student by several names.
    """
    if not listed:
        return [Match()] * len(people)
    if typed_by_teacher:
        finder = _PersonFinder(listed, sought=[])
        return [finder.find(person) for person in people]

    finder = _PersonFinder(listed, sought=people)
    matches = [finder.find(person) for person in people]
    claims = Counter(found.owners[0] for found in matches if len(found.owners) == 1)
    for position, (person, found) in enumerate(zip(people, matches, strict=True)):
        if len(found.owners) != 1 or claims[found.owners[0]] == 1:
            continue
        shares_an_id = person.ids & listed[found.owners[0]].ids
        if not shares_an_id and not finder.is_group(person):
            matches[position] = Match(candidates=found.owners)
    return matches


class _PersonFinder:
    """An index of a list of people by id, name and group.

    `sought` are all the people who will be looked up. A name or an id that several of them share
    is weaker evidence.
    """

    def __init__(self, listed: Sequence[Person], sought: Sequence[Person]) -> None:
        self._listed = listed
        self._by_id: dict[str, set[int]] = defaultdict(set)
        # Excel drops an id's leading zeros.
        self._by_id_without_zeros: dict[str, set[int]] = defaultdict(set)
        self._by_name: dict[str, set[int]] = defaultdict(set)
        self._by_group: dict[str, list[int]] = {}
        for index, person in enumerate(listed):
            for person_id in person.ids:
                self._by_id[person_id].add(index)
                self._by_id_without_zeros[person_id.lstrip("0")].add(index)
            for spelling in name_spellings(person.name):
                self._by_name[spelling].add(index)
            group = normalize_text(person.group)
            if group:
                self._by_group.setdefault(group, []).append(index)

        self._name_uses = Counter(normalize_text(person.name) for person in sought)
        self._id_uses = Counter(person.id for person in sought)

    def is_group(self, person: Person) -> bool:
        """Say whether the person's name is the name of a listed group."""
        return normalize_text(person.name) in self._by_group

    def find(self, person: Person) -> Match:
        """Return where a person is in the list. The first rule that applies decides.

        1. An anonymous person matches nobody.
        2. A name that is a group's, and no student's, matches all the members.
        3. The one entry that has both the id and the name matches.
        4. The one entry that has the id matches, if the id is certain.
        5. A student number and a name that belong to different entries are a conflict.
        6. The one entry that has the name matches, if no other sought person has that name.
        7. The one entry that has the id matches, if no other sought person has that id, and the
           ids are unlikely to be equal by chance.
        8. Otherwise, each entry that has the name is a candidate. So is the one that has the id,
           if another sought person has that id too.
        """
        if person.is_anonymous:
            return Match()

        person = self._with_seat_number_split(person)
        name = normalize_text(person.name)
        same_id = self._entries_with_id_of(person)
        same_name = self._by_name[name]
        same_id_and_name = same_id & same_name

        if name in self._by_group and not same_name:
            members = self._by_group[name]
            # Canvas gives one member's number, which must not be that of someone outside the group.
            if person.lms != "Canvas" or same_id <= set(members):
                return Match(owners=members)

        if len(same_id_and_name) == 1:
            return Match(owners=list(same_id_and_name))

        only_entry_with_id = self._listed[min(same_id)] if len(same_id) == 1 else None
        if only_entry_with_id and _id_is_certain(person, only_entry_with_id):
            return Match(owners=list(same_id))

        has_student_number = not person.lms and person.id != person.name
        if has_student_number and same_id and same_name and not same_id_and_name:
            return Match(candidates=sorted(same_id | same_name), id_and_name_conflict=True)

        if len(same_name) == 1 and self._name_uses[name] <= 1:
            return Match(owners=list(same_name))

        if only_entry_with_id and self._id_is_likely(person, only_entry_with_id):
            if self._id_uses[person.id] <= 1:
                return Match(owners=list(same_id))
            return Match(candidates=sorted(same_id | same_name))

        return Match(candidates=sorted(same_name))

    def _with_seat_number_split(self, person: Person) -> Person:
        """Read a text such as "07 Jane" as an id and a name, unless it is itself a listed id.

        A seat number is too short to be recognised in a file's name without a roster.
        """
        if person.id != person.name:
            return person
        seat = re.fullmatch(_SEAT_NUMBER_THEN_NAME, person.id)
        if not seat or self._by_id[person.id.casefold()]:
            return person
        return Person(id=seat[1], name=seat[2])

    def _entries_with_id_of(self, person: Person) -> set[int]:
        """Return the entries that have one of the person's ids, or else have it without zeros."""
        entries: set[int] = set()
        for person_id in person.ids:
            exact = self._by_id[person_id]
            entries.update(exact or self._by_id_without_zeros[person_id.lstrip("0")])
        return entries

    def _id_is_likely(self, person: Person, entry: Person) -> bool:
        """Say whether an equal id is enough, when the name does not confirm it.

        An LMS's internal number may equal someone's id by chance, as a Moodle group's does. So it
        never matches a student number. Moodle's number also needs two words of the name to agree,
        unless there is no name to compare.
        """
        if person.lms and entry.alias(*STUDENT_NUMBER_HEADERS).lstrip("0") == person.id:
            return False
        if person.lms != "Moodle":
            return True
        # Under blind marking, everyone has the same name.
        if not entry.name or self._name_uses[normalize_text(person.name)] > 1:
            return True
        entry_words = {normalize_text(word) for word in re.split(r"[\s,]+", entry.name)}
        person_words = {normalize_text(word) for word in person.name.split()}
        return len(entry_words & person_words) > 1


def _id_is_certain(person: Person, entry: Person) -> bool:
    """Say whether an equal id identifies the entry, whatever the names are.

    An LMS's internal number does so only if it is Canvas's, and the entry has it as its Canvas id.
    Any other id does so if it is verified.
    """
    if person.lms:
        return person.lms == "Canvas" and entry.alias("canvasid") == person.id
    return person.id_is_verified
