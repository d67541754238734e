"""Explain why the code gave no value."""

import re
import unicodedata

from grader.diagnosis.context import DiagnosisContext
from grader.grading.result import Finding
from grader.i18n import joined, phrase
from grader.runtime.protocol import MAX_REPLY_BYTES, Limits
from grader.values import Failure

_ASCII_TWINS = {"。": ".", "、": ",", "“": '"', "”": '"', "‘": "'", "’": "'", "【": "[", "】": "]"}
# What to add, by a pattern in the error's text and another in the line that raised it.
_ADVICE = [
    (
        "not aligned",
        r"[^*]\*[^*]",
        phrase(
            "This is a matrix product, as `*` is on an np.matrix, and the shapes "
            "do not fit it. Transpose one side, or use `np.multiply` to work "
            "element by element."
        ),
    ),
    (
        "not aligned|broadcast|mismatch in its core",
        "",
        phrase("Two arrays' shapes do not fit. Print each one's `.shape` on that line."),
    ),
    (
        "must be square",
        r"\*\*",
        phrase("On an np.matrix, `**` is the matrix power. `np.power` works element by element."),
    ),
    (r"bitwise_xor|for \^", r"\^", phrase("In Python, `^` is not a power. Use `np.power`.")),
    (
        "unicodeescape",
        "",
        phrase("A backslash in a string starts an escape. Write paths with `/`."),
    ),
    (
        "^NameError",
        "",
        phrase("That name has no value yet. Check its spelling, and set or import it first."),
    ),
    (
        r"^FileNotFoundError.*: '\w+'$",
        "",
        phrase("If that is a variable's name, take the quotes off it."),
    ),
    ("^FileNotFoundError", "", phrase("The data files are in the working folder. Check the name.")),
]


def no_value(suspect: DiagnosisContext) -> list[Finding]:
    if not (failure := suspect.failure):
        return []
    lines, case, limits = suspect.lines, suspect.first.case, suspect.exam.limits
    function, line = suspect.function or "", lines.of(failure)
    if failure.cause == "count":
        due, count = ", ".join(case.outputs), failure.detail[:10]
        message = Finding(
            "wrong-shape",
            phrase(
                "`{name}` must return {expected}, together. It returns {count} instead.",
                name=function,
                expected=due,
                count=count,
            ),
        )
        return [message.at(lines.matching(r"\breturn\b", function))]
    if not function and not line and "'NoneType' object" in failure.detail:
        return [
            Finding(
                "returns-none",
                phrase(
                    "`{name}` is still None. Set it between the markers.", name=suspect.first.output
                ),
            )
        ]
    raised_here = line and failure.frames[-1].line == line
    text = lines.outline.lines[line - 1] if line and raised_here else ""
    message = explain(failure, limits, case.code, text)
    id = message.id
    if failure.cause == "signature":
        line = lines.heading(function)
    if id == "timeout":
        line = lines.matching(r"\bwhile\b", suspect.function)
        if len(suspect.sitting.printed) >= 1000 * limits.output_kb:
            message = message.followed_by(phrase("It also kept printing."))
    if failure.frames and (file := failure.frames[-1].file) != lines.source.file:
        message = Finding(id, joined([f"{file[:200]}:{failure.frames[-1].line}:", message.phrase]))
    return [message.at(line)]


