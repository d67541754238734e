"""Guess which slow libraries some code imports, so that its host can load them ahead."""

import re
from collections.abc import Iterable

# For each library, the words that suggest that code needs it.
_PATTERNS = {
    "pandas": re.compile(r"pandas|seaborn"),
    "matplotlib.pyplot": re.compile(r"matplotlib|pylab|seaborn|\.(?:plot|hist)\b"),
    "seaborn": re.compile(r"\bseaborn\b"),
    "sklearn": re.compile(r"\bsklearn\b"),
    "torch": re.compile(r"\btorch\b"),
}


def libraries_to_preload(code: str, extra_modules: Iterable[str] = ()) -> tuple[str, ...]:
    """Return the slow libraries, and those of the `extra_modules`, that `code` seems to import."""
    patterns = {name: re.compile(rf"\b{re.escape(name)}\b") for name in extra_modules}
    patterns.update(_PATTERNS)
    return tuple(module for module, pattern in patterns.items() if pattern.search(code))
