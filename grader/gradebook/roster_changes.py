"""Work out who each row of a new roster is, among the students that a class already has."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from grader.errors import GraderError
from grader.gradebook.people import STUDENT_NUMBER_HEADERS, Person, name_spellings
from grader.gradebook.records import Student
from grader.i18n import Phrase, joined, phrase

# The alias under which a roster gives the id that a student had before, or the word for nobody.
PREVIOUS_ID = "previousid"
WORDS_FOR_NEW = ("new", "新")
# The ids that belong to one person for ever, unlike a seat's number or Moodle's participant number.
# This gives the kind of id for each header.
_PERMANENT_IDS = {
    **dict.fromkeys(["email", "emailaddress", "邮箱", "电子邮件地址"], "email"),
    **dict.fromkeys(["username", "用户名", "账号"], "username"),
    "canvasid": "canvasid",
    "sisloginid": "sisloginid",
}
_MAX_ROWS_NAMED = 10


class RosterRow(NamedTuple):
    """A person on a roster, and the line of the file that lists them."""

    line: int
    person: Person


_Keys = Callable[[Person], Iterable[object]]


def identify(rows: Sequence[RosterRow], students: Sequence[Student]) -> list[Student | None]:
    """Return the student that each row is, or None for a new one. Raise if a row is ambiguous.

    Each rule matches only rows and students that the rules before it have left:

    1. the same id and the same name, unless a permanent id such as the email differs;
    2. the row's previous id, or the word "new" in its place;
    3. the same permanent id, if no other row has it;
    4. the same id or the same name, if that points to one enrolled student, and no other row does.
    """
    matcher = _Matcher(rows, students)
    matcher.pair_by(_id_and_name)
    matcher.pair_by_previous_id()
    uses = Counter(key for row in rows for key in _permanent_ids(row.person))
    matcher.pair_by(lambda person: [key for key in _permanent_ids(person) if uses[key] == 1])
    matcher.pair_by_id_or_name()
    return [matcher.paired.get(index) for index in range(len(rows))]


def updated_person(before: Person, row: Person) -> Person:
    """Return what a row says of a student. Ids and a name that it does not give are kept."""
    row = without_previous_id(row)
    aliases = {header: _with_zeros(any_id, before) for header, any_id in row.aliases}
    for header, any_id in before.aliases:
        if header in _PERMANENT_IDS:
            aliases.setdefault(header, any_id)

    name = row.name
    if not name or _has_lost_letters(name, before.name):
        name = before.name
    all_names = dict.fromkeys([*before.former_names, before.name])
    return replace(
        row,
        id=_with_zeros(row.id, before) or before.id,
        name=name,
        aliases=tuple(aliases.items()),
        former_names=tuple(former for former in all_names if former not in ("", name)),
    )


def describe_student_change(before: Student | None, after: Student | None) -> Phrase | None:
    """Say that a student is added, renamed, dropped or back. Return None for any other change."""
    student = after or before
    assert student
    name = student.person.label
    if not before:
        return phrase("{name} is added.", name=name)
    if not after:
        return phrase("{name} is taken off the roster.", name=name)
    if before.enrolment == "dropped" and after.enrolment == "enrolled":
        return phrase("{name} is back, with their earlier work.", name=name)
    if before.enrolment == "enrolled" and after.enrolment == "dropped":
        return phrase("{name} is dropped. Their work is kept.", name=name)
    if before.person.label != name:
        return phrase(
            "{old} is now {new}, and keeps their work.", old=before.person.label, new=name
        )
    return None


def _has_lost_letters(name: str, known: str) -> bool:
    """Say whether a name is the known one, with "?" for letters that Excel could not save."""
    if len(name) != len(known):
        return False
    return all(letter in ("?", original) for letter, original in zip(name, known, strict=True))


def _with_zeros(new_id: str, before: Person) -> str:
    """Return an id with the leading zeros that it had before, since Excel drops them."""
    for old_id in (before.id, *dict(before.aliases).values()):
        if old_id and _without_zeros(old_id) == new_id:
            return old_id
    return new_id


def _without_zeros(any_id: str) -> str:
    return any_id.lstrip("0") or "0"


def without_previous_id(row: Person) -> Person:
    """Return a row's person, as it is to be stored."""
    return replace(row, aliases=tuple(alias for alias in row.aliases if alias[0] != PREVIOUS_ID))


