"""Every one of the staff's pages in a real browser: accessible, and no wider than a phone.

With SCREENSHOTS=DIR, each is also saved in both languages and themes, at 390 px and as printed.
"""

import os
import re
from itertools import product
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe

from ..support import needs_sandbox, slow
from .browsing import sign_in
from .staff import Staff
from .test_roles import ROWS, every_route

pytestmark = [needs_sandbox, slow]
SIZES = {"wide": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 760}}
SPARE_WIDTH = "document.documentElement.clientWidth - document.documentElement.scrollWidth"


def staff_pages(teacher):
    for row, path in every_route().items():
        if row.startswith("GET /teacher/") and "teacher" in ROWS[row]:
            reply = teacher.get(path)
            if reply.status == 200 and "html" in reply.headers["Content-Type"]:
                yield path


def save_pictures(page, name):
    folder = os.environ.get("SCREENSHOTS")
    if folder:
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
        if name.endswith("dark-wide"):
            page.pdf(path=Path(folder, f"{name}.pdf"), prefer_css_page_size=True)


def test_each_page_is_accessible_and_fits_a_phone(serve, browser):
    served = serve("--due", "2099-01-01")
    teacher = Staff(served)
    teacher.add_assistant("Tao")
    served.evaluate(served.codes["01"], 1, "def double(n): return n")
    served.evaluate(served.codes["02"], 1, "def double(n): return n + n")
    teacher.change("/teacher/students/3/overrides", about="level1", due="2099-2-1", comment="Ill")
    paths = list(staff_pages(teacher))
    assert len(paths) > 7

    problems = []
    looks = [("en", "light", "wide"), ("zh", "dark", "phone")]
    if os.environ.get("SCREENSHOTS"):
        looks = product(("en", "zh"), ("light", "dark"), SIZES)
    for language, theme, size in looks:
        with browser.new_context(locale=language, color_scheme=theme, viewport=SIZES[size]) as one:
            one.on("weberror", lambda error: problems.append(error.error))
            page = one.new_page()
            page.goto(served.address)
            sign_in(page, teacher.code)
            for path in paths:
                page.goto(served.address.rstrip("/") + path, wait_until="networkidle")
                name = "-".join([*re.findall(r"\w+", path), language, theme, size])
                violations = Axe().run(page).response["violations"]
                problems.extend((name, rule["id"], rule["nodes"][0]["html"]) for rule in violations)
                if page.evaluate(SPARE_WIDTH) < 0:
                    problems.append((name, "is too wide"))
                save_pictures(page, name)
    assert not problems, "\n".join(map(str, problems))
