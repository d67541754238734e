"""The teacher's front page and the projector's."""

import csv
import io
import re
import time

from playwright.sync_api import expect

from grader.gradebook.records import SERVER_ORIGIN, Attempt
from grader.store.database import open_store

from ..lms.downloads import HALF_RIGHT_3, RIGHT_2, WRONG_2
from ..support import needs_sandbox, run, slow, wait_until, write
from ..term.product import table_rows
from .staff import Staff, text_of

pytestmark = needs_sandbox
RIGHT = "def double(n): return 2 * n"
RAISES = "def double(n): raise ValueError"
BUNDLED = ("--out", "out", "--roster", "roster.csv")


def rows_of(reply):
    header, *rows = table_rows(re.search(r'(?s)<table id="students".*?</table>', reply.text)[0])
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def large_roster(folder, *names):
    names = [
        *names,
        *(f"Student {chr(65 + n % 26)}{chr(97 + n // 26)}" for n in range(120 - len(names))),
    ]
    lines = "".join(f"{n + 1},{name}\n" for n, name in enumerate(names))
    write(folder, {"roster.csv": "id,name\n" + lines})


def test_the_board_and_the_sheet_show_each_override_with_its_comment(serve):
    served = serve("--due", "2099-01-01", "--zone", "UTC")
    teacher = Staff(served)
    assert "have not been compared yet" in text_of(teacher.get("/teacher/"))
    for fields in (
        {"due": "2099-02-01 10:00", "comment": "Ill <b>"},
        {"score": "40", "comment": "=Oral"},
    ):
        teacher.change("/teacher/students/2/overrides", about="level1", **fields)

    board = teacher.get("/teacher/")
    sheet = list(csv.DictReader(io.StringIO(teacher.get("/teacher/grades.csv").text[1:])))
    assert list(sheet[0]) == ["student_id", "name", "level1", "total", "late", "notes"]
    for shown in (rows_of(board)["02"]["Remarks"], sheet[1]["notes"]):
        assert "level1: extended to 2099-02-01 10:00 UTC (“Ill <b>”)" in shown
        assert "level1: score set to 40 (“=Oral”)" in shown and shown.count("Oral") == 1
    assert 'href="/teacher/students/2/overrides?about=level1"' in board.text
    for_assistant = teacher.add_assistant("Tao").get("/teacher/")
    assert "Oral" in for_assistant.text and "/overrides" not in for_assistant.text


def test_the_start_of_a_class_needs_no_attention(serve, tmp_path):
    large_roster(tmp_path)
    served = serve()
    for student in range(1, 9):
        draft = {"code": RIGHT, "base": ""}
        served.ask("/api/levels/level1/draft", served.codes[str(student)], draft, "PUT")
    board = Staff(served).get("/teacher/")
    text = text_of(board)
    assert "nothing handed in yet: 112" in text and "handed in nothing" not in text
    assert "8 students: has a draft of level1" in text and "1 to look at" in text
    assert "adjustments.csv" not in text


@slow
def test_assignments_are_shown_one_at_a_time_and_only_when_they_may_be(serve, tmp_path):
    for name, *options in (
        ("now", "--level", "2"),
        ("exam", "--level", "3", "--feedback", "none"),
        ("later", "--level", "4", "--opens", "2099-01-01"),
    ):
        run("assign", name, *BUNDLED, *options, cwd=tmp_path)
    served = serve(base=("--out", "out"))
    teacher = Staff(served)
    served.evaluate(served.codes["01"], 2, RIGHT_2)
    served.evaluate(served.codes["02"], 2, WRONG_2)
    served.evaluate(served.codes["02"], 3, "def gradientDescent(*_): raise ValueError")
    wait_until(lambda: "raised an error" in teacher.get("/teacher/").text)

    board = teacher.get("/teacher/")
    assert "mean, out of 200" in text_of(board) and "level4" not in rows_of(board)["01"]
    assert "until it opens: later" in text_of(board) and 'href="/teacher/exams/2"' in board.text
    one = teacher.get("/teacher/?assignment=1")
    assert "mean, out of 100" in text_of(one) and "level3" not in text_of(one)
    unopened = rows_of(teacher.get("/teacher/?assignment=3"))["01"]
    assert (unopened["Total"], unopened["level4"]) == ("–", "–")
    assert teacher.get("/teacher/?assignment=9").status == 404

    projector = text_of(teacher.get("/teacher/projector"))
    assert projector.count("/ 3") == 1 and "raised an error" not in projector
    assert "1 ×" in projector and not re.search(r"level\d|missing-half", projector)
    assert "nothing to show" in text_of(teacher.get("/teacher/projector?assignment=2"))


