"""Use the marking page over HTTP, by posting what its form holds."""

import re
from html.parser import HTMLParser
from urllib.parse import urlencode

from .staff import FORM, text_of


class _MarkingForm(HTMLParser):
    """The fields that a browser would post, and the names beside the group's checkboxes."""

    def __init__(self, html):
        super().__init__()
        self.action = None
        self.fields = {"item": [], "member": []}
        self.members = {}
        self._is_inside = False
        self._last = (None, {})
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self._last = (tag, attributes)
        if tag == "form":
            self._is_inside = attributes.get("id") == "marking"
            self.action = attributes["action"] if self._is_inside else self.action
        elif self._is_inside and tag in ("input", "textarea"):
            if attributes.get("type") != "checkbox":
                self.fields[attributes["name"]] = attributes.get("value", "")
            elif "checked" in attributes:
                self.fields[attributes["name"]].append(attributes["value"])

    def handle_endtag(self, tag):
        self._last = (None, {})

    def handle_data(self, data):
        tag, attributes = self._last
        if tag == "textarea":
            self.fields[attributes["name"]] = data
        elif attributes.get("name") == "member":
            self.members[data.strip()] = attributes["value"]


class MarkingPage:
    """A page as one marker has it on their screen. It has no `address` if nothing is to mark."""

    def __init__(self, staff, reply, headers=None):
        self.staff = staff
        self.headers = headers or {}
        self.status = reply.status
        self.html = reply.text
        self.text = text_of(reply)
        form = _MarkingForm(reply.text)
        self.address = form.action
        self.fields = form.fields
        self.members = form.members
        who = re.search(r'<h2 id="who">(?:<a[^>]*>)?([^<]*)', reply.text)
        self.who = who and who[1].strip()
        change = re.search(r"/changes/(\d+)/undo", reply.text)
        self.change = change and int(change[1])

    @classmethod
    def open(cls, staff, path, headers=None):
        reply = staff.served.ask(path, staff.code, headers=headers)
        assert reply.status == 200, text_of(reply)
        return cls(staff, reply, headers)

    def post(self, do="save", **changes):
        """Return the page that comes next. An underscore in a field's name stands for a dash."""
        changes = {name.replace("_", "-"): value for name, value in changes.items()}
        body = urlencode(self.fields | changes | {"do": do}, doseq=True)
        staff = self.staff
        reply = staff.served.ask(self.address, staff.code, body, "POST", FORM | self.headers)
        if reply.status == 303:
            return self.open(staff, reply.headers["Location"], self.headers)
        return MarkingPage(staff, reply, self.headers)

    def save(self, **changes):
        page = self.post(**changes)
        assert page.status == 200, page.text
        return page

    def add_item(self, text, points):
        return self.save(do="add", text_new=text, points_new=points)
