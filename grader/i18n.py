"""The language of everything that a person reads."""

from __future__ import annotations

import gettext
import locale
import os
from contextvars import ContextVar
from functools import cache
from pathlib import Path

LANGUAGES = ("en", "zh")
language: ContextVar[str] = ContextVar("language", default="en")


def system_language() -> str:
    """The language that the user's locale asks for."""
    settings = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, settings), None) or locale.getlocale()[0] or ""
    # Windows spells it "Chinese (Simplified)_China".
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


@cache
def _catalog(code: str) -> gettext.NullTranslations:
    return gettext.translation("grader", Path(__file__).with_name("locale"), [code], fallback=True)


def _(message: str, /, **fields: object) -> str:
    """Translate one of the engine's messages and fill in its `{fields}`."""
    translated = _catalog(language.get()).gettext(message)
    return translated.format(**fields) if fields else translated


class Text(str):
    """A course's own English text, carrying its translations: `Text("cost", zh="代价")`."""

    translations: dict[str, str]

    def __new__(cls, english: str, **translations: str) -> Text:
        text = super().__new__(cls, english)
        text.translations = translations
        return text


def local(text: str) -> str:
    """A course's text in the current language, where it has been translated."""
    return str(text.translations.get(language.get(), text) if isinstance(text, Text) else text)


def local_file(path: Path) -> Path:
    """`task.zh.md` for `task.md`, where the current language has one."""
    translated = path.with_suffix(f".{language.get()}{path.suffix}")
    return translated if translated.exists() else path
