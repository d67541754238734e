"""Translate what people read, with gettext. The English is written where it is used.

`_` translates at once. `phrase` waits until its text is shown, which suits whatever is stored or
sent to another process first, such as a finding or an error.
"""

from __future__ import annotations

import gettext
import locale
import os
from collections.abc import Iterable
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import NamedTuple

LANGUAGES = ("en", "zh")
LOCALE = Path(__file__).with_name("locale")
language: ContextVar[str] = ContextVar("language", default="en")

# The phrase that `joined` makes. It is stored, so it must not change.
_JOINED = "{first}{gap}{then}"
# Each of these is as wide as a Chinese character, and so includes the space after it.
_CHINESE_PUNCTUATION = tuple("。！？；：，")
_CHINESE_GAPS = {". ": "。", "; ": "；"}


def system_language() -> str:
    """Return the language that the user's locale asks for."""
    for variable in ("LC_ALL", "LC_MESSAGES", "LANG"):
        name = os.environ.get(variable)
        if name:
            break
    else:
        name = locale.getlocale()[0] or ""
    # Windows spells it "Chinese (Simplified)_China".
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


@cache
def _catalog(language_code: str) -> gettext.NullTranslations:
    return gettext.translation("grader", LOCALE, [language_code], fallback=True)


def _(english: str, /, **fields: object) -> str:
    """Translate a message into the current language, and fill in its `{fields}`."""
    translated = _catalog(language.get()).gettext(english)
    return translated.format(**fields) if fields else translated


class Phrase(NamedTuple):
    """A message that is not translated yet. `str` gives it in the current language.

    A text that is not the grader's own has `translations`, and is never looked up in the catalog.
    """

    english: str
    fields: dict[str, str | int | float | Phrase]
    translations: dict[str, str] | None = None

    def __str__(self) -> str:
        if self.translations is not None:
            return self.translations.get(language.get(), self.english)
        if self.english == _JOINED and language.get() == "zh":
            first = str(self.fields["first"])
            return first + _chinese_gap(first, str(self.fields["gap"])) + str(self.fields["then"])
        return _(self.english, **self.fields)


def _chinese_gap(first: str, gap: str) -> str:
    if gap == " " and first.endswith(_CHINESE_PUNCTUATION):
        return ""
    return _CHINESE_GAPS.get(gap, gap)


# A plain string reads the same in every language: code, a number, a student's own words.
Wording = Phrase | str


def phrase(english: str, /, **fields: object) -> Phrase:
    """Make a message to translate later. Fields such as paths become text, so it can be stored."""
    return Phrase(english, {name: _storable(value) for name, value in fields.items()})


def _storable(value: object) -> str | int | float | Phrase:
    return value if isinstance(value, Phrase | int | float) else str(value)


class Text(str):
    """A course's own English text, with its translations: `Text("cost", zh="代价")`."""

    translations: dict[str, str]

    def __new__(cls, english: str, **translations: str) -> Text:
        """Make the text. Each keyword is a language code."""
        text = super().__new__(cls, english)
        text.translations = translations
        return text


def verbatim(text: str) -> Phrase:
    """Make a phrase of a text that is not in the catalog. A `Text` keeps its translations."""
    return Phrase(str(text), {}, getattr(text, "translations", {}))


def joined(parts: Iterable[Wording], gap: str = " ") -> Phrase:
    """Join one or more parts into a phrase, as `gap.join` would join strings.

    In Chinese, a gap of one space is left out after Chinese punctuation, and a full stop or a
    semicolon becomes the Chinese one.
    """
    first, *rest = [part if isinstance(part, Phrase) else verbatim(part) for part in parts]
    if not rest:
        return first
    return Phrase(_JOINED, {"first": first, "gap": gap, "then": joined(rest, gap)})


def translated_file(path: Path, language_code: str | None = None) -> Path:
    """Return `task.zh.md` for `task.md`, if it exists. The default is the current language."""
    translated = path.with_suffix(f".{language_code or language.get()}{path.suffix}")
    return translated if translated.exists() else path
