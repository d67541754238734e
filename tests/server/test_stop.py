"""Stop ends a run or an evaluation, and a student's endless loops never block their next try."""

import sqlite3
from contextlib import closing

import psutil
import pytest

from grader.jobs.pool import core_count
from grader.sandbox.priority import niceness_by_rank
from grader.store.database import open_store
from grader.store.load_grades import GradeLoader

from ..lms.downloads import table
from ..support import needs_sandbox, run, slow, tiny_course, wait_until
from .running import SPIN, html_of, serve_class, shown, spinning, start_run, stop
from .serving import Served

pytestmark = needs_sandbox
# No loop here reaches its limit.
SETTINGS = "LIMITS = Limits(cpu_seconds=60)"
RIGHT = "def double(n): return 2 * n"
WRONG = "def double(n): return n"


def loop(name):
    return "def double(n):\n    " + SPIN.replace("\n", "\n    ") + f"  # {name}"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve_class(tmp_path_factory.mktemp("stop"), settings=SETTINGS) as served:
        yield served


def begin(served, code, source):
    reply = served.evaluate(code, 1, source, wait=False)
    assert reply.status == 202, reply.text
    return reply.json["number"]


def is_stopped(served, code, number):
    return served.ask(f"/api/attempts/{number}", code).json == {"number": number, "stopped": True}


def slow_loops(served):
    """The looping processes that have had more time than the quick pool gives."""
    found = []
    for process in spinning(served.process):
        try:
            if process.cpu_times().user > 0.6:
                found.append(process)
        except psutil.NoSuchProcess:
            continue
    return found


def test_a_run_is_stopped_by_its_owner_or_by_their_next_run(served):
    ann, bob = served.codes["01"], served.codes["02"]
    first = start_run(served, ann, f"print('so far')\n{SPIN}")
    run_id = first.json["run"]
    wait_until(lambda: spinning(served.process))
    assert served.ask(f"/api/runs/{run_id}", bob).status == 404
    assert served.ask("/api/stop", bob, {"run": run_id}).status == 404
    assert "42" in shown(served, bob, "print(6 * 7)")

    assert stop(served, ann, run=run_id) and not stop(served, ann, run=run_id)
    html = html_of(served, ann, first)
    assert "so far" in html and "was stopped" in html
    wait_until(lambda: not spinning(served.process))

    second = start_run(served, ann, SPIN)
    assert "42" in shown(served, ann, "print(6 * 7)")
    assert "was stopped" in html_of(served, ann, second)
    wait_until(lambda: not spinning(served.process))


def test_a_shared_job_ends_only_when_both_have_stopped(served):
    ann, bob = served.codes["01"], served.codes["02"]
    anns, bobs = (begin(served, code, loop("shared")) for code in (ann, bob))
    wait_until(lambda: slow_loops(served))
    (process,) = slow_loops(served)
    assert served.ask("/api/stop", bob, {"attempt": anns}).status == 404

    assert stop(served, ann, attempt=anns) and not stop(served, ann, attempt=anns)
    assert is_stopped(served, ann, anns)
    assert served.ask(f"/api/attempts/{bobs}", bob).status == 202 and process.is_running()
    assert stop(served, bob, attempt=bobs)
    wait_until(lambda: not process.is_running())
    assert served.ask(f"/api/attempts/{anns}/code", ann).json["code"] == loop("shared")


@slow
def test_a_fifth_evaluation_stops_the_oldest_loop(served):
    code = served.codes["03"]
    first, second = (begin(served, code, loop(name)) for name in ("first", "second"))
    wait_until(lambda: len(slow_loops(served)) == 2)
    niceness = sorted(process.nice() - psutil.Process().nice() for process in slow_loops(served))
    assert niceness == niceness_by_rank(2, core_count())

    third = begin(served, code, loop("third"))
    wait_until(lambda: len(slow_loops(served)) == 3)
    fourth = begin(served, code, loop("fourth"))
    wait_until(lambda: len(slow_loops(served)) == 4)

    assert served.evaluate(code, 1, RIGHT).json["score"] == 100
    assert is_stopped(served, code, first)
    assert not stop(served, code, attempt=fourth + 1)  # It has its verdict.
    assert all(stop(served, code, attempt=number) for number in (second, third, fourth))
    wait_until(lambda: not spinning(served.process))
    assert "03,Cy,100,100" in served.ask("/teacher/grades.csv", served.codes["teacher"]).text


