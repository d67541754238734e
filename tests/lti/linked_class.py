"""A served class that is connected to the test LMS, and ways to see which grades go back."""

import html
import re
import shutil
import sys
from itertools import count

import httpx

from ..server.managing import Teacher
from ..server.serving import Served
from ..server.staff import text_of, value_of
from ..support import run, tiny_course, wait_until, write
from .connected import LMS_PAGE, register_by_hand, return_to_lms

# In the roster's order. Each is also that student's id, and their subject in the LMS.
STUDENTS = ("ann", "bob", "cat", "dan", "zed")
# The ids of the assignments. week1 has levels 1 and 2, and essay has level 3, with a question.
WEEK1, ESSAY, MARKER = 1, 2, 3
RIGHT = "def double(n): return n + n"
HALF_RIGHT = "def double(n): return n + n if n > 2 else 0"
WRONG = "def double(n): return 3 * n"


def hurried_grader(lms_timeout=15):
    """Return a command for the grader, whose server looks for changes ten times a second."""
    program = f"""
import runpy
from grader.lti import http_client, shared_call
from grader.server import startup
assert startup._REPEAT_SECONDS and shared_call._MIN_SECONDS_BETWEEN_CALLS
assert http_client.TIMEOUT_SECONDS
startup._REPEAT_SECONDS = shared_call._MIN_SECONDS_BETWEEN_CALLS = 0.1
http_client.TIMEOUT_SECONDS = {lms_timeout}
runpy.run_module("grader", run_name="__main__")
"""
    return [sys.executable, "-c", program]


