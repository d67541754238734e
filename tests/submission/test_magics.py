"""A notebook does here what it does in real IPython."""

import json
import os
import subprocess
import sys

import pytest

from grader.submission.reading import read_submission

from ..corpus import LOAD, notebook
from ..support import solution, write

IN_IPYTHON = """
import json, os, sys
from types import SimpleNamespace as Record
from IPython.core.interactiveshell import InteractiveShell

# IPython reads a notebook with nbformat, which the grader does not depend on.
def read(path, as_version):
    with open(path, encoding="utf-8") as file:
        cells = json.load(file)["cells"]
    cells = [Record(cell_type=c["cell_type"], source="".join(c["source"])) for c in cells]
    return Record(cells=cells)

sys.modules["nbformat"] = Record(read=read)
shell = InteractiveShell.instance()
for folder, cells in json.loads(sys.argv[1]):
    os.chdir(folder)
    shell.reset()
    for cell in cells:
        shell.run_cell(cell)
    with open("seen", "w") as file:
        file.write(repr(shell.user_ns.get("seen")))
"""
FILES = {
    "old.py": "n = 1\n",
    "uses base.ipynb": notebook("%pwd", "_n = base + 1", "def f(): return later"),
    "writes.ipynb": notebook("%%writefile made.py\nn = 8"),
    "lib/my-script.py": "_n = 3\nif __name__ == '__main__':\n    n = int('4')\n",
    "looks.py": "n = 'base' in globals()\n",
}
# Each notebook leaves its result in `seen`. No two write modules of the same name.
NOTEBOOKS = {
    "--append": [
        "%%writefile a.py\nn = 1",
        "%%writefile --append a.py\nn += 1",
        "from a import n as seen",
    ],
    "-a last": ["%%writefile b.py\nn = 1", "%%file b.py -a\nn += 2", "from b import n as seen"],
    "append to a file on disk": ["%%writefile -a old.py\nn += 3", "from old import n as seen"],
    "append to no file": ["%%writefile -a c.py\nn = 5", "from c import n as seen"],
    "overwrite": ["%%writefile -a d.py\nm = 1", "%%writefile d.py\nn = 2", "import d"]
    + ["seen = hasattr(d, 'm')"],
    "append data": [
        "%%writefile 'my data.txt'\n1",
        "%%writefile --app 'my data.txt'\n2",
        "seen = open('my data.txt').read()",
    ],
    "run a notebook": ["base = 1", "%run './uses base.ipynb'", "later = 5", "seen = _n + f()"],
    "run a notebook that writes": ["%run writes.ipynb", "from made import n as seen"],
    "run a script": ["%run -t lib/my-script.py one two", "seen = n + _n"],
    "run apart": ["base = 1", "%run looks", "seen = n"],
    "run -i": ["base = 1", "if base:\n    %run -i looks.py", "seen = n"],
    "run without %": ["run looks.py", "seen = n"],
    "time without %": ["time seen = 6"],
    "a variable named like a magic": ["time = 3", "time += 1", "time", "seen = time"],
    "a function named like a magic": ["seen = []; run = seen.append", "run (1)"],
}


@pytest.fixture(scope="module")
def ipython_results(tmp_path_factory):
    folders = {name: write(tmp_path_factory.mktemp("ipython"), FILES) for name in NOTEBOOKS}
    work = json.dumps([(str(folders[name]), cells) for name, cells in NOTEBOOKS.items()])
    env = {**os.environ, "IPYTHONDIR": str(tmp_path_factory.mktemp("profile"))}
    subprocess.run([sys.executable, "-c", IN_IPYTHON, work], env=env, check=True)
    return {name: (folder / "seen").read_text() for name, folder in folders.items()}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_gives_ipythons_result(grade, tmp_path, ipython_results, name):
    write(tmp_path, FILES)
    result = grade(1, notebook(*NOTEBOOKS[name], "print('seen:', repr(seen))"), "a.ipynb")
    assert ipython_results[name] != "None"
    assert f"seen: {ipython_results[name]}\n" in result.printed
    assert "top-level" not in [finding.id for finding in result.findings]


@pytest.mark.parametrize(
    "cell", ["pip install x", "\n  conda install -y x  ", "ls", "cd ..", "matplotlib inline"]
)
def test_a_magic_without_its_percent_sign_draws_no_note(grade, cell):
    result = grade(2, notebook(cell, solution(2)), "a.ipynb")
    assert result.passed and not result.findings


def test_a_magic_needs_its_percent_sign_in_a_longer_cell(grade):
    result = grade(2, notebook("pip install x\nimport os", solution(2)), "a.ipynb")
    assert [finding.id for finding in result.findings] == ["top-level"]


def test_a_file_that_is_appended_to_is_still_handed_in(tmp_path):
    cells = "%%writefile -a old.py\nm = 1", "%%writefile -a new.py\nm = 1", "import old, new"
    write(tmp_path, {"old.py": "n = 1\n", "a.ipynb": notebook(*cells)})
    assert list(read_submission(tmp_path / "a.ipynb").main.written_modules) == ["new.py"]


def test_a_sibling_notebook_can_be_run(grade, tmp_path):
    write(tmp_path, {"costs.ipynb": notebook("x = (", solution(2), "input()[0]")})
    assert grade(2, notebook("%run costs.ipynb"), "a.ipynb").score == 100


def test_a_script_level_reads_the_variables_of_a_file_that_is_run(grade, tmp_path):
    write(tmp_path, {"load.ipynb": notebook("import pandas as pd", LOAD)})
    assert grade(1, notebook("path = str('ex1data1.txt')", "%run load.ipynb"), "a.ipynb").passed


def test_a_notebook_that_runs_itself_is_still_graded(grade):
    assert grade(2, notebook("%run a.ipynb", solution(2)), "a.ipynb").passed


def test_a_file_to_run_that_was_not_handed_in_is_named(grade):
    result = grade(2, notebook("%run costs.ipynb"), "a.ipynb")
    assert result.lead.id == "missing-module" and "`costs.ipynb`" in result.lead.message


@pytest.mark.parametrize(
    "cell",
    [
        "import import_ipynb\nfrom costs import computeCost",
        "import import_ipynb\nfrom costs import *",
        "from ipynb.fs.full.costs import computeCost",
    ],
)
def test_importing_a_notebook_is_explained(grade, tmp_path, cell):
    write(tmp_path, {"costs.ipynb": notebook(solution(2))})
    result = grade(2, notebook(cell), "a.ipynb")
    assert "`%run costs.ipynb`" in result.lead.message
    assert not any("install" in finding.message for finding in result.findings)
