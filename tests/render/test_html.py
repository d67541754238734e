"""The report, in a real browser."""

import pytest

from ..corpus import ROOT, STEP, fill, notebook
from ..support import HALVED, cost_after, run, slow, solution, write

ATTACK = "</pre></div><script>alert(1)</script><img src=x onerror=alert(2)>{{ 7 * 7 }}"


@pytest.fixture
def report(page, tmp_path):
    def show(level, source, *flags):
        write(tmp_path, {"a.py": source})
        run("run", level, "a.py", "--report", "r.html", *flags, cwd=tmp_path)
        page.goto((tmp_path / "r.html").as_uri())
        return page

    return show


@slow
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
    assert "different scales" in page.locator("figure").first.inner_text()
    assert "powers of ten" in history.inner_text() and "1e200" in history.text_content()
    # It is seen to climb: half way along, it is about half way up.
    heights = history.locator("svg.yours path").evaluate(
        "p => [0, .5, 1].map(share => p.getPointAtLength(share * p.getTotalLength()).y)"
    )
    assert heights[0] - heights[1] > 800 < heights[1] - heights[2]
    assert (
        page.locator("svg.yours .spot").get_attribute("d")
        and page.get_by_text("at the nearest edge").count()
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


def fault(name):
    return (ROOT / "tests/corpus/files/faults" / name).read_text("utf-8")


def test_a_transposed_table_is_not_drawn_as_if_it_were_not(report):
    page = report(9, fault("9-meshgrid.py"))
    assert page.locator("svg.yours").count() == 0
    assert page.get_by_text("missing or has the wrong shape").count() == 2


def test_contours_have_values_and_no_label_is_clipped(report):
    page = report(9, fault("9-not-averaged.py"))
    assert page.locator("svg.yours .level").count() >= 3
    clipped = """svgs => svgs.flatMap(svg => [...svg.querySelectorAll("text")].filter(text => {
        const [inner, outer] = [text, svg].map(part => part.getBoundingClientRect());
        return inner.left < outer.left - 1 || inner.right > outer.right + 1;
    }).map(text => text.textContent))"""
    assert page.locator(".pair > div > svg").evaluate_all(clipped) == []


@slow
def test_a_failed_level_does_not_look_the_same_as_the_expected(report):
    for level, name in ((1, "1-swapped.py"), (10, "10-wrong-line.py")):
        page = report(level, fault(name))
        first = page.locator("figure").first
        yours, due = (first.locator(f"svg.{s} path").last for s in ("yours", "reference"))
        assert "✗" in first.inner_text() and yours.get_attribute("d") != due.get_attribute("d")
        expected, actual = page.locator(".case:has(.bad) dd").all_inner_texts()[1:3]
        assert expected.partition("labels (")[0] != actual.partition("labels (")[0]
    page = report(1, solution(1).replace('Profit"]', 'profit"]'))
    assert "does not show in this picture" in page.inner_text("figure")


def test_nothing_is_cut_off_on_a_phone_or_in_print(report):
    page = report(3, "for n in range(200): print(n)\n" + HALVED)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator(".code").evaluate("code => code.scrollWidth <= code.clientWidth")
    page.emulate_media(media="print")
    assert page.locator(".printed").evaluate("box => box.scrollHeight <= box.clientHeight")


def test_a_notebooks_finding_names_its_cell(report):
    page = report(2, notebook("import numpy as np", "\n%time a = 1\n" + cost_after("1 / 0")))
    assert page.inner_text(".lead a") == "Cell 3, line 6"
    assert page.get_attribute(".code .fault", "data-line") == "6"


def test_a_finding_quotes_its_line_and_shows_no_id(report):
    page = report(3, "print('hello')\n" + HALVED)
    assert page.get_attribute(".lead", "data-id") == "step-scaled"
    assert "step-scaled" not in page.inner_text("main")
    assert page.inner_text(".lead .quote") == page.inner_text(".code .fault").strip()
    assert page.get_attribute(".printed", "tabindex") == "0"
    charts = page.get_by_role("img").all()
    yours, expected = (chart.get_attribute("aria-label") for chart in charts[:2])
    assert yours.startswith("Yours: ") and expected.startswith("Expected: ") and "A line" in yours
