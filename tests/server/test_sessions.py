"""Signing in and out, with cookies as a browser keeps them."""

import re

import pytest

from grader.store.sessions import MAX_SESSIONS

from ..support import needs_sandbox, slow

pytestmark = needs_sandbox
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class Browser:
    def __init__(self, served, cookie=""):
        self.served = served
        self.cookie = cookie

    def ask(self, path, body=None, headers=None):
        headers = {"Cookie": self.cookie} | (headers or {})
        reply = self.served.ask(path, body=body, headers=headers)
        self.cookie = reply.headers.get("Set-Cookie", self.cookie).partition(";")[0]
        return reply

    def csrf(self):
        return re.search(r'name="csrf" value="([^"]+)"', self.ask("/sign-in").text)[1]

    def sign_in(self, who):
        form = f"csrf={self.csrf()}&code={self.served.codes[who]}"
        assert self.ask("/sign-in", form, FORM).status == 303
        return self

    def sign_out(self):
        assert self.ask("/sign-out", f"csrf={self.csrf()}", FORM).status == 303

    def copy(self):
        return Browser(self.served, self.cookie)

    def is_signed_in(self):
        return self.ask("/").headers["Location"] != "/sign-in"


@pytest.mark.parametrize("who", ["01", "teacher"])
@slow
def test_signing_out_ends_that_session_for_good_and_no_other(serve, who):
    served = serve()
    lab = Browser(served).sign_in(who)
    home = Browser(served).sign_in(who)
    stolen = lab.copy()
    assert stolen.copy().is_signed_in()
    lab.sign_out()
    assert not stolen.copy().is_signed_in()
    assert home.is_signed_in()
    served.kill()
    served.start()
    lab.sign_in(who)
    assert not stolen.copy().is_signed_in()
    assert home.is_signed_in()


@pytest.mark.parametrize("who", ["01", "02"])
def test_signing_in_again_ends_the_browsers_earlier_session(serve, who):
    browser = Browser(serve()).sign_in("01")
    stolen = browser.copy()
    browser.sign_in(who)
    assert browser.is_signed_in()
    assert not stolen.is_signed_in()


def test_a_new_code_ends_all_of_that_students_sessions(serve):
    served = serve()
    bob = Browser(served).sign_in("02")
    ann = Browser(served).sign_in("01")
    served.ask("/teacher/students/2/code", served.codes["teacher"], "")
    assert not bob.is_signed_in()
    assert ann.is_signed_in()


def test_a_person_keeps_only_their_newest_sessions(serve):
    served = serve()
    classmate = Browser(served).sign_in("02")
    browsers = [Browser(served).sign_in("01") for _ in range(MAX_SESSIONS + 1)]
    assert [browser.is_signed_in() for browser in browsers] == [False] + [True] * MAX_SESSIONS
    assert classmate.is_signed_in()


def test_a_cookie_admits_a_large_body_only_until_sign_out(serve):
    browser = Browser(serve()).sign_in("01")
    request = "/api/levels/1/upload?name=a.py", "#" * 100_000, {"X-CSRF-Token": browser.csrf()}
    stolen = browser.copy()
    assert browser.ask(*request).status == 200
    browser.sign_out()
    assert stolen.ask(*request).status == 401
