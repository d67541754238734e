"""Reading what an LMS says of its people, and deciding who they are on the roster."""

import msgspec
import pytest

from grader.gradebook.people import Person
from grader.gradebook.records import Student
from grader.lti.matching import match_users
from grader.lti.messages import CLAIM, Launch, Member, role_in_course
from grader.lti.records import LmsCourse, LmsPerson, LmsUser

LIS = "http://purl.imsglobal.org/vocab/lis/v2/"
TEST_USER = "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"
GRADE_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/"
ROSTER = [
    Person("001", "Ann Ash", aliases=(("username", "ann"), ("email", "ann@school.example"))),
    Person("002", "张三"),
]
NAME_ONLY = "The roster has their name or email, but not their id."
NO_ID = "The LMS gives no id that the roster has."
NEW = (None, None)


def user(subject, name="", number="", username="", email="", **state):
    person = LmsPerson(subject, name, number, username, email)
    return LmsUser(person, **{"listed_as": "student", "is_as_first_listed": True} | state)


def matches(*users, roster=ROSTER, product="canvas", enrolment="enrolled"):
    """Return the id of each user's student, and the doubt."""
    students = [Student(row, f"#{row}", one, enrolment) for row, one in enumerate(roster, start=1)]
    course = LmsCourse("2", "Python", "1", product)
    return {
        subject: (student and student.person.id, doubt and str(doubt))
        for subject, (student, doubt, _how) in match_users(users, students, course).items()
    }


@pytest.mark.parametrize(
    ("details", "in_canvas", "in_moodle"),
    [
        ({"name": "Ann Ash", "number": "001"}, ("001", None), None),
        ({"name": "Ash, Ann", "number": "1"}, ("001", None), None),
        ({"name": "三 张", "number": "002"}, ("002", None), None),
        ({"name": "Annie", "username": "ANN"}, ("001", None), None),
        ({"name": "Ann Ash"}, ("001", NAME_ONLY), None),
        ({"name": "Ann Ash", "number": "900"}, ("001", NAME_ONLY), None),
        ({"name": "Annie", "email": "Ann@school.example"}, ("001", NAME_ONLY), None),
        ({"name": "Eve", "number": "ann@school.example"}, (None, NO_ID), None),
        ({"name": "Eve", "number": "900"}, (None, NO_ID), None),
        (
            {"number": "002", "username": "ann"},
            (None, "Their ids are those of more than one student."),
            None,
        ),
        (
            {"name": "Eve", "number": "001"},
            ("001", None),
            ("001", "The roster has another name for their ID number. Students can edit it."),
        ),
        (
            {"name": "Ann Ash", "number": "001", "is_as_first_listed": False},
            ("001", None),
            ("001", "Their name or ID number is new in the course. Students can edit both."),
        ),
    ],
)
def test_one_user(details, in_canvas, in_moodle):
    assert matches(user("a", **details)) == {"a": in_canvas}
    assert matches(user("a", **details), product="moodle") == {"a": in_moodle or in_canvas}


def test_two_users_who_may_be_one_student_are_both_in_doubt():
    doubt = (None, "Someone else in the LMS may be 001 Ann Ash too.")
    by_number = user("a", "Ann Ash", "001")
    assert matches(by_number, user("b", username="ann")) == {"a": doubt, "b": doubt}
    assert matches(by_number, user("b", student=1, joined_by="code")) == {"a": doubt}


def test_in_moodle_a_namesake_disputes_a_number_that_may_be_copied():
    copier = user("a", "Ann Ash", "001")
    disputed = {"a": (None, "Someone else in the LMS may be 001 Ann Ash too.")}
    disputed["b"] = (None, NAME_ONLY)
    for namesake in (user("b", "Ann Ash"), user("b", "Ann Ash", "900")):
        assert matches(copier, namesake, product="moodle") == disputed
        assert matches(copier, namesake)["a"] == ("001", None)

    # A second student's number shows that the roster has the LMS's numbers.
    users = [copier, user("b", "Ann Ash", "900"), user("c", "张三", "002")]
    assert matches(*users, product="moodle") == {"a": ("001", None), "b": NEW, "c": ("002", None)}


def test_namesakes_are_told_apart_by_their_ids():
    roster = [Person("1", "Jane Doe"), Person("2", "Jane Doe")]
    users = [user("a", "Jane Doe", "2"), user("b", "Jane Doe", "1"), user("c", "Jane Doe", "3")]
    assert matches(*users[:2], roster=roster) == {"a": ("2", None), "b": ("1", None)}
    assert matches(users[2], roster=roster) == {"c": (None, NAME_ONLY)}


