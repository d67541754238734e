"""Which attempt counts, what it earns, and what stays unsettled."""

import shutil

import pytest

from ..corpus import notebook
from ..lms.downloads import (
    HALF_RIGHT_3,
    RIGHT_2,
    RIGHT_3,
    WRONG_2,
    batch,
    blackboard,
    totals,
    zipped,
)
from ..support import needs_sandbox, slow, write

pytestmark = needs_sandbox
DUE = ["--due", "2026-03-09"]


def adjust(folder, *lines, header="student_id,level,change,score,comment"):
    write(folder, {"out/adjustments.csv": "\n".join([header, *lines])})


def page_of(folder, id):
    return next(folder.glob(f"out/reports/{id}*.html")).read_text("utf-8")


@pytest.mark.parametrize(
    "names", [["1001/level2.py", "1001/level2.py"], ["a_1001_9001_a.py", "a_1001_9002_a.py"]]
)
@slow
def test_moving_a_download_undoes_no_resubmission(tmp_path, names):
    other = names[0].replace("1001", "1002")
    write(tmp_path / "week3", {names[0]: WRONG_2, other: RIGHT_2})
    write(tmp_path / "resub", {names[1]: RIGHT_2})
    batch(tmp_path, download="week3")
    batch(tmp_path, download="resub")
    shutil.move(tmp_path / "week3", tmp_path / "moved")
    assert totals(batch(tmp_path, download="moved")) == {"1001": "100", "1002": "100"}


@slow
def test_a_file_changed_back_in_its_own_folder_is_new_work(tmp_path):
    for source, total in ((WRONG_2, "0"), (RIGHT_2, "100"), (WRONG_2, "0")):
        write(tmp_path / "class", {"1001/level2.py": source, "1002/level2.py": RIGHT_2})
        assert batch(tmp_path)["1001"]["total"] == total


@pytest.mark.parametrize(("month", "total"), [("mars", "50"), ("maaliskuuta", "")])
def test_a_date_is_read_or_leaves_the_order_unsettled(tmp_path, month, total):
    files = {
        f"51-9 - Ann - {n} {month} 2026 0905/a.py": s for n, s in ((9, WRONG_2), (12, RIGHT_2))
    }
    write(tmp_path / "class", files)
    rows = batch(tmp_path, *DUE, "--late-penalty", "50", expect=int(not total))
    assert totals(rows) == {"51": total}


def test_a_file_sent_again_unchanged_is_as_early_as_it_was(tmp_path):
    files = {blackboard("ann", day): RIGHT_2 for day in ("08", "11")}
    write(tmp_path / "class", files | {blackboard("ann", "11", "level3.py"): RIGHT_3})
    row = batch(tmp_path, *DUE, "--late-penalty", "50")["ann"]
    assert (row["level2"], row["level3"]) == ("100", "50")


def test_the_deadline_keeps_its_zone(tmp_path):
    listing = "s1: {':submitters': [{':sid': a1}], ':created_at': 2026-03-09 20:00:00 Z}"
    write(tmp_path / "class", {"submission_metadata.yml": listing, "s1/level2.py": RIGHT_2})
    for zone in ("UTC", "CST-8"):
        rows = batch(tmp_path, *DUE, "--late-penalty", "50", env={"TZ": zone})
        assert totals(rows) == {"a1": "100"}


@slow
@pytest.mark.parametrize("spare", ["level2_old.py", "backup/level2.py", "level2 (1).py"])
def test_the_plain_name_beats_a_spare(tmp_path, spare):
    files = {"1001/level2.py": RIGHT_2, f"1001/{spare}": WRONG_2, "1002/level2.py": RIGHT_2}
    write(tmp_path, {"d.zip": zipped({name: files[name] for name in files}, "ascii")})
    assert batch(tmp_path, download="d.zip")["1001"]["total"] == "100"


@slow
@pytest.mark.parametrize(
    ("first", "line", "total"),
    [({"level3.docx": "?"}, ",0,", "0"), ({"level3.py": HALF_RIGHT_3}, "+34,,", "100")],
)
def test_a_newer_attempt_is_flagged_beside_an_adjustment(tmp_path, first, line, total):
    write(write(tmp_path / "class", {"1002/level3.py": RIGHT_3}) / "1001", first)
    batch(tmp_path, expect=int("level3.docx" in first))
    adjust(tmp_path, f"1001,level3,{line}")
    assert batch(tmp_path)["1001"]["total"] in ("0", "84")
    write(tmp_path / "resub", {"1001/level3.py": RIGHT_3})
    row = batch(tmp_path, download="resub")["1001"]
    assert row["total"] == total and "a later attempt earns 100" in row["notes"]
    adjust(tmp_path)
    assert batch(tmp_path, download="resub")["1001"]["total"] == "100"


@slow
def test_work_that_we_could_not_read_stays_unsettled(tmp_path):
    write(tmp_path / "class", {"1001/level3.rar": "?", "1002/level3.py": RIGHT_3})
    write(tmp_path / "next", {"1001/level2.py": RIGHT_2})
    batch(tmp_path, expect=1)
    row = batch(tmp_path, download="next", expect=1)["1001"]
    assert (row["level2"], row["level3"], row["total"]) == ("100", "", "")


