"""Marking written answers while the server takes new ones."""

import csv
from urllib.parse import urlsplit

from ..support import needs_sandbox, wait_until, write

pytestmark = needs_sandbox

RIGHT = "def double(n):\n    # {}\n    return 2 * n\n"


def verdict_on(served, text):
    code = served.codes["01"]
    reply = served.evaluate(code, "level1", RIGHT.format(text), wait=False)
    while reply.status == 202:
        reply = served.ask(f"/api/attempts/{reply.json['number']}", code)
    return reply.json


def test_a_mark_stays_on_the_answer_that_the_teacher_read(serve, tmp_path):
    with open(tmp_path / "course/levels/level1/level.py", "a") as file:
        file.write("\nQUESTIONS = [Question('Why', 12)]\n")
    served = serve()
    ann = served.codes["01"]
    teacher = served.codes["teacher"]

    verdict = verdict_on(served, "First thoughts")
    assert "25 of 25 automatic points; 75 wait for the teacher" in verdict["html"]
    levels = verdict["progress"]["levels"]
    assert 'class="waiting"' in levels and "0 of 1 passed" in levels
    assert "1 answer waits for a mark" in served.ask("/teacher/", teacher).text
    assert served.ask("/teacher/to_mark.csv", ann).status == 403
    listed = served.ask("/teacher/to_mark.csv", teacher).text
    [line] = csv.DictReader(listed.removeprefix("\ufeff").splitlines())

    verdict_on(served, "Second thoughts")
    assert "First thoughts" in served.ask(urlsplit(line["report"]).path, teacher).text
    write(tmp_path, {"out/adjustments.csv": listed.replace("level1,,,", "level1,,6,")})
    wait_until(lambda: "62.5" in served.ask("/teacher/grades.csv", teacher).text, 10)
    assert "First thoughts" in served.ask("/feedback", ann).text
    assert "another answer" in served.ask("/teacher/", teacher).text

    verdict = verdict_on(served, "Third thoughts")
    assert "marked an earlier answer" in verdict["html"] and "is 62.5" in verdict["html"]
    history = served.ask("/api/levels/level1/history", ann, {"code": ""}).json["html"]
    for page in (history, served.ask(urlsplit(line["report"]).path, teacher).text):
        assert "<b>62.5</b>" in page and page.count("(automatic part)") == 2

    write(tmp_path, {"out/adjustments.csv": listed.replace("level1,,,", "level1,,12,")})
    wait_until(lambda: "62.5" not in served.ask("/teacher/grades.csv", teacher).text, 10)
    html = verdict_on(served, "Third thoughts")["html"]
    assert "cannot earn more" in html and "for the teacher" not in html
    feedback = served.ask("/feedback", ann).text
    assert "cannot earn more" in feedback and "+ ?" not in feedback
