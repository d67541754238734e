"""Marking by hand on the server: rubrics, groups, two markers at once, and release."""

import csv
import json
import re
import zipfile

import pytest

from grader.server.notebook_markdown import answers_as_html

from ..lms.downloads import table
from ..support import needs_sandbox, run, slow, write
from .markers import MarkingPage
from .staff import Staff, text_of

pytestmark = needs_sandbox

LEVEL = "/teacher/marking/level1"
HIDDEN = {"Cookie": "hide-names=1"}
SQUARE = "def double(n):\n    twice = n * n\n    return twice + 1\n"
SQUARE_TOO = "def double(n):\n    # Mine\n    twice = n ** 2\n    return twice + 1\n"
TRIPLE = "def double(n):\n    return 3 * n\n"
RIGHT = "def double(n):\n    return 2 * n\n"


def scores(teacher):
    text = teacher.get("/teacher/grades.csv").text.removeprefix("\ufeff")
    return [row["level1"] for row in csv.DictReader(text.splitlines())]


def hand_in(served, *sources):
    for student, source in zip(("01", "02", "03"), sources, strict=False):
        assert served.evaluate(served.codes[student], 1, source).status == 200


def seen_by(served, student):
    """All that a student's pages say about the level."""
    code = served.codes[student]
    paths = ["/feedback", "/assignments", "/levels/level1", "/api/levels/level1/progress"]
    history = served.ask("/api/levels/level1/history", code, {"code": ""})
    pages = [served.ask(path, code) for path in [*paths, f"/api/attempts/{int(student)}"]]
    return " ".join(text_of(page) for page in [*pages, history])


@slow
def test_a_group_is_marked_once_and_its_students_see_that_after_release(serve):
    served = serve()
    teacher = Staff(served)
    tao = teacher.add_assistant("Tao")
    hand_in(served, SQUARE, SQUARE_TOO, TRIPLE)
    served.final_result(served.codes["01"], "/api/attempts/1/result")
    before = seen_by(served, "01")
    assert "0 of 3 marked" in text_of(tao.get("/teacher/marking"))

    page = MarkingPage.open(tao, LEVEL)
    assert len(page.members) == 1 and "n * n" in page.text and "n ** 2" in page.text
    marked = page.address
    shift = "Bob" in page.who
    lines = {f"line_0_{2 + shift}": "A <i>square", f"line_0_{3 + shift}": "Why add one?"}
    page = page.add_item("Has the idea", "37").save(points="4.5", comment="Keep going", **lines)
    assert "张三" in page.who and "Answers: 2" in page.text
    assert scores(teacher) == ["41.5", "41.5", "0"]
    assert seen_by(served, "01") == before
    assert "Why add one?" in tao.get("/teacher/reports/02-Bob-Birch.html").text
    assert "Marks that are not released: 2" in teacher.get("/teacher/").text

    assert tao.post(f"{LEVEL}/release").status == 403
    teacher.change(f"{LEVEL}/release")
    reports = [served.ask("/feedback", served.codes[one]).text for one in ("01", "02")]
    for report in reports:
        assert "Has the idea" in report and "Keep going" in report and "41.5" in report
        assert re.search(r"twice \+ .*?</div><p[^>]*>Why add one\?", report)
    assert ["A &lt;i&gt;square" in report for report in reports] == [not shift, shift]
    verdict = served.ask("/api/attempts/1", served.codes["01"]).json
    assert "Partial credit: 41.5" in verdict["html"] and "Why add one?" in verdict["html"]
    released = seen_by(served, "01")
    assert "Your grade for this level is 41.5" in released

    page = MarkingPage.open(tao, marked)
    assert page.fields["comment"] == "Keep going" and len(page.members) == 1
    page = page.save(do="change 1", points_1="200", text_1="Nearly there")
    assert "Marks changed: 2" in page.text and scores(teacher) == ["100", "100", "0"]
    assert seen_by(served, "01") == released
    release = teacher.change(f"{LEVEL}/release")
    assert "Nearly there" in seen_by(served, "01") and "0 of 1 passed" in seen_by(served, "01")

    assert tao.post(f"/teacher/changes/{release}/undo").status == 403
    refused = tao.post(f"/teacher/marking/changes/{page.change}/undo")
    assert refused.status == 409 and "changed or released later" in refused.text
    teacher.undo(release)
    tao.change(f"/teacher/marking/changes/{page.change}/undo")
    assert scores(teacher) == ["41.5", "41.5", "0"] and seen_by(served, "01") == released


