"""The gist of a submission: a digest of its code without comment lines and blank lines.

Equal gists do not prove equal grades, because code can read its own comments. Whoever relies on a
gist for a grade must compare the scores too.
"""

import tokenize
import warnings
from collections.abc import Iterator
from io import StringIO

from grader.files import digest
from grader.submission.reading import Submission

# Text beyond these sizes is taken as it is. The tokenizer's time grows with the square of a line.
_MAX_CHARACTERS = 256 << 10
_MAX_LINE_CHARACTERS = 2000
_LINE_ENDS = (tokenize.NEWLINE, tokenize.NL)
_INDENTS = (tokenize.INDENT, tokenize.DEDENT)


def normalized_hash(submission: Submission) -> str:
    return digest(*(_normalized(source.text) for source in submission.sources))[:24]


def _normalized(text: str) -> str:
    """Return the text without its idle lines, or all of it if it cannot be read as Python."""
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
        return text


def _code_lines(lines: list[str]) -> Iterator[str]:
    """Yield each line that holds code. Lines that a string or a backslash joins count as one."""
    start = 0
    tokens: list[tokenize.TokenInfo] = []
    for token in tokenize.generate_tokens(iter(lines).__next__):
        if token.type == tokenize.ERRORTOKEN:
            raise tokenize.TokenError(token.string)
        if token.type in _LINE_ENDS:
            end = token.start[0]
            if not _is_idle(tokens):
                yield "".join(lines[start:end]).rstrip()
            start = end
            tokens = []
        elif token.type not in _INDENTS:
            tokens.append(token)


def _is_idle(tokens: list[tokenize.TokenInfo]) -> bool:
    """Say whether a line is blank, a comment, or what is left of a notebook's magic command."""
    if len(tokens) == 2 and tokens[0].string == "pass":
        return tokens[1].string.startswith(("# %", "# !"))
    return all(token.type == tokenize.COMMENT for token in tokens)
