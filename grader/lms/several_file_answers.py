"""Put together a student's answers to the levels that have several files."""

import posixpath
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.course.folders import Level
from grader.gradebook.ungraded_messages import file_not_graded
from grader.i18n import Wording, phrase
from grader.lms.match_level_files import Fit, LevelFiles, has_name_of
from grader.lms.student_files import BACKUP_WORD, StudentFile
from grader.submission.level_names import level_in_path


class Match(NamedTuple):
    """A student's file, matched to one of a level's files."""

    file: StudentFile
    stubs: LevelFiles
    # The level's paths that it may be. There are several only if that is unclear.
    paths: list[str]
    fit: Fit
    # The file, or a folder above it, is named for the level.
    is_named: bool

    @property
    def has_work(self) -> bool:
        """Whether the file differs from its stub, or cannot be read and so may do."""
        stub = self.stubs.stubs[self.paths[0]]
        return not self.file.source or not self.file.outline.is_untouched(stub)

    @property
    def clearly_belongs_to_level(self) -> bool:
        """Whether it shows more than a common name, such as `main.py`, that any work may have."""
        if self.is_named or self.fit == Fit.PATH:
            return True
        return any(self.stubs.shares_code(path, self.file.outline) for path in self.paths)

    @property
    def rank(self) -> tuple[object, ...]:
        """Of the files for one path that came at one time, the one of highest rank is graded."""
        return (
            self.has_work,
            not BACKUP_WORD.search(self.file.entry.path.replace(self.paths[0], "")),
            self.is_named and self.fit >= Fit.NAME,
            self.fit,
            self.file.upload.serial,
        )


@dataclass
class SeveralFiles:
    """The files that a student had handed in for one level, by one time."""

    stubs: LevelFiles
    # Every file that came at that time, and may be one of the level's.
    matches: list[Match]
    # The file that is graded for each of the level's paths.
    chosen: dict[str, Match] = field(default_factory=dict)
    # Why there can be no grade, if it is unclear which files are meant.
    problem: Wording = ""

    @property
    def level(self) -> Level:
        """The level that the files answer."""
        return self.stubs.level

    @property
    def first(self) -> StudentFile:
        """The file whose name and time the attempt has. It is late if any of the work is."""
        chosen = [match for match in self.chosen.values() if match in self.matches]
        return max(
            chosen or self.matches,
            key=lambda match: (match.has_work, match.file.upload.late, match.file.upload.serial),
        ).file

    def places_of(self, path: str) -> list[str]:
        """Return where a module of the student's own may be, given its path in the level."""
        places = []
        for own_path, match in self.chosen.items():
            folder = posixpath.dirname(match.file.entry.path)
            if match.fit == Fit.PATH:
                places.append(match.file.entry.path[: -len(own_path)] + path)
            elif posixpath.dirname(path) in ("", posixpath.dirname(own_path)):
                places.append(posixpath.join(folder, posixpath.basename(path)))
        return places

    def doubt_missing_files(self, unused: list[StudentFile]) -> None:
        """Give the answer a problem if a file that it lacks may be one of these.

        Otherwise the student did not change that file, and the stub stands in for it.
        """
        for path, stub in self.stubs.stubs.items():
            if path in self.chosen or self.problem:
                continue
            for file in unused:
                has_code = file.outline.definitions if stub.definitions else file.source
                is_unread = file.problem and file.may_hold_code
                may_be_work = path in self.stubs.to_write and (has_code or is_unread)
                if may_be_work or has_name_of(path, file.entry.path):
                    self.problem = phrase(
                        "{path} is missing, and {file} may be that file under another name",
                        path=path,
                        file=file.entry.path,
                    )
                    break


