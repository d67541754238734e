"""Find an exam's files in `data/`, where the students' code at any other level can read them."""

from functools import lru_cache

from grader.course.folders import Course, Level
from grader.files import files_in

_TEXT_SUFFIXES = (".py", ".ipynb", ".md")


@lru_cache(20)
def data_only_for(course: Course, levels: tuple[str, ...]) -> list[str]:
    """Return the files in `data/` that these levels name, and that no other level does."""
    inside = " ".join(_text_of(level) for level in course.levels if level.name in levels)
    outside = " ".join(_text_of(level) for level in course.levels if level.name not in levels)
    return [
        path.relative_to(course.root).as_posix()
        for path in files_in(course.root / "data")
        if path.name in inside and path.name not in outside
    ]


def _text_of(level: Level) -> str:
    paths = [*files_in(level.folder), *files_in(level.reference_folder)]
    return " ".join(
        path.read_text("utf-8", errors="replace") for path in paths if path.suffix in _TEXT_SUFFIXES
    )
