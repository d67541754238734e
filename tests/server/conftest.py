"""Fixtures for a served class."""

import re

import pytest

from ..support import slow, tiny_course, write
from .browsing import ready, sign_in
from .serving import Served

ROSTER = "id,name\n01,Ann <b>Ash\n02,Bob Birch\n03,张三\n"


@pytest.fixture
def serve(tmp_path):
    """Serves a class of three on the tiny course, or as the flags say."""
    write(tmp_path, {"roster.csv": ROSTER})
    tiny_course(tmp_path / "course")
    started = []

    def start(*flags, base=("--out", "out", "--roster", "roster.csv", "--course", "course")):
        started.append(Served(tmp_path, *base, *flags))
        return started[-1]

    yield start
    for served in started:
        served.kill()


@pytest.fixture(
    params=["browser", pytest.param("firefox", marks=slow)], ids=["chromium", "firefox"]
)
def visit(request):
    """Opens a page in a browser of its own. A script error or a request elsewhere fails."""
    browser = request.getfixturevalue(request.param)
    contexts, troubles = [], []

    def note_error(error):
        # Firefox reports so that the editor's worker was cut off, by a test that kills the server
        # or leaves the page. The editor then does without it.
        is_from_worker = re.fullmatch(r"|A network error.*|.*ErrorEvent.*", error.message)
        # Firefox may lay out a formula of which only a part has arrived, and says so. That the
        # whole formulas are well formed is tested in `tests/render/test_formulas.py`.
        is_from_layout = re.fullmatch(
            r"Incorrect number of children for <m\w+/> tag\.", error.message
        )
        if request.param != "firefox" or not (is_from_worker or is_from_layout):
            troubles.append(error)

    def open_page(served, code=None, path="", **device):
        contexts.append(context := browser.new_context(**device))
        own = (f"http://127.0.0.1:{served.port}/", "blob:", "data:")
        context.on(
            "request", lambda request: request.url.startswith(own) or troubles.append(request.url)
        )
        context.on("weberror", lambda error: note_error(error.error))
        context.on(
            "console", lambda line: "Content Security" in line.text and troubles.append(line.text)
        )
        (page := context.new_page()).goto(served.address)
        if code:
            sign_in(page, code)
        if path:
            page.goto(f"http://127.0.0.1:{served.port}/{path}")
        return ready(page) if "/levels/" in page.url.partition("?")[0] else page

    yield open_page
    for context in contexts:
        context.close()
    assert troubles == []
