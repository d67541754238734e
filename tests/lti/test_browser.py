"""Launches in a real browser. The tool is on `localhost` and the LMS on 127.0.0.1: two sites."""

import json
from contextlib import ExitStack
from itertools import count
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from ..conftest import find_browser
from ..server.browsing import TEXT, ready
from ..support import needs_sandbox, slow, wait_until, write
from .connected import PATIENT_SERVER, Tool, element_text
from .lms import Lms, needs_edx

pytestmark = [needs_edx, needs_sandbox]

_numbers = count(100)


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    with Lms() as lms, Tool(tmp_path_factory.mktemp("class"), lms, host="localhost") as tool:
        tool.register()
        tool.connect()
        yield tool


@pytest.fixture
def open_page(request, tmp_path):
    """Opens a page in a browser of its own. A script error or a breach of the policy fails."""
    troubles = []

    def note_message(line):
        if "Content Security" in line.text:
            troubles.append(line.text)

    def new_context(kind):
        if kind in ("browser", "firefox"):
            return request.getfixturevalue(kind).new_context()
        preferences = {"profile": {"cookie_controls_mode": 0 if kind == "all cookies" else 1}}
        if kind == "no cookies":
            # This blocks the tool's cookies, even partitioned ones, but only inside the LMS's page.
            blocked = {"http://localhost,http://127.0.0.1": {"setting": 2}}
            preferences["profile"]["content_settings"] = {"exceptions": {"cookies": blocked}}
        write(tmp_path, {"profile/Default/Preferences": json.dumps(preferences)})
        # Playwright turns partitioned storage off. A later flag of the same name replaces its own.
        flags = [] if kind == "no storage" else ["--disable-features=Translate"]
        return request.getfixturevalue("driver").chromium.launch_persistent_context(
            tmp_path / "profile",
            executable_path=find_browser("chromium", "chromium-browser"),
            args=flags,
        )

    def open_one(kind="browser"):
        context = new_context(kind)
        stack.callback(context.close)
        if kind != "firefox":  # It also reports the editor's worker, when a page is left.
            context.on("weberror", lambda error: troubles.append(error.error))
        context.on("console", note_message)
        return context.new_page()

    with ExitStack() as stack:
        yield open_one
    assert troubles == []


def new_student(tool):
    number = str(next(_numbers))
    tool.lms.set_user(number, name="Student", number=number)
    return number


def open_activity(page, tool, sub, link=None, is_framed=True):
    query = {"user": sub, "link": link or tool.link, "frame": int(is_framed)}
    page.goto(f"{tool.lms.address}/course?{urlencode(query)}")
    return page.frame_locator("#tool")


def level_in_frame(page, tool, sub):
    expect(open_activity(page, tool, sub).locator("body[data-ready]")).to_be_visible()
    frame = page.query_selector("#tool").content_frame()
    expect(frame.locator("#bar .name")).to_have_text(f"{sub} Student")
    return frame


def solve(page, view, comment=""):
    """Type an answer and evaluate it. `view` is the page itself, or the frame in it."""
    view.locator("#editor .code-box:visible").first.click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(f"def double(n): return 2 * n  # {comment}")
    assert view.evaluate(TEXT).startswith("def double(n): return 2 * n")
    view.click("#evaluate")
    expect(view.locator("#levels .passed")).to_have_count(1)


def test_from_registration_to_a_link(new_tool, lms, open_page):
    tool = new_tool(host="localhost")
    page = open_page("no third-party cookies")
    query = {"url": element_text(tool.page(), "registration")}
    page.goto(f"{lms.address}/register-page?{urlencode(query)}")
    expect(page.locator("#status")).to_have_text("closed")

    frame = open_activity(page, tool, "tess", "choose")
    frame.locator("#code").fill(tool.teacher.code)
    frame.get_by_role("button", name="Connect").click()
    frame.get_by_role("button", name="Add to the course").click()
    expect(frame.locator("#added")).to_have_text("Links added: 1")
    assert lms.links[-1]["column"]["label"] == "First"

    frame = open_activity(page, tool, "tess", len(lms.links))
    expect(frame.locator('a[href="/teacher/lms"]').first).to_be_visible()


@pytest.mark.parametrize("kind", ["all cookies", "no third-party cookies", "no storage"])
def test_two_students_in_turn_in_a_frame(tool, open_page, kind):
    page = open_page(kind)
    first = new_student(tool)
    frame = level_in_frame(page, tool, first)
    has_storage = frame.evaluate("localStorage instanceof Storage")
    assert has_storage == (kind != "no storage")
    solve(page, frame, "the first one's")

    frame = level_in_frame(page, tool, new_student(tool))
    assert "the first one's" not in frame.evaluate(TEXT)
    expect(frame.locator("#levels .passed")).to_have_count(0)

    frame.get_by_role("button", name="Sign out").click()
    expect(frame.locator("#code")).to_be_visible()
    assert frame.evaluate("fetch('/api/session').then(reply => reply.status)") == 401
    assert "the first one's" in level_in_frame(page, tool, first).evaluate(TEXT)


@slow
def test_a_frame_in_firefox(tool, open_page):
    """This types nothing, since the driver's keys do not reliably reach another site's frame."""
    frame = level_in_frame(open_page("firefox"), tool, new_student(tool))
    assert frame.evaluate(TEXT).startswith("def double(n):")


def test_in_a_new_window(tool, open_page):
    page = open_page()

    def open_window():
        sub = new_student(tool)
        open_activity(page, tool, sub, is_framed=False)
        with page.expect_popup() as opened:
            page.click("#open")
        expect(opened.value.locator("#bar .name")).to_have_text(f"{sub} Student")
        return ready(opened.value)

    first = open_window()
    solve(first, first, "the first one's")
    assert "the first one's" not in open_window().evaluate(TEXT)
    expect(first).to_have_url(f"{tool.address}/signed-out")


def test_a_frame_without_cookies_offers_a_new_window(tool, open_page):
    page = open_page("no cookies")
    sub = new_student(tool)
    open_activity(page, tool, sub)
    with page.context.expect_page() as opened:
        page.frame_locator("#tool").locator("#new-window").click()
    expect(opened.value.locator("#bar .name")).to_have_text(f"{sub} Student")
    solve(opened.value, ready(opened.value))


def test_a_session_ends_with_its_last_page(new_tool, open_page):
    program = f"from grader.store import sessions\nsessions.CLOSING_SECONDS = 20\n{PATIENT_SERVER}"
    tool = new_tool(host="localhost", program=program)
    tool.register()
    tool.connect()

    def visit_and_leave(context, sub):
        page = context.new_page()
        level_in_frame(page, tool, sub)
        page.goto(f"{tool.lms.address}/keys")

    first = new_student(tool)
    page = open_page()
    page.clock.install()
    stays = level_in_frame(page, tool, first)
    visit_and_leave(page.context, first)
    context = open_page().context
    visit_and_leave(context, new_student(tool))

    def other_session_has_ended():
        page.clock.fast_forward(30_000)
        page.wait_for_timeout(500)
        return tool.served.ask("/api/levels/level1/draft", headers=headers).status == 401

    [cookie] = [one for one in context.cookies() if one["name"].endswith("-frame")]
    headers = {"Cookie": f"{cookie['name']}-browser=1; {cookie['name']}={cookie['value']}"}
    assert tool.served.ask("/api/levels/level1/draft", headers=headers).status == 200
    wait_until(other_session_has_ended)
    assert stays.evaluate("fetch('/api/levels/level1/draft').then(reply => reply.status)") == 200
