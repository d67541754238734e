"""Read a master notebook that was written for otter's `assign`, in its present or first format."""

import re
from dataclasses import dataclass, field
from typing import Any

from grader.authoring.importers.notebook_draft import Cell, NotebookDraft
from grader.authoring.importers.otter_tests import add_question_tests, case_from_cell
from grader.authoring.importers.settings_files import settings_in_text
from grader.authoring.solution_markers import convert_markers, without_blocks
from grader.errors import GraderError
from grader.i18n import _, phrase
from grader.submission.test_labels import label_comment, one_line

_DELIMITER = re.compile(
    r"(?i)#\s+(?:(begin|end)\s+(question|prompt|solution|tests)|assignment\s+config)"
)
_FENCED = re.compile(r"(?ms)^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$")
_IGNORED_CELL = re.compile(r"(?i)##?\s*ignore\b")
_IGNORED_LINE = re.compile(r"(?m)^.*# (IGNORE|SEED)[ \t]*(\n|\Z)")
# The first format has its settings in a text cell, and says on a test's first line what it is.
_FIRST_FORMAT_SETTINGS = re.compile(
    r"(?ms)^[ \t]*```[ \t]*\n\s*BEGIN (QUESTION|ASSIGNMENT)[ \t]*$(.*?)^[ \t]*```"
)
_FIRST_FORMAT_TEST = re.compile(
    r"(?i)\s*(##?\s*(hidden\s*)?test\s*(##|$)|.*BEGIN TEST CONFIG)", re.M
)
_WRITTEN_SOLUTION = re.compile(r"(?i)(<strong>|\*\*)solution:?(</strong>|\*\*)")


def is_otter(cells: list[Cell]) -> bool:
    """Say whether a notebook has otter's questions."""
    return any(_delimiter(cell) for cell in _in_present_format(cells))


def read_otter(cells: list[Cell], draft: NotebookDraft) -> None:
    """Add a notebook's cells, tests and questions to the draft."""
    reader = _Reader(draft)
    for cell in _in_present_format(cells):
        reader.read(cell)
    reader.end("question")


def _delimiter(cell: Cell) -> re.Match[str] | None:
    return _DELIMITER.match(cell.text.lstrip()) if cell.kind == "raw" else None


def _raw(text: str) -> Cell:
    return Cell("raw", text, {}, "")


def _in_present_format(cells: list[Cell]) -> list[Cell]:
    """Return the cells with each delimiter in a raw cell of its own."""
    if any(_FIRST_FORMAT_SETTINGS.search(cell.text) for cell in cells if cell.kind == "markdown"):
        return _from_first_format(cells)
    result = []
    for cell in cells:
        parts = _FENCED.split(cell.text) if cell.kind != "code" else [cell.text]
        for index, part in enumerate(parts):
            if index % 2:
                result.append(_raw(part.strip()))
            elif part.strip() or len(parts) == 1:
                result.append(cell._replace(text=part.strip("\n")))
    return result


def _from_first_format(cells: list[Cell]) -> list[Cell]:
    """Put delimiters round each question. Its answer is the next cell, and its tests follow."""
    result = []
    pending = cells[::-1]
    while pending:
        cell = pending.pop()
        match = _FIRST_FORMAT_SETTINGS.search(cell.text) if cell.kind == "markdown" else None
        if not match:
            result.append(cell)
            continue
        text = cell._replace(text=_FIRST_FORMAT_SETTINGS.sub("", cell.text).strip())
        if match[1] == "ASSIGNMENT":
            result.append(_raw(f"# ASSIGNMENT CONFIG{match[2]}"))
            continue

        result += [_raw(f"# BEGIN QUESTION{match[2]}"), text]
        is_prompt = len(pending) > 1 and _WRITTEN_SOLUTION.search(pending[-2].text)
        if is_prompt and not _FIRST_FORMAT_SETTINGS.search(pending[-2].text):
            result += [_raw("# BEGIN PROMPT"), pending.pop(), _raw("# END PROMPT")]
        if pending and not _is_first_format_test(pending[-1]):
            result += [_raw("# BEGIN SOLUTION"), pending.pop(), _raw("# END SOLUTION")]
        result.append(_raw("# BEGIN TESTS"))
        while pending and _is_first_format_test(pending[-1]):
            result.append(pending.pop())
        result += [_raw("# END TESTS"), _raw("# END QUESTION")]
    return result


def _is_first_format_test(cell: Cell) -> bool:
    return cell.kind == "code" and bool(_FIRST_FORMAT_TEST.match(cell.text.partition("\n")[0]))


@dataclass
class _Question:
    name: str
    settings: dict[str, Any]
    test_cells: list[Cell] = field(default_factory=list)
    has_prompt: bool = False


