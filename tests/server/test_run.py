"""Run shows what a file does as a script, and nothing that is hidden."""

import base64
import re
import sqlite3
from contextlib import closing

import pytest

from grader.store.draft_text import join_files

from ..several_files import HALF, QUARTER, RIGHT, several_files_course
from ..support import needs_sandbox, slow
from .running import html_of, serve_class, shown, start_run

pytestmark = needs_sandbox
FILES = {
    "levels/level1/stub.py": "import given\ndef double(n): pass",
    "levels/level1/given.py": "WORD = 'helper'",
    "levels/level1/table.csv": "public table",
    "reference/level1/labels.csv": "held back",
    "reference/level1/before_each_cell.py": "SEED = 'held back'",
    "reference/level1/hidden.py": (
        "from grader.author import *\ndef cases(data, random):\n"
        "    yield call('h', 'double(7)', files={'held-back.txt': 'held back'})"
    ),
}
PLOTS = """
import matplotlib.pyplot as plt
plt.plot([1, 2]); plt.title('First "<b>')
print("before"); plt.show(); print("after")
for n in range(10):
    plt.figure(figsize=(0.2, 0.2))
"""
# The child's own channel is its descriptor 3.
FORGE = """
import os, msgspec
def send(event):
    body = msgspec.msgpack.encode({"type": "Message", "body": msgspec.msgpack.encode(event)})
    os.write(3, len(body).to_bytes(4, "big") + body)
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    several_files_course(folder / "course")
    settings = "LIMITS = Limits(cpu_seconds=0.3, memory_mb=64, output_kb=1)"
    files = FILES | {
        "levels/plots/level.py": "from grader.author import *\nQUESTIONS = [Question('Why', 1)]"
    }
    files |= {"levels/plots/stub.py": "", "levels/plots/task.md": "# Plots"}
    files |= {"reference/plots/solution.py": "pass"}
    with serve_class(folder, "--attempts", "1", settings=settings, files=files) as served:
        yield served


@pytest.fixture
def run(served):
    return lambda source, level="level1", **fields: shown(
        served, served.codes["01"], source, level, **fields
    )


def links(html):
    return re.findall(r'<a href="#editor" data-file="(.*?)" data-line="(\d+)">(.*?)</a>', html)


def test_output_and_input_are_shown_as_in_a_terminal(run):
    source = """import sys
if __name__ == "__main__":
    name = input("Name? ")
    print("oops", file=sys.stderr)
    print("Hello", name, sys.stdin.readline().strip())
    input("More? ")"""
    html = run(source, stdin="张三\nagain")
    assert 'Name? 张三\n<span class="stderr">oops\n</span>again\nHello 张三 again\nMore? <' in html
    assert "more input than you gave it" in html
    assert links(html) == [("level1.py", "6", "Line 6")]
    assert "printed nothing" in run("def double(n): return 2 * n")


def test_a_traceback_has_only_the_students_frames(run):
    html = run("import json\ndef parse():\n    json.loads('')\nprint('one')\nparse()\nprint(1 + 1)")
    assert [line for _file, line, _place in links(html)] == ["5", "3"]
    assert "<samp>one\n</samp>" in html and "JSONDecodeError" in html and "decoder" not in html
    assert links(run("x = 1\nif x\n")) == [("level1.py", "2", "Line 2")]


def test_students_text_stays_text(served):
    code = served.codes["01"]
    reply = start_run(served, code, "print('<b>')\nraise ValueError('<b>')", "level1")
    html = html_of(served, code, reply)
    assert "<b>" not in html and html.count("&lt;b&gt;") == 3


def test_each_limit_is_explained_and_earlier_output_is_kept(run):
    html = run("for n in range(99): print(n)\nprint('last', end='')\nwhile True: pass")
    assert "98\nlast" in html and "0.3 s of CPU time" in html
    assert "64 MB of memory" in run("data = bytes(1 << 32)")
    html = run("print('x' * 5000)")
    assert "x" * 1024 + "<" in html and "first 1,024 characters" in html
    assert "exit status 3" in run("exit(3)")


def test_it_has_the_public_files_and_nothing_hidden(run, served):
    source = "import given\nprint(given.WORD, open('numbers.txt').read(), open('table.csv').read())"
    assert "helper 1,2\n public table" in run(source)

    listing = run("import os\nprint(sorted(os.listdir()))")
    assert "['data', 'numbers.txt', 'table.csv']" in listing
    search = """import gc
