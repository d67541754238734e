"""Work out which level a file answers from what it defines."""

import re
from collections.abc import Mapping

from grader.submission.regions_and_definitions import Outline, normalize_name
from grader.submission.source import Source

_MIN_PROSE_LINES = 2
_WORD = re.compile(r"\w+")
# Each level's stub, by the level's name.
Stubs = Mapping[str, Outline]


def levels_answered(
    outline: Outline, required_names: Mapping[str, list[str]], stubs: Stubs
) -> list[str]:
    """Return the levels that a file could answer, the likeliest first.

    `required_names` has the names that each level asks for. A file that has regions was made from a
    stub, and answers only one level.
    """
    candidates = []
    for level, names in required_names.items():
        if _could_answer(outline, level, names, stubs):
            candidates.append(level)
    candidates.sort(key=lambda level: _similarity(outline, stubs[level]), reverse=True)

    # Of the levels that ask for the same names, only the one with the most similar stub is kept.
    levels_by_names: dict[frozenset[str], str] = {}
    for level in candidates:
        levels_by_names.setdefault(frozenset(map(normalize_name, required_names[level])), level)

    # A level that asks for more names is likelier.
    levels = [levels_by_names[names] for names in sorted(levels_by_names, key=len, reverse=True)]
    return levels[:1] if outline.regions else levels


def level_of_notebook(source: Source, stubs: Mapping[str, Source]) -> str | None:
    """Return the level whose stub's text cells a notebook has kept most of, if there is one.

    This finds the level of a notebook that defines no function, or has only written answers.
    """
    own_lines = _prose_lines(source)
    shares = {}
    for level, stub in stubs.items():
        stub_lines = _prose_lines(stub)
        kept_count = len(stub_lines & own_lines)
        if kept_count >= _MIN_PROSE_LINES and 2 * kept_count > len(stub_lines):
            shares[level] = kept_count / len(stub_lines | own_lines)
    best = [level for level, share in shares.items() if share == max(shares.values())]
    return best[0] if len(best) == 1 else None


def _prose_lines(source: Source) -> set[str]:
    lines = "\n".join(source.prose.values()).split("\n")
    return {line.strip() for line in lines if _WORD.search(line)}


def level_that_supplied(outline: Outline, function: str, stubs: Stubs) -> str | None:
    """Return the level whose stub has this function finished, if the file was made from it."""
    if not outline.code_of(function) or outline.regions_of(function):
        return None
    for level, stub in stubs.items():
        if stub.supplies(function) and outline.has_same_definition(stub, function):
            asked_for = [name for name in stub.definitions if stub.regions_of(name)]
            if all(outline.definition_span(name) for name in asked_for):
                return level
    return None


def _could_answer(outline: Outline, level: str, names: list[str], stubs: Stubs) -> bool:
    """Return whether the file defines all of a level's `names`, and the student wrote any."""
    if not names:  # For example, the level is graded on what the file prints.
        return _keeps_most_of_stub(outline, stubs[level])
    if not all(outline.defines(name) for name in names):
        return False
    return not all(_came_finished(outline, name, stubs) for name in names)


def _similarity(outline: Outline, stub: Outline) -> float:
    """Return the share of the two files' words that both have, from 0 to 1."""
    common = outline.words & stub.words
    total = outline.words | stub.words
    return len(common) / max(1, len(total))


def _came_finished(outline: Outline, name: str, stubs: Stubs) -> bool:
    """Return whether a definition came finished with a stub, and so is not the student's work."""
    is_outside_regions = outline.regions and outline.supplies(name)
    if is_outside_regions and any(stub.supplies(name) for stub in stubs.values()):
        return True
    return bool(level_that_supplied(outline, name, stubs))


def _keeps_most_of_stub(outline: Outline, stub: Outline) -> bool:
    """Return whether the file has more than half of the stub's lines, markers and `pass` aside."""
    stub_lines = {line.strip() for line in stub.lines if _WORD.search(line) and "***" not in line}
    stub_lines.discard("pass")
    kept_lines = stub_lines & {line.strip() for line in outline.lines}
    return 2 * len(kept_lines) > len(stub_lines)
