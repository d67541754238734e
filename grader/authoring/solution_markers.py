"""Turn a solution, marked in any usual way or not at all, into ours and its stub."""

import ast
import re
from typing import NamedTuple

from grader.submission.outline import Outline

BEGIN, END = "# *** begin ***", "# *** end ***"
_BLOCK = re.compile(r"(?im)^([ \t]*)#+ *(BEGIN|END) SOLUTION\b.*")
_ONE_LINE = re.compile(r"(?m)^([ \t]*)([^#\s].*?)\s*# *SOLUTION( NO PROMPT)?[ \t]*$")
_PROMPT = re.compile(
    r'''(?ms)^[ \t]*(?:"""\s*)?# *BEGIN PROMPT[^\n]*\n(.*?)^[^\n]*# *END PROMPT[^\n]*\n?'''
)
HIDDEN_TESTS = re.compile(r"(?ms)^[ \t]*#+ *BEGIN HIDDEN TESTS.*?#+ *END HIDDEN TESTS[^\n]*\n?")


class Marking(NamedTuple):
    solution: str
    stub: str


def in_our_markers(text: str) -> Marking:
    """From nbgrader's and otter's too. Otter's prompts go into the stub's regions."""
    prompts: dict[int, str] = {}
    text = _BLOCK.sub(lambda m: m[1] + (BEGIN if m[2].upper() == "BEGIN" else END), text)
    text = HIDDEN_TESTS.sub("", text)
    while found := _ONE_LINE.search(text):
        indent, code, unprompted = found.groups()
        before = text[: found.start()]
        if (start := re.match(r"[\w, ]+ = |return ", code)) and not unprompted:
            prompts[len(Outline(before).regions)] = f"{indent}{start[0]}..."
        text = f"{before}{indent}{BEGIN}\n{indent}{code}\n{indent}{END}{text[found.end() :]}"
    while found := _PROMPT.search(text):
        prompts[len(Outline(text[: found.start()]).regions) - 1] = found[1].rstrip()
        text = text[: found.start()] + text[found.end() :]
    return Marking(text, _emptied(Outline(text), prompts))


def _emptied(solution: Outline, prompts: dict[int, str]) -> str:
    lines = list(solution.lines)
    for number, region in reversed(list(enumerate(solution.regions))):
        written = solution.code_in(region)
        model = lines[(written[0][0] if written else region.first) - 1]
        placeholder = model.removesuffix(model.lstrip()) + "pass"
        lines[region.first : region.last - 1] = [prompts.get(number, placeholder)]
    return "\n".join(lines)


def with_bodies_marked(text: str) -> str:
    """Each function's and method's, less its docstring; or, with none, all that is no import."""
    tree, lines = ast.parse(text), text.split("\n")
    members = [
        n for top in tree.body for n in (top.body if isinstance(top, ast.ClassDef) else [top])
    ]
    functions = [n for n in members if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
    owners: list[ast.Module | ast.FunctionDef | ast.AsyncFunctionDef] = [*functions] or [tree]
    for owner in reversed(owners):
        body = owner.body[ast.get_docstring(owner) is not None :]
        while owner is tree and body and isinstance(body[0], ast.Import | ast.ImportFrom):
            body = body[1:]
        if not body:
            continue
        first = min(n.lineno for n in (body[0], *getattr(body[0], "decorator_list", ()))) - 1
        last, start = body[-1].end_lineno or 0, lines[first].encode()[: body[0].col_offset].decode()
        indent = start if not start.strip() else start.removesuffix(start.lstrip()) + "    "
        while not start.strip() and first and lines[first - 1].strip()[:1] in "#":
            first -= 1  # The comments above it tell of the answer too.
        heading = [start.rstrip()] if start.strip() else []
        inside = [
            indent + lines[first][len(start) :] if heading else lines[first],
            *lines[first + 1 : last],
        ]
        lines[first:last] = [*heading, indent + BEGIN, *inside, indent + END]
    return "\n".join(lines)
