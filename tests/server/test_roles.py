"""Every route against every role."""

import re
import sqlite3
from contextlib import closing

from flask import Flask

from grader.server.app import add_routes
from grader.server.route_helpers import EDITOR_PATH

from ..support import needs_sandbox
from .route_table import ANYONE, board, common, lti, manage, marking, students
from .staff import Staff

ROWS = common.ROWS | board.ROWS | lti.ROWS | manage.ROWS | marking.ROWS | students.ROWS
SECRET = "def double(n): return n + n  # Ann's secret"
# The parts of an address. One that is not here is the first of its choices, or else 1.
VALUES = {"name": "level1", "level": "level1", "stem": "01-Ann-b-Ash"}
# These name something that the next requests need, or another's change.
VALUES |= {"assistant_id": "2", "student_id": "3", "change_id": "999"}
PART = r"<(?:([^:>]*):)?(\w+)>"


def every_route():
    """Maps each row's name to an address that it serves."""
    app = Flask("routes", static_folder=None)
    add_routes(app, is_class=True)

    def example(part):
        choices = re.match(r"any\(\W*([\w-]+)", part[1] or "")
        return choices[1] if choices else VALUES.get(part[2], "1")

    routes = {}
    for rule in app.url_map.iter_rules():
        name = re.sub(PART, r"<\2>", rule.rule).replace(EDITOR_PATH, "/editor/<version>/vs")
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            routes[f"{method} {name}"] = re.sub(PART, example, rule.rule)
    return routes


def test_every_route_has_a_row():
    assert sorted(every_route()) == sorted(ROWS)


def dump(folder):
    """The store, without what the search for similar answers writes in the background."""
    with closing(sqlite3.connect(folder / "out/store.sqlite")) as store:
        return [
            line for line in store.iterdump() if not re.search('INTO "(similar|written)"', line)
        ]


@needs_sandbox
def test_each_route_is_open_to_its_roles_alone(serve, tmp_path):
    served = serve()
    teacher = Staff(served)
    codes = {
        "stranger": None,
        "student": served.codes["02"],
        "assistant": teacher.add_assistant("Tao").code,
        "teacher": teacher.code,
    }
    teacher.add_assistant("Uma")
    served.evaluate(served.codes["01"], 1, SECRET)
    served.ask("/api/levels/1/draft", served.codes["01"], {"code": SECRET}, "PUT")

    def ask(row, path, code):
        method = row.split()[0]
        body = None if method == "GET" else {"code": "def double(n): return n"}
        reply = served.ask(path, code, body, method)
        assert "script-src 'self';" in reply.headers["Content-Security-Policy"]
        return reply

    routes = {row: path for row, path in every_route().items() if ROWS[row] != ANYONE}
    before = dump(tmp_path)
    for row, path in routes.items():
        for code in (None, "0" * 16):
            reply = ask(row, path, code)
            is_refused = reply.status == 401 or reply.headers["Location"].startswith("/sign-in")
            assert is_refused, row
        for role in codes.keys() - {"stranger", *ROWS[row]}:
            assert ask(row, path, codes[role]).status == 403, (row, role)
    assert dump(tmp_path) == before

    for row, path in routes.items():
        for role in ROWS[row]:
            reply = ask(row, path, codes[role])
            assert reply.status not in (401, 403) and reply.status < 500, (row, role)
            assert not reply.headers.get("Location", "").startswith("/sign-in"), (row, role)
            if role == "student":
                assert "Ann" not in reply.text, row
            if "html" in reply.headers.get("Content-Type", ""):
                assert "Ann <b>" not in reply.text, (row, role)
