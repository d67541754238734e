"""Decide whose each submitter's work is, in one assignment.

A submitter is matched to a student once, and then stays theirs. Work whose owner is uncertain is
given to no student on the roster. Each student who may own it gets a doubt instead, so that the
level has no score, rather than one that may be too low.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

from grader.gradebook.people import Match, Person, match_people, name_spellings, normalize_text
from grader.gradebook.records import AbsenceDoubt, Attempt, Student, Submitter
from grader.i18n import Wording, phrase

# Comparing names is slow, so with this many pairs it is not done.
_TOO_MANY_NAME_PAIRS = 100_000
_SIMILAR_NAME_RATIO = 0.65


class WorkOwners(NamedTuple):
    """The outcome of `find_owners`. Submitters are given by key, and students by id."""

    owners: dict[str, list[int]]
    # Those who are nobody on the roster. Each gets a row of their own in the gradebook.
    unlisted: list[Submitter]
    # Those whose id and name are two students'. Each gets a row too, but with no id.
    conflicting: list[Submitter]
    doubts: dict[int, list[AbsenceDoubt]]


def find_owners(
    assignment: int,
    submitters: Sequence[Submitter],
    listed: Sequence[Student],
    known_owners: Mapping[str, list[int]],
    last_attempts: Mapping[str, Mapping[str, Attempt]],
) -> WorkOwners:
    """Match the submitters to the `listed` students, who are or have been on a roster.

    `known_owners` are kept. The one exception is work that was given to one student, and whose name
    has since become that of their group. `last_attempts` are by submitter, and then by level.
    """
    roster = [student.person for student in listed]
    matches = _matches(submitters, listed, known_owners)
    found = WorkOwners(owners={}, unlisted=[], conflicting=[], doubts=defaultdict(list))
    for submitter, match in zip(submitters, matches, strict=True):
        found.owners[submitter.key] = [listed[index].id for index in match.owners]
        for index in match.candidates:
            found.doubts[listed[index].id] += _doubts_of_candidate(
                assignment, submitter, match, last_attempts.get(submitter.key, {})
            )
        if match.id_and_name_conflict:
            found.conflicting.append(submitter)
        elif not match.owners:
            found.unlisted.append(submitter)

    present = {student for owners in found.owners.values() for student in owners}
    absent = [one for one in listed if one.id not in present and one.enrolment == "enrolled"]
    hidden_owners = _why_owners_may_be_hidden(list(zip(submitters, matches, strict=True)), roster)
    reasons = [(student, hidden_owners) for student in absent if hidden_owners]
    reasons += _absent_teammates(absent, [one for one in listed if one.id in present])
    reasons += _absent_with_similar_names(absent, found.unlisted)
    for student, reason in reasons:
        found.doubts[student.id].append(
            AbsenceDoubt(assignment=assignment, level="", reason=reason)
        )
    return found


def _matches(
    submitters: Sequence[Submitter],
    listed: Sequence[Student],
    known_owners: Mapping[str, list[int]],
) -> list[Match]:
    """Match the submitters, keeping the known owners.

    Two submitters with one name or id may be two people. But one student may also be in downloads
    of two kinds. So one who has no owner is sought again, without the others who have an owner and
    cannot have been in the same download.
    """
    people = [submitter.person for submitter in submitters]
    matches = _match_to_roster(people, listed)
    index_of = {student.id: index for index, student in enumerate(listed)}
    for position, submitter in enumerate(submitters):
        known = [index_of[one] for one in known_owners.get(submitter.key, []) if one in index_of]
        has_become_a_group = len(known) == 1 and known[0] in matches[position].owners
        if known and not has_become_a_group:
            matches[position] = Match(owners=known)

    kinds = [_kind_of_id(person) for person in people]
    unowned = {position for position, match in enumerate(matches) if not match.owners}
    for kind in {kinds[position] for position in unowned}:
        # A folder that has only a name may be beside one that has only an id.
        rivals = ("typed", "bare") if kind == "typed" else (kind,)
        sought = [one for one in range(len(people)) if one in unowned or kinds[one] in rivals]
        if len(sought) == len(people):
            continue
        again = _match_to_roster([people[position] for position in sought], listed)
        for position, match in zip(sought, again, strict=True):
            if position in unowned and kinds[position] == kind and match.owners:
                matches[position] = match
    return matches


def _kind_of_id(person: Person) -> str:
    """Say where a submitter's id comes from.

    A download makes a bare id one submitter with any name that has that id. So if both are
    submitters, they come from two downloads.
    """
    if person.lms:
        return "an LMS's number"
    if person.id_is_verified:
        return "verified"
    return "typed" if person.name else "bare"


def _match_to_roster(people: Sequence[Person], listed: Sequence[Student]) -> list[Match]:
    """Match to the present roster first, so that a dropped student's namesake is in no doubt."""
    enrolled = [index for index, one in enumerate(listed) if one.enrolment == "enrolled"]
    matches = []
    for match in match_people(people, [listed[index].person for index in enrolled]):
        owners = [enrolled[index] for index in match.owners]
        candidates = [enrolled[index] for index in match.candidates]
        matches.append(match._replace(owners=owners, candidates=candidates))

    if len(enrolled) < len(listed):
        with_dropped = match_people(people, [student.person for student in listed])
        for position, match in enumerate(with_dropped):
            if len(match.owners) == 1 and listed[match.owners[0]].enrolment == "dropped":
                matches[position] = match
    return matches


