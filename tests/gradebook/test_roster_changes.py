"""An edited roster never gives one student's place to another."""

import pytest

from grader.errors import GraderError
from grader.gradebook.people import Person
from grader.gradebook.roster_changes import RosterRow, identify, updated_person
from grader.lms.roster import read_roster

from .records import student

ANN = student(1, "0001", "Ann Ash")
CAT = student(2, "0002", "Cat Cedar")


def person(id, name, **aliases):
    return Person(id=id, name=name, aliases=tuple(aliases.items()))


def identities(people, students=(ANN, CAT)):
    """The student that each person is, or None. The first is on line 2."""
    rows = [RosterRow(line, one) for line, one in enumerate(people, 2)]
    return identify(rows, students)


def refusal(people, students=(ANN, CAT)):
    with pytest.raises(GraderError) as raised:
        identities(people, students)
    return str(raised.value)


@pytest.mark.parametrize(
    ("people", "expected"),
    [
        ([CAT.person, ANN.person], [CAT, ANN]),
        ([person("0000", "Bob"), ANN.person, CAT.person], [None, ANN, CAT]),
        ([CAT.person], [CAT]),
        ([ANN.person, person("0003", "Bob")], [ANN, None]),
        ([ANN.person, person("0002", "Catherine Oak")], [ANN, CAT]),
        ([ANN.person, person("0009", "Cedar, Cat")], [ANN, CAT]),
        ([person("1", "Ann Ash"), person("2", "Cat Oak")], [ANN, CAT]),
        ([person("2", ""), person("", "Ann Ash")], [CAT, ANN]),
        ([person("0003", "Cat Cedar"), CAT.person], [None, CAT]),
    ],
    ids=[
        "sorted",
        "added",
        "dropped",
        "dropped and added",
        "renamed",
        "renumbered",
        "saved by Excel",
        "only an id or a name",
        "a namesake added",
    ],
)
def test_each_student_is_still_known(people, expected):
    assert identities(people) == expected


@pytest.mark.parametrize(
    "people",
    [
        [person("0002", "Bob"), person("0003", "Cat Cedar")],
        [person("0001", "Cat Cedar"), person("0002", "Ann Ash")],
        [person("0008", "Cat Cedar"), person("0009", "Cat Cedar")],
    ],
    ids=["an id passes on", "ids are swapped", "two namesakes"],
)
def test_an_ambiguous_roster_is_refused_and_its_rows_are_named(people):
    message = refusal(people)
    assert f"line 2, “{people[0].label}”" in message
    assert f"line 3, “{people[1].label}”" in message
    assert "previous_id" in message


def test_a_previous_id_settles_it_and_may_stay_in_the_roster():
    people = [person("0002", "Bob", previousid="new"), person("0003", "Cat Cedar", previousid="2")]
    assert identities(people) == [None, CAT]
    after = [student(3, "0002", "Bob"), student(2, "0003", "Cat Cedar")]
    assert identities(people, after) == after
    assert updated_person(CAT.person, people[1]) == after[1].person


@pytest.mark.parametrize("previous_id", ["0007", "0001"], ids=["nobody's", "on another line"])
def test_a_wrong_previous_id_is_refused(previous_id):
    assert "Line 3" in refusal([ANN.person, person("0003", "Bob", previousid=previous_id)])


def test_a_dropped_student_can_come_back_and_nobody_inherits_their_place():
    dropped = student(2, "0002", "Cat Cedar", "dropped")
    assert identities([CAT.person], [dropped]) == [dropped]
    assert "0002 Cat Cedar" in refusal([person("0002", "Bob")], [dropped])


def test_ids_that_differ_only_in_zeros_can_be_two_students():
    students = [student(1, "01", ""), student(2, "1", "")]
    assert identities([person("1", ""), person("01", "")], students) == students[::-1]


def test_namesakes_with_no_ids_keep_their_order():
    students = [student(1, "", "Li Wei", group="A"), student(2, "", "Li Wei", group="B")]
    assert identities([one.person for one in students], students) == students


def test_an_email_follows_a_student_through_a_new_id_and_name():
    cat = student(2, "2", "Cat", email="cat@example.org")
    people = [
        person("2", "Bob", email="bob@example.org"),
        person("3", "Kit", email="cat@example.org"),
    ]
    assert identities(people, [cat]) == [None, cat]


@pytest.mark.parametrize("header", ["email", "emailaddress", "邮箱"])
def test_emails_tell_namesakes_apart_when_moodle_numbers_them_anew(header):
    first = student(1, "2", "Jane Doe", emailaddress="first@example.org")
    second = student(2, "5", "Jane Doe", emailaddress="second@example.org")
    people = [
        person("2", "Jane Doe", **{header: "second@example.org"}),
        person("17", "Jane Doe", **{header: "first@example.org"}),
    ]
    assert identities(people, [first, second]) == [second, first]


def test_an_email_that_two_rows_share_identifies_neither():
    cat = student(2, "2", "Cat", email="office@example.org")
    bob = person("1", "Bob", email="office@example.org")
    renumbered = person("3", "Cat", email="office@example.org")
    assert identities([bob, renumbered], [cat]) == [None, cat]


def test_a_new_email_alone_changes_nobody():
    cat = student(2, "2", "Cat", email="cat@example.org")
    assert identities([person("2", "Cat", email="cat@example.com")], [cat]) == [cat]


def test_a_new_id_with_a_new_email_is_asked_about_rather_than_losing_the_marks():
    cat = student(2, "2", "Cat", email="2@example.org")
    assert "line 2" in refusal([person("3", "Cat", email="3@example.org")], [cat])


@pytest.mark.parametrize(("id", "without_zeros"), [("0002", "2"), ("0000", "0")])
def test_the_zeros_that_excel_drops_are_kept(id, without_zeros):
    before = person(id, "Cat", studentid=id)
    assert updated_person(before, person(without_zeros, "Cat", studentid=without_zeros)) == before


def test_a_name_that_excel_has_lost_renames_nobody(tmp_path):
    assert updated_person(person("01", "张玥"), person("01", "张?")).name == "张玥"
    (tmp_path / "roster.csv").write_text("student_id,name\n01,??\n")
    with pytest.raises(GraderError, match=r"line 2.*Excel"):
        read_roster(tmp_path / "roster.csv")
