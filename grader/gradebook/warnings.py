"""What the teacher should know of a gradebook, though it may change no score."""

import re
from collections import Counter, defaultdict
from difflib import SequenceMatcher
from itertools import product

from grader.gradebook.people import Person, squashed
from grader.gradebook.records import Settings
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import Wording, phrase


def concerns_about(rows: list[StudentGrades]) -> None:
    """Adds to each row's."""
    names = [squashed(re.sub(r"[(（]\d+[)）]$", "", row.person.name)) for row in rows]
    namesakes, ids = Counter(names), Counter(row.person.id.casefold() for row in rows)
    for row, name in zip(rows, names, strict=True):
        if not any(mark.attempts or mark.maybe for mark in row.marks.values()):
            row.concerns.append(
                phrase("handed in no file for these levels")
                if row.senders
                else phrase("handed in nothing")
            )
        if name and namesakes[name] > 1:
            row.concerns.append(phrase("has the same name as another student"))
        if row.person.id and ids[row.person.id.casefold()] > 1:
            row.concerns.append(phrase("has the same id as another student"))
        for sent in (sender.person for sender in row.senders if sender.person is not row.person):
            numbers = {id.lstrip("0") for id in row.person.ids}
            if (
                not sent.lms
                and sent.id != sent.name
                and sent.id.casefold().lstrip("0") not in numbers
            ):
                row.concerns.append(phrase("handed in under the id {id}", id=sent.id))
        by_reason = defaultdict(list)
        for file, reason in row.left_out.items():
            by_reason[str(reason)].append(file)
        for reason, files in by_reason.items():
            listed = ", ".join(files[:5]) + (", …" if files[5:] else "")
            row.concerns.append(
                phrase("{file} was not graded: {reason}", file=listed, reason=reason)
            )


def advice(rows: list[StudentGrades], settings: Settings) -> list[Wording]:
    policy = settings.policy
    counted = [(lv, m.attempt) for row in rows for lv, m in row.marks.items() if m.attempt]
    answered = Counter(level for level, _attempt in counted)
    found: list[Wording] = [
        phrase(
            "Few answered {level} ({count}), yet it counts in every total. If it was not "
            "set, name the levels with --level.",
            level=level,
            count=answered[level],
        )
        for level in (rows[0].marks if rows and not settings.asked else ())
        if 5 * answered[level] <= max(answered.values(), default=0)
    ]
    undated = sum(not (a.time or a.serial or a.late or a.time_unread) for _level, a in counted)
    if undated and (policy.due or policy.late_penalty or policy.daily_penalty):
        some = phrase("{count} answers have no time, and count as on time.", count=undated)
        found.append(
            phrase("Nothing in this download is dated or marked late.")
            if undated == len(counted)
            else some
        )
    if (policy.late_penalty or policy.daily_penalty) and not policy.due:
        found += [
            phrase("There is a late penalty but no deadline, so nobody is late. Give --due.")
            for _level, a in counted
            if a.time
        ][:1]
    return found


def doubt_absences(rows: list[StudentGrades], listed: int) -> None:
    """Keep from a zero those of the first `listed` whose work may be under another's name."""
    absent, strangers = [row for row in rows[:listed] if not row.senders], rows[listed:]
    reasons: list[tuple[StudentGrades, Wording]] = []
    groups = Counter(row.person.group for row in rows if row.senders and row.person.group)
    if set(groups.values()) == {1}:  # One member has handed in for each.
        reasons += [
            (
                row,
                phrase(
                    "one member of each group handed in, so a teammate's work may be theirs too"
                ),
            )
            for row in absent
            if row.person.group in groups
        ]
    for row, other in product(absent, strangers) if len(absent) * len(strangers) < 1e5 else ():
        if _are_alike(row.person, other.person):
            reasons.append(
                (
                    row,
                    phrase(
                        "they may be “{label}”, who handed in and is not on the roster",
                        label=other.person.label,
                    ),
                )
            )
    for row, reason in reasons:
        for mark in row.marks.values():
            mark.maybe = mark.maybe or reason


def _are_alike(first: Person, second: Person) -> bool:
    names = squashed(first.name), squashed(second.name)
    return all(names) and SequenceMatcher(None, *names).ratio() > 0.65
