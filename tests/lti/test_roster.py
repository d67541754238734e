"""The roster and the staff follow the LMS."""

import csv
import io

import pytest

from ..server.staff import text_of
from ..support import needs_sandbox
from .connected import CLAIM, LMS_PAGE, MOODLE, OBSERVER, RIGHT, Tool
from .lms import Lms, needs_edx

pytestmark = [needs_edx, needs_sandbox]

PEOPLE = f"{LMS_PAGE}/people"
TEACHERS = f"{LMS_PAGE}/teachers"


@pytest.fixture(scope="module")
def shared_tool(tmp_path_factory):
    with Lms() as lms, Tool(tmp_path_factory.mktemp("class"), lms) as tool:
        tool.register()
        tool.connect(MOODLE)
        yield tool


@pytest.fixture
def tool(shared_tool):
    """A class that began with no roster. Each test brings people of its own."""
    shared_tool.lms.configure(page_size=100, fail={})
    return shared_tool


def test_all_pages_are_read_and_a_failed_one_drops_nobody(tool):
    ids = {f"page{number}" for number in range(7)}
    tool.lms.configure(page_size=3)
    tool.lms.set_users([{"sub": one, "number": one} for one in ids])
    tool.lms.set_user("olga", OBSERVER, number="olga")
    tool.lms.set_user("ina", status="Inactive", number="ina")
    before = tool.roster().keys()
    tool.read_lms()
    roster = tool.roster()
    assert ids <= roster.keys() and not {"olga", "ina"} & (roster.keys() - before)

    tool.lms.configure(fail={"members_page_2": 500})
    tool.read_lms()
    assert tool.roster() == roster
    assert "list of students cannot be read. The LMS answered “500" in text_of(tool.page())
    assert "list of students cannot be read" in text_of(tool.teacher.get("/teacher/"))

    tool.lms.configure(fail={})
    tool.read_lms()
    assert "cannot be read" not in text_of(tool.page())


def test_a_student_who_leaves_and_returns_has_their_work(tool):
    tool.lms.set_user("ann", name="Ann Ash", number="01")
    ann = tool.launch("ann")
    assert ann.who == "01 Ann Ash"
    code = tool.served.codes["01"]
    assert tool.served.evaluate(code, 1, f"{RIGHT}# Ann's own\n").status == 200

    tool.lms.remove_user("ann")
    tool.read_lms()
    assert "01" in tool.roster("dropped")
    assert ann.who is None
    assert tool.served.ask("/api/session", code).status == 401

    tool.lms.set_user("ann", name="Ann Oak", number="01")
    ann = tool.launch("ann")
    assert ann.who == "01 Ann Oak"
    assert "# Ann's own" in ann.get("/api/attempts/1/code").text
    changes = text_of(tool.teacher.get("/teacher/changes"))
    assert "the LMS" in changes and "01 Ann Ash" in changes


def test_what_the_teacher_does_by_hand_holds(tool):
    tool.lms.set_user("bob", name="Bob Birch", number="02")
    tool.lms.set_user("cy", name="Cy", number="03")
    tool.read_lms()
    rows = tool.roster()
    tool.teacher.change(f"/teacher/roster/{rows['02']}/drop")
    assert "taken you out of this class" in tool.launch("bob").refusal()

    tool.lms.remove_user("bob")
    tool.lms.remove_user("cy")
    tool.read_lms()
    tool.teacher.change(f"/teacher/roster/{rows['03']}/back")
    tool.lms.set_user("bob", name="Bob Birch", number="02")
    tool.read_lms()
    assert "02" in tool.roster("dropped") and "03" in tool.roster()
    assert "taken you out of this class" in tool.launch("bob").refusal()


def test_assistants_come_and_go(tool):
    for sub in ("tao", "tao2"):
        tool.lms.set_user(sub, "assistant", name="Tao")
    tao = tool.launch("tao")
    namesake = tool.launch("tao2")
    assert (tao.who, namesake.who) == ("assistant", "assistant")
    assert "Tao (2)" in text_of(tool.teacher.get("/teacher/assistants"))

    tool.lms.remove_user("tao")
    tool.read_lms()
    assert (tao.who, namesake.who) == (None, "assistant")
    tool.lms.set_user("tao", "assistant", name="Tao")
    assert tool.launch("tao").who == "assistant"

    tool.lms.set_user("tao2", "student", name="Tao", number="04")
    tool.read_lms()
    assert namesake.who is None
    assert tool.launch("tao2").who == "04 Tao"


