"""The API with which an author declares a level's cases, mistakes and charts."""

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

from grader.compare import Comparison
from grader.digests import digest_of
from grader.i18n import Text, _
from grader.runtime.protocol import Limits, Step, StepKind
from grader.values import Floats, Value, as_numbers

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "Case", "Cases", "Chart", "Contours", "Data", "Form", "Inputs", "Limits", "Line", "Mistake",
    "Outputs", "Points", "Question", "Random", "Surface", "Text", "call", "plot", "program",
    "script",
]  # fmt: skip

# The values that a case's code can use, by name.
Inputs = Mapping[str, Any]
# A function that rewrites a case's inputs in one of the conventions that students may have assumed.
Form = Callable[[Inputs], Inputs]

# The syntax of arguments that only pass values on, and compute nothing.
_PLAIN_ARGUMENT_NODES = (
    ast.Name, ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Starred, ast.keyword,
    ast.UnaryOp, ast.USub, ast.Load,
)  # fmt: skip


class Data(Struct, frozen=True, dict=True):
    """The files that students' code finds in its working folder."""

    files: Mapping[str, bytes]

    def table(self, name: str) -> Floats:
        """Return a file of comma-separated numbers with no header as a 2-D array."""
        return np.loadtxt(self.files[name].decode().splitlines(), delimiter=",", ndmin=2)

    @staticmethod
    def text(table: ArrayLike) -> str:
        """Return a table as the text that `table` reads, for a case that has a file of its own."""
        rows = np.asarray(table, dtype=float).tolist()
        lines = []
        for row in rows:
            cells = [repr(number).removesuffix(".0") for number in row]
            lines.append(",".join(cells) + "\n")
        return "".join(lines)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the files' names and contents. Releases store it, so it must not change."""
        # Git may have changed the line ends on the way to a student's machine.
        contents = (content.replace(b"\r\n", b"\n") for content in self.files.values())
        return digest_of(chain(self.files, contents))


class CaseOptions(TypedDict, total=False):
    """The optional arguments of `call`, `script`, `program` and `plot`. See `Case`."""

    points: float
    rtol: float
    atol: float
    files: Mapping[str, str | bytes]
    stdin: str
    writes: Sequence[str]
    by_words: bool
    any_case: bool
    same_spacing: bool
    has_other_answers: bool