def _doubts_of_candidate(
    assignment: int, submitter: Submitter, match: Match, attempts: Mapping[str, Attempt]
) -> list[AbsenceDoubt]:
    """Withhold a student's score on each level where a submitter's work may be theirs."""
    if match.id_and_name_conflict:
        reason = phrase(
            "the work “{label}” has the id of one student and the name of another, so it may be "
            "this student's work",
            label=submitter.person.label,
        )
    else:
        reason = phrase("some work may belong to this student, or to another student")
    return [
        AbsenceDoubt(
            assignment=assignment,
            level=level,
            reason=reason,
            is_a_warning=match.id_and_name_conflict,
            work=attempts[level],
        )
        for level in sorted(attempts)
    ]


def _absent_teammates(
    absent: list[Student], present: list[Student]
) -> list[tuple[Student, Wording]]:
    """Give absent members a doubt, not a zero, if no group had two members who handed in."""
    present_by_group = Counter(student.person.group for student in present if student.person.group)
    if set(present_by_group.values()) != {1}:
        return []
    reason = phrase(
        "only one member of each group handed in work, so a teammate may have handed in this "
        "student's work"
    )
    return [(student, reason) for student in absent if student.person.group in present_by_group]


def _absent_with_similar_names(
    absent: list[Student], unlisted: list[Submitter]
) -> list[tuple[Student, Wording]]:
    """Give a student a doubt, not a zero, if an unlisted submitter has a similar name."""
    if len(absent) * len(unlisted) >= _TOO_MANY_NAME_PAIRS:
        return []
    reasons: list[tuple[Student, Wording]] = []
    for student, other in product(absent, unlisted):
        if _have_similar_names(student.person, other.person):
            reason = phrase(
                "“{label}” handed in work but is not on the roster. The names are similar, so it "
                "may be this student's work",
                label=other.person.label,
            )
            reasons.append((student, reason))
    return reasons


def _why_owners_may_be_hidden(
    pairs: list[tuple[Submitter, Match]], roster: list[Person]
) -> Wording:
    """Return why any student with no work under their name may have handed some in, or "".

    That is so if the download is anonymous, or if most of its names are not the roster's. Canvas
    names a group's work after the group, with the number of just one member.
    """
    if any(submitter.person.is_anonymous for submitter, _found in pairs):
        return phrase("the download is anonymous, so this student's work may be in it")
    if not roster:
        return ""

    compared = 0
    different = 0
    for submitter, found in pairs:
        if submitter.person.lms and len(found.owners) <= 1:
            compared += 1
            entries = [roster[index] for index in found.owners or found.candidates]
            if all(_has_other_name(submitter.person, entry) for entry in entries):
                different += 1
    if 2 * different > compared:
        return phrase(
            "the names in the download do not match the roster, so this student's work may be "
            "under a group's name. To fix this, add a Group column to the roster"
        )
    return ""


def _has_other_name(person: Person, roster_entry: Person) -> bool:
    """Say whether the roster has a name for this person, and never had the one they used."""
    if not roster_entry.name:
        return False
    names = (roster_entry.name, *roster_entry.former_names)
    return all(normalize_text(person.name) not in name_spellings(name) for name in names)


def _have_similar_names(first: Person, second: Person) -> bool:
    first_name = normalize_text(first.name)
    second_name = normalize_text(second.name)
    if not first_name or not second_name:
        return False
    return SequenceMatcher(None, first_name, second_name).ratio() > _SIMILAR_NAME_RATIO
