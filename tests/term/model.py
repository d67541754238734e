"""The rules of a term, written from the manual. Nothing here comes from the grader's code.

Times are in UTC. A grade is worked out afresh from the whole history each time it is asked for.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import compress, product
from typing import NamedTuple
from zoneinfo import ZoneInfo

ZONE = ZoneInfo("America/New_York")
EXCUSED = "EX"
MINUTE = timedelta(minutes=1)
DAY = timedelta(days=1)


class Answer(NamedTuple):
    """A function that multiplies by `factor`, and gives up on a number above `limit`."""

    factor: int
    limit: int


class Level(NamedTuple):
    """One version of a level, which asks for each of its cases times `factor`."""

    factor: int
    cases: tuple[int, ...]
    prose: str

    def score(self, answer):
        if answer.factor != self.factor:
            return 0
        passed = [case for case in self.cases if case <= answer.limit]
        return round(100 * len(passed) / len(self.cases), 2)


class Attempt(NamedTuple):
    level: str
    answer: Answer
    time: datetime
    is_download: bool


class RosterRow(NamedTuple):
    id: str
    name: str
    previous_id: str = ""


@dataclass
class Assignment:
    name: str
    weights: dict[str, float]
    due: datetime
    keep: str | None = None
    in_order: bool = False
    opens: datetime | None = None
    closes: datetime | None = None
    attempts: int | None = None
    penalty: int = 0
    daily_penalty: int = 0
    downloaded_at: datetime | None = None


@dataclass
class Override:
    """A line of adjustments.csv. Without a level, it is for the whole assignment."""

    assignment: str
    level: str
    kind: str
    value: object
    # The work that had been handed in when the line was written.
    given_on: list[Attempt] = field(default_factory=list)


@dataclass(eq=False)
class Person:
    id: str
    name: str
    enrolled: bool = True
    attempts: list[Attempt] = field(default_factory=list)
    overrides: list[Override] = field(default_factory=list)
    drafts: dict[str, str] = field(default_factory=dict)
    ever_passed: set[str] = field(default_factory=set)

    def overrides_of(self, kind, assignment, level=""):
        """Return the values of one kind that hold for a level."""
        return [
            override.value
            for override in self.overrides
            if override.kind == kind
            and override.assignment == assignment.name
            and override.level in ("", level)
        ]


@dataclass
class Term:
    now: datetime
    # The course in the teacher's folder, and the course that grades.
    edited: dict[str, Level]
    published: dict[str, Level] = field(default_factory=dict)
    assignments: dict[str, Assignment] = field(default_factory=dict)
    people: list[Person] = field(default_factory=list)

    @property
    def students(self):
        return [person for person in self.people if person.enrolled]

    def assignment_of(self, level):
        return next(each for each in self.assignments.values() if level in each.weights)

    def publish(self):
        self.published = dict(self.edited)

    def match(self, rows):
        """Return who each row is, or None for a new student. A name is trusted before an id."""
        found = dict.fromkeys(rows)
        for is_same in (
            lambda row, person: row.previous_id == person.id,
            lambda row, person: row.name == person.name,
            lambda row, person: int(row.id) == int(person.id),
        ):
            for row in rows:
                for person in self.people:
                    if not found[row] and person not in found.values() and is_same(row, person):
                        found[row] = person
        return found

    def may_refuse(self, rows):
        """Return whether a row is unclear.

        It is if it has another person's id, or a dropped student's name under a new id.
        """
        for row, match in self.match(rows).items():
            if match and not match.enrolled and int(row.id) != int(match.id):
                return True
        return any(
            int(person.id) == int(row.id) and person is not match
            for row, match in self.match(rows).items()
            for person in self.people
        )

    def enrol(self, rows):
        matches = self.match(rows)
        for person in self.people:
            person.enrolled = False
        for row, person in matches.items():
            if not person:
                person = Person(row.id, row.name)
                self.people.append(person)
            # Excel drops leading zeros, which is no change of id.
            if row.id != person.id.lstrip("0"):
                person.id = row.id
            person.name = row.name
            person.enrolled = True

    def limits(self, person, level):
        """Return a student's first late moment, and their first closed moment if there is one."""
        assignment = self.assignment_of(level)
        extensions = person.overrides_of("due", assignment, level)
        # The last minute counts whole.
        extra = MINUTE * (1 + sum(person.overrides_of("minutes", assignment, level)))
        due = max([assignment.due, *extensions])
        if not assignment.closes:
            return due + extra, None
        return due + extra, max(assignment.closes, due) + extra

    def has_opened(self, assignment):
        return not assignment.opens or self.now >= assignment.opens

    def note_passes(self):
        """Remember the levels that are passed now, because an open level stays open."""
        for person in self.people:
            for level in self.published:
                answers = [attempt.answer for attempt in self.work(person, level)]
                scores = [self.published[level].score(answer) for answer in answers]
                if 100 in scores:
                    person.ever_passed.add(level)
                grade = self.level_score(person, level)
                is_shown = person.enrolled and self.is_readable(person, level)
                if is_shown and grade != EXCUSED and grade >= 100:
                    person.ever_passed.add(level)

    def is_readable(self, person, level):
        assignment = self.assignment_of(level)
        if not self.has_opened(assignment):
            return False
        if not assignment.in_order or person.overrides_of("excused", assignment):
            return True
        levels = list(assignment.weights)
        evaluated = {each.level for each in person.attempts if not each.is_download}
        return all(
            earlier in person.ever_passed or evaluated.intersection(levels[index + 1 :])
            for index, earlier in enumerate(levels[: levels.index(level)])
        )

    def is_open(self, person, level):
        _, closed_from = self.limits(person, level)
        if not self.is_readable(person, level):
            return False
        return not closed_from or self.now < closed_from

    def may_evaluate(self, person, level):
        assignment = self.assignment_of(level)
        if not self.is_open(person, level):
            return False
        if not assignment.attempts:
            return True
        used = [each for each in person.attempts if each.level == level and not each.is_download]
        extra = sum(person.overrides_of("attempts", assignment, level))
        return len(used) < assignment.attempts + extra

    def work(self, person, level):
        """Return the attempts that can count, oldest first."""
        _, closed_from = self.limits(person, level)
        attempts = [each for each in person.attempts if each.level == level]
        if closed_from:
            attempts = [each for each in attempts if each.time < closed_from]
        return sorted(attempts, key=lambda attempt: attempt.time)

    def earned(self, person, level, answer):
        """Return an answer's score after its penalty. The first time that it was sent counts."""
        times = [each.time for each in self.work(person, level) if each.answer == answer]
        if not times:
            return 0
        assignment = self.assignment_of(level)
        late_from, _ = self.limits(person, level)
        days = days_late(times[0], late_from)
        penalty = assignment.penalty + days * assignment.daily_penalty if days else 0
        return round(self.published[level].score(answer) * max(0, 100 - penalty) / 100, 2)

    def counted(self, person, level, among):
        """Return the answer that counts among some attempts, if there is one."""
        attempts = [attempt for attempt in self.work(person, level) if attempt in among]
        if not attempts:
            return None
        keep = self.assignment_of(level).keep
        if keep == "latest":
            attempts = attempts[-1:]
        elif keep is None:
            # Every evaluation may count, but only the latest download.
            downloads = [attempt for attempt in attempts if attempt.is_download]
            attempts = [attempt for attempt in attempts if attempt not in downloads[:-1]]
        answers = [attempt.answer for attempt in attempts]
        return max(answers, key=lambda answer: self.earned(person, level, answer))

    def override(self, person, override):
        override.given_on = [each for each in person.attempts if self.is_about(override, each)]
        person.overrides.append(override)

    def is_about(self, override, attempt):
        levels = (
            [override.level] if override.level else self.assignments[override.assignment].weights
        )
        return attempt.level in levels

    def level_score(self, person, level, among=None):
        """Return a level's score, or what it would be with only some earlier attempts.

        Points that were given after those come on top.
        """
        if person.overrides_of("excused", self.assignment_of(level)):
            return EXCUSED
        overrides = [each for each in person.overrides if each.level == level]
        candidates = [self.counted(person, level, among or person.attempts)]
        if among:
            overrides = [
                replace(each, given_on=[]) if set(each.given_on) >= set(among) else each
                for each in overrides
            ]
        for override in filter(belongs_to_work, overrides):
            candidates.append(self.counted(person, level, override.given_on))

        scores = []
        for answer in candidates:
            standing = [each for each in overrides if holds_for(each, answer)]
            scores.append(adjusted(self.earned(person, level, answer), standing))
        return max(scores)

    def assignment_score(self, person, assignment):
        """Return the best total over every choice of the added points to keep."""
        if person.overrides_of("excused", assignment):
            return EXCUSED
        overrides = [
            each
            for each in person.overrides
            if each.assignment == assignment.name and not each.level
        ]
        if any(each.kind == "score" for each in overrides):
            return adjusted(0, overrides)

        choices = [[True, False] if belongs_to_work(each) else [True] for each in overrides]
        totals = []
        for choice in product(*choices):
            kept = list(compress(overrides, choice))
            total = sum(
                weight * self.level_score(person, level, self.work_for(person, level, kept))
                for level, weight in assignment.weights.items()
            )
            totals.append(adjusted(total, kept))
        return max(totals)

    def work_for(self, person, level, overrides):
        """Return the earliest work on a level that these points were for, if it is replaced."""
        now = self.counted(person, level, person.attempts)
        given = [
            [attempt for attempt in each.given_on if attempt.level == level]
            for each in filter(belongs_to_work, overrides)
        ]
        given = [attempts for attempts in given if self.counted(person, level, attempts)]
        earliest = min(given, key=len, default=None)
        if earliest and self.counted(person, level, earliest) != now:
            return earliest
        return None

    def awaits_work(self, person, assignment):
        """Return whether an LMS gets no number, since the student's work may still come."""
        if any(attempt.level in assignment.weights for attempt in person.attempts):
            return False
        overrides = [each for each in person.overrides if each.assignment == assignment.name]
        if any(
            one.kind == "score" or (one.kind == "change" and one.value > 0) for one in overrides
        ):
            return False
        attempts = [attempt for one in self.people for attempt in one.attempts]
        if not any(attempt.level in assignment.weights for attempt in attempts):
            return True
        known_until = assignment.downloaded_at or self.now
        return any(known_until < self.limits(person, level)[0] for level in assignment.weights)

    def grades(self, person, *, for_student=False):
        """Return the score of each level and assignment, and the total.

        A student sees nothing of an assignment that has not opened.
        """
        row = {"total": 0}
        for name, assignment in self.assignments.items():
            if for_student and not self.has_opened(assignment):
                continue
            for level in assignment.weights:
                row[level] = self.level_score(person, level)
            row[name] = self.assignment_score(person, assignment)
            if row[name] != EXCUSED:
                row["total"] += row[name]
        shown = [row[name] for name in self.assignments if name in row]
        if set(shown) == {EXCUSED}:
            row["total"] = EXCUSED
        return row


def days_late(time, late_from):
    """Return how many days have started since the deadline, on the zone's clock."""
    if time < late_from:
        return 0
    on_the_clock = time.astimezone(ZONE) - late_from.astimezone(ZONE)
    return max(0, on_the_clock // DAY) + 1


def belongs_to_work(override):
    """Points that were added belong to the work that they were given on, if there was any."""
    return override.kind == "change" and override.value > 0 and bool(override.given_on)


def holds_for(override, answer):
    if answer is None or not belongs_to_work(override):
        return True
    return answer in [attempt.answer for attempt in override.given_on]


def adjusted(score, overrides):
    """Return a score after the teacher's lines, in their order. None takes it below 0."""
    for override in overrides:
        if override.kind == "score":
            score = override.value
        elif override.kind == "change":
            score = max(0, score + override.value)
    return score
