"""Every finding has words to show in place of its id."""

import re

from grader.i18n import verbatim
from grader.render.finding_names import finding_name

from ..corpus import ROOT


def test_every_id_that_costs_marks_has_words():
    manual = (ROOT / "docs/grading.md").read_text("utf-8")
    table = manual.partition("| about | ids |")[2].partition("| notes")[0]
    ids = re.findall(r"`([a-z-]+)`", table)
    assert len(ids) > 40
    assert [one for one in ids if finding_name(one) == finding_name("no-such-id")] == []


def test_a_courses_own_mistake_is_named_by_its_first_sentence():
    message = verbatim("The cost is 2.0 times too large. Divide it.")
    assert finding_name("missing-half", message) == "The cost is 2.0 times too large"
