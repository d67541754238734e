"""Our time against the peers' on the same files, each tool in an environment of its own.

Run with `python -m tests.bench.peers`; add `--all` for nbgrader and otter-grader.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy

from ..corpus import ROOT
from ..lms.downloads import table
from .classes import make_class, seconds
from .peer_graders import PEERS, write_tests

# A peer starts a process for each file, so a sample of the class gives its pace.
CLASS_SIZE, SAMPLE_SIZE, HEAVY_SIZE, WORKERS = 400, 60, 4, 2


def environment(folder, packages):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = [folder / "bin/pip", "install", "-q", f"numpy=={numpy.__version__}", *packages]
    subprocess.run(install, check=True)
    return folder / "bin"


def run_peer(peer, bin, tests, file, right):
    env = os.environ | {"SUBMISSION": str(file), "PATH": f"{bin}:{os.environ['PATH']}"}
    taken, done = seconds(peer.command(bin, tests, file), env=env | peer.env, cwd=tests)
    assert peer.passed(done) == right, (file, done.stdout, done.stderr)
    return taken


def compare_on_a_class(work, level, ours, peers):
    files = make_class(work / f"class{level}", level, CLASS_SIZE)
    tests = write_tests(work / f"tests{level}", level)

    def our_time(number):
        out = work / f"out{level}-{number}"
        command = [ours, "batch", work / f"class{level}", "--out", out, "--jobs", str(WORKERS)]
        taken, _done = seconds(command)
        assert [row["total"] == "100" for row in table(out / "grades.csv")] == list(files.values())
        return taken / CLASS_SIZE

    # Ours is timed before, between and after the peers, in case the machine's pace drifts.
    mine, theirs = [our_time(0)], {}
    for number, (name, (peer, bin)) in enumerate(peers.items(), 1):
        sample = list(files.items())[: HEAVY_SIZE if peer.heavy else SAMPLE_SIZE]
        started = time.perf_counter()
        with ThreadPoolExecutor(WORKERS) as pool:
            for job in [pool.submit(run_peer, peer, bin, tests, *pair) for pair in sample]:
                job.result()
        theirs[name] = (time.perf_counter() - started) / len(sample)
        if number in (2, len(peers)):
            mine.append(our_time(number))
    report(f"a class, level {level}, per file", median(mine), theirs)
    return next(iter(files)), tests


def compare_on_one_file(file, tests, ours, peers):
    mine, theirs = [], {name: [] for name in peers}
    for turn in range(21):
        mine.append(seconds([ours, "run", "level3", file], check=True)[0])
        for name, (peer, bin) in peers.items():
            if not peer.heavy or turn < 1:
                theirs[name].append(run_peer(peer, bin, tests, file, right=True))
    report("one file, level 3", median(mine), {name: median(t) for name, t in theirs.items()})


def report(title, mine, theirs):
    print(f"{title}: ours {mine * 1000:.1f} ms")
    for name, taken in theirs.items():
        print(f"  {name:<17} {taken * 1000:7.1f} ms  {taken / mine:6.2f}x ours", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--envs", type=Path, help="keep the environments here between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ["XDG_CACHE_HOME"] = str(work / "cache")
        envs = options.envs or work
        source = shutil.copytree(
            ROOT, work / "source", ignore=shutil.ignore_patterns(".*", "build")
        )
        ours = environment(envs / "ours", [source]) / "grader"
        peers = {
            name: (peer, environment(envs / peer.packages[0], peer.packages))
            for name, peer in PEERS.items()
            if options.all or not peer.heavy
        }
        compare_on_a_class(work, 2, ours, peers)
        compare_on_one_file(*compare_on_a_class(work, 3, ours, peers), ours, peers)
    print("The verdicts agree on every file.")


if __name__ == "__main__":
    main()
