"""Tell, from a test's code, which of its expressions depend on the student's code."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from enum import IntEnum

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
# An expression whose origin is unknown: it reads an attribute that nothing sets.
_UNKNOWN = ast.Attribute(ast.Name("self", ast.Load()), "", ast.Load())
# The expressions and definitions that each name gets its value from.
Bindings = dict[str, list[ast.AST]]


class Origin(IntEnum):
    """Where a value comes from. An expression has the highest origin of its parts."""

    TEST = 0
    # It is the test's, but the student's code was given it, and may have changed it.
    PASSED = 1
    UNKNOWN = 2
    STUDENT = 3


class FileNames:
    """The names of one test file. `origin_of_module` gives the origin of what it imports."""

    def __init__(self, tree: ast.Module, origin_of_module: Callable[[str], Origin]) -> None:
        self.imports: dict[str, Origin] = {}
        self.bindings = _bindings_in(tree.body)
        for statement in _statements(tree.body):
            if isinstance(statement, ast.Import):
                for alias in statement.names:
                    name = alias.asname or alias.name.partition(".")[0]
                    self.imports[name] = origin_of_module(alias.name)
            elif isinstance(statement, ast.ImportFrom):
                for alias in statement.names:
                    origin = origin_of_module(f"{statement.module}.{alias.name}")
                    self.imports[alias.asname or alias.name] = origin


class Origins:
    """The origins of the expressions in `body`, which is one function's or one file's code.

    `parameters` has the origins that are known of the function's parameters. `is_library` says
    whether a name that the file never sets, as in a notebook's test, is a library's.
    """

    def __init__(
        self,
        file: FileNames,
        body: list[ast.stmt],
        parameters: dict[str, Origin],
        is_library: Callable[[str], bool],
    ) -> None:
        self._file = file
        self._bindings = _bindings_in(body)
        self._parameters = parameters
        self._is_library = is_library
        self._passed: set[str] = set()
        passed: set[str] = set()
        for call in self.student_calls(body):
            for argument in [*call.args, *call.keywords]:
                passed.update(names_in(argument))
        self._passed = {name for name in passed if name in parameters or name in self._bindings}

    def of(self, node: ast.AST) -> Origin:
        """Return the origin of an expression."""
        return self._highest([node], set())

    def student_calls(self, nodes: Iterable[ast.AST]) -> list[ast.Call]:
        """Return the outermost calls of the student's code in these nodes, in their order."""
        calls = []
        for node in nodes:
            if isinstance(node, ast.Call) and self._calls_student(node):
                calls.append(node)
            elif not isinstance(node, _DEFINITIONS):
                calls += self.student_calls(ast.iter_child_nodes(node))
        return calls

    def _calls_student(self, call: ast.Call) -> bool:
        callee = call.func
        while isinstance(callee, ast.Attribute) and not _dotted_self(callee):
            callee = callee.value
        if isinstance(callee, ast.Call):
            return self._calls_student(callee)
        return isinstance(callee, ast.Name | ast.Attribute) and self.of(callee) == Origin.STUDENT

    def _highest(self, nodes: list[ast.AST], seen: set[str]) -> Origin:
        origin = Origin.TEST
        for node in nodes:
            is_definition = isinstance(node, _DEFINITIONS)
            own_names = _names_set_in(node)
            for name in names_in(node):
                if name not in seen and name not in own_names:
                    seen.add(name)
                    origin = max(origin, self._of_name(name, seen, is_global=is_definition))
        return origin

    def _of_name(self, name: str, seen: set[str], *, is_global: bool) -> Origin:
        if name in self._file.imports:
            return self._file.imports[name]
        if not is_global and (name in self._parameters or name in self._bindings):
            origin = self._highest(self._bindings.get(name, []), seen)
            least = Origin.PASSED if name in self._passed else Origin.TEST
            return max(origin, least, self._of_parameter(name, seen))
        if name in self._file.bindings:
            return self._highest(self._file.bindings[name], seen)
        if name.startswith("self."):
            return Origin.UNKNOWN
        if name in vars(builtins) or self._is_library(name):
            return Origin.TEST
        return Origin.STUDENT

    def _of_parameter(self, name: str, seen: set[str]) -> Origin:
        """Return a parameter's origin. A fixture of this file may show that it is the student's."""
        origin = self._parameters.get(name, Origin.TEST)
        if origin == Origin.UNKNOWN:
            return max(origin, self._highest(self._file.bindings.get(name, []), seen))
        return origin