def test_a_limit_is_named_and_is_never_a_zero(tmp_path):
    files = {
        "1001/level2.ipynb": notebook(RIGHT_2)[:-40],
        "1002/level2.ipynb": notebook(RIGHT_2) + " " * (25 << 20),
        **{f"1003/a{n}.py": "" for n in range(200)},
        "1003/z/level2.py": RIGHT_2,
        **{f"1004/m{n}.py": "" for n in range(51)},
        "1004/level2.py": "".join(f"import m{n}\n" for n in range(51)) + RIGHT_2,
    }
    write(tmp_path / "class", files)
    rows = batch(tmp_path, expect=1).values()
    for row, limit in zip(rows, ["notebook", "25 MB", "200", "50"], strict=True):
        assert row["total"] == "" and limit in row["notes"]


def test_one_file_named_for_two_levels_answers_both(tmp_path):
    both = RIGHT_2 + RIGHT_3[RIGHT_3.index("def grad") :]
    write(tmp_path / "class", {"1001/level2-3.py": both, "1002/level2&3.py": both})
    assert totals(batch(tmp_path)) == {"1001": "200", "1002": "200"}


@slow
def test_weights_days_late_the_best_attempt_and_an_extension(tmp_path):
    files = {
        blackboard("ann", "08", "level3.py"): HALF_RIGHT_3,
        blackboard("ann", "11", "level3.py"): RIGHT_3,
        blackboard("bob", "08", "level3.py"): HALF_RIGHT_3,
        blackboard("bob", "16", "level3.py"): RIGHT_3,
        blackboard("bob", "09"): RIGHT_2,
    }
    write(tmp_path / "class", files)
    flags = ["--weight", "3=2", "--weight", "level2=0.5", "--late-penalty", "10/day"]
    assert totals(batch(tmp_path, *DUE, *flags)) == {"ann": "160", "bob": "110"}
    assert totals(batch(tmp_path, "--keep", "best")) == {"ann": "160", "bob": "150"}
    adjust(tmp_path, "bob,level3,2026/3/15 23:59", header="student_id,level,due")
    assert totals(batch(tmp_path)) == {"ann": "160", "bob": "230"}
    told = [
        "Extended to 2026-03-15 23:59",
        "days late: 1",
        "× 2",
        "highest score",
        "10% for each day",
    ]
    assert [words for words in told if words not in page_of(tmp_path, "bob")] == []


def test_days_late_are_not_guessed(tmp_path):
    write(tmp_path / "class", {"ann_LATE_4821_9001_level2.py": RIGHT_2})
    assert totals(batch(tmp_path, "--late-penalty", "10/day", expect=1)) == {"4821": ""}


@slow
def test_an_old_file_in_a_new_download_may_be_new_work(tmp_path):
    for week, source in enumerate([RIGHT_2, WRONG_2, RIGHT_2]):
        files = {"1001/level2.py": f"{RIGHT_2}# {week}", "1002/level2.py": source}
        write(tmp_path, {f"{week}.zip": zipped(files)})
        rows = batch(tmp_path, download=f"{week}.zip", expect=int(week == 2))
    assert totals(rows) == {"1001": "100", "1002": ""}


def test_a_later_file_that_is_no_code_may_hold_the_mended_answer(tmp_path):
    files = {blackboard("ann", "08"): WRONG_2, blackboard("bob", "08"): RIGHT_2}
    later = {blackboard(user, "09", "level2.docx"): "?" for user in ("ann", "bob")}
    write(tmp_path / "class", files | later)
    assert totals(batch(tmp_path, expect=1)) == {"ann": "", "bob": "100"}


@slow
def test_a_deadline_that_is_missing_or_moves_is_remarked_on_and_costs_no_extension(tmp_path):
    write(tmp_path / "class", {blackboard("ann", "11"): RIGHT_2})
    batch(tmp_path, "--late-penalty", "10/day")
    assert "Give --due" in (tmp_path / "out/index.html").read_text()
    adjust(tmp_path, "ann,2026-03-10", header="student_id,due")
    assert totals(batch(tmp_path, *DUE)) == {"ann": "90"}
    assert totals(batch(tmp_path, "--due", "2026-03-12")) == {"ann": "100"}
    assert "deadline has moved" in (tmp_path / "out/index.html").read_text()


def test_a_moodle_download_keeps_its_times_when_it_comes_again_without_its_worksheet(tmp_path):
    sheet = (
        "Identifier,Full name,Status,Grade,Maximum Grade,Grade can be changed,"
        "Last modified (submission),Last modified (grade)\n"
        'Participant 7,Ann Ash,Submitted,,10.00,Yes,"Tuesday, 10 March 2026, 9:35 PM",-\n'
    )
    write(tmp_path, {"class/Ann Ash_7_assignsubmission_file/level2.py": RIGHT_2, "w.csv": sheet})
    first = batch(tmp_path, *DUE, "--late-penalty", "10", "--worksheet", "w.csv")
    assert totals(first) == {"7": "90"} and batch(tmp_path) == first
    assert "--worksheet" not in (tmp_path / "out/index.html").read_text("utf-8")
