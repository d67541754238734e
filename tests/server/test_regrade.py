"""After a level is edited, a server grades what counts first, and then every other attempt."""

import re

from grader.store.database import open_store
from grader.store.load_grades import GradeLoader

from ..support import needs_sandbox, slow, wait_until
from .managing import RIGHT, Teacher

pytestmark = [needs_sandbox, slow]
WRONG = "def double(n): return {} * n"


def evaluate_and_edit(served, tmp_path):
    """Attempts 1 to 3 are those of a student who ends right, and 4 and 5 of one who does not."""
    for source in (WRONG.format(3), WRONG.format(4), RIGHT):
        served.evaluate(served.codes["01"], 1, source)
    for source in (WRONG.format(5), WRONG.format(6)):
        served.evaluate(served.codes["02"], 1, source)
    level = tmp_path / "course/levels/level1/level.py"
    level.write_text(level.read_text().replace("(1, 2, 3)", "(1, 2, 4)"))


def verdicts(tmp_path):
    """The numbers of the attempts whose verdicts the log has, in order."""
    log = (tmp_path / "out/server.log").read_text("utf-8")
    return [int(number) for number in re.findall(r"Verdict on attempt (\d+)", log)]


def test_a_server_regrades_the_attempts_that_can_count_first(serve, tmp_path):
    served = serve("--jobs", "1")
    evaluate_and_edit(served, tmp_path)
    wait_until(lambda: len(verdicts(tmp_path)) == 5)
    served.kill()
    served.start()
    wait_until(lambda: len(verdicts(tmp_path)) == 10)
    regraded = verdicts(tmp_path)[5:]
    assert (set(regraded[:3]), set(regraded[3:])) == ({3, 4, 5}, {1, 2})


def test_a_preview_grades_only_what_can_count_and_the_server_does_the_rest(serve, tmp_path):
    served = serve("--jobs", "1")
    evaluate_and_edit(served, tmp_path)
    wait_until(lambda: len(verdicts(tmp_path)) == 5)
    teacher = Teacher(served)
    teacher.accept(teacher.post("/teacher/course/folder"))
    assert teacher.totals() == {"01": "100", "02": "0", "03": "0"}

    wait_until(lambda: sorted(verdicts(tmp_path)[5:]) == [1, 2])
    with open_store(tmp_path / "out", create=False) as store:
        assert GradeLoader(store, store.assignments()).students_who_may_lack_results() == []
