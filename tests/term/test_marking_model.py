"""Grades under random histories of marking, against a model that shares no code with them.

MARKING_SEEDS=500 tries more histories.
"""

import os
import random
from copy import deepcopy
from datetime import datetime, timedelta, timezone
from fractions import Fraction

import pytest
from msgspec.structs import replace

from grader.errors import GraderError
from grader.gradebook.mark_details import MarkDetails, RubricItem
from grader.gradebook.marking_queue import FAILING, Part, answer_of
from grader.gradebook.people import Person
from grader.gradebook.records import (
    SERVER_ORIGIN,
    Assignment,
    Attempt,
    Policy,
    Summary,
    WaitingQuestion,
)
from grader.gradebook.released_marks import released_grades
from grader.store.apply_adjustments import apply_adjustments, read_folder_adjustments
from grader.store.change_table import Author
from grader.store.database import open_store
from grader.store.load_grades import GradeLoader
from grader.submission.reading import Submission
from grader.submission.source import Source
from grader.term import marks, rubrics
from grader.term.marking_log import undo_marking

from ..support import slow

DUE = datetime(2027, 3, 1, tzinfo=timezone.utc)
AUTHOR = Author("a marker")
STUDENTS = range(3)
# level1 is automatic. level2 has 60 automatic points, and a question of 4 points for the other 40.
AUTOMATIC = {"level1": 100, "level2": 60}
RUBRICS = [("level1", ""), ("level2", ""), ("level2", "Why")]


def total_of(mark):
    return mark["own"] + sum(mark["items"].values())


class Model:
    """The manual's rules. A mark's place is its student, level, question and attempt."""

    def __init__(self, keep):
        self.keep = keep
        # By a student and a level: each attempt's automatic score, and whether it is late.
        self.attempts = {(student, level): [] for student in STUDENTS for level in AUTOMATIC}
        # The items' points by their ids, the marks as staff see them, and as students do.
        self.state = {"item": {}, "mark": {}, "released": {}}
        # By its place, the time and the points of the last line of adjustments.csv.
        self.lines = {}

    def points(self, view, place):
        mark = self.state[view].get(place)
        line = self.lines.get(place)
        if line and (not mark or line[0] > self.state["mark"][place]["time"]):
            return Fraction(line[1])
        if not mark:
            return None
        if place[2]:
            return Fraction(max(0, min(total_of(mark), 4)))
        now = self.attempts[place[:2]][place[3]][0]
        with_credit = min(min(now, mark["automatic"]) + total_of(mark), AUTOMATIC[place[1]])
        return Fraction(max(now, with_credit) - now)

    def grade(self, view, student, level):
        """Return the score, or None while the question waits for a mark."""
        rows = []
        for number, (score, is_late) in enumerate(self.attempts[student, level]):
            score += self.points(view, (student, level, "", number)) or 0
            why = self.points(view, (student, level, "Why", number))
            if level == "level1" or why is not None:
                rows.append((score + 10 * (why or 0)) * (Fraction(3, 4) if is_late else 1))
        if not rows:
            return None if self.attempts[student, level] else 0
        return float(max(rows) if self.keep == "best" else rows[-1])


