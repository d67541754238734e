"""A short term on a real server. It must go the same way wherever the grading is done."""

import csv
import shutil
from contextlib import nullcontext

from .. import faulty_lines
from ..server.managing import RIGHT, WRONG, Teacher
from ..server.markers import MarkingPage
from ..server.running import shown
from ..server.staff import text_of
from ..support import tiny_course, wait_until, write

SERVE = ("--out", "out", "--course", "course", "--roster", "roster.csv", "--level", "1")
LEVELS = ("level1", "level2", "level3")
# Each student's scores when the term is over.
FINAL_SCORES = {"01": ["0", "62.5", "100"], "02": ["100", "0", "100"], "03": ["100", "0", "0"]}
SMALLEST = "def largest(xs): return min(xs)"


def write_term(folder):
    """Level 1 is `largest(xs)`. Levels 2 and 3 are `double(n)`, and level 2 has a question."""
    course = tiny_course(folder / "course", settings="pass")
    for level in LEVELS[1:]:
        for part in ("levels", "reference"):
            shutil.copytree(course / part / "level1", course / part / level)
    declaration = (course / "levels/level2/level.py").read_text()
    files = {
        "levels/level1/level.py": faulty_lines.PUBLIC,
        "levels/level1/stub.py": faulty_lines.STUB,
        "reference/level1/solution.py": faulty_lines.STUB.replace("pass", "return max(xs)"),
        "reference/level1/hidden.py": faulty_lines.HIDDEN,
        "levels/level2/level.py": f"{declaration}\nQUESTIONS = [Question('Why', 12)]\n",
    }
    write(course, files)
    return write(folder, {"roster.csv": "id,name\n01,Ann\n02,Bob\n03,张三\n"})


def scores(teacher, levels=LEVELS):
    """Each student's scores, once none is unsettled."""
    found = {}

    def are_settled():
        text = teacher.bytes_of("/teacher/grades.csv").decode("utf-8-sig")
        for row in csv.DictReader(text.splitlines()):
            found[row["student_id"]] = [row[level] for level in levels]
        return all(map(all, found.values()))

    wait_until(are_settled, 200)
    return found


def play_term(served, mid_term=nullcontext):
    """Go through the term, and return the results that the students were given.

    The block of `mid_term()` hands in three answers, and does not wait for their verdicts.
    """
    teacher = Teacher(served)
    for fields in (
        {"name": "essay", "levels": "level2"},
        {"name": "final", "levels": "level3", "minutes": "60", "feedback": "public"},
    ):
        teacher.accept(teacher.post("/teacher/assignments/new", **fields))

    results = [_homework(served), *_written_answers(served, teacher, mid_term)]
    _corrected_course(served, teacher)
    results.append(_exam(served, teacher))
    assert scores(teacher) == FINAL_SCORES
    return results


def _homework(served):
    ann, bob = served.codes["01"], served.codes["02"]
    assert "你好 42" in shown(served, ann, "print('你好', 6 * 7)")
    assert served.evaluate(ann, 1, faulty_lines.RIGHT).json["score"] == 100
    verdict = served.evaluate(bob, 1, faulty_lines.FLIPPED)
    result = served.final_result(bob, verdict.headers["Location"])
    assert [finding["line"] for finding in result["findings"] if not finding["note"]] == [4]
    return result


def _written_answers(served, teacher, mid_term):
    answers = {"01": f"{RIGHT}  # Twice is a sum.", "02": WRONG, "03": "def double(n): return 0"}
    with mid_term():
        for student, answer in answers.items():
            assert served.evaluate(served.codes[student], 2, answer, wait=False).status < 300
    results = []
    for student in answers:
        results.append(served.final_result(served.codes[student], _newest_result(student)))

    page = MarkingPage.open(teacher, "/teacher/marking/level2")
    while page.address:
        page = page.save(points="6" if "Ann" in page.who else "0", comment="Read")
    teacher.change("/teacher/marking/level2/release")
    return results


def _newest_result(student):
    """The homework had the first two attempts."""
    return f"/api/attempts/{2 + int(student)}/result"


def _corrected_course(served, teacher):
    """An upload is graded. Then level 1 asks for the smallest number, and is graded again."""
    teacher.accept(teacher.put({"03-张三/level1.py": SMALLEST}))
    before = {"01": ["100"], "02": ["0"], "03": ["0"]}
    assert scores(teacher, ["level1"]) == before

    solution = faulty_lines.STUB.replace("pass", "return min(xs)")
    write(served.folder, {"course/reference/level1/solution.py": solution})
    preview = teacher.settled(teacher.post("/teacher/course/folder"))
    assert "level1 100 → 0" in text_of(preview) and "level1 0 → 100" in text_of(preview)
    assert scores(teacher, ["level1"]) == before
    teacher.confirm(preview)


def _exam(served, teacher):
    """Ann evaluates her answer. Bob only saves his, and it counts when he finishes."""
    ann, bob = served.codes["01"], served.codes["02"]
    assert served.evaluate(ann, 3, RIGHT).status == 403
    for code in (ann, bob):
        assert served.ask("/api/exams/3/start", code, {}).json["ends_at"]
    assert "42" in shown(served, ann, f"{RIGHT}\nprint(double(21))", level=3)
    result = served.evaluate(ann, 3, RIGHT).json
    assert result["status"] == "withheld"

    draft = "/api/levels/3/draft"
    version = served.ask(draft, bob).json["version"]
    served.ask(draft, bob, {"code": f"{RIGHT}  # Bob", "base": version}, "PUT")
    for code in (ann, bob):
        assert served.ask("/api/exams/3/finish", code, {}).status == 200
    teacher.accept(teacher.post("/teacher/assignments/3/publish"))
    return result
