"""Read how a class is set up, and find what a change has made different.

The log keeps a `Difference` with each change. It is stored under its fields' names.
"""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from msgspec import Struct, structs

from grader.digests import digest
from grader.gradebook.records import Assignment, Student, Submitter
from grader.store.tables import Store
from grader.term.course_versions import published_version

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class OwnRows(Struct):
    """The ids of a student's overrides, and the numbers of their attempts on the server."""

    overrides: list[int]
    attempts: list[int]


class Downloads(Struct, omit_defaults=True):
    """What one assignment has from downloads."""

    # By their keys.
    submitters: dict[str, Submitter] = {}
    # The key of each attempt's submitter, by the attempt's number.
    attempts: dict[int, str] = {}
    # Each download's origin, with the number of each attempt that it holds.
    holdings: set[tuple[str, int]] = set()
    # A digest of all the attempts' numbers. It shows whether a later download has added any.
    attempts_digest: str = ""


class Setup(Struct, omit_defaults=True):
    """A class's assignments, course, students and downloads. Records are given by their ids."""

    assignments: dict[int, Assignment] = {}
    course_version: int = 0
    read_only: bool = False
    students: dict[int, Student] = {}
    # The rows of each unlisted student. They move to the real student once that is known.
    own_rows: dict[int, OwnRows] = {}
    # The students who own each submitter's work, by the assignment and the submitter's key.
    owners: dict[int, dict[str, list[int]]] = {}
    file_owners: dict[str, int] = {}
    downloads: dict[int, Downloads] = {}


class Difference(Struct):
    """The parts of a setup that one change made different. All other parts are left out."""

    before: Setup
    after: Setup

    @property
    def assignment_ids(self) -> set[int]:
        """The assignments whose settings, levels' versions or work differ."""
        ids: set[int] = set()
        for side in (self.before, self.after):
            ids.update(side.assignments, side.owners, side.downloads)
        return ids


def read_setup(store: Store, with_downloads: Iterable[int] = ()) -> Setup:
    """Return a class's setup. Downloads can be large, so only these assignments' are read."""
    settings = store.settings()
    students = {student.id: student for student in store.students.everyone()}
    unlisted = [student for student in students.values() if student.enrolment == "unlisted"]
    return Setup(
        assignments={assignment.id: assignment for assignment in store.assignments()},
        course_version=published_version(store),
        read_only=settings.read_only,
        students=students,
        own_rows={one.id: OwnRows(*store.students.own_rows(one)) for one in unlisted},
        owners=dict(store.students.owners()),
        file_owners=settings.file_owners,
        downloads={one: read_downloads(store, one) for one in with_downloads},
    )


def read_downloads(store: Store, assignment: int) -> Downloads:
    """Return what an assignment has from downloads."""
    attempts = {one.number: one.submitter_key for one in store.attempts.downloaded(assignment)}
    return Downloads(
        submitters={one.key: one for one in store.students.submitters(assignment)},
        attempts=attempts,
        holdings=set(store.attempts.holdings(assignment)),
        attempts_digest=digest(repr(list(attempts))),
    )


def difference(before: Setup, after: Setup) -> Difference:
    """Return the parts in which two setups differ."""
    return Difference(before=_only_in(before, after), after=_only_in(after, before))


def _only_in(setup: Setup, other: Setup) -> Setup:
    owners = {
        assignment: _unequal(by_key, other.owners.get(assignment, {}))
        for assignment, by_key in setup.owners.items()
    }
    downloads = {}
    for assignment, own in setup.downloads.items():
        others = other.downloads.get(assignment, Downloads())
        if (own.submitters, own.attempts) != (others.submitters, others.attempts):
            downloads[assignment] = Downloads(
                submitters=_unequal(own.submitters, others.submitters),
                attempts=_unequal(own.attempts, others.attempts),
                holdings=own.holdings - others.holdings,
                attempts_digest=own.attempts_digest,
            )
    return Setup(
        assignments=_unequal(setup.assignments, other.assignments),
        course_version=setup.course_version,
        read_only=setup.read_only,
        students=_unequal(setup.students, other.students),
        own_rows={one: rows for one, rows in setup.own_rows.items() if one not in other.students},
        owners={assignment: by_key for assignment, by_key in owners.items() if by_key},
        file_owners=_unequal(setup.file_owners, other.file_owners),
        downloads=downloads,
    )


def _unequal(ours: Mapping[_Key, _Value], theirs: Mapping[_Key, _Value]) -> dict[_Key, _Value]:
    return {key: value for key, value in ours.items() if theirs.get(key) != value}


def settings_of(assignment: Assignment) -> dict[str, Any]:
    """Return all that the teacher sets in an assignment: its name, its levels and its policy."""
    policy = structs.asdict(assignment.policy)
    policy["weights"] = {
        level: weight for level, weight in sorted(policy["weights"].items()) if weight != 1
    }
    return {"name": assignment.name, "levels": assignment.levels, **policy}


def changed_settings(before: Assignment, after: Assignment) -> list[str]:
    """Return the names of the settings in which two states of an assignment differ."""
    return list(_unequal(settings_of(after), settings_of(before)))