def test_someone_is_new_only_if_they_can_be_nobody_on_the_roster():
    ann = user("a", "Ann Ash", "001")
    with_number = user("b", "Eve", "900")
    without = user("c", "Flo")
    assert matches(without, with_number, ann) == {"a": ("001", None), "b": NEW, "c": (None, NO_ID)}
    assert matches(without, ann, roster=ROSTER[:1])["c"] == NEW
    assert matches(with_number, without, roster=[]) == {"b": NEW, "c": NEW}


def test_two_new_users_with_one_id_are_not_added():
    doubt = (None, "Someone else has their id too.")
    users = [user("a", "Eve", "x9"), user("b", "Flo", "X9")]
    assert matches(*users, roster=[]) == {"a": doubt, "b": doubt}


def test_a_dropped_student_is_not_added_again():
    assert matches(user("a", "Ann Ash", "001"), enrolment="dropped") == {"a": ("001", None)}
    assert matches(user("a", "Ann Ash"), enrolment="dropped") == {"a": ("001", NAME_ONLY)}


def test_an_lmss_serial_number_is_no_student_number():
    roster = [Person("17", "Ann Ash", aliases=(("canvasid", "17"),))]
    assert matches(user("a", "Eve", "17"), roster=roster) == {"a": (None, NO_ID)}


def test_only_students_are_matched():
    staff = user("a", "Ann Ash", "001", launched_as="staff")
    assert matches(staff, user("b", "张三", "002", listed_as="")) == {}


@pytest.mark.parametrize(
    ("roles", "role"),
    [
        (["Learner"], "student"),
        (["Instructor"], "staff"),
        ([f"{LIS}membership#Learner", f"{LIS}membership#Instructor"], "student"),
        ([f"{LIS}membership#Learner", f"{LIS}institution/person#Instructor"], "student"),
        ([f"{LIS}membership/Instructor#TeachingAssistant"], "staff"),
        ([f"{LIS}membership/Learner#Instructor"], "student"),
        ([f"{LIS}institution/person#Instructor", f"{LIS}system/person#Administrator"], ""),
        ([f"{LIS}institution/person#Learner", f"{LIS}membership#Mentor"], ""),
        ([], ""),
    ],
)
def test_only_roles_in_the_course_count(roles, role):
    assert role_in_course(roles) == role


def member(**fields):
    return msgspec.convert({"user_id": "4", "roles": ["Learner"]} | fields, Member)


def launch(**claims):
    """Return a launch with these claims. A name with no colon is one of LTI's own."""
    usual = {"message_type": "LtiResourceLinkRequest", "version": "1.3.0", "deployment_id": "1"}
    claims = usual | {"roles": [f"{LIS}membership#Learner"], "context": {"id": "2"}} | claims
    named = {name if ":" in name else CLAIM + name: value for name, value in claims.items()}
    return msgspec.convert(named | {"sub": "4", "name": "三 张", "email": None}, Launch)


def test_moodles_launch_and_list_describe_the_same_person():
    grades = {"scope": [f"{GRADE_SCOPE}lineitem"], "lineitems": "https://lms.example/c?type_id=1"}
    launched = launch(
        lis={"person_sourcedid": "2024s2", "course_section_sourcedid": ""},
        ext={"user_username": "s2", "lms": "moodle-2"},
        tool_platform={"product_family_code": "moodle", "version": "2024100705.01"},
        custom=[],
        **{"https://purl.imsglobal.org/spec/lti-ags/claim/endpoint": grades},
    )
    listed = member(
        given_name="三", family_name="张", lis_person_sourcedid="2024s2", ext_user_username="s2"
    )
    assert launched.person == listed.person == LmsPerson("4", "三 张", "2024s2", "s2")
    assert launched.custom_value("assignment") == ""
    assert launched.course.is_moodle
    assert launched.course.columns_url == grades["lineitems"]


@pytest.mark.parametrize("number", ["$Person.sourcedId", None, ""])
def test_canvas_without_a_student_number(number):
    launched = launch(
        lis={"person_sourcedid": number, "course_offering_sourcedid": None},
        context={"id": "2", "title": None},
        resource_link={"id": "7", "title": None, "description": None},
        custom={"assignment": None},
    )
    listed = member(name="三 张", email=None, lis_person_sourcedid=number)
    assert launched.person == listed.person == LmsPerson("4", "三 张")
    assert launched.person.best_id == "lms-4"
    assert (launched.course.title, launched.custom_value("assignment")) == ("2", "")


def test_inactive_members_and_canvass_test_student_have_no_role():
    assert member().role == "student"
    assert member(status="Inactive").role == ""
    assert member(roles=[f"{LIS}membership#Learner", TEST_USER]).role == ""


def test_a_name_is_one_short_line():
    assert member(name=" Ann\r\n\tAsh\x00\u202e").person.name == "Ann Ash"
    assert len(member(name="a" * 5000).person.name) == 200