class SeveralFileFinder:
    """Finds the answers to a course's levels of several files, among one student's files.

    `answers_one_file_level` says whether a file's code answers a level that has one file.
    """

    def __init__(
        self,
        levels: list[Level],
        asked_levels: list[str],
        answers_one_file_level: Callable[[StudentFile], bool],
    ) -> None:
        self._level_names = [level.name for level in levels]
        self._all_stubs = [LevelFiles(level) for level in levels if level.stub_files]
        self._asked_levels = asked_levels
        self._answers_one_file_level = answers_one_file_level

    def find(self, files: list[StudentFile]) -> list[SeveralFiles]:
        """Return an answer for each level, and for each time at which some of its files came."""
        matches_by_level = defaultdict(list)
        for file in files:
            for match in self._matches_of(file):
                matches_by_level[match.stubs].append(match)

        answers: list[SeveralFiles] = []
        for stubs, matches in matches_by_level.items():
            is_the_only_level = self._asked_levels == [stubs.level.name]
            if not is_the_only_level and not _are_meant_for_level(matches):
                continue
            times: list[StudentFile] = []
            for match in matches:
                if not any(map(match.file.came_with, times)):
                    times.append(match.file)
            answers += [_answer_at(time, stubs, matches) for time in times]
        return answers

    def _matches_of(self, file: StudentFile) -> list[Match]:
        """Return the file's match in the level that it fits best, or in each of equal fit."""
        matches = [self._match(file, stubs) for stubs in self._all_stubs]
        ranked = [(self._level_rank(match), match) for match in matches if match]
        best = max((rank for rank, _match in ranked), default=None)
        return [match for rank, match in ranked if rank == best]

    def _level_rank(self, match: Match) -> tuple[bool, bool, Fit, float]:
        is_asked = match.stubs.level.name in self._asked_levels
        likeness = match.stubs.likeness(match.paths[0], match.file.outline)
        return match.is_named, is_asked and match.clearly_belongs_to_level, match.fit, likeness

    def _match(self, file: StudentFile, stubs: LevelFiles) -> Match | None:
        name = file.entry.path
        fit, paths = stubs.best_paths(name, file.outline if file.source else None)
        if not fit:
            return None

        # The stub's own path may hold the name of another level, and that says nothing.
        own_part = {Fit.PATH: paths[0], Fit.NAME: file.entry.name}.get(fit, "")
        named = level_in_path(name[: len(name) - len(own_part)] + "_", self._level_names)
        match = Match(file, stubs, paths, fit, is_named=named == stubs.level.name)
        if match.is_named or fit == Fit.PATH:
            return match
        if named in self._level_names and (fit < Fit.NAME or not match.clearly_belongs_to_level):
            return None
        if fit == Fit.CODE and self._answers_one_file_level(file):
            return None
        return match


def _are_meant_for_level(matches: list[Match]) -> bool:
    """Say whether these files are surely meant for their level."""
    to_write = {path for match in matches for path in match.paths if path in match.stubs.to_write}
    return len(to_write) > 1 or any(match.clearly_belongs_to_level for match in matches)


def _answer_at(time: StudentFile, stubs: LevelFiles, matches: list[Match]) -> SeveralFiles:
    """Return the answer that came with the file `time`. What it lacks may have come earlier."""
    answer = SeveralFiles(stubs, [match for match in matches if match.file.came_with(time)])
    earlier = [match for match in matches if time.came_after(match.file)]
    for path in stubs.stubs:
        candidates = [match for match in answer.matches if path in match.paths]
        older = [match for match in earlier if path in match.paths]
        if not candidates:
            candidates = [
                match
                for match in older
                if not any(one.file.came_after(match.file) for one in older)
            ]
        if candidates:
            best = max(candidates, key=lambda match: match.rank)
            answer.chosen[path] = best
            answer.problem = answer.problem or _doubt_about(best, path, candidates)
    return answer


def _doubt_about(best: Match, path: str, candidates: list[Match]) -> Wording:
    """Return why the best file for a path cannot be graded as that, or "" if it can."""
    name = best.file.entry.path
    if best.file.problem:
        return file_not_graded(name, best.file.problem)
    if len(best.paths) > 1:
        return phrase("{file} may be any of {paths}", file=name, paths=", ".join(best.paths))
    for rival in candidates:
        is_different = rival.file.outline.text != best.file.outline.text
        if rival.rank == best.rank and rival.has_work and is_different:
            return phrase(
                "both {file} and {other} may be {path}",
                file=name,
                other=rival.file.entry.path,
                path=path,
            )
    return ""
