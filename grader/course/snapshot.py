"""List the files that make up a course, to store a version of it or to send it to a cluster."""

from pathlib import Path

from grader.course.data_files import DataFiles
from grader.course.folders import Course, bundled_folder
from grader.course.requirements import REQUIREMENTS_FILE
from grader.files import files_in

# In a copy of a course, the folder for the teacher's own data files.
_REPLACEMENTS = "replacements"


def course_files(course: Course, data: DataFiles) -> dict[str, Path]:
    """Return the course's files, by the path that each has in a copy.

    Only the known parts of a course are listed, because its folder may hold a class's results too.
    """
    root = course.root
    folders = [root / "levels", course.reference_folder, root / "data"]
    for level in course.levels:
        folders += [level.folder, level.reference_folder]  # These may be links.
    paths = list(root.glob(REQUIREMENTS_FILE))

    # Beside the bundled course lie the grader's own templates and code.
    if root / "templates" != bundled_folder("templates"):
        folders.append(root / "templates")
        paths += root.glob("*.py")
    for folder in folders:
        paths += files_in(folder)

    files = {path.relative_to(root).as_posix(): path for path in paths}
    for name, path in data.replacement_paths.items():
        files[f"{_REPLACEMENTS}/{name}"] = path
    return files


def replacements_in(copy: Path) -> Path | None:
    """Return the folder of the teacher's own data files in a copy of a course, if it has any."""
    folder = copy / _REPLACEMENTS
    return folder if folder.exists() else None
