"""Launches from an LMS, and the roster and grades that go to and from it."""