def command(folder, *arguments):
    done = run(*arguments, "--out", "out", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr


def make_class(folder):
    """Make the course and the results folder, which each `LinkedClass` copies."""
    course = tiny_course(folder / "course", settings="pass")
    for level in ("level2", "level3", "level4"):
        for part in ("levels", "reference"):
            shutil.copytree(course / part / "level1", course / part / level)
    with open(course / "levels/level3/level.py", "a") as file:
        file.write("\nQUESTIONS = [Question('Why', 12)]\n")
    rows = "".join(f"{one},{one.title()}\n" for one in STUDENTS)
    write(folder, {"roster.csv": f"id,name\n{rows}"})
    sources = ("--course=course", "--roster=roster.csv", "--zone=UTC")
    command(folder, "assign", "week1", "--level=1", "--level=2", "--no-line-search", *sources)
    command(folder, "assign", "essay", "--level=3", "--no-line-search")
    command(folder, "assign", "marker", "--level=4")
    return folder


def new_browser():
    # Plain HTTP only, so no time is spent on loading certificates.
    return httpx.Client(trust_env=False, verify=False, timeout=200, follow_redirects=True)


def launch(lms, browser, user, link):
    """Return a launch's last page. A browser sends no Origin when it follows a redirect."""
    action, fields = lms.launch_form(browser, user, link)
    headers = {"Origin": lms.address}
    reply = browser.post(action, data=fields, headers=headers, follow_redirects=False)
    if not reply.is_redirect:
        return reply
    return browser.get(reply.url.join(reply.headers["Location"]))


def register(lms, teacher):
    """Register the class and the LMS with each other, by hand."""
    register_by_hand(lms, teacher, teacher.get(LMS_PAGE), "public-key")
    lms.set_user("prof", role="instructor", name="Prof")


def choose(lms, teacher, assignment):
    """Add a link and a column by deep linking. The first call connects the course."""
    with new_browser() as browser:
        page = launch(lms, browser, "prof", "choose")
        if 'name="code"' in page.text:
            page = browser.post(page.url, data={"code": teacher.code})
        assert 'name="ticket"' in page.text, page.text.partition("<main>")[2]
        choice = {"ticket": value_of(page, "ticket"), "assignment": assignment}
        return_to_lms(browser, browser.post(page.url.join("/lti/choose"), data=choice))
    return int(lms.links[-1]["column"]["resourceLinkId"])


class LinkedClass(Served):
    """A copy of `make_class`'s class. `week1` is the number of that assignment's link."""

    def __init__(self, template, folder, lms, program=None):
        shutil.copytree(template, folder, dirs_exist_ok=True)
        flags = ("--out", "out", "--course", "course", "--jobs", "1")
        super().__init__(folder, *flags, program=program or hurried_grader())
        self.lms = lms
        self._marker_scores = count(1)
        try:
            self.teacher = Teacher(self)
            self._connect()
        except BaseException:
            self.kill()
            raise

    def _connect(self):
        self.lms.reset()
        register(self.lms, self.teacher)
        for student in STUDENTS:
            self.enrol(student)
        self.week1 = choose(self.lms, self.teacher, WEEK1)
        self._marker = choose(self.lms, self.teacher, MARKER)
        self.read_lms()
        wait_until(lambda: self.column_count() == 2)
        wait_until(lambda: f"Matched: {len(STUDENTS)}" in self.teacher.get(LMS_PAGE).text)

    def column_count(self):
        return self.teacher.get(LMS_PAGE).text.count('class="column"')

    def enrol(self, student):
        self.lms.set_user(student, name=student.title(), number=student, username=student)

    def open(self, user, link):
        """Launch a link. That also tells the server of its column."""
        with new_browser() as browser:
            page = launch(self.lms, browser, user, link)
        assert page.status_code == 200 and "/lti/" not in page.url.path, page.text

    def add_link(self, name, points=100):
        """Add a link by hand, open it as the teacher, and return its number."""
        link = self.lms.add_link({"assignment": name}, points)
        self.open("prof", link)
        return link

    def read_lms(self):
        assert self.teacher.post(f"{LMS_PAGE}/read").status == 303

    def send_again(self):
        assert self.teacher.post(f"{LMS_PAGE}/send").status == 303

    def command(self, *arguments):
        command(self.folder, *arguments)

    def hand_in(self, student, source, level=1):
        reply = self.evaluate(self.codes[student], level, source)
        assert reply.status == 200, reply.text

    def override(self, student, about=f"assignment {WEEK1}", **fields):
        """Give an override, and return the id of the change."""
        path = f"/teacher/students/{STUDENTS.index(student) + 1}/overrides"
        return self.teacher.change(path, about=about, **fields)

    def edit_week1(self, **fields):
        self.teacher.accept(self.teacher.edit(WEEK1, **fields))

    def withhold(self):
        self.edit_week1(feedback="none")

    def publish(self):
        self.teacher.accept(self.teacher.post(f"/teacher/assignments/{WEEK1}/publish"))

    def numbers(self, link=None):
        """Return the numbers that a column of the LMS holds now."""
        grades = self.lms.grades(link or self.week1)
        return {student: grade for student, grade in grades.items() if grade is not None}

    def wait_for(self, numbers, link=None):
        """Wait until a column holds just these numbers."""
        try:
            wait_until(lambda: self.numbers(link) == numbers, 90)
        except AssertionError:
            page = text_of(self.teacher.get(LMS_PAGE))
            assert self.numbers(link) == numbers, page

    def received(self, student, link=None):
        """Return the points of each score that the LMS took for a student. None is an erasure."""
        cell = (link or self.week1, student)
        scores = [one for one in self.lms.scores if (one["link"], one["userId"]) == cell]
        return [score.get("scoreGiven") for score in scores]

    def change_marker(self):
        """Change a grade that no test is about, and return its new score."""
        score = next(self._marker_scores)
        self.override("zed", f"assignment {MARKER}", score=score)
        return score

    def settle(self):
        """Wait until the server has seen every change so far, and has nothing left to send."""
        self.wait_for({"zed": self.change_marker()}, self._marker)
        wait_until(lambda: not self.reasons("not-arrived"), 90)

    def reasons(self, kind):
        """Return the names under each reason on the page LMS, for "not-arrived" or "no-number"."""
        page = self.teacher.get(LMS_PAGE)
        assert page.status == 200, text_of(page)
        pattern = rf'<details class="{kind}"><summary>(.*?) \(\d+\)</summary><p>(.*?)</p>'
        names_by_reason = {}
        for reason, names in re.findall(pattern, page.text):
            names_by_reason.setdefault(html.unescape(reason), []).extend(names.split(", "))
        return names_by_reason

    def why(self, student, kind):
        """Return all that the page LMS says of a student's grades, as one text."""
        label = f"{student} {student.title()}"
        return " ".join(reason for reason, names in self.reasons(kind).items() if label in names)

    def warning(self):
        """Return what the class page says about the LMS."""
        page = self.teacher.get("/teacher/")
        assert page.status in (200, 202), text_of(page)
        found = re.search(r'id="lms-notices"[^>]*>(.*?) <a', page.text)
        return found[1] if found else ""