class _Matcher:
    def __init__(self, rows: Sequence[RosterRow], students: Sequence[Student]) -> None:
        self._rows = dict(enumerate(rows))
        # The enrolled come first, so that they win over a dropped student who is just like them.
        in_order = sorted(students, key=lambda student: student.enrolment != "enrolled")
        self._students = {student.id: student for student in in_order}
        self.paired: dict[int, Student] = {}

    def _pair(self, index: int, student: Student) -> None:
        self.paired[index] = student
        del self._rows[index]
        del self._students[student.id]

    def _finder(self, keys: _Keys) -> Callable[[Person], list[Student]]:
        """Return a function that finds the unpaired students who share a key with a person."""
        by_key = defaultdict(list)
        for student in self._students.values():
            for key in keys(student.person):
                by_key[key].append(student)

        def find(person: Person) -> list[Student]:
            found = {one.id: one for key in keys(person) for one in by_key.get(key, ())}
            return [student for student in found.values() if student.id in self._students]

        return find

    def pair_by(self, keys: _Keys) -> None:
        # An exact id is tried first, since "01" and "1" may be two students.
        for needs_exact_id in (True, False):
            find = self._finder(keys)
            for index, row in list(self._rows.items()):
                found = [one for one in find(row.person) if not _contradict(row.person, one.person)]
                if needs_exact_id:
                    found = [one for one in found if one.person.id == row.person.id][:1]
                if len(found) == 1:
                    self._pair(index, found[0])

    def pair_by_previous_id(self) -> None:
        find = self._finder(_ids)
        for index, row in list(self._rows.items()):
            previous_id = row.person.alias(PREVIOUS_ID)
            if previous_id.casefold() in WORDS_FOR_NEW:
                del self._rows[index]
            elif previous_id:
                found = find(Person(id=previous_id, name=""))
                if len(found) > 1:
                    found = [student for student in found if student.enrolment == "enrolled"]
                if len(found) != 1:
                    raise GraderError(_no_such_previous_id(row, previous_id))
                self._pair(index, found[0])

    def pair_by_id_or_name(self) -> None:
        find_by_id = self._finder(_ids)
        find_by_name = self._finder(_names)
        candidates: dict[int, list[Student]] = {}
        claims: dict[int, int] = defaultdict(int)
        for index, row in self._rows.items():
            same_id = find_by_id(row.person)
            # A dropped namesake with another email is another person.
            same_name = [
                one
                for one in find_by_name(row.person)
                if one.enrolment == "enrolled" or not _contradict(row.person, one.person)
            ]
            candidates[index] = list({one.id: one for one in same_id + same_name}.values())
            for student in candidates[index]:
                claims[student.id] += 1

        unclear = []
        for index, found in candidates.items():
            row = self._rows[index]
            if (
                len(found) == 1
                and claims[found[0].id] == 1
                and _is_clear_match(row.person, found[0])
            ):
                self._pair(index, found[0])
            elif found:
                unclear.append((row, found))
        if unclear:
            raise GraderError(_ambiguous_roster(unclear))


def _is_clear_match(row: Person, student: Student) -> bool:
    """Say whether one shared fact, the id or the name, is enough to match a row to a student."""
    if student.enrolment != "enrolled":
        return False
    shares_a_name = bool(_names(row) & _names(student.person))
    if shares_a_name:
        # An email that is made from the id changes with it, but a namesake has another one too.
        shares_an_id = bool(set(_ids(row)) & set(_ids(student.person)))
        return shares_an_id or not _contradict(row, student.person)
    # Moodle numbers its participants anew in each assignment.
    is_moodle_number = bool(row.alias("identifier")) and row.alias("identifier") == row.id
    return not is_moodle_number and not _contradict(row, student.person)


def _ids(person: Person) -> list[str]:
    ids = [person.id, person.alias(*STUDENT_NUMBER_HEADERS)]
    return [_without_zeros(any_id.casefold()) for any_id in ids if any_id]


def _names(person: Person) -> set[str]:
    return name_spellings(person.name)


def _id_and_name(person: Person) -> list[object]:
    return [(any_id, name) for any_id in _ids(person) or [""] for name in _names(person) or [""]]


def _permanent_ids(person: Person) -> list[tuple[str, str]]:
    return [
        (_PERMANENT_IDS[header], value.casefold())
        for header, value in person.aliases
        if header in _PERMANENT_IDS and value
    ]


def _contradict(first: Person, second: Person) -> bool:
    """Say whether two people have permanent ids of one kind, and none of those agree."""
    ours = dict(_permanent_ids(first))
    theirs = dict(_permanent_ids(second))
    kinds = ours.keys() & theirs.keys()
    return bool(kinds) and all(ours[kind] != theirs[kind] for kind in kinds)


def _no_such_previous_id(row: RosterRow, previous_id: str) -> Phrase:
    return phrase(
        "Line {line} of the roster gives the previous id {id}. That id must belong to exactly one "
        "student, who is on no other line. Nothing was changed.",
        line=row.line,
        id=previous_id,
    )


def _ambiguous_roster(unclear: list[tuple[RosterRow, list[Student]]]) -> Phrase:
    lines = [phrase("The roster was refused, because it is not clear who these students are:")]
    for row, found in unclear[:_MAX_ROWS_NAMED]:
        lines.append(
            phrase(
                "line {line}, “{row}”, has the id or the name of: {students}",
                line=row.line,
                row=row.person.label,
                students="; ".join(student.person.label for student in found),
            )
        )
    if len(unclear) > _MAX_ROWS_NAMED:
        lines.append(phrase("and {count} more", count=len(unclear) - _MAX_ROWS_NAMED))
    lines.append(
        phrase(
            "Add a column named previous_id. In each of these rows, write the id that the student "
            "had before, or the word “new” for a new student. Nothing was changed."
        )
    )
    return joined(lines, "\n")
