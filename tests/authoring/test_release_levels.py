"""A release of some levels holds nothing of the others."""

import shutil

from ..support import run, tiny_course, write

ANSWER = "return 2 * n + 0 * len('a long answer')"


def course_with_later_levels(folder):
    """Level 2 is ready, and has an answer of its own. Level 3 has no solution yet."""
    course = tiny_course(folder)
    for part in ("levels", "reference"):
        shutil.copytree(course / part / "level1", course / part / "level2")
    shutil.copytree(course / "levels/level1", course / "levels/level3")
    solution = (course / "levels/level1/stub.py").read_text().replace("pass", ANSWER)
    return write(course, {"reference/level2/solution.py": solution})


def test_only_the_named_levels_are_released(tmp_path):
    course = course_with_later_levels(tmp_path / "course")
    done = run("release", tmp_path / "copy", "--level", "1", cwd=course)
    assert done.returncode == 0, done.stderr
    files = [path for path in (tmp_path / "copy").rglob("*") if path.is_file()]
    assert {path.parent.name for path in files} == {"level1"}
    assert "frozen.msgpack" in {path.name for path in files}


def test_the_answer_to_a_later_level_is_not_released_either(tmp_path):
    course = course_with_later_levels(tmp_path / "course")
    write(course, {"levels/level1/notes.txt": ANSWER})
    done = run("release", tmp_path / "copy", "--level", "1", cwd=course)
    assert "notes.txt holds the answer to level2" in done.stderr
    assert not (tmp_path / "copy").exists()
