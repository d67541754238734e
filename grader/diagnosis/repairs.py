"""Find a small mistake by fixing it. It is reported only if the fixed file passes every case."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain, islice, pairwise
from typing import NamedTuple

from grader.diagnosis.context import DiagnosisContext
from grader.diagnosis.line_finder import strip_comment
from grader.diagnosis.repair_patterns import SMALL_MISTAKES, SmallMistake
from grader.grading.outcomes import all_right
from grader.grading.result import Finding
from grader.i18n import phrase

# These limits keep the search short, however large the file is.
_MAX_REPAIRS = 100
_MAX_LINES = 60
_MAX_LINE_LENGTH = 200
_MAX_FUNCTION_CHARACTERS = 4000
_MAX_SINGLE_SITES = 4
_MAX_NAMES_USED_ONCE = 30
_MAX_TOP_LEVEL_VARIABLES = 4
_MAX_TYPED_SIZES = 3

_MIN_NAME_SIMILARITY = 0.75
_INDENT = "    "
_CONDITION = re.compile(r"\s*(if|elif|while)\b")
_ASSIGNMENT = re.compile(r"(?!\s*(if|assert|return)\b)[^(#]*[^=!<>]=[^=]")
# In a condition, the fixes for these mistakes could merely disable the check that it makes.
_NOT_FIXED_IN_CONDITIONS = ("wrong-operator", "precedence")
# The errors that a line in the wrong place may cause. Any other says more than a move would.
_ERRORS_OF_MISPLACED_LINES = ("NameError", "UnboundLocalError", "ValueError")

# Where a mistake may be: the number of a line, and a match in that line.
_Site = tuple[int, re.Match[str]]


class _Repair(NamedTuple):
    """The whole file with one change, and the finding to report if it then passes."""

    finding: Finding
    code: str


def find_by_repair(context: DiagnosisContext) -> list[Finding]:
    """Try small changes to the file, and report the first that makes it pass."""
    case_runner = context.case_runner
    forms = _forms_to_try(context)
    repairs = chain(_repairs_within_lines(context), _repairs_of_whole_lines(context))
    for repair in islice(repairs, _MAX_REPAIRS):
        case_runner.replace_code(repair.code)
        for form in forms:
            if _passes(context, form):
                # Experiments leave out the unused statements. If that alone makes the file pass,
                # the repair shows nothing.
                case_runner.replace_code(context.outline.text)
                if _passes(context, form):
                    return []
                confirmation = phrase("With that one thing fixed, it passes.")
                return [repair.finding.followed_by(confirmation)]
            if case_runner.is_exhausted(context.case):
                return []
    return []


def _forms_to_try(context: DiagnosisContext) -> list[int]:
    forms = [context.form]
    if context.function and not context.outline.regions:  # The chosen form is then only a guess.
        all_forms = range(len(context.prepared.declaration.forms))
        forms += [form for form in all_forms if form != context.form]
    return forms


def _passes(context: DiagnosisContext, form: int) -> bool:
    case_runner = context.case_runner
    return all(all_right(case_runner.best_outcomes(case, form)) for case in context.all_cases)


def _lines_to_repair(context: DiagnosisContext) -> list[int]:
    """Return the student's lines in the function and in those that it calls; or at the top level.

    For a program, they are all of the student's lines.
    """
    line_finder = context.line_finder
    if context.case.kind == "program":
        return list(line_finder.own_lines)[:_MAX_LINES]

    called = re.findall(r"(\w+)\(", context.function_body)
    helpers = [name for name in called if name in context.outline.definitions]
    lines: dict[int, str] = {}
    for function in (context.function, *helpers):
        lines.update(line_finder.own_lines_in(function))
    return list(lines)[:_MAX_LINES]


def _repairs_within_lines(context: DiagnosisContext) -> Iterator[_Repair]:
    """Yield each small mistake fixed at one site at a time, and then at all its sites at once."""
    file_lines = context.outline.lines
    code_by_line = {line: strip_comment(file_lines[line - 1]) for line in _lines_to_repair(context)}
    mistakes = [
        *_misspelled_names(context),
        *_top_level_variables_read(context),
        *_typed_sizes(context),
        *SMALL_MISTAKES,
    ]
    for mistake in mistakes:
        for pattern, replacement in mistake.fixes.items():
            sites = _find_sites(mistake, pattern, code_by_line)
            selections = [[site] for site in sites[:_MAX_SINGLE_SITES]]
            if len(sites) > 1:
                selections.append(sites)

            for selection in selections:
                first_line, _match = selection[0]
                finding = Finding(id=mistake.id, phrase=mistake.message, line=first_line)
                yield _Repair(finding, _replace_at_sites(file_lines, selection, replacement))


def _find_sites(mistake: SmallMistake, pattern: str, code_by_line: dict[int, str]) -> list[_Site]:
    sites = []
    for line, code in code_by_line.items():
        if len(code) >= _MAX_LINE_LENGTH:
            continue
        if mistake.id in _NOT_FIXED_IN_CONDITIONS and _CONDITION.match(code):
            continue
        sites += [(line, match) for match in re.finditer(pattern, code)]
    return sites


def _replace_at_sites(file_lines: list[str], sites: list[_Site], replacement: str) -> str:
    """Return the file's text with the match at each site replaced."""
    fixed = list(file_lines)
    for line, match in reversed(sites):  # From the right, so that the other offsets stay true.
        text = fixed[line - 1]
        fixed[line - 1] = text[: match.start()] + match.expand(replacement) + text[match.end() :]
    return "\n".join(fixed)


