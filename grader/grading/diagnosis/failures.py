"""Explain why the code gave no value."""

import re
import unicodedata

from grader.i18n import Phrase, joined, phrase
from grader.sandbox.protocol import MAX_REPLY_BYTES, Limits
from grader.values import Failure

_ASCII_TWINS = {"。": ".", "、": ",", "“": '"', "”": '"', "‘": "'", "’": "'", "【": "[", "】": "]"}
# What to add, by a pattern in the error's text.
_ADVICE = {
    "not aligned": "advice.product",
    "broadcast|mismatch in its core": "advice.shapes",
    "must be square": "advice.matrix-power",
    r"bitwise_xor|for \^": "advice.caret",
    "unicodeescape": "advice.backslash",
    "^NameError": "advice.name",
    "^FileNotFoundError": "advice.file",
}


def explain(failure: Failure, limits: Limits, call: str = "") -> Phrase:
    detail = failure.detail[:500]
    by_cause = {
        "timeout": phrase("timeout", seconds=f"{limits.cpu_seconds:g}"),
        "asleep": phrase("timeout.asleep", seconds=f"{2 * limits.cpu_seconds:g}"),
        "slow": phrase("top-level.slow", seconds=f"{limits.statement_seconds:g}"),
        "memory": phrase("out-of-memory", size=limits.memory_mb),
        "too-large": phrase("too-large", size=MAX_REPLY_BYTES >> 20),
        "blocked": phrase("blocked", detail=detail, size=limits.disk_mb),
        "garbled": phrase("blocked.channel"),
        "exit": phrase("exception.exit"),
        "crash": phrase("crash", detail=detail),
        "forbidden": phrase("forbidden", name=detail),
        "signature": phrase("wrong-signature", call=call, detail=detail),
    }
    if failure.cause in by_cause:
        return by_cause[failure.cause]
    problem = _syntax(detail) if failure.cause == "syntax" else phrase("exception", detail=detail)
    advice = [phrase(key) for sign, key in _ADVICE.items() if re.search(sign, detail)]
    return joined([problem, *advice[:1]], "\n")


def _syntax(detail: str) -> Phrase:
    if odd := re.search(r"invalid .*U\+([0-9A-F]{4})\b", detail):
        character = chr(int(odd[1], 16))
        twin = _ASCII_TWINS.get(character) or unicodedata.normalize("NFKC", character)
        if twin.isspace() or character in "\u200b\ufeff":
            return phrase("syntax-error.space")
        if twin.isascii() and twin != character:
            return phrase("syntax-error.full-width", character=character, twin=twin)
    if detail.startswith("TabError"):
        return phrase("syntax-error.tabs")
    if detail.startswith("IndentationError"):
        return phrase("syntax-error.indentation", detail=detail)
    if "parentheses in call to 'print'" in detail:
        return phrase("syntax-error.print")
    return phrase("syntax-error", detail=detail)
