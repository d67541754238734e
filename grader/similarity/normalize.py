"""What is left of an answer without its names, layout, comments and dead statements."""

import ast
import builtins
import re
import warnings
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from zlib import crc32

from grader.submission.outline import marker, normalize_name

RUN = 7
# Python's parser is safe outside the sandbox only on a short text.
_MAX_PARSED, _MAX_TOKENS = 1 << 15, 5000
_BUILTINS = frozenset(vars(builtins))
_BLOCKS = ("body", "orelse", "handlers", "finalbody", "cases")
_IGNORED = {*_BLOCKS, "ctx", "type_comment", "annotation", "returns", "kind", "simple"}
_ENDS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_IDLE = (ast.Pass, ast.Import, ast.ImportFrom, ast.Assert, ast.Delete, ast.Global, ast.Nonlocal)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_COMMENT = re.compile(r"""(?m)^(?:[^#"'\n]|"[^"\n]*"|'[^'\n]*')*#(.*)""")
_number = lru_cache(5000)(lambda word: crc32(word.encode(errors="replace")))


class Sketch(NamedTuple):
    """For each token: a hash of the run that it ends, one of that run without it, and its line."""

    runs: Sequence[int]
    contexts: Sequence[int]
    lines: Sequence[int]
    comments: dict[str, int]
    names: set[str]


@dataclass(slots=True)
class _Clause:
    """A statement. Its variables are strings among its tokens. `writes` is all that it does."""

    line: int
    tokens: list[int | str] = field(default_factory=list)
    writes: set[str] | None = None
    blocks: list[list["_Clause"]] = field(default_factory=list)
    defines: str = ""
    # Whether it gives a variable a value, rather than changing the one that it has.
    binds: bool = False

    def inside(self) -> Iterator["_Clause"]:
        yield self
        for block in self.blocks:
            for clause in block:
                yield from clause.inside()

    def reads(self) -> set[str]:
        return {token for token in self.tokens if type(token) is str}


def sketch(text: str, needs: list[str], prints: bool) -> Sketch:
    """`needs` are the names that the level grades; and `prints`, whether it grades printing."""
    top = [clause for tree in _parsed(text) for clause in _clauses(tree.body, prints)]
    wanted = set(map(normalize_name, needs))
    every = [clause for one in top for clause in one.inside()]
    names = {token for clause in every for token in clause.tokens if type(token) is str}
    roots = {name for name in names | {c.defines for c in top} if normalize_name(name) in wanted}
    top = _alive(top, roots or {clause.defines for clause in top})
    runs, contexts, places = array("q"), array("q"), array("i")  # A fifth of lists' memory.
    # Each definition by itself, and in an order of our own, so that moving one changes nothing.
    parts = [[clause] for clause in top if clause.defines] + [[c for c in top if not c.defines]]
    for tokens, lines in sorted(map(_flattened, parts)):
        padded = [0] * (RUN - 1) + tokens[: _MAX_TOKENS - len(runs)]
        shifted = [padded[start:] for start in range(RUN)]
        runs.extend(map(hash, zip(*shifted, strict=False)))
        contexts.extend([*map(hash, zip(*shifted[:-1], strict=False))][:-1])
        places.extend(lines[: len(shifted[-1])])
    telling = {name for name in names - _BUILTINS if len(name) > 2}
    return Sketch(runs, contexts, places, _comments(text), telling)


def _parsed(text: str) -> Iterator[ast.Module]:
    """The whole; or, where that is long or broken, each top-level part that is neither."""
    if tree := _tree(text):
        yield tree
        return
    line = 0
    for part in re.split(r"\n(?=[A-Za-z_])(?!else|elif|except|finally)", text)[:500]:
        if tree := _tree(part):
            yield ast.increment_lineno(tree, line)
        line += part.count("\n") + 1


def _tree(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text) if len(text) < _MAX_PARSED else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _clauses(body: list[Any], prints: bool) -> list[_Clause]:
    clauses = []
    for node in body:
        match node:
            case ast.If(test) | ast.While(test) if _never_holds(test):
                clauses += _clauses(node.orelse, prints)
            case ast.If(ast.Constant() | ast.Compare(ast.Name("__name__"))):
                clauses += _clauses(node.body, prints)
            case ast.Expr(ast.Call(ast.Name("print"))) if not prints:
                pass
            case ast.Assign([ast.Name(target)], ast.Name(source)) if target == source:
                pass
            case ast.Expr(value) if not isinstance(value, ast.Call | ast.Yield | ast.YieldFrom):
                pass
            case _ if not isinstance(node, _IDLE):
                clauses.append(_clause(node, prints))
        if isinstance(node, _ENDS):
            break
    return clauses


def _never_holds(test: ast.expr) -> bool:
    match test:
        case ast.Constant(value):
            return not value
        case ast.Compare(ast.Constant(), comparators=[ast.Constant()]):
            return True
    return False


def _clause(node: Any, prints: bool) -> _Clause:
    clause = _Clause(getattr(node, "lineno", 0))
    _add_tokens(node, clause.tokens, 0)
    blocks = (getattr(node, name) for name in _BLOCKS if name in node._fields)
    clause.blocks = [_clauses(block, prints) for block in blocks]
    match node:
        case ast.Assign(targets):
            clause.writes = _roots(targets)
            clause.binds = not isinstance(targets[0], ast.Attribute | ast.Subscript)
        case (
            ast.AugAssign(target)
            | ast.AnnAssign(target)
            | ast.Expr(ast.Call(ast.Attribute(target)))
        ):
            clause.writes = _roots([target])
        case _ if isinstance(node, _DEFINITIONS):
            clause.defines = node.name
    return clause


