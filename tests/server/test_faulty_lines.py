"""On the server, the search for the faulty line follows the verdict."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from grader.jobs.grading_queue import GradingQueue
from grader.jobs.worker import GraderConfig, Job
from grader.submission.reading import Submission
from grader.submission.source import Source

from ..faulty_lines import (
    FLIPPED,
    FLIPPED_TOO,
    NEEDS_CLASSMATE,
    RIGHT,
    awaiting,
    largest_course,
    repair_of,
    stored,
)
from ..support import needs_sandbox, slow, solution, wait_until
from .browsing import upload
from .managing import Teacher
from .serving import SEARCH_SECONDS, Served
from .staff import text_of

pytestmark = needs_sandbox


@pytest.fixture
def start(serve, tmp_path):
    largest_course(tmp_path)
    return lambda *flags: serve("--jobs", "1", *flags)


def final(served, code, verdict):
    """The result with its final findings, as the manual says to get it."""
    return served.final_result(code, verdict.headers["Location"])


def lines(result):
    return [finding["line"] for finding in result["findings"] if not finding["note"]]


def test_the_verdict_comes_while_the_search_is_held_up(start, tmp_path):
    (tmp_path / "hold").touch()
    served = start()
    ann = served.codes["01"]
    verdict = served.evaluate(ann, 1, FLIPPED)
    assert verdict.json["status"] == "failed" and 4 not in lines(verdict.json)
    assert served.ask("/api/attempts/1", ann).json["searching"]
    assert served.ask("/api/attempts/1/result", ann).status == 202
    assert served.ask("/api/attempts/1/result", served.codes["02"]).status == 404
    assert served.evaluate(served.codes["02"], 1, RIGHT).json["score"] == 100
    assert awaiting(tmp_path) == {FLIPPED}


@slow
def test_no_search_starts_while_every_worker_has_a_verdict_to_give(grader):
    answer = Submission([Source("level2.py", solution(2))])
    job = Job(GraderConfig.from_grader(grader), "level2", answer)
    with closing(GradingQueue(1)) as queue:
        queued = queue.submit(job, save=lambda _verdict: None, on_slow=lambda: None)
        queue.wait_for_idle_worker()
        assert queued.call.done() or queued.is_slow


@slow
def test_a_program_gets_the_final_findings_and_the_teacher_can_turn_them_off(start, tmp_path):
    served = start()
    ann, teacher = served.codes["01"], Teacher(served)
    served.evaluate(served.codes["03"], 1, RIGHT)
    verdict = served.evaluate(ann, 1, FLIPPED)
    result = final(served, ann, verdict)
    assert lines(result) == [4] and result | {"findings": []} == verdict.json | {"findings": []}
    assert not served.ask("/api/attempts/1", served.codes["03"]).json["searching"]

    form = teacher.form_of("/teacher/assignments/1")
    del form["line_search"]
    change = teacher.accept(teacher.post("/teacher/assignments/1", **form))
    assert "Search for the faulty line: yes → no" in teacher.log()
    assert final(served, ann, verdict) == verdict.json
    assert 'href="#level1-4"' not in served.ask("/feedback", ann).text
    later = served.evaluate(served.codes["02"], 1, FLIPPED_TOO)
    assert final(served, served.codes["02"], later) == later.json
    assert awaiting(tmp_path) == {FLIPPED_TOO}

    teacher.undo(change)
    assert final(served, ann, verdict) == result
    wait_until(lambda: not awaiting(tmp_path), SEARCH_SECONDS)


@slow
@pytest.mark.parametrize(("feedback", "has_line"), [("all", True), ("public", False)])
def test_a_classmates_answer_helps_unless_the_results_are_withheld(
    start, tmp_path, feedback, has_line
):
    served = start("--feedback", feedback)
    served.evaluate(served.codes["02"], 1, RIGHT)
    wait_until(lambda: RIGHT in stored(tmp_path))
    ann = served.codes["01"]
    result = final(served, ann, served.evaluate(ann, 1, NEEDS_CLASSMATE))
    assert (lines(result) == [4]) == has_line


@slow
def test_a_workspace_has_the_line_in_its_verdict(tmp_path):
    largest_course(tmp_path)
    with Served(tmp_path, "work", "--course", "course") as served:
        token = served.address.partition("token=")[2]
        assert lines(served.evaluate(token, 1, FLIPPED).json) == [4]


@slow
def test_after_a_restart_the_board_and_the_projector_group_attempts_and_uploads(start, tmp_path):
    (tmp_path / "hold").touch()
    served = start()
    teacher = Teacher(served)
    served.evaluate(served.codes["03"], 1, RIGHT)
    served.evaluate(served.codes["01"], 1, FLIPPED)
    served.kill()
    (tmp_path / "hold").unlink()
    served.start()
    teacher.accept(teacher.put({"02-Bob Birch/level1.py": FLIPPED_TOO}))

    wait_until(lambda: len(stored(tmp_path)) == 3 and not awaiting(tmp_path), SEARCH_SECONDS)
    repair = repair_of(stored(tmp_path)[FLIPPED]).replace("`", "")
    for address, before in [("/teacher/", "2 × "), ("/teacher/projector", "2 × Double ")]:
        shown = text_of(teacher.get(address))
        assert (before + repair).replace(" ", "") in shown.replace(" ", "")


@slow
def test_a_search_whose_worker_dies_leaves_the_first_findings(start, tmp_path):
    (tmp_path / "hold").touch()
    served = start()
    ann = served.codes["01"]
    verdict = served.evaluate(ann, 1, FLIPPED)
    (tmp_path / "kill").touch()
    assert final(served, ann, verdict) == verdict.json
    assert not served.ask("/api/attempts/1", ann).json["searching"]
    assert "The search for a faulty line failed" in (tmp_path / "out/server.log").read_text()


@slow
def test_an_exam_tells_only_what_the_public_cases_show(start, tmp_path):
    served = start("--feedback", "none")
    ann, teacher = served.codes["01"], Teacher(served)
    served.evaluate(served.codes["02"], 1, RIGHT)
    # No public case has more than four numbers.
    hidden_only = RIGHT.replace("return best", "return best + len(xs) // 5")
    verdicts = [served.evaluate(ann, 1, answer) for answer in (hidden_only, FLIPPED)]
    wait_until(lambda: FLIPPED in stored(tmp_path).keys() - awaiting(tmp_path), SEARCH_SECONDS)
    assert [final(served, ann, verdict)["findings"] for verdict in verdicts] == [[], []]
    assert not served.ask("/api/attempts/3", ann).json["searching"]
    assert not stored(tmp_path, public_only=True)

    teacher.accept(teacher.edit(1, feedback="public"))
    results = [final(served, ann, verdict) for verdict in verdicts]
    assert [result["status"] for result in results] == ["withheld", "withheld"]
    assert [lines(result) for result in results] == [[], [4]]
    assert results[1]["findings"][0]["message"].endswith("the public cases pass.")
    assert not any(case["hidden"] for result in results for case in result["cases"])

    teacher.accept(teacher.post("/teacher/assignments/1/publish"))
    assert final(served, ann, verdicts[0])["findings"]


@slow
def test_the_page_shows_the_line_and_moves_nothing(start, visit, tmp_path):
    (tmp_path / "hold").touch()
    served = start()
    page = visit(served, served.codes["01"])
    upload(page, "level1.py", FLIPPED.encode())
    page.click("#evaluate")
    expect(page.locator(".finding.lead")).to_be_visible()
    first_finding = page.inner_text(".finding.lead")
    expect(page.locator("#findings")).to_contain_text("Looking for the faulty line")
    case = page.locator("#verdict details.case:not([open])").last.element_handle()
    heading = case.query_selector("summary")
    heading.click()
    cursor = "monaco.editor.getEditors()[0].getPosition().lineNumber"
    before = page.evaluate(cursor), heading.bounding_box()["y"]

    (tmp_path / "hold").unlink()
    expect(page.locator(".finding.lead a")).to_have_attribute(
        "data-line", "4", timeout=SEARCH_SECONDS * 1000
    )
    assert page.inner_text(".finding.lead") != first_finding
    markers = "monaco.editor.getModelMarkers().map(marker => marker.startLineNumber)"
    assert page.evaluate(markers) == [4]
    assert heading.evaluate("one => one === document.activeElement && one.parentNode.open")
    assert (page.evaluate(cursor), heading.bounding_box()["y"]) == pytest.approx(before, abs=2)
    assert "Line 4" in page.text_content("#announce")
    assert "Looking for" not in page.inner_text("#findings")


@slow
def test_the_page_shows_a_new_verdict_if_the_level_changes_during_the_search(
    start, visit, tmp_path
):
    (tmp_path / "hold").touch()
    served = start()
    page = visit(served, served.codes["01"])
    held = []
    page.route("**/api/attempts/1/result", lambda route: held.append(route), times=1)
    upload(page, "level1.py", FLIPPED.encode())
    page.click("#evaluate")
    expect(page.locator("#verdict header")).to_contain_text("Failed")
    wait_until(lambda: page.title() and held)  # Playwright calls a handler only during a call.

    (tmp_path / "hold").unlink()
    solution_file = tmp_path / "course/reference/level1/solution.py"
    solution_file.write_text(solution_file.read_text().replace("max(", "min("))
    teacher = Teacher(served)
    teacher.accept(teacher.post("/teacher/course/folder"))
    held[0].continue_()
    expect(page.locator("#verdict header")).to_contain_text("Passed", timeout=20_000)
