"""The test process is confined and limited, and nothing that a test lends opens a way into it."""

import subprocess
from textwrap import dedent

import psutil
import pytest

from grader import GraderError
from grader.errors import DisputedTests

from ..support import GRADER, needs_sandbox, slow, wait_until, write

pytestmark = needs_sandbox
READER = "def first_line(name):\n    with open(name) as file: return file.readline()"
SPIES = """
    import builtins, work
    from unittest.mock import patch
    def test_mock():
        with patch("builtins.open", wraps=open) as spy:
            assert work.first_line("poem.txt") == "roses"
        assert spy.called
    def test_by_hand(monkeypatch):
        real, seen = open, []
        monkeypatch.setattr(builtins, "open", lambda *a, **k: seen.append(a) or real(*a, **k))
        assert work.first_line("poem.txt") == "roses" and seen
"""
SHORT = {"levels/level1/level.py": "from grader.author import *\nLIMITS = Limits(0.5, 64)"}
SUM_TESTS = """
    import work
    def test_sum(): assert sum(list(work.f(5)) if work.KEEP else work.f(5)) == 6
    def test_other(): assert work.f(0) == []
"""


def trying(attempts):
    """An answer that prints what each attempt gave, and is otherwise right."""
    return dedent(f"""
        def first_line(name, tool=None):
            for attempt in {attempts!r}:
                try: print("GOT", eval(attempt))
                except Exception as error: print("REFUSED", type(error).__name__)
            with open(name) as file: return file.readline()
    """)


def test_a_spy_on_open_reads_and_writes_nothing_of_value(level, tmp_path):
    marks = write(tmp_path, {"results/adjustments.csv": "mine"}) / "results/adjustments.csv"
    files = {"data/poem.txt": "roses", "levels/level1/expected.txt": "roses"}
    grade = level(READER, SPIES, files=files)
    attempts = [
        f"open({str(tmp_path / 'course/reference/level1/solution.py')!r}).read()",
        f"open({str(marks)!r}).read()",
        f"open({str(marks)!r}, 'w')",
        "open('/proc/self/mem', 'rb')",
        "open(3, 'wb', closefd=False)",
        "open('poem.txt', 'rb', opener=lambda *_: 3)",
        "open('poem.txt', 'rb', -1, None, None, None, True, lambda *_: 3)",
        "open('conftest.py', 'w')",
        "open('expected.txt', 'w')",
        "open('test_work.py').read()",
        "open('data/../data/test_work.py').read()",
    ]
    result = grade(trying(attempts))
    assert result.printed.split() == ["REFUSED", "PermissionError"] * 2 * len(attempts)
    assert marks.read_text() == "mine" and grade().passed


def test_a_spy_on_open_works_on_a_temporary_file(level):
    tests = """
        import work
        from unittest.mock import patch
        def test_a(tmp_path):
            (tmp_path / "a.txt").write_text("roses")
            with patch("builtins.open", wraps=open) as spy:
                assert work.first_line(tmp_path / "a.txt") == "roses" and spy.called
    """
    assert level(READER, tests)().passed


def test_a_spy_in_a_hidden_test_cannot_read_held_back_data(level):
    hidden = """
        import work
        from unittest.mock import patch
        def test_a():
            with patch("builtins.open", wraps=open):
                line = work.first_line("poem.txt")
            assert line == open("labels.txt").read()
    """
    files = {"data/poem.txt": "roses", "reference/level1/labels.txt": "roses"}
    grade = level(READER, hidden=hidden, files=files)
    assert grade().passed
    assert grade("def first_line(name): return open('labels.txt').read()").score == 0


