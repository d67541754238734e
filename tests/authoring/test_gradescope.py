"""The autograder zip, run in a folder laid out as Gradescope's."""

import errno
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from ..corpus import ROOT
from ..support import (
    HALVED,
    cost_after,
    needs_sandbox,
    run,
    slow,
    solution,
    without_system_call,
    write,
)

# A Python 3.10 that every user can read, as on Gradescope's image.
PYTHON_310 = os.environ.get("PYTHON_310")
pytestmark = [
    needs_sandbox,
    pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="Gradescope runs as root"),
]


@pytest.fixture(scope="module")
def autograder():
    if not PYTHON_310:
        pytest.skip("set PYTHON_310 to a Python 3.10 that every user can read")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)
        run("gradescope", "--course", ROOT, "--level", "2", "--level", "3", cwd=root)
        with zipfile.ZipFile(root / "autograder.zip") as archive:
            assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
            archive.extractall(root / "source")
        (root / "autograder.zip").unlink()
        shutil.copy(root / "source/run_autograder", root)
        path = f"{Path(PYTHON_310).parent}:{os.environ['PATH']}"
        subprocess.run(
            ["bash", root / "source/setup.sh"], env=os.environ | {"PATH": path}, check=True
        )
        assert (root / "venv/lib/python3.10").is_dir()
        yield root


@pytest.mark.parametrize(
    "prefix", [[], without_system_call(444, errno.ENOSYS)], ids=["Landlock", "none"]
)
@slow
def test_the_zip_grades_a_submission_as_gradescope_runs_it(autograder, prefix):
    def results(files):
        shutil.rmtree(autograder / "submission", ignore_errors=True)
        write(autograder / "submission", files)
        subprocess.run([*prefix, "bash", "run_autograder"], cwd=autograder, check=True)
        return json.loads((autograder / "results/results.json").read_text())

    graded = results({"level2.py": "import pandas\n" + solution(2), "hw.py": HALVED, "a.docx": "?"})
    assert graded["score"] == sum(test["score"] for test in graded["tests"]) == 100
    assert sum(test["max_score"] for test in graded["tests"]) == 200
    assert "half or twice" in graded["tests"][-1]["output"] and "a.docx" in graded["output"]
    for probe in (
        f"open('{autograder}/source/settings.json')",
        f"open('{autograder}/source/course/reference/level2/solution.py')",
        f"open('{autograder}/results/results.json', 'w')",
        "os.fork()",
    ):
        stopped = results({"level2.py": cost_after(probe)})
        assert stopped["score"] == 0 and "[blocked]" in stopped["tests"][0]["output"]
    as_nobody = results({"level2.py": cost_after("assert os.getuid() == 65534")})
    assert as_nobody["score"] == (100 if prefix else 0)
