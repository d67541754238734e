"""A notebook's cell as plain Python. IPython says what is a magic; we keep those that run code."""

import ast
import re

from IPython.core.inputtransformer2 import TransformerManager

_MAGIC = re.compile(r"(\s*)(.*?)get_ipython\(\)\.(\w+)\((['\"].*['\"])\)")
_RUN_THEIR_CELL = ("time", "capture", "prun")


class _Transformer(TransformerManager):
    def do_one_token_transform(self, lines: list[str]) -> tuple[bool, list[str]]:
        """A magic that is continued over several lines becomes one, so the others are put back."""
        changed, new = super().do_one_token_transform(lines)  # type: ignore[no-untyped-call]
        same = next((n for n, (a, b) in enumerate(zip(lines, new, strict=False)) if a != b), 0)
        return changed, [*new[: same + 1], *["\n"] * (len(lines) - len(new)), *new[same + 1 :]]


def as_python(cell: str, written: dict[str, str]) -> str:
    """With as many lines as the cell. A module that it writes is added to `written`."""
    typed = cell.split("\n")
    blank = next((n for n, line in enumerate(typed) if line.strip()), 0)
    try:
        lines = _Transformer().transform_cell(cell).rstrip("\n").split("\n")  # type: ignore[no-untyped-call]
        match _call(lines[0]):
            case ("run_cell_magic", magic, options, body) if (
                not typed[blank + 1 :] or not lines[1:]
            ):
                lines = [f"# {typed[blank]}", *_cell_magic(magic, options, body, written)]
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


def _cell_magic(magic: str, options: str, body: str, written: dict[str, str]) -> list[str]:
    if magic in _RUN_THEIR_CELL:
        return as_python(body, written).split("\n")
    lines = [f"# {line}" for line in body.splitlines()]
    if magic in ("writefile", "file") and options.split():
        name, appends = options.split()[-1].strip("'\"").removeprefix("./"), "-a" in options.split()
        if name.endswith(".py"):
            written[name] = written.get(name, "") * appends + body
        else:
            lines[:1] = [f"open({name!r}, {'wa'[appends]!r}, encoding='utf-8').write({body!r})"]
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
        case "run_line_magic", "run", file if named := re.search(r"(\w+)(\.py)?['\"]?$", file):
            return f"{indent}from {named[1]} import *"
    return f"{indent}pass  # {typed.strip()}"
