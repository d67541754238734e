"""Which names a statement reads and changes, and so which statements a grade depends on.

It is a guess from the text. It decides which statements are trials, and when a script's variables
may be read.
"""

import ast
from collections.abc import Iterable, Iterator

from grader.submission.imports import RUN_FILE
from grader.submission.outline import normalize_name

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CHANGE_THEIR_ARGUMENT = {"shuffle", "heapify", "heappush", "insort", "copyto", "fill_diagonal"}
_MAY_CHANGE_ANYTHING = {"exec", "globals", "setattr", "chdir", "setrecursionlimit"}
ANYTHING = "*"


class DataFlow:
    """All names are spelled loosely. `imported` describes the student's other modules."""

    def __init__(self, nodes: list[ast.stmt], imported: "DataFlow | None" = None) -> None:
        every = [part for node in nodes for part in _outside_functions(node)]
        self._modules = {name for n in every if isinstance(n, ast.Import) for name in binds(n)}
        self._own = {normalize_name(n.name): n for n in every if isinstance(n, ast.FunctionDef)}
        self._effects: dict[str, set[str]] = {}
        self._imported = imported
        self._renamed = {n.asname: n.name for n in every if isinstance(n, ast.alias) and n.asname}

    def needed(self, nodes: list[ast.stmt], names: Iterable[str]) -> set[ast.stmt]:
        """Those of `nodes` that bear on what `names` hold, or do when called, after the last."""
        wanted, found = self._reach({ANYTHING, *map(normalize_name, names)}), set()
        for node in reversed(nodes):
            if self.changes(node) & wanted:
                found.add(node)
                wanted |= self._reach(reads(node) - wanted)
        return found

    def unset(self, nodes: list[ast.stmt], names: Iterable[str]) -> set[str]:
        """What `names` read when called, and none of `nodes` sets."""
        return self._reach(set(map(normalize_name, names))).difference(*map(binds, nodes))

    def _reach(self, names: set[str]) -> set[str]:
        """With all that the functions among them read, wherever those are defined."""
        unseen = list(names)
        while unseen:
            if function := self._own.get(unseen.pop()):
                unseen += (new := reads(function) - names)
                names |= new
        return names

    def changes(self, node: ast.AST) -> set[str]:
        changed = binds(node)
        for part in _outside_functions(node):
            match part:
                case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                    changed |= _root(part)
                case ast.Expr(ast.Call(ast.Attribute(owner))) | ast.Call(
                    ast.Attribute(owner, "fit")
                ):
                    changed |= _root(owner) - self._modules
                case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
                    changed |= self._of_a_call(name, part)
        return changed

    def _of_a_call(self, name: str, call: ast.Call) -> set[str]:
        if name in _MAY_CHANGE_ANYTHING:
            return {ANYTHING}
        if name in _CHANGE_THEIR_ARGUMENT and call.args:
            return _root(call.args[0])
        if function := self._own.get(normalize_name(name)):
            changed_globals = self._changed_by(function) - _locals(function)
            return changed_globals | self._changed_arguments(name, call)
        if self._imported:
            return self._imported._changed_arguments(self._renamed.get(name, name), call)
        return set()

    def _changed_arguments(self, name: str, call: ast.Call) -> set[str]:
        """Return the caller's variables that a call to the function `name` changes in place."""
        function = self._own.get(normalize_name(name))
        if not function:
            return set()
        parameters = [parameter.arg for parameter in function.args.posonlyargs + function.args.args]
        passed = dict(zip(parameters, call.args, strict=False))
        passed |= {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
        changed = self._changed_by(function)
        return set().union(
            *(_root(value) for p, value in passed.items() if normalize_name(p) in changed)
        )

    def _changed_by(self, function: ast.FunctionDef) -> set[str]:
        """Return the globals and parameters that a function's body changes."""
        if function.name not in self._effects:
            self._effects[function.name] = set()  # It may call itself.
            inside = set().union(*map(self.changes, function.body))
            rebound = set().union(*map(binds, function.body)) & _locals(function)
            self._effects[function.name] = inside - rebound
        return self._effects[function.name]


def binds(node: ast.AST) -> set[str]:
    names = set()
    for part in _outside_functions(node):
        match part:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.alias(asname=str(name)):
                names.add(name)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.alias(name):
                names.add(name.partition(".")[0])
            case ast.Call(ast.Name(name)) if name == RUN_FILE:
                names.add(ANYTHING)
    return set(map(normalize_name, names))


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    """What runs when `node` does. A comprehension's own variables are left out too."""
    unseen = [node]
    while unseen:
        yield (part := unseen.pop())
        if isinstance(part, ast.comprehension):
            unseen += [part.iter, *part.ifs]
        elif not isinstance(part, _Function | ast.ClassDef):
            unseen += ast.iter_child_nodes(part)


def _locals(function: ast.FunctionDef) -> set[str]:
    parts = list(ast.walk(function))
    own = {part.arg for part in parts if isinstance(part, ast.arg)}
    shared = {name for part in parts if isinstance(part, ast.Global) for name in part.names}
    return set(map(normalize_name, own)).union(*map(binds, function.body)) - set(
        map(normalize_name, shared)
    )


def reads(node: ast.AST) -> set[str]:
    """Return the names that `node` reads, less its functions' own variables."""
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Store) else {normalize_name(node.id)}
    names = set().union(*map(reads, ast.iter_child_nodes(node)))
    if isinstance(node, _COMPREHENSIONS):
        return names.difference(*(binds(loop.target) for loop in node.generators))
    if isinstance(node, ast.FunctionDef):
        return (names - _locals(node)) | reads(node.args)
    return names


def _root(node: ast.AST) -> set[str]:
    """`data`, for `data.loc[0].x`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {normalize_name(node.id)} if isinstance(node, ast.Name) else set()
