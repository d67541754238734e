"""The served editor's tabs, and a level that uses an earlier one."""

import io
import time
import zipfile
from datetime import datetime, timezone

import pytest
from playwright.sync_api import expect

from grader.course.folders import Course
from grader.errors import UnreadableFile
from grader.server.uploaded_zip import files_in_zip
from grader.store.draft_text import join_files, split_files

from ..lms.downloads import table
from ..several_files import AREA, HALF, QUARTER, RIGHT, STUBS, TOOLS, several_files_course, under
from ..support import needs_sandbox, run, slow, wait_until, write
from .browsing import restore, type_over_the_line, upload

LIKE_HEADINGS = "# %% [file] shapes/area.py\n## %% [file] x\n"


@pytest.fixture
def course(tmp_path):
    return several_files_course(tmp_path / "several")


def test_any_files_come_back_exactly(course):
    files = dict(zip(STUBS, ["", LIKE_HEADINGS, "\n\nno end"], strict=True))
    assert split_files(Course(course).level("pkg"), join_files(files)) == files


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return stream.getvalue()


def test_an_uploaded_zip_gives_only_the_levels_files_within_the_limits(course):
    level = Course(course).level("pkg")
    assert files_in_zip(level, zip_of(under("old", STUBS) | under("pkg", RIGHT))) == RIGHT
    for content, message in [
        (b"PK", "not a zip"),
        (zip_of({"one.py": HALF}), "has none of"),
        (zip_of({"shapes/area.py": "#" * 2_000_000}), "over the limit"),
        (zip_of(under("a", RIGHT) | under("b", RIGHT)), "by itself"),
        (zip_of(RIGHT, zipfile.ZIP_BZIP2), "by itself"),
    ]:
        with pytest.raises(UnreadableFile, match=message):
            files_in_zip(level, content)


@needs_sandbox
@slow
def test_a_class_by_the_api_and_on_a_phone(serve, visit, course):
    base = ("--out", "out", "--roster", "roster.csv", "--course", course)
    served = serve("--jobs", "1", base=base)
    code = served.codes["01"]

    def send(files):
        return served.ask("/api/levels/pkg/attempts", code, {"files": files})

    assert send({"../x.py": ""}).status == 422
    assert send(RIGHT).json["score"] == 100
    assert "Write that answer first" in served.evaluate(code, "two", QUARTER).json["error"]
    served.evaluate(code, "one", HALF)
    assert served.evaluate(code, "two", QUARTER).json["score"] == 100
    served.ask("/api/levels/one/draft", code, {"code": HALF.replace("2", "3")}, method="PUT")
    assert served.evaluate(code, "two", QUARTER).json["score"] == 0
    draft = served.ask("/api/levels/one/draft", code).json
    reset = {"code": (course / "levels/one/stub.py").read_text(), "base": draft["version"]}
    assert served.ask("/api/levels/one/draft", code, reset, method="PUT").status == 200
    assert served.evaluate(code, "two", QUARTER).json["score"] == 100

    page = visit(served, code, "levels/pkg", viewport={"width": 360, "height": 700})
    page.get_by_role("tab", name="tools").click()
    page.fill("#editor textarea:visible", LIKE_HEADINGS)
    restore(page, "Attempt")
    expect(page.locator("#editor textarea:visible")).to_have_value(TOOLS)
    restore(page, "Draft")
    expect(page.locator("#editor textarea:visible")).to_have_value(LIKE_HEADINGS)
    upload(page, "area (1).py", AREA.encode())
    expect(page.locator("#editor textarea:visible")).to_have_value(AREA)
    with page.expect_download() as download:
        page.click(".download")
    with zipfile.ZipFile(download.value.path()) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    assert files == under("pkg", RIGHT | {"shapes/tools.py": LIKE_HEADINGS})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.fill("#editor textarea:visible", "# Lost")
    upload(page, "pkg.zip", download.value.path().read_bytes())
    expect(page.locator("#editor textarea:visible")).to_have_value(AREA)


@slow
def test_a_workspace_by_keyboard_and_in_an_outside_editor(serve, visit, course):
    home = course.parent / "work"
    run("start", home, "--course", course)
    page = visit(serve("--jobs", "1", base=("work",)), path="levels/pkg")
    selected = page.locator("[aria-selected=true]")
    type_over_the_line(page, "return double(double(n))")
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowRight")
    expect(selected).to_have_text("shapes/tools.py")
    page.keyboard.press("Enter")
    type_over_the_line(page, "return n / 0")
    page.get_by_role("tab", name="__init__").click()
    page.keyboard.press("Control+Enter")
    expect(selected).to_have_text("shapes/tools.py")
    expect(page.locator(".squiggly-error")).to_have_count(1)
    page.click(".finding a:text('shapes/area.py:5')")
    expect(selected).to_have_text("shapes/area.py")
    page.get_by_role("tab", name="__init__").click()
    expect(page.locator(".squiggly-error")).to_have_count(0)
    wait_until(lambda: (home / "pkg/shapes/area.py").read_text() == AREA)

    write(home, {"one.py": HALF, "two.py": QUARTER, "pkg/shapes/tools.py": TOOLS})
    expect(page.locator("#levels")).to_contain_text("2 of 3 passed")


@needs_sandbox
def test_a_counted_draft_is_as_late_as_the_earlier_answer_that_it_uses(serve, course, tmp_path):
    served = serve(
        "--jobs", "1", base=("--out", "out", "--roster", "roster.csv", "--course", course)
    )
    for student, levels in [("01", {"one": HALF, "two": QUARTER}), ("02", {"two": QUARTER})]:
        for level, text in levels.items():
            served.ask(f"/api/levels/{level}/draft", served.codes[student], {"code": text}, "PUT")
    due = datetime.now(timezone.utc)
    time.sleep(1)
    served.ask("/api/levels/one/draft", served.codes["02"], {"code": HALF}, "PUT")

    deadline = ("--due", due.strftime("%Y-%m-%d %H:%M:%S"), "--zone", "UTC", "--late-penalty", "50")
    write(tmp_path, {"out/adjustments.csv": "id,level,draft\n01,two,yes\n02,two,yes\n"})
    run("batch", "--out", "out", *deadline, cwd=tmp_path)
    rows = table(tmp_path / "out/grades.csv")
    assert [row["two"] for row in rows[:2]] == ["100", "50"]
    assert "has a draft of one that was never evaluated" in rows[1]["notes"]
