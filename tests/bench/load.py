"""A class's server under load, on loopback: `python -m tests.bench.load`.

The clients share the machine with the server, so the figures are, if anything, worse than true.
"""

import argparse
import os
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median, quantiles

import psutil

from ..lms.downloads import RIGHT_3
from ..server.serving import Served
from ..support import wait_until, write
from .classes import make_class

SIZE, SECONDS = 1000, 15
ENDLESS = RIGHT_3.replace("for i in range(iters)", "for i in iter(int, 1)")


def timed(action, *arguments):
    started = time.perf_counter()
    reply = action(*arguments)
    return time.perf_counter() - started, reply


def spread(times):
    return f"median {median(times) * 1000:.0f} ms, 95th {quantiles(times, n=20)[-1] * 1000:.0f} ms"


def cpu_seconds(served):
    family = [own := psutil.Process(served.process.pid), *own.children(recursive=True)]
    total = 0
    for member in family:
        with suppress(psutil.Error):
            total += sum(member.cpu_times()[:4])
    return total


def wait_until_idle(served):
    """Waits for the server's first work in the background to end, which takes some seconds."""
    while True:
        before = cpu_seconds(served)
        time.sleep(3)
        if cpu_seconds(served) - before < 0.3:
            return


def as_the_page_does(served, code, source, level=3):
    """Whether it passed, and each place in the queue that was shown."""
    reply, places = served.evaluate(code, level, source, wait=False), []
    while reply.status == 202:
        places.append(reply.json["place"])
        reply = served.ask(f"/api/attempts/{reply.json['number']}", code)
    return '<header class="good"' in reply.json["html"], places


def idle(served, codes):
    for n in range(8):
        as_the_page_does(served, codes[n], f"{RIGHT_3}# warm {n}")
    before = cpu_seconds(served)
    times = [timed(as_the_page_does, served, code, f"{RIGHT_3}# {code}")[0] for code in codes[:40]]
    print(f"idle: {spread(times)}; {(cpu_seconds(served) - before) / 40 * 1000:.0f} ms of CPU")


def burst(served, codes, files):
    def press(n):
        time.sleep(n / 300)
        passed, places = as_the_page_does(served, codes[n], files[n][0])
        assert passed == files[n][1]
        return places

    server = psutil.Process(served.process.pid)
    all_before = cpu_seconds(served)
    own_before = sum(server.cpu_times()[:2])
    clients_before = time.process_time()
    psutil.cpu_percent()
    with ThreadPoolExecutor(300) as pool:
        taken, places = timed(lambda: list(pool.map(press, range(300))))
    busy = psutil.cpu_percent()
    own = sum(server.cpu_times()[:2]) - own_before
    workers = cpu_seconds(served) - all_before - own
    clients = time.process_time() - clients_before
    print(f"300 at once: {taken:.1f} s; {sum(map(any, places))} were shown a place in the queue")
    print(
        f"  CPU for each: {own / 0.3:.1f} ms in the server, {workers / 0.3:.1f} ms in its "
        f"workers, {clients / 0.3:.1f} ms in the clients; the cores were {busy:.0f}% busy"
    )


def beside_loops(served, codes, files):
    end, times = time.monotonic() + SECONDS, []
    with ThreadPoolExecutor(10) as pool:
        loops = [pool.submit(served.evaluate, c, 3, f"{ENDLESS}# {c}") for c in codes[-10:]]
        for code, (source, right) in zip(codes, files, strict=True):
            if time.monotonic() < end:
                taken, (passed, _places) = timed(
                    as_the_page_does, served, code, f"{source}# beside"
                )
                assert passed == right
                times.append(taken)
                time.sleep(0.2)
    assert {loop.result().json["status"] for loop in loops} == {"timeout"}
    print(f"beside 10 endless loops: {spread(times)}, worst {max(times):.1f} s")


def typing(served, codes):
    """Each saves as often as the page does while one never pauses."""
    end, pages, saves = time.monotonic() + SECONDS, [], []

    def keep_typing(own):
        versions = dict.fromkeys(own, "")
        while time.monotonic() < end:
            for code in own:
                draft = {"code": f"{RIGHT_3}# {time.time()}", "base": versions[code]}
                taken, reply = timed(served.ask, "/api/levels/3/draft", code, draft, "PUT")
                versions[code] = reply.json["version"]
                saves.append(taken)
                time.sleep(max(0, 4 / len(own) - taken))

    with ThreadPoolExecutor(50) as pool:
        typists = [pool.submit(keep_typing, codes[n::50]) for n in range(50)]
        while time.monotonic() < end:
            pages.append(timed(served.ask, "/levels/level3", codes[len(pages)])[0])
            time.sleep(0.05)
    assert not any(typist.exception() for typist in typists)
    print(f"{SIZE} typing, {len(saves) / SECONDS:.0f} saves a second: pages {spread(pages)}")


def killed(served, codes, teacher):
    drafts, attempts = {}, []

    def work(code):
        with suppress(Exception):
            text = f"{RIGHT_3}# killed {code}"
            if served.ask("/api/levels/2/draft", code, {"code": text}, "PUT").status == 200:
                drafts[code] = text
            attempts.append((code, served.evaluate(code, 3, text, wait=False).json["number"]))

    threading.Timer(1, served.kill).start()
    with ThreadPoolExecutor(50) as pool:
        list(pool.map(work, codes[400:900]))
    served.start()
    assert all(served.ask("/api/levels/2/draft", c).json["code"] == t for c, t in drafts.items())
    wait_until(lambda: "not been graded" not in served.ask("/teacher/grades.csv", teacher).text)
    assert all(served.ask(f"/api/attempts/{n}", code).status == 200 for code, n in attempts)
    print(f"kill -9: all {len(drafts)} drafts and {len(attempts)} attempts were kept, and graded")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--burst", action="store_true", help="stop after the 300 Evaluates")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        work = write(
            folder, {"r.csv": "id,name\n" + "".join(f"{n:04},S{n}\n" for n in range(SIZE))}
        )
        answers = [
            (p.read_text(), right) for p, right in make_class(Path(work, "c"), 3, SIZE).items()
        ]
        with Served(work, "--out", "out", "--roster", "r.csv") as server:
            *students, teachers_code = server.codes.values()
            idle(server, students)
            burst(server, students, answers)
            if not options.burst:
                typing(server, students)
                beside_loops(server, students, answers)
                killed(server, students, teachers_code)