def _whole_word(word: str) -> str:
    """Return a pattern for a name or a number that is not part of another, nor an attribute."""
    return rf"(?<![\w.]){word}\b"


def _misspelled_names(context: DiagnosisContext) -> Iterator[SmallMistake]:
    """Yield each name that occurs only once, as meant for a similar one or for the one returned."""
    span = context.outline.definition_span(context.function or "")
    if not span:
        return
    lines = context.outline.lines[span.first - 1 : span.last]
    code = "\n".join(line.split("#")[0] for line in lines)[:_MAX_FUNCTION_CHARACTERS]
    names = re.findall(r"(?<![\w.])[^\W\d]\w*", code)
    returned_names = re.findall(r"return (\w+)$", code)

    used_once = [name for name in names if names.count(name) == 1]
    for name in used_once[:_MAX_NAMES_USED_ONCE]:
        spellings = {other.lower(): other for other in names if other != name}
        similar = get_close_matches(name.lower(), spellings, n=1, cutoff=_MIN_NAME_SIMILARITY)
        candidates = [spellings[match] for match in similar]
        is_assigned = re.search(rf"(?m)^\s*{name} ?=[^=]", code)
        if is_assigned:
            candidates += returned_names

        for meant in dict.fromkeys(candidates):
            message = phrase(
                "This line has `{name}` where it means `{meant}`.", name=name, meant=meant
            )
            yield SmallMistake(id="wrong-name", message=message, fixes={_whole_word(name): meant})


def _top_level_variables_read(context: DiagnosisContext) -> Iterator[SmallMistake]:
    """Yield each top-level variable that the function reads, as meant for each parameter."""
    parameters = context.outline.parameters(context.function or "")
    variables = re.findall(r"(?m)^(\w+)(?:, ?\w+)* ?=", context.outline.text)
    words = dict.fromkeys(re.findall(r"(?<![\w.])\w+", context.own_code))
    variables_read = [word for word in words if word in variables]

    for name in variables_read[:_MAX_TOP_LEVEL_VARIABLES]:
        if name in parameters:
            continue
        for meant in parameters:
            message = phrase(
                "This line reads the top-level variable `{name}`, where it should "
                "use the argument `{meant}`.",
                name=name,
                meant=meant,
            )
            yield SmallMistake(id="wrong-name", message=message, fixes={_whole_word(name): meant})


