"""Explain why the code gave no value."""

import re
import unicodedata

from grader.i18n import _
from grader.protocol import MAX_REPLY_BYTES, Limits
from grader.values import Failure

_IDS = {
    "asleep": "timeout",
    "count": "wrong-shape",
    "memory": "out-of-memory",
    "missing": "missing-function",
    "signature": "wrong-signature",
    "syntax": "syntax-error",
    "exit": "exception",
    "garbled": "blocked",
}
_ASCII_TWINS = {"。": ".", "、": ",", "“": '"', "”": '"', "‘": "'", "’": "'", "【": "[", "】": "]"}


def finding_id(failure: Failure) -> str:
    return _IDS.get(failure.cause, failure.cause)


def explain(failure: Failure, limits: Limits, call: str = "") -> str:
    detail = failure.detail[:500]
    match failure.cause:
        case "syntax":
            return _syntax(detail)
        case "timeout":
            return _(
                "The code used up its {seconds} s of CPU time. Look for a loop that never ends.",
                seconds=f"{limits.cpu_seconds:g}",
            )
        case "asleep":
            return _(
                "The code was stopped after {seconds} s, mostly spent sleeping or waiting.",
                seconds=f"{2 * limits.cpu_seconds:g}",
            )
        case "slow":
            return _("It ran for more than {seconds} s.", seconds=f"{limits.statement_seconds:g}")
        case "memory":
            return _(
                "The code needed more than {size} MB of memory. Look for an array or a list that"
                " grows far too large.",
                size=limits.memory_mb,
            )
        case "too-large":
            return _(
                "The result is over the limit of {size} MB, or nested without end."
                " Return only what the task asks for.",
                size=MAX_REPLY_BYTES >> 20,
            )
        case "blocked":
            return _(
                "The code tried something that is blocked here ({detail}). It may not use the"
                " network, start or signal a process, or touch files outside its own folder,"
                " which holds {size} MB.",
                detail=detail,
                size=limits.disk_mb,
            )
        case "garbled":
            return _("The code wrote to the grader's own channel, so its answer was thrown away.")
        case "exit":
            return _("The code exited before it gave a result. Take out the call to exit.")
        case "crash":
            return _("The code crashed Python itself ({detail}).", detail=detail)
        case "forbidden":
            return _("This level does not allow `{name}`. Write that step yourself.", name=detail)
        case "signature":
            return _(
                "It is called as `{call}`, which does not fit its parameters ({detail}).",
                call=call,
                detail=detail,
            )
    return _("The code raised {detail}", detail=detail) + _advice(detail)


def _advice(detail: str) -> str:
    advice = {
        "not aligned": _(
            "This is a matrix product, as `*` is on an np.matrix, and the shapes do not fit it."
            " Transpose one side, or use `np.multiply` to work element by element."
        ),
        "broadcast|mismatch in its core": _(
            "Two arrays' shapes do not fit. Print each one's `.shape` on that line."
        ),
        "must be square": _(
            "On an np.matrix, `**` is the matrix power. `np.power` works element by element."
        ),
        r"bitwise_xor|for \^": _("In Python, `^` is not a power. Use `np.power`."),
        "unicodeescape": _("A backslash in a string starts an escape. Write paths with `/`."),
        "^NameError": _(
            "That name has no value yet. Check its spelling, and set or import it first."
        ),
        "^FileNotFoundError": _(
            "The data is in the working folder. Check the name, and put no quotes round a variable."
        ),
    }
    return next((f"\n{text}" for sign, text in advice.items() if re.search(sign, detail)), "")


def _syntax(detail: str) -> str:
    if odd := re.search(r"invalid .*U\+([0-9A-F]{4})\b", detail):
        character = chr(int(odd[1], 16))
        twin = _ASCII_TWINS.get(character) or unicodedata.normalize("NFKC", character)
        if twin.isspace() or character in "\u200b\ufeff":
            return _(
                "This line has a full-width or invisible space. Type it again with plain spaces."
            )
        if twin.isascii() and twin != character:
            return _(
                "This line has the full-width character `{character}`. Python needs `{twin}`:"
                " switch your input method to English and type it again.",
                character=character,
                twin=twin,
            )
    if detail.startswith("TabError"):
        return _("This line's indentation mixes tabs and spaces. Indent with spaces only.")
    if detail.startswith("IndentationError"):
        return _(
            "This line's indentation does not fit the line before it ({detail})."
            " Line your code up with the markers, using spaces.",
            detail=detail,
        )
    if "parentheses in call to 'print'" in detail:
        return _("This is Python 2's print. In Python 3, put parentheses round what you print.")
    return _("Python cannot read this line ({detail}).", detail=detail) + _advice(detail)
