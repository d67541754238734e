"""Each rule for choosing among a student's files decides a case that the others would not."""

import pytest

from grader.gradebook.people import Person
from grader.lms import assign_files_to_levels
from grader.lms.archives import folder_entries
from grader.lms.download_records import Upload

from ..corpus import own_descent, stub
from ..support import write
from .downloads import RIGHT_2

EARLY, LATE = {"serial": 1}, {"serial": 2}
# Each rule, with the file that it picks for level 2, and a rival that would otherwise win.
EXAMPLES = {
    "says which level it answers": (("old.py", RIGHT_2, {}), ("b.py", "print(1)", {})),
    "holds more than the stub": (("a.py", RIGHT_2, EARLY), ("level2.py", stub(2), LATE)),
    "may be code": (("old.py", RIGHT_2, {}), ("level2.docx", "?", {})),
    "is not called a spare": (("level2.py", RIGHT_2, EARLY), ("level2_old.py", RIGHT_2, LATE)),
    "is named for the level": (("level2.py", RIGHT_2, {}), ("z.py", RIGHT_2, {})),
    "is chiefly about the level": (("aa.py", RIGHT_2, {}), ("b.py", own_descent("flat"), {})),
    "was uploaded later": (("aa.py", RIGHT_2, LATE), ("b.py", RIGHT_2, EARLY)),
    "defines all that is asked for": (("level2a.py", RIGHT_2, {}), ("level2b.py", "a = 1", {})),
    "was saved later": (("aa.py", RIGHT_2, {}), ("b.py", RIGHT_2, {})),
    "has the plainer name": (("level2.py", RIGHT_2, {}), ("x/level2.py", RIGHT_2, {})),
}


@pytest.mark.parametrize("rule", assign_files_to_levels.PREFERENCE_RULES)
def test_each_rule_decides_a_case_that_the_others_would_not(grader, tmp_path, monkeypatch, rule):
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
        _sender, work = assign_files_to_levels.FileAssigner(grader, ["level2"]).read_student(
            Person("", ""), uploads
        )
        return next(attempt.file for attempt, _code in work if attempt.level == "level2")

    assert chosen() == name
    monkeypatch.setattr(
        assign_files_to_levels,
        "PREFERENCE_RULES",
        {k: v for k, v in assign_files_to_levels.PREFERENCE_RULES.items() if k != rule},
    )
    assert chosen() == rival
