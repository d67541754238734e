"""These tests serve the same small class as the server's tests."""

from ..server.conftest import serve  # noqa: F401 (It is a fixture.)
