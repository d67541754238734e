"""Build the zip that Gradescope makes an autograder from."""

import io
import json
import zipfile
from importlib.metadata import requires
from pathlib import Path
from secrets import randbits

from grader.api import Grader
from grader.authoring.check import require_working
from grader.authoring.release import contents, public_files
from grader.course.folders import Level, bundled
from grader.i18n import language
from grader.jobs.pool import Pool

_BUNDLED_FOLDERS = tuple(
    f"lib/grader/{name}/" for name in ("levels", "reference", "data", "templates")
)


def build(grader: Grader, levels: list[Level]) -> bytes:
    """It holds the solutions and the hidden cases' seed, and is for staff only."""
    with Pool(1) as pool:
        require_working(grader, levels, pool)
    engine = contents(Path(__file__).parents[1], "lib/grader")
    course = public_files(grader) | contents(grader.course.reference, "reference")
    needed = [line for line in requires("level-grader") or [] if "extra ==" not in line]
    if (extras := grader.course.root / "requirements.txt").exists():
        needed += extras.read_text("utf-8").splitlines()
    settings = {"seed": randbits(62), "levels": [lv.name for lv in levels], "lang": language.get()}
    scripts = {
        name: bundled("templates") / "gradescope" / name for name in ("setup.sh", "run_autograder")
    }
    files = {
        **{name: path.read_bytes() for name, path in scripts.items()},
        **{name: code for name, code in engine.items() if not name.startswith(_BUNDLED_FOLDERS)},
        **{f"course/{name}": content for name, content in course.items()},
        "requirements.txt": "\n".join([*needed, ""]).encode(),
        "settings.json": json.dumps(settings).encode(),
    }
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.create_system = 3  # Unix, so that the modes count even when built on Windows.
            member.external_attr = (0o100755 if name in scripts else 0o100644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()
