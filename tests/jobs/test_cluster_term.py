"""A term's server on a cluster gives the grades of a local server, and says what it has lost."""

import signal
from contextlib import contextmanager
from glob import glob

import pytest

from grader import Grader
from grader.errors import GraderError
from grader.jobs import dask_versions
from grader.jobs.dask_status import ClusterStatus, ClusterWorker
from grader.jobs.dask_versions import VersionedCluster
from grader.jobs.worker import GraderConfig, verify_worker_sandbox

from ..server.managing import RIGHT, Teacher
from ..server.serving import Served
from ..server.staff import text_of
from ..support import needs_sandbox, slow, tiny_course, wait_until, write
from .dask_machines import Machines
from .whole_term import SERVE, play_term, write_term

pytestmark = needs_sandbox


@contextmanager
def served_on(machines, folder, *flags):
    """What the server says on standard error is in the file `terminal`."""
    flags = *SERVE, *flags, "--scheduler", machines.address
    with (
        (folder / "terminal").open("w") as terminal,
        Served(folder, *flags, stderr=terminal) as one,
    ):
        yield one


def terminal_of(served):
    return (served.folder / "terminal").read_text("utf-8")


def class_page(served):
    return text_of(Teacher(served).get("/teacher/"))


def outcome(result):
    """Each class has its own hidden cases, so only the findings' lines are compared."""
    passed = [case["status"] for case in result["cases"]]
    lines = [finding["line"] for finding in result["findings"]]
    return result["status"], result["score"], passed, lines


@slow
@pytest.mark.timeout(900)
def test_a_term_that_loses_a_worker_has_the_grades_of_a_local_server(tmp_path):
    with Served(write_term(tmp_path / "local"), *SERVE, "--jobs", "1") as served:
        expected = play_term(served)
        expected_totals = Teacher(served).totals()

    @contextmanager
    def lose_a_worker():
        """Both workers stand still while the answers come, so the killed one has jobs."""
        for name in ("lab1", "lab2"):
            machines.processes[name].send_signal(signal.SIGSTOP)
        yield
        machines.kill("lab1")
        machines.processes["lab2"].send_signal(signal.SIGCONT)

    with Machines(tmp_path) as machines:
        machines.add("lab1")
        machines.add("lab2")
        with served_on(machines, write_term(tmp_path / "cluster")) as served:
            assert "cluster" not in class_page(served)
            results = play_term(served, lose_a_worker)
            assert list(map(outcome, results)) == list(map(outcome, expected))
            assert Teacher(served).totals() == expected_totals

            wait_until(lambda: "Workers that the cluster has lost: lab1." in class_page(served))
            machines.add("lab1")
            wait_until(lambda: "is back" in terminal_of(served))
            wait_until(lambda: "cluster" not in class_page(served))
            assert terminal_of(served).splitlines() == [
                "Worker lab1 is lost. Its jobs go to the other workers.",
                "Worker lab1 is back.",
            ]
            log = (served.folder / "out/server.log").read_text("utf-8")
            assert log.count("Worker lab1 is lost") == log.count("Worker lab1 is back") == 1
            assert "Traceback" not in log


@slow
def test_a_server_says_in_its_language_that_it_has_no_worker_or_no_scheduler(tmp_path):
    with Machines(tmp_path) as machines:
        machines.add("only")
        with served_on(machines, write_term(tmp_path), "--lang", "zh") as served:
            machines.kill("only")
            wait_until(lambda: "集群没有工作节点" in terminal_of(served))
            wait_until(lambda: "集群没有工作节点" in class_page(served))
            ann = served.codes["01"]
            assert served.evaluate(ann, 1, RIGHT, wait=False).status == 202

            machines.add("spare")
            assert served.final_result(ann, "/api/attempts/1/result")["score"] == 0
            wait_until(lambda: "spare 已加入" in terminal_of(served))
            wait_until(lambda: "集群" not in class_page(served))

            machines.kill("scheduler")
            wait_until(lambda: "调度器已失联" in terminal_of(served))
            wait_until(lambda: "调度器已失联" in class_page(served))


@slow
def test_an_unused_version_leaves_the_workers_and_is_sent_again_if_needed(tmp_path, monkeypatch):
    configs = []
    for name in ("first", "second", "third"):
        course = write(tiny_course(tmp_path / name), {"levels/level1/hints.md": name})
        with Grader(course) as grader:
            configs.append(GraderConfig.from_grader(grader))
    first, second, third = configs

    def copies():
        return len(glob(f"{tmp_path}/machines/only/**/hints.md", recursive=True))

    said = []
    with Machines(tmp_path) as machines, Grader(first.course) as grader:
        machines.add("only")
        with VersionedCluster(machines.address, grader, "required", said.append) as cluster:
            cluster.submit(verify_worker_sandbox, second).result()
            assert copies() == 2
            monkeypatch.setattr(dask_versions, "_UNUSED_SECONDS", 0)
            wait_until(
                lambda: cluster.submit(verify_worker_sandbox, first).result() or copies() < 2
            )
            cluster.submit(verify_worker_sandbox, second).result()

            machines.kill("only")
            wait_until(lambda: len(said) == 2)
            unsent = cluster.submit(verify_worker_sandbox, third)
            with pytest.raises(GraderError, match="no worker"):
                unsent.result(timeout=0)


def test_a_worker_without_a_name_takes_the_place_of_the_one_lost_on_its_host():
    def at(host, port):
        return ClusterWorker(f"{host}:{port}", f"{host}:{port}", host, threads=1)

    said = []
    status = ClusterStatus(said.append)
    status.update([at("a", 1), at("b", 1), at("c", 1)])
    status.update([at("a", 1)])
    status.update([at("a", 1), at("c", 2)])
    assert list(map(str, status.notices())) == ["Workers that the cluster has lost: b:1."]
    assert str(said[-1]) == "Worker c:2 has joined."


def test_a_refusal_is_said_once_for_all_versions_of_the_course():
    said = []
    status = ClusterStatus(said.append)
    for _version in range(2):
        status.refuse("a:1", "lab1", ImportError("no seaborn"))
    assert len(said) == 1
