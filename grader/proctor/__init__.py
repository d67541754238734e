"""Running an author's tests outside the sandbox, on a stand-in for the student's module."""
