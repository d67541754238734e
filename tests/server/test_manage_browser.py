"""A term set up by a teacher in a real browser, from an empty folder."""

import os

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from ..lms.test_mixed_downloads import NEW, OLD, day, save
from ..support import needs_sandbox, slow, write
from .browsing import sign_in
from .managing import RIGHT, Teacher, zipped
from .test_staff_pages import SIZES, SPARE_WIDTH, save_pictures

pytestmark = [needs_sandbox, slow]
ROSTER = "学号,姓名\n2024001,Ann <b>Ash\n2024002,Bob Birch\n2024003,张三\n"
WORK = {"2024001/level1.py": RIGHT, "2024777 李四/level1.py": RIGHT, "level1.py": RIGHT}
SLOW_TO_LOAD = "import time\ntime.sleep(5)\n"


def choose(page, label, name, content):
    page.get_by_label(label).set_input_files({"name": name, "mimeType": "", "buffer": content})


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


@pytest.fixture
def check(browser):
    """Checks a page's address in other languages, themes and sizes."""
    looks = [("zh", "dark", "phone")]
    if os.environ.get("SCREENSHOTS"):
        looks += [("en", "dark", "wide"), ("zh", "light", "wide")]

    def check_page(page, name):
        for language, theme, size in looks:
            device = {"locale": language, "color_scheme": theme, "viewport": SIZES[size]}
            with browser.new_context(storage_state=page.context.storage_state(), **device) as other:
                copy = other.new_page()
                copy.goto(page.url)
                save_pictures(copy, f"manage-{name}-{language}-{theme}-{size}")
                assert copy.evaluate(SPARE_WIDTH) >= 0, name
                if (language, theme, size) == looks[0]:
                    assert Axe().run(copy).response["violations"] == [], name

    return check_page


def test_a_teacher_needs_no_terminal(serve, browser, check, tmp_path):
    served = serve(base=("--out", "out", "--course", "course"))
    teacher = Teacher(served)
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(served.address)
        sign_in(page, teacher.code)

        page.get_by_role("link", name="Roster").first.click()
        choose(page, "The class list", "名单.csv", ROSTER.encode("gbk"))
        press(page, "Preview")
        press(page, "Use this roster")
        press(page, "Drop")
        expect(page.locator("#dropped")).to_contain_text("Ann <b>Ash")
        check(page, "roster")
        press(page, "Undo")

        page.get_by_role("link", name="Assignments").click()
        page.get_by_role("link", name="New assignment").click()
        check(page, "form")
        page.get_by_label("Assignment's name").fill("week1")
        page.get_by_label("level1 · Double").check()
        page.get_by_label("Students see").select_option("public")
        page.get_by_label("Deadline").fill("03/04")
        press(page, "Save")
        expect(page.get_by_label("Deadline")).to_be_focused()
        page.keyboard.press("Control+a")
        page.keyboard.type("2099-03-04\n")
        expect(page.locator("#assignments")).to_contain_text("2099-03-04 23:59")
        check(page, "assignments")

        page.get_by_role("link", name="Upload and export").click()
        choose(
            page, "The download", "week1.zip", zipped(WORK | {"2024001/big.bin": b"0" * (3 << 20)})
        )
        press(page, "Preview")
        expect(page.locator("#moved")).to_contain_text("level1 0 → 100")
        check(page, "upload")
        page.get_by_label("level1.py").fill("2024002")
        press(page, "Put it in")
        expect(page.locator("#moved")).to_contain_text("Bob Birch")
        press(page, "Put it in")
        expect(page.locator("#unclear")).to_contain_text("李四")
        check(page, "files")
        page.get_by_label("It is the work of").fill("2024003")
        press(page, "Save")
        expect(page.locator("#last-change")).to_contain_text("is now under “2024003 张三”")

        press(page, "Export")
        expect(page.locator("#warnings")).to_contain_text("are not published")
        check(page, "export")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert download.value.path().read_text("utf-8-sig").count(",100") == 4

        level = tmp_path / "course/levels/level1/level.py"
        write(tmp_path, {level: SLOW_TO_LOAD + level.read_text()})
        page.get_by_role("link", name="Course").click()
        press(page, "Preview")
        expect(page.locator("#progress")).to_be_visible()
        expect(page.locator("#proposed")).to_contain_text("level.py has changed", timeout=120_000)
        press(page, "Cancel")
        check(page, "course")
    assert "course is published" not in teacher.log()


def test_an_old_download_is_not_put_in_with_a_new_worksheet(serve, browser, tmp_path):
    save(tmp_path, "old", OLD, made_at=day(3))
    save(tmp_path, "new", NEW, made_at=day(6))
    served = serve()
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(served.address)
        sign_in(page, Teacher(served).code)
        page.get_by_role("link", name="Upload and export").click()
        page.get_by_label("The download").set_input_files(tmp_path / "old.zip")
        page.get_by_label("grading worksheet").first.set_input_files(tmp_path / "new.csv")
        press(page, "Preview")
        expect(page.get_by_role("alert")).to_contain_text("worksheet is newer")
