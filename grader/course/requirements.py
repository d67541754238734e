"""Find the installed packages that a course's requirements.txt lists."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from grader.errors import GraderError
from grader.i18n import phrase
from grader.text_decoding import decode_text

if TYPE_CHECKING:
    from packaging.requirements import Requirement

REQUIREMENTS_FILE = "requirements.txt"
# The end of a line, from a comment, an option for pip, or a backslash that continues the line.
_IGNORED_END = r"(^|\s)(#|--|-[if]\b|\\$).*"
# A top-level module or package in a distribution's RECORD, which lists its files.
_TOP_LEVEL_MODULE = r"(?m)^([A-Za-z]\w*)(?:/__init__)?\.py,"


class Libraries(NamedTuple):
    """The packages that a course requires, as they are installed on this machine."""

    # The names that they are imported by, except for NumPy, which the sandbox always loads.
    modules: tuple[str, ...] = ()
    # Each package's name and installed version, in one text.
    versions: str = ""
    pytest_plugins: tuple[str, ...] = ()


def read_libraries(path: Path) -> Libraries:
    """Read a requirements.txt, if it exists. Raise if a package that it lists is not installed."""
    if not path.exists():
        return Libraries()
    from importlib import metadata

    modules: set[str] = set()
    versions = []
    plugins = []
    missing = []
    for line, requirement in _parse_requirements(path):
        installed = next(iter(metadata.distributions(name=requirement.name)), None)
        if installed is None:
            missing.append(line)
            continue
        version = installed.version
        if not requirement.specifier.contains(version, prereleases=True):
            missing.append(line)
            continue

        versions.append(f"{requirement.name} {version}")
        modules.update(re.findall(_TOP_LEVEL_MODULE, installed.read_text("RECORD") or ""))
        plugins += [entry.module for entry in installed.entry_points.select(group="pytest11")]

    if missing:
        raise _not_installed_error(missing, path)
    return Libraries(
        modules=tuple(sorted(modules - {"numpy"})),
        versions=" ".join(versions),
        pytest_plugins=tuple(plugins),
    )


def _parse_requirements(path: Path) -> Iterator[tuple[str, "Requirement"]]:
    """Yield each requirement that applies to this machine, as it is written and as it is parsed."""
    from packaging.requirements import InvalidRequirement, Requirement

    lines = decode_text(path.read_bytes()).split("\n")
    for number, whole_line in enumerate(lines, 1):
        line = re.sub(_IGNORED_END, "", whole_line).strip()
        if not line:
            continue
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            raise GraderError(
                phrase(
                    "{path}, line {line}: write one package on each line, for example "
                    "scikit-learn>=1.4.",
                    path=path,
                    line=number,
                )
            ) from None
        if not requirement.marker or requirement.marker.evaluate():
            yield line, requirement


def _not_installed_error(requirements: list[str], path: Path) -> GraderError:
    return GraderError(
        phrase(
            "The course needs {names}, which this Python does not have. To install what is "
            "missing, run:\n  "
            '"{python}" -m pip install -r "{path}"',
            names=", ".join(requirements),
            python=sys.executable,
            path=path,
        )
    )
