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
_STRING_PREFIX_LETTERS = "bBfFrRuU"


class LogicalLine(NamedTuple):
    """A line of code with its continuation lines, without comments or spacing between tokens."""

    # The number of its first line, from 1.
    number: int
    indentation: str
    tokens: tuple[str, ...]
    # The line's whole text, if it could not be tokenized to its end.
    untokenized_text: str = ""


def logical_lines(text: str) -> Iterator[LogicalLine]:
    """Yield the logical lines of a text, which need not be valid Python."""
    lines = text.split("\n")
    start = 0
    while start < len(lines):
        start = yield from _lines_until_error(lines, start)


def _lines_until_error(lines: list[str], start: int) -> Generator[LogicalLine, None, int]:
    """Yield logical lines from the index `start` on, and return the index to go on from."""
    next_unread = start

    def readline() -> str:
        nonlocal next_unread
        if next_unread == len(lines):
            return ""
        next_unread += 1
        return lines[next_unread - 1] + "\n"

    # The index at which the current logical line starts, and its tokens so far.
    first = start
    tokens: list[str] = []

    def current_line(untokenized_text: str = "") -> LogicalLine:
        return LogicalLine(
            number=first + 1,
            indentation=indent_of(lines[first]),
            tokens=tuple(tokens),
            untokenized_text=untokenized_text,
        )

    try:
        for token in _whole_tokens(tokenize.generate_tokens(readline), lines, start):
            if token.type not in (tokenize.NEWLINE, tokenize.NL):
                tokens.append(token.string)
            # An NL after some tokens is a line break inside brackets, which ends nothing.
            elif token.type == tokenize.NEWLINE or not tokens:
                if tokens:
                    yield current_line()
                first = start + token.start[0]
                tokens = []
    except (tokenize.TokenError, SyntaxError, ValueError) as error:
        # A student's syntax error is ordinary here, and grading reports it.
        if isinstance(error, IndentationError) and first > start:
            return first  # A new tokenizer accepts any indentation on its first line.
        untokenized_text = "\n".join(lines[first:next_unread]).rstrip()
        if untokenized_text:
            yield current_line(untokenized_text)
    return max(next_unread, start + 1)


def _whole_tokens(
    tokens: Iterable[tokenize.TokenInfo], lines: list[str], start: int
) -> Iterator[tokenize.TokenInfo]:
    """Yield the tokens of code and the line ends, the same in every version of Python.

    From 3.12 an f-string comes in parts, which are joined here. Before 3.12 an unclosed quote
    raises no error, so one is raised here. The tokenizer began at `lines[start]`.
    """
    open_strings: list[tokenize.TokenInfo] = []
    stray_characters = 0
    for token in tokens:
        type_name = tokenize.tok_name[token.type]
        if type_name.endswith("STRING_START"):
            open_strings.append(token)
        elif type_name.endswith("STRING_END"):
            opening = open_strings.pop()
            if not open_strings:
                yield token._replace(string=_text_between(opening, token, lines, start))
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


def _text_between(
    opening: tokenize.TokenInfo, closing: tokenize.TokenInfo, lines: list[str], start: int
) -> str:
    """Return the text from one token to another, with both. The tokenizer began at `start`."""
    first_row, first_column = opening.start
    last_row, end_column = closing.end
    spanned = lines[start + first_row - 1 : start + last_row]
    spanned[-1] = spanned[-1][:end_column]
    return "\n".join(spanned)[first_column:]


def indent_of(line: str) -> str:
    """Return the white space that a line starts with."""
    return line.removesuffix(line.lstrip())


def with_depths(lines: Iterable[LogicalLine]) -> Iterator[tuple[int, LogicalLine]]:
    """Pair each line with the number of blocks that it is in, however wide the indentation is."""
    # The indentation of each block that is open, the outermost first.
    open_blocks = [""]
    for line in lines:
        if line.indentation in open_blocks:
            depth = open_blocks.index(line.indentation)
            del open_blocks[depth + 1 :]
        elif line.indentation.startswith(open_blocks[-1]):
            depth = len(open_blocks)
            open_blocks.append(line.indentation)
        else:
            depth = _MISALIGNED
        yield depth, line


def string_content(token: str) -> str | None:
    """Return what stands between a string token's quotes, or None for any other token."""
    if not token.endswith(("'", '"')):
        return None
    quote = token[-1]
    return token.lstrip(_STRING_PREFIX_LETTERS).strip(quote)
