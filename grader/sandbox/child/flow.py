"""Which names a statement reads and changes, and so which statements a grade depends on.

It is a guess from the text, and matters only once a student's trials have used up their time.
"""

import ast
from collections.abc import Iterable, Iterator

from grader.submission.outline import loose

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CHANGE_THEIR_ARGUMENT = {"shuffle", "heapify", "heappush", "insort", "copyto", "fill_diagonal"}
_MAY_CHANGE_ANYTHING = {"exec", "globals", "setattr", "chdir", "setrecursionlimit"}
ANYTHING = "*"


class Flow:
    """All names are spelled loosely."""

    def __init__(self, nodes: list[ast.stmt]) -> None:
        every = [part for node in nodes for part in _outside_functions(node)]
        self._modules = {name for n in every if isinstance(n, ast.Import) for name in binds(n)}
        self._own = {loose(n.name): n for n in every if isinstance(n, ast.FunctionDef)}
        self._effects: dict[str, set[str]] = {}

    def needed(self, nodes: list[ast.stmt], names: Iterable[str]) -> set[ast.stmt]:
        """Those of `nodes` that bear on what `names` hold, or do when called, after the last."""
        wanted, found = self._reach({ANYTHING, *map(loose, names)}), set()
        for node in reversed(nodes):
            if self.changes(node) & wanted:
                found.add(node)
                wanted |= self._reach(_reads(node) - wanted)
        return found

    def unset(self, nodes: list[ast.stmt], names: Iterable[str]) -> set[str]:
        """What `names` read when called, and none of `nodes` sets."""
        return self._reach(set(map(loose, names))).difference(*map(binds, nodes))

    def _reach(self, names: set[str]) -> set[str]:
        """With all that the functions among them read, wherever those are defined."""
        unseen = list(names)
        while unseen:
            if function := self._own.get(unseen.pop()):
                unseen += (new := _reads(function) - names)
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
                case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments):
                    changed |= self._of_a_call(name, arguments)
        return changed

    def _of_a_call(self, name: str, arguments: list[ast.expr]) -> set[str]:
        if name in _MAY_CHANGE_ANYTHING:
            return {ANYTHING}
        if name in _CHANGE_THEIR_ARGUMENT and arguments:
            return _root(arguments[0])
        if not (function := self._own.get(loose(name))):
            return set()
        if name not in self._effects:
            self._effects[name] = set()  # It may call itself.
            inside = set().union(*map(self.changes, function.body))
            rebound = set().union(*map(binds, function.body)) & _locals(function)
            self._effects[name] = inside - rebound
        changed, parameters = self._effects[name], [loose(p.arg) for p in function.args.args]
        passed = [_root(a) for p, a in zip(parameters, arguments, strict=False) if p in changed]
        return (changed - _locals(function)).union(*passed)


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
    return set(map(loose, names))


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
    return set(map(loose, own)).union(*map(binds, function.body)) - set(map(loose, shared))


def _reads(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Store) else {loose(node.id)}
    names = set().union(*map(_reads, ast.iter_child_nodes(node)))
    if isinstance(node, _COMPREHENSIONS):
        return names.difference(*(binds(loop.target) for loop in node.generators))
    if isinstance(node, ast.FunctionDef):
        return (names - _locals(node)) | _reads(node.args)
    return names


def _root(node: ast.AST) -> set[str]:
    """`data`, for `data.loc[0].x`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {loose(node.id)} if isinstance(node, ast.Name) else set()