def test_two_markers_get_different_answers_and_never_overwrite_each_other(serve):
    served = serve()
    teacher = Staff(served)
    tao = teacher.add_assistant("Tao")
    hand_in(served, SQUARE, SQUARE_TOO, TRIPLE)
    first = MarkingPage.open(teacher, LEVEL).add_item("Close", "10")
    second = MarkingPage.open(tao, LEVEL)
    assert first.members and "张三" in second.who
    assert MarkingPage.open(teacher, LEVEL).address == first.address
    assert not MarkingPage.open(teacher.add_assistant("Uma"), LEVEL).address

    same = MarkingPage.open(teacher, second.address)
    assert "Another marker is reading this answer: Tao" in same.text
    second.save(points="20", comment="By Tao")
    same = same.add_item("Far", "1")  # That must not make the page forget which mark it showed.
    refused = same.post(points="30", comment="By me", line_0_2="Three?")
    assert refused.status == 422 and "By Tao" in refused.text and scores(teacher)[2] == "20"
    assert [refused.fields[name] for name in ("comment", "line-0-2")] == ["By me", "Three?"]
    refused.save()
    assert scores(teacher)[2] == "31"

    MarkingPage.open(tao, second.address).save(do="change 1", points_1="15")
    refused = first.post(do="change 1", text_1="Very close")
    assert refused.status == 422 and "(+15)" in refused.text
    assert refused.fields["text-1"] == "Very close"
    refused = first.post()
    assert "changed a rubric item" in refused.text and scores(teacher)[:2] == ["0", "0"]

    [member] = first.members.values()
    other = MarkingPage.open(tao, f"{LEVEL}/failing/{member.partition(':')[0]}")
    other.save(points="5", member=[])
    refused = refused.post()
    assert "Some answers in the group" in refused.text and not refused.members
    refused.save()
    assert sorted(scores(teacher)[:2]) == ["15", "5"]


@slow
def test_a_mark_goes_only_on_the_work_that_was_shown(serve):
    served = serve("--keep", "latest")
    teacher = Staff(served)
    hand_in(served, SQUARE, SQUARE)
    page = MarkingPage.open(teacher, LEVEL)
    hand_in(served, TRIPLE, SQUARE + "\n# Same code\n", SQUARE)
    page.save(points="40", line_0_2="Squared")
    assert scores(teacher) == ["0", "40", "0"]
    teacher.change(f"{LEVEL}/release")
    assert "marked another attempt" in seen_by(served, "01") and "Squared" in seen_by(served, "01")
    hand_in(served, RIGHT)
    assert scores(teacher)[0] == "100"


@slow
def test_a_later_answer_that_credit_beats_is_offered_too(serve):
    served = serve()
    teacher = Staff(served)
    hand_in(served, SQUARE)
    MarkingPage.open(teacher, LEVEL).save(points="40")
    hand_in(served, TRIPLE)
    page = MarkingPage.open(teacher, LEVEL)
    assert "3 * n" in page.text and scores(teacher)[0] == "40"
    assert "2 of 2 marked" in page.save(points="10").text and scores(teacher)[0] == "40"
    MarkingPage.open(teacher, page.address).save(points="60")
    assert scores(teacher)[0] == "60"


