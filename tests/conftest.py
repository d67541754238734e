"""Fixtures that all tests share."""

import os
import shutil

import pytest

from grader import Grader
from grader.author import Limits
from grader.jobs.pool import core_count
from grader.values import as_numbers

from .corpus import code, function
from .support import CONFINABLE, tiny_course, write


def pytest_configure(config):
    """This is not in `addopts`, which a student's workspace inside the clone would inherit."""
    if config.getoption("dist", None) == "load":
        config.option.dist = "worksteal"


def pytest_xdist_auto_num_workers():
    """Many tests wait on a clock or on another process, so there is one worker to spare."""
    return core_count() + 1


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        # Without cached bytecode, each command that a test starts would compile the grader anew.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        for name in ("LC_ALL", "LC_MESSAGES", "NO_COLOR", "GRADER_DEBUG", "DISPLAY"):
            patch.delenv(name, raising=False)
        patch.setenv("LANG", "C.UTF-8")
        yield


@pytest.fixture(scope="session")
def grader(clean_environment):
    with Grader(confinement="required" if CONFINABLE else "off") as warm:
        yield warm


@pytest.fixture
def grade(grader, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADER_DEBUG", "1")  # So that a fault in diagnosis is not passed over.

    def grade_source(level, source, name="answer.py", seconds=None):
        path = tmp_path / name
        path.write_bytes(source if isinstance(source, bytes) else source.encode())
        limits = seconds and Limits(cpu_seconds=seconds)
        prepared = grader.prepare(grader.course.level(str(level)), limits=limits)
        return grader.grade_submission(prepared, grader.read(path))

    return grade_source


@pytest.fixture
def own_level(tmp_path, monkeypatch):
    """Grades an answer on a level of these cases, whose solution has this body."""
    monkeypatch.setenv("GRADER_DEBUG", "1")

    def grade(answer, reference, public, hidden=(), settings="", files=None):
        def declaration(parameters, cases):
            body = function(f"cases({parameters})", *(f"yield {case}" for case in cases))
            return code("from grader.author import *", settings or "pass", body)

        written = {
            "a.py": answer,
            "levels/level1/level.py": declaration("data", public),
            "reference/level1/solution.py": reference,
            **(files or {}),
        }
        (write(tiny_course(tmp_path), written) / "reference/level1/hidden.py").unlink()
        if hidden:
            write(tmp_path, {"reference/level1/hidden.py": declaration("data, random", hidden)})
        with Grader(tmp_path) as grader:
            return grader.grade("1", tmp_path / "a.py")

    return grade


@pytest.fixture(
    params=[None, os.environ.get("ORIGINAL_DATA", "")], ids=["bundled", "the course's own"]
)
def reference(request):
    if request.param == "":
        pytest.skip("set ORIGINAL_DATA to a folder with the original course's files")
    with Grader(data=request.param) as grader:

        def outputs(level, case):
            prepared = grader.prepare(grader.course.level(str(level)))
            case = prepared.cases[case] if isinstance(case, int) else case(grader.data)
            return [
                as_numbers(value)
                for value in prepared.expected.outputs(prepared.expected.solutions[0], case)
            ]

        yield outputs


def find_browser(*names):
    executable = next(filter(None, map(shutil.which, names)), None)
    if not executable:
        if os.environ.get("CI"):
            pytest.fail(f"CI must install {names[0]}")
        pytest.skip(f"{names[0]} is not on PATH")
    return executable


@pytest.fixture(scope="session")
def driver():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def browser(driver):
    """Chromium. It keeps pages for its Back button, as a student's does."""
    return driver.chromium.launch(
        executable_path=find_browser("chromium", "chromium-browser"),
        ignore_default_args=["--disable-back-forward-cache"],
    )


@pytest.fixture(scope="session")
def firefox(driver):
    """The system's own Firefox, which also keeps pages for its Back button."""
    return driver.firefox.launch(
        channel="moz-firefox",
        executable_path=find_browser("firefox", "firefox-esr"),
        firefox_user_prefs={
            "browser.sessionhistory.max_total_viewers": 5,
            "fission.bfcacheInParent": True,
        },
    )


@pytest.fixture
def page(browser):
    """An offline page. A script error, a dialog or a request fails the test."""
    context = browser.new_context(offline=True)
    page, troubles = context.new_page(), []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith("file:") or troubles.append(r.url))
    yield page
    context.close()
    assert troubles == []
