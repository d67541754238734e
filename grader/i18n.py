"""The language of everything that a person reads."""

from __future__ import annotations

import gettext
import json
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


def system_language() -> str:
    """The language that the user's locale asks for."""
    settings = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, settings), None) or locale.getlocale()[0] or ""
    # Windows spells it "Chinese (Simplified)_China".
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


@cache
def _catalog(code: str) -> gettext.NullTranslations:
    return gettext.translation("grader", LOCALE, [code], fallback=True)


def _(message: str, /, **fields: object) -> str:
    """Translate one of the engine's messages and fill in its `{fields}`."""
    translated = _catalog(language.get()).gettext(message)
    return translated.format(**fields) if fields else translated


@cache
def phrase_book() -> dict[str, dict[str, str]]:
    """Each key's wording, by language. A finding's id is its key, up to the dot."""
    return dict(json.loads((LOCALE / "phrases.json").read_bytes()))


class Phrase(NamedTuple):
    """Something to say, kept without a language. `str` words it in the reader's.

    `key` is one of phrases.json's or, where there are `translations`, a course's own English text.
    """

    key: str
    fields: dict[str, str | int | float | Phrase]
    translations: dict[str, str] | None = None

    def __str__(self) -> str:
        if self.translations is not None:
            return self.translations.get(language.get(), self.key)
        wording = phrase_book().get(self.key)
        return wording[language.get()].format(**self.fields) if wording else self.key

    @property
    def id(self) -> str:
        first = self.fields.get("first")
        return first.id if isinstance(first, Phrase) else self.key.partition(".")[0]


# A plain string reads the same in every language: code, a number, a student's own words.
Wording = Phrase | str


def phrase(key: str, /, **fields: Wording | float) -> Phrase:
    return Phrase(key, fields)


def joined(parts: Iterable[Wording], gap: str = " ") -> Phrase:
    first, *rest = [part if isinstance(part, Phrase) else course_phrase(part) for part in parts]
    return phrase("joined", first=first, gap=gap, then=joined(rest, gap)) if rest else first


class Text(str):
    """A course's own English text, carrying its translations: `Text("cost", zh="代价")`."""

    translations: dict[str, str]

    def __new__(cls, english: str, **translations: str) -> Text:
        text = super().__new__(cls, english)
        text.translations = translations
        return text


def course_phrase(text: str) -> Phrase:
    """A course's text, with whatever translations it has."""
    return Phrase(str(text), {}, getattr(text, "translations", {}))


def translated_file(path: Path, code: str | None = None) -> Path:
    """`task.zh.md` for `task.md`, where the language, by default the current one, has one."""
    translated = path.with_suffix(f".{code or language.get()}{path.suffix}")
    return translated if translated.exists() else path
