"""A student's file is read however it was saved."""

import pytest

from grader.errors import UnreadableFile
from grader.submission.reading import read_source
from grader.submission.regions_and_definitions import Outline

TEXT = "#encoding=utf8\n# 计算代价\n误差 = 1\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("text", [TEXT, "x的值 = 1\n", "a = 1  # 郑伟的作业\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(text, encoding, newline):
    assert read_source("a.py", text.replace("\n", newline).encode(encoding)).text == text


def test_western_windows_text_is_read():
    text = "# Jürgen Müller, café\n"
    assert read_source("a.py", text.encode("cp1252")).text == text


@pytest.mark.parametrize(
    "form",
    ["#********* {} *********#", "# ***** {} ****** #", "#### {}", "#--{}--", "'''* {} *'''"],
)
def test_each_spelling_of_a_marker_is_recognised(form):
    text = "\n".join(
        [form.format("END"), form.format("Begin"), "end = 1", "end", form.format("End")]
    )
    assert Outline(text).regions == [(2, 5)]


@pytest.mark.parametrize(
    "document",
    [
        '{"cells": {}}',
        '{"cells": ""}',
        '{"worksheets": []}',
        '{"cells": [{"cell_type": "code", "source": 0}]}',
        '{"cells": [{"cell_type": 5, "source": "x = 1"}]}',
    ],
)
def test_a_misshapen_notebook_is_unreadable_and_not_an_empty_answer(document):
    with pytest.raises(UnreadableFile, match="not a whole notebook"):
        read_source("level2.ipynb", document.encode())
