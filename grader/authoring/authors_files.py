"""Read the text and the code of the files that an author brings."""

import ast
from pathlib import Path

from grader.errors import GraderError
from grader.i18n import phrase
from grader.text_decoding import possible_decodings


def read_text_file(path: Path) -> str:
    """Return the text of an author's file, in whichever encoding it has."""
    decodings = possible_decodings(path.read_bytes())
    if not decodings:
        raise GraderError(phrase("{path} is not a text file.", path=path))
    return decodings[0]


def statements_of(code: str) -> list[ast.stmt]:
    """Return the statements of some Python, or none if it does not parse."""
    try:
        return ast.parse(code).body
    except SyntaxError:
        return []
