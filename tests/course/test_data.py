"""The bundled data sets, and an instructor's own copies of them."""

import pytest

from grader import GraderError
from grader.course.data_files import DataFiles

from ..corpus import ROOT
from ..support import write

CLEAN = "6.1101,17.592\n5.5277,9.1302\n8,-13.66\n"


def replaced(tmp_path, content, name="ex1data1.txt"):
    return DataFiles(ROOT / "data", write(tmp_path, {name: content}))["ex1data1.txt"].decode()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").replace(",", "\t").encode("utf-16"),
        ("数据集\n\n人口,利润\n" + CLEAN + ",\n\n").encode("gbk"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", "，"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("-", "−"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, content):
    assert replaced(tmp_path, content, "EX1DATA1.TXT") == CLEAN


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN + "1,n/a\n", "line 4: expected 2 numbers"),
        ("1,oops\n" + CLEAN, "line 1: expected 2 numbers"),
        ("1;2,500\n2;3\n", "line 1: the comma in 2,500 may be a decimal mark or a thousands"),
        ("", "no table of numbers"),
    ],
)
def test_a_doubtful_table_is_refused_by_line(tmp_path, content, words):
    with pytest.raises(GraderError, match=words):
        replaced(tmp_path, content)


def test_too_many_loose_files_are_refused_with_the_cure(tmp_path):
    write(tmp_path, {f"{n}.bin": b"" for n in range(4001)})
    with pytest.raises(GraderError, match="4000 .* into a subfolder"):
        DataFiles(tmp_path)
