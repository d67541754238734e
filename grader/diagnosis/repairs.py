"""Find a small slip by mending it: it is named only if the mended file passes every case."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain, islice, pairwise

from grader.diagnosis.context import DiagnosisContext
from grader.grading.case_runner import count_right
from grader.grading.result import Finding
from grader.i18n import phrase

_MAX_TRIES = 100
_MAX_SITES = 4
# A name or a number, with any attributes, calls and subscripts after it.
_TERM = r"[\w.]+(?:\([^()]*\)|\[[^\[\]]*\]|\.\w+)*"
_AXIS = r"(axis ?= ?|\.(?:mean|std|sum|var|max|min)\()"
# What to say, a pattern for the slip, and what to put in its place. The most telling come first.
_REPAIRS = [
    (
        Finding(
            "floor-division", phrase("`//` divides and then rounds down, so the fraction is lost.")
        ),
        r"//",
        "/",
    ),
    (Finding("caret", phrase("In Python, `^` is not a power.")), r"\^", "**"),
    (
        Finding("returns-none", phrase("This line prints the result, where it should return it.")),
        r"print\(([^,]*)\)$",
        r"return \1",
    ),
    (
        Finding(
            "return-in-loop",
            phrase("This `return` is indented too far, so the function ends too soon."),
        ),
        r"^(\s+)(?: {4}|\t)return\b",
        r"\1return",
    ),
    (
        Finding("stops-early", phrase("This line leaves the loop before it has finished.")),
        r"\bbreak$",
        "pass",
    ),
    (
        Finding(
            "not-accumulated",
            phrase(
                "This line replaces the total each time round the loop, where it should add to it."
            ),
        ),
        r"^(\s+\w+) = (?=.*\[)",
        r"\1 += ",
    ),
    (
        Finding(
            "wrong-axis",
            phrase(
                "This line works along the wrong axis. Axis 0 runs down the rows, and gives "
                "one value for each column."
            ),
        ),
        rf"{_AXIS}-?1\b",
        r"\g<1>0",
    ),
    (
        Finding(
            "wrong-axis",
            phrase(
                "This line works along the wrong axis. Axis 0 runs down the rows, and gives "
                "one value for each column."
            ),
        ),
        rf"{_AXIS}0\b",
        r"\g<1>1",
    ),
    (
        Finding(
            "wrong-axis",
            phrase(
                "This line works on the whole table at once. It needs an axis, to give one "
                "value for each column."
            ),
        ),
        r"\b(mean|std|sum)\(([^(),]+)\)",
        r"\1(\2, axis=0)",
    ),
    (
        Finding(
            "wrong-axis",
            phrase(
                "This line works on the whole table at once. It needs an axis, to give one "
                "value for each column."
            ),
        ),
        r"\.(mean|std|sum)\(\)",
        r".\1(axis=0)",
    ),
    (
        Finding("transposed", phrase("The two indices on this line have changed places.")),
        r"\[([a-z]\w*), ?([a-z]\w*)\]",
        r"[\2, \1]",
    ),
    (
        Finding("transposed", phrase("The two indices on this line have changed places.")),
        r"\[([a-z]\w*)\]\[([a-z]\w*)\]",
        r"[\2][\1]",
    ),
    (
        Finding("off-by-one", phrase("This loop starts at 1, and so misses the first item.")),
        r"range\(1, ?",
        "range(",
    ),
    (
        Finding("off-by-one", phrase("This loop ends one step too early or too late.")),
        r"(range\(.*?) ?[-+] ?1\)",
        r"\1)",
    ),
    (
        Finding(
            "off-by-one", phrase("This comparison does the wrong thing when both sides are equal.")
        ),
        r"(?<![<>-])([<>])(?![<>=])",
        r"\1=",
    ),
    (
        Finding(
            "off-by-one", phrase("This comparison does the wrong thing when both sides are equal.")
        ),
        r"([<>])=",
        r"\1",
    ),
    (
        Finding(
            "precedence",
            phrase(
                "This line lacks a pair of parentheses, so Python works it out in another "
                "order than you mean."
            ),
        ),
        rf"/ ?({_TERM} ?\* ?{_TERM})",
        r"/ (\1)",
    ),
    (
        Finding(
            "precedence",
            phrase(
                "This line lacks a pair of parentheses, so Python works it out in another "
                "order than you mean."
            ),
        ),
        rf"(?<![\w.])((?:{_TERM} ?[-+*@] ?)*{_TERM} ?[-+] ?{_TERM})(?= ?[*/])",
        r"(\1)",
    ),
    (
        Finding("not-squared", phrase("This line multiplies by 2, where it should square.")),
        r"(?<=[)\w\]]) ?(?<!\*)\* ?2\b(?![.\d])",
        " ** 2",
    ),
    (
        Finding(
            "row-count", phrase("`.size` counts every element, where the number of rows is meant.")
        ),
        r"\b(\w+)\.size\b",
        r"len(\1)",
    ),
    (
        Finding(
            "shared-rows",
            phrase(
                "Multiplying a list repeats one and the same row, so writing to one row "
                "writes to all."
            ),
        ),
        r"\[(\[.*\] ?\* ?.+)\] ?\* ?(.+)$",
        r"[\1 for _ in range(\2)]",
    ),
    (
        Finding(
            "not-copied",
            phrase("This line gives the same object a second name, where a copy is needed."),
        ),
        r"^(\s*\w+ = [a-zA-Z]\w*)$",
        r"\1.copy()",
    ),
    (
        Finding(
            "not-called",
            phrase("This line names a function but never calls it: the parentheses are missing."),
        ),
        r"^(\s*[\w.]+\.\w+)$",
        r"\1()",
    ),
    (
        Finding(
            "not-called",
            phrase("This line names a function but never calls it: the parentheses are missing."),
        ),
        r"\.(sum|mean|std|copy)\b(?!\()",
        r".\1()",
    ),
    (
        Finding(
            "result-dropped",
            phrase(
                "This line works out a new value and throws it away. It does not change the "
                "old one."
            ),
        ),
        r"^(\s*)(\w+)(\.\w+\(.*\))$",
        r"\1\2 = \2\3",
    ),
    (
        Finding(
            "broadcast",
            phrase(
                "One transpose on this line is too many, so the shapes do not line up or are "
                "broadcast. Print the `.shape` of each part."
            ),
        ),
        r"\.T\b",
        "",
    ),
    (
        Finding(
            "wrong-operator",
            phrase(
                "A `*` on this line is a matrix product, where it should work element by element."
            ),
        ),
        rf"({_TERM}) ?\* ?({_TERM})",
        r"np.multiply(\1, \2)",
    ),
    (
        Finding(
            "wrong-operator",
            phrase(
                "A `*` on this line works element by element, where a matrix product is needed."
            ),
        ),
        r"(?<!\*)\*(?![*=])",
        "@",
    ),
    (
        Finding("wrong-operator", phrase("A sign on this line is the wrong way round.")),
        r"(?<![eE])\+",
        "-",
    ),
    (
        Finding("wrong-operator", phrase("A sign on this line is the wrong way round.")),
        r"(?<![eE])-(?!>)",
        "+",
    ),
    (
        Finding("wrong-operator", phrase("This line divides, where it should multiply.")),
        r"(?<!/)/(?!/)",
        "*",
    ),
    (
        Finding(
            "wrong-index",
            phrase("This line uses a neighbour of the index, number or variable that it needs."),
        ),
        r"(?<=[\[, ])i(?=[\],])",
        "j",
    ),
    (
        Finding(
            "wrong-index",
            phrase("This line uses a neighbour of the index, number or variable that it needs."),
        ),
        r"(?<=[\[, ])j(?=[\],])",
        "i",
    ),
    (
        Finding(
            "wrong-index",
            phrase("This line uses a neighbour of the index, number or variable that it needs."),
        ),
        r"(?<=[a-z])0\b|\b0(?=[^][.]*\])",
        "1",
    ),
    (
        Finding(
            "wrong-index",
            phrase("This line uses a neighbour of the index, number or variable that it needs."),
        ),
        r"(?<=[a-z])1\b|\b1(?=[^][.]*\])",
        "0",
    ),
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
                return [
                    message.followed_by(phrase("With that one thing mended, it passes.")).at(line)
                ]
            if examiner.exhausted(suspect.first.case):
                return []
    return []


def _passes(suspect: DiagnosisContext, form: int) -> bool:
    judged = (suspect.examiner.best(case, form) for case in suspect.cases)
    return all(count_right(outcomes) == len(outcomes) for outcomes in judged)


def _mended(suspect: DiagnosisContext) -> Iterator[tuple[Finding, int, str]]:
    """Each slip mended in one place, and then in all its places at once."""
    lines = suspect.lines
    own = _own(suspect)
    code = {n: lines.outline.lines[n - 1].split("#")[0].rstrip() for n in own}
    particular = [*_misspellings(suspect), *_outsiders(suspect), *_sizes(suspect)]
    for message, pattern, mended in particular + _REPAIRS:
        sites = [(n, m) for n in code if len(code[n]) < 200 for m in re.finditer(pattern, code[n])]
        if message.id in ("wrong-operator", "precedence"):  # These could merely disable a test.
            sites = [(n, m) for n, m in sites if not re.match(r"\s*(if|elif|while)\b", code[n])]
        for chosen in [*([site] for site in sites[:_MAX_SITES]), *([sites] if sites[1:] else [])]:
            text = list(lines.outline.lines)
            for n, match in reversed(chosen):
                start, end = match.span()
                text[n - 1] = text[n - 1][:start] + match.expand(mended) + text[n - 1][end:]
            yield message, chosen[0][0], "\n".join(text)


def _misspellings(suspect: DiagnosisContext) -> Iterator[tuple[Finding, str, str]]:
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
            yield (
                Finding(
                    "wrong-name",
                    phrase(
                        "This line has `{name}` where it means `{meant}`.", name=name, meant=other
                    ),
                ),
                rf"(?<![\w.]){name}\b",
                other,
            )


def _outsiders(suspect: DiagnosisContext) -> Iterator[tuple[Finding, str, str]]:
    """A top-level variable, read where one of the function's parameters is meant."""
    outline, function = suspect.lines.outline, suspect.function or ""
    parameters, used = outline.parameters(function), re.findall(r"(?<![\w.])\w+", suspect.code)
    variables = re.findall(r"(?m)^(\w+)(?:, ?\w+)* ?=", outline.text)
    for name in [name for name in dict.fromkeys(used) if name in variables][:4]:
        for meant in parameters if name not in parameters else ():
            message = Finding(
                "wrong-name",
                phrase(
                    "This line reads the top-level variable `{name}`, where it should "
                    "use the argument `{meant}`.",
                    name=name,
                    meant=meant,
                ),
            )
            yield message, rf"(?<![\w.]){name}\b", meant