def _roots(targets: list[Any]) -> set[str]:
    roots = set()
    for target in targets:
        while isinstance(target, ast.Attribute | ast.Subscript):
            target = target.value
        roots |= (
            {target.id} if isinstance(target, ast.Name) else _roots(getattr(target, "elts", []))
        )
    return roots


def _add_tokens(node: Any, tokens: list[int | str], depth: int) -> None:
    kind: Any = type(node)
    if kind is ast.Name or kind is ast.arg:
        tokens.append(node.id if kind is ast.Name else node.arg)
    elif kind is ast.Constant:
        is_small = isinstance(node.value, int | float) and abs(node.value) < 1e9
        tokens.append(_number(repr(node.value) if is_small else type(node.value).__name__))
    elif kind is ast.Attribute:
        _add_tokens(node.value, tokens, depth + 1) if depth < 100 else None
        is_own = getattr(node.value, "id", "") == "self"
        tokens.append(f"self.{node.attr}" if is_own else _number(node.attr))
    elif depth < 100:
        tokens.extend(_own_token(kind))
        for name in _fields(kind, depth == 0):
            for part in value if type(value := getattr(node, name)) is list else (value,):
                if isinstance(part, ast.AST):
                    _add_tokens(part, tokens, depth + 1)


@lru_cache(500)
def _own_token(kind: type) -> tuple[int, ...]:
    """None for a node whose operator, or whose parts, say it all."""
    silent = (ast.BinOp, ast.Compare, ast.Expr, ast.arguments, ast.UnaryOp, ast.BoolOp)
    return () if kind in silent else (_number(kind.__name__),)


@lru_cache(500)
def _fields(kind: type[ast.AST], is_a_statement: bool) -> list[str]:
    return [n for n in kind._fields if n not in _IGNORED or (n in _BLOCKS and not is_a_statement)]


def _alive(block: list[_Clause], live: set[str]) -> list[_Clause]:
    """Less the statements that only set what nothing reads. `live` names are read afterwards."""
    own = list(_outside_definitions(block))
    setters: dict[str, list[_Clause]] = {}
    made = {name for clause in own if clause.binds for name in clause.writes or ()}
    unseen = list(live)
    for clause in own:
        clause.writes = {clause.defines} if clause.defines else clause.writes
        if clause.defines or (clause.writes and clause.writes <= made):
            for name in clause.writes or ():
                setters.setdefault(name, []).append(clause)
        else:
            clause.writes = None
            unseen += clause.reads()
    live = set()
    while unseen:
        live.add(name := unseen.pop())
        for setter in setters.pop(name, ()):
            unseen += (name for part in setter.inside() for name in part.reads())
    return _without_dead(block, live)


def _outside_definitions(block: list[_Clause]) -> Iterator[_Clause]:
    for clause in block:
        yield clause
        for inner in () if clause.defines else clause.blocks:
            yield from _outside_definitions(inner)


def _without_dead(block: list[_Clause], live: set[str]) -> list[_Clause]:
    kept = []
    for clause in (c for c in block if c.writes is None or c.writes & live):
        if not clause.defines:
            clause.blocks = [_without_dead(inner, live) for inner in clause.blocks]
        else:  # A function's parameters are its caller's, and all of a class's names may be used.
            members = {c.defines or name for c in clause.blocks[0] for name in c.writes or [""]}
            is_class = clause.tokens[0] == _number("ClassDef")
            clause.blocks = [_alive(clause.blocks[0], members if is_class else clause.reads())]
        kept += [clause] if not clause.blocks or any(clause.blocks) else []
    return kept


def _flattened(block: list[_Clause]) -> tuple[list[int], list[int]]:
    """A variable becomes how many others have been used since it last was."""
    tokens: list[int] = []
    lines: list[int] = []
    recent: list[str] = []
    every = [clause for one in block for clause in one.inside()]
    bound = {
        n for c in every for n in (c.reads() if c.defines else c.writes if c.binds else None) or ()
    }

    def add(clauses: list[_Clause]) -> None:
        for clause in clauses:
            for token in clause.tokens:
                if isinstance(token, str) and token in _BUILTINS and token not in bound:
                    token = _number(token)
                elif isinstance(token, str):
                    name, token = token, recent.index(token) + 2 if token in recent else 1
                    recent[:] = [name, *(other for other in recent[:4] if other != name)][:4]
                tokens.append(token)
            lines.extend([clause.line] * (len(tokens) - len(lines)))
            for inner in filter(None, clause.blocks):
                add(inner)
                tokens.append(9)
                lines.append(lines[-1])

    add(block)
    return tokens, lines


def _comments(text: str) -> dict[str, int]:
    """Each with its line. In a file with markers, only those between them are the student's."""
    found, is_inside, outside = dict[str, int](), False, dict[str, int]()
    has_markers = False
    for number, line in enumerate(text.split("\n")[:3000], 1):
        if "#" in line and (word := marker(line)):
            is_inside, has_markers = word == "begin", True
        elif "#" in line and (comment := _COMMENT.match(line[:500])):
            (found if is_inside else outside)[" ".join(comment[1].lower().split())] = number
    return found if has_markers else outside