@slow
def test_bad_values_are_named_and_nothing_typed_is_lost(serve):
    served = serve()
    teacher = Staff(served)
    hand_in(served, TRIPLE)
    page = MarkingPage.open(teacher, LEVEL)
    for points, told in [("ten", "a number"), ("nan", "a number"), ("101", "from 0 to 100")]:
        refused = page.post(points=points, comment="Kept")
        assert refused.status == 422 and told in refused.text
        assert [refused.fields["points"], refused.fields["comment"]] == [points, "Kept"]
    assert "write the points" in page.post().text
    assert "has no line 99" in page.post(points="1", line_0_99="Lost").text
    assert "Fill this in" in page.post(do="add", points_new="3").text
    page = page.add_item("Close", "10")
    assert "has this item already" in page.post(do="add", text_new="Close", points_new="10").text
    page.address = page.address[:-1] + "9"
    lost = page.post(comment="Kept")
    assert lost.status == 409 and "Kept" in lost.text
    assert scores(teacher) == ["0", "0", "0"]


@slow
def test_questions_are_marked_beside_adjustments_csv(serve, tmp_path):
    with open(tmp_path / "course/levels/level1/level.py", "a") as file:
        file.write("\nQUESTIONS = [Question('Why', 4)]\n")
    served = serve()
    teacher = Staff(served)
    hand_in(served, RIGHT + "# It adds n twice", TRIPLE + "# A guess")
    write(tmp_path, {"out/adjustments.csv": "student_id,level,score,question\n02,level1,1,Why\n"})
    run("assign", "assignment", "--out", "out", "--feedback", "none", cwd=tmp_path)
    run("batch", "--out", "out", cwd=tmp_path)
    [line] = table(tmp_path / "out/to_mark.csv")
    assert "It adds n twice" in (tmp_path / "out" / line["report"]).read_text("utf-8")
    run("assign", "assignment", "--out", "out", "--feedback", "all", cwd=tmp_path)

    page = MarkingPage.open(teacher, LEVEL)
    assert "It adds n twice" in page.text and "1 of 2 marked" in page.text
    question = page.address
    page.add_item("Vague", "-1").save(points="4")
    assert scores(teacher) == ["87.5", "12.5", "0"]
    assert "wait for the teacher" in seen_by(served, "01") and "12.5" in seen_by(served, "02")

    page = MarkingPage.open(teacher, LEVEL)
    assert "Bob" in page.who and "from 0 to 50" in page.post(points="51").text
    page.save(points="50")
    MarkingPage.open(teacher, question).save(do="delete 1")
    assert scores(teacher) == ["100", "62.5", "0"]


def regrade_with(tmp_path, numbers):
    """Publish the course with these public cases."""
    level = tmp_path / "course/levels/level1/level.py"
    level.write_text(re.sub(r"for n in \(.*\)", f"for n in {numbers}", level.read_text()))
    run("batch", "--out", "out", cwd=tmp_path)


@slow
def test_saving_after_a_regrade_changes_a_grade_only_by_what_the_marker_changed(
    serve, tmp_path, visit
):
    served = serve()
    teacher = Staff(served)
    hand_in(served, *["def double(n):\n    return 0 if n == 3 else 2 * n\n"] * 3)
    page = MarkingPage.open(teacher, LEVEL)
    page.save(points="22")
    assert scores(teacher) == ["97"] * 3
    regrade_with(tmp_path, (1, 2, 3, 4))

    page = MarkingPage.open(teacher, page.address)
    saved = page.save(comment="See me")
    assert scores(teacher) == ["97"] * 3
    assert (
        "22 points were given; after the regrade, 17 of them count" in page.text
        and "17 out of 20" in page.text
    )
    assert "marked with 17 of 20" in saved.text and "17 / 20" in saved.text
    MarkingPage.open(teacher, page.address).save(points="23")
    assert scores(teacher) == ["98"] * 3

    shown = visit(served, teacher.code, page.address[1:])
    shown.wait_for_function("() => document.querySelector('#total').textContent === '18'")
    shown.click("#full")
    assert shown.inner_text("#total") == "20" and shown.input_value("#field-points") == "25"

    regrade_with(tmp_path, (1, 2, 4))
    listed = MarkingPage.open(teacher, f"{LEVEL}/passing/all").text
    assert (
        "23 / 0" not in listed
        and "23 points were given; after the regrade, 0 of them count" in listed
    )
    MarkingPage.open(teacher, page.address.replace("failing", "passing")).save(comment="Good")
    regrade_with(tmp_path, (1, 2, 3))
    assert scores(teacher) == ["98"] * 3


