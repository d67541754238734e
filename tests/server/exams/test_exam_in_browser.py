"""A timed exam, and the staff's pages for it, in a real browser."""

import os
from itertools import product

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from ...support import needs_sandbox, slow
from ..browsing import ready, saved, sign_in, type_over_all
from ..test_staff_pages import SIZES, SPARE_WIDTH, save_pictures
from .classroom import RIGHT, WRONG, Classroom

pytestmark = [needs_sandbox, slow]
KEYS = "JSON.parse(document.querySelector('#state').textContent).key"
# Playwright's own clock lacks a part that the editor needs.
WRONG_DATE = "{ const now = Date.now; Date.now = () => now() - 1e11; }"
TEN_MINUTES_PASS = "() => { const now = performance.now(); performance.now = () => now + 6e5; }"


def test_a_student_types_until_the_time_is_up(tmp_path, visit):
    with Classroom(tmp_path, "--minutes=60", "--feedback=public") as served:
        homework = visit(served, served.codes["01"], "levels/level1")
        type_over_all(homework, "# my notes")
        saved(homework)
        homework_key = homework.evaluate(KEYS)

        page = homework.context.new_page()
        page.add_init_script(WRONG_DATE)
        page.goto(f"{served.address.rstrip('/')}/levels/level2")
        page.click("#start")
        expect(ready(page).locator("#exam-clock")).to_contain_text("59:")
        assert page.evaluate(KEYS) != homework_key
        homework.wait_for_url("**/exams/2")
        homework.close()

        type_over_all(page, WRONG)
        page.click("#evaluate")
        expect(page.locator("#verdict")).to_contain_text("Public cases passed: 0 of 3.")
        served.leave(4, of_minutes=60)
        page.evaluate("dispatchEvent(new Event('focus'))")
        type_over_all(page, RIGHT)
        expect(page.locator("#exam-over")).to_contain_text("your work is handed in")
        expect(page.locator("#evaluate")).to_be_disabled()
        assert served.scores("level2")[0] == "100"

        served.teacher.change("/teacher/students/1/overrides", about="assignment 2", minutes="9")
        page.evaluate("dispatchEvent(new Event('focus'))")
        expect(page.locator("#exam-over")).to_be_hidden()
        expect(page.locator("#evaluate")).to_be_enabled()

        page.context.set_offline(True)
        type_over_all(page, "# too late")
        page.evaluate(TEN_MINUTES_PASS)
        expect(page.locator("#exam-over")).to_contain_text("did not reach the server")


def test_the_teacher_watches_and_lets_a_student_start_again(tmp_path, visit):
    with Classroom(tmp_path, "--minutes=60") as served:
        page = visit(served, served.teacher.code, "teacher/exams/2")
        served.exam(served.codes["02"], "start")
        row = page.locator("#sittings tr", has_text="Bob")
        expect(row).to_contain_text("Time left 59:")
        row.get_by_text("Let start again").click()
        expect(page.locator("#last-change")).to_contain_text("may start final again")
        expect(row).to_contain_text("not started")
        row.get_by_text("Extra time").click()
        expect(page.locator("#field-about")).to_have_value("assignment 2")


def test_the_pages_are_accessible_and_fit_a_phone(tmp_path, browser):
    options = ["--minutes=90", "--feedback=public", "--attempts=5", "--closes=2099-1-1"]
    with Classroom(tmp_path, *options) as served:
        ann, bob, cy = (served.codes[one] for one in ("01", "02", "03"))
        for code in (ann, bob):
            served.exam(code, "start")
            served.save(code, 2, WRONG)
        served.evaluate(ann, 2, WRONG)
        served.exam(bob, "finish")
        pages = {
            "start": (cy, "exams/2"),
            "sitting": (ann, "exams/2"),
            "level": (ann, "levels/level2"),
            "ended": (bob, "exams/2"),
            "list": (bob, "assignments"),
            "watch": (served.teacher.code, "teacher/exams/2"),
            "preview": (served.teacher.code, "teacher/preview/level1"),
        }
        looks = [("zh", "dark", "phone")]
        if os.environ.get("SCREENSHOTS"):
            looks += [("en", "light", "wide"), ("en", "dark", "wide")]

        for (language, theme, size), (name, (code, path)) in product(looks, pages.items()):
            with browser.new_context(
                locale=language, color_scheme=theme, viewport=SIZES[size]
            ) as context:
                page = context.new_page()
                page.goto(served.address)
                sign_in(page, code)
                page.goto(f"{served.address.rstrip('/')}/{path}", wait_until="networkidle")
                if name == "preview":
                    type_over_all(ready(page), RIGHT)
                    page.click("#run")
                    expect(page.locator("#output")).to_be_visible()
                    page.click("#evaluate")
                    expect(page.locator("#verdict")).to_contain_text("100")
                save_pictures(page, f"{name}-{language}-{theme}-{size}")
                violations = Axe().run(page).response["violations"]
                assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == [], name
                assert page.evaluate(SPARE_WIDTH) >= 0, name
