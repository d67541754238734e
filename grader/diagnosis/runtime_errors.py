"""Explain why the code gave no value."""

import re
from typing import NamedTuple

from grader.diagnosis.common_findings import function_gives_none, variable_is_none, with_prefix
from grader.diagnosis.context import DiagnosisContext
from grader.diagnosis.syntax_errors import explain_syntax_error
from grader.files import MB
from grader.grading.result import Finding
from grader.i18n import Phrase, phrase
from grader.runtime.protocol import MAX_REPLY_BYTES, Limits
from grader.values import Cause, Failure

_MAX_DETAIL_CHARACTERS = 500
_MAX_FILE_NAME_CHARACTERS = 200
_MAX_COUNT_DIGITS = 10


class _Advice(NamedTuple):
    """A hint for an error whose text matches `error`, raised by a line that matches `code`."""

    error: str
    message: Phrase
    code: str = ""


# The first that matches is added to the explanation.
_ADVICE = [
    _Advice(
        error="not aligned",
        code=r"[^*]\*[^*]",
        message=phrase(
            "This is a matrix product, as `*` is on an np.matrix, and the shapes "
            "do not fit it. Transpose one side, or use `np.multiply` to work "
            "element by element."
        ),
    ),
    _Advice(
        error="not aligned|broadcast|mismatch in its core",
        message=phrase("Two arrays' shapes do not fit. Print each one's `.shape` on that line."),
    ),
    _Advice(
        error="must be square",
        code=r"\*\*",
        message=phrase(
            "On an np.matrix, `**` is the matrix power. `np.power` works element by element."
        ),
    ),
    _Advice(
        error=r"bitwise_xor|for \^",
        code=r"\^",
        message=phrase("In Python, `^` is not a power. Use `np.power`."),
    ),
    _Advice(
        error="unicodeescape",
        message=phrase("A backslash in a string starts an escape. Write paths with `/`."),
    ),
    _Advice(
        error="^NameError",
        message=phrase(
            "That name has no value yet. Check its spelling, and set or import it first."
        ),
    ),
    _Advice(
        error=r"^FileNotFoundError.*: '\w+'$",
        message=phrase("If that is a variable's name, take the quotes off it."),
    ),
    _Advice(
        error="^FileNotFoundError",
        message=phrase("The data files are in the working folder. Check the name."),
    ),
]


def find_runtime_error(context: DiagnosisContext) -> list[Finding]:
    """Report why a public case gave no value, at the line that is most likely the cause."""
    failure = context.failure
    if not failure:
        return []
    if failure.cause == "count":
        return [_wrong_number_of_results(context, failure)]

    line_finder = context.line_finder
    line = line_finder.failure_line(failure)
    function = _function_without_return(context, failure)
    if function:
        return [function_gives_none(function).at(line_finder.definition_line(function))]
    if not context.function and not line and "'NoneType' object" in failure.detail:
        return [variable_is_none(context.first_wrong.output)]

    limits = context.prepared.limits
    finding = explain_failure(
        failure, limits, call=context.case.code, raising_code=line_finder.raising_code(failure)
    )
    if failure.cause == "signature":
        line = line_finder.definition_line(context.function or "")
    if finding.id == "timeout":
        line = line_finder.matching_line(r"\bwhile\b", context.function)
        if context.run.printed.is_full:
            finding = finding.followed_by(phrase("It also kept printing."))

    return [naming_other_file(finding, failure, line_finder.source.file).at(line)]


def _function_without_return(context: DiagnosisContext, failure: Failure) -> str | None:
    """Return the function whose None a runner script failed on, if it can only be that one."""
    if failure.frames or "NoneType" not in failure.detail:
        return None
    runner_code = context.case.runner_code or ""
    outline = context.line_finder.outline
    called = [name for name in outline.definitions if f"{name}(" in runner_code]
    span = outline.definition_span(called[0]) if len(called) == 1 else None
    if not span:
        return None
    code = "\n".join(outline.lines[span.first - 1 : span.last])
    return None if re.search(r"\b(return|yield|class)\b", code) else called[0]


def naming_other_file(finding: Finding, failure: Failure, main_file: str) -> Finding:
    """Return a finding that starts with the failure's file and line, if it is another file."""
    if not failure.frames or failure.frames[-1].file == main_file:
        return finding
    frame = failure.frames[-1]
    return with_prefix(f"{frame.file[:_MAX_FILE_NAME_CHARACTERS]}:{frame.line}:", finding)


def _wrong_number_of_results(context: DiagnosisContext, failure: Failure) -> Finding:
    function = context.function or ""
    message = phrase(
        "`{name}` must return {expected}, together. It returns {count} instead.",
        name=function,
        expected=", ".join(context.case.outputs),
        count=failure.detail[:_MAX_COUNT_DIGITS],
    )
    line = context.line_finder.matching_line(r"\breturn\b", function)
    return Finding(id="wrong-shape", phrase=message, line=line)