@slow
def test_a_comment_follows_a_repeated_line_or_the_marker_is_told(serve):
    served = serve()
    teacher = Staff(served)
    twice = "def double(n):\n    n += 1\n    n += 1\n    return n * n\n"
    hand_in(served, twice, "# Mine\n" + twice, twice.replace("n += 1", "n += +1", 1))
    listed = teacher.get(f"{LEVEL}/failing/all").text
    page = MarkingPage.open(teacher, re.search(r'href="([^"]*)">01 Ann', listed)[1])
    assert len(page.members) == 2
    saved = page.save(line_0_3="Again?")
    assert "Answers that did not get every comment on a line: 1" in saved.text
    assert "张三 did not get" in text_of(teacher.get("/teacher/changes"))
    teacher.change(f"{LEVEL}/release")
    report = served.ask("/feedback", served.codes["02"]).text
    assert re.search(r'data-line="4"[^\n]*</div><p[^>]*>Again\?', report)
    served.evaluate(served.codes["01"], 1, "# Moved\n# down\n" + twice)
    verdict = served.ask("/api/attempts/4", served.codes["01"]).json["html"]
    assert re.search(r"Line 5: <span[^>]*>Again\?", verdict)
    assert "Again?" not in seen_by(served, "03")


@slow
def test_the_details_of_an_undo_say_what_the_undo_did(serve):
    served = serve()
    teacher = Staff(served)
    hand_in(served, RIGHT, RIGHT, TRIPLE)

    def undo(change):
        """Return the id of the undo, and its entry in the log."""
        opposite = teacher.change(f"/teacher/marking/changes/{change}/undo")
        log = text_of(teacher.get("/teacher/changes"))
        return opposite, log.partition("Undone: ")[2].partition(" Undo ")[0]

    listed = teacher.get(f"{LEVEL}/failing/all").text
    address = re.search(r'href="([^"]*)">03 张三', listed)[1]
    first = MarkingPage.open(teacher, address).add_item("Idea", "30").save(member=[]).change
    opposite, entry = undo(MarkingPage.open(teacher, address).save(do="delete 1").change)
    assert "张三: 0 → 30" in entry
    opposite, entry = undo(opposite)
    assert "张三: 30 → 0" in entry
    undo(opposite)
    assert "张三: 35 → 30" in undo(MarkingPage.open(teacher, address).save(points="5").change)[1]
    assert "张三" not in undo(teacher.change(f"{LEVEL}/release"))[1]
    opposite, entry = undo(first)
    assert "张三: the mark of 30 points is removed" in entry
    assert "张三: the mark of 30 points is restored" in undo(opposite)[1]


def test_a_written_answer_has_its_formulas_but_no_markup_of_its_own():
    text = "So $x^2$ <b>is</b> [here](/teacher/slips) ![it](/sign-out)"
    html = answers_as_html([text])[text]
    assert "<msup>" in html and not re.search("<(a|b|img)[ >]", html)


@pytest.fixture
def downloaded(serve, tmp_path):
    """A class whose work came from Canvas, with names in the files and in their names."""
    write(
        tmp_path, {"roster.csv": "id,name\n20270001,Ann Ash\n20270002,Bob Birch\n20270003,张三\n"}
    )
    with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as download:
        for number, name in enumerate(["Ann Ash", "Bob Birch", "张三"], 1):
            file = "".join(name.lower().split()[::-1]) + f"_10{number}_55{number}_level1.py"
            signed = f"# {name.upper()}, 2027000{number}\nprint('by {name}')\n"
            download.writestr(file, signed + TRIPLE.replace("3 * n", "3 * m"))
    flags = ("--out", "out", "--roster", "roster.csv", "--course", "course")
    run("batch", "submissions.zip", *flags, cwd=tmp_path)
    return serve()


