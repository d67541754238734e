"""Work out which level a file answers: from its name, and then from what it defines."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

from grader.course import Course, Level
from grader.declaration import Declaration
from grader.markers import Outline, loose

_NUMBERED = re.compile(r"(?<![a-z])(?:level|step)[ _-]?(\d{1,3})(?!\d)|第\s*(\w{1,3}?)\s*关")
_CHINESE_NUMBERS = {numeral: str(n) for n, numeral in enumerate("一二三四五六七八九十", 1)}
_ASSIGNMENT = re.compile(r"^[ \t]*([\w ,()\[\]]{1,200})(?::[^=\n]{1,80})?=(?!=)", re.MULTILINE)
_WORD = re.compile(r"\w+")


def level_in_name(course: Course, path: str) -> Level | str | None:
    """The level that a file, or else a folder above it, is named for; its number if unknown."""
    file = PurePosixPath(unicodedata.normalize("NFKC", path).lower())
    for part in (file.stem, *reversed(file.parent.parts)):
        if len(set(_NUMBERED.findall(part))) > 1:
            return None
        if match := _NUMBERED.search(part):
            number = match[1] or _CHINESE_NUMBERS.get(match[2], match[2])
            return course.find(number) or f"level{number}"
        for level in sorted(course.levels, key=lambda level: -len(level.name)):
            name = re.escape(level.name.lower())
            if not name.isdecimal() and re.search(rf"(?<![a-z0-9]){name}(?![a-z0-9])", part):
                return level
    return None


def defined_names(outline: Outline) -> set[str]:
    """Loosely spelled: the file's functions, classes, imports and top-level variables."""
    top = [ln for n, ln in enumerate(outline.lines, 1) if outline.owner(n) is None]
    targets = _ASSIGNMENT.findall("\n".join(top))
    imports = [line.partition(" import ")[2] for line in top if line.startswith("from ")]
    return set(map(loose, [*outline.definitions, *_WORD.findall(" ".join(targets + imports))]))


def supplied_by(course: Course, outline: Outline, name: str) -> Level | None:
    """The level whose stub came with this finished function, if the file grew from that stub."""
    code = outline.code_of(name)
    if not code or outline.regions_of(name):
        return None
    for level in course.levels:
        stub = level.stub
        if stub.definition(name) and not stub.regions_of(name):
            asked = [other for other in stub.definitions if stub.regions_of(other)]
            if stub.code_of(name) == code and all(map(outline.definition, asked)):
                return level
    return None


def levels_answered(outline: Outline, declarations: Iterable[Declaration]) -> list[Level]:
    """The levels that a file could answer, likeliest first. One made from a stub answers one."""
    defined, words = defined_names(outline), _words(outline)
    ranked = []
    for declared in declarations:
        level, stub_words = declared.level, _words(declared.level.stub)
        likeness = len(words & stub_words) / max(1, len(words | stub_words))
        needs = set(map(loose, declared.needs))
        own = [name for name in declared.needs if not _came_finished(level, outline, name)]
        if (needs <= defined and own) if needs else _kept_most_of(level.stub, outline):
            ranked.append((len(needs), likeness, frozenset(needs), level))
    ranked.sort(key=lambda entry: (-entry[0], -entry[1]))
    # Levels that ask for the same names are rivals: only the most alike is kept.
    best = {needs: level for _count, _likeness, needs, level in reversed(ranked)}
    levels = [level for *_rank, needs, level in ranked if best[needs] is level]
    return levels[:1] if outline.regions else levels


def _came_finished(level: Level, outline: Outline, name: str) -> bool:
    unmarked = outline.regions and outline.definition(name) and not outline.regions_of(name)
    given = any(
        o.stub.definition(name) and not o.stub.regions_of(name) for o in level.course.levels
    )
    return bool((unmarked and given) or supplied_by(level.course, outline, name))


def _words(outline: Outline) -> set[str]:
    return set(_WORD.findall(" ".join(line.split("#")[0] for line in outline.lines)))


def _kept_most_of(stub: Outline, outline: Outline) -> bool:
    """For a level that asks for no name, such as one graded on what it prints."""
    lines = {line.strip() for line in stub.lines if _WORD.search(line) and "***" not in line}
    lines.discard("pass")
    return 2 * len(lines & {line.strip() for line in outline.lines}) > len(lines)


def without_level(course: Course, name: str) -> str:
    """What is left of a file's or folder's name to say whose it is."""
    name = re.sub(f"(?i){_NUMBERED.pattern}", "", name)
    for level in course.levels:
        if not level.name.isdecimal():
            name = re.sub(rf"(?i)(?<![a-z0-9]){re.escape(level.name)}(?![a-z0-9])", "", name)
    return re.sub(r"([-_ ])[-_ ]+", r"\1", name).strip("-_ +.")
