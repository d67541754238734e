"""The LMS's gradebook agrees with a model, after random histories of a class and of its LMS.

LMS_SEEDS=100-199 runs other seeds.
"""

import os
import random
from contextlib import suppress

import pytest

from ..support import needs_sandbox, slow, wait_until
from .linked_class import HALF_RIGHT, RIGHT, WRONG, LinkedClass, make_class
from .lms import Lms, needs_edx

FIRST_SEED, LAST_SEED = map(int, os.environ.get("LMS_SEEDS", "0-0").split("-"))
STEPS = 40
STUDENTS = ("ann", "bob", "cat")
LEVELS = (1, 2)
SOURCES = {0: WRONG, 50: HALF_RIGHT, 100: RIGHT}


class Model:
    """This says what docs/lms.md and docs/term.md promise, without any of the grader's code."""

    def __init__(self):
        # These three are by the student and the level.
        self.best_scores = {}
        self.set_scores = {}
        self.excused = set()
        self.is_withheld = False

    def grade(self, student):
        """Return the total that the LMS may have, and its full marks, or else None."""
        own = [(student, level) for level in LEVELS]
        counted = [key for key in own if key not in self.excused]
        has_work = any(key in self.best_scores or key in self.set_scores for key in own)
        if self.is_withheld or not counted or not has_work:
            return None
        scores = [self.set_scores.get(key, self.best_scores.get(key, 0)) for key in counted]
        return sum(scores), 100 * len(counted)

    def column(self, points):
        grades = {student: self.grade(student) for student in STUDENTS}
        return {
            student: round(grade[0] * points / grade[1], 5)
            for student, grade in grades.items()
            if grade
        }


class History:
    """Each step changes the class or the LMS, and the model with it."""

    def __init__(self, linked, seed):
        self.linked = linked
        self.lms = linked.lms
        self.codes = linked.codes
        self.random = random.Random(seed)
        self.model = Model()
        self.present = list(STUDENTS)
        self.lms_is_up = True
        self.points_by_link = {linked.week1: 200}
        # The id of the change that excused each student from a level.
        self.excusals = {}
        self.ever_publishable = set()

    def step(self):
        weights = {
            self.evaluate: 6,
            self.override: 6,
            self.excuse_or_undo: 3,
            self.withhold_or_publish: 3,
            self.stop_or_start_lms: 2,
            self.lose_replies: 1,
            self.kill_server: 0.5,
        }
        if self.lms_is_up:
            weights[self.leave_or_return] = 2
            weights[self.catch_up] = 2
        if self.lms_is_up and len(self.points_by_link) == 1:
            weights[self.add_link] = 1
        [action] = self.random.choices(list(weights), list(weights.values()))
        print(action.__name__, action() or "")  # pytest shows these if the test fails.
        self.check_arrivals()

    def check_arrivals(self):
        self.ever_publishable |= {(student, self.model.grade(student)) for student in STUDENTS}
        for score in self.lms.scores:
            if score["link"] in self.points_by_link and "scoreGiven" in score:
                grade = (score["scoreGiven"], score["scoreMaximum"])
                assert (score["userId"], grade) in self.ever_publishable

    def _student_and_level(self):
        return self.random.choice(self.present), self.random.choice(LEVELS)

    def evaluate(self):
        student, level = key = self._student_and_level()
        score = self.random.choice(list(SOURCES))
        self.linked.hand_in(student, SOURCES[score], level)
        self.model.best_scores[key] = max(score, self.model.best_scores.get(key, 0))
        return key, score

    def override(self):
        student, level = key = self._student_and_level()
        score = self.random.randint(1, 99)
        self.linked.override(student, f"level{level}", score=score)
        self.model.set_scores[key] = score
        return key, score

    def excuse_or_undo(self):
        student, level = key = self._student_and_level()
        if key in self.model.excused:
            self.linked.teacher.undo(self.excusals.pop(key))
        else:
            self.excusals[key] = self.linked.override(student, f"level{level}", excused="on")
        self.model.excused ^= {key}
        return key, key in self.model.excused

    def withhold_or_publish(self):
        if self.model.is_withheld:
            self.linked.publish()
        else:
            self.linked.withhold()
        self.model.is_withheld = not self.model.is_withheld
        return "withheld" if self.model.is_withheld else "published"

    def stop_or_start_lms(self):
        if self.lms_is_up:
            self.lms.stop()
        else:
            self.lms.start()
        self.lms_is_up = not self.lms_is_up
        return "up" if self.lms_is_up else "down"

    def lose_replies(self):
        self.lms.configure(lose_replies=self.random.randint(1, 2))

    def kill_server(self):
        self.linked.kill()
        self.linked.start()

    def leave_or_return(self):
        """At most one student is away at a time."""
        away = [student for student in STUDENTS if student not in self.present]
        student = self.random.choice(away or STUDENTS)
        code = self.codes[student]
        if away:
            self.linked.enrol(student)
            self.present.append(student)
        else:
            self.lms.remove_user(student)
            self.present.remove(student)
        self.linked.read_lms()
        wait_until(lambda: (self.linked.ask("/api/exams", code).status == 200) == bool(away))
        return student, "returns" if away else "leaves"

    def add_link(self):
        self.points_by_link[self.linked.add_link("week1", points=50)] = 50

    def catch_up(self):
        """Wait until the LMS has the grades of those who are in it."""

        def differences():
            found = []
            for link, points in self.points_by_link.items():
                held = self.linked.numbers(link)
                wanted = self.model.column(points)
                for student in self.present:
                    if held.get(student) != wanted.get(student):
                        found.append((link, student, held.get(student), wanted.get(student)))
            return found

        with suppress(AssertionError):  # The line below says more.
            wait_until(lambda: not differences(), 90)
        assert differences() == []

    def finish(self):
        if not self.lms_is_up:
            self.stop_or_start_lms()
        if len(self.present) < len(STUDENTS):
            self.leave_or_return()
        self.catch_up()
        self.linked.settle()
        self.check_arrivals()


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return make_class(tmp_path_factory.mktemp("class"))


@slow
@needs_edx
@needs_sandbox
@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_the_lms_ends_with_the_models_grades_and_never_had_others(template, tmp_path, seed):
    with Lms() as lms, LinkedClass(template, tmp_path, lms) as linked:
        history = History(linked, seed)
        for _step in range(STEPS):
            history.step()
        history.finish()
        for link, points in history.points_by_link.items():
            assert linked.numbers(link) == history.model.column(points)
