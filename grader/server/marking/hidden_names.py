"""Hide who wrote an answer, for a marker who asks for that."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from flask import request
from markupsafe import Markup, escape

from grader.gradebook.people import Person

COOKIE = "hide-names"
_HIDDEN = "▒▒▒"
# A shorter id or word could be a part of anyone's code, such as the 10 in `range(10)`.
_MIN_ID_LENGTH = 4
_MIN_WORD_LENGTH = 3
_TAG = re.compile(r"(<[^>]*>)")


def hides_names() -> bool:
    """Say whether the marker has asked not to see names."""
    return COOKIE in request.cookies


def name_hider(people: Iterable[Person], files: Iterable[str]) -> Callable[[str], Markup]:
    """Return a function that blanks these people's names and ids, and these files' names, in HTML.

    Students often write their name in a comment, and messages quote the name of the file.
    """
    any_case = {name for file in files for name in (file, PurePosixPath(file).name)}
    same_case: set[str] = set()
    for person in people:
        words = person.name.split()
        any_case.update(one for one in (person.id, *person.ids) if len(one) >= _MIN_ID_LENGTH)
        if words[1:]:
            orders = (words, words[::-1])
            any_case.update(gap.join(order) for order in orders for gap in (" ", "", "_", "-"))
        # One word keeps its case, so that a student called Max does not hide `max`.
        same_case.update(one for one in words if len(one) >= _MIN_WORD_LENGTH or not one.isascii())
        if len(person.group) >= _MIN_ID_LENGTH:
            same_case.add(person.group)

    def hide(html: str) -> Markup:
        folded = html.casefold()
        texts = sorted(any_case | same_case, key=len, reverse=True)
        found = [text for text in texts if text and escape(text).casefold() in folded]
        if not found:
            return Markup(html)
        pattern = re.compile(
            "|".join(_pattern(text, is_any_case=text in any_case) for text in found)
        )
        pieces = _TAG.split(html)
        pieces[::2] = [pattern.sub(_HIDDEN, text) for text in pieces[::2]]
        return Markup("".join(pieces))

    return hide


def _pattern(text: str, *, is_any_case: bool) -> str:
    """Return a pattern for a text in HTML, but not as a part of a longer word or number."""
    pattern = re.escape(str(escape(text)))
    if is_any_case:
        pattern = f"(?i:{pattern})"
    return f"{_no_neighbour('?<!', text[0])}{pattern}{_no_neighbour('?!', text[-1])}"


def _no_neighbour(lookaround: str, character: str) -> str:
    if not character.isascii() or not character.isalnum():
        return ""
    return f"({lookaround}[0-9])" if character.isdigit() else f"({lookaround}[A-Za-z])"
