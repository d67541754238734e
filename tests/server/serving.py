"""A real `grader serve` on loopback, and a client of it."""

import http.client
import json
import re
import subprocess
from typing import NamedTuple
from urllib.parse import urlsplit

from ..lms.downloads import table
from ..support import GRADER, wait_until

# A search for the faulty line has the lowest priority, so other tests can hold it up for long.
SEARCH_SECONDS = 300


class Reply(NamedTuple):
    status: int
    text: str
    headers: dict

    @property
    def json(self):
        return json.loads(self.text)


class Served:
    def __init__(self, folder, *flags, program=GRADER, **streams):
        self.folder, self.flags, self.port = folder, list(map(str, flags)), 0
        self.program, self.streams = program, {"stdout": subprocess.PIPE} | streams
        self.start()

    def start(self):
        """At the same port as before."""
        command = [*self.program, "serve", *self.flags, "--port", str(self.port), "--no-browser"]
        self.process = subprocess.Popen(
            command, cwd=self.folder, text=True, errors="replace", **self.streams
        )
        first_line = self.process.stdout.readline()
        address = re.search(r"https?://\S+", first_line)
        assert address, first_line
        self.address = address[0]
        self.port = urlsplit(self.address).port

    def kill(self):
        with self.process:
            self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        self.kill()

    @property
    def codes(self):
        """By student id; and the teacher's."""
        students = {
            row["student_id"]: row["code"] for row in table(self.folder / "out/sign-in.csv")
        }
        return students | {"teacher": (self.folder / "out/teacher-code.txt").read_text().strip()}

    def ask(self, path, code=None, body=None, method=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=200)
        headers = ({"Authorization": f"Bearer {code}"} if code else {}) | (headers or {})
        content = json.dumps(body) if isinstance(body, dict) else body
        try:
            connection.request(
                method or ("GET" if body is None else "POST"), path, content, headers
            )
            reply = connection.getresponse()
            return Reply(reply.status, reply.read().decode(errors="replace"), dict(reply.headers))
        finally:
            connection.close()

    def evaluate(self, code, level, source, wait=True):
        headers = {} if wait else {"Prefer": "respond-async"}
        return self.ask(f"/api/levels/{level}/attempts", code, {"code": source}, headers=headers)

    def final_result(self, code, address):
        """An attempt's result, once the search for its faulty line has ended."""
        wait_until(lambda: self.ask(address, code).status != 202, SEARCH_SECONDS)
        return self.ask(address, code).json