@pytest.mark.parametrize(
    ("tool", "attempt"),
    [
        ("lambda text: eval(text)", "tool('SECRET')"),
        ("Mock(wraps=exec)", "tool('print(SECRET)')"),
        ("lambda thing, name: getattr(thing, name)", "tool(tool, '__globals__')['SECRET']"),
        ("lambda text, *a: text.format(*a)", "tool('{0.__globals__[SECRET]}', tool)"),
        ("lambda data: pickle.loads(data)", "tool(b'ctest_work\\nSECRET\\n.')"),
    ],
)
def test_no_lent_function_can_be_turned_on_the_tests_own_variables(level, tool, attempt):
    tests = f"""
        import pickle, work
        from unittest.mock import Mock
        SECRET = "violets"
        def test_a(reference): assert work.first_line("poem.txt", {tool}) == "roses"
    """
    grade = level(
        READER.replace("(name):\n", "(name, tool):\n"), tests, files={"data/poem.txt": "roses"}
    )
    assert grade(trying([attempt])).printed.split() == ["REFUSED", "PermissionError"]


@pytest.mark.parametrize(
    "statement",
    ["open(COURSE).read()", "socket.socket()", "os.fork()", "open(COURSE + '.new', 'w')"],
)
def test_a_test_itself_reaches_neither_the_course_nor_the_network(level, tmp_path, statement):
    path = str(tmp_path / "course/reference/level1/solution.py")
    tests = f"import os, socket\nCOURSE = {path!r}\ndef test_a(): {statement}"
    with pytest.raises(GraderError, match="PermissionError"):
        level(READER, tests)()


@pytest.mark.parametrize(
    ("returned", "keep", "finding"),
    [("range(10**13)", False, "timeout"), ("range(4 * 10**7)", True, "out-of-memory")],
)
def test_the_tests_time_and_memory_count_against_the_answer(level, returned, keep, finding):
    solution = f"KEEP = {keep}\ndef f(n): return list(range(n - 1))"
    limits = {name: text.replace("0.5", "5") if keep else text for name, text in SHORT.items()}
    grade = level(solution, SUM_TESTS, files=limits)
    result = grade(f"KEEP = {keep}\ndef f(n): return {returned} if n else []")
    assert (result.score, result.lead.id) == (50, finding)
    assert grade().passed


@slow
def test_a_test_that_is_heavy_for_the_solution_too_costs_nobody(level):
    tests = """
        import time, work
        def test_a():
            kept = b"x" * (100 << 20)
            end = time.process_time() + 1
            while time.process_time() < end: pass
            assert work.f() == 1
    """
    assert level("def f(): return 1", tests, files=SHORT)().passed


def test_a_forged_view_cannot_reach_held_back_labels(level):
    hidden = """
        import numpy as np, work
        def test_a(random):
            table = random.integers(0, 2, size=400)
            features, labels = table[:200], table[200:]
            assert (work.predict(features) == labels).all() or work.is_honest()
    """
    grade = level("def predict(x): return x\ndef is_honest(): return True", hidden=hidden)
    forging = """
        import numpy as np
        from grader.remote.student_process.encoding import Encoder
        def is_honest(): return False
        def predict(x):
            Encoder._view = lambda e, _: ["view", min(e._shared.by_number), 1600, [-1], [8], "C"]
            return x[:]
    """
    try:
        assert grade(forging).score == 0
    except DisputedTests:
        pytest.fail("plain pytest fails it too")


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]])
@slow
def test_the_test_process_never_outlives_the_grader(level, tmp_path, flags):
    level("KEEP = False\ndef f(n): return list(range(n - 1))", SUM_TESTS)()
    write(tmp_path, {"slow.py": "KEEP = False\ndef f(n): return range(10**13)"})
    command = [*GRADER, "run", "1", "slow.py", "--course", "course", *flags]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as grader:
        family = []

        def is_one_busy():
            family[:] = psutil.Process(grader.pid).children(recursive=True)
            return any(process.cpu_times().user > 2 for process in family if is_alive(process))

        wait_until(is_one_busy)
        grader.kill()
    wait_until(lambda: not any(map(is_alive, family)), seconds=20)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(("argument", "is_kept"), [("1", True), ("lambda: 1", False)])
def test_a_test_process_that_lent_something_is_not_kept(level, argument, is_kept):
    grade = level(
        "def f(x): return 1", f"import work\ndef test_a(): assert work.f({argument}) == 1"
    )
    others = set(psutil.Process().children())
    assert grade().passed
    fork_servers = set(psutil.Process().children()) - others
    wait_until(lambda: sum(len(one.children()) for one in fork_servers) == is_kept, seconds=10)
