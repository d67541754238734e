"""The student's page as a place to debug, and as an account of their grade."""

import json
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from ..authoring.notebooks import answer, cell, checks, graded, notebook
from ..lms.downloads import WRONG_3
from ..support import needs_sandbox, run, slow, wait_until, write
from .browsing import (
    PHONE,
    TEXT,
    choose_file,
    ready,
    restore,
    saved,
    sign_in,
    type_over_all,
    type_over_the_line,
)

pytestmark = needs_sandbox
RIGHT = "def double(n): return n + n"
WRONG = "def double(n): return 3 * n"
BUNDLED = ("--out", "out", "--roster", "roster.csv")
MASTER = notebook(
    cell("markdown", "# Halves\n\nWrite **half**: $\\frac{n}{2}$. <script>alert(1)</script>"),
    answer("a", "def half(n):\n    ### BEGIN SOLUTION\n    return n / 2\n    ### END SOLUTION"),
    checks("half", 1, "assert half(4) == 2"),
    cell("markdown", "## Why?"),
    graded("markdown", "why", "It is so.", grade=True, solution=True, points=1),
)


@pytest.fixture(scope="module")
def notebook_course(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("notebook"), {"hw.ipynb": MASTER})
    assert run("new", "c", "--from", "hw.ipynb", cwd=folder).returncode == 0
    return folder / "c"


def add_level(tmp_path):
    for folder in ("levels", "reference"):
        shutil.copytree(tmp_path / f"course/{folder}/level1", tmp_path / f"course/{folder}/level2")
    write(tmp_path, {"course/levels/level2/task.md": "# Again"})


@slow
def test_a_page_goes_blank_when_its_person_signs_out_and_back_shows_nothing(serve, visit):
    served = serve("--jobs", "1")
    first = visit(served, served.codes["01"], **PHONE)
    type_over_all(first, "# Ann's own")
    saved(first)
    token = first.get_attribute("script[data-csrf]", "data-csrf")
    second = first.context.new_page()
    second.goto(served.address)
    ready(second).click("text=My grades")
    second.click("text=Sign out")
    first.wait_for_url("**/signed-out")
    assert "Ann" not in first.content()

    sign_in(second, served.codes["02"])
    ask = """([method, token]) => fetch("/api/levels/1/draft", {
        method, headers: { "X-CSRF-Token": token }, body: method === "PUT" ? '{"code": ""}' : null,
    }).then(reply => reply.status)"""
    assert [first.evaluate(ask, [method, token]) for method in ("GET", "PUT")] == [401, 401]
    for _step in range(3):
        second.evaluate("history.back()")
        second.wait_for_timeout(300)
        second.wait_for_load_state()
        assert "Ann" not in second.content()

    # A form of a page whose session has ended still signs out.
    first.evaluate("fetch('/sign-out', { method: 'POST' }).then(() => 0)")
    first.goto(served.address)
    expect(first.locator("#code")).to_be_visible()


@slow
def test_signing_out_holds_while_the_server_is_down(serve, visit):
    served = serve("--jobs", "1")
    page = visit(served, served.codes["01"], **PHONE)
    context = page.context
    served.kill()
    page.evaluate("document.querySelector('[action=\"/sign-out\"] button').click()")
    wait_until(lambda: any(one["name"] == "signed-out" for one in context.cookies()))
    served.start()
    page = context.new_page()
    page.goto(served.address)
    assert "/levels/" in sign_in(page, served.codes["01"]).url


@slow
def test_typing_after_a_reset_survives_undo(serve, visit):
    served = serve("--jobs", "1")
    page = visit(served, served.codes["01"], **PHONE)
    type_over_all(page, "# before")
    page.click("#reset")
    page.locator("#editor textarea").press("Control+End")
    page.keyboard.insert_text("#z")
    typed = page.evaluate(TEXT)
    page.click("#undo")
    assert page.evaluate(TEXT) == "# before"
    restore(page, "#z")
    assert page.evaluate(TEXT) == typed

    choose_file(page, "large.ipynb", b" " * (26 << 20))
    expect(page.locator("#notice")).to_contain_text("25 MB")
    served.kill()
    page.click("#history")
    expect(page.locator("#notice")).to_contain_text("cannot be reached")
    served.start()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#notice")).to_be_hidden()