@dataclass(frozen=True, eq=False)
class Case:
    """One run of a student's code, whose outputs are compared with the solution's.

    Make one with `call`, `script`, `program` or `plot`. `points` is its weight, and `rtol` and
    `atol` loosen the comparison. `files` are put in the working folder for this case only.
    """

    name: str
    kind: StepKind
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
    # Whether printed output is compared word by word. If so, whether a word may be in any letter
    # case, and whether the space between the words must be the solution's.
    by_words: bool = False
    any_case: bool = False
    same_spacing: bool = False
    # Whether a printed output that differs from the solution's may be right too.
    has_other_answers: bool = False
    hidden: bool = False
    # The code of a script that runs in place of the student's file, and imports that file.
    runner_code: str = ""

    def __post_init__(self) -> None:
        written_files = [self.writes] if isinstance(self.writes, str) else list(self.writes)
        if written_files:
            if self.kind not in ("call", "program"):
                raise TypeError(_("only `call` and `program` take `writes`"))
            # The dataclass is frozen, so its fields cannot be assigned in the usual way.
            vars(self).update(writes=written_files, outputs=dict.fromkeys(written_files, ""))

        if not isinstance(self.inputs, Mapping):
            raise TypeError(_("`inputs` must be a dictionary of names and their values"))
        if any(value is ... for value in (self.stdin, *self.outputs, *self.inputs.values())):
            raise TypeError(_("put real values in place of each `...`"))
        if (self.any_case or self.same_spacing) and not self.by_words:
            raise TypeError(_("`any_case` and `same_spacing` need `by_words`"))
        if not isinstance(self.stdin, str):
            raise TypeError(_("`stdin` must be a string"))

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        """The syntax nodes of the case code and of the outputs' expressions, the root first."""
        return _parse_nodes("\n".join([self.code, *self.outputs.values()]))

    @cached_property
    def required_names(self) -> list[str]:
        """The names that the student's code must define."""
        provided = _bound_names(self._nodes) | set(self.inputs)
        used = [node.id for node in self._nodes if isinstance(node, ast.Name)]
        free = [name for name in used if name not in provided]
        not_builtin = [name for name in free if not hasattr(builtins, name)]
        # A level may ask for a function that is named like a builtin: `max(1, 2)`.
        return list(dict.fromkeys(not_builtin or free))

    @cached_property
    def function(self) -> str | None:
        """The student's function or class that this case tests, or None for the whole file."""
        if self.code and self.required_names:
            return self.required_names[0]
        return None

    @cached_property
    def subject(self) -> str:
        """A name for what the case tests: a function and its methods, or else the case's kind.

        Cases with the same subject share one form, and the hidden ones back the public ones.
        """
        if not self.function:
            return self.kind
        methods = {node.attr for node in self._nodes if isinstance(node, ast.Attribute)}
        return ".".join([self.function, *sorted(methods)])

    @cached_property
    def _expects_error(self) -> bool:
        return any(isinstance(node, ast.Try | ast.With) for node in self._nodes)

    @cached_property
    def _text_around_call(self) -> str:
        """The last line without the function's call. It shows which part of the result is used."""
        last_line = self.code.rpartition("\n")[2]
        before_call = last_line.partition(f"{self.function}(")[0]
        after_call = last_line.rpartition(")")[2]
        return before_call + after_call

    @cached_property
    def has_code_to_hide(self) -> bool:
        """Whether the case does more than pass its inputs to one function.

        The code of such a case runs in the test process, where the student's code cannot read it.
        """
        if self.writes:
            return False
        if not self.runner_code and self.kind != "call":
            return False
        return not self._is_plain_call()

    def _is_plain_call(self) -> bool:
        """Say whether the code is one call of the student's function, on inputs and literals."""
        match self._nodes[0]:
            case ast.Module([ast.Expr(ast.Call(ast.Name(function), arguments, keywords))]):
                nodes: list[ast.AST] = []
                for argument in (*arguments, *keywords):
                    nodes += ast.walk(argument)
                passed_names = {node.id for node in nodes if isinstance(node, ast.Name)}
                return (
                    all(isinstance(node, _PLAIN_ARGUMENT_NODES) for node in nodes)
                    and self.required_names == [function]
                    and passed_names == set(self.inputs)
                )
        return False

    @cached_property
    def comparison(self) -> Comparison:
        """How the case's outputs are compared with the solution's."""
        return Comparison(self.rtol, self.atol, self.by_words, self.any_case, self.same_spacing)

    def backing_cases(self, output: str, hidden: list[Case]) -> list[Case]:
        """Return the `hidden` cases that test the same output as this case, and so can confirm it.

        If some of them also use the same part of the function's result, only those count.
        """
        similar = []
        for case in hidden:
            has_same_output = case.subject == self.subject and output in case.outputs
            if has_same_output and case._expects_error == self._expects_error:
                similar.append(case)
        closest = [case for case in similar if case._text_around_call == self._text_around_call]
        return closest or similar

    def output_suffix(self, output: str) -> str:
        """Return what follows the case's name to name an output: nothing, if there is only one."""
        return f": {output}" if len(self.outputs) > 1 else ""

    def inputs_in_form(self, form: Form | None) -> Inputs:
        """Return the inputs, rewritten in this form. A case with no code keeps its own."""
        if form and self.code:
            return form(self.inputs)
        return self.inputs

    @cached_property
    def default_step(self) -> Step:
        """The request that runs the case on its inputs as the author gave them."""
        return self.build_step(self.inputs)

    def build_step(self, inputs: Inputs) -> Step:
        """Build the request that runs the case on these inputs."""
        setup, _newline, last_line = self.code.rpartition("\n")
        return Step(
            kind=self.kind,
            setup_code=self.runner_code or setup,
            expressions=[last_line] if self.code else list(self.outputs.values()),
            names=self.required_names,
            output_count=len(self.outputs),
            inputs=pickle.dumps(dict(inputs)),
            files={name: _as_bytes(content) for name, content in self.files.items()},
            stdin=self.stdin,
            output_files=list(self.writes),
            checks_exit_status=self.by_words,
        )


