"""Translate a notebook's cell to plain Python.

IPython's own transformer finds the magics, and turns each into a call such as
`get_ipython().run_line_magic(...)`. Those that run code or write a file are then translated, and
the others become comments.
"""

import ast
import re
import shlex
from getopt import GetoptError, getopt

from IPython.core.error import UsageError
from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.magic_arguments import parse_argstring
from IPython.core.magics.osm import OSMagics

from grader.logs import get_logger
from grader.submission.imports import RUN_FILE_FUNCTION
from grader.submission.tokens import indent_of

logger = get_logger(__name__)

_IPYTHON_CALL = re.compile(
    r"(\s*)(.*?)get_ipython\(\)\.(?P<method>\w+)\((?P<arguments>['\"].*['\"])\)"
)
_MAGICS_THAT_RUN_THEIR_CELL = ("time", "capture", "prun")
_MAGICS_THAT_WRITE_THEIR_CELL = ("writefile", "file")
# The options of `%run`, as `getopt` takes them.
_RUN_OPTIONS = "nidtN:b:pD:l:rs:T:em:G"


class _LineKeepingTransformer(TransformerManager):
    """IPython's transformer, changed so that each line keeps its number."""

    def do_one_token_transform(self, lines: list[str]) -> tuple[bool, list[str]]:
        """Transform one magic. If it was continued over several lines, add blank lines after it."""
        changed, new_lines = super().do_one_token_transform(lines)  # type: ignore[no-untyped-call]
        after_magic = _first_difference(lines, new_lines) + 1
        padding = ["\n"] * (len(lines) - len(new_lines))
        return changed, [*new_lines[:after_magic], *padding, *new_lines[after_magic:]]


def _first_difference(old_lines: list[str], new_lines: list[str]) -> int:
    """Return the index of the first line that differs, or 0 if none does."""
    for index, (old, new) in enumerate(zip(old_lines, new_lines, strict=False)):
        if old != new:
            return index
    return 0


def cell_to_python(cell: str, written: dict[str, str], appended: list[str] | None = None) -> str:
    """Return a cell as Python, with as many lines as it had.

    A module that the cell writes is added to `written`. If the cell only appends to a file that no
    earlier cell wrote, the file's name is also added to `appended`.
    """
    if appended is None:
        appended = []
    # IPython drops the blank lines at the top, so they are put back at the end.
    typed_lines = cell.split("\n")
    blank_count = _count_leading_blanks(typed_lines)
    typed_lines = typed_lines[blank_count:]

    try:
        transformed = _LineKeepingTransformer().transform_cell(cell)  # type: ignore[no-untyped-call]
        lines = transformed.rstrip("\n").split("\n")
        is_whole_cell = len(typed_lines) == 1 or len(lines) == 1
        match _parse_ipython_call(lines[0]):
            case ("run_cell_magic", magic, options, body) if is_whole_cell:
                translated = _translate_cell_magic(magic, options, body, written, appended)
                lines = [f"# {typed_lines[0]}", *translated]
            case _:
                lines = _translate_lines(lines, typed_lines)
    except (SyntaxError, ValueError, RuntimeError, IndexError) as error:
        # IPython could not have run the cell either. The sandbox will tell the student why.
        logger.debug("A notebook's cell was left untranslated: %s", type(error).__name__)
        return cell
    return "\n".join([""] * blank_count + lines)


def _count_leading_blanks(lines: list[str]) -> int:
    """Return the number of blank lines before the first other line, or 0 if all are blank."""
    for index, line in enumerate(lines):
        if line.strip():
            return index
    return 0


def _parse_ipython_call(line: str) -> tuple[str, ...]:
    """Return the method and the arguments of a line's call to IPython, or () if it has none."""
    if not line.endswith(")") or "get_ipython()" not in line:
        return ()
    call = _IPYTHON_CALL.fullmatch(line)
    if not call:
        return ()
    arguments = ast.literal_eval(f"[{call['arguments']}]")
    return call["method"], *arguments


def _translate_cell_magic(
    magic: str, options: str, body: str, written: dict[str, str], appended: list[str]
) -> list[str]:
    """Return the lines of Python that replace the body of a cell that starts with `%%magic`."""
    if magic in _MAGICS_THAT_RUN_THEIR_CELL:
        return cell_to_python(body, written, appended).split("\n")

    comments = [f"# {line}" for line in body.splitlines()]
    if magic not in _MAGICS_THAT_WRITE_THEIR_CELL:
        return comments
    try:
        arguments = parse_argstring(OSMagics.writefile, options)  # type: ignore[no-untyped-call]
    except UsageError:  # The student's options are wrong, so IPython writes nothing either.
        return comments

    name = arguments.filename.strip("'\"").removeprefix("./")
    if not name.endswith(".py"):
        # A data file is written when the notebook runs.
        mode = "a" if arguments.append else "w"
        return [f"open({name!r}, {mode!r}, encoding='utf-8').write({body!r})", *comments[1:]]

    if arguments.append:
        if name not in written:
            appended.append(name)
        written[name] = written.get(name, "") + body
    else:
        if name in appended:
            appended.remove(name)
        written[name] = body
    return comments


def _translate_lines(lines: list[str], typed_lines: list[str]) -> list[str]:
    """Return IPython's `lines` with each line magic translated. The student typed `typed_lines`."""
    translated = []
    for index, line in enumerate(lines):
        typed_line = typed_lines[index] if index < len(typed_lines) else ""
        translated.append(_translate_line(line, typed_line))
    return translated


def _translate_line(line: str, typed_line: str) -> str:
    """Return the Python for one of IPython's lines. A magic that runs no code becomes `pass`."""
    call = _parse_ipython_call(line)
    # A call to IPython that the student typed is not a magic.
    if not call or line == typed_line:
        return line

    before_call = line[: line.index("get_ipython()")]
    indent = indent_of(line)
    match call:
        case "run_line_magic", "time" | "prun", code:
            return before_call + code
        case "run_line_magic", "pylab", _:
            return indent + "import numpy as np, pylab as plt; from pylab import *"
        case "run_line_magic", "run", arguments:
            statement = _translate_run(arguments)
            if statement:
                return indent + statement
    return f"{indent}pass  # {typed_line.strip()}"


def _translate_run(arguments: str) -> str | None:
    """Return the statement that does the work of `%run`, or None if it names no file."""
    try:
        # As on Windows, a backslash is part of the path.
        words = [word.strip("'\"") for word in shlex.split(arguments, posix=False)]
        option_pairs, operands = getopt(words, _RUN_OPTIONS)
    except (ValueError, GetoptError):  # The student left a quote open, or gave an unknown option.
        return None

    options = dict(option_pairs)
    if "-m" in options:
        return f"from {options['-m']} import *"
    if not operands:
        return None

    path = operands[0].replace("\\", "/")
    if "$" in path or "{" in path:  # IPython would put a variable's value there.
        return None
    if not path.endswith((".py", ".ipynb")):
        path += ".py"
    shares_names = "-i" in options or path.endswith(".ipynb")
    return f"{RUN_FILE_FUNCTION}({path!r}, shares_names={shares_names})"
