"""The server's kept gradebooks agree with ones that are worked out anew, after any change."""

import random
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest

from grader.gradebook.people import Person
from grader.gradebook.records import (
    SERVER_ORIGIN,
    AbsenceDoubt,
    Assignment,
    Attempt,
    Override,
    Policy,
    Submitter,
    Summary,
)
from grader.gradebook.spreadsheets import grades_table
from grader.server.board import kept_grades
from grader.server.board.class_view import ClassView
from grader.server.shared_store import open_connections
from grader.store.database import open_store
from grader.store.load_grades import GradeLoader
from grader.store.override_table import PAGE_SOURCE
from grader.submission.reading import Submission
from grader.submission.source import Source

START = datetime(2026, 3, 1, tzinfo=timezone.utc)


class Term:
    """Changes a real store in each way that can move a grade, and has a view of it."""

    def __init__(self, store, connections, seed):
        self.store, self.rng = store, random.Random(seed)
        for week in "ab":
            versions = {f"{week}{n}": store.results.level_version(f"{week}{n}") for n in (1, 2)}
            store.save_assignment(
                Assignment(0, week, levels=list(versions), level_versions=versions)
            )
        for _student in range(4):
            self.enrol()
        self.connections, self.adjustments_problem = connections, ""
        self.view = ClassView(self, None)
        self.files = []

    @property
    def state(self):
        return SimpleNamespace(revision=self.store.revision(), assignments=self.store.assignments())

    def pick(self):
        assignment = self.rng.choice(self.store.assignments())
        student = self.rng.choice(self.store.students.everyone())
        return student, assignment, self.rng.choice(assignment.levels)

    def enrol(self):
        number = str(len(self.store.students.everyone()))
        self.store.students.add(Person(number, f"Name {number}"), "enrolled")

    def rename_or_drop(self):
        student, _assignment, _level = self.pick()
        person = Person(student.person.id, self.rng.choice(["Ann", "Bob", "Cy"]))
        enrolment = self.rng.choice(["enrolled", "enrolled", "dropped", "unlisted"])
        self.store.students.update(student, person, enrolment)

    def attempt(self, *, is_download=False):
        student, assignment, level = self.pick()
        submission = Submission([Source("a.py", f"x = {self.rng.random()}")])
        self.store.attempts.add_files(level, submission)
        self.files.append((assignment.level_versions[level], submission.fingerprint))
        attempt = Attempt("", level, "a.py", "name", submission.fingerprint, submission.fingerprint)
        attempt.assignment = assignment.id
        attempt.time = START + timedelta(days=self.rng.randrange(9))
        if is_download:
            left_out = {"x.doc": str(self.rng.randrange(3))}
            submitter = Submitter(Person(self.rng.choice("pq"), ""), left_out)
            submitter.assignment = assignment.id
            self.store.students.save_submitter(submitter, "download")
            attempt.submitter_key = submitter.key
            self.store.attempts.add(attempt)
        else:
            attempt.origin = SERVER_ORIGIN
            self.store.attempts.add(attempt, student=student.id)
        if self.rng.random() < 0.9:
            self.grade(self.files[-1])

    def download(self):
        self.attempt(is_download=True)

    def give_download(self):
        student, assignment, _level = self.pick()
        for submitter in self.store.students.submitters(assignment.id)[:1]:
            self.store.students.set_owners(assignment.id, submitter.key, [student.id])

    def grade(self, files=None):
        if self.files:
            summary = Summary(status="failed", score=self.rng.randrange(100))
            self.store.results.save(*(files or self.rng.choice(self.files)), summary, b"")

    def withdraw_or_restore(self):
        attempts = self.store.attempts
        change = self.rng.choice([attempts.withdraw, attempts.restore, attempts.stop])
        change(self.rng.randint(0, attempts.last_number()))

    def override(self):
        student, assignment, level = self.pick()
        effect = self.rng.choice([{"score": 7}, {"change": -3}, {"is_excused": True}])
        override = Override(assignment.id, self.rng.choice([level, ""]), **effect)
        self.store.overrides.add(student.id, override, source=PAGE_SOURCE, author="")

    def remove_override(self):
        for stored in self.store.overrides.in_force()[:1]:
            self.store.overrides.remove(stored)

    def doubt(self):
        student, assignment, level = self.pick()
        doubt = AbsenceDoubt(assignment.id, level, "whose?", is_a_warning=True)
        self.store.students.set_doubts(assignment.id, {student.id: [doubt]})

    def change_policy(self):
        _student, assignment, _level = self.pick()
        due = START + timedelta(days=self.rng.randrange(9))
        assignment.policy = Policy(due=due, daily_penalty=self.rng.choice([5, 20]))
        self.store.save_assignment(assignment)


@pytest.fixture
def term(tmp_path, request):
    with open_store(tmp_path, create=True) as store, open_connections(store) as connections:
        yield Term(store, connections, getattr(request, "param", 0))


@pytest.mark.parametrize("term", range(4), indirect=True)
def test_kept_gradebooks_agree_with_new_ones(term):
    changes = [term.attempt] * 4 + [term.download, term.give_download, term.grade, term.doubt]
    changes += [term.withdraw_or_restore, term.override, term.remove_override]
    changes += [term.change_policy, term.enrol, term.rename_or_drop]
    for _step in range(120):
        term.rng.choice(changes)()
        assignments = term.rng.sample(term.store.assignments(), term.rng.choice([1, 2]))
        kept = term.view.gradebook_of(assignments)
        new = GradeLoader(term.store, assignments).gradebook()
        assert (grades_table(kept), kept.advice) == (grades_table(new), new.advice)


def test_a_change_redoes_only_what_it_touches(term, monkeypatch):
    redone = []
    grade_student = kept_grades.grade_student

    def note_and_grade(records, assignments):
        redone.extend((records.student.id, assignment.id) for assignment in assignments)
        return grade_student(records, assignments)

    monkeypatch.setattr(kept_grades, "grade_student", note_and_grade)
    term.view.gradebook()
    for change, count in [
        (lambda: term.store.assistants.add("Tao"), 0),
        (term.attempt, 1),
        (term.override, 1),
        (term.change_policy, 4),
        (term.enrol, 2),
    ]:
        redone.clear()
        change()
        term.view.gradebook()
        assert len(redone) == count


def test_work_that_is_out_of_time_is_not_passed_off_as_done(term):
    assignments = term.store.assignments()
    for _student in range(20):
        term.enrol()
    with pytest.raises(kept_grades.OutOfTime):
        term.view.gradebook_of(assignments, deadline=0)
    before = grades_table(term.view.gradebook())

    # A few changes are always taken in, or a busy class would never have its page.
    term.override()
    assert grades_table(term.view.gradebook_of(assignments, deadline=0)) != before
