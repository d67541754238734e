"""Put our begin and end markers in an author's solution, check them, and derive the stub."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from grader.authoring.importers.other_formats import syntax_error
from grader.course.folders import read_code_source
from grader.errors import GraderError
from grader.i18n import Phrase, Wording, phrase
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source
from grader.submission.tokens import indent_of

BEGIN = "# *** begin ***"
END = "# *** end ***"
# How other tools and courses mark an answer. Without its partner, one of these is an error.
_OTHER_BEGIN = re.compile(
    r"(?i)\s*#[#*\s=-]*(BEGIN[ _](SOLUTION|YOUR[ _]CODE|PROBLEM \w+[#*\s]*$)"
    r"|START (OF )?(YOUR )?CODE|(YOUR )?CODE (STARTS|BEGINS) HERE|START SOLUTION)"
)
_OTHER_END = re.compile(
    r"(?i)\s*#[#*\s=-]*(END[ _](SOLUTION|YOUR[ _]CODE|PROBLEM \w+[#*\s]*$)|END (OF )?(YOUR )?CODE"
    r"|(YOUR )?CODE ENDS HERE)"
)
_CODE_HERE = re.compile(r"(?i)\s*#[#*\s=-]*YOUR CODE HERE")
# One of otter's answers of a single line.
_ANSWER_LINE = re.compile(r"(?P<indent>\s*)(?P<code>.*?)\s*# ?SOLUTION\b(?P<bare> NO PROMPT)?.*")
_ASSIGNMENT_START = re.compile(r"""[\w.]+(\[[\w"' ]*\])*(, *[\w.]+)* *=(?!=)""")


class SolutionAndStub(NamedTuple):
    """The code of a solution with our markers, and the code of its stub."""

    solution: str
    stub: str


@dataclass
class _Answer:
    """A region: its markers, its lines in the solution, and those that the stub shows instead."""

    begin: str
    end: str
    lines: list[str] = field(default_factory=list)
    prompt: list[str] = field(default_factory=list)
    # Whether the lines and the prompt that follow at once belong to it too.
    may_go_on: bool = False

    @classmethod
    def at(cls, line: str) -> "_Answer":
        indent = indent_of(line)
        return cls(indent + BEGIN, indent + END)


def without_blocks(text: str, word: str, replacement: str = "") -> str:
    """Return a text without the lines from each `BEGIN word` to its `END word`.

    Raise if one is not closed, because what follows may be a secret.
    """
    lines = []
    is_inside = False
    for line in text.split("\n"):
        if f"BEGIN {word}" in line:
            if is_inside:
                raise _unclosed_error(line)
            is_inside = True
            opening = line
            lines += [replacement] if replacement else []
        elif f"END {word}" in line:
            if not is_inside:
                raise _unclosed_error(line)
            is_inside = False
        elif not is_inside:
            lines.append(line)
    if is_inside:
        raise _unclosed_error(opening)
    return "\n".join(lines)


class UnpairedMarker(GraderError):
    """A marker in an author's code has no partner. `line` is the marker's text."""

    def __init__(self, reason: Phrase, line: str = "") -> None:
        super().__init__(reason)
        self.line = line


def _unclosed_error(line: str) -> GraderError:
    return UnpairedMarker(
        phrase("The marker `{line}` has no matching begin or end marker.", line=line.strip()), line
    )


@contextmanager
def naming_place(path: Path, cells: Sequence[str] = ()) -> Iterator[None]:
    """Add the file to an error about a marker, and the cell if the file is a notebook."""
    try:
        yield
    except UnpairedMarker as error:
        place: Wording = str(path)
        for number, text in enumerate(cells, 1):
            if error.line in text and _has_unpaired_marker(text):
                place = phrase("{path}, cell {cell}", path=path, cell=number)
                break
        raise GraderError(phrase("{path}: {reason}", path=place, reason=error.reason)) from None


def _has_unpaired_marker(code: str) -> bool:
    try:
        convert_markers(without_blocks(code, "HIDDEN TESTS"))
    except UnpairedMarker:
        return True
    return False


def convert_markers(code: str, placeholder: str = "pass") -> SolutionAndStub:
    """Return the solution with our markers in place of any other tool's, and its stub.

    A region of the stub has its prompt, or else the placeholder if that is valid Python there.
    """
    parts = _split_off_answers(code)
    solution = []
    for part in parts:
        solution += [part] if isinstance(part, str) else [part.begin, *part.lines, part.end]

    stubs = [_stub_of(parts, text) for text in (placeholder, "...", "")]
    stub = next((one for one in stubs if parses(one)), stubs[0])
    return SolutionAndStub("\n".join(solution), stub)


def has_markers(code: str) -> bool:
    """Say whether some code has an answer between markers, in any tool's spelling."""
    return bool(Outline(convert_markers(code).solution).regions)


def _split_off_answers(code: str) -> list[str | _Answer]:
    """Return each given line, and each answer."""
    own_regions = dict(Outline(code).regions)
    lines = code.split("\n")
    parts: list[str | _Answer] = []
    number = 0
    while number < len(lines):
        line = lines[number]
        number += 1
        one_line = _ANSWER_LINE.fullmatch(line)
        if number in own_regions:
            last = own_regions[number]
            parts.append(_Answer(line, lines[last - 1], lines[number : last - 1]))
            number = last
        elif _OTHER_BEGIN.match(line) or "# BEGIN SOLUTION" in line or _opens_block(lines, number):
            number = _add_block(parts, lines, number)
        elif _OTHER_END.match(line) and not _has_just_ended_an_answer(parts):
            raise _unclosed_error(line)
        elif line.rstrip().endswith("# BEGIN PROMPT"):
            number = _add_prompt(parts, lines, number)
        elif one_line and one_line["code"].strip("# "):
            _add_answer_line(parts, one_line)
        else:
            parts.append(line)
    return parts


def _opens_block(lines: list[str], number: int) -> bool:
    """Say whether a line is `YOUR CODE HERE`, and has an end marker of its own."""
    if not _CODE_HERE.match(lines[number - 1]):
        return False
    for line in lines[number:]:
        if _OTHER_BEGIN.match(line) or _CODE_HERE.match(line):
            return False
        if _OTHER_END.match(line):
            return True
    return False


def _has_just_ended_an_answer(parts: list[str | _Answer]) -> bool:
    """Say whether only comments follow the last answer. Some courses mark its end twice."""
    code = [part for part in parts if not isinstance(part, str) or not is_blank_or_comment(part)]
    return bool(code) and not isinstance(code[-1], str)


def _add_block(parts: list[str | _Answer], lines: list[str], start: int) -> int:
    """Add the answer that begins at the index `start`, and return the index after its end."""
    marker = lines[start - 1]
    for index in range(start, len(lines)):
        if _OTHER_END.match(lines[index]) or "# END SOLUTION" in lines[index]:
            answer = _Answer.at(marker)
            answer.lines = lines[start:index]
            answer.may_go_on = "NO PROMPT" in marker
            parts.append(answer)
            return index + 1
        if _OTHER_BEGIN.match(lines[index]):
            break
    raise _unclosed_error(marker)


def _add_prompt(parts: list[str | _Answer], lines: list[str], start: int) -> int:
    """Add the prompt that begins at the index `start`, and return the index after its end."""
    marker = lines[start - 1]
    ends = [index for index in range(start, len(lines)) if "# END PROMPT" in lines[index]]
    if not ends:
        raise _unclosed_error(marker)
    answer = _answer_to_extend(parts, marker)
    answer.prompt += lines[start : ends[0]]
    if marker.lstrip().startswith("#"):  # The prompt is not in a string, so the solution runs it.
        answer.lines += lines[start : ends[0]]
    return ends[0] + 1


def _add_answer_line(parts: list[str | _Answer], match: re.Match[str]) -> None:
    """Add an answer of one line. Its prompt keeps the start of an assignment: `total = ...`."""
    answer = _answer_to_extend(parts, match[0])
    answer.lines.append(match["indent"] + match["code"])
    if not match["bare"]:
        start = _ASSIGNMENT_START.match(match["code"])
        answer.prompt.append(match["indent"] + (f"{start[0]} ..." if start else "..."))


def _answer_to_extend(parts: list[str | _Answer], line: str) -> _Answer:
    """Return the answer that has just ended, or else a new one."""
    last = parts[-1] if parts else ""
    if isinstance(last, str) or not last.may_go_on:
        last = _Answer.at(line)
        last.may_go_on = True
        parts.append(last)
    return last


def _stub_of(parts: list[str | _Answer], placeholder: str) -> str:
    lines = []
    for part in parts:
        if isinstance(part, str):
            lines.append(part)
            continue
        code_lines = [line for line in part.lines if not is_blank_or_comment(line)]
        indent = indent_of(code_lines[0] if code_lines else part.begin)
        lines += [part.begin, *(part.prompt or [(indent + placeholder).rstrip()]), part.end]
    return "\n".join(lines)


def parses(code: str) -> bool:
    """Say whether some code is valid Python, apart from a notebook's magics."""
    try:
        ast.parse(without_magics(code))
    except SyntaxError:
        return False
    return True


def without_magics(code: str) -> str:
    """Return a cell's code with `pass` for each magic, if it does not parse as it is."""
    try:
        ast.parse(code)
    except SyntaxError:
        return re.sub(r"(?m)^([ \t]*)([%!].*|[\w, ]+= *[%!].*|[\w.]+\?+$)", r"\1pass", code)
    return code


def mark_whole(code: str) -> str:
    """Return the code with markers around all of it but a cell's magic, which must come first."""
    magic = re.match(r"%%.*\n", code)
    start = magic.end() if magic else 0
    return f"{code[:start]}{BEGIN}\n{code[start:].rstrip()}\n{END}"


def is_blank_or_comment(line: str) -> bool:
    """Say whether a line has no code."""
    text = line.strip()
    return not text or text.startswith("#")


def require_valid_python(code: str, path: Path) -> None:
    """Raise GraderError if the code, which was read from `path`, has a syntax error."""
    try:
        ast.parse(code)
    except SyntaxError as error:
        raise syntax_error(path, error) from None


def require_valid_file(path: Path, *, needs_markers: bool) -> None:
    """Raise GraderError unless an author's stub or solution has valid Python and markers."""
    require_valid_markers(read_code_source(path), path, needs_markers=needs_markers)


def require_valid_markers(source: Source, path: Path, *, needs_markers: bool = True) -> None:
    """Raise GraderError unless a script parses, and its markers are all in pairs.

    This is required of an author's file, but not of a student's. A notebook's cells need not
    parse, since one may be there to show an error.
    """
    if not source.cell_start_lines:
        require_valid_python(source.text, path)
    outline = Outline(source.text)
    if needs_markers and not outline.markers:
        raise GraderError(
            phrase(
                "{path} has no markers. Put `# *** begin ***` and `# *** end ***` around the code "
                "that students must write.",
                path=path,
            )
        )

    paired_lines = set()
    for region in outline.regions:
        paired_lines.add(region.first)
        paired_lines.add(region.last)
    for line in outline.markers:
        if line not in paired_lines:
            raise GraderError(
                phrase(
                    "{path}:{line}: this marker has no matching begin or end marker. One region "
                    "cannot be inside another.",
                    path=path,
                    line=line,
                )
            )
