"""Work out which level a file answers: from its name, and then from what it defines."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from grader.submission.outline import Outline, normalize_name

_NUMBERED = re.compile(r"(?<![a-z])(?:level|step)[ _-]?(\d{1,3})(?!\d)|第\s*(\w{1,3}?)\s*关")
# `level2-3`, `level2&3`, `第2、3关`.
_SEVERAL = re.compile(
    r"(?i)(?:(?<![a-z])level|step|第)[ _-]?(\d\d?)((?: ?(?:[-~&+,、和]|and) ?[1-9]\d?)+)(?!\d)关?"
)
_CHINESE_NUMBERS = {numeral: str(n) for n, numeral in enumerate("一二三四五六七八九十", 1)}
_WORD = re.compile(r"\w+")
# Each level's stub, by the level's name.
Stubs = Mapping[str, Outline]


def level_named(typed: str, levels: Collection[str]) -> str | None:
    """The level that someone means by `level3`, `Level3`, `3` or `第3关`."""
    spellings = [_plain(typed)]
    if numbered := re.fullmatch(r"(?:level|step|第)?0*(\d+)关?", spellings[0]):
        spellings += [f"level{numbered[1]}", f"step{numbered[1]}"]
    return next((name for spelt in spellings for name in levels if _plain(name) == spelt), None)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).lower())


def _mentions(levels: Collection[str]) -> dict[str, str]:
    """A pattern for each level's name as a word of a file's name, the longest first."""
    names = sorted((name for name in levels if not name.isdecimal()), key=len, reverse=True)
    return {name: rf"(?i)(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])" for name in names}


def level_in_name(path: str, levels: Collection[str]) -> str | None:
    """The level that a file, or else a folder above it, is named for. The course may lack it."""
    file = PurePosixPath(unicodedata.normalize("NFKC", path).lower())
    for part in (file.stem, *reversed(file.parent.parts)):
        if len(set(_NUMBERED.findall(part))) > 1:
            return None
        if match := _SEVERAL.search(part) or _NUMBERED.search(part):
            number = match[1] or _CHINESE_NUMBERS.get(match[2], match[2])
            return level_named(number, levels) or f"level{number}"
        for level, pattern in _mentions(levels).items():
            if re.search(pattern, part):
                return level
    return None


def further_levels(path: str, levels: Collection[str]) -> list[str]:
    """Those after the first in a name such as `level2&3.py` or `level2-4.py`."""
    if not (match := _SEVERAL.search(unicodedata.normalize("NFKC", path))):
        return []
    first, listed = int(match[1]), list(map(int, re.findall(r"\d+", match[2])))
    numbers = range(first, listed[-1] + 1) if re.fullmatch(r" ?[-~] ?\d+", match[2]) else listed
    return [level for n in numbers if n > first and (level := level_named(str(n), levels))]


def without_level(name: str, levels: Collection[str]) -> str:
    """What is left of a file's or folder's name to say whose it is."""
    if _SEVERAL.sub("", name).strip("-_ +.") or re.search(
        "[&、和,]", name
    ):  # Else 5 may be a seat.
        name = _SEVERAL.sub("", name)
    for pattern in (f"(?i){_NUMBERED.pattern}", *_mentions(levels).values()):
        name = re.sub(pattern, "", name)
    return re.sub(r"([-_ ])[-_ ]+", r"\1", name).strip("-_ +.")


def supplied_by(outline: Outline, function: str, stubs: Stubs) -> str | None:
    """The level whose stub came with this finished function, if the file grew from that stub."""
    if not outline.code_of(function) or outline.regions_of(function):
        return None
    for level, stub in stubs.items():
        if stub.supplies(function) and outline.has_same_definition(stub, function):
            asked = [other for other in stub.definitions if stub.regions_of(other)]
            if all(map(outline.definition, asked)):
                return level
    return None


def levels_answered(outline: Outline, needs: Mapping[str, list[str]], stubs: Stubs) -> list[str]:
    """The levels that a file could answer, likeliest first. One made from a stub answers one.

    `needs` has the names that each level asks for.
    """

    def answers(level: str) -> bool:
        if not needs[level]:
            return _kept_most_of(stubs[level], outline)
        finished = (_came_finished(outline, name, stubs) for name in needs[level])
        return all(map(outline.defines, needs[level])) and not all(finished)

    def likeness(level: str) -> float:
        ours, theirs = outline.words, stubs[level].words
        return len(ours & theirs) / max(1, len(ours | theirs))

    most_alike = sorted(filter(answers, needs), key=likeness, reverse=True)
    # Levels that ask for the same names are rivals: only the most alike is kept.
    kept: dict[frozenset[str], str] = {}
    for level in most_alike:
        kept.setdefault(frozenset(map(normalize_name, needs[level])), level)
    levels = [kept[names] for names in sorted(kept, key=len, reverse=True)]
    return levels[:1] if outline.regions else levels


def _came_finished(outline: Outline, name: str, stubs: Stubs) -> bool:
    unmarked = outline.regions and outline.supplies(name)
    given = unmarked and any(stub.supplies(name) for stub in stubs.values())
    return bool(given or supplied_by(outline, name, stubs))


def _kept_most_of(stub: Outline, outline: Outline) -> bool:
    """For a level that asks for no name, such as one graded on what it prints."""
    lines = {line.strip() for line in stub.lines if _WORD.search(line) and "***" not in line}
    lines.discard("pass")
    return 2 * len(lines & {line.strip() for line in outline.lines}) > len(lines)