@slow
def test_run_takes_input_links_to_the_line_and_stops(serve, visit, tmp_path):
    level = tmp_path / "course/levels/level1/level.py"
    level.write_text(level.read_text().replace("cpu_seconds=1,", "cpu_seconds=60,"))
    served = serve("--jobs", "1")
    page = visit(served, served.codes["01"], **PHONE)
    type_over_all(page, "\n" * 40 + "print('<b>', input())\n1 / 0\n" + "\n" * 40)
    page.click("#show-stdin")
    page.keyboard.insert_text("seven")
    page.click("#run")
    expect(page.locator("#output")).to_contain_text("<b> seven")
    page.locator("#editor textarea").press("Control+Home")
    page.keyboard.insert_text("a = 1\nb = 2\n")
    page.click("#output a:text('Line 42')")
    expect(page.locator("#editor .lines > div").nth(43)).to_be_in_viewport()
    page.keyboard.insert_text("0")
    assert "\n1 / 00\n" in page.evaluate(TEXT)

    type_over_all(page, "def double(n):\n    while True: pass\ndouble(1)")
    for button, place, words in [
        ("#run", "#output", "run"),
        ("#evaluate", "#notice", "evaluation"),
    ]:
        page.click(button)
        page.click("#stop")
        expect(page.locator(place)).to_contain_text(f"The {words} was stopped")
    expect(page.locator("#unevaluated")).to_be_visible()
    assert "never evaluated" in served.ask("/assignments", served.codes["01"]).text
    page.click("#history")
    expect(page.locator("#attempts li").first).to_contain_text("stopped, with no score")


@slow
def test_the_page_shows_what_counts_and_asks_before_lowering_it(serve, visit):
    policy = ("--keep", "latest", "--due", "2020-03-09 12:00", "--zone", "UTC")
    served = serve("--jobs", "1", *policy, "--late-penalty", "30")
    page = visit(served, served.codes["01"], timezone_id="Asia/Shanghai", **PHONE)
    expect(page.locator("#terms")).to_contain_text("2020-03-09 20:00 Asia/Shanghai")
    type_over_all(page, RIGHT)
    expect(page.locator("#unevaluated")).to_be_visible()
    page.click("#evaluate")
    expect(page.locator("#grade")).to_contain_text("Your grade for this level is 70.")
    expect(page.locator("#levels a")).to_contain_text("70 · late")
    expect(page.locator("#unevaluated")).to_be_hidden()
    page.click("#history")
    expect(page.locator("#attempts .counts")).to_contain_text("−30% → 70")
    page.keyboard.press("Escape")

    type_over_all(page, WRONG)
    page.click("#evaluate")
    expect(page.locator("#risk")).to_contain_text("is now 70")
    page.click("text=Cancel")
    assert served.ask("/api/attempts/2", served.codes["01"]).status == 404
    page.click("#evaluate")
    page.click("#risk .primary")
    expect(page.locator("#grade")).to_contain_text("Your grade for this level is 0.")
    expect(page.locator("#levels")).to_contain_text("0 of 1 passed")

    page.click("text=Assignments")
    expect(page.locator("#assignments")).to_contain_text("20:00 Asia/Shanghai")
    page.click("#assignments a")
    ready(page).click("text=My grades")
    expect(page.locator(".summary td").first).to_have_text("Double")


@slow
def test_a_link_leads_through_sign_in_and_a_lock_says_how_to_open_it(serve, visit, tmp_path):
    add_level(tmp_path)
    served = serve("--jobs", "1", "--in-order")
    page = visit(served, served.codes["01"], **PHONE)
    page.click("#levels .locked")
    expect(page.locator("#notice")).to_contain_text("pass “Double” first")
    served.evaluate(served.codes["01"], 1, RIGHT)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator(".verdict")).to_contain_text("100")

    served.evaluate(served.codes["02"], 1, RIGHT)
    other = sign_in(visit(served, path="feedback", **PHONE), served.codes["02"])
    assert other.url.endswith("/feedback")
    other = sign_in(visit(served, path="sign-in?next=//a.invalid", **PHONE), served.codes["02"])
    assert other.url.endswith("/levels/level2")