def _sizes(suspect: DiagnosisContext) -> Iterator[tuple[Finding, str, str]]:
    """A number that is typed in, where the length of the first argument is meant."""
    sizes = list(dict.fromkeys(re.findall(r"(?<![\w.])[1-9]\d+(?![\w.])", suspect.code)))
    for first in suspect.lines.outline.parameters(suspect.function or "")[:1]:
        for size in sizes[:3]:
            yield (
                Finding(
                    "hard-coded",
                    phrase(
                        "{size} is typed in, where the size should come from the arguments.",
                        size=size,
                    ),
                ),
                rf"(?<![\w.]){size}\b",
                f"len({first})",
            )


def _rearranged(suspect: DiagnosisContext) -> Iterator[tuple[Finding, int, str]]:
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
            yield (
                Finding(
                    "extra-line", phrase("This line spoils a result that is right without it.")
                ),
                n,
                with_lines({n: f"{indent}pass"}),
            )
        if len(indent) > 4:
            yield (
                Finding(
                    "indentation",
                    phrase(
                        "This line is indented too far: it belongs after the block above it, "
                        "not inside."
                    ),
                ),
                n,
                with_lines({n: text[4:]}),
            )
        if lines[n - 2].startswith(f"{indent}    "):
            yield (
                Finding(
                    "indentation",
                    phrase(
                        "This line is not indented far enough: it belongs inside the block "
                        "above it."
                    ),
                ),
                n,
                with_lines({n: f"    {text}"}),
            )
    for (above, first), (n, second) in pairwise(assignments.items()):
        if "round" not in second and first.split("=")[0] != second.split("=")[0]:
            yield (
                Finding(
                    "wrong-order",
                    phrase("This line comes too late: it has to run before the one above it."),
                ),
                n,
                with_lines({above: second, n: first}),
            )


def _own(suspect: DiagnosisContext) -> list[int]:
    """The student's lines in the function and in those that it calls; or at the top level."""
    lines, calls = suspect.lines, re.findall(r"(\w+)\(", suspect.text)
    helpers = [name for name in calls if name in lines.outline.definitions]
    if suspect.first.case.kind == "program":
        return list(lines.own)[:60]
    return list({n: 0 for name in (suspect.function, *helpers) for n in lines.body(name)})[:60]
