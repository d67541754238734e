"""Fixtures for a class that is served beside the test LMS."""

from contextlib import ExitStack

import pytest

from .connected import StubServer, Tool
from .lms import Lms


@pytest.fixture(scope="package")
def running_lms():
    with Lms() as running:
        yield running


@pytest.fixture
def lms(running_lms):
    running_lms.reset()
    return running_lms


@pytest.fixture
def new_tool(lms, tmp_path):
    """Serves a class for this test alone. It has not registered the LMS yet."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Tool(tmp_path, lms, **options))


@pytest.fixture
def stub():
    with StubServer() as server:
        yield server
