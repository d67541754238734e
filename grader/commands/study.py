"""Reading the course."""

from argparse import Namespace

from grader.course import Course


def list_levels(options: Namespace) -> int:
    for level in Course(options.course).levels:
        print(f"{level.name:<9} {level.title}")
    return 0
