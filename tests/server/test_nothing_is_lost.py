"""Whatever was typed can be got back, by its owner and nobody else: random histories in a browser.

The model knows only which words each person has typed. `PAGE_SEEDS=0-99` runs more histories.
"""

import os
import random
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from ..corpus import notebook
from ..support import needs_sandbox, run, slow, wait_until
from .browsing import PHONE, choose_file, ready, sign_in

pytestmark = needs_sandbox
FIRST, _dash, LAST = os.environ.get("PAGE_SEEDS", "0-1").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
STEPS = 30


class Computer:
    """One browser that people share. In a workspace, its one person is "me"."""

    def __init__(self, served, first_page, generator, people):
        self.served = served
        self.context = first_page.context
        self.random = generator
        # Each person's sign-in code, and the words that they have typed.
        self.codes = people
        self.words = {person: [] for person in people}
        self.person = next(iter(people))
        self.tabs = [first_page]
        self.is_offline = False
        self.is_down = False

    @property
    def is_connected(self):
        return not self.is_offline and not self.is_down

    def new_word(self):
        word = f"{self.person}_{self.random.getrandbits(64):016x}"
        self.words[self.person].append(word)
        return word

    def tab(self):
        page = self.random.choice(self.tabs)
        page.bring_to_front()
        return page

    def type(self, page=None, keys=("Control+End",)):
        page = page or self.tab()
        # The draft of another tab may arrive, and change the kind of editor.
        word = self.new_word()
        for _try in range(5):
            page.locator("#editor .code-box").first.click()
            for key in keys:
                page.keyboard.press(key)
            page.keyboard.insert_text(f" {word} ")
            if page.evaluate(IS_IN_EDITOR, word):
                return
        pytest.fail(f"{word} could not be typed")

    def type_over_all(self):
        self.type(keys=["Control+a"])

    def delete_all(self):
        page = self.tab()
        page.locator("#editor .code-box").first.click()
        page.keyboard.press("Control+a")
        page.keyboard.press("Delete")

    def press_undo_key(self):
        page = self.tab()
        page.locator("#editor .code-box").first.click()
        page.keyboard.press("Control+z")

    def reset(self):
        self.tab().click("#reset")

    def click_if_there(self, selector):
        self.tab().evaluate("one => document.querySelector(one)?.click()", selector)

    def undo(self):
        self.click_if_there("#notice:not([hidden]) #undo:not([hidden])")

    def settle_conflict(self):
        self.click_if_there(f"#conflict:not([hidden]) {self.random.choice(['#mine', '#theirs'])}")

    def evaluate(self):
        self.tab().click("#evaluate")

    def upload(self):
        page = self.tab()
        name, content = self.random.choice(
            [("a.py", "x = 1"), ("a.ipynb", notebook("%time y = 2"))]
        )
        choose_file(page, name, content.encode())
        page.wait_for_function("() => !document.querySelector('#file').value")

    def restore(self):
        if not self.is_connected:
            return
        page = self.tab()
        page.click("#history")
        expect(page.locator("#attempts")).to_be_visible()
        buttons = page.locator("#attempts .entry button")
        if buttons.count():
            buttons.nth(self.random.randrange(buttons.count())).click()
        else:
            page.keyboard.press("Escape")
        expect(page.locator("#attempts")).to_be_hidden()

    def open_tab(self):
        if self.is_connected and len(self.tabs) < 2:
            page = self.context.new_page()
            page.goto(self.served.address)
            self.tabs.append(ready(page))

    def reload(self):
        if self.is_connected:
            page = self.tab()
            page.reload()
            ready(page)

    def type_and_close(self):
        """The tab closes before its pause ends, and perhaps with no connection."""
        page = self.tab()
        self.type(page)
        self.tabs.remove(page)
        blank = self.context.new_page()
        page.close()
        if not self.tabs:
            self.connect()
            self.open_tab()
        blank.close()

    def go_offline(self):
        self.is_offline = True
        self.context.set_offline(True)

    def kill_server(self):
        if not self.is_down:
            self.served.kill()
        self.is_down = True

    def connect(self):
        if self.is_down:
            self.served.start()
        self.context.set_offline(False)
        self.is_offline = self.is_down = False

    def wait(self):
        self.tab().wait_for_timeout(700)

    def change_person(self):
        """One tab signs out. The other is left open, just after typing."""
        self.connect()
        page, *others = self.tabs
        for other in others:
            other.bring_to_front()
            self.type(other)
        page.bring_to_front()
        page.click("text=Sign out")
        for other in others:
            other.wait_for_url("**/signed-out")
            self.require_none_of(self.person, other.content())
            other.close()

        left = self.person
        self.person = next(person for person in self.codes if person != left)
        self.tabs = [sign_in(page, self.codes[self.person])]
        self.require_none_of(left, page.content() + page.evaluate("JSON.stringify(localStorage)"))

    def require_none_of(self, person, text):
        assert [word for word in self.words[person] if word in text] == []

    def save_in_other_editor(self):
        """It saves an old text, with a new word. The word counts once the server has seen it."""
        if self.is_down:
            return
        word = self.new_word()
        folder = self.served.folder / "work"
        for _try in range(5):
            (folder / "level1.py").write_text(f"def double(n): return n  # {word}")
            if word in self.everything_of(self.person):
                return
        pytest.fail(f"{word} was never seen")

    def everything_of(self, person):
        """Return the person's draft, and all that their History can restore, as one text."""
        code = self.codes[person]
        texts = [self.ask("/api/levels/1/draft", code)["code"]]
        start = ["0"]
        while start:
            html = self.ask(f"/api/levels/1/history?start={start[0]}", code, {"code": ""})["html"]
            for number in re.findall(r'data-version="(\d+)"', html):
                texts.append(self.ask(f"/api/levels/1/versions/{number}", code).get("code", ""))
            for number in re.findall(r'data-restore="(\d+)"', html):
                texts.append(self.ask(f"/api/attempts/{number}/code", code)["code"])
            start = re.findall(r'data-start="(\d+)"', html)
        return "\n".join(texts)

    def ask(self, *arguments):
        replies = []

        def is_answered():
            replies.append(self.served.ask(*arguments))
            return replies[-1].status != 429

        wait_until(is_answered)
        return replies[-1].json

    def require_all_is_kept(self):
        """A new page sends what the closed ones had not."""
        self.connect()
        blank = self.context.new_page()
        while self.tabs:
            self.tabs.pop().close()
        self.open_tab()
        blank.close()
        everything = self.everything_of(self.person)
        assert [word for word in self.words[self.person] if word not in everything] == []
        for other in self.words.keys() - {self.person}:
            self.require_none_of(other, everything)

    def play(self, own_steps):
        steps = [self.type] * 5 + [self.connect, self.settle_conflict, self.open_tab] * 2
        steps += [
            self.type_over_all, self.delete_all, self.press_undo_key, self.reset, self.undo,
            self.evaluate, self.upload, self.restore, self.reload, self.type_and_close,
            self.go_offline, self.kill_server, self.wait, *own_steps,
        ]  # fmt: skip
        for _number in range(STEPS):
            step = self.random.choice(steps)
            print(step.__name__)
            step()
        self.require_all_is_kept()


