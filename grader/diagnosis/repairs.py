"""Find a small slip by mending it: it is named only if the mended file passes every case."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain, islice, pairwise

from grader.diagnosis.context import DiagnosisContext
from grader.grading.case_runner import count_right
from grader.grading.result import Finding
from grader.i18n import Phrase, joined, phrase

_MAX_TRIES = 100
_MAX_SITES = 4
# A name or a number, with any attributes, calls and subscripts after it.
_TERM = r"[\w.]+(?:\([^()]*\)|\[[^\[\]]*\]|\.\w+)*"
_AXIS = r"(axis ?= ?|\.(?:mean|std|sum|var|max|min)\()"
# What to say, a pattern for the slip, and what to put in its place. The most telling come first.
_REPAIRS = [
    ("floor-division", r"//", "/"),
    ("caret", r"\^", "**"),
    ("returns-none.printed", r"print\(([^,]*)\)$", r"return \1"),
    ("return-in-loop", r"^(\s+)(?: {4}|\t)return\b", r"\1return"),
    ("stops-early", r"\bbreak$", "pass"),
    ("not-accumulated", r"^(\s+\w+) = (?=.*\[)", r"\1 += "),
    ("wrong-axis", rf"{_AXIS}-?1\b", r"\g<1>0"),
    ("wrong-axis", rf"{_AXIS}0\b", r"\g<1>1"),
    ("wrong-axis.none", r"\b(mean|std|sum)\(([^(),]+)\)", r"\1(\2, axis=0)"),
    ("wrong-axis.none", r"\.(mean|std|sum)\(\)", r".\1(axis=0)"),
    ("transposed.indices", r"\[([a-z]\w*), ?([a-z]\w*)\]", r"[\2, \1]"),
    ("transposed.indices", r"\[([a-z]\w*)\]\[([a-z]\w*)\]", r"[\2][\1]"),
    ("off-by-one.start", r"range\(1, ?", "range("),
    ("off-by-one.end", r"(range\(.*?) ?[-+] ?1\)", r"\1)"),
    ("off-by-one.boundary", r"(?<![<>-])([<>])(?![<>=])", r"\1="),
    ("off-by-one.boundary", r"([<>])=", r"\1"),
    ("precedence", rf"/ ?({_TERM} ?\* ?{_TERM})", r"/ (\1)"),
    ("precedence", rf"(?<![\w.])((?:{_TERM} ?[-+*@] ?)*{_TERM} ?[-+] ?{_TERM})(?= ?[*/])", r"(\1)"),
    ("not-squared.doubled", r"(?<=[)\w\]]) ?(?<!\*)\* ?2\b(?![.\d])", " ** 2"),
    ("row-count", r"\b(\w+)\.size\b", r"len(\1)"),
    ("shared-rows", r"\[(\[.*\] ?\* ?.+)\] ?\* ?(.+)$", r"[\1 for _ in range(\2)]"),
    ("not-copied", r"^(\s*\w+ = [a-zA-Z]\w*)$", r"\1.copy()"),
    ("not-called", r"^(\s*[\w.]+\.\w+)$", r"\1()"),
    ("not-called", r"\.(sum|mean|std|copy)\b(?!\()", r".\1()"),
    ("result-dropped", r"^(\s*)(\w+)(\.\w+\(.*\))$", r"\1\2 = \2\3"),
    ("broadcast.transpose", r"\.T\b", ""),
    ("wrong-operator.element-wise", rf"({_TERM}) ?\* ?({_TERM})", r"np.multiply(\1, \2)"),
    ("wrong-operator.product", r"(?<!\*)\*(?![*=])", "@"),
    ("wrong-operator.sign", r"(?<![eE])\+", "-"),
    ("wrong-operator.sign", r"(?<![eE])-(?!>)", "+"),
    ("wrong-operator.divides", r"(?<!/)/(?!/)", "*"),
    ("wrong-index", r"(?<=[\[, ])i(?=[\],])", "j"),
    ("wrong-index", r"(?<=[\[, ])j(?=[\],])", "i"),
    ("wrong-index", r"(?<=[a-z])0\b|\b0(?=[^][.]*\])", "1"),
    ("wrong-index", r"(?<=[a-z])1\b|\b1(?=[^][.]*\])", "0"),
]


def by_repair(suspect: DiagnosisContext) -> list[Finding]:
    examiner, forms = suspect.examiner, [suspect.form]
    if suspect.function and not suspect.lines.outline.regions:  # Its own form is only a guess.
        forms += [n for n in range(len(suspect.exam.declaration.forms)) if n != suspect.form]
    for message, line, text in islice(chain(_mended(suspect), _rearranged(suspect)), _MAX_TRIES):
        examiner.turn_to(text)
        for form in forms:
            if _passes(suspect, form):
                # Experiments leave out the trials. If that alone helps, the repair shows nothing.
                examiner.turn_to(suspect.lines.outline.text)
                if _passes(suspect, form):
                    return []
                return [Finding.of(joined([message, phrase("then-passes")]), line)]
            if examiner.exhausted(suspect.first.case):
                return []
    return []


def _passes(suspect: DiagnosisContext, form: int) -> bool:
    judged = (suspect.examiner.best(case, form) for case in suspect.cases)
    return all(count_right(outcomes) == len(outcomes) for outcomes in judged)


def _mended(suspect: DiagnosisContext) -> Iterator[tuple[Phrase, int, str]]:
    """Each slip mended in one place, and then in all its places at once."""
    lines = suspect.lines
    own = _own(suspect)
    code = {n: lines.outline.lines[n - 1].split("#")[0].rstrip() for n in own}
    listed = [(phrase(key), pattern, mended) for key, pattern, mended in _REPAIRS]
    particular = [*_misspellings(suspect), *_outsiders(suspect), *_sizes(suspect)]
    for message, pattern, mended in particular + listed:
        sites = [(n, m) for n in code if len(code[n]) < 200 for m in re.finditer(pattern, code[n])]
        if message.id in ("wrong-operator", "precedence"):  # These could merely disable a test.
            sites = [(n, m) for n, m in sites if not re.match(r"\s*(if|elif|while)\b", code[n])]
        for chosen in [*([site] for site in sites[:_MAX_SITES]), *([sites] if sites[1:] else [])]:
            text = list(lines.outline.lines)
            for n, match in reversed(chosen):
                start, end = match.span()
                text[n - 1] = text[n - 1][:start] + match.expand(mended) + text[n - 1][end:]
            yield message, chosen[0][0], "\n".join(text)


def _misspellings(suspect: DiagnosisContext) -> Iterator[tuple[Phrase, str, str]]:
    """A name that stands only once may be meant for one like it, or for the one returned."""
    span = suspect.lines.outline.definition(suspect.function or "")
    lines = suspect.lines.outline.lines[span.first - 1 : span.last] if span else []
    text = "\n".join(line.split("#")[0] for line in lines)[:4000]
    names, returned = re.findall(r"(?<![\w.])[^\W\d]\w*", text), re.findall(r"return (\w+)$", text)
    for name in [name for name in names if names.count(name) == 1][:30]:
        others = {other.lower(): other for other in names if other != name}
        meant = [others[close] for close in get_close_matches(name.lower(), others, 1, 0.75)]
        is_set = re.search(rf"(?m)^\s*{name} ?=[^=]", text)
        for other in dict.fromkeys(meant + (returned if is_set else [])):
            yield phrase("wrong-name", name=name, meant=other), rf"(?<![\w.]){name}\b", other


def _outsiders(suspect: DiagnosisContext) -> Iterator[tuple[Phrase, str, str]]:
    """A top-level variable, read where one of the function's parameters is meant."""
    outline, function = suspect.lines.outline, suspect.function or ""
    parameters, used = outline.parameters(function), re.findall(r"(?<![\w.])\w+", suspect.code)
    variables = re.findall(r"(?m)^(\w+)(?:, ?\w+)* ?=", outline.text)
    for name in [name for name in dict.fromkeys(used) if name in variables][:4]:
        for meant in parameters if name not in parameters else ():
            message = phrase("wrong-name.outside", name=name, meant=meant)
            yield message, rf"(?<![\w.]){name}\b", meant


