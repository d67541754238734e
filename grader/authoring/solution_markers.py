"""Put our begin and end markers in an author's solution, check them, and derive the stub."""

import ast
import re
from pathlib import Path
from typing import NamedTuple

from grader.course.folders import read_code_source
from grader.errors import GraderError
from grader.i18n import phrase, verbatim
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source

BEGIN = "# *** begin ***"
END = "# *** end ***"
HIDDEN_TESTS = re.compile(r"(?ms)^[ \t]*#+ *BEGIN HIDDEN TESTS.*?#+ *END HIDDEN TESTS[^\n]*\n?")
# A line that says `# BEGIN SOLUTION` or `# END SOLUTION`.
_BLOCK_MARKER = re.compile(r"(?im)^([ \t]*)#+ *(BEGIN|END) SOLUTION\b.*")
# A line of code that ends with `# SOLUTION` or `# SOLUTION NO PROMPT`.
_ONE_LINE_SOLUTION = re.compile(r"(?m)^([ \t]*)([^#\s].*?)\s*# *SOLUTION( NO PROMPT)?[ \t]*$")
# The lines from `# BEGIN PROMPT` to `# END PROMPT`. A prompt is what the stub shows in a region.
_PROMPT_BLOCK = re.compile(
    r'''(?ms)^[ \t]*(?:"""\s*)?# *BEGIN PROMPT[^\n]*\n(.*?)^[^\n]*# *END PROMPT[^\n]*\n?'''
)

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class SolutionAndStub(NamedTuple):
    """The code of a solution with our markers, and the code of its stub."""

    solution: str
    stub: str


def convert_markers(code: str) -> SolutionAndStub:
    """Return the solution with our markers in place of nbgrader's or otter's, and its stub.

    Hidden tests are removed. Otter's prompts go into the stub's regions.
    """
    code = _BLOCK_MARKER.sub(_our_marker, code)
    code = HIDDEN_TESTS.sub("", code)
    code, one_line_prompts = _convert_one_line_solutions(code)
    code, block_prompts = _extract_prompt_blocks(code)
    stub = _stub_of(Outline(code), one_line_prompts | block_prompts)
    return SolutionAndStub(code, stub)


def _our_marker(block_marker: re.Match[str]) -> str:
    indent, word = block_marker.groups()
    marker = BEGIN if word.upper() == "BEGIN" else END
    return f"{indent}{marker}"


def _convert_one_line_solutions(code: str) -> tuple[str, dict[int, str]]:
    """Return the code with a region for each `# SOLUTION` line, and prompts by region index."""
    prompts = {}
    while match := _ONE_LINE_SOLUTION.search(code):
        indent, answer, no_prompt = match.groups()
        before = code[: match.start()]
        after = code[match.end() :]

        # The prompt keeps the start of an assignment or a return, as in `total = ...`.
        answer_start = re.match(r"[\w, ]+ = |return ", answer)
        if answer_start and not no_prompt:
            region_index = len(Outline(before).regions)
            prompts[region_index] = f"{indent}{answer_start[0]}..."
        code = f"{before}{indent}{BEGIN}\n{indent}{answer}\n{indent}{END}{after}"
    return code, prompts


def _extract_prompt_blocks(code: str) -> tuple[str, dict[int, str]]:
    """Return the code without its prompt blocks, and each prompt by the region before it."""
    prompts = {}
    while match := _PROMPT_BLOCK.search(code):
        before = code[: match.start()]
        region_index = len(Outline(before).regions) - 1
        prompts[region_index] = match[1].rstrip()
        code = before + code[match.end() :]
    return code, prompts


def _stub_of(solution: Outline, prompts: dict[int, str]) -> str:
    """Return the solution with only a prompt, or else `pass`, in each region."""
    lines = list(solution.lines)
    # The last region comes first, so that the line numbers of the others stay valid.
    for index, region in reversed(list(enumerate(solution.regions))):
        code_lines = solution.code_in(region)
        first_code_line = code_lines[0][0] if code_lines else region.first
        placeholder = _indent_of(lines[first_code_line - 1]) + "pass"
        lines[region.first : region.last - 1] = [prompts.get(index, placeholder)]
    return "\n".join(lines)


