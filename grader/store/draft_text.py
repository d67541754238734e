"""Keep the files of a level as one text, so that a draft has one version and one hash.

Each file follows a heading line with its path. A line of a file that looks like a heading gets one
more `#`, so every set of files comes back exactly. `templates/web/tabs.js` has the same rules.
"""

import re
from collections.abc import Mapping

from grader.course.folders import Level
from grader.submission.notebook_as_text import notebook_to_text

_HEADING = "# %% [file] "
_LIKE_A_HEADING = re.compile(r"#+ %% \[file\] ")


def join_files(files: Mapping[str, str]) -> str:
    """Return one text that holds these files, which are given by their paths."""
    lines = []
    for path, text in files.items():
        lines.append(_HEADING + path)
        for line in text.split("\n"):
            lines.append("#" + line if _LIKE_A_HEADING.match(line) else line)
    return "\n".join(lines)


def split_files(level: Level, text: str) -> dict[str, str]:
    """Return the files in a draft by their paths. The stub stands in for any that it lacks.

    What comes before the first heading is the main file's: the level may once have had one file.
    """
    lines_by_path: dict[str, list[str]] = {}
    path = level.main_path
    for line in text.split("\n"):
        if line.startswith(_HEADING):
            path = line.removeprefix(_HEADING)
            lines_by_path.setdefault(path, [])
        else:
            own_line = line[1:] if _LIKE_A_HEADING.match(line) else line
            lines_by_path.setdefault(path, []).append(own_line)
    return level.stub_files | {path: "\n".join(lines) for path, lines in lines_by_path.items()}


def stub_editor_text(level: Level) -> str:
    """Return the text that the editor shows for the level's stub."""
    if level.stub_files:
        return join_files(level.stub_files)
    text = level.read_file(f"stub{level.suffix}")
    return text if level.suffix == ".py" else notebook_to_text(text)
