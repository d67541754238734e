"""Reduce an answer to a sketch: what is left without its names, layout and dead statements.

The code is parsed, statements without an effect are dropped, and the rest becomes a list of tokens.
The sketch holds a hash of each n-gram of those tokens. Comments and names are kept separately.
This runs for every answer in a class, so its loops must stay fast.
"""

import ast
import builtins
import operator
import re
import warnings
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from zlib import crc32

from grader.submission.regions_and_definitions import marker_word_in, normalize_name

_NGRAM_LENGTH = 7
_MIN_NAME_LENGTH = 3

# Python's parser is safe outside the sandbox only on a short text.
_MAX_PARSED_LENGTH = 1 << 15
_MAX_PARSED_PARTS = 500
_MAX_TOKENS = 5000
_MAX_EXPRESSION_DEPTH = 100
_MAX_LINES_FOR_COMMENTS = 3000
_MAX_LINE_LENGTH = 500
# A number below this size is a token of its own. Any other constant counts only by its type.
_SMALL_NUMBER_LIMIT = 1e9

# Most tokens are hashes of words. These small numbers are the special ones.
_PADDING_TOKEN = 0
_NEW_VARIABLE_TOKEN = 1
# The variable that was used last gets this token, the one before it the next number, and so on.
_LAST_VARIABLE_TOKEN = 2
_RECENT_VARIABLES = 4
_END_OF_BLOCK_TOKEN = 9

