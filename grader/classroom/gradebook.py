"""The class as rows: who is in it, what each handed in, and what that is worth."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from grader.classroom.adjustments import Adjustment
from grader.classroom.people import Person, match, spellings, squashed
from grader.classroom.store import Answer, Store, Student, Summary
from grader.files import digest, natural_order
from grader.grading.result import MAX_SCORE, tidy_score
from grader.i18n import Words, phrase


@dataclass
class Mark:
    """One student on one level. A score of None is the teacher's to settle, and is not a zero."""

    answer: Answer | None = None
    number: int = 0
    fingerprint: str = ""
    summary: Summary | None = None
    late: bool = False
    penalty: float = 0
    unsettled: bool = False
    adjustments: list[Adjustment] = field(default_factory=list)

    @property
    def computed(self) -> float | None:
        if self.summary:
            return self.summary.score
        return None if self.answer or self.unsettled else 0

    @property
    def score(self) -> float | None:
        kept = None if self.computed is None else self.computed * (1 - self.penalty / 100)
        return _adjusted(kept, self.adjustments)


@dataclass
class Row:
    person: Person
    # The same student as each download knows them.
    students: list[Student]
    marks: dict[str, Mark]
    adjustments: list[Adjustment] = field(default_factory=list)
    concerns: list[Words] = field(default_factory=list)
    page: str = ""

    @property
    def total(self) -> float | None:
        scores = [mark.score for mark in self.marks.values()]
        whole = None if None in scores else sum(filter(None, scores))
        return _adjusted(whole, self.adjustments)

    @property
    def notes(self) -> list[str]:
        """Its concerns, and those that grading has raised."""
        notes = list(self.concerns)
        for level, mark in self.marks.items():
            faults = mark.summary.faults if mark.summary else {}
            notes += [
                f"{level}: {faults[id]}" for id in ("wrong-level", "unreadable") if id in faults
            ]
            if (mark.score or 0) > MAX_SCORE:
                notes.append(phrase("concern.over-full-marks", level=level))
        return list(map(str, notes))

    @property
    def answered(self) -> bool:
        return any(mark.answer for mark in self.marks.values())

    @property
    def late(self) -> bool:
        return any(mark.late for mark in self.marks.values())

    @property
    def left_out(self) -> dict[str, str]:
        return {file: str(why) for s in self.students for file, why in s.left_out.items()}

    @property
    def comments(self) -> list[str]:
        every = [a for mark in self.marks.values() for a in mark.adjustments] + self.adjustments
        return [adjustment.comment for adjustment in every if adjustment.comment]


def _adjusted(score: float | None, adjustments: list[Adjustment]) -> float | None:
    for adjustment in adjustments:
        score = adjustment.applied_to(score)
    return None if score is None else tidy_score(score)


