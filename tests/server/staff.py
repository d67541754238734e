"""Use the staff's pages over HTTP, as their forms do."""

import html
import re
from urllib.parse import urlencode

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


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
        return int(re.search(r"change=(\d+)", reply.headers["Location"])[1])

    def undo(self, change):
        return self.change(f"/teacher/changes/{change}/undo")

    def new_code(self, change):
        page = self.get(f"/teacher/new-code?change={change}")
        return re.search(r'class="secret">(.*?)<', page.text)[1]

    def add_assistant(self, name):
        return Staff(self.served, self.new_code(self.change("/teacher/assistants", name=name)))


def text_of(reply):
    """The words of a page, on one line."""
    without_code = re.sub(r"(?s)<(style|script).*?</\1>", "", reply.text)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", without_code)).split())
