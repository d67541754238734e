"""Compute a submission's normalized hash: a digest of its code without comment and blank lines.

Equal hashes do not mean equal grades, because code can read its own comments. Whoever relies on a
hash for a grade must compare the scores too.

The hashes are stored, so the result for a given submission must never change.
"""

import tokenize
import warnings
from collections.abc import Iterator
from io import StringIO

from grader.digests import digest
from grader.submission.reading import Submission

_HASH_LENGTH = 24
# Text beyond these sizes is taken as it is. The tokenizer's time grows with the square of a line.
_MAX_CHARACTERS = 256 << 10
_MAX_LINE_CHARACTERS = 2000
_LINE_ENDS = (tokenize.NEWLINE, tokenize.NL)
_INDENTS = (tokenize.INDENT, tokenize.DEDENT)


def normalized_hash(submission: Submission) -> str:
    """Return a digest of all the submission's sources, without their comment and blank lines."""
    texts = [_normalize(source.text) for source in submission.sources]
    return digest(*texts)[:_HASH_LENGTH]


def _normalize(text: str) -> str:
    """Return the text's lines of code, or all of the text if it cannot be read as Python."""
    # Python takes a lone carriage return for the end of a line.
    lines = StringIO(text + "\n", newline=None).readlines()
    if len(text) > _MAX_CHARACTERS or max(map(len, lines)) > _MAX_LINE_CHARACTERS:
        return text
    try:
        with warnings.catch_warnings():
            # From Python 3.12, the tokenizer warns of unknown escapes in the student's f-strings.
            warnings.simplefilter("ignore", SyntaxWarning)
            return "\0".join(_code_lines(lines))
    except (tokenize.TokenError, SyntaxError, ValueError):
        return text  # A student's syntax error is ordinary, and grading reports it.


def _code_lines(lines: list[str]) -> Iterator[str]:
    """Yield each line that holds code. Lines that a string or a backslash joins count as one."""
    start = 0
    line_tokens: list[tokenize.TokenInfo] = []
    readline = iter(lines).__next__
    for token in tokenize.generate_tokens(readline):
        if token.type == tokenize.ERRORTOKEN:
            raise tokenize.TokenError(token.string)
        if token.type in _LINE_ENDS:
            end = token.start[0]
            if not _has_no_code(line_tokens):
                yield "".join(lines[start:end]).rstrip()
            start = end
            line_tokens = []
        elif token.type not in _INDENTS:
            line_tokens.append(token)


def _has_no_code(tokens: list[tokenize.TokenInfo]) -> bool:
    """Return whether a line is blank, a comment, or the `pass` that replaced a notebook's magic."""
    if len(tokens) == 2 and tokens[0].string == "pass":
        return tokens[1].string.startswith(("# %", "# !"))
    return all(token.type == tokenize.COMMENT for token in tokens)
