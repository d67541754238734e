"""A level's several files, and an earlier answer, are found however they are handed in."""

import json
from datetime import datetime

import pytest

from grader import Grader
from grader.authoring import gradescope_runner
from grader.gradebook.people import Person
from grader.lms.archives import folder_entries
from grader.lms.assign_files_to_levels import FileAssigner
from grader.lms.download_records import Upload
from grader.similarity.sketch_jobs import _own_code

from ..several_files import AREA, HALF, QUARTER, RIGHT, STUBS, TOOLS, several_files_course, under
from ..support import write
from .downloads import zipped

NOBODY = Person("", "")
OTHER_TOOLS = TOOLS.replace("2 * n", "n + n")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    with Grader(several_files_course(tmp_path_factory.mktemp("course"))) as grader:
        yield grader


@pytest.fixture
def hand_in(course, tmp_path):
    """Returns the attempts at a level with their files. A folder such as `day3` dates its files."""

    def read(files, level="pkg", asked=()):
        uploads = []
        for entry in folder_entries(write(tmp_path, files), set()):
            day = entry.path.startswith("day") and datetime(2026, 3, int(entry.path[3]))
            uploads.append(Upload(NOBODY, entry, time=day or None))
        read.student, work = FileAssigner(course, list(asked)).read_student(NOBODY, uploads)
        return [
            (
                attempt,
                {one.imported_as or one.file: one.text for one in code.sources} if code else {},
            )
            for attempt, code in work
            if attempt.level == level
        ]

    return read


@pytest.mark.parametrize("asked", [[], ["pkg"], ["one", "pkg"]])
@pytest.mark.parametrize(
    "files",
    [
        {"7.zip": zipped(under("pkg", RIGHT))},
        {"7.zip": zipped(under("my homework/final", RIGHT))},
        {"area.py": AREA, "tools.py": TOOLS},
        {"Ann_area (1).py": AREA, "Ann_tools-2.py": TOOLS},
        {"area.py": AREA, "mine.py": TOOLS},
        under("pkg", RIGHT) | under("backups/pkg.1", {"shapes/tools.py": OTHER_TOOLS}),
    ],
)
def test_each_way_of_handing_in(hand_in, files, asked):
    [(attempt, sources)] = hand_in(files, asked=asked)
    assert (sources["shapes/area.py"], sources["shapes/tools.py"]) == (AREA, TOOLS)
    assert attempt.is_deliberate and not attempt.problem
    assert all("backups" in path for path in hand_in.student.left_out)


def test_only_the_changed_file_and_a_module_of_ones_own(hand_in):
    tools = "from .extra import two\n" + TOOLS
    [(attempt, sources)] = hand_in({"tools.py": tools, "extra.py": "def two(): pass"})
    assert not attempt.problem and not attempt.is_untouched_stub
    assert sources["shapes/area.py"] == STUBS["shapes/area.py"]
    assert "shapes/extra.py" in sources


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"area.py": AREA, "b.py": "def twice(n): pass"}, "b.py"),
        ({"area.py": AREA, "tools.txt": TOOLS}, "tools.txt"),
        ({"area.py": AREA, "a/tools.py": TOOLS, "b/tools.py": OTHER_TOOLS}, "b/tools.py"),
        ({"pkg.py": AREA + TOOLS}, "pkg.py"),
        ({"pkg.py": "print(1)"}, "pkg.py"),
        ({"shapes/area.py": AREA, "shapes/tools.py": b"\x89PNG\0\0\xff\0\1"}, "tools.py"),
    ],
)
def test_what_is_unclear_has_no_number(hand_in, files, named):
    [(attempt, _sources)] = hand_in(files)
    assert named in str(attempt.problem)


def test_a_later_upload_adds_to_an_earlier_one_and_not_the_other_way(hand_in):
    (_first, early), (_second, late) = hand_in({"day1/area.py": AREA, "day2/tools.py": TOOLS})
    assert "shapes/tools.py" not in early
    assert late == {"shapes/area.py": AREA, "shapes/tools.py": TOOLS}


@pytest.mark.parametrize("name", ["one.py", "halves.py", "week/Ann_first.py"])
@pytest.mark.parametrize("asked", [[], ["two"]])
def test_an_earlier_answer_under_any_name(hand_in, name, asked):
    [(attempt, sources)] = hand_in({"two.py": QUARTER, name: HALF}, "two", asked)
    assert sources["halves.py"] == HALF
    assert not attempt.problem and not hand_in.student.left_out


def test_an_earlier_answer_is_not_compared_again(course, tmp_path):
    level = course.course.level("two")
    submission = course.read(write(tmp_path, {"two.py": QUARTER, "one.py": HALF}) / "two.py", level)
    assert _own_code(level, submission.sources).strip() == QUARTER.strip()


def test_gradescope_says_what_is_missing_and_leaves_questions_out(course, tmp_path):
    write(tmp_path, {"area.py": AREA, "tools.py": TOOLS, "two.py": QUARTER})
    report = gradescope_runner._grade_folder(course, ["one", "pkg", "two"], tmp_path)
    assert report["score"] == 100
    assert report["tests"][0]["max_score"] == 25
    assert "your answer to one" in report["tests"][-1]["output"]

    write(tmp_path, {"one.py": HALF})
    report = gradescope_runner._grade_folder(course, ["one", "two"], tmp_path)
    assert report["score"] == 125 and "failed" not in json.dumps(report)