_BUILTINS = frozenset(vars(builtins))
_BLOCK_FIELDS = ("body", "orelse", "handlers", "finalbody", "cases")
_IGNORED_FIELDS = {"ctx", "type_comment", "annotation", "returns", "kind", "simple"}
_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_IGNORED_STATEMENTS = (
    ast.Pass,
    ast.Import,
    ast.ImportFrom,
    ast.Assert,
    ast.Delete,
    ast.Global,
    ast.Nonlocal,
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# The operator or the children of such a node say everything about it.
_NODES_WITHOUT_TOKEN = (ast.BinOp, ast.Compare, ast.Expr, ast.arguments, ast.UnaryOp, ast.BoolOp)
# The line break before a top-level statement.
_TOP_LEVEL_BREAK = r"\n(?=[A-Za-z_])(?!else|elif|except|finally)"
# A line with a `#` that is outside any string. The group is the comment's text.
_COMMENT = re.compile(r"""(?m)^(?:[^#"'\n]|"[^"\n]*"|'[^'\n]*')*#(.*)""")


class Sketch(NamedTuple):
    """An answer in the form in which it is compared. The three sequences have an item per token."""

    # A hash of the n-gram that ends with the token.
    ngrams: Sequence[int]
    # A hash of the same n-gram without that last token.
    contexts: Sequence[int]
    # The number of the token's line.
    lines: Sequence[int]
    # The student's comments, each with the number of its line.
    comments: dict[str, int]
    # The variables' names, apart from built-in and very short ones.
    names: set[str]


@dataclass(slots=True)
class _Statement:
    """A statement as tokens, with the blocks that are nested in it."""

    line: int
    # A variable is a string, and every other token is a number.
    tokens: list[int | str] = field(default_factory=list)
    # The variables that it sets or changes, if that is all that it does. Otherwise None.
    writes: set[str] | None = None
    blocks: list[list["_Statement"]] = field(default_factory=list)
    # The name of the function or class, if it is a definition.
    defines: str = ""
    # Whether it gives a variable a value, rather than changing the value that it has.
    binds: bool = False

    def walk(self) -> Iterator["_Statement"]:
        """Yield this statement, and all that are nested in it."""
        yield self
        for block in self.blocks:
            for statement in block:
                yield from statement.walk()

    def variables(self) -> set[str]:
        """Return the variables in its own tokens. For a function, they include the parameters."""
        return {token for token in self.tokens if type(token) is str}


def sketch(code: str, graded_names: list[str], *, keep_prints: bool) -> Sketch:
    """Return the sketch of an answer. Code that the `graded_names` do not need is left out.

    Set `keep_prints` if the level grades what is printed.
    """
    top_level = []
    for tree in parse_in_parts(code):
        top_level += _convert_block(tree.body, keep_prints=keep_prints)
    variables = _all_variables(top_level)

    defined = {statement.defines for statement in top_level}
    normalized_graded = set(map(normalize_name, graded_names))
    graded = {name for name in variables | defined if normalize_name(name) in normalized_graded}
    top_level = _remove_dead_code(top_level, graded or defined)

    ngrams, contexts, lines = _hash_ngrams(top_level)
    return Sketch(
        ngrams=ngrams,
        contexts=contexts,
        lines=lines,
        comments=_student_comments(code),
        names={name for name in variables - _BUILTINS if len(name) >= _MIN_NAME_LENGTH},
    )


def _walk(block: list[_Statement]) -> list[_Statement]:
    """Return a block's statements, and all that are nested in them."""
    statements: list[_Statement] = []
    for statement in block:
        statements += statement.walk()
    return statements


def _all_variables(block: list[_Statement]) -> set[str]:
    return {token for nested in _walk(block) for token in nested.tokens if type(token) is str}


# Step 1: parse the code into statements.


def parse_in_parts(code: str) -> Iterator[ast.Module]:
    """Yield the code's tree. If it is too long or broken, yield each top-level part that parses."""
    tree = _try_parse(code)
    if tree:
        yield tree
        return

    lines_before = 0
    for part in re.split(_TOP_LEVEL_BREAK, code)[:_MAX_PARSED_PARTS]:
        tree = _try_parse(part)
        if tree:
            yield ast.increment_lineno(tree, lines_before)
        lines_before += part.count("\n") + 1


def _try_parse(code: str) -> ast.Module | None:
    if len(code) >= _MAX_PARSED_LENGTH:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None  # Broken code is common in answers, and grading has already reported it.


def _convert_block(body: list[Any], *, keep_prints: bool) -> list[_Statement]:
    """Convert a block's nodes to statements, leaving out those that plainly have no effect."""
    statements = []
    for node in body:
        match node:
            case ast.If(test) | ast.While(test) if _is_dummy_condition(test):
                statements += _convert_block(node.orelse, keep_prints=keep_prints)
            case ast.If(ast.Constant() | ast.Compare(ast.Name("__name__"))):
                statements += _convert_block(node.body, keep_prints=keep_prints)
            case ast.Expr(ast.Call(ast.Name("print"))) if not keep_prints:
                pass
            case ast.Assign([ast.Name(target)], ast.Name(source)) if target == source:
                pass
            case ast.Expr(value) if not isinstance(value, ast.Call | ast.Yield | ast.YieldFrom):
                pass
            case _ if not isinstance(node, _IGNORED_STATEMENTS):
                statements.append(_convert_statement(node, keep_prints=keep_prints))
        if isinstance(node, _JUMPS):
            break  # The rest of the block cannot be reached.
    return statements


_COMPARISONS: dict[type[ast.cmpop], Callable[[int, int], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def _is_dummy_condition(test: ast.expr) -> bool:
    """Return whether a condition is taken as never true: a false constant, or like `1 > 2`."""
    match test:
        case ast.Constant(value):
            return not value
        case ast.Compare(ast.Constant(int(left)), [operation], [ast.Constant(int(right))]):
            compare = _COMPARISONS.get(type(operation))
            return compare is not None and not compare(left, right)
    return False


def _convert_statement(node: Any, *, keep_prints: bool) -> _Statement:
    statement = _Statement(line=getattr(node, "lineno", 0))
    _add_tokens(node, statement.tokens, depth=0)
    blocks = (getattr(node, name) for name in _BLOCK_FIELDS if name in node._fields)
    statement.blocks = [_convert_block(block, keep_prints=keep_prints) for block in blocks]

    match node:
        case ast.Assign(targets):
            statement.writes = _written_variables(targets)
            statement.binds = not isinstance(targets[0], ast.Attribute | ast.Subscript)
        case (
            ast.AugAssign(target)
            | ast.AnnAssign(target)
            | ast.Expr(ast.Call(ast.Attribute(target)))  # A method call may change its object.
        ):
            statement.writes = _written_variables([target])
        case _ if isinstance(node, _DEFINITIONS):
            statement.defines = node.name
    return statement


def _written_variables(targets: list[Any]) -> set[str]:
    """Return the variable at the root of each target: `a` and `b` for `a.x, b[0]`."""
    variables = set()
    for target in targets:
        while isinstance(target, ast.Attribute | ast.Subscript):
            target = target.value
        if isinstance(target, ast.Name):
            variables.add(target.id)
        else:
            variables |= _written_variables(getattr(target, "elts", []))
    return variables


def _add_tokens(node: Any, tokens: list[int | str], depth: int) -> None:
    """Append the tokens of a node and its children. At depth 0, the node is a statement."""
    node_type: Any = type(node)
    if node_type is ast.Name:
        tokens.append(node.id)
    elif node_type is ast.arg:
        tokens.append(node.arg)
    elif node_type is ast.Constant:
        value = node.value
        is_small_number = isinstance(value, int | float) and abs(value) < _SMALL_NUMBER_LIMIT
        tokens.append(_word_token(repr(value) if is_small_number else type(value).__name__))
    elif node_type is ast.Attribute:
        if depth < _MAX_EXPRESSION_DEPTH:
            _add_tokens(node.value, tokens, depth + 1)
        if getattr(node.value, "id", "") == "self":
            tokens.append(f"self.{node.attr}")  # The student chose this name, as for a variable.
        else:
            tokens.append(_word_token(node.attr))
    elif depth < _MAX_EXPRESSION_DEPTH:
        tokens.extend(_type_tokens(node_type))
        for name in _child_fields(node_type, is_statement=depth == 0):
            value = getattr(node, name)
            if type(value) is list:
                for child in value:
                    if isinstance(child, ast.AST):
                        _add_tokens(child, tokens, depth + 1)
            elif isinstance(value, ast.AST):
                _add_tokens(value, tokens, depth + 1)


@lru_cache(maxsize=5000)
def _word_token(word: str) -> int:
    """Return a hash of a word that, unlike Python's own, is the same in every process."""
    return crc32(word.encode(errors="replace"))


@lru_cache(maxsize=500)
def _type_tokens(node_type: type) -> tuple[int, ...]:
    """Return the one token that stands for this type of node, or no token if it needs none."""
    if node_type in _NODES_WITHOUT_TOKEN:
        return ()
    return (_word_token(node_type.__name__),)


@lru_cache(maxsize=500)
def _child_fields(node_type: type[ast.AST], *, is_statement: bool) -> list[str]:
    """Return the fields whose nodes add tokens.

    A statement's blocks are converted separately. An expression, such as a lambda, keeps its body.
    """
    names = [name for name in node_type._fields if name not in _IGNORED_FIELDS]
    if is_statement:
        return [name for name in names if name not in _BLOCK_FIELDS]
    return names


# Step 2: remove the dead statements.


def _remove_dead_code(scope: list[_Statement], needed: set[str]) -> list[_Statement]:
    """Return a scope without the statements that only set variables that nothing reads.

    The `needed` names are read from outside the scope.
    """
    return _keep_live(scope, _live_variables(scope, needed))


def _live_variables(scope: list[_Statement], needed: set[str]) -> set[str]:
    """Return the variables whose values matter. Also set `writes` to what `_keep_live` needs."""
    statements = list(_walk_scope(scope))
    local_variables: set[str] = set()
    for statement in statements:
        if statement.binds and statement.writes:
            local_variables |= statement.writes

    writers: dict[str, list[_Statement]] = {}
    pending = list(needed)
    for statement in statements:
        if statement.defines:
            statement.writes = {statement.defines}
        elif not statement.writes or not statement.writes <= local_variables:
            # It may have an effect outside the scope, so it stays, and its variables are live.
            statement.writes = None
            pending += statement.variables()
            continue
        for name in statement.writes:
            writers.setdefault(name, []).append(statement)

    live = set()
    while pending:
        name = pending.pop()
        live.add(name)
        for writer in writers.pop(name, ()):
            for nested in writer.walk():
                pending += nested.variables()
    return live


def _walk_scope(block: list[_Statement]) -> Iterator[_Statement]:
    """Yield a block's statements and the nested ones, but not those inside a definition."""
    for statement in block:
        yield statement
        if not statement.defines:
            for inner in statement.blocks:
                yield from _walk_scope(inner)


def _keep_live(block: list[_Statement], live: set[str]) -> list[_Statement]:
    """Return a block without its dead statements, or those whose blocks have all become empty."""
    kept = []
    for statement in block:
        if statement.writes is not None and not statement.writes & live:
            continue
        if statement.defines:
            body = statement.blocks[0]
            statement.blocks = [_remove_dead_code(body, _visible_from_outside(statement))]
        else:
            statement.blocks = [_keep_live(inner, live) for inner in statement.blocks]
        if not statement.blocks or any(statement.blocks):
            kept.append(statement)
    return kept


def _visible_from_outside(definition: _Statement) -> set[str]:
    """Return the names that other code can see: a function's parameters, or a class's members."""
    is_class = definition.tokens[0] == _word_token("ClassDef")
    if not is_class:
        return definition.variables()

    members = set()
    for statement in definition.blocks[0]:
        if statement.defines:
            members.add(statement.defines)
        elif statement.writes:
            members |= statement.writes
    return members


# Step 3: turn the statements into numbers, and hash their n-grams.


def _hash_ngrams(top_level: list[_Statement]) -> tuple[Sequence[int], Sequence[int], Sequence[int]]:
    """Return a sketch's `ngrams`, `contexts` and `lines`."""
    # Each definition is encoded by itself and they are sorted, so that moving one changes nothing.
    parts = [[statement] for statement in top_level if statement.defines]
    parts.append([statement for statement in top_level if not statement.defines])

    # Arrays take a fifth of the memory that lists would.
    ngrams = array("q")
    contexts = array("q")
    lines = array("i")
    for part_tokens, part_lines in sorted(map(_encode, parts)):
        tokens = part_tokens[: _MAX_TOKENS - len(ngrams)]
        padded = [_PADDING_TOKEN] * (_NGRAM_LENGTH - 1) + tokens
        # Zipping shifted copies of the list gives each window of consecutive tokens.
        shifted = [padded[start:] for start in range(_NGRAM_LENGTH)]
        ngrams.extend(map(hash, zip(*shifted, strict=False)))
        context_hashes = list(map(hash, zip(*shifted[:-1], strict=False)))
        contexts.extend(context_hashes[:-1])  # No token follows the last context.
        lines.extend(part_lines[: len(tokens)])
    return ngrams, contexts, lines


def _encode(block: list[_Statement]) -> tuple[list[int], list[int]]:
    """Return a block's tokens as numbers, and the line of each token.

    A variable's number says how many others were used since its last use. So renaming a variable
    changes nothing.
    """
    tokens: list[int] = []
    lines: list[int] = []
    recent: list[str] = []  # The last few variables, with the most recent first.
    bound = _bound_variables(block)

    def add_block(statements: list[_Statement]) -> None:
        for statement in statements:
            for token in statement.tokens:
                if not isinstance(token, str):
                    tokens.append(token)
                elif token in _BUILTINS and token not in bound:
                    tokens.append(_word_token(token))
                elif token in recent:
                    tokens.append(_LAST_VARIABLE_TOKEN + recent.index(token))
                    recent.remove(token)
                    recent.insert(0, token)
                else:
                    tokens.append(_NEW_VARIABLE_TOKEN)
                    recent.insert(0, token)
                    del recent[_RECENT_VARIABLES:]
            lines.extend([statement.line] * (len(tokens) - len(lines)))

            for inner in statement.blocks:
                if inner:
                    add_block(inner)
                    tokens.append(_END_OF_BLOCK_TOKEN)
                    lines.append(lines[-1])

    add_block(block)
    return tokens, lines


def _bound_variables(block: list[_Statement]) -> set[str]:
    """Return the parameters and assigned variables, which hide built-in names such as `sum`."""
    bound: set[str] = set()
    for statement in _walk(block):
        if statement.defines:
            bound |= statement.variables()
        elif statement.binds and statement.writes:
            bound |= statement.writes
    return bound


# Step 4: collect the comments.


def _student_comments(code: str) -> dict[str, int]:
    """Return each comment with its line. If there are markers, only those between them count."""
    inside: dict[str, int] = {}
    outside: dict[str, int] = {}
    has_markers = False
    is_inside = False
    for number, line in enumerate(code.split("\n")[:_MAX_LINES_FOR_COMMENTS], 1):
        if "#" not in line:
            continue
        marker_word = marker_word_in(line)
        if marker_word:
            has_markers = True
            is_inside = marker_word == "begin"
            continue

        comment = _COMMENT.match(line[:_MAX_LINE_LENGTH])
        if comment:
            comments = inside if is_inside else outside
            comments[normalize_comment(comment[1])] = number
    return inside if has_markers else outside


def normalize_comment(text: str) -> str:
    """Return a comment in lower case, with single spaces between its words."""
    return " ".join(text.lower().split())
