"""The errors that the grader reports in a line or two, with no traceback."""


class GraderError(Exception):
    """Grading could not be done: a usage error or a fault of ours, never a student's zero."""


class Unconfinable(GraderError):
    """This machine offers no way to confine students' code."""
