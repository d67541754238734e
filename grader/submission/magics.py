"""A notebook's cell as plain Python. IPython says what is a magic; we keep those that run code."""

import ast
import re
import shlex
from getopt import GetoptError, getopt

from IPython.core.error import UsageError
from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.magic_arguments import parse_argstring
from IPython.core.magics.osm import OSMagics

from grader.submission.imports import RUN_FILE

_MAGIC = re.compile(r"(\s*)(.*?)get_ipython\(\)\.(\w+)\((['\"].*['\"])\)")
_RUN_THEIR_CELL = ("time", "capture", "prun")
_RUN_OPTIONS = "nidtN:b:pD:l:rs:T:em:G"


class _Transformer(TransformerManager):
    def do_one_token_transform(self, lines: list[str]) -> tuple[bool, list[str]]:
        """A magic that is continued over several lines becomes one, so the others are put back."""
        changed, new = super().do_one_token_transform(lines)  # type: ignore[no-untyped-call]
        same = next((n for n, (a, b) in enumerate(zip(lines, new, strict=False)) if a != b), 0)
        return changed, [*new[: same + 1], *["\n"] * (len(lines) - len(new)), *new[same + 1 :]]


def as_python(cell: str, written: dict[str, str], appended: list[str] | None = None) -> str:
    """Return a cell as Python, with as many lines as it had.

    A module that it writes is added to `written`. If that only adds to the end of a file which no
    earlier cell wrote, its name is added to `appended`.
    """
    appended = [] if appended is None else appended
    typed = cell.split("\n")
    blank = next((n for n, line in enumerate(typed) if line.strip()), 0)
    try:
        lines = _Transformer().transform_cell(cell).rstrip("\n").split("\n")  # type: ignore[no-untyped-call]
        match _call(lines[0]):
            case ("run_cell_magic", magic, options, body) if (
                not typed[blank + 1 :] or not lines[1:]
            ):
                translated = _cell_magic(magic, options, body, written, appended)
                lines = [f"# {typed[blank]}", *translated]
            case _:
                lines = list(map(_line_magic, lines, [*typed[blank:], *[""] * len(lines)]))
    except (SyntaxError, ValueError, RuntimeError, IndexError):
        return cell  # IPython could not have run it either. The sandbox will say why.
    return "\n".join([""] * blank + lines)


def _call(line: str) -> tuple[str, ...]:
    """IPython's method and its arguments, if the line has become a call to one."""
    if (
        not line.endswith(")")
        or "get_ipython()" not in line
        or not (call := _MAGIC.fullmatch(line))
    ):
        return ()
    return call[3], *ast.literal_eval(f"[{call[4]}]")


def _cell_magic(
    magic: str, options: str, body: str, written: dict[str, str], appended: list[str]
) -> list[str]:
    if magic in _RUN_THEIR_CELL:
        return as_python(body, written, appended).split("\n")
    lines = [f"# {line}" for line in body.splitlines()]
    if magic not in ("writefile", "file"):
        return lines
    try:
        arguments = parse_argstring(OSMagics.writefile, options)  # type: ignore[no-untyped-call]
    except UsageError:  # IPython writes nothing either.
        return lines
    name = arguments.filename.strip("'\"").removeprefix("./")
    if not name.endswith(".py"):
        mode = "a" if arguments.append else "w"
        lines[:1] = [f"open({name!r}, {mode!r}, encoding='utf-8').write({body!r})"]
    elif arguments.append:
        if name not in written:
            appended.append(name)
        written[name] = written.get(name, "") + body
    else:
        if name in appended:
            appended.remove(name)
        written[name] = body
    return lines


def _line_magic(line: str, typed: str) -> str:
    if not (call := _call(line)) or line == typed:
        return line
    start, indent = line[: line.index("get_ipython()")], line.removesuffix(line.lstrip())
    match call:
        case "run_line_magic", "time" | "prun", code:
            return start + code
        case "run_line_magic", "pylab", _:
            return indent + "import numpy as np, pylab as plt; from pylab import *"
        case "run_line_magic", "run", arguments if statement := _run(arguments):
            return indent + statement
    return f"{indent}pass  # {typed.strip()}"


def _run(arguments: str) -> str | None:
    """Return the statement that does the work of `%run`, or None if it names no file."""
    try:
        # As on Windows, a backslash is part of the path.
        words = [word.strip("'\"") for word in shlex.split(arguments, posix=False)]
        options, rest = getopt(words, _RUN_OPTIONS)
    except (ValueError, GetoptError):
        return None
    given = dict(options)
    if "-m" in given:
        return f"from {given['-m']} import *"
    if not rest or "$" in rest[0] or "{" in rest[0]:  # IPython would put a variable's value there.
        return None
    path = rest[0].replace("\\", "/")
    if not path.endswith((".py", ".ipynb")):
        path += ".py"
    shares_names = "-i" in given or path.endswith(".ipynb")
    return f"{RUN_FILE}({path!r}, shares_names={shares_names})"
