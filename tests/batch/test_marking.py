"""Marking a class's written answers, through `batch` and adjustments.csv."""

import csv
import zipfile

from ..lms.downloads import batch, table
from ..support import needs_sandbox, run, slow, write

pytestmark = needs_sandbox

LEVEL = "from grader.author import *\nQUESTIONS = [Question('Why', {}), Question('How', 1)]\n"
STUB = "# *** begin ***\n# *** end ***\n"


def answer(text):
    return STUB.replace("\n", f"\n# {text}\n", 1)


@slow
def test_a_class_is_marked_and_the_marks_stay_with_their_work(tmp_path):
    files = {
        "course/levels/essay/level.py": LEVEL.format(3),
        "course/levels/essay/task.md": "# Essay",
        "course/levels/essay/stub.py": STUB,
        "course/reference/essay/solution.py": answer("A model answer"),
        "class/1001-Ann/essay.py": answer("First thoughts"),
        "class/1002-Bob/essay.py": answer("Because"),
        "class/1003-Cy/essay.py": STUB,
    }
    write(tmp_path, files)
    out = tmp_path / "out"
    done = run("batch", "class", "--out", "out", "--course", "course", cwd=tmp_path)
    assert "4 answers wait for a mark" in done.stdout and "Ann" not in done.stdout
    rows = table(out / "grades.csv")
    assert [row["total"] for row in rows] == ["", "", "0"] and "Why, How" in rows[0]["notes"]
    done = run("export", "out", "--to", "canvas", cwd=tmp_path)
    assert "4 answers wait" in done.stderr and "Ann" not in done.stderr
    assert [row["Student"] for row in table(out / "canvas.csv")][1:] == ["Cy"]

    # Bob's lines are pasted with their header. Ann's are typed, as her new work comes in.
    lines = table(out / "to_mark.csv")
    assert "Because" in (out / lines[2]["report"]).read_text()
    with open(out / "adjustments.csv", "a", newline="") as file:
        writer = csv.DictWriter(file, list(lines[0]))
        writer.writeheader()
        writer.writerows([lines[0], lines[2] | {"score": 3}, lines[3] | {"score": 2}])
        file.write("1001,essay,,1.5,Too short,,Why\n1001,essay,,1,,,Hwo\n")
    write(tmp_path, {"class/1001-Ann/essay.py": answer("Second thoughts")})
    done = run("batch", "class", "--out", "out", cwd=tmp_path)
    assert "line 5, was not applied: a mark for How must be from 0 to 1" in done.stdout
    assert "line 7, was not applied: essay has no question Hwo" in done.stdout
    assert "Its questions are: Why, How" in done.stdout

    text = (out / "adjustments.csv").read_text("utf-8")
    text = text.replace("Hwo", "How").replace("essay,,2,", "essay,,1,")
    write(out, {"adjustments.csv": text})
    rows = batch(tmp_path)
    assert [row["total"] for row in rows.values()] == ["62.5", "100", "0"]
    report = (out / "reports/1001-Ann.html").read_text()
    assert "First thoughts" in report and "marked 1.5 out of 3" in report and "Too short" in report
    assert "Second thoughts" in (out / table(out / "to_mark.csv")[0]["report"]).read_text()

    write(tmp_path, {"course/levels/essay/level.py": LEVEL.format(5), "out/to_mark.csv": "Mine"})
    done = run("batch", "class", "--out", "out", cwd=tmp_path)
    assert done.stdout.count("the mark is out of 3, but Why now has 5 points") == 2
    assert [row["total"] for row in table(out / "grades.csv")] == ["", "", "0"]
    assert (out / "to_mark.csv").read_text() == "Mine"

    with open(out / "adjustments.csv", "a") as file:
        file.write("1002,essay,,4,,,Why\n")
    done = run("batch", "class", "--out", "out", cwd=tmp_path)
    assert done.stdout.count("Give the mark again") == 1 and "line 6, was not" in done.stdout


def test_a_file_for_another_assignment_is_reported_only_while_work_is_missing(tmp_path):
    files = {}
    for name in ("essay", "poem"):
        files |= {
            f"course/levels/{name}/level.py": LEVEL.format(3),
            f"course/levels/{name}/task.md": "# Write",
            f"course/levels/{name}/stub.py": STUB,
            f"course/reference/{name}/solution.py": answer("A model answer"),
            f"class/1001-Ann/{name}.py": answer(name),
        }
    write(tmp_path, files)
    for week, level in [("week1", "essay"), ("week2", "poem")]:
        run("assign", week, "--out", "out", "--course", "course", "--level", level, cwd=tmp_path)
    [row] = batch(tmp_path, "--assignment", "week1", expect=1).values()
    assert "it answers poem, which is not in the assignment that it was" in row["notes"]
    done = run("batch", "class", "--out", "out", "--assignment", "week2", cwd=tmp_path)
    assert "not graded" not in done.stdout + (tmp_path / "out/grades.csv").read_text("utf-8")


def test_a_groups_page_has_the_marks_that_its_members_share(tmp_path):
    files = {
        "course/levels/essay/level.py": LEVEL.format(3),
        "course/levels/essay/task.md": "# Essay",
        "course/levels/essay/stub.py": STUB,
        "course/reference/essay/solution.py": answer("A model answer"),
        "class/Team 1_701_assignsubmission_file/essay.py": answer("Ours"),
        "roster.csv": "id,name,group\n1001,Ann,Team 1\n1002,Bob,Team 1\n",
    }
    write(tmp_path, files)
    run(
        "batch",
        "class",
        "--out",
        "out",
        "--course",
        "course",
        "--roster",
        "roster.csv",
        cwd=tmp_path,
    )

    def page_after(*scores):
        lines = ["student_id,level,question,score,comment"]
        for student, score in zip((1001, 1002), scores, strict=True):
            lines += [f"{student},essay,Why,{score},Well put", f"{student},essay,How,1,"]
        write(tmp_path, {"out/adjustments.csv": "\n".join(lines)})
        run("export", "out", "--feedback", cwd=tmp_path)
        with zipfile.ZipFile(tmp_path / "out/feedback.zip") as pages:
            return pages.read(pages.namelist()[0]).decode()

    page = page_after(2, 2)
    assert "marked 2 out of 3" in page and "Well put" in page
    assert "Well put" not in page_after(2, 3)
