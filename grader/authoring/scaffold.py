"""Start a course, and add a level to it from a working solution."""

import ast
from itertools import count
from pathlib import Path

from grader.errors import GraderError
from grader.files import write_whole
from grader.i18n import _
from grader.submission.outline import Outline
from grader.submission.reading import read_submission


def start_course(root: Path) -> None:
    for name in ("levels", "reference", "data"):
        (root / name).mkdir(parents=True, exist_ok=True)


def add_level(root: Path, solution: Path, name: str | None) -> list[Path]:
    """Returns the files that are left for the author to fill in."""
    outline = Outline(read_submission(solution).main.text)
    require_sound(outline, solution)
    free = (f"level{n}" for n in count(1) if not (root / "levels" / f"level{n}").exists())
    name = name or next(free)
    if not name.isidentifier() or name.startswith("_"):
        raise GraderError("course.bad-level-name")
    public, private = root / "levels" / name, root / "reference" / name
    if public.exists() or private.exists():
        raise GraderError("file.would-be-overwritten", path=public)
    to_fill = {
        public / "level.py": _declaration(outline, "data", "an example"),
        private / "hidden.py": _declaration(outline, "data, random", "other inputs"),
        public / "task.md": _task(solution.stem),
    }
    derived = {public / "stub.py": stub_of(outline), private / "solution.py": outline.text}
    start_course(root)
    for path, text in (to_fill | derived).items():
        write_whole(path, text.encode())
    return list(to_fill)


def require_sound(outline: Outline, path: Path) -> None:
    """An author's file, unlike a student's, must parse and have its markers in pairs."""
    try:
        ast.parse(outline.text)
    except SyntaxError as error:
        raise GraderError(f"{path}:{error.lineno}: SyntaxError: {error.msg}") from None
    if not outline.markers:
        raise GraderError("course.no-markers", path=path)
    paired = {line for region in outline.regions for line in region}
    if lone := next((line for line in outline.markers if line not in paired), None):
        raise GraderError("course.lone-marker", path=path, line=lone)


def stub_of(solution: Outline) -> str:
    lines = list(solution.lines)
    for region in reversed(solution.regions):
        written = solution.code_in(region)
        model = lines[(written[0][0] if written else region.first) - 1]
        lines[region.first : region.last - 1] = [model.removesuffix(model.lstrip()) + "pass"]
    return "\n".join(lines)


def _declaration(outline: Outline, parameters: str, title: str) -> str:
    """A case for each function and method that has a region, with `...` for each input."""
    cases = []
    for node in ast.parse(outline.text).body:
        if isinstance(node, ast.FunctionDef) and outline.regions_of(node.name):
            cases.append(_call(node.name, title, [(node.name, _parameters(node))]))
        elif isinstance(node, ast.ClassDef) and outline.regions_of(node.name):
            methods = {
                m.name: _parameters(m)[1:] for m in node.body if isinstance(m, ast.FunctionDef)
            }
            built = node.name, methods.get("__init__", [])
            public = [method for method in methods.items() if not method[0].startswith("_")]
            cases += [_call(method[0], title, [built, method]) for method in public]
    if outline.regions_of(None) or not cases:
        reads = "input(" in outline.text or "stdin" in outline.text
        cases.append(f'program("{title}", stdin=...)' if reads else f'script("{title}", [...])')
    kinds = sorted({case.partition("(")[0] for case in cases})
    body = "".join(f"    yield {case}\n" for case in cases)
    return f"from grader.author import {', '.join(kinds)}\n\n\ndef cases({parameters}):\n{body}"


def _parameters(function: ast.FunctionDef) -> list[str]:
    names = [parameter.arg for parameter in function.args.posonlyargs + function.args.args]
    return names[: len(names) - len(function.args.defaults)]


def _call(name: str, title: str, chain: list[tuple[str, list[str]]]) -> str:
    code = ".".join(f"{callee}({', '.join(parameters)})" for callee, parameters in chain)
    every = dict.fromkeys(parameter for _callee, parameters in chain for parameter in parameters)
    inputs = ", ".join(f'"{parameter}": ...' for parameter in every)
    return f'call("{name}, {title}", "{code}", {{{inputs}}})'


def _task(title: str) -> str:
    sections = [_("The task"), _("Background"), _("Requirements"), _("How it is tested")]
    return f"# {title}\n" + "".join(f"\n## {section}\n" for section in sections)
