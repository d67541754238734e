"""Build the zip that Gradescope makes an autograder from."""

import io
import json
import zipfile
from importlib.metadata import requires
from pathlib import Path
from secrets import randbits

from grader.api import Grader
from grader.authoring.check import require_working
from grader.authoring.release import folder_contents, public_files
from grader.course.folders import Level, bundled_folder
from grader.i18n import language
from grader.jobs.pool import Pool

_BUNDLED_FOLDERS = tuple(
    f"lib/grader/{name}/" for name in ("levels", "reference", "data", "templates")
)
_SCRIPTS = ("setup.sh", "run_autograder")
_SEED_BITS = 62

# Values of the zip format. A Unix file mode goes in the upper 16 bits of a member's attributes.
_MADE_ON_UNIX = 3
_EXECUTABLE_FILE = 0o100755 << 16
_ORDINARY_FILE = 0o100644 << 16


def build_autograder_zip(grader: Grader, levels: list[Level]) -> bytes:
    """Return the zip. It is for staff only: it holds the solutions and the hidden cases' seed."""
    with Pool(1) as pool:
        require_working(grader, levels, pool)

    scripts_folder = bundled_folder("templates") / "gradescope"
    files = {name: (scripts_folder / name).read_bytes() for name in _SCRIPTS}
    files.update(_engine_files())
    files.update(_course_files(grader))
    files["requirements.txt"] = _requirements(grader.course.root).encode()

    settings = {
        "seed": randbits(_SEED_BITS),
        "levels": [level.name for level in levels],
        "lang": language.get(),
    }
    files["settings.json"] = json.dumps(settings).encode()
    return _as_zip(files)


def _engine_files() -> dict[str, bytes]:
    """Return the grader's own package, without the folders that are bundled with it."""
    files = folder_contents(Path(__file__).parents[1], "lib/grader")
    return {name: data for name, data in files.items() if not name.startswith(_BUNDLED_FOLDERS)}


def _course_files(grader: Grader) -> dict[str, bytes]:
    """Return the whole course, including reference/."""
    files = public_files(grader) | folder_contents(grader.course.reference_folder, "reference")
    return {f"course/{name}": content for name, content in files.items()}


def _requirements(course_root: Path) -> str:
    """Return a requirements.txt with the grader's own dependencies, and then the course's."""
    lines = [line for line in requires("level-grader") or [] if "extra ==" not in line]
    course_requirements = course_root / "requirements.txt"
    if course_requirements.exists():
        lines += course_requirements.read_text("utf-8").splitlines()
    return "".join(f"{line}\n" for line in lines)


def _as_zip(files: dict[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.create_system = _MADE_ON_UNIX  # So the modes count even when built on Windows.
            member.external_attr = _EXECUTABLE_FILE if name in _SCRIPTS else _ORDINARY_FILE
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()
