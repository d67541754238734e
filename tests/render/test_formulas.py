"""The formulas of the bundled tasks are well-formed MathML."""

import re
from xml.etree import ElementTree

from grader.course.folders import Course
from grader.render.task_markdown import task_as_html

CHILD_COUNTS = {"msub": 2, "msup": 2, "mfrac": 2, "mover": 2, "munder": 2, "msubsup": 3}


def test_each_part_of_a_formula_has_the_right_number_of_children():
    checked = 0
    for task in Course(None).root.glob("levels/*/task*.md"):
        page = task_as_html(task.read_text(encoding="utf-8"))
        for formula in re.findall(r"<math.*?</math>", page, re.DOTALL):
            for element in ElementTree.fromstring(formula).iter():
                tag = element.tag.partition("}")[2]
                if tag in CHILD_COUNTS:
                    assert len(element) == CHILD_COUNTS[tag], (task, formula)
                    checked += 1
    assert checked > 50
