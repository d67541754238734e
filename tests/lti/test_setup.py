"""Registering an LMS, connecting its course, and ending both."""

import re

from ..server.staff import text_of, value_of
from ..support import needs_sandbox, wait_until
from .connected import CLAIM, LMS_PAGE, RIGHT, element_text
from .lms import needs_edx

pytestmark = [needs_edx, needs_sandbox]

WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(dict.fromkeys(["cachetools", "cryptography", "httpx", "jwt"]))
from grader.cli import main
main()
"""
RECORDING_IMPORTS = """
import sys
def record(event, arguments):
    if event == "import":
        print(arguments[0], file=imports, flush=True)
imports = open("imports.txt", "w")
sys.addaudithook(record)
from grader.cli import main
main()
"""


def frame_ancestors(tool, path="/sign-in"):
    policy = tool.served.ask(path).headers["Content-Security-Policy"]
    return re.search("frame-ancestors ([^;]*)", policy)[1]


def test_by_hand_with_a_pasted_key_and_the_teachers_code(new_tool, lms):
    tool = new_tool(roster="id,name\n01,Ann Ash\n")
    lms.set_user("ann", name="Ann Ash", number="01")
    lms.set_user("bob", name="Bob Birch", number="02")

    for wrong, message in [
        ({"issuer": ""}, "Fill this in."),
        ({"client_id": " "}, "Fill this in."),
        ({"token_url": ""}, "Fill this in."),
        ({"keys_url": "/keys"}, "Write a whole address"),
        ({"auth_url": "http://lms.invalid/auth"}, "http://lms.invalid is not encrypted"),
        ({"sites": f"{lms.address} http://lms.invalid"}, "http://lms.invalid is not encrypted"),
        ({"sites": f"{lms.address};script-src"}, "Write a whole address"),
    ]:
        page = tool.teacher.post(LMS_PAGE, **lms.settings | {"deployment_id": "typed"} | wrong)
        assert page.status == 422 and message in text_of(page), wrong
        assert value_of(page, "deployment_id") == "typed"
    assert frame_ancestors(tool) == "'none'"

    tool.register(key="public-key")
    for path in ("/sign-in", "/lti/launch", "/no-such-page"):
        assert frame_ancestors(tool, path) == lms.address

    assert "not connected to the class yet" in tool.launch("ann").refusal()
    assert "deployment “2”" in tool.launch("tess", changes={f"{CLAIM}deployment_id": "2"}).refusal()

    student = tool.visitor()
    entrance = student.post_launch(student.begin("ann", tool.link))
    student.page = student.post(entrance.headers["Location"], data={"code": tool.teacher.code})
    assert "not connected to the class yet" in student.refusal()

    tess = tool.launch("tess")
    for code in ("", tool.served.codes["01"], tool.teacher.add_assistant("Tao").code):
        page = tess.type_code(code)
        assert page.status_code == 401 and "not the teacher's code" in text_of(page)
    assert tess.who is None
    assert "Connected to" not in text_of(tool.page())

    tess.type_code(tool.teacher.code)
    assert tess.who == "teacher"
    assert "Connected to the course “Python 101”" in text_of(tool.page())
    # The LMS gives its list only to a request that our key has signed.
    wait_until(lambda: tool.roster().keys() == {"01", "02"})


def test_dynamic_registration(new_tool, lms, stub):
    tool = new_tool()
    address = element_text(tool.page(), "registration")
    admin = tool.visitor()
    configuration = admin.get(f"{lms.address}/openid-configuration").json()

    def refusal(url, query):
        page = admin.get(url, params=query)
        assert page.is_error
        return element_text(page, "reason")

    at_stub = lms.registration_query() | {"openid_configuration": f"{stub.address}/configuration"}
    assert "not valid" in refusal(address[:-1], at_stub)
    assert "Paste it into the LMS" in refusal(address, {})
    assert stub.requests == []

    # The stub names the LMS's own endpoint, which would take this token.
    stub.answers["/configuration"] = (200, {}, configuration)
    assert f"{lms.address}, which is not one of its registered" in refusal(address, at_stub)
    configuration["registration_endpoint"] = f"{stub.address}/register"
    configuration["authorization_endpoint"] = "http://lms.invalid/auth"
    assert "not encrypted" in refusal(address, at_stub)
    stub.answers["/configuration"] = (302, {"Location": f"{stub.address}/moved"}, {})
    assert "302" in refusal(address, at_stub)
    assert stub.requests == ["/configuration"] * 3
    assert "401" in refusal(address, lms.registration_query() | {"registration_token": "wrong"})
    assert lms.registration is None
    assert frame_ancestors(tool) == "'none'"

    assert "is registered" in text_of(admin.get(address, params=lms.registration_query()))
    assert lms.registration["jwks_uri"] == f"{tool.address}/lti/keys"
    (key,) = admin.get("/lti/keys").json()["keys"]
    assert key.keys() == {"kty", "n", "e", "kid", "alg", "use"}

    stub.requests.clear()
    assert "has an LMS already" in refusal(address, at_stub)
    assert stub.requests == []
    assert frame_ancestors(tool) == lms.address

    lms.set_user("ann", name="Ann Ash", number="01")
    tool.connect()
    wait_until(lambda: "01" in tool.roster())
    assert tool.launch("ann").who == "01 Ann Ash"


def test_a_restart_keeps_it_all_until_the_teacher_ends_it(new_tool, lms):
    tool = new_tool()
    lms.set_user("ann", name="Ann Ash", number="01")
    registration = element_text(tool.page(), "registration")
    tool.register(key="public-key", deployment_id="")
    tess = tool.connect()
    ann = tool.launch("ann")
    key = ann.get("/lti/keys").json()
    late = tool.visitor()
    begun = late.begin("ann", tool.link)

    tool.served.kill()
    tool.served.start()
    late.finish(begun)
    assert "state is unknown" in late.refusal()
    assert (tess.who, ann.who) == ("teacher", "01 Ann Ash")
    assert tool.launch("tess").who == "teacher"
    assert "deployment" in tool.launch("ann", changes={f"{CLAIM}deployment_id": "2"}).refusal()
    lms.set_user("bob", name="Bob Birch", number="02")
    tool.read_lms()
    wait_until(lambda: "02" in tool.roster())

    with_code = tool.visitor()
    form = {"csrf": value_of(with_code.get("/sign-in"), "csrf"), "code": tool.served.codes["01"]}
    with_code.post("/sign-in", data=form)
    tool.teacher.change(f"{LMS_PAGE}/disconnect")
    assert (tess.who, ann.who, with_code.who) == (None, None, "01 Ann Ash")
    assert "not connected" in tool.launch("ann").refusal()
    assert ann.get("/lti/keys").json() == key

    tess = tool.connect()
    ann = tool.launch("ann")
    assert ann.who == "01 Ann Ash"
    begun = late.begin("ann", tool.link)
    tool.teacher.change(f"{LMS_PAGE}/remove")
    assert (tess.who, ann.who, with_code.who) == (None, None, "01 Ann Ash")
    late.finish(begun)
    assert "has not registered an LMS" in late.refusal()
    assert frame_ancestors(tool) == "'none'"
    assert ann.get("/lti/keys").json() != key
    assert "not valid" in text_of(ann.get(registration, params=lms.registration_query()))
    assert tool.roster().keys() == {"01", "02"}


def test_only_the_teacher_who_connects_the_next_course_is_the_teacher(new_tool, lms):
    tool = new_tool()
    tool.register()
    tool.connect()
    tool.teacher.change(f"{LMS_PAGE}/remove")

    lms.configure(course_id="3")
    lms.set_user("tess", "assistant", name="Tess Teacher")
    lms.set_user("uma", "instructor", name="Uma")
    tool.register()
    uma = tool.launch("uma")
    uma.type_code(tool.teacher.code)
    assert (uma.who, tool.launch("tess").who) == ("teacher", "assistant")


def test_without_the_extra_the_page_says_what_to_install(new_tool, lms):
    tool = new_tool(roster="id,name\n01,Ann Ash\n", program=WITHOUT_THE_EXTRA)
    assert 'pip install ".[lti]"' in text_of(tool.page())
    assert 'pip install ".[lti]"' in text_of(tool.teacher.post(LMS_PAGE, **lms.settings))
    assert frame_ancestors(tool) == "'none'"
    assert "has not registered an LMS" in text_of(tool.served.ask("/lti/login"))
    assert tool.served.evaluate(tool.served.codes["01"], 1, RIGHT).status == 200


def test_a_class_without_an_lms_does_not_import_the_extra(new_tool, tmp_path):
    tool = new_tool(roster="id,name\n01,Ann Ash\n", program=RECORDING_IMPORTS)

    def imported():
        return {"httpx", "jwt"} & set((tmp_path / "imports.txt").read_text().split())

    assert tool.teacher.get("/teacher/").status == 200
    for path in ("/lti/keys", "/lti/login", "/lti/register/secret", "/lti/enter/ticket"):
        assert tool.served.ask(path).status in (403, 404, 503)
    assert imported() == set()
    tool.register()
    wait_until(lambda: imported() == {"httpx", "jwt"})
