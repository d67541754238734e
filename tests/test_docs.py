"""Each promise in the sandbox page and the author's reference names a test that holds it."""

import re

import pytest

from .corpus import ROOT

SECTIONS = {
    "sandbox.md": ["What it stops", "Hidden cases", "Limits"],
    "author-reference.md": ["Tests", "Check"],
}


@pytest.mark.parametrize("page", SECTIONS)
def test_each_promise_names_tests_that_exist(page):
    code = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    tests = set(re.findall(r"(?m)^ *def (test_\w+)", code))
    text = (ROOT / "docs" / page).read_text("utf-8")
    for heading in SECTIONS[page]:
        section = text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
        without_table_headings = re.sub(r"(?m)^\|.*\n\|---.*\n", "", section)
        promises = re.findall(r"(?m)^[-|] .*", without_table_headings)
        assert promises, heading
        for promise in promises:
            named = set(" ".join(re.findall("<!-- (.*?) -->", promise)).split())
            assert named and named <= tests, promise
