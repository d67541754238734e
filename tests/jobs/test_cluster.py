"""A cluster gives the gradebook that one machine gives, whatever happens to it."""

import errno
import os
import shutil
import subprocess
from glob import glob

import pytest

from ..corpus import ROOT
from ..lms.downloads import RIGHT_2, WRONG_2, batch, totals
from ..server.running import SPIN, shown, spinning, start_run, stop
from ..server.serving import Served
from ..support import GRADER, needs_sandbox, slow, wait_until, without_system_call, write
from .dask_machines import Machines

pytestmark = needs_sandbox
NO_LANDLOCK = without_system_call("landlock_create_ruleset", errno.ENOSYS)


def a_class(folder, size, pause=0.0):
    wait = f"import time; time.sleep({pause})\n"
    texts = (f"{wait}{RIGHT_2 if n % 3 else WRONG_2}\nnumber = {n}" for n in range(size))
    write(folder / "class", {f"{n:03}/level2.py": text for n, text in enumerate(texts)})


def local_grades(folder, *flags):
    batch(folder, *flags)
    grades = (folder / "out/grades.csv").read_bytes()
    shutil.rmtree(folder / "out")
    return grades


def part_way(folder, machines):
    command = [*GRADER, "batch", "class", "--out", "out", "--scheduler", machines.address]
    process = subprocess.Popen(
        command, cwd=folder, env=os.environ | machines.env, stderr=subprocess.PIPE, text=True
    )
    wait_until(lambda: len(list(folder.glob("out/reports/*.html"))) > 3)
    return process


def tls_settings(folder):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -keyout key -out cert"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    files = {"CA_FILE": "cert"}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        files |= {f"{role}__CERT": "cert", f"{role}__KEY": "key"}
    return {f"DASK_DISTRIBUTED__COMM__TLS__{key}": str(folder / f) for key, f in files.items()}


@slow
@pytest.mark.parametrize("protocol", ["tcp", "tls"])
def test_a_worker_killed_part_way_changes_no_grade(tmp_path, protocol):
    a_class(tmp_path, 40, pause=0.1)
    expected, env = local_grades(tmp_path), tls_settings(tmp_path) if protocol == "tls" else {}
    with Machines(tmp_path, env, protocol) as machines:
        machines.add("first")
        with part_way(tmp_path, machines) as process:
            machines.kill("first")
            machines.add("latecomer", threads=2)
            said = process.stderr.read()
        assert process.returncode == 0
        assert "Worker first is lost" in said and "Worker latecomer has joined" in said
        assert (tmp_path / "out/grades.csv").read_bytes() == expected
        # Unlike pathlib's, this glob passes over a folder that goes while it looks.
        wait_until(
            lambda: not glob(f"{tmp_path}/machines/latecomer/**/solution.py", recursive=True)
        )
        if env:
            assert "No Dask scheduler" in batch(tmp_path, "--scheduler", machines.address, expect=2)


@slow
def test_a_batch_resumes_after_its_scheduler_has_gone(tmp_path):
    a_class(tmp_path, 40, pause=0.1)
    expected = local_grades(tmp_path)
    with Machines(tmp_path) as machines:
        machines.add("only")
        with part_way(tmp_path, machines) as process:
            machines.kill("scheduler")
            said = process.stderr.read()
        assert process.returncode == 2 and "run the same command" in said
        assert said.count("\n") == 1, said
    pages = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/reports/*.html")}
    batch(tmp_path)
    assert (tmp_path / "out/grades.csv").read_bytes() == expected
    assert 3 < len(pages) < 40 and pages == {path: path.stat().st_mtime_ns for path in pages}


@slow
def test_unfit_workers_are_refused_by_name_and_the_teacher_need_not_confine(tmp_path):
    a_class(tmp_path, 3)
    write(tmp_path, {"old/numpy-1.0.dist-info/METADATA": "Name: numpy\nVersion: 1.0"})
    shutil.copytree(ROOT / "grader", tmp_path / "edited/grader")
    shutil.copytree(ROOT / "templates", tmp_path / "edited/grader/templates")
    write(tmp_path, {"edited/grader/extra.py": ""})
    with Machines(tmp_path) as machines:
        machines.add("open-door", prefix=NO_LANDLOCK)
        said = batch(tmp_path, "--scheduler", machines.address, expect=2)
        assert "open-door is refused" in said and not (tmp_path / "out").exists()
        for name in ("old", "edited"):
            machines.add(name, env={"PYTHONPATH": str(tmp_path / name)})
        machines.add("fit")
        command = [*NO_LANDLOCK, *GRADER, "batch", "class", "--out", "out"]
        done = subprocess.run(
            [*command, "--scheduler", machines.address],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        reasons = {line.split()[1]: line for line in done.stderr.splitlines() if "refused" in line}
        assert done.returncode == 0 and reasons.keys() == {"open-door", "old", "edited"}
        assert "numpy 1.0" in reasons["old"] and "not the same" in reasons["edited"]
    assert totals(batch(tmp_path)) == {"000": "0", "001": "100", "002": "100"}


@slow
def test_a_served_class_with_its_own_data_is_confined_on_the_workers(tmp_path):
    rows = "".join(f"{n},{n + 1}\n" for n in range(40))
    write(tmp_path, {"r.csv": "id,name\n1,Ann", "own/ex1data1.txt": rows})
    with Machines(tmp_path) as machines:
        machines.add("only")
        flags = "--out", "out", "--roster", "r.csv", "--data", "own"
        with Served(tmp_path, *flags, "--scheduler", machines.address) as served:
            code = served.codes["1"]
            assert served.evaluate(code, 2, RIGHT_2).json["score"] == 100
            (copy,) = tmp_path.glob("machines/only/**/reference/level2/solution.py")
            assert next(tmp_path.glob("machines/only/**/replacements/*")).read_text() == rows
            cheat = f"exec(open({str(copy)!r}).read())"
            assert served.evaluate(code, 2, cheat).json.get("score", 0) == 0

            worker = machines.processes["only"]
            assert "is blocked here" in shown(served, code, cheat, level=2)
            run_id = start_run(served, code, SPIN, level=2).json["run"]
            wait_until(lambda: spinning(worker))
            assert stop(served, code, run=run_id)
            wait_until(lambda: not spinning(worker), seconds=5)
        wait_until(lambda: not copy.exists())