def test_a_launch_from_before_someone_left_does_not_keep_them_in(tool):
    tool.lms.set_user("val", "assistant", name="Val")
    val = tool.launch("val")
    begun = val.begin("val", tool.link)
    tool.lms.remove_user("val")
    tool.read_lms()
    val.finish(begun)
    tool.read_lms()
    assert val.who is None


def test_another_teacher_is_an_assistant_until_they_are_made_the_teacher(tool):
    tool.lms.set_user("uma", "instructor", name="Uma")
    assert tool.launch("uma").who == "assistant"
    tool.teacher.change(TEACHERS, subject="uma", role="teacher")
    uma = tool.launch("uma")
    assert uma.who == "teacher"
    tool.teacher.change(TEACHERS, subject="uma", role="assistant")
    assert uma.who is None
    assert tool.launch("uma").who == "assistant"

    tool.teacher.change(TEACHERS, subject="uma", role="teacher")
    uma = tool.launch("uma")
    tool.lms.remove_user("uma")
    tool.read_lms()
    assert uma.who is None


def test_a_session_that_has_ended_does_not_come_back(tool):
    """Someone else may be at that computer by then."""
    tool.lms.set_user("wes", "instructor", name="Wes")
    tool.read_lms()
    tool.teacher.change(TEACHERS, subject="wes", role="teacher")
    wes = tool.launch("wes")
    tool.teacher.change(TEACHERS, subject="wes", role="assistant")
    assert wes.who is None
    tool.teacher.change(TEACHERS, subject="wes", role="teacher")
    assert wes.who is None


def test_a_teacher_whom_moodle_lists_as_a_student_is_dropped_when_they_come_in(tool):
    tool.lms.set_user("ned", name="Ned", number="05")
    tool.read_lms()
    assert "05" in tool.roster()
    ned = tool.launch("ned", changes={f"{CLAIM}roles": ["Instructor"]})
    tool.read_lms()
    assert ned.who == "assistant"
    assert "05" in tool.roster("dropped")


def test_what_the_lms_says_of_people_stays_text(tool):
    markup = '"><img src=x>'
    tool.lms.set_user(f"a{markup}", name=f"=1+1 {markup}\r\n\x1b[2J\u202e", number="=2+2")
    tool.lms.set_user(f"b{markup}", "assistant", name=markup * 30)
    tool.lms.set_user("boss", name="Boss", number="teacher")
    assert tool.launch(f"a{markup}").who == f"=2+2 =1+1 {markup} [2J"
    assert tool.launch(f"b{markup}").who == "assistant"
    assert tool.launch("boss").who == "teacher Boss"
    tool.lms.set_user(f"c{markup}", name=markup, number="=2+2", email=markup)
    asked = tool.launch(f"c{markup}").page

    paths = ["", "lms", "roster", "changes", "assistants", "slips"]
    for page in [asked, *(tool.teacher.get(f"/teacher/{path}") for path in paths)]:
        assert "&lt;img src=x" in page.text and "<img src=x" not in page.text
    for path in ("grades.csv", "sign-in.csv"):
        rows = csv.reader(io.StringIO(tool.teacher.get(f"/teacher/{path}").text))
        cells = [cell for row in rows for cell in row]
        assert any("=1+1" in cell for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)


ROSTER = """id,name,email
01,Ann Ash,
02,Bob Birch,
03,Cy Cole,cy@school.example
04,Di Dunn,
05,Ed Elm,
06,Flo Fir,
gus,Gus Gum,
"""


