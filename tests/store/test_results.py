"""A result comes back from the store as it went in, and a class's charts take little space."""

from msgspec import msgpack

from grader.gradebook.people import Person
from grader.gradebook.records import Attempt, Summary
from grader.store.database import STORE_FILE, open_store
from grader.submission.reading import Submission
from grader.submission.source import Source

from ..lms.downloads import RIGHT_3


def test_a_chart_that_is_the_same_for_everyone_is_stored_once(grade, tmp_path):
    result = grade(3, RIGHT_3)
    assert len(msgpack.encode(result.pictures)) > 20_000
    count = 50
    with open_store(tmp_path, create=True):
        pass
    empty_size = (tmp_path / STORE_FILE).stat().st_size

    with open_store(tmp_path, create=False) as store:
        version = store.results.level_version("a level")
        for number in range(count):
            result.source = Source("level3.py", f"{RIGHT_3}# {number}\n")
            submission = Submission([result.source])
            encoded = msgpack.encode(result)
            store.attempts.add_files("level3", submission)
            store.results.save(
                version, submission.fingerprint, Summary.from_result(result), encoded
            )
            assert store.results.encoded(version, submission.fingerprint) == encoded
    assert (tmp_path / STORE_FILE).stat().st_size - empty_size < count * 3000


def test_a_file_that_comes_with_a_new_version_passes_nothing_under_the_old(tmp_path):
    submission = Submission([Source("level3.py", RIGHT_3)])
    with open_store(tmp_path, create=True) as store:
        version = store.results.level_version("the old version")
        store.attempts.add_files("level3", submission)
        store.results.save(version, submission.fingerprint, Summary(status="passed"), b"")
        students = [store.students.add(Person(name, name), "enrolled").id for name in "AB"]
        for student in students:
            attempt = Attempt("", "level3", "level3.py", "name", submission.fingerprint)
            store.attempts.add(attempt, student=student)
        store.students.record_passes("level3", version, last_attempt=1)
        assert list(map(store.students.levels_ever_passed, students)) == [{"level3"}, set()]
