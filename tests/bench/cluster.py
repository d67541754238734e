"""What a cluster adds to each job, on loopback: `python -m tests.bench.cluster`."""

import tempfile
import time
from pathlib import Path

import psutil

from grader import Grader
from grader.jobs.dask_client import Cluster
from grader.jobs.pool import Pool, map_unordered

from ..jobs.dask_machines import Machines

JOBS = 1000


def measure(name, pool, others):
    """Each job carries about as much as a student's code and page."""
    watched = {"teacher": psutil.Process(), **others}
    pool.submit(bytes).result()
    before = {who: sum(process.cpu_times()[:2]) for who, process in watched.items()}
    started = time.perf_counter()
    assert sum(map(len, map_unordered(pool, bytes, [bytes(30_000)] * JOBS, 4))) == 30_000 * JOBS
    spent = {who: sum(process.cpu_times()[:2]) - before[who] for who, process in watched.items()}
    spent["elapsed"] = time.perf_counter() - started
    print(name, *(f"{who} {1000 * seconds / JOBS:.2f} ms;" for who, seconds in spent.items()))


if __name__ == "__main__":
    with Pool(2) as pool:
        measure("local, a job:", pool, {})
    with tempfile.TemporaryDirectory() as folder, Machines(Path(folder)) as machines:
        machines.add("worker", threads=2)
        others = {name: psutil.Process(one.pid) for name, one in machines.processes.items()}
        with Grader() as grader, Cluster(machines.address, grader, "required", print) as cluster:
            measure("cluster, a job:", cluster, others)
