"""300 students start an exam together, and type until time is up: `python -m tests.bench.exam`.

Each has a wrong draft until their last second, and then saves a right one. It fails unless every
one of those is handed in exactly once, and earns full marks.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

from ..server.exams.classroom import RIGHT, WRONG, Classroom
from ..support import wait_until
from .load import spread, timed

SIZE = 300
START_SECONDS = 10
# The close ends everyone's time in the same second.
SECONDS_TO_CLOSE = 40
SECONDS_BETWEEN_SAVES = 4
LAST_SAVE_SECONDS = 0.5


def take_exam(served, number, code):
    """Returns how long the start took, and the last save."""
    time.sleep(number / SIZE * START_SECONDS)
    start_time, started = timed(served.exam, code, "start")
    assert served.ask("/levels/level2", code).status == 200
    end = datetime.fromisoformat(started.json["ends_at"]).timestamp()
    version = ""

    def save(source):
        body = {"code": f"{source}  # {number} {time.time()}", "base": version}
        reply = served.ask("/api/levels/2/draft", code, body, "PUT")
        assert reply.status == 200, reply.text
        return reply.json["version"]

    while end - time.time() > 2 * SECONDS_BETWEEN_SAVES:
        version = save(WRONG)
        time.sleep(SECONDS_BETWEEN_SAVES)
    time.sleep(max(0, end - LAST_SAVE_SECONDS - time.time()))
    save_time, _version = timed(save, RIGHT)
    # Half of them close the browser. The others' pages ask until the work is handed in.
    while number % 2 and not served.exam(code).json["handed_in"]:
        time.sleep(1.5)
    return start_time, save_time


def measure(folder):
    roster = "id,name\n" + "".join(f"{1000 + n},Student {n}\n" for n in range(SIZE))
    with Classroom(folder, "--minutes=60", "--feedback=public", roster=roster) as served:
        codes = [code for user, code in served.codes.items() if user != "teacher"]
        closes = datetime.now(timezone.utc) + timedelta(seconds=SECONDS_TO_CLOSE)
        served.command("assign", "final", "--closes", closes.isoformat(timespec="seconds"))
        with ThreadPoolExecutor(SIZE) as pool:
            times = list(pool.map(take_exam, [served] * SIZE, range(SIZE), codes))
        print(f"start: {spread([start for start, _save in times])}")
        print(f"last save: {spread([save for _start, save in times])}")

        wait_until(lambda: time.sleep(0.2) or len(served.last_drafts()) >= SIZE)
        print(f"all handed in {time.time() - closes.timestamp():.0f} s after the end")
        assert served.scores("level2") == ["100"] * SIZE
        print(f"all graded {time.time() - closes.timestamp():.0f} s after the end")
        assert served.last_drafts() == [(n + 1, "level2") for n in range(SIZE)]
        page_times = [timed(served.teacher.get, "/teacher/exams/2")[0] for _n in range(20)]
        print(f"the teacher's page: {spread(page_times)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        measure(Path(temporary))
