"""A served class beside the test LMS, and the steps that their users take.

These tests set the connection up step by step. For a class that is ready to send grades, see
linked_class.py.
"""

import html
import json
import re
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import jwt

from grader.store.database import open_store

from ..server.serving import Served
from ..server.staff import Staff, text_of, value_of
from ..support import tiny_course, write

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
MOODLE = {f"{CLAIM}tool_platform": {"product_family_code": "moodle"}}
OBSERVER = ["http://purl.imsglobal.org/vocab/lis/v2/membership#Mentor"]
LMS_PAGE = "/teacher/lms"
RIGHT = "def double(n):\n    return 2 * n\n"
# These tests make dozens of readings of the LMS, so the server leaves no second between two. It
# also waits longer for each, so that a busy machine changes no outcome.
PATIENT_SERVER = """
from grader.cli import main
from grader.lti import http_client, shared_call
http_client.TIMEOUT_SECONDS *= 8
shared_call._MAX_WAIT_SECONDS *= 15
shared_call._MIN_SECONDS_BETWEEN_CALLS *= 0
main()
"""


def element_text(page, element_id):
    """Return the text of an element that has no other inside it."""
    found = re.search(rf'(?s)id="{element_id}"[^>]*>(.*?)<', page.text)
    assert found, text_of(page)
    return html.unescape(found[1])


def claims_of(token):
    return jwt.decode(token, options={"verify_signature": False})


def register_by_hand(lms, teacher, page, key, **settings):
    """Register a class and the LMS with each other, from the class's page LMS.

    `key` is the id of the element from which the LMS gets our key.
    """
    urls = [element_text(page, f"{name}-url") for name in ("login", "launch", "choose")]
    lms.register_tool(*urls, **{key.replace("-", "_"): element_text(page, key)})
    teacher.change(LMS_PAGE, **lms.settings | settings)


def return_to_lms(browser, page):
    """Post the form with which deep linking ends."""
    address = html.unescape(re.search(r'id="return"[^>]* action="([^"]*)"', page.text)[1])
    answer = browser.post(address, data={"JWT": value_of(page, "JWT")})
    assert answer.is_success, answer.text


class Visitor(httpx.Client):
    """One browser, which keeps cookies and follows redirects."""

    def __init__(self, tool):
        # Plain HTTP only, so no time is spent on loading certificates.
        super().__init__(
            base_url=tool.address, follow_redirects=True, trust_env=False, verify=False, timeout=60
        )
        self.lms = tool.lms
        # The last page that a launch has led to.
        self.page = None

    def begin(self, sub, link, changes=None):
        """Return the fields that the LMS has a browser post. `changes` replace its claims."""
        _action, fields = self.lms.launch_form(self, sub, link)
        if changes:
            fields["id_token"] = self.lms.sign(claims_of(fields["id_token"]) | changes)
        return fields

    def post_launch(self, fields):
        """Post the LMS's form, and return the redirect or the refusal."""
        headers = {"Origin": self.lms.address}
        return self.post("/lti/launch", data=fields, headers=headers, follow_redirects=False)

    def finish(self, fields):
        self.page = self.post_launch(fields)
        if self.page.is_redirect:  # A browser sends no Origin with this.
            self.page = self.get(self.page.headers["Location"])
        return self.page

    def launch(self, sub, link, changes=None):
        return self.finish(self.begin(sub, link, changes))

    def type_code(self, code):
        self.page = self.post(self.page.url, data={"code": code})
        return self.page

    def choose(self, *assignment_ids):
        """Answer the page of deep linking, and return the page that leads back to the LMS."""
        fields = {"ticket": value_of(self.page, "ticket"), "assignment": list(assignment_ids)}
        return self.post("/lti/choose", data=fields)

    def return_to_lms(self, page):
        return_to_lms(self, page)

    @property
    def who(self):
        """This is "teacher", "assistant", a student's id and name, or None if signed out."""
        if self.get("/api/session").status_code == 401:
            return None
        if self.get("/teacher/changes").is_success:
            return "teacher" if self.get("/teacher/assistants").is_success else "assistant"
        page = self.get("/levels/level1")
        return html.unescape(re.search(r'<span class="name">(.*?)<', page.text)[1])

    def refusal(self, status=403):
        """Return the reason on the last page, which must have signed nobody in."""
        assert self.page.status_code == status, text_of(self.page)
        assert self.who is None
        return element_text(self.page, "reason")


