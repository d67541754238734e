"""Work out which names a statement reads and changes, and so which statements a grade needs.

This is a guess from the code's text. It decides which top-level statements are unused, and when a
script's variables may be read. Every name that is returned has been through `normalize_name`.
"""

import ast
from collections.abc import Iterable, Iterator

from grader.submission.imports import RUN_FILE_FUNCTION
from grader.submission.regions_and_definitions import normalize_name

# Stands for all names at once, as in `from helper import *`.
ANY_NAME = "*"

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# Library functions, by what a call to them may change.
_CHANGE_FIRST_ARGUMENT = {"shuffle", "heapify", "heappush", "insort", "copyto", "fill_diagonal"}
_MAY_CHANGE_ANYTHING = {"exec", "globals", "setattr", "chdir", "setrecursionlimit"}


class DataFlow:
    """The data flow of a module's top-level statements, and of the functions that they define.

    `siblings` is the data flow of the student's other modules.
    """

    def __init__(self, nodes: list[ast.stmt], siblings: "DataFlow | None" = None) -> None:
        self._siblings = siblings
        self._module_names: set[str] = set()
        self._functions: dict[str, ast.FunctionDef] = {}
        # The name that each import with `as` has in its own module, by the name after `as`.
        self._original_names: dict[str, str] = {}
        # The results of `_changed_by_body`, by the function's name.
        self._changes_by_function: dict[str, set[str]] = {}

        for node in nodes:
            for part in walk_outside_functions(node):
                if isinstance(part, ast.Import):
                    self._module_names |= names_bound_by(part)
                elif isinstance(part, ast.FunctionDef):
                    self._functions[normalize_name(part.name)] = part
                elif isinstance(part, ast.alias) and part.asname:
                    self._original_names[part.asname] = part.name

    def needed_statements(self, nodes: list[ast.stmt], names: Iterable[str]) -> set[ast.stmt]:
        """Return those of `nodes` that affect what `names` finally hold, or do when called."""
        needed_names = self._with_function_reads({ANY_NAME, *map(normalize_name, names)})
        needed = set()
        for node in reversed(nodes):
            if self.names_changed_by(node) & needed_names:
                needed.add(node)
                needed_names |= self._with_function_reads(names_read_by(node) - needed_names)
        return needed

    def unset_names(self, nodes: list[ast.stmt], names: Iterable[str]) -> set[str]:
        """Return those of `names`, and of what they read when called, that none of `nodes` sets."""
        used = self._with_function_reads(set(map(normalize_name, names)))
        return used - names_bound_by_any(nodes)

    def names_changed_by(self, node: ast.AST) -> set[str]:
        """Return the names that `node` binds, or whose objects it may change in place."""
        changed = names_bound_by(node)
        for part in walk_outside_functions(node):
            match part:
                case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                    changed |= _base_variable(part)
                case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner))):
                    # A method whose result is not used is called for its effect: `items.sort()`.
                    changed |= _base_variable(owner) - self._module_names
                case ast.Call(func=ast.Attribute(value=owner, attr="fit")):
                    changed |= _base_variable(owner) - self._module_names
                case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                    changed |= self._changed_by_call(name, part)
        return changed

    def _with_function_reads(self, names: set[str]) -> set[str]:
        """Return `names` and all that the functions among them read, directly or through others."""
        found = set(names)
        pending = list(names)
        while pending:
            function = self._functions.get(pending.pop())
            if function:
                new_names = names_read_by(function) - found
                pending += new_names
                found |= new_names
        return found

    def _changed_by_call(self, name: str, call: ast.Call) -> set[str]:
        """Return the variables that a call to the function `name` may change."""
        if name in _MAY_CHANGE_ANYTHING:
            return {ANY_NAME}
        if name in _CHANGE_FIRST_ARGUMENT and call.args:
            return _base_variable(call.args[0])

        function = self._functions.get(normalize_name(name))
        if function:
            changed_globals = self._changed_by_body(function) - _local_names(function)
            return changed_globals | self._changed_arguments(name, call)
        if self._siblings:
            original_name = self._original_names.get(name, name)
            return self._siblings._changed_arguments(original_name, call)
        return set()

    def _changed_arguments(self, name: str, call: ast.Call) -> set[str]:
        """Return the caller's variables that a call to the function `name` changes in place."""
        function = self._functions.get(normalize_name(name))
        if not function:
            return set()

        parameters = [parameter.arg for parameter in function.args.posonlyargs + function.args.args]
        arguments = dict(zip(parameters, call.args, strict=False))
        for keyword in call.keywords:
            if keyword.arg:
                arguments[keyword.arg] = keyword.value

        changed_inside = self._changed_by_body(function)
        changed: set[str] = set()
        for parameter, argument in arguments.items():
            if normalize_name(parameter) in changed_inside:
                changed |= _base_variable(argument)
        return changed

    def _changed_by_body(self, function: ast.FunctionDef) -> set[str]:
        """Return the globals and parameters that a function's body changes."""
        if function.name not in self._changes_by_function:
            # This first entry ends the search if the function calls itself.
            self._changes_by_function[function.name] = set()
            changed: set[str] = set()
            for statement in function.body:
                changed |= self.names_changed_by(statement)
            rebound = names_bound_by_any(function.body) & _local_names(function)
            self._changes_by_function[function.name] = changed - rebound
        return self._changes_by_function[function.name]


def names_bound_by(node: ast.AST) -> set[str]:
    """Return the names that `node` assigns, deletes, defines or imports in its own scope."""
    names = set()
    for part in walk_outside_functions(node):
        match part:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.alias(asname=str(name)):
                names.add(name)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.alias(name):
                names.add(name.partition(".")[0])
            case ast.Call(func=ast.Name(id=name)) if name == RUN_FILE_FUNCTION:
                names.add(ANY_NAME)
    return set(map(normalize_name, names))


def names_bound_by_any(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the names that at least one of `nodes` binds."""
    return set().union(*map(names_bound_by, nodes))


def names_read_by(node: ast.AST) -> set[str]:
    """Return the names that `node` reads, without its functions' own variables."""
    if isinstance(node, ast.Name):
        if isinstance(node.ctx, ast.Store):
            return set()
        return {normalize_name(node.id)}

    names = set().union(*map(names_read_by, ast.iter_child_nodes(node)))
    if isinstance(node, _COMPREHENSIONS):
        return names - names_bound_by_any(loop.target for loop in node.generators)
    if isinstance(node, ast.FunctionDef):
        return (names - _local_names(node)) | names_read_by(node.args)
    return names


def walk_outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    """Yield `node` and its parts, but nothing inside a function or a class.

    A comprehension's own variables are left out too.
    """
    pending = [node]
    while pending:
        part = pending.pop()
        yield part
        if isinstance(part, ast.comprehension):
            pending += [part.iter, *part.ifs]
        elif not isinstance(part, _Function | ast.ClassDef):
            pending += ast.iter_child_nodes(part)


def _local_names(function: ast.FunctionDef) -> set[str]:
    """Return a function's parameters and the names that it binds, unless they are `global`."""
    local_names = names_bound_by_any(function.body)
    global_names: set[str] = set()
    for part in ast.walk(function):
        if isinstance(part, ast.arg):
            local_names.add(normalize_name(part.arg))
        elif isinstance(part, ast.Global):
            global_names.update(map(normalize_name, part.names))
    return local_names - global_names


def _base_variable(node: ast.AST) -> set[str]:
    """Return `{"data"}` for `data.loc[0].x`, or an empty set if `node` starts with no variable."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    if isinstance(node, ast.Name):
        return {normalize_name(node.id)}
    return set()
