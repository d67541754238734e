"""Test files in the styles that courses use, each with right, wrong and trick answers.

An exercise is a text file of sections: `## solution`, `## test`, `## file NAME`, and any number of
`## right LABEL`, `## wrong LABEL` and `## trick LABEL`. The answers are model-written.
"""

import re
from pathlib import Path
from typing import NamedTuple


class Exercise(NamedTuple):
    name: str
    solution: str
    # The test file, and what lies beside it.
    files: dict[str, str]
    # By heading, which begins with right, wrong or trick. The solution is the first.
    answers: dict[str, str]


def read_exercise(path):
    _nothing, *parts = re.split(r"(?m)^## (.*)\n", path.read_text("utf-8"))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    solution = sections.pop("solution")
    files = {"test_m.py": sections.pop("test")}
    for heading in [heading for heading in sections if heading.startswith("file ")]:
        files[heading.removeprefix("file ")] = sections.pop(heading)
    return Exercise(path.stem, solution, files, {"right solution": solution, **sections})


EXERCISES = [read_exercise(path) for path in sorted(Path(__file__).parent.glob("*.txt"))]
