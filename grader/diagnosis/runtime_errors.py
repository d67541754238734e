"""Explain why the code gave no value."""

import re
import unicodedata

from grader.diagnosis.context import DiagnosisContext
from grader.grading.result import Finding
from grader.i18n import Phrase, joined, phrase
from grader.runtime.protocol import MAX_REPLY_BYTES, Limits
from grader.values import Failure

_ASCII_TWINS = {"。": ".", "、": ",", "“": '"', "”": '"', "‘": "'", "’": "'", "【": "[", "】": "]"}
# What to add, by a pattern in the error's text and another in the line that raised it.
_ADVICE = [
    ("not aligned", r"[^*]\*[^*]", "advice.product"),
    ("not aligned|broadcast|mismatch in its core", "", "advice.shapes"),
    ("must be square", r"\*\*", "advice.matrix-power"),
    (r"bitwise_xor|for \^", r"\^", "advice.caret"),
    ("unicodeescape", "", "advice.backslash"),
    ("^NameError", "", "advice.name"),
    (r"^FileNotFoundError.*: '\w+'$", "", "advice.quoted-variable"),
    ("^FileNotFoundError", "", "advice.file"),
]


def no_value(suspect: DiagnosisContext) -> list[Finding]:
    if not (failure := suspect.failure):
        return []
    lines, case, limits = suspect.lines, suspect.first.case, suspect.exam.limits
    function, line = suspect.function or "", lines.of(failure)
    if failure.cause == "count":
        due, count = ", ".join(case.outputs), failure.detail[:10]
        message = phrase("wrong-shape.count", name=function, expected=due, count=count)
        return [Finding.of(message, lines.matching(r"\breturn\b", function))]
    if not function and not line and "'NoneType' object" in failure.detail:
        return [Finding.of(phrase("returns-none.variable", name=suspect.first.output))]
    raised_here = line and failure.frames[-1].line == line
    text = lines.outline.lines[line - 1] if line and raised_here else ""
    message = explain(failure, limits, case.code, text)
    id = message.id
    if failure.cause == "signature":
        line = lines.heading(function)
    if id == "timeout":
        line = lines.matching(r"\bwhile\b", suspect.function)
        if len(suspect.sitting.printed) >= 1000 * limits.output_kb:
            message = joined([message, phrase("timeout.printing")])
    if failure.frames and (file := failure.frames[-1].file) != lines.source.file:
        message = joined([f"{file[:200]}:{failure.frames[-1].line}:", message])
    return [Finding(id, message, line)]


def explain(failure: Failure, limits: Limits, call: str = "", line: str = "") -> Phrase:
    """`line` is the text of the line that failed, where it is known."""
    detail = failure.detail[:500]
    by_cause = {
        "timeout": phrase("timeout", seconds=f"{limits.cpu_seconds:g}"),
        "asleep": phrase("timeout.asleep", seconds=f"{2 * limits.cpu_seconds:g}"),
        "slow": phrase("top-level.slow", seconds=f"{limits.statement_seconds:g}"),
        "memory": phrase("out-of-memory", size=limits.memory_mb),
        "too-large": phrase("too-large", size=MAX_REPLY_BYTES >> 20),
        "blocked": phrase("blocked", detail=detail, size=limits.disk_mb),
        "library-blocked": phrase("blocked", detail=detail, size=limits.disk_mb),
        "no-package": phrase("missing-module", name=detail),
        "notebook-import": phrase("missing-module.notebook", file=detail),
        "no-file": phrase("no-file", name=detail),
        "garbled": phrase("blocked.channel"),
        "exit": phrase("exception.exit"),
        "crash": phrase("crash", detail=detail),
        "forbidden": phrase("forbidden", name=detail),
        "signature": phrase("wrong-signature", call=call, detail=detail),
    }
    if failure.cause in by_cause:
        return by_cause[failure.cause]
    problem = (
        _syntax(detail, line) if failure.cause == "syntax" else phrase("exception", detail=detail)
    )
    advice = [
        phrase(k)
        for error, code, k in _ADVICE
        if re.search(error, detail) and re.search(code, line)
    ]
    return joined([problem, *advice[:1]], "\n")


def _syntax(detail: str, line: str) -> Phrase:
    if re.match(r"\s*(%%?|!)[A-Za-z]", line):
        return phrase("syntax-error.magic")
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