IS_IN_EDITOR = """word => [
    ...[...document.querySelectorAll("#editor textarea")].map(area => area.value),
    ...(window.monaco?.editor.getModels() ?? []).map(model => model.getValue()),
].some(text => text.includes(word))"""


@pytest.mark.parametrize("seed", SEEDS)
@slow
def test_two_people_at_one_computer(serve, visit, seed):
    served = serve("--jobs", "1")
    people = {"ann": served.codes["01"], "bob": served.codes["02"]}
    page = visit(served, people["ann"], **(PHONE if seed % 2 == 0 else {}))
    computer = Computer(served, page, random.Random(seed), people)
    computer.play([computer.change_person] * 2)
    computer.change_person()
    computer.require_all_is_kept()


@slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_workspace_with_an_outside_editor(serve, visit, tmp_path, seed):
    run("start", "work", "--course", "course", cwd=tmp_path)
    served = serve("--jobs", "1", base=("work",))
    page = visit(served, **(PHONE if seed % 2 else {}))
    people = {"me": served.address.partition("token=")[2]}
    computer = Computer(served, page, random.Random(seed), people)
    computer.play([computer.save_in_other_editor] * 2)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on PATH")
@slow
def test_the_browsers_cipher_is_openssls_chacha20(serve, visit):
    key, nonce, text = bytes(range(32)), bytes(range(50, 62)), "两倍 of n".encode() * 20
    command = ["openssl", "enc", "-chacha20", "-K", key.hex(), "-iv", "00" * 4 + nonce.hex()]
    expected = subprocess.run(command, input=text, capture_output=True, check=True).stdout
    script = """async ([key, nonce, text]) => {
        const { chacha20 } = await import("/static/private_storage.js");
        return [...chacha20(key, nonce, Uint8Array.from(text))];
    }"""
    page = visit(serve("--jobs", "1"))
    assert bytes(page.evaluate(script, [list(key), list(nonce), list(text)])) == expected
