"""The packages that a course's requirements.txt lists."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from grader.errors import GraderError
from grader.files import decode_text
from grader.i18n import phrase

REQUIREMENTS = "requirements.txt"


class Libraries(NamedTuple):
    """What they are imported as, and each one's name with its installed version."""

    modules: tuple[str, ...] = ()
    versions: str = ""
    pytest_plugins: tuple[str, ...] = ()


def read_libraries(path: Path) -> Libraries:
    if not path.exists():
        return Libraries()
    from importlib import metadata

    from packaging.requirements import InvalidRequirement, Requirement

    modules, versions, lacking = set[str](), [], []
    plugins = []
    for number, line in enumerate(decode_text(path.read_bytes()).split("\n"), 1):
        if not (line := re.sub(r"(^|\s)(#|--|-[if]\b|\\$).*", "", line).strip()):
            continue
        try:
            wanted = Requirement(line)
        except InvalidRequirement:
            raise GraderError(
                phrase(
                    "{path}, line {line}: write one package on each line, as scikit-learn>=1.4.",
                    path=path,
                    line=number,
                )
            ) from None
        if wanted.marker and not wanted.marker.evaluate():
            continue
        found = next(iter(metadata.distributions(name=wanted.name)), None)
        if not found or not wanted.specifier.contains(version := found.version, prereleases=True):
            lacking.append(line)
            continue
        versions.append(f"{wanted.name} {version}")
        tops = re.findall(r"(?m)^([A-Za-z]\w*)(?:/__init__)?\.py,", found.read_text("RECORD") or "")
        modules.update(tops)
        plugins += [entry.module for entry in found.entry_points.select(group="pytest11")]
    if lacking:
        names = ", ".join(lacking)
        raise GraderError(
            phrase(
                "The course needs {names}, which this Python lacks. Install with:\n  "
                '"{python}" -m pip install -r "{path}"',
                names=names,
                python=sys.executable,
                path=path,
            )
        )
    return Libraries(tuple(sorted(modules - {"numpy"})), " ".join(versions), tuple(plugins))
