"""An nbgrader or otter notebook as a level: its solution, its stub, its questions and its tests."""

import ast
import re
from dataclasses import dataclass, field
from textwrap import indent
from typing import Any

from grader.authoring.solution_markers import (
    BEGIN,
    END,
    HIDDEN_TESTS,
    in_our_markers,
    with_bodies_marked,
)
from grader.i18n import _
from grader.submission.magics import as_python
from grader.submission.notebook_as_text import content_of, document_of
from grader.submission.outline import Outline

_OTTER_BLOCK = re.compile(r"(?i)\s*(?:```otter\s*)?# *(BEGIN|END|ASSIGNMENT) (\w+)")
_SECRET_PROSE = re.compile(
    r"(?is)[#= ]*BEGIN (SOLUTION|MARK SCHEME).*?END \1[= ]*|\*\*solution:?\*\*.*"
)


@dataclass
class Question:
    """A cell of tests."""

    name: str
    code: str
    points: float
    hidden: bool


@dataclass
class Lesson:
    """Its cells are a kind and a source. Outputs are dropped, since they show the answers."""

    solution: list[tuple[str, str]] = field(default_factory=list)
    stub: list[tuple[str, str]] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def add(self, kind: str, solution: str, stub: str) -> None:
        self.solution.append((kind, solution))
        self.stub.append((kind, stub))


def read_lesson(text: str) -> Lesson:
    lesson = Lesson()
    is_marked = bool(re.search(r'(?i)# *(BEGIN )?SOLUTION|"solution": *true|#[ *]*begin[ *]', text))
    block, name = "", ""
    for number, cell in enumerate(document_of(text)["cells"], 1):
        kind, source = content_of(cell)
        facts = (cell.get("metadata") or {}).get("nbgrader") or {}
        if (edge := _OTTER_BLOCK.match(source)) and (kind == "raw" or source.startswith("```")):
            block = edge[2].upper() if edge[1].upper() == "BEGIN" else ""
            name = next(iter(re.findall(r"(?m)^name: *(\S+)", source)), name)
        elif re.match(r"(?i)\s*#+ *ignore\b", source):
            continue
        elif kind != "code":
            is_answer = block == "SOLUTION" or (facts.get("solution") and "BEGIN SOL" not in source)
            asked = _("Write your answer here.") if is_answer else _SECRET_PROSE.sub("", source)
            lesson.add("markdown", source, asked)
            lesson.prose += [] if is_answer else [asked]
        elif block == "TESTS":
            points = next(iter(re.findall(r"(?m)^points: *([\d.]+)", source)), 1)
            hidden = bool(re.search(r"(?im)^#+ *hidden\b|^hidden: *true", source))
            lesson.questions.append(Question(f"{name}_{number}", source, float(points), hidden))
        elif not facts.get("solution") and (facts.get("grade") or HIDDEN_TESTS.search(source)):
            _add_tests(lesson, facts.get("grade_id") or str(number), source, facts.get("points", 1))
        else:
            lesson.add("code", *in_our_markers(_with_region(source, facts, is_marked)))
    return lesson


def _with_region(source: str, facts: dict[str, Any], is_marked: bool) -> str:
    if facts.get("solution") and not re.search("(?i)BEGIN SOLUTION", source):
        return f"{BEGIN}\n{source}\n{END}"
    defines = not is_marked and Outline(source).definitions and source == as_python(source, {})
    return with_bodies_marked(source) if defines else source


def _add_tests(lesson: Lesson, name: str, source: str, points: float) -> None:
    """The open part stays in the notebook. Where there are two parts, they share the points."""
    shown = HIDDEN_TESTS.sub("", source)
    lesson.add("code", shown, shown)
    parts = [(shown, False)] * ("assert" in shown) + [(source, True)] * (shown != source)
    lesson.questions += [Question(name, code, points / len(parts), hid) for code, hid in parts]


def tests_and_cases(questions: list[Question], solution: str) -> tuple[str, list[str]]:
    """A cell that asserts becomes a test. One that shows a value becomes a case."""
    tops = ast.parse(solution).body
    imports = [ast.unparse(top) for top in tops if isinstance(top, ast.Import | ast.ImportFrom)]
    own = Outline("\n".join(ast.unparse(top) for top in tops if ast.unparse(top) not in imports))
    tests, cases = [], []
    for question in questions:
        tree = ast.parse(as_python(question.code, {}))
        body = [node for node in tree.body if not ast.unparse(node).startswith(("'", '"'))]
        code, points = "\n".join(map(ast.unparse, body)), question.points or 1
        if body and "assert" not in code and isinstance(body[-1], ast.Expr):
            code = re.sub(r"(?m)^print(\(.*\))\Z", r"\1", code)
            cases.append(f"call({question.name!r}, {code!r}, points={points:g})")
        elif body:
            names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
            used = {n.id for n in names} - {n.id for n in names if isinstance(n.ctx, ast.Store)}
            theirs = sorted(name for name in used & own.words if own.defines(name))
            lines = [f"from submission import {', '.join(theirs)}"] * bool(theirs) + [code]
            name = re.sub(r"\W", "_", question.name).removeprefix("test_")
            heading = f"@pytest.mark.points({points:g})\ndef test_{name}():"
            tests.append(heading + "\n" + indent("\n".join(lines), "    "))
    preamble = "\n".join(dict.fromkeys([*imports, "import pytest"]))
    return "\n\n\n".join([preamble, *tests]) + "\n" if tests else "", cases
