"""Split Python source into logical lines of tokens.

The grader's own process reads code this way, because a tokenizer is safe on a file of any size
and can go on after a syntax error.
"""

import tokenize
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

_NOT_CODE = {tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER}
# Before Python 3.12, each stray character makes the tokenizer scan the rest of its line again.
_MAX_STRAY_CHARACTERS = 20
# The depth of a line whose indentation matches no block that is open.
_MISALIGNED = -1


class LogicalLine(NamedTuple):
    """A line of code with its continuation lines, less comments and the spacing between tokens.

    `number` counts from 1. If the line cannot be tokenized to its end, `unread` has its whole text.
    """

    number: int
    indentation: str
    tokens: tuple[str, ...]
    unread: str = ""


def logical_lines(text: str) -> Iterator[LogicalLine]:
    """Yield the logical lines of a text, which need not be valid Python."""
    lines = text.split("\n")
    start = 0
    while start < len(lines):
        start = yield from _until_error(lines, start)


def _until_error(lines: list[str], start: int) -> Generator[LogicalLine, None, int]:
    """Yield logical lines from the index `start` on, and return the index to go on from."""
    read_up_to = start

    def readline() -> str:
        nonlocal read_up_to
        if read_up_to == len(lines):
            return ""
        read_up_to += 1
        return lines[read_up_to - 1] + "\n"

    first = start
    tokens: list[str] = []
    try:
        for token in _whole_tokens(tokenize.generate_tokens(readline), lines, start):
            if token.type not in (tokenize.NEWLINE, tokenize.NL):
                tokens.append(token.string)
            elif token.type == tokenize.NEWLINE or not tokens:
                if tokens:
                    yield LogicalLine(first + 1, _indentation(lines[first]), tuple(tokens))
                first = start + token.start[0]
                tokens = []
    except (tokenize.TokenError, SyntaxError, ValueError) as error:
        if isinstance(error, IndentationError) and first > start:
            return first
        unread = "\n".join(lines[first:read_up_to]).rstrip()
        if unread:
            yield LogicalLine(first + 1, _indentation(lines[first]), tuple(tokens), unread)
    return max(read_up_to, start + 1)


def _whole_tokens(
    tokens: Iterable[tokenize.TokenInfo], lines: list[str], start: int
) -> Iterator[tokenize.TokenInfo]:
    """Yield the tokens of code and the line ends, alike in every version of Python.

    From 3.12 an f-string comes in parts, and an unclosed quote raises an error.
    """
    open_strings: list[tokenize.TokenInfo] = []
    stray_characters = 0
    for token in tokens:
        name = tokenize.tok_name[token.type]
        if name.endswith("STRING_START"):
            open_strings.append(token)
        elif name.endswith("STRING_END"):
            opening = open_strings.pop()
            if not open_strings:
                spanned = lines[start + opening.start[0] - 1 : start + token.end[0]]
                spanned[-1] = spanned[-1][: token.end[1]]
                yield token._replace(string="\n".join(spanned)[opening.start[1] :])
        elif token.type == tokenize.ERRORTOKEN:
            stray_characters += 1
            if token.string in ("'", '"') or stray_characters > _MAX_STRAY_CHARACTERS:
                raise tokenize.TokenError
            if token.string.strip():
                yield token
        elif not open_strings and token.type not in _NOT_CODE:
            if token.type == tokenize.NEWLINE:
                stray_characters = 0
            yield token


def _indentation(line: str) -> str:
    return line.removesuffix(line.lstrip())


def with_depths(lines: Iterable[LogicalLine]) -> Iterator[tuple[int, LogicalLine]]:
    """Pair each line with the number of blocks that it is in, however wide the indentation is."""
    blocks = [""]
    for line in lines:
        if line.indentation in blocks:
            del blocks[blocks.index(line.indentation) + 1 :]
            yield len(blocks) - 1, line
        elif line.indentation.startswith(blocks[-1]):
            blocks.append(line.indentation)
            yield len(blocks) - 1, line
        else:
            yield _MISALIGNED, line


def string_content(token: str) -> str | None:
    """Return what stands between a string token's quotes, or None for any other token."""
    if not token.endswith(("'", '"')):
        return None
    return token.lstrip("bBfFrRuU").strip(token[-1])
