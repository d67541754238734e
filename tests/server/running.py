"""Ways of running and stopping code on a real server."""

import html
from contextlib import suppress
from pathlib import Path

import psutil

from ..support import tiny_course, write
from .serving import Served

ROSTER = "id,name\n01,Ann\n02,Bob\n03,Cy\n"
# An endless loop whose process can be found, by the file that it holds open.
SPIN = "flag = open('spinning', 'w')\nwhile True: pass"


def serve_class(folder, *flags, settings, files=None):
    write(tiny_course(folder / "course", settings), files or {})
    write(folder, {"roster.csv": ROSTER})
    base = ("--out", "out", "--roster", "roster.csv", "--course", "course", "--jobs", "1")
    return Served(folder, *base, *flags)


def start_run(served, code, source, level=1, **fields):
    return served.ask(f"/api/levels/{level}/runs", code, {"code": source, **fields})


def html_of(served, code, reply):
    while reply.status == 202:
        reply = served.ask(f"/api/runs/{reply.json['run']}", code)
    assert reply.status == 200, reply.text
    return reply.json["html"]


def shown(served, code, source, level=1, **fields):
    """What the page gets for a run, with its entities decoded."""
    return html.unescape(html_of(served, code, start_run(served, code, source, level, **fields)))


def stop(served, code, **what):
    return served.ask("/api/stop", code, what).json["stopped"]


def spinning(parent):
    """The processes under this one that are in `SPIN`."""
    found = []
    for child in psutil.Process(parent.pid).children(recursive=True):
        with suppress(OSError):
            links = [str(path.readlink()) for path in Path(f"/proc/{child.pid}/fd").iterdir()]
            if any(link.endswith("/spinning") for link in links):
                found.append(child)
    return found