def names_in(node: ast.AST) -> Iterator[str]:
    """Yield the names that a node reads, in their order. `self.stack` counts as one name."""
    dotted = _dotted_self(node)
    if dotted:
        yield dotted
    elif isinstance(node, ast.Name):
        yield node.id
    elif not isinstance(node, ast.Constant):
        for child in ast.iter_child_nodes(node):
            yield from names_in(child)


def free_names_in(node: ast.AST) -> list[str]:
    """Return the names that a node reads, without the variables of its own comprehensions."""
    own_names = _names_set_in(node)
    return [name for name in names_in(node) if name not in own_names]


def _names_set_in(node: ast.AST) -> Container[str]:
    if isinstance(node, ast.Name | ast.Constant):
        return ()
    names = set()
    for part in ast.walk(node):
        if isinstance(part, ast.arg):
            names.add(part.arg)
        elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            names.add(part.id)
    return names


def _dotted_self(node: ast.AST) -> str:
    match node:
        case ast.Attribute(ast.Name("self" | "cls"), attribute):
            return f"self.{attribute}"
    return ""


def _statements(body: list[ast.stmt], *, enters_definitions: bool = True) -> Iterator[ast.stmt]:
    """Yield the statements of a body, and those in their blocks."""
    for statement in body:
        yield statement
        if enters_definitions or not isinstance(statement, _DEFINITIONS):
            for field in ("body", "orelse", "finalbody", "handlers", "cases"):
                inner = getattr(statement, field, [])
                yield from _statements(inner, enters_definitions=enters_definitions)


def _bindings_in(body: list[ast.stmt]) -> Bindings:
    """Return what a body's names are set from, with the `self.` names of its classes."""
    bindings: Bindings = defaultdict(list)
    for statement in _statements(body, enters_definitions=False):
        for name, source in _set_by(statement):
            bindings[name].append(source)
        if isinstance(statement, ast.ClassDef):
            for member in statement.body:
                for name, source in _set_by(member):
                    bindings[f"self.{name}"].append(source)
            for inner in _statements(statement.body):
                for name, source in _set_by(inner):
                    if name.startswith("self."):
                        bindings[name].append(_as_read_from_outside(source))
    return dict(bindings)


def _as_read_from_outside(source: ast.AST) -> ast.AST:
    """Return what stands for a method's expression elsewhere, where its variables are unknown."""
    if isinstance(source, ast.Call) and isinstance(source.func, ast.Name):
        return ast.Tuple([source.func, _UNKNOWN], ast.Load())
    return _UNKNOWN if any(names_in(source)) else source


def _set_by(statement: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """Yield each name that a statement sets or changes, with what it is set from."""
    pairs: list[tuple[ast.expr, ast.AST]] = []
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name, statement
        case ast.ExceptHandler(name=str(name)):
            yield name, _UNKNOWN
        case ast.Assign(targets, value):
            pairs = [(target, value) for target in targets]
        case ast.AugAssign(target, _, value) | ast.For(target, value):
            pairs = [(target, value)]
        case ast.AnnAssign(target, _, ast.expr() as value):
            pairs = [(target, value)]
        case ast.With(items):
            pairs = [(item.optional_vars, _UNKNOWN) for item in items if item.optional_vars]
        case ast.Expr(ast.Call(ast.Attribute(owner), arguments) as call):
            if not _dotted_self(call.func):
                pairs = [(owner, argument) for argument in arguments]
    for target, source in pairs:
        for name in _changed_names(target):
            yield name, source


def _changed_names(target: ast.expr) -> Iterator[str]:
    if isinstance(target, ast.Tuple | ast.List):
        for element in target.elts:
            yield from _changed_names(element)
    elif isinstance(target, ast.Name) or _dotted_self(target):
        yield from names_in(target)
    elif isinstance(target, ast.Attribute | ast.Subscript | ast.Starred):
        yield from _changed_names(target.value)