held = [o for o in gc.get_objects() if type(o).__name__ in ('StepRunner', 'FileRunner')]
print(len(held), [word in repr(vars(o)) for o in held for word in ['held' + ' back']])"""
    assert "2 [False, False]" in run(search)
    (solution,) = served.folder.glob("out/.courses/*/reference/level1/solution.py")
    assert "is blocked here" in run(f"import io\nprint(io.open({str(solution)!r}).read())")


def test_it_is_no_attempt_and_outlasts_the_attempts(served):
    code = served.codes["02"]

    def row_counts():
        with closing(sqlite3.connect(served.folder / "out/store.sqlite")) as store:
            return store.execute(
                "SELECT count(*), (SELECT count(*) FROM file) FROM attempt"
            ).fetchall()

    before = row_counts()
    assert "42" in shown(served, code, "print(6 * 7)", "level1")
    assert row_counts() == before
    assert served.evaluate(code, "level1", "def double(n): return n").status == 200
    assert served.evaluate(code, "level1", "def double(n): return 0").status == 403
    assert "42" in shown(served, code, "print(6 * 7)", "level1")


def test_a_notebook_runs_cell_by_cell_without_its_checker(run):
    cells = [
        "# %% [notebook]\n# %% [markdown]\n# Title",
        "# %%\nimport otter\ngrader = otter.Notebook()\n%matplotlib inline\n\n\n",
        "# %%\n6 * 7",
        "# %%\ngrader.check('q1')",
        "# %%\nx = 0\n1 / x",
        "# %%\nsum（x）",
        "# %%\nprint('still here')",
    ]
    text = "\n".join(cells)
    html = run(text)
    line = text.split("\n").index("1 / x") + 1
    assert "<samp>42\n</samp>" in html and "ZeroDivisionError" in html
    assert links(html)[0] == ("level1.ipynb", str(line), "Cell 5, line 2")
    assert links(html)[1][2] == "Cell 6, line 1" and "full-width character" in html
    assert html.index("ZeroDivisionError") < html.index("still here")


def test_any_file_of_a_package_can_be_run(run, served):
    files = RIGHT | {"shapes/area.py": RIGHT["shapes/area.py"] + "print(__name__, quadruple(2))"}
    assert "__main__ 8" in run(join_files(files), "pkg")
    files = RIGHT | {"shapes/tools.py": RIGHT["shapes/tools.py"] + "double(None)"}
    html = run(join_files(files), "pkg", file="shapes/tools.py")
    assert [link[:2] for link in links(html)] == [("shapes/tools.py", n) for n in ("5", "3")]
    assert start_run(served, served.codes["01"], "", "pkg", file="../x.py").status == 422


def test_an_earlier_level_is_the_students_own_answer(run, served):
    code = served.codes["01"]
    assert start_run(served, code, QUARTER, "two").status == 422
    served.ask("/api/levels/one/draft", code, {"code": HALF.replace("2", "10")}, "PUT")
    assert "<samp>3.0\n" in run(QUARTER + "print(quarter(300))", "two")
    html = run(QUARTER + "quarter('a')", "two")
    assert "one.py: Line 3" in html and {link[0] for link in links(html)} == {"two.py"}


def test_figures_come_in_order_and_are_limited(run):
    html = run(PLOTS, "plots")
    pictures = re.findall(r'src="data:image/png;base64,(.*?)"', html)
    assert len(pictures) == 10 and base64.b64decode(pictures[0]).startswith(b"\x89PNG")
    assert html.index("before") < html.index('Figure 1: First "<b>') < html.index("after")
    assert "A figure was left out" in html


def test_forged_events_are_not_shown(run):
    frames = [{"file": file, "line": 999, "function": "f"} for file in ("level1.py", "x.py")]
    failure = {"type": "Failure", "cause": "exception", "detail": "Forged", "frames": frames}
    events = [
        {"type": "Drawn", "png": b"<svg/>", "description": ""},
        {"type": "Ended", "failure": failure},
    ]
    html = run(f"{FORGE}for event in {events!r}: send(event)\nos.read(3, 1)\nwhile True: pass")
    assert "Forged" in html and "<img" not in html and not links(html)
    assert "only the grader may use" in run(FORGE + "send('nonsense')")


def test_a_malformed_body_is_refused(served):
    code = served.codes["01"]
    assert start_run(served, code, "", "level1", stdin=1).status == 400
    assert start_run(served, code, "", "level1", stdin="x" * 300_000).status == 413
    for body in ({}, {"run": "a", "attempt": 1}, {"attempt": 1 << 63}, "{"):
        assert served.ask("/api/stop", code, body).status == 400


@slow
def test_it_works_after_the_close(serve):
    served = serve("--due", "2020-01-01 10:00", "--closes", "2020-01-02 10:00")
    code = served.codes["01"]
    assert served.evaluate(code, 1, "").status == 403
    assert "42" in shown(served, code, "print(6 * 7)")