def test_later_slow_jobs_give_way_but_never_starve():
    assert niceness_by_rank(16, cores=2)[:4] == [0, 0, 5, 9]
    assert max(niceness_by_rank(16, cores=2)) == 14


def test_a_store_of_version_5_opens_and_can_stop_attempts(served, tmp_path):
    served.evaluate(served.codes["01"], 1, WRONG)
    with (
        closing(sqlite3.connect(served.folder / "out/store.sqlite")) as original,
        closing(sqlite3.connect(tmp_path / "store.sqlite")) as old,
    ):
        original.backup(old)
        query = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND sql LIKE '%stopped%'"
        update, added = (name for (name,) in old.execute(query).fetchall())
        old.executescript(
            f"""DROP TRIGGER {update}; DROP TRIGGER {added};
            CREATE TRIGGER {update} AFTER UPDATE ON attempt
            BEGIN UPDATE class SET revision = revision + 1; END;
            ALTER TABLE attempt DROP COLUMN stopped; PRAGMA user_version = 5;"""
        )

    with open_store(tmp_path, create=False) as store:
        ann = store.students.everyone()[0]
        loader = GradeLoader(store, store.assignments())
        *earlier, last = loader.records(ann).attempts
        revision = store.revision()
        store.attempts.stop(last.number)
        assert store.attempts.stopped(ann.id, last.assignment, "level1") == [last]
        assert loader.records(ann).attempts == earlier
        assert store.revision() == revision  # The rest of the class is not worked out again.


@slow
def test_a_stopped_attempt_is_used_but_never_graded(tmp_path):
    flags = ("--attempts", "3", "--keep", "latest")
    with serve_class(tmp_path, *flags, settings=SETTINGS) as served:
        code = served.codes["01"]
        served.evaluate(code, 1, RIGHT)
        assert stop(served, code, attempt=begin(served, code, loop("before")))
        assert "Attempts left: 1." in served.ask("/api/attempts/1", code).json["html"]

        number = begin(served, code, loop("across a restart"))
        served.kill()
        served.start()
        assert stop(served, code, attempt=number) and is_stopped(served, code, 2)
        assert served.evaluate(code, 1, WRONG).status == 403
    assert run("batch", "--out", "out", "--course", "course", cwd=tmp_path).returncode == 0
    assert table(tmp_path / "out/grades.csv")[0]["total"] == "100"


@slow
def test_an_attempt_that_only_waits_is_never_stopped_for_a_newer_one(tmp_path):
    with serve_class(tmp_path, settings=SETTINGS) as served:
        ann, bob = served.codes["01"], served.codes["02"]
        workers = psutil.Process(served.process.pid).children()
        for worker in workers:
            worker.suspend()
        try:
            begin(served, bob, WRONG)
            first, second = (begin(served, ann, f"{RIGHT}  # {n}") for n in range(2))
            assert served.evaluate(ann, 1, WRONG, wait=False).status == 429
            assert stop(served, ann, attempt=second)
        finally:
            for worker in workers:
                worker.resume()
        wait_until(lambda: "html" in served.ask(f"/api/attempts/{first}", ann).json)
        assert is_stopped(served, ann, second)


@slow
def test_an_unconfined_workspace_stops_for_good(tmp_path):
    tiny_course(tmp_path / "course", SETTINGS)
    with Served(tmp_path, "work", "--course", "course", "--no-sandbox") as served:
        token = served.address.partition("token=")[2]
        assert "n? 4\n8" in shown(served, token, "print(2 * int(input('n? ')))", stdin="4")
        run_id = start_run(served, token, SPIN).json["run"]
        wait_until(lambda: spinning(served.process))
        assert stop(served, token, run=run_id)
        wait_until(lambda: not spinning(served.process))

        (tmp_path / "work/level1.py").write_text(loop("saved"))
        number = begin(served, token, loop("saved"))
        wait_until(lambda: slow_loops(served))
        (process,) = slow_loops(served)
        assert stop(served, token, attempt=number)
        wait_until(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)

        # The level bar grades a changed file by itself, but not one that was stopped.
        assert served.ask("/levels/level1", token).status == 200
        assert served.ask(f"/api/attempts/{number}", token).json["stopped"]
        assert not spinning(served.process)
