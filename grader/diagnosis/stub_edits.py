"""Find where a file differs from the stub, outside the regions that the student is to fill in."""

from grader.submission.regions_and_definitions import Outline
from grader.submission.tokens import logical_lines, with_depths


def first_edit_outside_regions(stub: Outline, outline: Outline) -> int | None:
    """Return the first line outside the regions whose code differs from the stub's."""
    if len(outline.markers) > len(stub.markers) and _is_stub_filled_in(stub, outline):
        return None  # The extra markers are the student's own comments, inside a region.

    if len(outline.regions) < len(stub.regions):  # Markers were deleted, which is no edit.
        actual = outline.code_outside_regions()
        expected = stub.code_outside_regions()
    else:
        actual = _skeleton(outline)
        expected = _skeleton(stub)

    for (line, code), (_stub_line, stub_code) in zip(actual, expected, strict=False):
        if code != stub_code:
            return line
    if len(actual) > len(expected):
        first_extra_line, _code = actual[len(expected)]
        return first_extra_line
    if len(actual) < len(expected):
        return len(outline.text.rstrip().split("\n"))
    return None


def _skeleton(file: Outline) -> list[tuple[int, str]]:
    """Return the numbered lines outside the regions, with an empty line for each region."""
    placeholders = [(region.first, "") for region in file.regions]
    return sorted(file.code_outside_regions() + placeholders)


def _is_stub_filled_in(stub: Outline, outline: Outline) -> bool:
    """Return whether the file is the stub, with anything at all between each pair of markers."""
    if not stub.regions:
        return False

    # The stub's fixed parts lie before, between and after its regions, and include the markers.
    starts = [1] + [region.last for region in stub.regions]
    ends = [region.first for region in stub.regions] + [stub.whole_span.last]
    parts = [_searchable_text(stub, first, last) for first, last in zip(starts, ends, strict=True)]
    text = _searchable_text(outline, *outline.whole_span)
    if not text.startswith(parts[0]) or not text.endswith(parts[-1]):
        return False

    position = len(parts[0])
    for part in parts[1:]:
        found = text.find(part, position)
        if found < 0:
            return False
        position = found + len(part)
    return _count_regions_marked_like(stub, outline) <= len(stub.regions)


def _searchable_text(file: Outline, first: int, last: int) -> str:
    """Return the code and markers of some lines, as a text in which only whole lines can match."""
    pieces = []
    for line in range(first, last + 1):
        code = file.compact_lines[line - 1]
        if code:
            pieces.append(f"\0{code}\n")
        elif line in file.markers:
            pieces.append(f"\0#{file.markers[line]}\n")
    return "".join(pieces)


def _count_regions_marked_like(stub: Outline, outline: Outline) -> int:
    """Count the file's regions whose two markers are spelled exactly as the stub's are."""
    stub_spellings = {stub.lines[line - 1].strip() for line in stub.markers}
    count = 0
    for begin, end in outline.regions:
        spellings = {outline.lines[begin - 1].strip(), outline.lines[end - 1].strip()}
        if spellings <= stub_spellings:
            count += 1
    return count


def spacing_edit_outside(stub: Outline, outline: Outline) -> int | None:
    """Return the first line outside the regions with another depth, or other spaces in a string.

    This is for a file in which `first_edit_outside_regions` finds nothing, since that ignores all
    spacing.
    """
    actual = _statements_outside(outline)
    expected = _statements_outside(stub)
    if len(actual) != len(expected):  # Markers were deleted, or a region has a syntax error.
        return None
    for line, stub_statement in zip(actual, expected.values(), strict=True):
        if actual[line] != stub_statement:
            return line
    return None


def _statements_outside(file: Outline) -> dict[int, tuple[int, tuple[str, ...]]]:
    """Return the depth and the tokens of each statement outside the regions, by its line.

    The tokens of a statement of several lines are left out, since it may go on into a region.
    """
    outside = {number for number, _code in file.code_outside_regions()}
    lines = (line for line in logical_lines(file.text) if line.number in outside)
    statements = {}
    for depth, line in with_depths(lines):
        code = "".join(line.tokens).partition("#")[0]
        is_one_line = "".join(code.split()) == file.compact_lines[line.number - 1]
        tokens = line.tokens if is_one_line else ()
        statements[line.number] = (depth, tokens)
    return statements
