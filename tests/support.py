"""Ways of running the grader, and of making answers and courses, that the tests share."""

import os
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

import pytest

from .corpus import ROOT, code, fill, function

CONFINABLE = sys.platform == "linux"
if CONFINABLE:
    import landlockpy
    import seccompy

    CONFINABLE = landlockpy.supported() and seccompy.supported()
needs_sandbox = pytest.mark.skipif(not CONFINABLE, reason="this machine lacks Landlock or seccomp")
slow = pytest.mark.skipif(not os.environ.get("SLOW_TESTS"), reason="SLOW_TESTS is not set")
GRADER = [sys.executable, "-m", "grader"]
RIGHT_COST = "np.sum(np.square(X @ theta.T - y)) / (2 * len(X))"
HALVED = fill(3, "temp[0, j] = theta[0, j] - alpha * np.multiply(error, X[:, j]).mean() / 2")


def run(*arguments, cwd=None, env=None, prefix=(), encoding="utf-8"):
    done = subprocess.run(
        [*prefix, *GRADER, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding=encoding,
    )
    assert "Traceback" not in done.stderr
    assert "fault in the grader" not in done.stderr, done.stderr
    return done


def without_system_call(name, error):
    """A command prefix that hides a kernel feature, as Docker or an older kernel would."""
    program = f"""
        import os, sys, seccompy
        calls = seccompy.Filter()
        calls.errno({name!r}, {error})
        calls.load()
        os.execvp(sys.argv[1], sys.argv[1:])
    """
    return [sys.executable, "-c", dedent(program)]


def solution(level):
    return (ROOT / "reference" / f"level{level}" / "solution.py").read_text("utf-8")


def cost_after(*statements, top=""):
    """A level 2 answer that is right if `statements` let it get that far."""
    body = function("computeCost(X, y, theta)", *statements, f"return {RIGHT_COST}")
    return code("import os, sys, time\nimport numpy as np", top or "pass", body)


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def tiny_course(
    folder, settings="LIMITS = Limits(cpu_seconds=1, statement_seconds=0.3, memory_mb=64)"
):
    """One level, `double(n)`, with short limits: cases n = 1, 2 and 3, and a hidden one."""
    imports = "from grader.author import *"
    public = function(
        "cases(data)", "for n in (1, 2, 3):\n    yield call(f'n={n}', f'double({n})')"
    )
    hidden = function(
        "cases(data, random)", "yield call('big', f'double({random.integers(9, 999)})')"
    )
    stub = "def double(n):\n    # *** begin ***\n    pass\n    # *** end ***\n"
    files = {
        "levels/level1/level.py": code(imports, settings, public),
        "levels/level1/task.md": "# Double",
        "levels/level1/hints.md": "Twice.",
        "levels/level1/stub.py": stub,
        "reference/level1/solution.py": stub.replace("pass", "return 2 * n"),
        "reference/level1/hidden.py": code(imports, hidden),
    }
    return write(folder, files)


def wait_until(condition, seconds=60):
    """The pauses grow, so that a long wait stays within a server's limit on requests."""
    deadline = time.monotonic() + seconds
    pause = 0.01
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
        pause = min(pause * 1.05, 0.1)
