"""What students and teachers wait for in Chromium: `python -m tests.bench.browser`.

It serves the term that `tests.bench.scale` builds, and takes that benchmark's options.
"""

import re
import time
from statistics import median

from playwright.sync_api import sync_playwright

from ..conftest import find_browser
from ..server.browsing import ready, sign_in
from ..server.serving import Served
from ..server.staff import Staff
from ..support import HALVED, solution
from .load import timed, wait_until_idle
from .scale import USUAL_LEVEL, built_terms, option_parser, show
from .staff_pages import ask_until_ready, staff_paths
from .term_folder import student_id

RUNS = 5
# The status with which the server asks whether to make an attempt that could lower the grade.
ASKS_FIRST = 409
SET_TEXT = "text => monaco.editor.getEditors()[0].setValue(text)"
# This ends once the browser has drawn what the page has now.
DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def median_time(action, *, before=lambda _number: None):
    """`before` gets ready for each run, and is not timed. The first run is not counted."""
    times = []
    for number in range(1 + RUNS):
        before(number)
        time.sleep(0.3)
        times.append(timed(action)[0])
    return f"{1000 * median(times[1:]):.0f} ms"


def signed_in(browser, served, user):
    page = browser.new_context().new_page()
    page.goto(served.address)
    return sign_in(page, served.codes[user])


def visit(page, served, path):
    page.goto(f"http://127.0.0.1:{served.port}{path}")
    if path.startswith("/levels/"):
        ready(page)
    page.evaluate(DRAWN)


def students_pages(browser, served):
    page = signed_in(browser, served, student_id(0))
    level = f"/levels/{USUAL_LEVEL}"
    taken, _nothing = timed(visit, page, served, level)
    show("a level, with the editor not yet cached", f"{1000 * taken:.0f} ms")
    show("the assignments", median_time(lambda: visit(page, served, "/")))
    show("a level, until it can be typed in", median_time(lambda: visit(page, served, level)))

    def time_pressing(title, source, button):
        def type_answer(number):
            page.evaluate(SET_TEXT, f"{source}# {number}")

        show(title, median_time(lambda: press(page, button), before=type_answer))

    time_pressing("Evaluate, right", solution(3), "#evaluate")
    time_pressing("Evaluate, wrong", HALVED, "#evaluate")
    time_pressing("Run", "print(7)\n", "#run")


def press(page, button):
    """Press a button, and wait until its result is drawn."""

    def is_last(response):
        return response.status in (200, ASKS_FIRST) and re.search("/(attempts|runs)", response.url)

    with page.expect_response(is_last) as waiting:
        page.evaluate(f"document.querySelector('{button}').click()")
    waiting.value.finished()
    if waiting.value.status == ASKS_FIRST:
        page.check("#risk input")  # It does not ask again.
        press(page, "#risk [value=evaluate]")
    page.evaluate(DRAWN)


def staff_pages(browser, served):
    teacher = Staff(served)
    page = signed_in(browser, served, "teacher")
    for path, is_page in staff_paths(teacher).items():
        reply = ask_until_ready(teacher, path)[2]
        if is_page and "html" in reply.headers["Content-Type"]:
            show(path, median_time(lambda path=path: visit(page, served, path)))


def main():
    options = option_parser(__doc__).parse_args()
    with built_terms(options) as (full, _empty), Served(full, "--out", "out") as served:
        wait_until_idle(served)
        with sync_playwright() as playwright:
            chromium = find_browser("chromium", "chromium-browser")
            browser = playwright.chromium.launch(executable_path=chromium)
            students_pages(browser, served)
            staff_pages(browser, served)


if __name__ == "__main__":
    main()