@lru_cache(maxsize=1000)
def _parse_nodes(code: str) -> list[ast.AST]:
    """Return the code's syntax nodes, the root first. Each draw of a case has the same code."""
    return list(ast.walk(ast.parse(code)))


def _bound_names(nodes: list[ast.AST]) -> set[str]:
    """Return the names that these nodes assign, import, define or take as parameters."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.ExceptHandler | ast.FunctionDef) and node.name:
            names.add(node.name)
    return names


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


Cases = Iterator[Case]
Random: TypeAlias = "np.random.Generator"


def call(
    name: str,
    code: str,
    inputs: Inputs | None = None,
    returns: Sequence[str] = ("",),
    **options: Unpack[CaseOptions],
) -> Case:
    """Grade the value of `code`'s last line. `returns` names the parts of a returned tuple."""
    return Case(
        name=name,
        kind="call",
        code=code.strip(),
        inputs=inputs or {},
        outputs=dict.fromkeys(returns, ""),
        **options,
    )


def plot(
    name: str, code: str, inputs: Inputs | None = None, **options: Unpack[CaseOptions]
) -> Case:
    """Grade the figure that `code` draws."""
    return Case(name=name, kind="plot", code=code.strip(), inputs=inputs or {}, **options)


def script(
    name: str, variables: Sequence[str] | Mapping[str, str], **options: Unpack[CaseOptions]
) -> Case:
    """Run the file and grade its variables, or named expressions over them."""
    if isinstance(variables, str):
        variables = [variables]
    if not isinstance(variables, Mapping):
        variables = {variable: variable for variable in variables}
    return Case(name=name, kind="script", outputs=variables, **options)


def program(name: str, **options: Unpack[CaseOptions]) -> Case:
    """Run the file and grade what it prints."""
    return Case(name=name, kind="program", **options)


class Question(Struct, frozen=True):
    """A part of a level that a person marks. `points` weigh as those of a case or a test do."""

    name: str
    points: float = 1


class Mistake:
    """A wrong solution, written as edits to the right one: `{"old text": "new text"}`.

    Each of `variants` is one way of making the mistake. `near` is a regular expression for the
    student's line to point at.
    """

    def __init__(self, id: str, explanation: str, *variants: Mapping[str, str], near: str = ""):
        self.id = id
        self.explanation = explanation
        self.variants = variants
        self.near = re.compile(near).pattern  # Compiling reports a bad pattern at once.

        # The author's line that declares the mistake, for error messages.
        caller = sys._getframe(1)
        self.location = f"{caller.f_code.co_filename}:{caller.f_lineno}"


class Points(Struct, frozen=True):
    """Separate points in a chart."""

    x: ArrayLike
    y: ArrayLike


class Line(Struct, frozen=True):
    """A line in a chart, through these points in order."""

    x: ArrayLike
    y: ArrayLike


class Contours(Struct, frozen=True):
    """A contour plot in a chart. `z[i, j]` is the height at `(x[i], y[j])`."""

    x: ArrayLike
    y: ArrayLike
    z: ArrayLike


class Surface(Contours, frozen=True):
    """A 3-D surface in a chart, with the same fields as `Contours`."""


Drawing = Points | Line | Contours
# A case's numeric outputs, by name.
Outputs = Mapping[str, Floats]


def chart_outputs(values: Iterable[tuple[str, Value]]) -> Outputs:
    """Return the outputs that are numbers, by name. A call's only output is named `value`."""
    arrays = {name or "value": as_numbers(value) for name, value in values}
    return {name: array for name, array in arrays.items() if array is not None and array.size}


class Chart(Struct, frozen=True):
    """A picture of one public case, drawn for the student and for the reference.

    `draw` gets the case's inputs, and the outputs of the student or of the reference. `backdrop`
    gets the reference's outputs, and is drawn once for all reports.
    """

    title: str
    case: str
    xlabel: str
    ylabel: str
    draw: Callable[[Inputs, Outputs], Drawing]
    backdrop: Callable[[Inputs, Outputs], Drawing] | None = None
