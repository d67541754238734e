"""Nothing is process-wide, and a result needs nothing beside itself."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

from msgspec import msgpack

from grader import Grader, Result
from grader.files import write_atomic
from grader.i18n import language
from grader.render import terminal
from grader.render.console import plain_text
from grader.render.html import PageRenderer

from .corpus import ROOT
from .support import HALVED, tiny_course, write


def speaking(code, action):
    return copy_context().run(lambda: language.set(code) and action())


def test_graders_on_different_courses_work_from_threads(tmp_path):
    def scores(factor):
        course = tiny_course(tmp_path / str(factor))
        answers = {f"{n}.py": f"def double(n): return {n} * n" for n in range(2, 6)}
        write(course, answers | {"reference/level1/solution.py": answers[f"{factor}.py"]})
        with Grader(course) as grader:
            return [grader.grade("1", course / name).score for name in [*answers] * 5]

    with ThreadPoolExecutor(4) as threads:
        for factor, found in enumerate(threads.map(scores, range(2, 6)), 2):
            assert found == [100 * (n == factor) for n in range(2, 6)] * 5


def test_a_new_grader_sees_an_edit_that_keeps_the_files_size_and_time(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    level, modules = tiny_course(tmp_path) / "levels/level1/level.py", set(sys.modules)
    answer, saved = tmp_path / "reference/level1/solution.py", level.stat().st_mtime_ns
    with Grader(tmp_path) as old, Grader(tmp_path) as new:
        assert old.grade("1", answer).cases[2].name == "n=3"
        level.write_text(level.read_text().replace("(1, 2, 3)", "(1, 2, 4)"))
        os.utime(level, ns=(saved, saved))
        assert [grader.grade("1", answer).cases[2].name for grader in (new, old)] == ["n=4", "n=3"]
    assert [name for name in sys.modules.keys() - modules if name.endswith(".level")] == []


def test_threads_that_write_in_one_folder_keep_their_own_contents(tmp_path):
    paths = [tmp_path / f"{n}.txt" for n in range(400)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda path: write_atomic(path, path.name.encode() * 999), paths))
    assert all(path.read_text() == path.name * 999 for path in paths)


def test_a_stored_result_is_shown_in_either_language_without_its_course(tmp_path):
    for name in ("levels", "reference", "data"):
        shutil.copytree(ROOT / name, tmp_path / "course" / name)

    def stored():
        with Grader(tmp_path / "course") as grader:
            return msgpack.encode(grader.grade("3", write(tmp_path, {"a.py": HALVED}) / "a.py"))

    assert (kept := speaking("zh", stored)) == speaking("en", stored)
    shutil.rmtree(tmp_path / "course")
    result, pages = msgpack.decode(kept, type=Result), PageRenderer()
    wording = {"en": ["half or twice", "Iteration"], "zh": ["一半或两倍", "迭代次数"]}
    for code, (finding, axis) in wording.items():
        page = speaking(code, lambda: pages.report([result]))
        assert finding in page and f"{axis}</text>" in page and "-3.24140214427" in page
        assert finding in speaking(code, lambda: plain_text(terminal.render(result)))