@slow
def test_the_table_and_the_groups_tell_of_the_same_attempt(serve):
    served = serve("--level", "3", base=BUNDLED)
    for text in (HALF_RIGHT_3, "def gradientDescent(*_): raise ValueError"):
        served.evaluate(served.codes["01"], 3, text)
    board = Staff(served).get("/teacher/")
    row = rows_of(board)["01"]
    assert float(row["Total"]) > 0
    assert row["Remarks"] == "level3, last attempt: The code raised an error"
    assert re.findall(r"<b>(\d+ × .*?)</b>", board.text) == ["1 × The code raised an error"]


@slow
def test_the_page_says_how_fresh_the_comparison_is(serve):
    served = serve()
    teacher = Staff(served)

    def about_similar():
        time.sleep(0.1)  # Any faster, and the server refuses.
        return re.search("Similar answers (.*?) Totals", text_of(teacher.get("/teacher/")))[1]

    wait_until(lambda: "Nothing has changed since. None." in about_similar())
    for student in ("01", "02"):
        served.evaluate(served.codes[student], 1, RIGHT)
        shown = about_similar()
        assert ("None." in shown) != ("Later changes have not been compared yet" in shown)
    wait_until(lambda: "2 of 2 answers are too short" in about_similar(), 120)


@slow
def test_a_large_class_is_told_to_wait_and_then_gets_its_page(serve, visit, tmp_path):
    large_roster(tmp_path)
    served = serve()
    served.kill()
    with open_store(tmp_path / "out", create=False) as store, store.transaction():
        attempt = Attempt("", "level1", "a.py", "name", origin=SERVER_ORIGIN, assignment=1)
        attempt.problem = "unreadable"
        for number in range(60_000):
            attempt.number = 0
            store.attempts.add(attempt, student=1 + number % 120)
    served.start()
    first = Staff(served).get("/teacher/")
    assert first.status == 202 and "being calculated" in first.text and "<table" not in first.text
    page = visit(served, served.codes["teacher"])
    expect(page.locator("#students tbody tr")).to_have_count(120, timeout=60_000)


@slow
def test_the_board_updates_under_a_selection_the_focus_and_a_scrolled_list(serve, visit, tmp_path):
    large_roster(tmp_path)
    served = serve()
    codes = served.codes
    for student in range(100, 121):
        for _try in range(3):
            served.evaluate(codes[str(student)], 1, RAISES)
    page = visit(served, codes["teacher"])
    page.locator("#s50 td:nth-child(2)").select_text()
    page.locator("#stuck a").nth(10).evaluate("link => link.focus({ preventScroll: true })")
    scroll = "(box, top) => box.scrollTop = top ?? box.scrollTop"
    places = {box: page.eval_on_selector(box, scroll, 150) for box in ("#stuck", ".scroll")}
    assert all(places.values())

    served.evaluate(codes["50"], 1, RIGHT)
    served.evaluate(codes["110"], 1, RAISES)  # This student moves to the top of the list.
    expect(page.locator("#s50 b")).to_have_text("100", timeout=20_000)
    expect(page.locator("#stuck li").first).to_contain_text("× 4", timeout=20_000)
    assert page.evaluate("getSelection().toString()").strip() == "Student Xb"
    assert page.evaluate("document.activeElement.textContent").startswith("110 ")
    assert page.eval_on_selector("#stuck", scroll, None) > 0
    assert page.eval_on_selector(".scroll", scroll, None) == places[".scroll"]


@slow
def test_search_and_print(serve, visit, tmp_path):
    large_roster(tmp_path, "Lin Wei", "Pat O'Neil", "Al O’Hara", "张三")
    served = serve("--level", "2", base=BUNDLED)
    Staff(served).change(
        "/teacher/students/7/overrides", about="level2", score="5", comment="One line too many"
    )
    page = visit(served, served.codes["teacher"])
    ids = page.locator("#students tbody td:first-child")
    with_a_2 = [str(n) for n in range(1, 121) if "2" in str(n)]
    for typed, found in {
        "2": with_a_2,
        "Lin": ["1"],
        "O’Neil": ["2"],
        "o'hara": ["3"],
        "三": ["4"],
        "too many": ["7"],
        "level2": ["7"],
        "nobody": [],
    }.items():
        page.fill("#search", typed)
        assert ids.all_inner_texts() == found
        assert page.inner_text("#found") == f"Students found: {len(found)}"

    if page.context.browser.browser_type.name == "firefox":
        return  # Playwright cannot make it use the styles for print.
    # A browser repeats a table's head on each page, unless it is sticky or in a scrolling box.
    page.fill("#search", "")
    page.emulate_media(media="print")
    expect(page.locator("#students th").first).to_have_css("position", "static")
    expect(page.locator("#students th button").first).to_have_css("display", "contents")
    expect(page.locator(".scroll")).to_have_css("overflow", "visible")
