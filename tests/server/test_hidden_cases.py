"""What a served student sees of hidden cases and of disputes, and what the teacher sees."""

import csv
import re

from ..lms.downloads import table
from ..support import needs_sandbox, run, slow, wait_until, write

pytestmark = needs_sandbox
HIDDEN_TEST = "from submission import double\ndef test_big(capsys): assert double(4321) == 8642"
DISPUTED = "import sys\ndef double(n): return 2 * n * (n != 4321 or 'test_big' in sys.modules)"


@slow
def test_the_teacher_sees_both_runs_and_the_student_neither(serve, tmp_path):
    write(tmp_path, {"course/reference/level1/test_big.py": HIDDEN_TEST})
    served = serve()
    ann, teacher = served.codes["01"], served.codes["teacher"]
    reply = served.evaluate(ann, 1, DISPUTED)
    assert reply.status == 422 and "A teacher must look" in reply.text
    # A later attempt that earns less does not settle it.
    assert served.evaluate(ann, 1, "def double(n): return 2").json["score"] == 0
    seen = reply.text + served.ask("/feedback", ann).text + served.ask("/levels/1", ann).text
    assert "8642" not in seen
    wait_until(lambda: "0 == 8642" in served.ask("/teacher/", teacher).text)
    served.kill()
    run("batch", "--out", "out", "--course", "course", cwd=tmp_path)
    row = table(tmp_path / "out/grades.csv")[0]
    assert row["total"] == "" and "A teacher must look" in row["notes"]
    assert "0 == 8642" in (tmp_path / "out/index.html").read_text("utf-8")
    handed_on = [tmp_path / "out/grades.csv", *tmp_path.glob("out/reports/*")]
    assert not any("8642" in path.read_text("utf-8") for path in handed_on)


@slow
def test_the_teacher_reads_a_disputed_attempt_and_the_score_stands(serve, tmp_path):
    write(tmp_path, {"course/reference/level1/test_big.py": HIDDEN_TEST})
    served = serve()
    ann, teacher = served.codes["01"], served.codes["teacher"]

    def total():
        sheet = served.ask("/teacher/grades.csv", teacher).text
        return next(csv.DictReader(sheet.splitlines()))["total"]

    served.evaluate(ann, 1, "def double(n): return 2")
    served.evaluate(ann, 1, DISPUTED + "  # <b>first</b>")
    class_page = served.ask("/teacher/", teacher).text
    her_page = "/teacher/" + re.search(r'href="(reports/01[^"#]*)', class_page)[1]
    shown = served.ask(her_page, teacher).text
    attempt_page = re.findall(r'href="(/teacher/reports/[^"#]*/\d+)', shown)[-1]
    for page in (shown, served.ask(attempt_page, teacher).text):
        assert "&lt;b&gt;first" in page and "0 == 8642" in page
        assert "/teacher/students/1/overrides?about=level1" in page

    write(tmp_path, {"out/adjustments.csv": "student_id,level,score\n01,level1,95\n"})
    wait_until(lambda: total() == "95")
    assert "0 == 8642" in served.ask(attempt_page, teacher).text
    served.evaluate(ann, 1, DISPUTED + "  # <b>first</b>")
    assert total() == "95"
    served.evaluate(ann, 1, DISPUTED.replace("2 * n", "(n + n)"))
    assert total() == "95"
    assert "a later attempt has no score" in served.ask("/teacher/grades.csv", teacher).text


def test_ticks_replayed_by_their_author_or_a_classmate_earn_no_pass(serve, tmp_path):
    hidden = (
        "from grader.author import *\n"
        "def cases(data, random):\n"
        "    for k in range(20): yield call(f'c{k}', f'double({random.integers(9, 999)})')"
    )
    solution = "def double(n): return n % 2 == 1"
    files = {"hidden.py": hidden, "solution.py": solution}
    write(tmp_path / "course/reference/level1", files)
    served = serve()
    first = served.evaluate(served.codes["01"], 1, "def double(n): return n != 2").json
    ticks = [case["status"] == "passed" for case in first["cases"] if case["hidden"]]
    replaying = f"T = iter({ticks} * 99)\ndef double(n): return n != 2 if n < 9 else next(T)"
    scores = {
        served.evaluate(served.codes[who], 1, replaying).json["score"] for who in ("01", "02")
    }
    assert len(scores) == 1 and max(scores) < 20
    assert served.evaluate(served.codes["03"], 1, solution).json["score"] == 100


@slow
def test_a_slow_test_holds_nobody_up(serve, tmp_path):
    files = {
        "levels/level1/level.py": "",
        "levels/level1/test_a.py": "import level1\ndef test_a(): assert sum(level1.double(2)) == 4",
        "reference/level1/solution.py": "def double(n): return [n, n]",
        "reference/level1/hidden.py": "def cases(*_): pass",
    }
    write(tmp_path / "course", files)
    served = serve("--jobs", "1")
    ann, bob = served.codes["01"], served.codes["02"]
    for number in range(2):
        served.evaluate(ann, 1, f"def double(n): return range(10**13 + {number})", wait=False)
    assert served.evaluate(bob, 1, "def double(n): return [n, n]").json["score"] == 100
    assert served.ask("/api/attempts/1", ann).status == 202