@slow
def test_the_keyboard_passes_through_the_editor_and_keeps_typing_after_a_pass(
    serve, visit, tmp_path
):
    add_level(tmp_path)
    served = serve("--jobs", "1")
    page = visit(served, served.codes["01"])
    type_over_the_line(page, "return 2 * n")
    typed = page.evaluate(TEXT)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#onward")).to_be_visible()
    page.keyboard.insert_text("  # 两倍")
    assert page.evaluate(TEXT) == typed.replace("2 * n", "2 * n  # 两倍")

    typed = page.evaluate(TEXT)
    page.keyboard.press("Escape")
    for _press in range(5):
        page.keyboard.press("Shift+Tab")
    assert page.evaluate(TEXT) == typed
    expect(page.locator("#tools :focus")).to_have_count(1)


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desk", "phone"])
@slow
def test_a_notebook_has_cells_typeset_text_and_an_answer_box(serve, visit, notebook_course, device):
    # A search could replace the finding's link in the middle of the click on it.
    served = serve("--jobs", "1", "--no-line-search", "--course", notebook_course, base=BUNDLED)
    page = visit(served, served.codes["01"], **device)
    expect(page.locator(".typeset:visible strong")).to_have_text("half")
    assert page.locator(".typeset mfrac").count() == 1 and "# %%" not in page.inner_text("#editor")
    assert page.locator(".typeset script").count() == 0

    expect(page.locator("#blank")).to_have_text("Written answers that are still empty: 1.")
    page.get_by_label("Your answer").fill("It is <b>$x^2$</b>.\n%%")
    page.keyboard.press("Shift+Enter")
    expect(page.locator("#blank")).to_be_hidden()
    page.locator(".nb-code .code-box").first.scroll_into_view_if_needed()
    type_over_all(page, "def half(n): return n / 0")
    page.click("#evaluate")
    page.click(".finding a")
    page.keyboard.press("Backspace")
    page.keyboard.insert_text("2")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".verdict")).to_contain_text("50 of 50")

    page.click(".answer >> text=Preview")
    expect(page.locator(".answer .typeset msup")).to_be_visible()
    assert page.locator(".answer .typeset b").count() == 0
    page.locator(".answer").get_by_label("Delete this cell").click()
    page.click("#undo")
    saved(page)
    page.reload()
    expect(ready(page).get_by_label("Your answer")).to_have_value("It is <b>$x^2$</b>.\n%%")
    expect(page.locator("#verdict")).to_be_visible()
    expect(page.locator("#stale")).to_be_hidden()
    download = served.ask("/levels/level1/download.ipynb", served.codes["01"]).text
    kinds = [one["cell_type"] for one in json.loads(download)["cells"]]
    assert kinds == ["markdown", "code", "code", "markdown", "markdown"]


@slow
def test_an_open_page_follows_a_close_an_extension_and_a_new_stub(serve, visit, tmp_path):
    def assign(*options):
        done = run("assign", "assignment", "--out", "out", *options, cwd=tmp_path)
        assert done.returncode == 0, done.stderr

    served = serve("--jobs", "1")
    page = visit(served, served.codes["01"], **PHONE)
    assign("--due", "2020-01-01", "--closes", "2020-01-01")
    type_over_all(page, "# typed after the close")
    expect(page.locator("#saving")).to_contain_text("kept only in History")
    expect(page.locator("#evaluate")).to_be_disabled()

    for stub in tmp_path.glob("course/*/level1/s*.py"):
        stub.write_text("# New\n" + stub.read_text())
    assign("--closes", "none")
    page.evaluate("dispatchEvent(new Event('focus'))")
    saved(page)
    assert "after the close" in served.ask("/api/levels/1/draft", served.codes["01"]).json["code"]
    expect(page.locator("#level-changed")).to_be_visible()
    wait_until(lambda: page.click("#reset") or page.evaluate(TEXT).startswith("# New"))


