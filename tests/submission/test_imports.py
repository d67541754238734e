"""The student's own modules are found however the import is spelled."""

import pytest

from grader.submission.reading import gather_submission, read_source
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source

from ..corpus import notebook
from ..support import solution, write


def gathered(text, files, name="a.py"):
    def sibling(path):
        return Source(path, files[path]) if path in files else None

    submission = gather_submission(read_source(name, text.encode()), sibling)
    return [source.file for source in submission.sources[1:]]


@pytest.mark.parametrize(
    "text",
    [
        "from helper import (\n    f,\n)",
        "from helper import (  # Mine.\n    # The cost:\n    f as g,\n)",
        "from helper import \\\n    f",
        "from \\\n    helper \\\n    import f",
        "import os, \\\n    helper",
        "import os as system, helper as h",
        "from helper import*",
        "from helper import  *",
        "from helper import(f)",
        "from.helper import f",
        "from . import (\n    helper,\n)",
        "import\fhelper",
        "import ｈｅｌｐｅｒ",
        "x = '#'; import helper; y = 1",
        "if True: from helper import f",
        "def g():\n    yield from []; import helper",
        "import importlib\nh = importlib.import_module('helper')",
        "for name in ['helper']:\n    __import__(name)",
        "exec('from helper import f')",
        "x = 'open\nimport helper",
        "if x:\n        y = 1\n    import helper",
        "x = 1)\nimport helper",
        pytest.param("x = 1\n" * 8000 + "from helper import (\nf)", id="over 32 KB"),
    ],
)
def test_a_sibling_is_found(text):
    assert gathered(text, {"helper.py": ""}) == ["helper.py"]


@pytest.mark.parametrize(
    "text", ["# import helper", "'''\nimport helper\n'''", "x = 'helper'", "import os as helper"]
)
def test_what_only_looks_like_an_import_finds_nothing(text):
    assert gathered(text, {"helper.py": ""}) == []


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("from lib . cost import f", {"lib/cost.py": ""}),
        ("import lib.a.b", {"lib/a/b.py": "from ..cost import f", "lib/cost.py": ""}),
        ("from lib import *", {"lib/__init__.py": "__all__ = ['cost']", "lib/cost.py": ""}),
        ("import sys\nsys.path.append('./lib')\nimport cost", {"lib/cost.py": ""}),
    ],
)
def test_a_module_in_a_folder_is_found(text, files):
    assert gathered(text, files) == list(files)


def test_no_file_outside_the_folder_is_asked_for():
    text = "import sys\nsys.path += ['..', '/etc', 'a/../..']\nimport cost"
    assert gathered(text, {"../cost.py": "", "/etc/cost.py": "", "a/../../cost.py": ""}) == []


def test_a_broken_cell_does_not_hide_the_next_cells_import():
    text = notebook("x = '''", "import helper")
    assert gathered(text, {"helper.py": ""}, "a.ipynb") == ["helper.py"]


def test_an_imported_name_counts_as_defined():
    outline = Outline("from helper import (\n    f,  # h\n    x as g,\n)")
    assert [outline.defines(name) for name in "fghx"] == [True, True, False, False]


@pytest.mark.parametrize("names", ["(\n    computeCost,\n)", "\\\n    computeCost"])
def test_an_import_over_several_lines_passes(grade, tmp_path, names):
    write(tmp_path, {"helper.py": solution(2)})
    assert grade(2, f"from helper import {names}\n").score == 100
