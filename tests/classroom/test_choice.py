"""Each rule for choosing among a student's files decides a case that the others would not."""

from datetime import datetime

import pytest

from grader.classroom.intake import choice
from grader.classroom.intake.archive import folder_entries
from grader.classroom.intake.download import Upload
from grader.classroom.people import Person

from ..corpus import own_descent, stub
from ..support import write
from .downloads import RIGHT_2

EARLY, LATE = {"time": datetime(2026, 3, 1)}, {"time": datetime(2026, 3, 2)}
# Each rule, with the file that it picks for level 2, and a rival that would otherwise win.
EXAMPLES = {
    "says which level it answers": (("a.py", RIGHT_2, EARLY), ("b.py", "print(1)", LATE)),
    "holds more than the stub": (("a.py", RIGHT_2, EARLY), ("level2.py", stub(2), LATE)),
    "was handed in later": (("a.py", RIGHT_2, LATE), ("level2.py", RIGHT_2, EARLY)),
    "is named for the level": (("level2.py", RIGHT_2, {}), ("z.py", RIGHT_2, {})),
    "is chiefly about the level": (("a.py", RIGHT_2, {}), ("b.py", own_descent("flat"), {})),
    "defines all that is asked for": (("level2a.py", RIGHT_2, {}), ("level2b.py", "a = 1", {})),
    "was uploaded later": (("a.py", RIGHT_2, {"serial": 2}), ("b.py", RIGHT_2, {"serial": 1})),
    "was saved later": (("a.py", RIGHT_2, {}), ("b.py", RIGHT_2, {})),
}


@pytest.mark.parametrize("rule", choice.RULES)
def test_the_rule_decides(grader, tmp_path, monkeypatch, rule):
    (name, text, facts), (rival, rivals_text, rivals_facts) = EXAMPLES[rule]
    entries = folder_entries(write(tmp_path, {name: text, rival: rivals_text}), set())
    uploads = []
    for entry in entries:
        saved = 2 if entry.path == name and rule == "was saved later" else 1
        entry = type(entry)(entry.path, entry.size, saved, entry.open)
        uploads.append(
            Upload(Person("", ""), entry, **facts if entry.path == name else rivals_facts)
        )

    def chosen():
        intake = choice.Intake(grader, [grader.course.level("2")])
        return intake.student(Person("", ""), uploads)[1][0][0].file

    assert chosen() == name
    monkeypatch.setattr(choice, "RULES", {k: v for k, v in choice.RULES.items() if k != rule})
    assert chosen() == rival
