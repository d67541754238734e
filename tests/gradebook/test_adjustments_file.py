"""Each line of adjustments.csv, as people save it, is applied or is refused by its number."""

import pytest

from grader.errors import GraderError
from grader.gradebook.adjustments import read_adjustments

from .records import at

HEADER = "student_id,level,change,score,comment,due"
ANN = "1001,level1,+15,,Right but for one sign,"
BOB = "1002,level2,,100,Checked on paper,"


@pytest.fixture
def read(tmp_path):
    def read_lines(*lines, encoding="utf-8-sig"):
        path = tmp_path / "adjustments.csv"
        path.write_bytes("".join(f"{line}\r\n" for line in lines).encode(encoding))
        return read_adjustments(path, ["level1", "level2"])

    return read_lines


def test_the_guides_example(read):
    lines = read(HEADER, ANN, BOB, "1003,,-5,,Changes the total,", "1004,,,,Ill,2026-03-12 23:59")
    assert [(one.line, one.level, one.change, one.score, one.due) for one in lines] == [
        (2, "level1", 15, None, None),
        (3, "level2", 0, 100, None),
        (4, "", -5, None, None),
        (5, "", 0, None, at("2026-03-12 23:59:59")),
    ]


def test_the_optional_columns(read):
    (line,) = read("id,assignment,minutes,attempts,excused,draft", "1001,week1,30,2,Yes,no")
    assert (line.assignment, line.extra_minutes, line.extra_attempts) == ("week1", 30, 2)
    assert line.is_excused and not line.counts_draft


@pytest.mark.parametrize(
    "lines",
    [
        [ANN, BOB, HEADER],
        [ANN, HEADER, BOB],
        ["Week 3", "", HEADER, ANN, ",,,,,", BOB],
        [HEADER, ANN, HEADER, BOB],
        [line.replace(",", ";") for line in (HEADER, ANN, BOB)],
        [f"{line},," for line in (HEADER, f"00{ANN}".replace("+", ""), BOB)],
    ],
    ids=["header last", "header between", "title", "header twice", "semicolons", "Excel"],
)
def test_the_same_lines_are_read_however_they_are_saved(read, lines):
    assert [line.key for line in read(*lines)] == [line.key for line in read(HEADER, ANN, BOB)]


def test_a_comment_above_the_header_is_not_taken_for_the_header(read):
    assert [line.score for line in read("1001,,,0,student,", HEADER)] == [0]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8"])
def test_chinese(read, encoding):
    (line,) = read("学号,关卡,分数,评语", "1001,第2关,８０,补交", encoding=encoding)
    assert (line.level, line.score, line.comment) == ("level2", 80, "补交")


@pytest.mark.parametrize(
    ("header", "typed", "comment"),
    [
        (HEADER, "Good, but slow, and long,", "Good, but slow, and long"),
        (f"{HEADER},,", "Good, but slow, and long,", "Good, but slow, and long"),
        (HEADER, '"Good.\nHowever, f(x,y) is slow.",', "Good. However, f(x,y) is slow."),
        (HEADER, 'Says "done" on a 5" disk', 'Says "done" on a 5" disk'),
    ],
)
def test_a_comment_is_kept_whole(read, header, typed, comment):
    first, second = read(header, f"1001,level1,5,,{typed}", BOB)
    assert (first.comment, second.score) == (comment, 100)


@pytest.mark.parametrize(
    "rest",
    [
        ['1002,,,0,"copied', ANN],
        ['1002,,,0,"copied', "1001, level 1, 15"],
        ['1002,,,0,"copied', '1001,level1,5,,"Good, but slow",'],
        ['1002,,,0,"copied', 'ann,level 1,5,,,",'],
        ['1002,,,,"Ill,2026-03-12'],
    ],
    ids=["to the end", "with spaces", "to the next quote", "saved again", "on the last line"],
)
def test_an_unclosed_quote_is_refused(read, rest):
    with pytest.raises(GraderError, match="line 3: A quote is not closed"):
        read(HEADER, BOB, *rest)


@pytest.mark.parametrize(
    ("header", "line", "named"),
    [
        (HEADER, "1001,level1,,1OO,,", "1OO"),
        (HEADER, "1001,level1,nan,,,", "nan"),
        (HEADER, ",level1,,80,,", "id is missing"),
        (HEADER, "1001,,,,,3/4/2026", "3/4/2026"),
        (HEADER, "1001,,,,Ill,2026-02-30", "2026-02-30"),
        (HEADER, "1001,,,,Ill,next Friday", "next Friday"),
        (HEADER, "1001,,,,Ill,,2026-03-12", "2026-03-12"),
        ("id,level,change", "1001,level1,,80", "80"),
        ("id,,comment", "1001,80,Good", "80"),
        ("id,score,grade", "1001,,80", "80"),
        ("id,minutes", "1001,-30", "-30"),
        ("id,attempts", "1001,1.5", "1.5"),
        ("id,excused", "1001,yse", "yse"),
    ],
)
def test_a_typo_is_refused_by_its_line(read, header, line, named):
    with pytest.raises(GraderError, match=f"line 3: .*{named}"):
        read(header, "", line)


def test_a_line_above_the_header_with_another_separator_is_no_title(read):
    """It is read as an id, and so is reported like any other id that is nobody's."""
    first, *_others = read("1003;level1;;80", HEADER, ANN, BOB)
    assert (first.line, first.student.id) == (1, "1003;level1;;80")


def test_an_unknown_column_is_named(read):
    with pytest.raises(GraderError, match=r"line 1: 'scroe'.*needs the header"):
        read("student_id,level,scroe", "1001,level1,80")


def test_an_empty_file_has_no_lines(read):
    assert read() == read(HEADER) == []
