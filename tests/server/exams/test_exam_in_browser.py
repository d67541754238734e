"""A timed exam, and the staff's pages for it, in a real browser."""

import os
import re
from itertools import product

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from ...support import needs_sandbox, slow, wait_until
from ..browsing import TEXT, ready, saved, sign_in, type_over_all
from ..test_staff_pages import SIZES, SPARE_WIDTH, save_pictures
from .classroom import EXAM, RIGHT, WRONG, Classroom

pytestmark = [needs_sandbox, slow]
DRAFT = "**/draft"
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


def two_tabs(served, visit):
    """Both show a saved draft of level2. The first does not learn what the second saves."""
    ann = served.codes["01"]
    served.exam(ann, "start")
    served.save(ann, 2, "# a start")
    first = visit(served, ann, "levels/level2")
    first.route(DRAFT, lambda one: one.abort() if one.request.method == "GET" else one.fallback())
    second = first.context.new_page()
    second.goto(first.url)
    return first, ready(second)


def wait_for_the_end(served, page):
    served.leave(4, of_minutes=60)
    page.bring_to_front()
    page.evaluate("dispatchEvent(new Event('focus'))")
    wait_until(lambda: page.wait_for_timeout(200) or served.last_drafts())


def is_in_history(served, words):
    reply = served.ask("/api/levels/level2/history", served.codes["01"], {"code": ""})
    return words in re.sub("<.*?>", "", reply.json["html"])


def test_older_typing_in_another_tab_is_not_handed_in(tmp_path, visit):
    with Classroom(tmp_path, "--minutes=60") as served:
        first, second = two_tabs(served, visit)
        first.route(DRAFT, lambda route: route.abort())
        type_over_all(first, f"{WRONG}  # older")
        type_over_all(second, RIGHT)
        saved(second)
        with first.expect_response(lambda response: response.status == 409):
            first.unroute(DRAFT)
            first.keyboard.press("Control+s")

        wait_for_the_end(served, first)
        assert served.scores("level2")[0] == "100"
        expect(first.locator("#exam-over")).to_contain_text("in another tab")
        assert first.evaluate(TEXT) == RIGHT
        assert is_in_history(served, "older")


def test_the_last_typing_is_handed_in_though_its_page_was_left(tmp_path, visit):
    with Classroom(tmp_path, "--minutes=60") as served:
        first, second = two_tabs(served, visit)
        type_over_all(second, f"{WRONG}  # older")
        saved(second)
        second.close()
        with first.expect_response(lambda response: response.request.method == "PUT"):
            type_over_all(first, RIGHT)
        first.goto(first.url.replace("level2", "level3"))

        wait_for_the_end(served, ready(first))
        assert served.scores("level2")[0] == "100"
        expect(first.locator("#exam-over")).to_contain_text("your work is handed in")
        assert is_in_history(served, "older")


@pytest.mark.parametrize("is_in_time", [True, False])
def test_an_open_tab_sends_what_a_closed_one_could_not(tmp_path, visit, is_in_time):
    with Classroom(tmp_path, "--minutes=60") as served:
        first, second = two_tabs(served, visit)
        type_over_all(first, WRONG)
        saved(first)
        first.context.route(DRAFT, lambda route: route.abort())
        with second.expect_event("requestfailed", lambda request: request.method == "PUT"):
            type_over_all(second, RIGHT)
        second.evaluate("() => { window.fetch = () => Promise.reject(); }")
        second.close()
        if is_in_time:
            first.context.unroute(DRAFT)

        wait_for_the_end(served, first)
        assert served.scores("level2")[0] == ("100" if is_in_time else "0")
        words = "handed in" if is_in_time else "did not reach the server"
        expect(first.locator("#exam-over")).to_contain_text(words)


def test_finishing_early_first_sends_what_a_closed_tab_could_not(tmp_path, visit):
    with Classroom(tmp_path, "--minutes=60") as served:
        overview, closed = two_tabs(served, visit)
        overview.goto(f"{served.address.rstrip('/')}/exams/{EXAM}")
        overview.context.route(DRAFT, lambda route: route.abort())
        with closed.expect_event("requestfailed", lambda request: request.method == "PUT"):
            type_over_all(closed, RIGHT)
        closed.evaluate("() => { window.fetch = () => Promise.reject(); }")
        closed.close()

        overview.click("#finish summary")
        overview.context.unroute(DRAFT)
        overview.click("#finish button")
        expect(overview.locator("#finish")).to_have_count(0)
        assert served.scores("level2")[0] == "100"
