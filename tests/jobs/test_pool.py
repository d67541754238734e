"""A worker that dies at any moment costs a retry, never a hang."""

import multiprocessing
import os
import pickle
import time

import psutil
import pytest

from grader import Grader, GraderError
from grader.jobs.pool import Pool, map_unordered
from grader.jobs.worker import GraderConfig, Job, grade_job
from grader.submission.reading import Submission
from grader.submission.source import Source

from ..support import tiny_course, wait_until, write


def die_once(flag, moment):
    if not flag.exists():
        flag.touch()
        if moment == "while it answers":

            def half_written(answer, stream):
                stream.write(pickle.dumps(answer)[:100_000])
                stream.flush()
                os._exit(9)

            pickle.dump = half_written
        else:
            os._exit(9)
    return bytes(1 << 20)


def sleep(flag):
    flag.write_text(str(os.getpid()))
    time.sleep(600)


@pytest.mark.parametrize("moment", ["while it works", "while it answers"])
def test_a_call_whose_worker_dies_is_made_again(tmp_path, moment):
    with Pool(1) as pool:
        assert pool.submit(die_once, tmp_path / "flag", moment).result() == bytes(1 << 20)


def test_a_worker_that_died_idle_is_replaced():
    with Pool(1) as pool:
        first = psutil.Process(pool.submit(os.getpid).result())
        first.kill()
        assert pool.submit(len, bytes(1 << 20)).result() == 1 << 20


def test_a_call_that_always_kills_its_worker_fails_alone():
    with Pool(2) as pool:
        fatal, others = pool.submit(os._exit, 1), pool.map(abs, range(-50, 0))
        with pytest.raises(GraderError, match="worker was killed"):
            fatal.result()
        assert sum(others) == 1275


def test_an_error_comes_back_as_itself_and_printing_does_no_harm():
    with Pool(1) as pool:
        assert pool.submit(print, "noise", flush=True).result() is None
        with pytest.raises(ValueError, match="not a number"):
            pool.submit(int, "not a number").result()


def test_leaving_stops_our_workers_at_once_and_no_other_child(tmp_path):
    bystander = multiprocessing.get_context("spawn").Process(target=time.sleep, args=[600])
    bystander.start()
    flag = tmp_path / "flag"
    with Pool(1) as pool:
        pool.submit(sleep, flag)
        wait_until(lambda: flag.exists() and flag.read_text())
    assert not psutil.pid_exists(int(flag.read_text())) and bystander.is_alive()
    bystander.kill()


def test_few_jobs_are_in_flight():
    jobs = iter(range(100))
    with Pool(2) as pool:
        next(map_unordered(pool, abs, jobs, max_in_flight=4))
    assert next(jobs) == 4


def test_a_worker_grades_only_the_course_that_its_job_names(tmp_path):
    def job():
        answer = Submission([Source("a.py", "def double(n): return 3 * n")])
        return Job(GraderConfig.from_grader(Grader(tmp_path)), "1", answer)

    tiny_course(tmp_path)
    before = job()
    with Pool(1) as warm, Pool(1) as cold:
        assert warm.submit(grade_job, before).result().score == 0
        write(tmp_path, {"reference/level1/solution.py": "def double(n): return n * 3"})
        assert warm.submit(grade_job, job()).result().score == 100
        with pytest.raises(GraderError, match="edited during grading"):
            cold.submit(grade_job, before).result()