class History:
    """Does each thing both to a real store and to the model."""

    def __init__(self, store, seed):
        self.store = store
        self.random = random.Random(seed)
        self.model = Model(keep=("best", "latest")[seed % 2])
        self.time = 0
        self.attempts = {key: [] for key in self.model.attempts}
        self.csv = "student_id,level,score,question,answer,comment\n"
        # Each change's id, with the model's state before and after it.
        self.changes = []
        self.assignment = Assignment(
            0,
            "week",
            Policy(due=DUE, late_penalty=25, keep=self.model.keep),
            list(AUTOMATIC),
            level_versions={"level1": 1, "level2": 2},
            questions={"level2": {"Why": 4}},
        )
        store.save_assignment(self.assignment)
        for number in STUDENTS:
            store.students.add(Person(f"100{number}", f"Student {'ABC'[number]}"), "enrolled")
        self.students = store.students.everyone()
        self.loader = GradeLoader(store, [self.assignment])

    def _save_result(self, level, files_hash):
        score = self.random.choice([0, 0, 15, 40, AUTOMATIC[level]])
        summary = Summary("passed" if score == AUTOMATIC[level] else "failed", score)
        if level == "level2":
            summary.questions = (WaitingQuestion("Why", 4, 40),)
            summary.writing = files_hash
        self.store.results.save(self.assignment.level_versions[level], files_hash, summary, b"")
        return score

    def _some_attempt(self, student, level):
        count = len(self.attempts[student, level])
        return self.random.choice([count - 1, self.random.randrange(count)]) if count else None

    def hand_in(self):
        student, level = key = self.random.choice(list(self.attempts))
        submission = Submission([Source("answer.py", f"x = {self.time}")])
        is_late = self.time > 25
        attempt = Attempt("", level, "answer.py", "name", origin=SERVER_ORIGIN, assignment=1)
        attempt.files_hash = attempt.normalized_hash = submission.fingerprint
        attempt.time = DUE + timedelta(minutes=self.time - 25)
        self.store.attempts.add_files(level, submission)
        self.store.attempts.add(attempt, student=self.students[student].id)
        self.attempts[key].append(attempt)
        self.model.attempts[key].append((self._save_result(level, attempt.files_hash), is_late))

    def regrade(self):
        self._regrade(self.random.choice(list(self.attempts)))

    def _regrade(self, key):
        for number, attempt in enumerate(self.attempts[key]):
            is_late = self.model.attempts[key][number][1]
            self.model.attempts[key][number] = (
                self._save_result(key[1], attempt.files_hash),
                is_late,
            )

    def write_line(self):
        student = self.random.choice(STUDENTS)
        number = self._some_attempt(student, "level2")
        if number is not None:
            points = self.random.randint(0, 4)
            name = "w" + self.attempts[student, "level2"][number].files_hash[:8]
            self.csv += f"100{student},level2,{points},Why,{name},At {self.time}\n"
            (self.store.folder / "adjustments.csv").write_text(self.csv)
            apply_adjustments(self.store, read_folder_adjustments(self.store), None)
            self.model.lines[student, "level2", "Why", number] = self.time, points

    def mark(self):
        level, question = self.random.choice(RUBRICS)
        rubric = self.store.rubrics.items(level, question).values()
        items = tuple(item for item in rubric if self.random.random() < 0.6)
        details = MarkDetails(items, own_points=self.random.choice([0, 1, 3, 30, 70]))
        given = []
        for student in self.random.sample(STUDENTS, self.random.randint(1, 3)):
            number = self._some_attempt(student, level)
            if number is not None:
                given.append(
                    (self._mark_in_model((student, level, question, number), details), details)
                )
        return given and marks.give_marks(self.store, self.assignment, given, "", AUTHOR)

    def _answer_at(self, place):
        student, level, question, number = place
        grades = self.loader.grades(self.students[student])
        part = Part("", question) if question else FAILING
        return answer_of(grades, level, part, self.attempts[student, level][number].number)

    def _mark_in_model(self, place, details):
        """Return the answer that is to get the same mark in the store."""
        state = self.model.state
        old = state["mark"].get(place)
        line = self.model.lines.get(place)
        if line and old and line[0] > old["time"]:
            state["released"].pop(place, None)
        now = self.model.attempts[place[:2]][place[3]][0]
        new = {
            "time": self.time,
            "own": details.own_points,
            "items": {item.id: state["item"][item.id] for item in details.items},
            "automatic": now,
        }
        if old and total_of(new) <= total_of(old):
            new["automatic"] = old["automatic"]
        elif old:
            new["automatic"] = now - max(0, min(total_of(old), now - old["automatic"]))
        state["mark"][place] = new
        return self._answer_at(place)

    def save_again_after_regrade(self):
        """The credit changes by the points that the marker adds or takes off, and by no more."""
        places = [place for place in self.model.state["mark"] if not place[2]]
        if not places:
            return None
        place = self.random.choice(places)
        self._regrade(place[:2])
        old = self._answer_at(place).mark
        step = self.random.choice([0, 0, 5, -5])
        details = replace(old.details, own_points=old.details.own_points + step)
        is_in_range = 0 <= total_of(self.model.state["mark"][place]) <= old.points
        answer = self._mark_in_model(place, details)
        change = marks.give_marks(self.store, self.assignment, [(answer, details)], "More", AUTHOR)
        if is_in_range or not step:
            assert self._answer_at(place).mark.earned == max(
                0, min(old.earned + step, answer.out_of)
            )
        return change

    def edit_rubric(self):
        level, question = self.random.choice(RUBRICS)
        old = self.random.choice([None, *self.store.rubrics.items(level, question).values()])
        item_id = old.id if old else self.store.rubrics.new_item_id(level, question)
        new = RubricItem(item_id, f"Item {self.time}", self.random.choice([-20, -1, 2, 25, 50]))
        if old and self.random.random() < 0.3:
            new = None
        state = self.model.state
        users = [mark["items"] for mark in state["mark"].values() if item_id in mark["items"]]
        for points_by_id in [state["item"], *users]:
            points_by_id.pop(item_id, None)
            points_by_id.update({item_id: new.points} if new else {})
        if not old:
            return rubrics.add_item(self.store, level, question, new, AUTHOR)
        change = rubrics.change_item(self.store, level, question, old, new, AUTHOR)
        assert f"Marks changed: {len(users)}." in str(self.store.changes.find(change).summary)
        return change

    def release(self):
        level = self.random.choice(list(AUTOMATIC))
        state = self.model.state
        for place, mark in state["mark"].items():
            if place[1] == level:
                state["released"][place] = deepcopy(mark)
        try:
            return marks.release_marks(self.store, level, AUTHOR)
        except GraderError:
            return None

    def undo(self):
        """An undo puts back just what its change altered. It may be refused, but not the latest."""
        if not self.changes:
            return None
        chosen = self.random.choice([self.changes[-1], self.random.choice(self.changes)])
        change, before, after = chosen
        try:
            with self.store.transaction():
                opposite = undo_marking(self.store, self.store.changes.find(change), AUTHOR)
        except GraderError:
            assert chosen is not self.changes[-1]
            return None
        self.changes.remove(chosen)
        for name, table in self.model.state.items():
            for key in before[name].keys() | after[name].keys():
                if before[name].get(key) != after[name].get(key):
                    table.pop(key, None)
                    table.update({key: deepcopy(before[name][key])} if key in before[name] else {})
        return opposite

    def step(self):
        self.time += 1
        acts = [self.hand_in, self.mark, self.edit_rubric, self.release, self.undo]
        acts += [self.write_line, self.regrade, self.save_again_after_regrade]
        [act] = self.random.choices(acts, [5, 6, 4, 2, 3, 2, 1, 2])
        before = deepcopy(self.model.state)
        change = act()
        if change:
            self.changes.append((change, before, deepcopy(self.model.state)))
        return act.__name__

    def check(self, act):
        for mark in self.model.state["mark"].values():
            assert mark["items"].items() <= self.model.state["item"].items(), (self.time, act)
        for number, student in enumerate(self.students):
            views = {
                "mark": self.loader.grades(student),
                "released": released_grades(self.loader.records(student), [self.assignment]),
            }
            for view, grades in views.items():
                for level, grade in grades.marks.items():
                    where = (self.time, act, view, number, level)
                    assert grade.score == self.model.grade(view, number, level), where
                scores = [score for score, _is_late in self.model.attempts[number, "level1"]]
                assert 100 in scores or not grades.marks["level1"].counts_as_passed


@slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("MARKING_SEEDS", "12"))))
def test_grades_follow_the_model(tmp_path, seed):
    with open_store(tmp_path, create=True) as store:
        history = History(store, seed)
        for _step in range(80):
            history.check(history.step())
