import pytest

from .course import grading_on, write_course


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    return write_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="session")
def session_search(course, tmp_path_factory, clean_environment):
    with grading_on(course, tmp_path_factory.mktemp("answers")) as grade:
        yield grade


@pytest.fixture
def search(session_search, monkeypatch):
    monkeypatch.setenv("GRADER_DEBUG", "1")  # So that a fault in the search is not passed over.
    return session_search