def explain(failure: Failure, limits: Limits, call: str = "", line: str = "") -> Finding:
    """`line` is the text of the line that failed, where it is known."""
    detail = failure.detail[:500]
    by_cause = {
        "timeout": Finding(
            "timeout",
            phrase(
                "The code used up its {seconds} s of CPU time. Look for a loop that never ends.",
                seconds=f"{limits.cpu_seconds:g}",
            ),
        ),
        "asleep": Finding(
            "timeout",
            phrase(
                "The code was stopped after {seconds} s, mostly spent sleeping or waiting.",
                seconds=f"{2 * limits.cpu_seconds:g}",
            ),
        ),
        "slow": Finding(
            "top-level",
            phrase(
                "The top-level code had run for {seconds} s by this line, so the "
                "statements that no case needs were left out.",
                seconds=f"{limits.statement_seconds:g}",
            ),
        ),
        "memory": Finding(
            "out-of-memory",
            phrase(
                "The code needed more than {size} MB of memory. Look for an array or "
                "a list that grows far too large.",
                size=limits.memory_mb,
            ),
        ),
        "too-large": Finding(
            "too-large",
            phrase(
                "The result is over the limit of {size} MB, or nested without end. "
                "Return only what the task asks for.",
                size=MAX_REPLY_BYTES >> 20,
            ),
        ),
        "blocked": Finding(
            "blocked",
            phrase(
                "The code tried something that is blocked here ({detail}). It may "
                "not use the network, start or signal a process, or touch files "
                "outside its own folder, which holds {size} MB.",
                detail=detail,
                size=limits.disk_mb,
            ),
        ),
        "library-blocked": Finding(
            "blocked",
            phrase(
                "The code tried something that is blocked here ({detail}). It may "
                "not use the network, start or signal a process, or touch files "
                "outside its own folder, which holds {size} MB.",
                detail=detail,
                size=limits.disk_mb,
            ),
        ),
        "no-package": Finding(
            "missing-module",
            phrase(
                "There is no module `{name}` on this machine. If it is a file of "
                "yours, hand it in too; otherwise check its spelling, and that it is "
                "installed.",
                name=detail,
            ),
        ),
        "notebook-import": Finding(
            "missing-module",
            phrase(
                "`{file}` is a notebook, and a notebook cannot be imported here. In "
                "a notebook, write `%run {file}` in place of the import. Or move the "
                "code to a .py file.",
                file=detail,
            ),
        ),
        "no-file": Finding("no-file", phrase("Your code wrote no file `{name}`.", name=detail)),
        "garbled": Finding(
            "blocked",
            phrase("The code wrote to the grader's own channel, so its answer was thrown away."),
        ),
        "exit": Finding(
            "exception",
            phrase("The code exited before it gave a result. Take out the call to exit."),
        ),
        "crash": Finding(
            "crash", phrase("The code crashed Python itself ({detail}).", detail=detail)
        ),
        "forbidden": Finding(
            "forbidden",
            phrase("This level does not allow `{name}`. Write that step yourself.", name=detail),
        ),
        "signature": Finding(
            "wrong-signature",
            phrase(
                "It is called as `{call}`, which does not fit its parameters ({detail}).",
                call=call,
                detail=detail,
            ),
        ),
    }
    if failure.cause in by_cause:
        return by_cause[failure.cause]
    problem = (
        _syntax(detail, line)
        if failure.cause == "syntax"
        else Finding("exception", phrase("The code raised {detail}", detail=detail))
    )
    advice = [k for error, code, k in _ADVICE if re.search(error, detail) and re.search(code, line)]
    return problem.followed_by(*advice[:1], gap="\n")


def _syntax(detail: str, line: str) -> Finding:
    if re.match(r"\s*(%%?|!)[A-Za-z]", line):
        return Finding(
            "syntax-error",
            phrase(
                "This line is a notebook's command, which is not Python. Take it "
                "out, or hand in the notebook itself."
            ),
        )
    if odd := re.search(r"invalid .*U\+([0-9A-F]{4})\b", detail):
        character = chr(int(odd[1], 16))
        twin = _ASCII_TWINS.get(character) or unicodedata.normalize("NFKC", character)
        if twin.isspace() or character in "\u200b\ufeff":
            return Finding(
                "syntax-error",
                phrase(
                    "This line has a full-width or invisible space. Type it again with "
                    "plain spaces."
                ),
            )
        if twin.isascii() and twin != character:
            return Finding(
                "syntax-error",
                phrase(
                    "This line has the full-width character `{character}`. Python needs "
                    "`{twin}`: switch your input method to English and type it again.",
                    character=character,
                    twin=twin,
                ),
            )
    if detail.startswith("TabError"):
        return Finding(
            "syntax-error",
            phrase("This line's indentation mixes tabs and spaces. Indent with spaces only."),
        )
    if detail.startswith("IndentationError"):
        return Finding(
            "syntax-error",
            phrase(
                "This line's indentation does not fit the line before it ({detail}). "
                "Line your code up with the markers, using spaces.",
                detail=detail,
            ),
        )
    if "parentheses in call to 'print'" in detail:
        return Finding(
            "syntax-error",
            phrase("This is Python 2's print. In Python 3, put parentheses round what you print."),
        )
    return Finding(
        "syntax-error", phrase("Python cannot read this line ({detail}).", detail=detail)
    )
