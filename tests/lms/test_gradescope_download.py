"""Gradescope's metadata says whose each folder is, and when it was handed in."""

from grader.course.folders import Course
from grader.lms.open_download import open_download

from ..support import write


def test_a_time_that_cannot_be_read_is_not_taken_for_on_time(tmp_path):
    metadata = "submission_1:\n  :created_at: last Tuesday\n  :submitters:\n  - :name: Ann\n"
    write(tmp_path, {"submission_metadata.yml": metadata, "submission_1/level2.py": "x = 1"})
    (upload,) = open_download(tmp_path, Course(), set()).uploads
    assert (upload.time, upload.unreadable_time) == (None, "last Tuesday")
