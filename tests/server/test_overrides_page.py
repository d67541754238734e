"""Overrides that the teacher gives on the page, and the log of changes."""

import csv
import io
import os
import random

import pytest

from ..support import needs_sandbox, slow, wait_until, write
from .serving import Served
from .staff import Staff, text_of

pytestmark = needs_sandbox
RIGHT, WRONG = "def double(n): return n + n", "def double(n): return n"
ANN = "/teacher/students/1/overrides"
PAST = ("--due", "2020-01-01", "--late-penalty", "50")


def totals(teacher):
    reply = teacher.get("/teacher/grades.csv")
    rows = csv.DictReader(io.StringIO(reply.text.lstrip("\ufeff")))
    return [row["total"] for row in rows]


def test_an_extension_counts_at_once_and_can_be_undone_and_redone(serve):
    served = serve(*PAST)
    teacher = Staff(served)
    served.evaluate(served.codes["01"], 1, RIGHT)
    change = teacher.change(ANN, about="level1", due="2099-1-1", comment="Ill <i>")
    assert totals(teacher)[0] == "100"
    assert "Ill <i>" in text_of(served.ask("/feedback", served.codes["01"]))
    log = text_of(teacher.get("/teacher/changes"))
    assert "the teacher Override for 01 Ann <b>Ash. level1: extended to 2099-01-01 23:59" in log
    assert "level1 50 → 100" in log

    opposite = teacher.undo(change)
    assert teacher.undo(change) == opposite
    assert totals(teacher)[0] == "50"
    teacher.undo(opposite)
    served.kill()
    served.start()
    assert totals(teacher)[0] == "100"


def test_a_bad_value_is_named_and_all_that_was_typed_stays(serve):
    teacher = Staff(serve(*PAST))
    for name, typed, told in [
        ("score", "1O", "is not a number"),
        ("score", "850", "A score is from 0 to 100"),
        ("change", "nan", "is not a number"),
        ("due", "next Friday", "next Friday"),
        ("due", "2019-12-31", "An extension must come after 2020-01-01"),
        ("minutes", "-5", "from 0 to"),
        ("attempts", "2", "no limit on attempts"),
        ("draft", "on", "has no saved draft of level1"),
        ("about", "level7", "no longer in an assignment"),
    ]:
        reply = teacher.post(ANN, **{"about": "level1", "comment": "Kept text", name: typed})
        assert reply.status == 422 and told in text_of(reply), name
        assert f'aria-describedby="about-{name}" aria-invalid="true"' in reply.text
        assert ">Kept text</textarea>" in reply.text
        assert name in ("draft", "about") or f'value="{typed}"' in reply.text
    assert "Override for" not in teacher.get("/teacher/changes").text


def test_a_form_that_is_sent_twice_counts_once(serve):
    teacher = Staff(serve())
    form = {"about": "level1", "change": "+5"}
    assert teacher.change(ANN, token="a", **form) == teacher.change(ANN, token="a", **form)
    assert totals(teacher)[0] == "5"
    teacher.change(ANN, token="b", **form)
    assert totals(teacher)[0] == "10"


def test_points_belong_to_the_work_that_the_teacher_saw(serve):
    served = serve()
    teacher = Staff(served)
    served.evaluate(served.codes["01"], 1, WRONG)
    assert 'name="seen" value="1"' in teacher.get(ANN).text
    served.evaluate(served.codes["01"], 1, RIGHT)
    teacher.change(ANN, about="level1", change="40", seen="1")
    assert totals(teacher)[0] == "100"


def test_the_latest_score_counts_from_the_page_or_the_file(serve, tmp_path):
    teacher = Staff(serve())
    lines = "id,level,score\n01,level1,10\n"
    write(tmp_path, {"out/adjustments.csv": lines})
    teacher.change(ANN, about="level1", score="20")
    assert totals(teacher)[0] == "20"
    write(tmp_path, {"out/adjustments.csv": lines + "01,level1,30\n"})
    assert totals(teacher)[0] == "30"
    write(tmp_path, {"out/adjustments.csv": "id,level,score\n"})
    assert totals(teacher)[0] == "20"
    log = text_of(teacher.get("/teacher/changes"))
    assert log.count("adjustments.csv was edited") == 3
    assert "Override for 01 Ann <b>Ash removed. level1: score set to 30" in log


def test_a_counted_draft_is_graded_and_goes_with_its_override(serve):
    served = serve()
    teacher = Staff(served)
    served.ask("/api/levels/1/draft", served.codes["01"], {"code": RIGHT}, "PUT")
    change = teacher.change(ANN, about="level1", draft="on")
    wait_until(lambda: totals(teacher)[0] == "100")
    teacher.undo(change)
    assert totals(teacher)[0] == "0"


def random_fields(draw):
    return draw.choice(
        [
            {"score": draw.randrange(101)},
            {"change": draw.choice([-30, -5, 5, 40])},
            {"due": draw.choice(["2021-01-01", "2099-01-01"])},
            {"minutes": 30},
            {"excused": "yes"},
        ]
    )


@slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("OVERRIDE_SEEDS", "2"))))
def test_the_page_gives_the_grades_that_the_file_does(serve, tmp_path, seed):
    """One class gets each override on the page, and another gets it as a line of the file."""
    draw = random.Random(seed)
    flags = (*PAST, "--keep", draw.choice(["best", "latest"]))
    on_page = serve(*flags)
    folder = tmp_path / "other"
    folder.mkdir()
    base = ("--out", "out", "--roster", "../roster.csv", "--course", "../course")
    columns = ["id", "level", "comment", "score", "change", "due", "minutes", "excused"]
    lines = {}
    with Served(folder, *base, *flags) as in_file:
        for step in range(60):
            student = draw.randint(1, 3)
            kind = draw.random()
            if kind < 0.35:
                code = f"{draw.choice([RIGHT, WRONG, WRONG])}\nstep = {step}"
                for served in (on_page, in_file):
                    served.evaluate(served.codes[f"0{student}"], 1, code)
            elif kind < 0.7 or not lines:
                fields = random_fields(draw) | {"comment": f"step {step}"}
                address = f"/teacher/students/{student}/overrides"
                change = Staff(on_page).change(address, about="level1", **fields)
                lines[change] = fields | {"id": f"0{student}", "level": "level1"}
            else:
                change = draw.choice(list(lines))
                Staff(on_page).undo(change)
                del lines[change]
            rows = [[str(line.get(name, "")) for name in columns] for line in lines.values()]
            write(folder, {"out/adjustments.csv": "\n".join(map(",".join, [columns, *rows]))})
            assert totals(Staff(on_page)) == totals(Staff(in_file)), step
