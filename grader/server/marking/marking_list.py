"""The answers to one part of a level, as one marker goes through them."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from flask import current_app, g, session

from grader.digests import digest
from grader.gradebook.answer_groups import Tokens, alike, group_key, own_tokens
from grader.gradebook.mark_details import placed_comments
from grader.gradebook.marking_queue import Answer, Part, answer_of, answers_in
from grader.gradebook.records import Student
from grader.gradebook.student_grades import StudentGrades
from grader.i18n import Wording
from grader.server.board.waiting import page_deadline
from grader.server.marking.claims import Claims
from grader.server.route_helpers import current_site
from grader.server.served_term import ServedLevel
from grader.server.staff.pages import current_author
from grader.store.load_grades import GradeLoader
from grader.store.tables import Store
from grader.submission.source import Source

_KEY_LENGTH = 12
_TOKEN = re.compile(r"([0-9a-f]+)-([0-9]{1,18})")
# The marker must be able to look through a group. The rest of a larger one comes next.
_MAX_GROUP_SIZE = 60
_MAX_REMEMBERED_ANSWERS = 5000


@dataclass
class SharedState:
    """What all the markers on a server share."""

    claims: Claims = field(default_factory=Claims)
    # By the version of a level and the hash of the files.
    tokens: dict[tuple[int, str], Tokens] = field(default_factory=dict)


class Selection(NamedTuple):
    """An answer to show, and the other answers that can get the same mark."""

    answer: Answer
    members: list[Answer]
    # The name of another marker who has it on their screen.
    other_reader: Wording = ""


class MarkingList:
    """The answers to one part of a level, in an order that does not reveal anyone's name.

    Answers that are alike come together, the largest groups first. An answer's token stands for its
    student and its attempt in an address, and does not reveal the student either.
    """

    def __init__(self, served: ServedLevel, part: Part) -> None:
        self.served = served
        self.level = served.level.name
        self.part = part
        self.address = f"/teacher/marking/{quote(self.level)}/{part.key}"
        self._site = current_site()
        self._shared: SharedState = current_app.extensions.setdefault("marking", SharedState())
        # Two people may be signed in with one code.
        self._marker = (g.user, session.get("csrf"))
        with self._site.term.connections.reader as store:
            self._last_override = store.overrides.last_id()
        students = self._site.class_view.gradebook_of([served.assignment], page_deadline()).rows
        self.rows = {one.student.id: one for one in students}
        self._keys = {one.student.id: self._key(one.student) for one in students}
        self._students = {self._keys[one.student.id]: one.student for one in students}
        self.answers = self._in_order(list(answers_in(students, self.level, part)))

    def _key(self, student: Student) -> str:
        return digest(self._site.secret, self.level, student.key)[:_KEY_LENGTH]

    def _in_order(self, answers: list[Answer]) -> list[Answer]:
        answers.sort(key=self.token)
        keys = list(map(group_key, answers))
        ranks = {key: rank for rank, (key, _size) in enumerate(Counter(keys).most_common())}
        pairs = sorted(zip(keys, answers, strict=True), key=lambda pair: ranks[pair[0]])
        return [answer for _key, answer in pairs]

    def token(self, answer: Answer) -> str:
        """Return what an address or a form calls an answer."""
        return f"{self._keys[answer.student.id]}-{answer.attempt.number}"

    def load(self, store: Store, token: str) -> tuple[Answer, StudentGrades] | None:
        """Return the answer that has a token, and its student's grades, as they are stored now."""
        match = _TOKEN.fullmatch(token)
        if not match or match[1] not in self._students:
            return None
        grades = GradeLoader(store, [self.served.assignment]).grades(self._students[match[1]])
        answer = answer_of(grades, self.level, self.part, int(match[2]))
        return (answer, grades) if answer else None

    def is_current(self, store: Store, answer: Answer) -> bool:
        """Say whether nobody has marked an answer since this list was made."""
        stored = store.overrides.of_student(answer.student.id)
        return not any(
            one.id > self._last_override and answer.is_about(one.override) for one in stored
        )

    @cached_property
    def stub(self) -> list[Source]:
        """The files that students are given."""
        return self.served.level.stub_sources()

    def sources(self, answer: Answer) -> list[Source]:
        """Return an answer's files."""
        with self._site.term.connections.reader as store:
            return store.attempts.submission(answer.attempt.files_hash).sources

    def alike(self, shown: Answer, others: Sequence[Answer]) -> list[Answer]:
        """Return those of the others that belong in a group with the shown answer."""
        return alike(shown, others, self._tokens)

    def _tokens(self, answer: Answer) -> Tokens:
        known = self._shared.tokens
        key = (self.served.version, answer.attempt.files_hash)
        tokens = known.get(key)
        if tokens is None:
            if len(known) > _MAX_REMEMBERED_ANSWERS:
                known.clear()
            tokens = own_tokens(self.sources(answer), self.stub)
            known[key] = tokens
        return tokens

    # What each marker is given

    def select(self, answer: Answer) -> Selection:
        """Give the marker an answer that they have asked for, even if another is reading it."""
        with self._shared.claims.lock:
            return self._claim(answer)

    def select_next(self, after: str) -> Selection | None:
        """Give the marker an unmarked answer that nobody else is reading, if there is one.

        It is the one that they were reading. With `after`, it is the next beyond that token.
        """
        claims = self._shared.claims
        tokens = list(map(self.token, self.answers))
        start = tokens.index(after) + 1 if after in tokens else 0
        with claims.lock:
            taken = claims.of_others(self._marker)
            own = claims.of(self._marker)
            in_turn = self.answers[start:] + self.answers[:start]
            free = [one for one in in_turn if not one.mark and self._place(one) not in taken]
            if not free:
                claims.take(self._marker, "", [])
                return None
            if after:
                preferred = [one for one in free if self._place(one) not in own]
            else:
                preferred = [one for one in free if self._place(one) in own]
            return self._claim((preferred or free)[0])

    def _claim(self, shown: Answer) -> Selection:
        taken = self._shared.claims.of_others(self._marker)
        others = [
            one
            for one in self.answers
            if one.student.id != shown.student.id and self._place(one) not in taken
        ]
        members: list[Answer] = []
        for other in self.alike(shown, others):
            if len(members) + 1 < _MAX_GROUP_SIZE and self._has_same_mark(shown, other):
                members.append(other)
        places = map(self._place, [shown, *members])
        self._shared.claims.take(self._marker, current_author().name, places)
        return Selection(shown, members, other_reader=taken.get(self._place(shown), ""))

    def _place(self, answer: Answer) -> Hashable:
        return self.level, self.part.key, answer.student.id, answer.attempt.number

    def _has_same_mark(self, shown: Answer, other: Answer) -> bool:
        """Say whether both are unmarked, or the other has nothing but what the shown one has."""
        if not shown.mark or not other.mark:
            return shown.mark is other.mark
        first = shown.mark.details
        second = other.mark.details
        if not first or not second or shown.mark.comment != other.mark.comment:
            return False
        if first.items != second.items or first.own_points != second.own_points:
            return False
        if shown.uncounted_points != other.uncounted_points:
            return False
        return not second.lines or set(second.lines) <= set(
            placed_comments(first.lines, self.sources(other))
        )

    def neighbours(self, selection: Selection) -> tuple[Answer | None, Answer | None]:
        """Return the answers before and after a selection, marked or not, outside its group."""
        shown = self.token(selection.answer)
        in_group = set(map(self.token, selection.members))
        tokens = list(map(self.token, self.answers))
        if shown not in tokens:
            return None, next(iter(self.answers), None)
        position = tokens.index(shown)
        before = reversed(self.answers[:position])
        after = self.answers[position + 1 :]
        return (
            next((one for one in before if self.token(one) not in in_group), None),
            next((one for one in after if self.token(one) not in in_group), None),
        )
