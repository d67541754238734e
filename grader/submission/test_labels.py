"""Read and write the comments that say at which cell of a notebook a test runs.

A comment survives the browser's editor and an export as a script, which a cell's metadata does not.
"""

import re
from collections.abc import Iterator

_LABEL = re.compile(r"(?m)^# test cell: *(\S.*?)[ \t]*$")
# The call with which otter's and okpy's notebooks run a test.
_CHECK_CALL = re.compile(r"""(?m)^(?:_ = )?\w+\.(?:check|grade)\(\s*(["'])([^"'\n]+)\1""")


def label_comment(name: str) -> str:
    """Return the comment that puts the tests of this name at a cell."""
    return f"# test cell: {name}"


def one_line(name: object) -> str:
    """Return a name as a label has it."""
    return " ".join(str(name).split())


def labels_in(text: str) -> Iterator[tuple[str, int]]:
    """Yield the name of each label in some code, and its position in the text."""
    for match in _LABEL.finditer(text):
        yield match[1], match.start()
    for match in _CHECK_CALL.finditer(text):
        file_name = match[2].rpartition("/")[2]
        yield one_line(file_name.removesuffix(".py")), match.start()


def with_test_labels(code: str, metadata: object) -> str:
    """Return a cell's code, with a label for each test that nbgrader or otter has put at it."""
    names: list[object] = []
    match metadata:
        case {"nbgrader": {"grade": True, "grade_id": name} as nbgrader}:
            if not nbgrader.get("solution"):
                names.append(name)
        case {"otter": {"tests": list(otter_names)}}:
            names += otter_names

    for comment in map(label_comment, map(one_line, names)):
        if comment not in code.split("\n"):
            code = f"{code.rstrip()}\n{comment}".lstrip("\n")
    return code
