"""Explain why the code gave no value."""

import ast
import re
from typing import NamedTuple

from grader.diagnosis.code_facts import may_return_none, parse_function
from grader.diagnosis.common_findings import function_gives_none, variable_is_none, with_prefix
from grader.diagnosis.context import DiagnosisContext
from grader.diagnosis.syntax_errors import explain_syntax_error
from grader.diagnosis.timeout_causes import with_cause_of_timeout
from grader.diagnosis.typed_input import advice_on_input, explain_waiting, line_at_fault
from grader.files import MB
from grader.grading.result import Finding
from grader.i18n import Phrase, phrase
from grader.runtime.protocol import MAX_REPLY_BYTES, Limits
from grader.values import Cause, Failure

_MAX_DETAIL_CHARACTERS = 500
_MAX_FILE_NAME_CHARACTERS = 200
_MAX_COUNT_DIGITS = 10
# The errors of code that is given a value of a type or a size that it does not expect.
_UNUSABLE_VALUE_ERRORS = ("AttributeError", "IndexError", "KeyError", "TypeError", "ValueError")
# What a DataFrame has and a NumPy array lacks.
_TABLE_ATTRIBUTES = (
    "agg|apply|assign|at|columns|describe|drop|dropna|dtypes|fillna|groupby|head|iat|iloc|"
    "iterrows|itertuples|loc|tail|to_numpy|values"
)
_ARRAY_FOR_TABLE = phrase(
    "This line is written for a pandas DataFrame, but the value is a NumPy array. An array has no "
    "labels: take a column by its position, as in `a[:, 0]`."
)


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
            "On an np.matrix, `*` is a matrix product, and these shapes do not fit one. Transpose "
            "one side, or use `np.multiply` to work element by element."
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
        message=phrase("In Python, `^` is not a power. Use `**`, or `np.power` for an array."),
    ),
    _Advice(
        error=rf"'(numpy\.ndarray|matrix)' object has no attribute '({_TABLE_ATTRIBUTES})'",
        message=_ARRAY_FOR_TABLE,
    ),
    _Advice(
        error="^IndexError: only integers, slices",
        code=r"""[\w)\]]\[\[?\s*['"]""",
        message=_ARRAY_FOR_TABLE,
    ),
    _Advice(
        error=(
            r"'(DataFrame|Series)' object has no attribute '(flatten|ravel|reshape)'"
            r"|^(InvalidIndex|Key)Error: \(.*slice\("
        ),
        message=phrase(
            "This line is written for a NumPy array. If the value is a pandas table, "
            "`.to_numpy()` gives its array."
        ),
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
        message=phrase("If that is a variable's name, remove the quotes around it."),
    ),
    _Advice(
        error="^FileNotFoundError",
        message=phrase("The data files are in the working folder. Check the name."),
    ),
]


def find_waiting_for_a_person(context: DiagnosisContext) -> list[Finding]:
    """Report an `input()` or a breakpoint that nobody answered. It needs no further search."""
    failure = context.failure
    if failure and explain_waiting(failure):
        return find_runtime_error(context)
    return []


def find_runtime_error(context: DiagnosisContext) -> list[Finding]:
    """Report why a public case gave no value, at the line that is most likely the cause."""
    failure = context.failure
    if not failure:
        return []
    if failure.cause == "count":
        return [_wrong_number_of_results(context, failure)]

    line_finder = context.line_finder
    line = line_at_fault(failure, line_finder)
    function = _function_that_gave_none(context, failure)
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
        finding = finding.at(line_finder.matching_line(r"\bwhile\b", context.function))
        stub_names = context.prepared.level.stub.definitions
        entry_points = [context.function] if context.function else [None, *stub_names]
        finding = with_cause_of_timeout(finding, failure, line_finder, entry_points)
        line = finding.line
        if context.run.printed.is_full:
            finding = finding.followed_by(phrase("It also kept printing."))
    if _is_raised_by_calling_code(context, failure):
        advice = phrase(
            "The error came from the level's own code, which calls yours. "
            "Check what your code returns."
        )
        finding = finding.followed_by(advice, gap="\n")

    return [naming_other_file(finding, failure, line_finder.source.file).at(line)]


def _is_raised_by_calling_code(context: DiagnosisContext, failure: Failure) -> bool:
    """Return whether a runner script, or a case's own code, could not use what it was given."""
    is_unusable = failure.cause == "exception" and failure.detail.startswith(_UNUSABLE_VALUE_ERRORS)
    return is_unusable and not failure.frames and context.case.has_code_to_hide


def _function_that_gave_none(context: DiagnosisContext, failure: Failure) -> str | None:
    """Return the function that gave None to the level's code, if only one function could have."""
    if failure.frames or "NoneType" not in failure.detail:
        return None
    candidates = []
    for name in _functions_whose_result_is_used(context.case.runner_code or context.case.code):
        definition = parse_function(context.outline, name)
        if definition and may_return_none(definition):
            candidates.append(name)
    return candidates[0] if len(candidates) == 1 else None


def _functions_whose_result_is_used(author_code: str) -> set[str]:
    """Return the names that the code calls, other than in a statement that is only that call."""
    nodes = list(ast.walk(ast.parse(author_code)))
    whole_statements = {node.value for node in nodes if isinstance(node, ast.Expr)}
    names = set()
    for node in nodes:
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
                if node not in whole_statements:
                    names.add(name)
    return names


def naming_other_file(finding: Finding, failure: Failure, main_file: str) -> Finding:
    """Return a finding that starts with the failure's file and line, if it is another file."""
    if not failure.frames or failure.frames[-1].file == main_file:
        return finding
    frame = failure.frames[-1]
    return with_prefix(f"{frame.file[:_MAX_FILE_NAME_CHARACTERS]}:{frame.line}:", finding)


def _wrong_number_of_results(context: DiagnosisContext, failure: Failure) -> Finding:
    function = context.function or ""
    message = phrase(
        "`{name}` must return these values together: {expected}. It returns {count} instead.",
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
        explain_waiting(failure)
        or _explain_limit(cause, limits)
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
                "By this line, the top-level code had run for {seconds} s. So the grader skipped "
                "the statements that no case needs.",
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
                "The call `{call}` does not fit your parameters ({detail}).",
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

    advice = advice_on_error(detail, raising_code) or advice_on_input(detail, raising_code)
    return finding.followed_by(advice, gap="\n") if advice else finding


def advice_on_error(detail: str, raising_code: str) -> Phrase | None:
    """Return a hint for an error's text and the line that raised it, if one applies."""
    for advice in _ADVICE:
        if re.search(advice.error, detail) and re.search(advice.code, raising_code):
            return advice.message
    return None
