"""What a level's declaration is written with: cases, mistakes and charts."""

from __future__ import annotations

import ast
import builtins
import pickle
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from grader.files import digest_of
from grader.i18n import Text, _
from grader.runtime.protocol import Kind, Limits, Step
from grader.values import Floats, Value, numbers

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "Case", "Cases", "Chart", "Contours", "Data", "Form", "Inputs", "Limits", "Line", "Mistake",
    "Outputs", "Points", "Random", "Surface", "Text", "call", "plot", "program", "script",
]  # fmt: skip

Inputs = Mapping[str, Any]
_PASSING = (
    ast.Name, ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Starred, ast.keyword,
    ast.UnaryOp, ast.USub, ast.Load,
)  # fmt: skip
# Rewrites a case's inputs in one of the conventions that students may have assumed.
Form = Callable[[Inputs], Inputs]


@lru_cache(1000)
def _nodes_of(code: str) -> list[ast.AST]:
    """Return the module's node, then all the others. Each draw of a case has the same code."""
    return list(ast.walk(ast.parse(code)))


class Data(Struct, frozen=True, dict=True):
    """The files that students' code finds in its working folder."""

    files: Mapping[str, bytes]

    def table(self, name: str) -> Floats:
        """A file of comma-separated numbers with no header, as a 2-D array."""
        return np.loadtxt(self.files[name].decode().splitlines(), delimiter=",", ndmin=2)

    @staticmethod
    def text(table: ArrayLike) -> str:
        """The reverse of `table`, for a case that brings a file of its own."""
        rows = np.asarray(table, dtype=float).tolist()
        return "".join(",".join(repr(n).removesuffix(".0") for n in row) + "\n" for row in rows)

    @cached_property
    def fingerprint(self) -> str:
        # Git may have changed the line ends on the way to a student's machine.
        contents = (content.replace(b"\r\n", b"\n") for content in self.files.values())
        return digest_of(chain(self.files, contents))


class Options(TypedDict, total=False):
    points: float
    rtol: float
    atol: float
    files: Mapping[str, str | bytes]
    stdin: str
    writes: Sequence[str]


@dataclass(frozen=True, eq=False)
class Case:
    """Make one with `call`, `script`, `program` or `plot`."""

    name: str
    kind: Kind
    code: str = ""
    inputs: Inputs = field(default_factory=dict)
    # Each output's name and, in a script, the expression that yields it.
    outputs: Mapping[str, str] = field(default_factory=lambda: {"": ""})
    points: float = 1
    rtol: float = 0
    atol: float = 0
    files: Mapping[str, str | bytes] = field(default_factory=dict)
    stdin: str = ""
    # Files that the code is to write, which are graded in place of its value.
    writes: Sequence[str] = ()
    hidden: bool = False
    # A script that runs in the file's place, and imports it.
    runner: str = ""

    def __post_init__(self) -> None:
        if written := [self.writes] if isinstance(self.writes, str) else list(self.writes):
            if self.kind not in ("call", "program"):
                raise TypeError(_("only `call` and `program` take `writes`"))
            vars(self).update(writes=written, outputs=dict.fromkeys(written, ""))
        if not isinstance(self.inputs, Mapping):
            raise TypeError(_("inputs are a dictionary, from each name in the call to its value"))
        if any(value is ... for value in (self.stdin, *self.outputs, *self.inputs.values())):
            raise TypeError(_("put real values in place of each `...`"))
        if not isinstance(self.stdin, str):
            raise TypeError(_("stdin is a string"))

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        return _nodes_of("\n".join([self.code, *self.outputs.values()]))

    @cached_property
    def names(self) -> list[str]:
        """What the student's code must define."""
        used = [node for node in self._nodes if isinstance(node, ast.Name)]
        given = {node.id for node in used if isinstance(node.ctx, ast.Store)} | set(self.inputs)
        given |= {n.asname or n.name for n in self._nodes if isinstance(n, ast.alias)}
        given |= {node.arg for node in self._nodes if isinstance(node, ast.arg)}
        given |= {
            n.name or "" for n in self._nodes if isinstance(n, ast.ExceptHandler | ast.FunctionDef)
        }
        free = [node.id for node in used if node.id not in given]
        own = [name for name in free if not hasattr(builtins, name)]
        # A level may ask for a function that is named like a builtin: `max(1, 2)`.
        return list(dict.fromkeys(own or free))

    @cached_property
    def function(self) -> str | None:
        """The student's function or class that this case tries; None for the whole file."""
        return self.names[0] if self.code and self.names else None

    @cached_property
    def subject(self) -> str:
        """What is being tried. A subject's cases share one form, and vouch for each other."""
        methods = {node.attr for node in self._nodes if isinstance(node, ast.Attribute)}
        return ".".join([self.function, *sorted(methods)]) if self.function else self.kind

    @cached_property
    def _question(self) -> tuple[bool, str]:
        """Whether the case expects an error, and its last line less the function's arguments."""
        catches = any(isinstance(node, ast.Try | ast.With) for node in self._nodes)
        last = self.code.rpartition("\n")[2]
        return catches, last.partition(f"{self.function}(")[0] + last.rpartition(")")[2]

    @cached_property
    def has_code_to_hide(self) -> bool:
        """Whether it does more than pass its inputs to one function, and so runs outside."""
        if self.writes or not (self.runner or self.kind == "call"):
            return False
        match self._nodes[0]:
            case ast.Module([ast.Expr(ast.Call(ast.Name(function), arguments, keywords))]):
                parts = [part for given in (*arguments, *keywords) for part in ast.walk(given)]
                passed = {part.id for part in parts if isinstance(part, ast.Name)}
                only_passes = all(isinstance(part, _PASSING) for part in parts)
                return not (only_passes and [function] == self.names and passed == {*self.inputs})
        return True

    def backers(self, output: str, hidden: list[Case]) -> list[Case]:
        """Those of the `hidden` cases that test the same output, and so vouch for this one's."""
        same = [case for case in hidden if case.subject == self.subject and output in case.outputs]
        alike = [case for case in same if case._question[0] == self._question[0]]
        return [case for case in alike if case._question == self._question] or alike

    def suffix(self, output: str) -> str:
        """What follows the case's name, to name one of its outputs."""
        return f": {output}" if len(self.outputs) > 1 else ""

    def inputs_in(self, form: Form | None) -> Inputs:
        return form(self.inputs) if form and self.code else self.inputs

    @cached_property
    def own_step(self) -> Step:
        """The message that asks it with its inputs as they were given."""
        return self.step(self.inputs)

    def step(self, inputs: Inputs) -> Step:
        setup, _newline, last = self.code.rpartition("\n")
        return Step(
            kind=self.kind,
            setup=self.runner or setup,
            expressions=[last] if self.code else list(self.outputs.values()),
            names=self.names,
            outputs=len(self.outputs),
            inputs=pickle.dumps(dict(inputs)),
            files={n: c.encode() if isinstance(c, str) else c for n, c in self.files.items()},
            stdin=self.stdin,
            writes=list(self.writes),
        )


