"""Find the student, the assignment and the level that a line of adjustments.csv names."""

from collections import defaultdict

from grader.errors import GraderError
from grader.gradebook.adjustments import Adjustment
from grader.gradebook.gradebook import with_submitted_ids
from grader.gradebook.people import Match, Person, match_people
from grader.gradebook.records import Assignment, Student
from grader.i18n import phrase
from grader.store.tables import Store


class NotApplied(GraderError):
    """A line names something that this class does not have."""


class LineTargets:
    """A class's students and assignments, as a teacher's lines name them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.assignments = store.assignments()
        self.students = {student.id: student for student in store.students.everyone()}

    def assignment_and_level(self, line: Adjustment) -> tuple[int, str]:
        """Return the id of a line's assignment, and its level if it names one."""
        by_name = {assignment.name.casefold(): assignment for assignment in self.assignments}
        name = line.assignment.casefold()
        level = line.level
        if not name and level.casefold() in by_name:
            name = level.casefold()
            level = ""
        if name and name not in by_name:
            raise NotApplied(phrase("there is no assignment {name}.", name=line.assignment))

        if level:
            assignment = self.assignment_with(level)
            if name and assignment is not by_name[name]:
                raise NotApplied(
                    phrase("{level} is not in {name}.", level=level, name=line.assignment)
                )
        elif name:
            assignment = by_name[name]
        elif len(self.assignments) == 1:
            assignment = self.assignments[0]
        else:
            raise NotApplied(
                phrase(
                    "there are several assignments, so write an assignment's name or a level in "
                    "the “level” column."
                )
            )
        if line.counts_draft and not level:
            has_assignments_points = name and (line.change or line.score is not None)
            if len(assignment.levels) != 1 or has_assignments_points:
                raise NotApplied(phrase("to count a draft, name its level."))
            level = assignment.levels[0]
        if line.question and not level:
            if len(assignment.levels) != 1:
                raise NotApplied(phrase("to mark a question, name its level."))
            level = assignment.levels[0]
        return assignment.id, level

    def assignment_with(self, level: str) -> Assignment:
        """Return the assignment that has a level, or raise."""
        for assignment in self.assignments:
            if level in assignment.levels:
                return assignment
        raise NotApplied(phrase("{level} is not a level of this gradebook.", level=level))

    def match_students(self, typed: list[Person]) -> dict[Person, Match]:
        """Find each person that the teacher typed. The matches hold students' ids.

        A student's present id comes first. The ids that their work came under, and the dropped
        students, are tried only for a person whom that does not find.
        """
        present = [one for one in self.students.values() if one.enrolment != "dropped"]
        matches = _match_among(typed, present, [student.person for student in present])
        unfound = [person for person, match in matches.items() if not match.owners]
        if unfound:
            everyone = list(self.students.values())
            wider_matches = _match_among(unfound, everyone, self._with_all_ids(everyone))
            for person, match in wider_matches.items():
                if match.owners or not matches[person].candidates:
                    matches[person] = match
        return matches

    def _with_all_ids(self, students: list[Student]) -> list[Person]:
        submitted_as = defaultdict(list)
        owners = self._store.students.owners()
        for assignment in self.assignments:
            for submitter in self._store.students.submitters(assignment.id):
                # Moodle's numbers differ between assignments, so with several they name nobody.
                if submitter.person.lms != "Moodle" or len(self.assignments) == 1:
                    for student in owners[assignment.id].get(submitter.key, []):
                        submitted_as[student].append(submitter.person)
        return [with_submitted_ids(one.person, submitted_as[one.id]) for one in students]


def _match_among(
    typed: list[Person], students: list[Student], people: list[Person]
) -> dict[Person, Match]:
    typed = list(dict.fromkeys(typed))
    if not typed:
        return {}
    found = match_people(typed, people, typed_by_teacher=True)
    matches = {}
    for person, match in zip(typed, found, strict=True):
        owners = [students[index].id for index in match.owners]
        candidates = [students[index].id for index in match.candidates]
        matches[person] = match._replace(owners=owners, candidates=candidates)
    return matches