class Tool:
    """A class with four tiny levels, and one assignment.

    In the LMS, "tess" teaches, and `link` names no assignment and has no column.
    """

    def __init__(self, folder, lms, roster=None, host="127.0.0.1", program=PATIENT_SERVER):
        course = tiny_course(folder / "course")
        for part in ("levels", "reference"):
            for number in (2, 3, 4):
                shutil.copytree(course / part / "level1", course / part / f"level{number}")
        flags = ["--out", "out", "--course", "course", "--jobs", "1"]
        if roster:
            write(folder, {"roster.csv": roster})
            flags += ["--roster", "roster.csv"]

        self.lms = lms
        lms.set_user("tess", "instructor", name="Tess Teacher")
        self.link = lms.add_link({}, points=None)
        self._visitors = []
        self.served = Served(folder, *flags, program=[sys.executable, "-c", program])
        self.address = f"http://{host}:{self.served.port}"
        self.teacher = Staff(self.served, (folder / "out/teacher-code.txt").read_text().strip())
        try:
            self.first = self.assign("First", "level1")
        except BaseException:
            self.served.kill()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        self.served.kill()
        for visitor in self._visitors:
            visitor.close()

    def visitor(self):
        self._visitors.append(Visitor(self))
        return self._visitors[-1]

    def launch(self, sub, link=None, changes=None):
        """Launch in a new browser, and return that."""
        visitor = self.visitor()
        visitor.launch(sub, link or self.link, changes)
        return visitor

    def page(self):
        """Return the page LMS, as the teacher sees it at the class's address."""
        headers = {"Host": self.address.removeprefix("http://")}
        return self.served.ask(LMS_PAGE, self.teacher.code, headers=headers)

    def register(self, key="keys-url", **settings):
        register_by_hand(self.lms, self.teacher, self.page(), key, **settings)

    def connect(self, changes=None):
        """Connect the course, and return the teacher's browser."""
        visitor = self.launch("tess", changes=changes)
        page = visitor.type_code(self.teacher.code)
        assert page.url.path == "/teacher/", text_of(page)
        return visitor

    def read_lms(self):
        assert self.teacher.post(f"{LMS_PAGE}/read").status == 303

    def assign(self, name, level, **settings):
        """Make an assignment, and return its id."""
        path = "/teacher/assignments/new"
        self.teacher.accept(self.teacher.post(path, name=name, levels=level, **settings))
        with self._store() as store:
            return next(one.id for one in store.assignments() if one.name == name)

    def _store(self):
        return open_store(self.served.folder / "out", create=False)

    def roster(self, enrolment="enrolled"):
        """Return the number of each student's row, by their id."""
        with self._store() as store:
            everyone = store.students.everyone()
        return {one.person.id: one.id for one in everyone if one.enrolment == enrolment}

    def doubts(self):
        """Return the row that the page LMS has for each unmatched student, by their subject."""
        rows = re.findall(r'(?s)<tr>((?:(?!<tr>).)*?name="user-([^"]*)".*?)</tr>', self.page().text)
        return {subject: html.unescape(row) for row, subject in rows}


class StubServer(ThreadingHTTPServer):
    """A loopback server that gives set answers, and records the path of each request."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _StubHandler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        # The status, the headers and the JSON for each path.
        self.answers = {}
        # While this is cleared, requests hang.
        self.is_answering = threading.Event()
        self.is_answering.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.is_answering.set()
        self.shutdown()
        super().__exit__(*error)


class _StubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self.path)
        self.server.is_answering.wait()
        status, headers, body = self.server.answers.get(self.path, (404, {}, {}))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, *_arguments):
        pass
