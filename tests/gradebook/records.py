"""Made-up records, so that the gradebook's rules can be tested with no store and no process."""

from datetime import datetime

from grader.gradebook.people import Person
from grader.gradebook.records import (
    SERVER_ORIGIN,
    Assignment,
    Attempt,
    Override,
    Policy,
    Student,
    Summary,
)
from grader.gradebook.student_grades import StudentRecords, grade_student


def at(text):
    """A time such as `2026-03-09 23:59`. Without an offset, it is on the assignment's clock."""
    return datetime.fromisoformat(text)


def student(number, id, name, enrolment="enrolled", group="", **aliases):
    person = Person(id=id, name=name, group=group, aliases=tuple(aliases.items()))
    return Student(id=number, key=str(number), person=person, enrolment=enrolment)


class History:
    """One student's attempts and overrides, in the order in which they happen."""

    def __init__(self, levels=("level1",), **policy):
        self.assignments = []
        self.records = StudentRecords(student=student(1, "01", "Ann"))
        self.assign(levels, **policy)

    def assign(self, levels, zone="Asia/Shanghai", **policy):
        for name in {"opens", "due", "closes"} & policy.keys():
            policy[name] = at(policy[name])
        number = len(self.assignments) + 1
        self.assignments.append(
            Assignment(number, f"week{number}", Policy(zone=zone, **policy), list(levels))
        )

    def download(self, score, time=None, level="level1", code=None, **fields):
        """Add an attempt. A score of None means that it has not been graded."""
        number = len(self.records.attempts) + 1
        code = code or f"code {number}"
        attempt = Attempt(
            submitter_key="",
            level=level,
            file=f"{level}.py",
            how="name",
            files_hash=code,
            normalized_hash=code,
            time=time and at(time),
            number=number,
            assignment=next(one.id for one in self.assignments if level in one.levels),
            **fields,
        )
        self.records.attempts.append(attempt)
        if score is not None:
            summary = Summary(status="passed" if score == 100 else "failed", score=score)
            self.records.summaries.setdefault(level, {})[code] = summary
        return attempt

    def evaluate(self, score, time="2026-03-01 04:00+00:00", **fields):
        return self.download(score, time, origin=SERVER_ORIGIN, **fields)

    def override(self, level="level1", assignment=1, due=None, **fields):
        override = Override(
            assignment=assignment,
            level=level,
            due=due and at(due),
            last_seen_attempt=len(self.records.attempts),
            line=len(self.records.overrides) + 2,
            **fields,
        )
        self.records.overrides.append(override)

    @property
    def grades(self):
        return grade_student(self.records, self.assignments)

    @property
    def total(self):
        return self.grades.total

    @property
    def notes(self):
        return "; ".join(self.grades.notes)
