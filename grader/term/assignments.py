"""Make and change assignments. A level belongs to at most one of them."""

from grader.course.folders import Course
from grader.errors import GraderError
from grader.gradebook.people import normalize_text
from grader.gradebook.records import (
    DEFAULT_ASSIGNMENT_NAME,
    Assignment,
    Policy,
    Settings,
    levels_of,
)
from grader.i18n import Phrase, phrase
from grader.store.tables import Store
from grader.term.options import ClassOptions, amend_policy
from grader.term.select import chosen_assignments, find_assignment, names_of, require_assignment

_MAX_NAME_LENGTH = 60
# An assignment's name heads a column of grades.csv, as these do.
_OTHER_COLUMNS = ("student_id", "name", "total", "late", "notes")


def is_placeholder(assignment: Assignment) -> bool:
    """Say whether an assignment only stands in for the first one, which is yet to be made."""
    return assignment.name == DEFAULT_ASSIGNMENT_NAME and not assignment.levels


def name_is_taken(assignment: Assignment) -> GraderError:
    """Return the error for a second assignment with this one's name."""
    return GraderError(
        phrase("There is another assignment named {name} already.", name=assignment.name)
    )


class AssignmentEditor:
    """Changes a term's assignments in memory. `save` stores them, within a transaction.

    `notices` has what the teacher should be told about the changes.
    """

    def __init__(self, store: Store, course: Course) -> None:
        self._store = store
        self._course = course
        self.assignments = store.assignments()
        self.notices: list[Phrase] = []

    def assign(self, name: str, options: ClassOptions) -> Assignment:
        """Make or change the assignment of this name, as `grader assign` does."""
        assignment = find_assignment(self.assignments, name)
        if not assignment:
            self.require_usable_name(name)
            assignment = self._rename_default(name, options.levels) or self._add(name)
            if not assignment.levels and not options.levels:
                options = options._replace(levels=self._all_levels_for(assignment))
        if options.levels:
            self._set_levels(assignment, options.levels)
        self._amend(assignment, options)
        return assignment

    def rename(self, assignment: Assignment, name: str) -> None:
        """Give an assignment a name that no other has."""
        if name != assignment.name:
            self.require_free_name(name, assignment)
            assignment.name = name

    def require_free_name(self, name: str, assignment: Assignment | None) -> None:
        """Raise unless an assignment, or else a new one, can have this name."""
        self.require_usable_name(name)
        other = find_assignment(self.assignments, name)
        if other and other is not assignment and not (is_placeholder(other) and not assignment):
            raise name_is_taken(other)

    def replace_all(self, assignments: list[Assignment]) -> None:
        """Make these the assignments. With none, the class gets a placeholder."""
        self.assignments = assignments
        if not assignments:
            self._add(DEFAULT_ASSIGNMENT_NAME).levels_were_named = True

    def apply(self, options: ClassOptions, *, has_download: bool) -> Assignment | None:
        """Apply the options of `batch` or `serve`, and return the assignment that they are about.

        With several assignments, that is None if no option needs to say which.
        """
        if not self.assignments:
            name = options.assignment or DEFAULT_ASSIGNMENT_NAME
            self.require_usable_name(name)
            self._add(name)
        first = self.assignments[0]
        if options.assignment:
            require_assignment(self.assignments, options.assignment)

        is_unnamed = len(self.assignments) == 1 and first.name == DEFAULT_ASSIGNMENT_NAME
        if is_unnamed or not first.id:
            self._refuse_next_weeks_options(first, options)
            if options.levels:
                self._set_levels(first, options.levels)
            self._amend(first, options)
            return first

        chosen = chosen_assignments(self._store, options.assignment, options.levels)
        if len(chosen) == 1:
            assignment = require_assignment(self.assignments, chosen[0].name)
            self._amend(assignment, options)
            return assignment
        if has_download or options.changes_policy:
            raise GraderError(
                phrase(
                    "This folder has several assignments: {names}. Say which one with "
                    "--assignment. Nothing was changed.",
                    names=names_of(chosen),
                )
            )
        self._set_weights(None, options.weights)
        return None

    def save(self) -> None:
        """Store the assignments. The attempts at a level that has moved follow it.

        An assignment that is made again gets its old id back, and with it its overrides.
        """
        settings = self._store.settings()
        kept = {assignment.id for assignment in self.assignments}
        stored_by_id = {stored.id: stored for stored in self._store.assignments()}
        for stored in stored_by_id.values():
            if stored.id not in kept:
                self._store.delete_assignment(stored)
                settings.removed_assignments[normalize_text(stored.name)] = stored.id
        settings.removed_assignments = {
            name: one for name, one in settings.removed_assignments.items() if one not in kept
        }
        assigned_levels = {*levels_of(self.assignments), *levels_of(stored_by_id.values())}
        for assignment in self.assignments:
            if not assignment.id:
                assignment.id = settings.removed_assignments.pop(normalize_text(assignment.name), 0)
            earlier = stored_by_id.get(assignment.id)
            _update_download_times(assignment, earlier, assigned_levels, settings)
            self._store.save_assignment(assignment)
            for level in assignment.levels:
                previous = settings.last_assignment_of.get(level, assignment.id)
                if previous != assignment.id:
                    self._store.attempts.move_level(level, previous, assignment.id)
                    self._note_overrides_left_behind(level, previous)
                settings.last_assignment_of[level] = assignment.id
        self._store.save_settings(settings)

    def _note_overrides_left_behind(self, level: str, previous: int) -> None:
        overrides = [stored.override for stored in self._store.overrides.lines_in_force()]
        lines = {one.line for one in overrides if one.assignment == previous and not one.level}
        if lines:
            self.notices.append(
                phrase(
                    "{level} has moved out of its assignment. These lines of adjustments.csv are "
                    "for that whole assignment, so they no longer apply to the level: {lines}.",
                    level=level,
                    lines=", ".join(map(str, sorted(lines))),
                )
            )

    def remove(self, name: str) -> None:
        """Remove an assignment. Its attempts are kept, and count again if their levels return."""
        assignment = require_assignment(self.assignments, name)
        if len(self.assignments) == 1:
            raise GraderError(phrase("A results folder must keep at least one assignment."))
        self._set_levels(assignment, [])
        self.assignments.remove(assignment)
        self.notices.append(phrase("The assignment {name} is removed.", name=assignment.name))

    def _add(self, name: str) -> Assignment:
        """Add an assignment. It copies only the time zone from the last assignment."""
        zone = self.assignments[-1].policy.zone if self.assignments else ""
        self.assignments.append(Assignment(id=0, name=name.strip(), policy=Policy(zone=zone)))
        return self.assignments[-1]

    def _rename_default(self, name: str, levels: list[str]) -> Assignment | None:
        """Give the name to the assignment that has none yet, if it is plainly the one meant."""
        default = find_assignment(self.assignments, DEFAULT_ASSIGNMENT_NAME)
        if default is None:
            return None
        is_meant = set(levels) >= set(default.levels) if levels else len(self.assignments) == 1
        if not is_meant:
            return None
        default.name = name.strip()
        default.levels_were_named = True
        if default.levels:
            self.notices.append(
                phrase(
                    "What this folder held before is now the assignment {name}.", name=default.name
                )
            )
        return default

    def require_usable_name(self, name: str) -> None:
        """Raise unless a name can head a column of the gradebook."""
        taken = map(normalize_text, [*_OTHER_COLUMNS, *self._course.level_names])
        is_plain = name.isprintable() and 0 < len(name.strip()) <= _MAX_NAME_LENGTH
        if not is_plain or normalize_text(name) in taken:
            raise GraderError(
                phrase(
                    "{name} cannot be the name of an assignment. Choose a short name, such as "
                    "week1, that is not the name of a level or of a column in grades.csv.",
                    name=repr(name),
                )
            )

    def _all_levels_for(self, assignment: Assignment) -> list[str]:
        if len(self.assignments) > 1:
            raise GraderError(
                phrase(
                    "{name} is a new assignment, so give its levels with --level. This folder "
                    "has: {names}.",
                    name=assignment.name,
                    names=names_of(self.assignments[:-1]),
                )
            )
        return self._course.level_names

    def _set_levels(self, assignment: Assignment, levels: list[str]) -> None:
        for other in self.assignments:
            shared = [level for level in levels if level in other.levels]
            if shared and other is not assignment:
                self._take_levels(other, shared)

        removed = set(assignment.levels) - set(levels)
        if removed:
            for level in sorted(removed & self._store.attempts.levels_with_work(assignment.id)):
                self.notices.append(
                    phrase(
                        "{level} no longer counts. Its attempts are kept, and they count again if "
                        "you add the level to an assignment.",
                        level=level,
                    )
                )
        assignment.levels = list(levels)
        assignment.levels_were_named = True

    def levels_to_spare(self, owner: Assignment) -> set[str]:
        """Return the levels that another assignment may take from this one.

        Only the assignment that has no name yet gives any up, and only those that nobody has begun.
        """
        if owner.name != DEFAULT_ASSIGNMENT_NAME:
            return set()
        return set(owner.levels) - self._store.attempts.levels_with_work(owner.id)

    def _take_levels(self, owner: Assignment, levels: list[str]) -> None:
        if not self.levels_to_spare(owner).issuperset(levels):
            raise GraderError(
                phrase(
                    "{levels} is in the assignment {name}, and a level can be in only one. To move "
                    "it, first run `grader assign {name}` with the levels that should stay.",
                    levels=", ".join(levels),
                    name=owner.name,
                )
            )
        owner.levels = [level for level in owner.levels if level not in levels]
        owner.levels_were_named = True

    def _amend(self, assignment: Assignment, options: ClassOptions) -> None:
        policy = assignment.policy
        old_deadline = policy.due and policy.show(policy.due)
        amend_policy(policy, options.policy_changes)
        self._set_weights(assignment, options.weights)

        has_moved = old_deadline and old_deadline != (policy.due and policy.show(policy.due))
        if has_moved and assignment.name == DEFAULT_ASSIGNMENT_NAME:
            self.notices.append(
                phrase(
                    "The deadline has moved from {old}, for every level here. For a new "
                    "assignment with its own deadline, use `grader assign`.",
                    old=old_deadline,
                )
            )

    def _set_weights(self, chosen: Assignment | None, weights: list[tuple[str, float]]) -> None:
        for level, weight in weights:
            owner = next((one for one in self.assignments if level in one.levels), None)
            if len(self.assignments) == 1:
                owner = chosen  # Its levels may have yet to be found from a download.
            if owner is None or (chosen and owner is not chosen):
                raise GraderError(
                    phrase("{level} has a --weight, but is not in the assignment.", level=level)
                )
            owner.policy.weights[level] = weight

    def _refuse_next_weeks_options(self, assignment: Assignment, options: ClassOptions) -> None:
        """Raise if new levels come with a new deadline, which would apply to the old work too."""
        old_deadline = assignment.policy.due
        deadline = options.policy_changes.get("due")
        if not old_deadline or not deadline or not set(options.levels) - set(assignment.levels):
            return
        is_same = deadline in (old_deadline, old_deadline.replace(tzinfo=None))
        if not is_same and self._store.attempts.levels_with_work(assignment.id):
            raise GraderError(
                phrase(
                    "This would move the deadline of the work that is here already, and so change "
                    "its late penalties. For a new assignment, run `grader assign NAME --level "
                    "LEVEL --due TIME --out DIR`. Nothing was changed."
                )
            )


def _update_download_times(
    assignment: Assignment, earlier: Assignment | None, assigned: set[str], settings: Settings
) -> None:
    """Give an assignment the oldest download time among its levels, each of which keeps its own.

    A download also holds the work on a level that has left the assignment, and joined no other.
    """
    times = settings.last_download_of
    time = assignment.downloaded_at
    old_levels = earlier.levels if earlier else []

    covered = [one for one in assignment.levels if one not in old_levels and one not in times]
    if time != (earlier.downloaded_at if earlier else None):
        covered += [one for one in assignment.levels if one in old_levels]
        for level, last_assignment in settings.last_assignment_of.items():
            if last_assignment == assignment.id and level not in assigned:
                covered.append(level)
    for level in covered:
        if time:
            times[level] = time
        else:
            times.pop(level, None)
    assignment.downloaded_at = min(filter(None, map(times.get, assignment.levels)), default=None)