class _Reader:
    """Reads the cells one by one, and knows which question and block it is in."""

    def __init__(self, draft: NotebookDraft) -> None:
        self._draft = draft
        self._question: _Question | None = None
        self._block = ""
        self._has_test_functions = False
        # The line that sets the seed's variable, and what students get in its place.
        self._seed_line: tuple[re.Pattern[str], str] | None = None

    def read(self, cell: Cell) -> None:
        delimiter = _delimiter(cell)
        if _IGNORED_CELL.match(cell.text):
            return
        if delimiter and not delimiter[1]:
            self._configure(settings_in_text(cell.text))
        elif delimiter and delimiter[1].lower() == "begin":
            self._begin(delimiter[2].lower(), cell)
        elif delimiter:
            self.end(delimiter[2].lower())
        elif self._question and self._block == "tests":
            if cell.kind == "code" and cell.text:
                self._question.test_cells.append(cell)
        elif cell.kind == "code":
            self._add_code(cell.text)
        else:
            self._add_text(cell)

    def _configure(self, settings: dict[str, Any]) -> None:
        draft = self._draft
        if settings.get("config_file"):
            path = draft.folder / settings["config_file"]
            settings = settings_in_text(path.read_text("utf-8-sig")) | settings
        generate = _section(settings, "generate")
        for name in ("plugins", "score_threshold"):
            if settings.get(name) or generate.get(name):
                raise GraderError(
                    phrase(
                        "otter's setting {name} may change the marks, and cannot be imported.",
                        name=name,
                    )
                )

        self._has_test_functions = _section(settings, "tests").get("ok_format") is False
        draft.public_files += [
            *(settings.get("files") or []),
            *(settings.get("student_files") or []),
        ]
        draft.private_files += settings.get("autograder_files") or []

        seed_settings = _section(settings, "seed")
        variable = seed_settings.get("variable") or generate.get("seed_variable")
        seed = seed_settings.get("autograder_value", generate.get("seed"))
        if variable:
            pattern = re.compile(rf"(?m)^([ \t]*{re.escape(variable)}\s*=(?!=)).*")
            self._seed_line = (pattern, rf"\1 {seed_settings.get('student_value')}")
        if seed is not None and variable:
            draft.code_before_each_cell = f"{variable} = {seed!r}\n"
        elif seed is not None:
            draft.code_before_each_cell = (
                f'__import__("numpy").random.seed({seed!r})\n__import__("random").seed({seed!r})\n'
            )

    def _begin(self, block: str, cell: Cell) -> None:
        if block != "question":
            self._block = block
            if self._question and block == "prompt":
                self._question.has_prompt = True
            elif not self._question and block == "tests":
                raise GraderError(phrase("The notebook has tests outside a question."))
            return
        self.end("question")
        settings = settings_in_text(cell.text)
        self._question = _Question(one_line(settings.get("name", "question")), settings)

    def end(self, block: str) -> None:
        """Leave a block. At the end of a question, add its tests."""
        self._block = ""
        question = self._question
        if block != "question" or not question:
            return
        self._question = None

        tests = self._draft.tests
        cases = [
            case_from_cell(cell, is_function=self._has_test_functions)
            for cell in question.test_cells
        ]
        points = question.settings.get("points")
        is_manual = question.settings.get("manual")
        test_points = add_question_tests(
            tests,
            question.name,
            cases,
            points,
            all_or_nothing=bool(question.settings.get("all_or_nothing")),
        )
        if cases:
            self._draft.add_given_code(label_comment(question.name))
        if is_manual and isinstance(points, int | float):
            tests.add_question(question.name, round(points - test_points, 6))
        elif is_manual:
            tests.add_question(question.name, 1)
        elif not cases:
            problem = phrase("it has no test, and is not marked by hand, so it earns nothing")
            tests.leave_out(question.name, 0, problem)

    def _add_code(self, code: str) -> None:
        code = _without_ignored_lines(code)
        if self._seed_line:
            code = self._seed_line[0].sub(self._seed_line[1], code)
        self._draft.add_code(convert_markers(code, placeholder="..."))

    def _add_text(self, cell: Cell) -> None:
        text = _without_ignored_lines(cell.text)
        is_shown = "otter_include" in cell.metadata.get("tags", ())
        is_answer = self._block == "solution" or _WRITTEN_SOLUTION.match(text.lstrip())
        if self._block == "prompt":
            self._draft.add_written_answer("", text)
        elif is_answer and not is_shown:
            question = self._question
            needs_prompt = question and question.settings.get("manual") and not question.has_prompt
            self._draft.add_written_answer(
                text, _("Write your answer here.") if needs_prompt else ""
            )
            if question:
                question.has_prompt = True
        else:
            self._draft.add_text(without_blocks(text, "SOLUTION"), cell.kind)


def _without_ignored_lines(text: str) -> str:
    """Remove what otter keeps from students. A seed goes too, as their code runs without it."""
    return _IGNORED_LINE.sub("", without_blocks(text, "IGNORE")).rstrip()


def _section(settings: dict[str, Any], name: str) -> dict[str, Any]:
    section = settings.get(name)
    return section if isinstance(section, dict) else {}