def _sizes(suspect: DiagnosisContext) -> Iterator[tuple[Phrase, str, str]]:
    """A number that is typed in, where the length of the first argument is meant."""
    sizes = list(dict.fromkeys(re.findall(r"(?<![\w.])[1-9]\d+(?![\w.])", suspect.code)))
    for first in suspect.lines.outline.parameters(suspect.function or "")[:1]:
        for size in sizes[:3]:
            yield phrase("hard-coded.size", size=size), rf"(?<![\w.]){size}\b", f"len({first})"


def _rearranged(suspect: DiagnosisContext) -> Iterator[tuple[Phrase, int, str]]:
    """One line taken out, indented otherwise, or run before the one above it."""
    lines, own = suspect.lines.outline.lines, _own(suspect)

    def with_lines(changes: dict[int, str]) -> str:
        return "\n".join(changes.get(n, text) for n, text in enumerate(lines, 1))

    error = suspect.failure
    if error and not error.detail.startswith(("NameError", "UnboundLocalError", "ValueError")):
        return  # Taking out a line that raises says less than its error does.
    simple = {n: lines[n - 1] for n in own if not suspect.lines.own[n].endswith(":")}
    assignments = {
        n: text
        for n, text in simple.items()
        if re.match(r"(?!\s*(if|assert|return)\b)[^(#]*[^=!<>]=[^=]", text)
    }
    for n, text in simple.items():
        indent = text.removesuffix(text.lstrip())
        if not error and (n in assignments or "inplace" in text) and "round" not in text:
            yield phrase("extra-line"), n, with_lines({n: f"{indent}pass"})
        if len(indent) > 4:
            yield phrase("indentation.too-far"), n, with_lines({n: text[4:]})
        if lines[n - 2].startswith(f"{indent}    "):
            yield phrase("indentation.not-enough"), n, with_lines({n: f"    {text}"})
    for (above, first), (n, second) in pairwise(assignments.items()):
        if "round" not in second and first.split("=")[0] != second.split("=")[0]:
            yield phrase("wrong-order"), n, with_lines({above: second, n: first})


def _own(suspect: DiagnosisContext) -> list[int]:
    """The student's lines in the function and in those that it calls; or at the top level."""
    lines, calls = suspect.lines, re.findall(r"(\w+)\(", suspect.text)
    helpers = [name for name in calls if name in lines.outline.definitions]
    if suspect.first.case.kind == "program":
        return list(lines.own)[:60]
    return list({n: 0 for name in (suspect.function, *helpers) for n in lines.body(name)})[:60]
