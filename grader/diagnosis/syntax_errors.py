"""Explain a syntax error in words that a beginner can act on."""

import re
import unicodedata

from grader.i18n import Phrase, phrase

# The ASCII characters for the Chinese punctuation that Unicode normalization does not convert.
_ASCII_EQUIVALENTS = {
    "。": ".", "、": ",", "“": '"', "”": '"', "‘": "'", "’": "'", "【": "[", "】": "]",
}  # fmt: skip
_INVISIBLE_SPACES = "\u200b\ufeff"


def explain_syntax_error(detail: str, code: str) -> Phrase:
    """Return what to say of a syntax error, from Python's own message and the line's text."""
    if re.match(r"\s*(%%?|!)[A-Za-z]", code):
        return phrase(
            "This line is a notebook's command, which is not Python. Take it "
            "out, or hand in the notebook itself."
        )
    about_character = _explain_invalid_character(detail)
    if about_character:
        return about_character

    if detail.startswith("TabError"):
        return phrase("This line's indentation mixes tabs and spaces. Indent with spaces only.")
    if detail.startswith("IndentationError"):
        return phrase(
            "This line's indentation does not fit the line before it ({detail}). "
            "Line your code up with the markers, using spaces.",
            detail=detail,
        )
    if "parentheses in call to 'print'" in detail:
        return phrase(
            "This is Python 2's print. In Python 3, put parentheses around what you print."
        )
    return phrase("Python cannot read this line ({detail}).", detail=detail)


def _explain_invalid_character(detail: str) -> Phrase | None:
    """Explain a full-width or invisible character, if that is what the error is about."""
    code_point = re.search(r"invalid .*U\+([0-9A-F]{4})\b", detail)
    if not code_point:
        return None
    character = chr(int(code_point[1], 16))
    equivalent = _ASCII_EQUIVALENTS.get(character) or unicodedata.normalize("NFKC", character)

    if equivalent.isspace() or character in _INVISIBLE_SPACES:
        return phrase(
            "This line has a full-width or invisible space. Type it again with plain spaces."
        )
    if equivalent.isascii() and equivalent != character:
        return phrase(
            "This line has the full-width character `{character}`. Python needs "
            "`{twin}`: switch your input method to English and type it again.",
            character=character,
            twin=equivalent,
        )
    return None
