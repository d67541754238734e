"""Compare the student's page, the teacher's page and the export with the model."""

import time

from .model import EXCUSED

SECONDS_TO_AGREE = 8


class Comparison:
    def __init__(self, term, product, codes):
        self.term = term
        self.product = product
        self.codes = codes

    def require_agreement(self):
        """Compare every view with the model. The server has a while to finish regrading."""
        give_up_at = time.monotonic() + SECONDS_TO_AGREE
        while True:
            try:
                self.compare_pages()
                break
            except AssertionError:
                if time.monotonic() > give_up_at:
                    raise
                time.sleep(0.05)
        for name in self.term.assignments:
            self.compare_export(name)

    def compare_pages(self):
        compare_table(self.term, "/teacher/grades.csv", self.product.downloaded_grades())
        if any(map(self.term.has_opened, self.term.assignments.values())):
            rows = self.product.teachers_page()
            compare_table(self.term, "The teacher's page", rows, only_opened=True)
        for person, code in self.codes.items():
            if person.enrolled:
                self.compare_students_pages(person, code)
            else:
                status = self.product.ask("/api/levels/level1/draft", code).status
                assert status == 401, f"{label(person)} was dropped, and gets {status}."

    def compare_students_pages(self, student, code):
        if not any(map(self.term.has_opened, self.term.assignments.values())):
            assert self.product.ask("/feedback", code).status == 302, "Nothing has opened yet."
            return
        owner, scores = self.product.students_page(code)
        assert owner == label(student), f"The code of {label(student)} signs in as {owner}."
        grades = self.term.grades(student, for_student=True)
        grades = {
            name: score for name, score in grades.items() if name not in self.term.assignments
        }
        assert set(scores) == set(grades), f"The page of {owner} has {scores}, not {grades}."
        compare_scores(f"The page of {owner}", scores, grades)

        for level in self.term.published:
            self.compare_level(student, code, level)

    def compare_level(self, student, code, level):
        draft = self.product.ask(f"/api/levels/{level}/draft", code)
        expected = 200 if self.term.is_readable(student, level) else 403
        assert draft.status == expected, f"{label(student)} gets {draft.status} for {level}."
        if draft.status == 200:
            if level in student.drafts:
                assert draft.json["code"] == student.drafts[level], draft.text
            if student is self.term.students[0]:
                prose = self.term.published[level].prose
                page = self.product.page(f"/levels/{level}", code)
                assert f"{prose}." in page, f"The task of {level} does not say {prose}."

    def compare_export(self, name):
        rows = self.product.exported(name)
        for student in self.term.students:
            row = rows.pop(label(student), {})
            expected = {name: self.term.grades(student)[name]}
            # An excused student has no row, or no number.
            if expected[name] == EXCUSED and not row.get(name):
                continue
            assignment = self.term.assignments[name]
            if expected[name] != EXCUSED and self.term.awaits_work(student, assignment):
                assert not row, f"{label(student)} still has time, but the export has {row}."
                continue
            compare_scores(f"The export, {label(student)}", row, expected)
        assert not rows, f"The export also lists {list(rows)}."


def compare_table(term, view, rows, *, only_opened=False):
    expected = {label(one): term.grades(one, for_student=only_opened) for one in term.students}
    assert set(rows) == set(expected), f"{view} lists {list(rows)}, not {list(expected)}."
    for student, grades in expected.items():
        names = [name for name in term.assignments if name in grades]
        if len(names) == 1:  # Its column would only repeat the total.
            del grades[names[0]]
        compare_scores(f"{view}, {student}", rows[student], grades)


def compare_scores(view, shown, expected):
    for column, score in expected.items():
        is_same = is_same_score(shown.get(column), score)
        assert is_same, f"{view}: {column} should be {score}. It has {shown}."


def is_same_score(text, score):
    """A sum may differ by a hundredth or two, by where it is rounded."""
    if score == EXCUSED:
        return text in (EXCUSED, "excused")
    try:
        return abs(float(text) - score) < 0.035
    except (TypeError, ValueError):
        return False


def label(person):
    return f"{person.id} {person.name}"
