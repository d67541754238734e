"""Use the staff's pages over HTTP, as their forms do."""

import html
import re
import time
from urllib.parse import urlencode

from ..support import wait_until

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def value_of(reply, name):
    return html.unescape(re.search(rf'name="{name}"[^>]* value="([^"]*)"', reply.text)[1])


def change_of(reply):
    return int(re.search(r"change=(\d+)", reply.headers["Location"])[1])


class Staff:
    """The teacher, or whoever has this code."""

    def __init__(self, served, code=None):
        self.served = served
        self.code = code or served.codes["teacher"]

    def get(self, path):
        return self.served.ask(path, self.code)

    def post(self, path, **fields):
        return self.served.ask(path, self.code, urlencode(fields, doseq=True), "POST", FORM)

    def change(self, path, **fields):
        """Posts a form that must be accepted, and returns the id of the change."""
        reply = self.post(path, **fields)
        assert reply.status == 303, text_of(reply)
        return change_of(reply)

    def settled(self, reply):
        """The page of the preview that a reply leads to, or its redirect once it is made."""
        assert reply.status == 303, text_of(reply)
        address = reply.headers["Location"]
        if "/proposed/" not in address:
            return reply
        # A preview has the lowest priority, so other tests can hold it up for long.
        wait_until(lambda: time.sleep(0.1) or 'id="progress"' not in self.get(address).text, 280)
        return self.get(address)

    def answer(self, page, **fields):
        address = re.search(r'action="(/teacher/proposed/\w+)"', page.text)[1]
        return self.post(address, trial=value_of(page, "trial"), **fields)

    def confirm(self, page, **fields):
        return change_of(self.settled(self.answer(page, **fields)))

    def accept(self, reply):
        """Confirms a preview if one comes, and returns the id of the change."""
        page = self.settled(reply)
        return change_of(page) if page.status == 303 else self.confirm(page)

    def undo(self, change):
        return self.accept(self.post(f"/teacher/changes/{change}/undo"))

    def new_code(self, change):
        page = self.get(f"/teacher/new-code?change={change}")
        return re.search(r'class="secret">(.*?)<', page.text)[1]

    def add_assistant(self, name):
        return Staff(self.served, self.new_code(self.change("/teacher/assistants", name=name)))


def text_of(reply):
    """The words of a page, on one line."""
    without_code = re.sub(r"(?s)<(style|script).*?</\1>", "", reply.text)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", without_code)).split())
