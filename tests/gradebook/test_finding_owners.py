"""Whose a download's work is, and who is put in doubt when that is unclear."""

import pytest
from msgspec.structs import replace

from grader.gradebook.assign_work_to_students import find_owners
from grader.gradebook.people import Person
from grader.gradebook.records import Attempt, Submitter
from grader.gradebook.roster_changes import updated_person

from .records import student

ANN = student(1, "01", "Ann Ash")
BOB = student(2, "02", "Bob Birch")
CAT = student(3, "03", "Cat Cedar")


def outcome(people, students=(ANN, BOB, CAT), known=()):
    """Each person's owners, and the ids of the students in doubt. `known` are the first owners."""
    submitters = [Submitter(person) for person in people]
    keys = [submitter.key for submitter in submitters]
    levels = {key: {"level1": Attempt(key, "level1", "level1.py", "name")} for key in keys}
    found = find_owners(1, submitters, students, dict(zip(keys, known, strict=False)), levels)
    return [found.owners[key] for key in keys], {id for id in found.doubts if found.doubts[id]}


@pytest.mark.parametrize(
    "person",
    [Person("02", "Bob Birch"), Person("2", "2"), Person("4821", "birchbob", lms="Canvas")],
)
def test_work_is_matched_by_id_or_by_name(person):
    assert outcome([person]) == ([[BOB.id]], set())


def test_a_stranger_puts_nobody_in_doubt():
    assert outcome([Person("99", "Zhao Lei")]) == ([[]], set())


def test_one_students_id_with_anothers_name_puts_just_those_two_in_doubt():
    assert outcome([Person("01", "Bob Birch")]) == ([[]], {ANN.id, BOB.id})


def test_a_name_that_two_students_have_puts_just_those_two_in_doubt():
    students = [ANN, BOB, student(4, "04", "Bob Birch")]
    assert outcome([Person("Bob Birch", "Bob Birch")], students) == ([[]], {BOB.id, 4})


def test_work_stays_with_its_student_when_their_id_passes_to_another():
    students = [student(3, "04", "Cat Cedar"), student(4, "03", "Dan Elm")]
    assert outcome([Person("03", "03")], students, known=[[3]]) == ([[3]], set())


def test_work_stays_with_its_student_when_a_namesake_is_added():
    students = [BOB, student(4, "04", "Bob Birch")]
    person = Person("701", "Bob Birch", lms="Moodle")
    assert outcome([person], students, known=[[BOB.id]]) == ([[BOB.id]], set())


@pytest.mark.parametrize("known", [[], [[4]]], ids=["new work", "earlier work"])
def test_a_dropped_student_keeps_their_work_and_puts_no_absent_classmate_in_doubt(known):
    students = [ANN, student(4, "04", "Ann Nash", "dropped")]
    assert outcome([Person("04", "Ann Nash")], students, known) == ([[4]], set())


def test_a_dropped_namesake_puts_nobody_in_doubt():
    students = [student(4, "04", "Bob Birch", "dropped"), BOB]
    assert outcome([Person("701", "Bob Birch", lms="Moodle")], students) == ([[BOB.id]], set())


def test_renaming_a_student_puts_no_absent_classmate_in_doubt():
    renamed = replace(ANN, person=updated_person(ANN.person, Person("01", "Ann Oak")))
    person = Person("4821", "ashann", lms="Canvas")
    assert outcome([person], [renamed, BOB], known=[[ANN.id]]) == ([[ANN.id]], set())


def test_a_groups_work_is_each_members_and_stays_so_when_they_regroup():
    def students(*groups):
        return [student(n, f"0{n}", f"Student {n}", group=one) for n, one in enumerate(groups, 1)]

    team = Person("7", "Red", lms="Moodle")
    assert outcome([team], students("Red", "Red", "Blue")) == ([[1, 2]], set())
    assert outcome([team], students("Red", "Blue", "Red"), known=[[1, 2]])[0] == [[1, 2]]


def test_an_anonymous_download_gives_nobody_a_zero():
    assert outcome([Person("42xYz", "", lms="Canvas")]) == ([[]], {ANN.id, BOB.id, CAT.id})


@pytest.mark.parametrize("known", [[], [[BOB.id]]], ids=["roster last", "roster first"])
@pytest.mark.parametrize(
    "later",
    [
        Person("4821", "birchbob", lms="Canvas", id_is_verified=True),
        Person("701", "Bob Birch", lms="Moodle"),
        Person("bbirch", "Bob Birch", id_is_verified=True),
        Person("02", ""),
    ],
)
def test_a_download_of_another_kind_does_not_weaken_a_match(later, known):
    people = [Person("02", "Bob Birch"), later]
    assert outcome(people, known=known) == ([[BOB.id], [BOB.id]], set())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (Person("701", "Bob Birch", lms="Moodle"), Person("702", "Bob Birch", lms="Moodle")),
        (Person("02", "Bob Birch"), Person("09", "Bob Birch")),
        (Person("02", "Bob Birch"), Person("02", "Zhao Lei")),
    ],
)
def test_a_second_submitter_of_the_same_kind_puts_just_that_student_in_doubt(first, second):
    assert outcome([first, second], known=[[BOB.id]]) == ([[BOB.id], []], {BOB.id})


def test_two_namesakes_in_a_later_download_stay_uncertain():
    later = [Person(number, "Bob Birch", lms="Moodle") for number in ("701", "702")]
    people = [Person("02", "Bob Birch"), *later]
    assert outcome(people, known=[[BOB.id]]) == ([[BOB.id], [], []], {BOB.id})
