"""Assistants, sign-in codes, and the staff's pages when the server is in trouble."""

import sys

from ..support import needs_sandbox, slow
from .serving import Served
from .staff import Staff, text_of

pytestmark = needs_sandbox
PROXY = "https://grader.example.edu"


@slow
def test_an_assistant_has_a_code_of_their_own_until_they_are_removed(serve, tmp_path):
    served = serve()
    teacher = Staff(served)
    tao = teacher.add_assistant("Tao <i>")
    assert "Bob Birch" in tao.get("/teacher/").text
    assert "/teacher/roster" not in tao.get("/teacher/").text
    assert tao.code not in (tmp_path / "out/sign-in.csv").read_text("utf-8")
    assert "already" in text_of(teacher.post("/teacher/assistants", name="tao <I>"))

    override = teacher.change("/teacher/students/1/overrides", about="level1", score="5")
    assert tao.post(f"/teacher/changes/{override}/undo").status == 403
    assert "/undo" not in tao.get("/teacher/changes").text

    removal = teacher.change("/teacher/assistants/1/remove")
    assert tao.get("/teacher/").status == 302
    teacher.undo(removal)
    served.kill()
    served.start()
    assert tao.get("/teacher/").status == 200


def test_a_new_code_survives_a_reload_and_can_be_taken_back(serve):
    served = serve()
    teacher = Staff(served)
    old = served.codes["02"]
    first = teacher.change("/teacher/students/2/code", token="a")
    new = teacher.new_code(first)
    assert teacher.change("/teacher/students/2/code", token="a") == first
    assert teacher.new_code(first) == new == served.codes["02"]
    assert [served.ask("/feedback", code).status for code in (old, new)] == [302, 200]

    second = teacher.change("/teacher/students/2/code")
    refused = teacher.post(f"/teacher/changes/{first}/undo")
    assert refused.status == 409 and "was given another code later" in refused.text
    teacher.undo(second)
    teacher.undo(first)
    assert [served.ask("/feedback", code).status for code in (old, new)] == [200, 302]
    assert new not in teacher.get(f"/teacher/new-code?change={first}").text


@slow
def test_behind_a_proxy_every_address_is_the_public_one(serve, tmp_path):
    served = serve()
    served.kill()
    served.flags += ["--proxy", PROXY]
    served.start()
    teacher = Staff(served)
    assert teacher.get("/teacher").headers["Location"] == "/teacher/"
    assert "Location" not in teacher.get("/teacher//changes").headers
    for slips in (
        teacher.get("/teacher/slips").text,
        (tmp_path / "out/sign-in.html").read_text("utf-8"),
    ):
        assert slips.count(PROXY) == 3 and "127.0.0.1" not in slips
    assert served.codes["03"] in teacher.get("/teacher/sign-in.csv").text


# SQLite reports a file that has reached this limit just as it does a full disk.
WITH_FULL_DISK = """
from grader.cli import main
from grader.server import app

def create_app(site, *rest, create_app=app.create_app):
    site.term.connections.writer.unguarded.connection.execute("PRAGMA max_page_count = 1")
    return create_app(site, *rest)

app.create_app = create_app
main()
"""


def test_a_full_disk_is_named(serve, tmp_path):
    first = serve()
    first.kill()
    with Served(tmp_path, *first.flags, program=[sys.executable, "-c", WITH_FULL_DISK]) as served:
        form = {"about": "level1", "change": "1", "comment": "长" * 2000}
        reply = Staff(served).post("/teacher/students/1/overrides", **form)
        assert reply.status == 507 and "disk is full" in reply.text and "Free some" in reply.text
        noise = "".join(f"n{number} = {number**9}\n" for number in range(5000))
        reply = served.evaluate(served.codes["01"], 1, noise)
        assert reply.status == 507 and "Tell your teacher" in reply.json["error"]
        assert "Override for" not in Staff(served).get("/teacher/changes").text
