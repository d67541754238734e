"""Each journey, in a real browser, with no request leaving the server."""

import json
import zipfile

from playwright.sync_api import expect

from ..corpus import COST, notebook, stub
from ..lms.downloads import RIGHT_2, WRONG_2, WRONG_3
from ..support import needs_sandbox, run, slow, solution, wait_until, write
from .browsing import PHONE, TEXT, choose_file, compose, ready, restore, type_over_the_line, upload

BUNDLED = ("--out", "out", "--roster", "roster.csv")


def test_alone_by_keyboard_from_a_mistake_to_the_next_level(serve, visit, tmp_path):
    page = visit(serve(base=("work",)), path="levels/level2")
    assert page.locator("#task math").count() and page.locator("#editor .region").count() == 3
    type_over_the_line(page, COST.replace("2 * ", ""))
    page.keyboard.press("Control+Enter")
    expect(page.locator(".finding.lead")).to_have_attribute("data-id", "missing-half")
    expect(page.locator(".squiggly-error")).to_have_count(1)
    assert page.locator("#verdict details[open] dd").count() == 3
    page.click(".finding a")
    type_over_the_line(page, COST)
    page.keyboard.press("Escape")
    page.keyboard.press("Enter")
    expect(page.locator("#onward")).to_be_focused()
    assert (tmp_path / "work/level2.py").read_text() == RIGHT_2
    page.keyboard.press("Enter")
    page.wait_for_url("**/level3")
    expect(ready(page).locator("#levels .passed")).to_have_count(1)
    for count in (1, 2):
        page.click("#hint")
        expect(page.locator(".hint")).to_have_count(count)
    assert "Hint 3 of" in run("hint", "3", cwd=tmp_path / "work").stdout
    write(tmp_path, {"work/level3.py": ("# 梯度\n" + solution(3)).encode("gbk")})
    wait_until(lambda: page.evaluate(TEXT).startswith("# 梯度"))
    run("pack", "--id", "7", cwd=tmp_path / "work")
    assert zipfile.ZipFile(tmp_path / "work/7.zip").namelist() == ["level2.py", "level3.py"]
    page.reload()
    expect(ready(page).locator("#levels .passed")).to_have_count(2)


@slow
def test_upload_history_and_reset_lose_no_work(serve, visit, tmp_path):
    page = visit(serve(base=("work",)), path="levels/level2")
    upload(page, "mine.ipynb", notebook("%matplotlib inline", WRONG_2).encode())
    page.click("#evaluate")
    expect(page.locator(".finding.lead")).to_contain_text("Cell 3")
    marked = """monaco.editor.getModelMarkers().map(({ resource, startLineNumber }) =>
        monaco.editor.getModel(resource).getLineContent(startLineNumber))[0]"""
    assert "np.power" in page.evaluate(marked)
    with page.expect_download() as download:
        page.click("text=.ipynb")
    cells = json.loads(download.value.path().read_text("utf-8"))["cells"]
    assert [cell["cell_type"] for cell in cells] == ["markdown", "code", "code"]
    assert cells[1]["source"] == ["%matplotlib inline"]
    assert "missing-half" in run("run", "2", cwd=tmp_path / "work").stdout
    page.click("#reset")
    expect(page.locator("#stale")).to_be_visible()
    wait_until(lambda: list(tmp_path.glob("work/backups/*.ipynb")))
    assert page.evaluate(TEXT) == stub(2)
    restore(page, "Attempt")
    expect(page.locator("#editor")).to_contain_text("%matplotlib inline")
    expect(page.locator("#stale")).to_be_hidden()
    page.click("#undo")
    assert page.evaluate(TEXT) == stub(2)
    choose_file(page, "a.docx", b"?")
    expect(page.locator("#notice")).to_contain_text("Only a .py")


@needs_sandbox
@slow
def test_a_draft_survives_a_lost_connection_a_restart_and_a_second_device(serve, visit):
    served = serve()
    code = served.codes["01"]
    first = visit(served, code)
    first.wait_for_load_state("networkidle")  # The editor fetches its worker after it has opened.
    served.kill()
    type_over_the_line(first, "return 2 * n  # kept")
    expect(first.locator("#saving")).to_contain_text("no connection")
    first.goto("about:blank")
    served.start()
    first.goto(served.address)
    expect(ready(first).locator("#saving")).to_have_text("Saved")
    second = visit(served, code)
    assert "# kept" in second.evaluate(TEXT)
    first.context.set_offline(True)
    for page, comment in [(first, "# first"), (second, "# second")]:
        page.bring_to_front()
        page.keyboard.type(comment)
    expect(second.locator("#saving")).to_have_text("Saved")
    first.context.set_offline(False)
    expect(first.locator("#conflict")).to_be_visible()
    assert "# second" in served.ask("/api/levels/1/draft", code).json["code"]
    first.click("#mine")
    wait_until(lambda: "# first" in served.ask("/api/levels/1/draft", code).json["code"])
    first.reload()
    restore(ready(first), "# second")
    wait_until(lambda: "# second" in first.evaluate(TEXT))


@needs_sandbox
@slow
def test_in_chinese_in_the_dark_with_an_input_method(serve, visit):
    served = serve()
    page = visit(served, served.codes["03"], locale="zh-CN")
    page.click("#theme")
    expect(page.locator(".monaco-editor.vs-dark").first).to_be_visible()
    page.click("text=pass")
    page.keyboard.press("End")
    type_over_the_line(page, "return n  # ")
    compose(page, "liangbei", "两倍")
    assert "return n  # 两倍\n" in page.evaluate(TEXT)
    page.get_by_role("button", name="评测").click()
    expect(page.locator(".verdict")).to_contain_text("未通过")
    page.click("#theme")
    page.click("text=English")
    expect(page.locator(".verdict")).to_contain_text("Failed")
    assert page.get_attribute("html", "data-theme") == "light"


@needs_sandbox
@slow
def test_the_page_works_on_a_phone(serve, visit):
    served = serve("--level", "3", base=BUNDLED)
    page = visit(served, served.codes["02"], **PHONE)
    page.fill("#editor textarea", WRONG_3)
    page.click("#evaluate")
    expect(page.locator(".finding.lead")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("#verdict figure").count()
    page.click("text=Sign out")
    page.fill("#code", "wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not known")


@needs_sandbox
@slow
def test_the_teacher_sees_who_is_stuck_and_the_projector_does_not(serve, visit):
    served = serve("--level", "2", base=BUNDLED)
    codes = served.codes
    page = visit(served, codes["teacher"])
    projector = visit(served, codes["teacher"], "teacher/projector")
    for n in range(3):
        served.evaluate(codes["01"], 2, f"{WRONG_2}# try {n}")
    served.evaluate(codes["02"], 2, "def computeCost(*_): raise ValueError('I am Bob')")
    expect(page.locator("#stuck")).to_contain_text("Ann <b>Ash · level2 × 3")
    expect(projector.locator("#overview")).to_contain_text("raised an error")
    assert not any(name in projector.content() for name in ("Ann", "Bob"))
    with page.expect_download() as download:
        page.click("text=grades.xlsx")
    assert zipfile.is_zipfile(download.value.path())
    page.click("#stuck a")
    page.locator("#attempts a").first.click()
    expect(page.locator(".code")).to_contain_text("# try 0")
    student = visit(served, codes["01"])
    page.click("text=Issue a new code")
    assert page.inner_text(".secret") == served.codes["01"] != codes["01"]
    student.goto(served.address)
    assert "/sign-in" in student.url and served.codes["02"] == codes["02"]
