"""Start a course, and add a level to it from a working solution."""

import shutil
from pathlib import Path

from grader.api import Grader
from grader.authoring.level_draft import LevelDraft, LevelSources
from grader.course.folders import find_test_files
from grader.errors import GraderError, NeedsInside
from grader.files import write_atomic
from grader.i18n import phrase
from grader.logs import get_logger

logger = get_logger(__name__)


def start_course(root: Path) -> None:
    """Create the folders of a course, if they do not exist."""
    for name in ("levels", "reference", "data"):
        (root / name).mkdir(parents=True, exist_ok=True)


def add_level(root: Path, sources: LevelSources, name: str | None) -> list[Path]:
    """Write a new level into the course, and return the files that the author must fill in."""
    name = name or _first_free_name(root)
    if not name.isidentifier() or name.startswith("_"):
        raise GraderError(
            phrase("A level's name is a letter, then letters, digits or underscores.")
        )

    public_folder = root / "levels" / name
    private_folder = root / "reference" / name
    if public_folder.exists() or private_folder.exists():
        raise _overwrite_error(public_folder)

    draft = LevelDraft(sources, public_folder, private_folder, root / "data")
    files = draft.files()
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise _overwrite_error(path)

    start_course(root)
    for path, content in files.items():
        write_atomic(path, content)
    return draft.unfinished_files


def _first_free_name(root: Path) -> str:
    number = 1
    while (root / "levels" / f"level{number}").exists():
        number += 1
    return f"level{number}"


def _overwrite_error(path: Path) -> GraderError:
    return GraderError(phrase("{path} would be overwritten. Choose another name.", path=path))


def refuse_if_it_needs_inside(root: Path, name: str) -> None:
    """Delete a new level and raise GraderError, if its tests need the option `--inside`."""
    try:
        with Grader(root) as grader:
            level = grader.course.level(name)
            if find_test_files(level.folder) or find_test_files(level.reference_folder):
                _ = grader.prepare(level).suites  # This runs the tests on the solution.
    except NeedsInside as error:
        shutil.rmtree(root / "levels" / name)
        shutil.rmtree(root / "reference" / name)
        raise GraderError(
            phrase(
                "The level was not made. The solution passes {names} only when "
                "pytest runs beside its code, where a student's code could fool the "
                "test. To allow that, run this command again with `--inside`. The "
                "author's guide says what needs it, under Tests.",
                names=error.test_names,
            )
        ) from None
    except GraderError:
        # A new level is often unfinished. `grader check` reports its other problems.
        logger.debug("The new level %s does not work yet", name, exc_info=True)