def _typed_sizes(context: DiagnosisContext) -> Iterator[SmallMistake]:
    """Yield each integer of several digits, as meant for the length of the first argument."""
    parameters = context.outline.parameters(context.function or "")
    if not parameters:
        return
    sizes = list(dict.fromkeys(re.findall(r"(?<![\w.])[1-9]\d+(?![\w.])", context.own_code)))
    for size in sizes[:_MAX_TYPED_SIZES]:
        message = phrase(
            "{size} is typed in, where the size should come from the arguments.", size=size
        )
        fixes = {_whole_word(size): f"len({parameters[0]})"}
        yield SmallMistake(id="hard-coded", message=message, fixes=fixes)


def _repairs_of_whole_lines(context: DiagnosisContext) -> Iterator[_Repair]:
    """Yield the file with one line removed, indented differently, or run one line earlier."""
    failure = context.failure
    if failure and not failure.detail.startswith(_ERRORS_OF_MISPLACED_LINES):
        return

    file_lines = context.outline.lines
    own_lines = context.line_finder.own_lines
    statements = [line for line in _lines_to_repair(context) if not own_lines[line].endswith(":")]
    assignments = [line for line in statements if _ASSIGNMENT.match(file_lines[line - 1])]

    for line in statements:
        text = file_lines[line - 1]
        changes_a_value = line in assignments or "inplace" in text
        # To remove a line that raises would say less than its error does.
        if not failure and changes_a_value and "round" not in text:
            yield _remove_line(file_lines, line)
        yield from _reindent_line(file_lines, line)

    for above, line in pairwise(assignments):
        first = file_lines[above - 1]
        second = file_lines[line - 1]
        if "round" not in second and first.split("=")[0] != second.split("=")[0]:
            yield _swap_lines(file_lines, above, line)


def _remove_line(file_lines: list[str], line: int) -> _Repair:
    message = phrase("This line spoils a result that is right without it.")
    finding = Finding(id="extra-line", phrase=message, line=line)
    indentation = _indentation_of(file_lines[line - 1])
    return _Repair(finding, _with_lines(file_lines, {line: f"{indentation}pass"}))


def _reindent_line(file_lines: list[str], line: int) -> Iterator[_Repair]:
    """Yield the line moved out of its block, and moved into the block above, where it can be."""
    text = file_lines[line - 1]
    indentation = _indentation_of(text)
    if len(indentation) > len(_INDENT):
        message = phrase(
            "This line is indented too far: it belongs after the block above it, not inside."
        )
        finding = Finding(id="indentation", phrase=message, line=line)
        yield _Repair(finding, _with_lines(file_lines, {line: text[len(_INDENT) :]}))

    text_above = file_lines[line - 2]
    if text_above.startswith(indentation + _INDENT):
        message = phrase(
            "This line is not indented far enough: it belongs inside the block above it."
        )
        finding = Finding(id="indentation", phrase=message, line=line)
        yield _Repair(finding, _with_lines(file_lines, {line: _INDENT + text}))


def _swap_lines(file_lines: list[str], above: int, line: int) -> _Repair:
    message = phrase("This line comes too late: it has to run before the one above it.")
    finding = Finding(id="wrong-order", phrase=message, line=line)
    swapped = {above: file_lines[line - 1], line: file_lines[above - 1]}
    return _Repair(finding, _with_lines(file_lines, swapped))


def _indentation_of(text: str) -> str:
    return text.removesuffix(text.lstrip())


def _with_lines(file_lines: list[str], new_lines: dict[int, str]) -> str:
    """Return the file's text with some lines, given by number, replaced."""
    return "\n".join(new_lines.get(line, text) for line, text in enumerate(file_lines, 1))