class Gradebook:
    def __init__(self, store: Store, adjustments: list[Adjustment]) -> None:
        self.settings = store.settings
        self.levels = list(store.settings.levels)
        self.out_of = MAX_SCORE * len(self.levels)
        # What needs the teacher's attention and belongs to no one student.
        self.concerns: list[Words] = []
        # The same, where everyone still has a score.
        self.advice: list[Words] = []
        self.rows = sorted(
            self._rows(store.students()), key=lambda row: natural_order(row.person.label)
        )
        self._fill_marks(store)
        self._apply(adjustments)
        self._raise_concerns()
        self._advise()
        self._name_pages()

    def marks(self) -> list[Mark]:
        """Those for which something was handed in."""
        return [mark for row in self.rows for mark in row.marks.values() if mark.answer]

    def _rows(self, students: list[Student]) -> list[Row]:
        def row(person: Person) -> Row:
            return Row(person, [], {level: Mark() for level in self.levels})

        roster = self.settings.roster
        rows = [row(person) for person in roster]
        places = match([student.person for student in students], roster)
        unlisted: dict[str, Row] = {}
        # Those with a name come first, so that the same id without one can join them.
        for student, place in sorted(
            zip(students, places, strict=True), key=lambda p: not p[0].person.name
        ):
            if place is None and not student.person.name and student.person.id in unlisted:
                home = unlisted[student.person.id]
            elif place is not None:
                home, person = rows[place], student.person
                numbers = {id.lstrip("0") for id in home.person.ids}
                if (
                    not person.lms
                    and person.id != person.name
                    and person.id.casefold().lstrip("0") not in numbers
                ):
                    home.concerns.append(phrase("concern.other-id", id=person.id))
            else:
                rows.append(home := row(student.person))
                unlisted[student.person.id] = home
                if roster:
                    home.concerns.append(phrase("concern.not-on-roster"))
            home.students.append(student)
        return rows

    def _fill_marks(self, store: Store) -> None:
        homes = {student.key: row for row in self.rows for student in row.students}
        due, listed = self.settings.due, set(self.settings.roster)
        for number, key, answer, submission in store.answers():
            if not (exam := self.settings.levels.get(answer.level)):
                continue
            earlier = homes[key].marks[answer.level].answer
            if not earlier or earlier.gives_way_to(answer):
                late = answer.late or bool(due and answer.time and answer.time > due)
                penalty = self.settings.late_penalty if late else 0
                mark = Mark(answer, number, digest(exam, submission), late=late, penalty=penalty)
                homes[key].marks[answer.level] = mark
        summaries = store.summaries({mark.fingerprint for mark in self.marks()})
        for mark in self.marks():
            mark.summary = summaries.get(mark.fingerprint)
        unclaimed = {
            squashed(r.person.name) for r in self.rows if r.students and r.person not in listed
        }
        for row in self.rows:
            nothing_placed = row.left_out and not row.answered
            maybe_theirs = not row.students and (spellings(row.person.name) & unclaimed)
            for mark in row.marks.values():
                mark.unsettled = bool(
                    nothing_placed or maybe_theirs or any(s.unread for s in row.students)
                )

    def everyone(self) -> list[Person]:
        """Each row's person, under every id by which they are known."""
        return [
            Person(
                row.person.id,
                row.person.name,
                row.person.lms,
                (*row.person.aliases, *(("", student.person.id) for student in row.students)),
            )
            for row in self.rows
        ]

    def _apply(self, adjustments: list[Adjustment]) -> None:
        typed = list(dict.fromkeys(adjustment.student for adjustment in adjustments))
        places = dict(
            zip(typed, match([Person(t, t) for t in typed], self.everyone()), strict=True)
        )
        for adjustment in adjustments:
            place = places[adjustment.student]
            if place is None or adjustment.level not in ("", *self.levels):
                self.concerns.append(
                    phrase(
                        "concern.adjustment-not-applied",
                        line=adjustment.line,
                        target=adjustment.student if place is None else adjustment.level,
                    )
                )
                continue
            # With one level, the total is that level.
            level = adjustment.level or (self.levels[0] if len(self.levels) == 1 else "")
            row = self.rows[place]
            (row.marks[level] if level else row).adjustments.append(adjustment)

    def _raise_concerns(self) -> None:
        names = Counter(_without_copy_number(row.person.name) for row in self.rows)
        ids = Counter(row.person.id.casefold() for row in self.rows)
        for row in self.rows:
            if not row.students and any(mark.unsettled for mark in row.marks.values()):
                row.concerns.append(phrase("concern.maybe-theirs"))
            elif not row.students:
                row.concerns.append(phrase("concern.nothing"))
            elif not row.left_out and not row.answered:
                row.concerns.append(phrase("concern.no-file"))
            if row.person.name and names[_without_copy_number(row.person.name)] > 1:
                row.concerns.append(phrase("concern.same-name"))
            if row.person.id and ids[row.person.id.casefold()] > 1:
                row.concerns.append(phrase("concern.same-id"))
            by_reason = defaultdict(list)
            for file, reason in row.left_out.items():
                by_reason[reason].append(file)
            for reason, files in by_reason.items():
                listed = ", ".join(files[:5]) + (", …" if files[5:] else "")
                row.concerns.append(phrase("left-out", file=listed, reason=reason))

    def _advise(self) -> None:
        marks = self.marks()
        answered = Counter(mark.answer.level for mark in marks if mark.answer)
        for level in self.levels:
            if 5 * answered[level] <= max(answered.values(), default=0):
                self.advice.append(
                    phrase("concern.few-answered", level=level, count=answered[level])
                )
        dated = any(mark.late or (mark.answer and mark.answer.time) for mark in marks)
        if (self.settings.due or self.settings.late_penalty) and not dated:
            self.advice.append(phrase("concern.nothing-dated"))

    def _name_pages(self) -> None:
        taken: Counter[str] = Counter()
        for row in self.rows:
            stem = re.sub(r"[\W_]+", "-", row.person.label).strip("-")[:50] or "student"
            taken[stem.casefold()] += 1
            # Windows reserves a few names, and no stem holds an underscore.
            reserved = re.fullmatch(r"(?i)con|prn|aux|nul|com\d|lpt\d", stem)
            count = taken[stem.casefold()]
            row.page = (
                f"reports/{stem}_{count}.html" if count > 1 or reserved else f"reports/{stem}.html"
            )


def _without_copy_number(name: str) -> str:
    return squashed(re.sub(r"[(（]\d+[)）]$", "", name))
