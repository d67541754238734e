"""The class as rows: a pure function of the ledger and the teacher's policy."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from operator import attrgetter
from typing import Protocol

from grader.files import natural_order
from grader.gradebook.adjustments import Adjustment
from grader.gradebook.people import Match, Person, match, spellings, squashed
from grader.gradebook.records import Anchor, Attempt, Settings, Submitter, Summary, result_key
from grader.gradebook.student_grades import LevelGrade, StudentGrades
from grader.gradebook.warnings import advice, concerns_about, doubt_absences
from grader.grading.result import MAX_SCORE, tidy_score
from grader.i18n import Wording, phrase


class ClassRecords(Protocol):
    """The stored facts that a gradebook is worked out from."""

    def settings(self) -> Settings: ...
    def senders(self) -> list[Submitter]: ...
    def attempts(self) -> list[Attempt]: ...
    def anchors(self) -> dict[str, Anchor]: ...
    def summaries(self, wanted: Collection[str]) -> dict[str, Summary]: ...


class Gradebook:
    def __init__(self, ledger: ClassRecords, adjustments: list[Adjustment]) -> None:
        self.settings = settings = ledger.settings()
        self.levels = list(settings.levels)
        weights = [settings.policy.weights.get(level, 1) for level in self.levels]
        self.out_of = tidy_score(MAX_SCORE * sum(weights))
        # What needs the teacher's attention and belongs to no one student.
        self.concerns: list[Wording] = []
        self.senders = ledger.senders()
        self._attempts: dict[str, list[Attempt]] = defaultdict(list)
        for attempt in ledger.attempts():
            self._attempts[attempt.sender].append(attempt)
        self.rows = sorted(self._rows(), key=lambda row: natural_order(row.person.label))
        for row in self.rows:
            self._fill(row)
        self._apply(adjustments, ledger.anchors())
        needed = {self.fingerprint(lv, a): a.code for lv, _mark, a in self.contenders(self.rows)}
        summaries = ledger.summaries(needed)
        for level, mark, attempt in self.contenders(self.rows):
            if summary := summaries.get(self.fingerprint(level, attempt)):
                mark.summaries[attempt.code] = summary
        for mark in (mark for row in self.rows for mark in row.marks.values()):
            mark.settle()
        concerns_about(self.rows)
        # The same, where everyone still has a score.
        self.advice = advice(self.rows, settings)
        self._name_pages()

    def fingerprint(self, level: str, attempt: Attempt) -> str:
        return result_key(self.settings.levels[level], attempt.code)

    @staticmethod
    def contenders(rows: list[StudentGrades]) -> list[tuple[str, LevelGrade, Attempt]]:
        return [(lv, m, a) for row in rows for lv, m in row.marks.items() for a in m.contenders()]

    def _row(self, person: Person) -> StudentGrades:
        return StudentGrades(
            person, {level: LevelGrade(self.settings.policy) for level in self.levels}
        )

    def _rows(self) -> list[StudentGrades]:
        roster = self.settings.roster
        rows = [self._row(person) for person in roster]
        matches = match([sender.person for sender in self.senders], roster)
        unlisted: dict[object, StudentGrades] = {}
        # Those with a name come first, so that the same id without one can join them.
        pairs = sorted(zip(self.senders, matches, strict=True), key=lambda p: not p[0].person.name)
        for sender, found in pairs:
            person = sender.person
            self._suspect(sender, found, rows)
            homes = [rows[place] for place in found.owners]
            if not homes and not found.disputed:
                known_by_id = person.vouched or not person.name
                if not (known_by_id and person.id in unlisted):
                    rows.append(self._row(person))
                    rows[-1].concerns += [phrase("not found on the roster")] if roster else []
                    unlisted[person.id] = rows[-1]
                homes = [unlisted[person.id]]
            for home in homes:
                home.senders.append(sender)
        if hidden := self._hidden_owners(matches):
            for mark in (m for row in rows if not row.senders for m in row.marks.values()):
                mark.maybe = hidden
        doubt_absences(rows, len(roster))
        return rows

    def _suspect(self, sender: Submitter, found: Match, rows: list[StudentGrades]) -> None:
        """Work that may be theirs keeps a student from a zero, and replaces none of their own."""
        levels = {attempt.level for attempt in self._attempts[sender.key]}
        reason = phrase("may have handed in the work that is listed under this name")
        if found.disputed:
            reason = phrase(
                "work was handed in as “{label}”, whose id and name are two different students'",
                label=sender.person.label,
            )
        for row in (rows[place] for place in found.suspects):
            row.concerns += [reason] if found.disputed else []
            for level, mark in row.marks.items():
                mark.maybe = reason if levels & {level, ""} else mark.maybe

    def _hidden_owners(self, matches: list[Match]) -> Wording:
        """Why a student who has no work under their name may have handed some in."""
        if any(sender.person.is_anonymous for sender in self.senders):
            return phrase("the download is anonymous, so some of it may be theirs")
        # Canvas names a group's work after the group, with the number of just one member.
        roster, other_names = self.settings.roster, []
        for sender, found in zip(self.senders, matches, strict=True):
            if sender.person.lms and len(found.owners) <= 1 and roster:
                names = [roster[place].name for place in found.owners]
                own = all(squashed(sender.person.name) in spellings(name) for name in names if name)
                other_names.append(not own or not found.owners)
        return (
            phrase(
                "the download's names are not the roster's, so they may be in a "
                "group that handed in. A Group column in the roster settles it"
            )
            if 2 * sum(other_names) > len(other_names)
            else ""
        )

    def _fill(self, row: StudentGrades) -> None:
        attempts = [attempt for sender in row.senders for attempt in self._attempts[sender.key]]
        attempts.sort(key=attrgetter("number"))
        for level, mark in row.marks.items():
            mark.attempts = [attempt for attempt in attempts if attempt.level in (level, "")]
        if attempts and not any(mark.attempts for mark in row.marks.values()):
            unset = phrase("it answers {level}, which was not asked for", level=attempts[-1].level)
            for mark in row.marks.values():
                mark.maybe = phrase(
                    "{file} was not graded: {reason}", file=attempts[-1].file, reason=unset
                )

    def everyone(self) -> list[Person]:
        """Each row's person, under every id by which they, and no group, are known."""

        def known(row: StudentGrades) -> Person:
            person = row.person
            own = [
                s.person for s in row.senders if squashed(s.person.name) != squashed(person.group)
            ]
            return person.also_known_as([p.id for p in own if p.id != person.id])

        return list(map(known, self.rows))

    def _apply(self, adjustments: list[Adjustment], anchors: dict[str, Anchor]) -> None:
        typed = list(dict.fromkeys(adjustment.student for adjustment in adjustments))
        matches = dict(
            zip(typed, match(typed, self.everyone() if typed else [], True), strict=True)
        )
        for line in adjustments:
            found = matches[line.student]
            anchor, owners = anchors.get(line.key), [self.rows[place] for place in found.owners]
            suspects = [self.rows[place] for place in found.suspects]
            # A roster can give a group's or an LMS's number to another student.
            if anchor and anchor.sender and not any(row.sent_by(anchor.sender) for row in owners):
                earlier = [row for row in self.rows if row.sent_by(anchor.sender)]
                suspects += [*owners, *earlier] if earlier else []
            for mark in (mark for row in suspects for mark in row.marks.values()):
                mark.dispute = phrase(
                    "line {line} of adjustments.csv may mean this student or another. "
                    "Check its id and name, and edit its comment to confirm it",
                    line=line.line,
                )
            if not owners:
                who = line.student.label
                self.concerns.append(
                    phrase(
                        "adjustments.csv, line {line}, was not applied: {who} is not the id "
                        "of exactly one student.",
                        line=line.line,
                        who=who,
                    )
                )
                continue
            if line.level not in ("", *self.levels):
                level = line.level
                self.concerns.append(
                    phrase(
                        "adjustments.csv, line {line}, was not applied: {level} is not a "
                        "level of this gradebook.",
                        line=line.line,
                        level=level,
                    )
                )
                continue
            # With one level, the total is that level.
            level = line.level or (self.levels[0] if len(self.levels) == 1 else "")
            anchored = replace(line, anchor=anchor.attempt if anchor else line.anchor)
            for row in owners:
                (row.marks[level] if level else row).adjustments.append(anchored)
                for mark in [row.marks[level]] if level else row.marks.values():
                    mark.extension = line.due or mark.extension
                    mark.is_adjusted = True

    def _name_pages(self) -> None:
        taken: Counter[str] = Counter()
        for row in self.rows:
            stem = re.sub(r"[\W_]+", "-", row.person.label).strip("-")[:50] or "student"
            taken[stem.casefold()] += 1
            # Windows reserves a few names, and no stem holds an underscore.
            reserved = re.fullmatch(r"(?i)con|prn|aux|nul|com\d|lpt\d", stem)
            count = taken[stem.casefold()]
            row.page = f"reports/{stem}{f'_{count}' if count > 1 or reserved else ''}.html"