Cases = Iterator[Case]
Random: TypeAlias = "np.random.Generator"


def call(
    name: str,
    code: str,
    inputs: Inputs | None = None,
    returns: Sequence[str] = ("",),
    **options: Unpack[Options],
) -> Case:
    """Grade the value of `code`'s last line. `returns` names the parts of a returned tuple."""
    return Case(name, "call", code.strip(), inputs or {}, dict.fromkeys(returns, ""), **options)


def plot(name: str, code: str, inputs: Inputs | None = None, **options: Unpack[Options]) -> Case:
    """Grade the figure that `code` draws."""
    return Case(name, "plot", code.strip(), inputs or {}, **options)


def script(
    name: str, variables: Sequence[str] | Mapping[str, str], **options: Unpack[Options]
) -> Case:
    """Run the file and grade its variables, or named expressions over them."""
    listed = [variables] if isinstance(variables, str) else variables
    outputs = listed if isinstance(listed, Mapping) else {variable: variable for variable in listed}
    return Case(name, "script", outputs=outputs, **options)


def program(name: str, **options: Unpack[Options]) -> Case:
    """Run the file and grade what it prints."""
    return Case(name, "program", **options)


class Mistake:
    """A wrong solution, written as edits to the right one: `{"old text": "new text"}`.

    Each of `variants` is one way of making the mistake. `near` is a regular expression for the
    student's line to point at.
    """

    def __init__(self, id: str, explanation: str, *variants: Mapping[str, str], near: str = ""):
        self.id = id
        self.explanation = explanation
        self.variants = variants
        self.near = re.compile(near).pattern
        caller = sys._getframe(1)
        self.place = f"{caller.f_code.co_filename}:{caller.f_lineno}"


class Points(Struct, frozen=True):
    x: ArrayLike
    y: ArrayLike


class Line(Struct, frozen=True):
    x: ArrayLike
    y: ArrayLike


class Contours(Struct, frozen=True):
    """`z[i, j]` is the height at `(x[i], y[j])`."""

    x: ArrayLike
    y: ArrayLike
    z: ArrayLike


class Surface(Contours, frozen=True):
    """The same heights, in 3-D."""


Drawing = Points | Line | Contours
Outputs = Mapping[str, Floats]


def chart_outputs(values: Iterable[tuple[str, Value]]) -> Outputs:
    """Those of a case's named outputs that are numbers. A call's only one is known as `value`."""
    blocks = {name or "value": numbers(value) for name, value in values}
    return {name: block for name, block in blocks.items() if block is not None and block.size}


class Chart(Struct, frozen=True):
    """A picture of one public case, drawn for the student and for the reference.

    `draw` gets the case's inputs and either's outputs. `backdrop` gets the reference's, and is
    drawn once for all reports.
    """

    title: str
    case: str
    xlabel: str
    ylabel: str
    draw: Callable[[Inputs, Outputs], Drawing]
    backdrop: Callable[[Inputs, Outputs], Drawing] | None = None