def mark_bodies(code: str) -> str:
    """Return the code with markers around the body of each function and method.

    A docstring stays outside the markers. If there are no functions, the markers go around
    everything after the first imports.
    """
    tree = ast.parse(code)
    bodies = [_without_docstring(function) for function in _functions_and_methods(tree)]
    if not bodies:
        bodies = [_without_leading_imports(_without_docstring(tree))]

    lines = code.split("\n")
    # The last body comes first, so that the line numbers of the others stay valid.
    for body in reversed(bodies):
        if body:
            _insert_markers(lines, body)
    return "\n".join(lines)


def _functions_and_methods(tree: ast.Module) -> list[_Function]:
    statements = []
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            statements += node.body
        else:
            statements.append(node)
    return [node for node in statements if isinstance(node, _Function)]


def _without_docstring(node: ast.Module | _Function) -> list[ast.stmt]:
    if ast.get_docstring(node) is None:
        return node.body
    return node.body[1:]


def _without_leading_imports(body: list[ast.stmt]) -> list[ast.stmt]:
    while body and isinstance(body[0], ast.Import | ast.ImportFrom):
        body = body[1:]
    return body


def _insert_markers(lines: list[str], body: list[ast.stmt]) -> None:
    """Change `lines` so that these statements stand between a begin and an end marker."""
    decorators = getattr(body[0], "decorator_list", ())
    start = min(node.lineno for node in (body[0], *decorators)) - 1
    stop = body[-1].end_lineno or 0
    # The text before the first statement on its line. `ast` counts columns in bytes.
    prefix = lines[start].encode()[: body[0].col_offset].decode()

    if prefix.strip():
        # The body shares a line with its heading, as in `def f(): return 1`. Split that line.
        indent = _indent_of(prefix) + "    "
        first_line = indent + lines[start][len(prefix) :]
        inside = [first_line, *lines[start + 1 : stop]]
        lines[start:stop] = [prefix.rstrip(), indent + BEGIN, *inside, indent + END]
        return

    # Comments above the body describe the answer, so they go between the markers too.
    while start and _is_blank_or_comment(lines[start - 1]):
        start -= 1
    lines[start:stop] = [prefix + BEGIN, *lines[start:stop], prefix + END]


def _is_blank_or_comment(line: str) -> bool:
    text = line.strip()
    return not text or text.startswith("#")


def _indent_of(line: str) -> str:
    return line.removesuffix(line.lstrip())


def require_valid_python(code: str, path: Path) -> None:
    """Raise GraderError if the code, which was read from `path`, has a syntax error."""
    try:
        ast.parse(code)
    except SyntaxError as error:
        raise GraderError(verbatim(f"{path}:{error.lineno}: SyntaxError: {error.msg}")) from None


def require_valid_file(path: Path, *, needs_markers: bool) -> None:
    """Raise GraderError unless an author's stub or solution has valid Python and markers."""
    require_valid_markers(read_code_source(path), path, needs_markers=needs_markers)


def require_valid_markers(source: Source, path: Path, *, needs_markers: bool = True) -> None:
    """Raise GraderError unless a script parses, and its markers are all in pairs.

    This is required of an author's file, but not of a student's. A notebook's cells need not
    parse, since one may be there to show an error.
    """
    if not source.cell_start_lines:
        require_valid_python(source.text, path)
    outline = Outline(source.text)
    if needs_markers and not outline.markers:
        raise GraderError(
            phrase(
                "{path} has no markers. Put `# *** begin ***` and `# *** end ***` "
                "round what students are to write.",
                path=path,
            )
        )

    paired_lines = set()
    for region in outline.regions:
        paired_lines.add(region.first)
        paired_lines.add(region.last)
    for line in outline.markers:
        if line not in paired_lines:
            raise GraderError(
                phrase(
                    "{path}:{line}: this marker has no partner. Regions cannot nest.",
                    path=path,
                    line=line,
                )
            )