@slow
def test_hidden_names_are_nowhere_in_the_pages(downloaded):
    teacher = Staff(downloaded)
    names = r"(?i)\bann\b|\bash\b|bob|birch|ashann|张三|2027000"
    assert re.search(names, MarkingPage.open(teacher, LEVEL).html)
    page = MarkingPage.open(teacher, LEVEL, HIDDEN)
    assert len(page.members) == 2 and "3 * m" in page.text
    pages = [page, page.add_item("Close", "10")]
    pages.append(pages[-1].save(line_0_1="No need to sign"))
    pages.append(page.post(points="1"))
    pages.append(MarkingPage.open(teacher, page.address, HIDDEN).save(do="delete 1"))
    for path in ("/teacher/marking", f"{LEVEL}/failing/all"):
        pages.append(MarkingPage.open(teacher, f"{path}?change={pages[2].change}", HIDDEN))
    assert [re.findall(names, one.html) for one in pages] == [[]] * len(pages)
    assert "Bob Birch" in teacher.get("/teacher/changes").text


@slow
def test_reports_and_the_feedback_zip_have_only_what_is_released(downloaded, tmp_path):
    teacher = Staff(downloaded)
    MarkingPage.open(teacher, LEVEL).add_item("Close", "41.5").save(line_0_4="What is m?")

    def handed_out():
        run("batch", "--out", "out", cwd=tmp_path)
        exported = run("export", "out", "--feedback", cwd=tmp_path)
        with zipfile.ZipFile(tmp_path / "out/feedback.zip") as archive:
            zipped = archive.read(archive.namelist()[0]).decode()
        report = next((tmp_path / "out/reports").iterdir()).read_text("utf-8")
        return [zipped, report], " ".join(exported.stderr.split())

    pages, warnings = handed_out()
    assert not re.search(r"Close|\b41\.5\b|What is m", "".join(pages))
    assert "not released: 3" in warnings and "41.5" in (tmp_path / "out/grades.csv").read_text()
    teacher.change(f"{LEVEL}/release")
    pages, warnings = handed_out()
    assert all("Close" in page and "41.5" in page and "What is m?" in page for page in pages)
    assert "not released" not in warnings

    run("assign", "assignment", "--out", "out", "--feedback", "none", cwd=tmp_path)
    pages, warnings = handed_out()
    assert "are not published" in warnings and "double" not in pages[1] and "41.5" not in pages[1]
    assert "What is m?" in teacher.get("/teacher/reports/20270001-Ann-Ash.html").text


@slow
def test_a_notebook_opens_at_the_first_text_cell_with_the_questions_name(serve, visit, tmp_path):
    with open(tmp_path / "course/levels/level1/level.py", "a") as file:
        file.write("\nQUESTIONS = [Question('Why twice', 4)]\n")
    texts = ["Welcome", "## 1. Why twice?", "Why twice? It adds n to n."]
    cells = [{"cell_type": "markdown", "source": text} for text in texts]
    cells.append({"cell_type": "code", "source": RIGHT})
    write(tmp_path, {"class/02/level1.ipynb": json.dumps({"cells": cells, "nbformat": 4})})
    run(
        "batch",
        "class",
        "--out",
        "out",
        "--roster",
        "roster.csv",
        "--course",
        "course",
        cwd=tmp_path,
    )
    served = serve()
    page = visit(served, Staff(served).code, LEVEL[1:])
    assert page.inner_text("article:focus").strip() == "1. Why twice?"
    assert "Why twice" in page.inner_text("#question")
    assert "Double" in page.text_content("#question + #task")
