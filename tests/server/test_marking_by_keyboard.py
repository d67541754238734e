"""The marking page in a real browser, with no mouse."""

from axe_playwright_python.sync_playwright import Axe

from ..support import needs_sandbox, slow
from .staff import Staff
from .test_marking_page import SQUARE, SQUARE_TOO, TRIPLE, hand_in, scores
from .test_staff_pages import SIZES, SPARE_WIDTH

pytestmark = [needs_sandbox, slow]


def leave_by(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def type_after(page, keys, text):
    for key in keys:
        page.keyboard.press(key)
    page.keyboard.type(text)


def is_usable(page):
    violations = Axe().run(page).response["violations"]
    assert [(one["id"], one["nodes"][0]["html"]) for one in violations] == []
    page.set_viewport_size(SIZES["phone"])
    assert page.evaluate(SPARE_WIDTH) >= 0
    page.set_viewport_size(SIZES["wide"])


def test_a_level_is_marked_by_keyboard_alone(serve, visit):
    served = serve()
    teacher = Staff(served)
    hand_in(served, SQUARE, SQUARE_TOO, TRIPLE)
    page = visit(served, teacher.code, "teacher/marking/level1")
    leave_by(page, "h")
    assert "Ann" not in page.content() and "Bob" not in page.content()

    type_after(page, "jl", "Look at this line")
    page.keyboard.press("Enter")
    type_after(page, "a", "Has the idea")
    type_after(page, ["Tab"], "30")
    leave_by(page, "Enter")
    type_after(page, "p", "5")
    type_after(page, ["Escape", "c"], "1 more thing")
    assert page.inner_text("#total") == "35"
    type_after(page, ["Escape"], "1")
    assert page.inner_text("#total") == "5"
    type_after(page, [], "1x")
    assert page.inner_text("#count") == "1"
    page.keyboard.press("x")
    is_usable(page)
    leave_by(page, "Enter")
    assert scores(teacher) == ["35", "35", "0"] and "张三" not in page.content()

    assert page.get_attribute("#used-comments option", "value") == "Look at this line"
    type_after(page, "fc", "Generous")
    leave_by(page, "Control+Enter")
    assert scores(teacher) == ["35", "35", "100"]
    is_usable(page)
    leave_by(page, "u")
    assert scores(teacher) == ["35", "35", "0"] and "3 * n" in page.inner_text("#work")

    leave_by(page, "b")
    assert page.input_value("#field-comment") == "1 more thing"
    type_after(page, ["e", "Tab"], "40")
    leave_by(page, "Enter")
    assert scores(teacher) == ["45", "45", "0"]

    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    type_after(page, "c", "Not saved")
    page.keyboard.press("Escape")
    leave_by(page, "s")
    assert asked == ["beforeunload"] and "3 * n" in page.inner_text("#work")
