"""Steps that a student takes on the served page, in a real browser."""

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True}
# The text of the code box that is in sight.
TEXT = """
    document.querySelector("#editor > .plain:not([hidden]) textarea")?.value
    ?? monaco.editor.getEditors().find(one => one.getDomNode().offsetParent).getValue()
"""
expect.set_options(timeout=30_000)


def ready(page):
    page.wait_for_selector("body[data-ready]")
    return page


def sign_in(page, code):
    page.fill("#code", code)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "/sign-in" not in url)
    return ready(page) if "/levels/" in page.url else page


def type_over_the_line(page, text):
    """The cursor starts in the first region."""
    page.keyboard.press("Shift+Home")
    page.keyboard.type(text[0])
    page.keyboard.insert_text(text[1:])


def type_over_all(page, text):
    page.locator("#editor .code-box:visible").first.click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(text)


def choose_file(page, name, content):
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": content})


def upload(page, name, content):
    choose_file(page, name, content)
    expect(page.locator("#undo")).to_be_visible()


def restore(page, words):
    """Restores the newest entry of History that shows these words."""
    page.click("#history")
    page.locator("#attempts li").filter(has_text=words).first.locator("button").click()
    expect(page.locator("#attempts")).to_be_hidden()
    expect(page.locator("#undo")).to_be_visible()


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def compose(page, letters, text):
    """Types letters into an input method, and then chooses a text for them.

    Only Chromium lets a test drive its input method. Firefox gets the chosen text alone.
    """
    if page.context.browser.browser_type.name != "chromium":
        page.keyboard.insert_text(text)
        return
    composer = page.context.new_cdp_session(page)
    for count in range(1, len(letters) + 1):
        composition = {"text": letters[:count], "selectionStart": count, "selectionEnd": count}
        composer.send("Input.imeSetComposition", composition)
    composer.send("Input.insertText", {"text": text})