def explain_failure(
    failure: Failure, limits: Limits, *, call: str = "", raising_code: str = ""
) -> Finding:
    """Return a finding, with no line, that explains any failure.

    `call` is the case's code, and `raising_code` is the line that failed, where they are known.
    """
    cause = failure.cause
    detail = failure.detail[:_MAX_DETAIL_CHARACTERS]
    finding = (
        _explain_limit(cause, limits)
        or _explain_blocked(cause, detail, limits)
        or _explain_missing(cause, detail)
        or _explain_other_cause(cause, detail, call)
    )
    return finding or _explain_exception(cause, detail, raising_code)


def _explain_limit(cause: Cause, limits: Limits) -> Finding | None:
    """Explain a failure that comes from a limit on time, memory or size."""
    match cause:
        case "timeout":
            message = phrase(
                "The code used up its {seconds} s of CPU time. Look for a loop that never ends.",
                seconds=f"{limits.cpu_seconds:g}",
            )
            return Finding(id="timeout", phrase=message)
        case "asleep":
            message = phrase(
                "The code was stopped after {seconds} s, mostly spent sleeping or waiting.",
                seconds=f"{2 * limits.cpu_seconds:g}",
            )
            return Finding(id="timeout", phrase=message)
        case "slow":
            message = phrase(
                "The top-level code had run for {seconds} s by this line, so the "
                "statements that no case needs were left out.",
                seconds=f"{limits.statement_seconds:g}",
            )
            return Finding(id="top-level", phrase=message)
        case "memory":
            message = phrase(
                "The code needed more than {size} MB of memory. Look for an array or "
                "a list that grows far too large.",
                size=limits.memory_mb,
            )
            return Finding(id="out-of-memory", phrase=message)
        case "too-large":
            message = phrase(
                "The result is over the limit of {size} MB, or nested without end. "
                "Return only what the task asks for.",
                size=MAX_REPLY_BYTES // MB,
            )
            return Finding(id="too-large", phrase=message)
    return None


def _explain_blocked(cause: Cause, detail: str, limits: Limits) -> Finding | None:
    """Explain a failure that comes from something which the sandbox or the level does not allow."""
    match cause:
        case "blocked" | "library-blocked":
            message = phrase(
                "The code tried something that is blocked here ({detail}). It may "
                "not use the network, start or signal a process, or touch files "
                "outside its own folder, which holds {size} MB.",
                detail=detail,
                size=limits.disk_mb,
            )
            return Finding(id="blocked", phrase=message)
        case "garbled":
            message = phrase(
                "The code wrote to the grader's own channel, so its answer was thrown away."
            )
            return Finding(id="blocked", phrase=message)
        case "forbidden":
            message = phrase(
                "This level does not allow `{name}`. Write that step yourself.", name=detail
            )
            return Finding(id="forbidden", phrase=message)
    return None


def _explain_missing(cause: Cause, detail: str) -> Finding | None:
    """Explain a failure that comes from a module or a file which is not there."""
    match cause:
        case "no-package":
            message = phrase(
                "There is no module `{name}` on this machine. If it is a file of "
                "yours, hand it in too; otherwise check its spelling, and that it is "
                "installed.",
                name=detail,
            )
            return Finding(id="missing-module", phrase=message)
        case "notebook-import":
            message = phrase(
                "`{file}` is a notebook, and a notebook cannot be imported here. In "
                "a notebook, write `%run {file}` in place of the import. Or move the "
                "code to a .py file.",
                file=detail,
            )
            return Finding(id="missing-module", phrase=message)
        case "no-file":
            message = phrase("Your code wrote no file `{name}`.", name=detail)
            return Finding(id="no-file", phrase=message)
    return None


def _explain_other_cause(cause: Cause, detail: str, call: str) -> Finding | None:
    """Explain an exit, a crash, or a call that does not fit the function's parameters."""
    match cause:
        case "exit":
            message = phrase("The code exited before it gave a result. Take out the call to exit.")
            return Finding(id="exception", phrase=message)
        case "crash":
            message = phrase("The code crashed Python itself ({detail}).", detail=detail)
            return Finding(id="crash", phrase=message)
        case "signature":
            message = phrase(
                "It is called as `{call}`, which does not fit its parameters ({detail}).",
                call=call,
                detail=detail,
            )
            return Finding(id="wrong-signature", phrase=message)
    return None


def _explain_exception(cause: Cause, detail: str, raising_code: str) -> Finding:
    """Explain a syntax error or any other exception, with advice if some applies."""
    if cause == "syntax":
        finding = Finding(id="syntax-error", phrase=explain_syntax_error(detail, raising_code))
    else:
        finding = Finding(id="exception", phrase=phrase("The code raised {detail}", detail=detail))

    advice = advice_on_error(detail, raising_code)
    return finding.followed_by(advice, gap="\n") if advice else finding


def advice_on_error(detail: str, raising_code: str) -> Phrase | None:
    """Return a hint for an error's text and the line that raised it, if one applies."""
    for advice in _ADVICE:
        if re.search(advice.error, detail) and re.search(advice.code, raising_code):
            return advice.message
    return None
