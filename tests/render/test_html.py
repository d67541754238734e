"""The report, in a real browser."""

import pytest

from ..corpus import STEP, fill
from ..support import HALVED, cost_after, run, solution, write

ATTACK = "</pre></div><script>alert(1)</script><img src=x onerror=alert(2)>{{ 7 * 7 }}"


@pytest.fixture
def report(page, tmp_path):
    def show(level, source, *flags):
        write(tmp_path, {"a.py": source})
        run("run", level, "a.py", "--report", "r.html", *flags, cwd=tmp_path)
        page.goto((tmp_path / "r.html").as_uri())
        return page

    return show


def test_a_report_shows_verdict_finding_code_values_and_pictures(report):
    page = report(3, "print('hello')\n" + HALVED)
    assert page.inner_text(".verdict") == "✗ Failed · 0 / 100"
    assert "half or twice" in page.inner_text(".lead")
    assert "alpha * np.multiply" in page.inner_text(".code .fault")
    assert page.locator(".code .region").count() == 3 and page.locator(".code .k").count() > 3
    assert "-3.24140214427" in page.inner_text("main") and page.inner_text("pre.box") == "hello\n"
    assert page.locator(".case").count() == 12 and page.locator(".case dl").count() == 8
    yours, expected = (page.locator(f"svg.{whose} path") for whose in ("yours", "reference"))
    assert yours.count() == expected.count() == 3
    assert all(
        yours.nth(n).get_attribute("d") != expected.nth(n).get_attribute("d") for n in range(3)
    )


def test_what_a_student_wrote_stays_text(report):
    page = report(2, cost_after(f"print({ATTACK!r})  # {ATTACK}", f"raise ValueError({ATTACK!r})"))
    assert page.locator("script, img").count() == 0
    for part in (".lead", ".code", ".case dl", "pre.box"):
        assert ATTACK in page.inner_text(part)


def test_diverging_values_are_drawn_to_their_own_scale(report):
    page = report(3, fill(3, STEP.replace("- alpha", "+ alpha")))
    history = page.locator("figure").nth(1)
    assert "Mind the scale" in page.locator("figure").first.inner_text()
    assert "e299" in history.locator("svg").first.text_content()
    assert history.locator("svg.yours path").bounding_box()["height"] > 100
    assert (
        page.locator("svg.yours .spot").get_attribute("d")
        and page.get_by_text("at the edge").count()
    )


def test_nan_is_said_and_not_drawn(report):
    page = report(3, fill(3, "temp[0, j] = np.nan"))
    assert page.get_by_text("cannot be drawn").count() == 3
    assert [path.get_attribute("d") for path in page.locator("svg.yours path").all()] == [""] * 3


def test_the_cost_surface_is_drawn_as_contours_and_in_3d(report):
    page = report(9, solution(9))
    assert page.locator("svg.yours .contours").bounding_box()["width"] > 200
    assert page.locator("svg.yours .facet").count() == 13 * 13


def test_the_students_own_figure_is_shown(report):
    page = report(10, solution(10).replace("Population", ATTACK[:40]))
    fit = page.locator("figure").last.locator("svg").first
    assert ATTACK[:40] in fit.text_content() and page.locator("script").count() == 0
    assert (
        fit.locator(".points").get_attribute("d").count("h0") == 97 and fit.locator(".line").count()
    )


def test_it_fits_a_phone_and_prints(report):
    page = report(3, HALVED + "# " + "x" * 500)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.pdf().startswith(b"%PDF")