def test_a_roster_is_matched_by_id_and_each_doubt_waits_for_a_decision(new_tool, lms):
    tool = new_tool(roster=ROSTER)
    lms.set_users(
        [
            {"sub": "ann", "name": "Ann Ash", "number": "1"},
            {"sub": "gus", "name": "Gustav", "username": "gus"},
            {"sub": "bob", "name": "Bob Birch", "number": "92"},
            {"sub": "cy", "name": "Cyril", "number": "93", "email": "cy@school.example"},
            {"sub": "di", "name": "Di Dunn", "number": "04"},
            {"sub": "di2", "name": "Di Dunn", "number": "04"},
            {"sub": "eve", "name": "Eve", "number": "05"},
            {"sub": "flo", "name": "Florence"},
            {"sub": "hal", "name": "Hal", "number": "08"},
        ]
    )
    before = tool.roster().keys()
    tool.register()
    tool.connect(MOODLE)
    assert tool.launch("ann").who == "01 Ann Ash"
    assert tool.launch("gus").who == "gus Gus Gum"
    assert tool.roster().keys() == {*before, "08"}

    lms.set_user("flo", name="Flo Fir", number="06")
    tool.read_lms()
    expected = {
        "bob": "has their name or email, but not their id",
        "cy": "has their name or email, but not their id",
        "di": "Someone else in the LMS may be 04 Di Dunn too",
        "di2": "Someone else in the LMS may be 04 Di Dunn too",
        "eve": "another name for their ID number",
        "flo": "is new in the course",
    }
    doubts = tool.doubts()
    assert doubts.keys() == expected.keys()
    for sub, doubt in expected.items():
        assert doubt in doubts[sub]
        visitor = tool.launch(sub)
        assert "Which student are you?" in text_of(visitor.page) and visitor.who is None
    assert "not matched to the roster: 6" in text_of(tool.teacher.get("/teacher/"))

    # A student types their own code, once.
    codes = tool.served.codes
    bob = tool.launch("bob")
    for code, reason in [
        ("0000", "not known"),
        (codes["teacher"], "not known"),
        (codes["gus"], "has another account"),
    ]:
        assert reason in text_of(bob.type_code(code)) and bob.who is None
    bob.type_code(codes["02"])
    assert bob.who == tool.launch("bob").who == "02 Bob Birch"

    # The teacher's decisions are all made, or none is.
    for wrong, reason in [("04", "given to two people"), ("77", "No student on the roster")]:
        page = tool.teacher.post(PEOPLE, **{"user-di2": "04", "user-eve": wrong})
        assert page.status == 422 and reason in text_of(page)
    assert tool.doubts().keys() == expected.keys() - {"bob"}
    tool.teacher.change(PEOPLE, **{"user-di2": "04", "user-eve": "new", "user-cy": ""})
    assert tool.doubts().keys() == {"cy", "di", "flo"}
    assert tool.launch("eve").who == "lms-eve Eve"
    wrong_person = tool.launch("di2")
    assert wrong_person.who == "04 Di Dunn"

    tool.teacher.change(PEOPLE, subject="di", student="04")
    assert wrong_person.who is None
    assert tool.launch("di").who == "04 Di Dunn"
    assert tool.launch("di2").who is None

    # A match by an id that students cannot edit outlasts any change to the others.
    lms.set_user("gus", name="Ed Elm", number="05")
    assert tool.launch("gus").who == "gus Gus Gum"


def test_without_a_list_of_members_students_are_added_as_they_come_in(new_tool, lms):
    tool = new_tool()
    lms.configure(has_roster=False)
    lms.set_user("ann", name="Ann Ash", number="01")
    lms.set_user("bob", name="Bob Birch", number="02")
    tool.register()
    tool.connect()
    assert tool.launch("ann").who == "01 Ann Ash"
    lms.remove_user("ann")
    tool.read_lms()
    assert tool.roster().keys() == {"01"}
    assert "has not offered its list of members" in text_of(tool.page())

    lms.configure(has_roster=True)
    tool.launch("tess")
    tool.read_lms()
    assert "02" in tool.roster()


def test_in_moodle_a_copied_number_gains_nothing_that_lasts(new_tool, lms):
    tool = new_tool(roster=ROSTER)
    lms.set_user("early", name="Ann Ash", number="01")
    lms.set_user("second", name="Bob Birch", number="02")
    tool.register()
    tool.connect(MOODLE)

    lms.set_user("late", name="Di Dunn", number="04", username="late")
    assert tool.launch("late").who is None
    assert "04 Di Dunn (late)" in tool.doubts()["late"]

    copier = tool.launch("early")
    assert copier.who == "01 Ann Ash"
    lms.set_user("ann", name="Ann Ash", number="01")
    ann = tool.launch("ann")
    assert "ann" in tool.doubts()
    ann.type_code(tool.served.codes["01"])
    assert (ann.who, copier.who, tool.launch("early").who) == ("01 Ann Ash", None, None)

    copier = tool.launch("second")
    assert copier.who == "02 Bob Birch"
    lms.set_user("second", name="Eve Elm", number="05")
    tool.read_lms()
    assert copier.who is None and tool.launch("second").who is None


def test_the_class_page_opens_before_anyone_is_on_the_roster(new_tool):
    tool = new_tool()
    tool.assign("Second", "level2")
    assert tool.teacher.get("/teacher/").status == 200