@slow
def test_a_file_that_changes_on_disk_changes_its_levels_tick(serve, visit, tmp_path):
    add_level(tmp_path)
    run("start", "work", "--course", "course", cwd=tmp_path)
    write(tmp_path, {"work/level2.py": RIGHT})
    page = visit(serve("--jobs", "1", base=("work",)), path="levels/level1", **PHONE)
    expect(page.locator("#levels .passed")).to_have_count(1)
    write(tmp_path, {"work/level2.py": WRONG})
    expect(page.locator("#levels .passed")).to_have_count(0)
    # Code that may be half typed is not run until the student comes back to the page.
    expect(page.locator("#levels small")).to_have_text("?")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#levels small")).to_have_text("0")

    type_over_all(page, "# typed in the page")
    saved(page)
    write(tmp_path, {"work/level1.py": "# an older buffer"})
    wait_until(lambda: page.evaluate(TEXT) == "# an older buffer")
    restore(page, "# typed in the page")
    assert page.evaluate(TEXT) == "# typed in the page"


def violations(page):
    found = Axe().run(page).response["violations"]
    return [(one["id"], [node["html"][:200] for node in one["nodes"][:3]]) for one in found]


@slow
@pytest.mark.parametrize("device", [{}, PHONE], ids=["desk", "phone"])
@pytest.mark.parametrize(("theme", "locale"), [("light", "en"), ("dark", "zh-CN")])
def test_every_page_passes_the_accessibility_check(
    serve, visit, notebook_course, tmp_path, device, theme, locale
):
    def open_in_theme(served, path=""):
        page = visit(served, locale=locale, bypass_csp=True, **device)
        page.evaluate(f"localStorage.theme = '{theme}'")
        page.reload()
        assert violations(page) == []
        return sign_in(page, served.codes["01"])

    served = serve("--level", "3", "--level", "4", "--in-order", "--keep", "latest", base=BUNDLED)
    page = open_in_theme(served)
    choose_file(page, "a.py", WRONG_3.encode())
    expect(page.locator("#undo")).to_be_visible()
    page.click("#evaluate")
    expect(page.locator(".finding.lead .quote")).to_be_visible()
    assert violations(page) == []
    choose_file(page, "a.py", b"import matplotlib.pyplot as p; p.plot([1]); p.show(); 1 / 0")
    wait_until(lambda: "1 / 0" in page.evaluate(TEXT))
    page.click("#show-stdin")
    page.click("#run")
    expect(page.locator("#output img")).to_be_visible()
    assert violations(page) == []
    page.click("#history")
    page.click("#attempts summary")
    assert violations(page) == []
    for path in ("assignments", "feedback", "levels/level4", "signed-out"):
        page.goto(f"http://127.0.0.1:{served.port}/{path}")
        assert violations(page) == [], path

    served.kill()
    shutil.rmtree(tmp_path / "out")
    assert violations(open_in_theme(serve("--course", notebook_course, base=BUNDLED))) == []


@slow
def test_evaluate_stays_beside_run_and_my_grades_leads_to_the_assignments(serve, visit):
    served = serve("--level=1", "--level=2", "--level=3", "--jobs=1", base=BUNDLED)
    page = visit(served, served.codes["01"], "levels/level2")
    for width in (1024, 1251, 1280, 1366):
        page.set_viewport_size({"width": width, "height": 720})
        left, right = (page.locator(button).bounding_box() for button in ("#run", "#evaluate"))
        assert left["x"] < right["x"] < width - right["width"], width

    page.get_by_role("link", name="My grades").click()
    page.wait_for_url("**/feedback")
    assert page.get_by_role("link", name="Assignments").count() == 1
    page.get_by_role("link", name="Assignments").click()
    expect(page.locator("#assignments")).to_be_visible()
