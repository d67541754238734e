"""Recognise a level's name in what someone typed, or in the name of a file or folder."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import PurePosixPath

# Matches `level3` or `step 3` with the number in group 1, and `第三关` with it in group 2.
_ONE_LEVEL = re.compile(r"(?<![a-z])(?:level|step)[ _-]?(\d{1,3})(?!\d)|第\s*(\w{1,3}?)\s*关")
# Matches `level2-3`, `level2&3` or `第2、3关`. Group 1 is the first number, and group 2 the rest.
_SEVERAL_LEVELS = re.compile(
    r"(?i)(?:(?<![a-z])level|step|第)[ _-]?(\d\d?)((?: ?(?:[-~&+,、和]|and) ?[1-9]\d?)+)(?!\d)关?"
)
_CHINESE_NUMBERS = {numeral: str(n) for n, numeral in enumerate("一二三四五六七八九十", 1)}
_SEPARATORS = "-_ +."


def level_named(typed: str, levels: Collection[str]) -> str | None:
    """Return the one of `levels` that someone means by `level3`, `Level3`, `3` or `第3关`."""
    spellings = [_normalize_level_name(typed)]
    numbered = re.fullmatch(r"(?:level|step|第)?0*(\d+)关?", spellings[0])
    if numbered:
        spellings += [f"level{numbered[1]}", f"step{numbered[1]}"]

    for spelling in spellings:
        for level in levels:
            if _normalize_level_name(level) == spelling:
                return level
    return None


def level_in_path(path: str, levels: Collection[str]) -> str | None:
    """Return the level that a file, or else a folder above it, is named for.

    A numbered level is returned even if it is not one of `levels`.
    """
    file = PurePosixPath(unicodedata.normalize("NFKC", path).lower())
    for name in (file.stem, *reversed(file.parent.parts)):
        is_ambiguous = len(set(_ONE_LEVEL.findall(name))) > 1
        if is_ambiguous:
            return None

        match = _SEVERAL_LEVELS.search(name) or _ONE_LEVEL.search(name)
        if match:
            number = match[1] or _CHINESE_NUMBERS.get(match[2], match[2])
            return level_named(number, levels) or f"level{number}"

        for level, pattern in _word_patterns(levels).items():
            if re.search(pattern, name):
                return level
    return None


def extra_levels_in_path(path: str, levels: Collection[str]) -> list[str]:
    """Return the levels after the first in a name such as `level2&3.py` or `level2-4.py`."""
    match = _SEVERAL_LEVELS.search(unicodedata.normalize("NFKC", path))
    if not match:
        return []

    first = int(match[1])
    rest = match[2]
    numbers = [int(digits) for digits in re.findall(r"\d+", rest)]
    is_a_range = re.fullmatch(r" ?[-~] ?\d+", rest)
    if is_a_range:
        numbers = list(range(first, numbers[-1] + 1))

    found = [level_named(str(number), levels) for number in numbers if number > first]
    return [level for level in found if level]


def strip_level_names(name: str, levels: Collection[str]) -> str:
    """Return a file's or folder's name without the levels in it. What is left says whose it is."""
    rest = _SEVERAL_LEVELS.sub("", name)
    # If the whole name is like `level2-5`, the 5 may be the student's seat, so it is kept.
    is_clearly_a_list = re.search("[&、和,]", name)
    if rest.strip(_SEPARATORS) or is_clearly_a_list:
        name = rest

    for pattern in (f"(?i){_ONE_LEVEL.pattern}", *_word_patterns(levels).values()):
        name = re.sub(pattern, "", name)
    with_single_separators = re.sub(r"([-_ ])[-_ ]+", r"\1", name)
    return with_single_separators.strip(_SEPARATORS)


def _normalize_level_name(name: str) -> str:
    """Return a name in lower case, without spaces, underscores, hyphens or full-width forms."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).lower())


def _word_patterns(levels: Collection[str]) -> dict[str, str]:
    """Return, by level, a pattern that finds its name as a whole word. The longest is first."""
    names = [name for name in levels if not name.isdecimal()]
    names.sort(key=len, reverse=True)
    return {name: rf"(?i)(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])" for name in names}
