"""Work out which of a level's several files a student's file is, by its name and its code."""

import re
from enum import IntEnum
from pathlib import PurePosixPath

from grader.course.folders import Level
from grader.submission.regions_and_definitions import Outline


class Fit(IntEnum):
    """How surely a student's file is one of a level's. Higher is surer."""

    NONE = 0
    # It has another name, and defines what the stub defines.
    CODE = 1
    # Its name holds the stub's, as `1001-Ann_area (2).py` does.
    RENAMED = 2
    # It has the stub's name, outside the stub's folders.
    NAME = 3
    # Its path ends with the stub's path, which has a folder in it.
    PATH = 4


class LevelFiles:
    """The stubs of a level that has several files."""

    def __init__(self, level: Level) -> None:
        self.level = level
        self.stubs = {path: Outline(text) for path, text in level.stub_files.items()}
        # The paths of the files that students must write in. The others are given code.
        with_regions = [path for path, stub in self.stubs.items() if stub.regions]
        self.to_write = with_regions or list(self.stubs)

    def best_paths(self, name: str, outline: Outline | None) -> tuple[Fit, list[str]]:
        """Return how well a file fits, and the paths that it fits best. Several are unclear.

        `name` is the file's whole path. `outline` is None if the file cannot be read.
        """
        fits = {path: self._fit(path, name, outline) for path in self.stubs}
        best = max(fits.values())
        paths = [path for path in fits if best and fits[path] == best]
        if best == Fit.PATH:
            return best, [max(paths, key=len)]
        if outline and len(paths) > 1:
            same = [path for path in paths if outline.text == self.stubs[path].text]
            similar = [path for path in paths if self.shares_code(path, outline)]
            paths = same[:1] or similar or paths
        return best, paths

    def _fit(self, path: str, name: str, outline: Outline | None) -> Fit:
        if "/" in path and f"/{name}".lower().endswith(f"/{path}".lower()):
            return Fit.PATH
        if PurePosixPath(name).name.lower() == PurePosixPath(path).name.lower():
            return Fit.NAME
        if outline is None:
            return Fit.NONE

        shares_code = self.shares_code(path, outline)
        if has_name_of(path, name) and (shares_code or not self.stubs[path].definitions):
            return Fit.RENAMED
        return Fit.CODE if shares_code and path in self.to_write else Fit.NONE

    def shares_code(self, path: str, outline: Outline) -> bool:
        """Say whether a file defines something that one stub defines, and no other stub does."""
        names = set(self.stubs[path].definitions)
        for other_path, other in self.stubs.items():
            if other_path != path:
                names.difference_update(other.definitions)
        return not names.isdisjoint(outline.definitions)

    def likeness(self, path: str, outline: Outline) -> float:
        """Return the share of the words of a file and a stub that both have, from 0 to 1."""
        words = self.stubs[path].words
        return len(words & outline.words) / max(1, len(words | outline.words))


def has_name_of(path: str, name: str) -> bool:
    """Say whether a file's name holds a stub's name as a word. A test of that stub does not."""
    word = re.escape(PurePosixPath(path).stem.strip("_"))
    stem = PurePosixPath(name).stem
    is_a_test = re.search(rf"(?i)(?<![a-z])tests?_{word}|{word}_test", stem)
    return not is_a_test and bool(re.search(rf"(?i)(?<![a-z]){word}(?![a-z])", stem))
