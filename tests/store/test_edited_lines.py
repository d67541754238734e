"""A line of adjustments.csv stays with the work that it was written for, however it is edited."""

import pytest

from grader.gradebook.people import Person
from grader.gradebook.records import SERVER_ORIGIN, Assignment, Attempt
from grader.store.apply_adjustments import apply_adjustments, read_folder_adjustments
from grader.store.database import open_store
from grader.term.assignments import AssignmentEditor


class Class:
    """One student, and the assignments w1 and w2."""

    def __init__(self, store):
        self.store = store
        self.has_draft = True
        store.save_assignment(Assignment(0, "w1", levels=["level1"]))
        store.save_assignment(Assignment(0, "w2", levels=["level2", "level3"]))
        self.student = store.students.add(Person("01", "Ann"), "enrolled")

    def attempt(self):
        attempt = Attempt("", "level2", "level2.py", "name", origin=SERVER_ORIGIN, assignment=2)
        self.store.attempts.add(attempt, student=self.student.id)
        return attempt

    def save(self, *lines):
        """Apply these lines, and return their overrides."""
        rows = ["id,level,change,comment,draft", *(f"01,{line}" for line in lines)]
        (self.store.folder / "adjustments.csv").write_text("\n".join(rows))
        lines = read_folder_adjustments(self.store)
        apply_adjustments(self.store, lines, lambda *_: self.has_draft and self.attempt())
        overrides = [stored.override for stored in self.store.overrides.in_force()]
        return sorted(overrides, key=lambda override: override.line)

    @property
    def warnings(self):
        return " ".join(map(str, self.store.settings().adjustment_warnings))


@pytest.fixture
def ours(tmp_path):
    with open_store(tmp_path, create=True) as store:
        yield Class(store)


@pytest.mark.parametrize(
    ("first", "saves", "anchors"),
    [
        ("level2,50,slip", [["levl2,50,slip"], ["level2,50,slip"]], [1]),
        ("level2,50,slip", [["level2,5,neat", "level2,45,slip"]], [2, 1]),
        ("level2,50,", [["level3,50,"], ["level2,50,"]], [1]),
        ("w2,35,slip", [["level2,35,slip"]], [1]),
        ("w2,35,slip", [["w2,5,neat", "level2,35,slip"]], [2, 1]),
        ("level2,50,slip", [[], ["level2,45,slip"]], [1]),
        ("level2,50,slip", [[], ["level2,50,neat"]], [2]),
    ],
)
def test_points_move_to_newer_work_only_under_another_comment(ours, first, saves, anchors):
    ours.attempt()
    ours.save(first)
    ours.attempt()
    for lines in saves:
        overrides = ours.save(*lines)
    assert [override.last_seen_attempt for override in overrides] == anchors


def test_a_line_that_is_put_back_counts_the_same_draft(ours):
    ours.save("level2,,Forgot,yes")
    ours.save()
    assert not ours.store.attempts.owned_by(ours.student.id, 1)
    overrides = ours.save("level2,,Forgot,yes", "level2,,Forgot again,yes")
    assert [override.draft_attempt for override in overrides] == [1, 2]
    assert ours.store.attempts.owned_by(ours.student.id, 1)


def test_a_line_that_found_no_draft_stays_refused_until_it_is_taken_out(ours):
    ours.has_draft = False
    ours.save("level2,,Forgot,yes")
    ours.has_draft = True
    for comment in ("Forgot", "Was ill"):
        ours.save(f"level2,,{comment},yes")
        assert "no saved draft" in ours.warnings and not ours.store.attempts.last_number()
    ours.save()
    assert ours.save("level2,,Was ill,yes")[0].draft_attempt and not ours.warnings


def test_an_assignment_that_is_made_again_has_its_lines_back(ours):
    assert ours.save("w1,5,")[0].names_assignment
    editor = AssignmentEditor(ours.store, course=None)
    editor.remove("w1")
    editor.save()
    ours.save("w1,5,")
    assert "has been removed" in ours.warnings
    editor.assignments.append(Assignment(0, "W1", levels=["level1"]))
    editor.save()
    assert ours.save("w1,5,")[0].assignment == editor.assignments[-1].id and not ours.warnings
