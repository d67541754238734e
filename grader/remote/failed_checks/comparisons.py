"""Recognise what a failed statement compares: in an `assert`, or in a library's assertion."""

import ast
import re
from collections.abc import Iterator
from traceback import walk_tb
from types import BuiltinFunctionType, FrameType, FunctionType, GeneratorType
from typing import Any, NamedTuple

import numpy as np

from grader.remote.failed_checks.records import Relation
from grader.remote.failed_checks.stopped_frame import UNKNOWN, StoppedFrame
from grader.remote.failed_checks.value_display import is_data, is_scalar
from grader.remote.suite_analysis import called_name


class Operand(NamedTuple):
    """An expression of a test, and its value, which may be `UNKNOWN`."""

    node: ast.AST
    value: Any


class Comparison(NamedTuple):
    """What a test wanted: `left` in a `relation` to `right`, if the relation has two sides."""

    relation: Relation
    left: Operand
    right: Operand | None = None
    # Other values that explain the failure, by their code.
    details: dict[str, Any] = {}


_OPERATORS: dict[type, Relation] = {
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in",
}  # fmt: skip
_OPPOSITES: dict[Relation, Relation] = {
    "==": "!=", "!=": "==", "is": "is not", "is not": "is", "in": "not in", "not in": "in",
    "close": "not close",
}  # fmt: skip
# The functions that an `assert` may call to compare two values.
_PREDICATES: dict[str, Relation] = {
    "allclose": "close", "isclose": "close", "array_equal": "==", "isinstance": "instance",
}  # fmt: skip
# The assertions of unittest, NumPy, pandas and PyTorch.
_ASSERTIONS: dict[str, Relation] = {
    "assertEqual": "==", "assertListEqual": "==", "assertTupleEqual": "==", "assertSetEqual": "==",
    "assertDictEqual": "==", "assertSequenceEqual": "==", "assertMultiLineEqual": "==",
    "assertNotEqual": "!=", "assertAlmostEqual": "close", "assertNotAlmostEqual": "not close",
    "assertLess": "<", "assertLessEqual": "<=", "assertGreater": ">", "assertGreaterEqual": ">=",
    "assertIs": "is", "assertIsNot": "is not", "assertIsNone": "is", "assertIsNotNone": "is not",
    "assertIn": "in", "assertNotIn": "not in", "assertIsInstance": "instance",
    "assertCountEqual": "same items", "assertRegex": "matches",
    "assertTrue": "true", "assertFalse": "false",
    "assert_equal": "==", "assert_array_equal": "==", "assert_array_less": "<",
    "assert_allclose": "close", "assert_almost_equal": "close", "assert_approx_equal": "close",
    "assert_array_almost_equal": "close", "assert_close": "close",
    "assert_frame_equal": "==", "assert_series_equal": "==", "assert_index_equal": "==",
}  # fmt: skip
_EXPECTS_AN_ERROR = ("raises", "assertRaises", "assertRaisesRegex")
_NONE = Operand(ast.Constant(None), None)


def find_comparison(stopped: StoppedFrame, error: BaseException) -> Comparison | None:
    """Return what the statement compared, if the error says that this comparison was false."""
    library_frames = [frame for frame, _line in walk_tb(stopped.entry.tb_next)]
    statement = stopped.statement
    if not library_frames:
        if isinstance(statement, ast.Assert) and type(error) is AssertionError:
            return _in_condition(statement.test, stopped)
        return None
    if not isinstance(error, AssertionError) and type(error).__name__ != "Failed":
        return None

    for call in _outermost_calls(statement):
        comparison = _in_expected_error(call, stopped, error, library_frames)
        comparison = comparison or _in_assertion(call, library_frames)
        if comparison:
            return comparison
    return None


def _outermost_calls(statement: ast.stmt) -> Iterator[ast.Call]:
    match statement:
        case ast.Expr(ast.Call() as call) | ast.Return(ast.Call() as call):
            yield call
        case ast.With([ast.withitem(ast.Call() as call)]):
            yield call


def _in_condition(node: ast.expr, stopped: StoppedFrame) -> Comparison:
    """Return what a condition that was false wanted."""

    def operand(part: ast.AST) -> Operand:
        return Operand(part, stopped.value(part))

    match node:
        case ast.Compare(left, [operator], [right]):
            return Comparison(_OPERATORS[type(operator)], operand(left), operand(right))
        case ast.BoolOp(ast.And(), parts):
            false_part = _first_false(parts, stopped)
            if false_part:
                return _in_condition(false_part, stopped)
        case ast.UnaryOp(ast.Not(), inner):
            if isinstance(inner, ast.Compare | ast.Call):
                wanted = _in_condition(inner, stopped)
                if wanted.relation in _OPPOSITES and is_scalar(stopped.value(inner)):
                    return wanted._replace(relation=_OPPOSITES[wanted.relation])
            return Comparison("false", operand(inner))
        case ast.Call(_, [left, right, *_]) if called_name(node) in _PREDICATES:
            if _is_from_library(stopped.value(node.func)):
                return Comparison(_PREDICATES[called_name(node)], operand(left), operand(right))
        case ast.Call() if called_name(node) in ("all", "any"):
            return _in_all_or_any(node, stopped)
    return Comparison("true", operand(node))


def _first_false(parts: list[ast.expr], stopped: StoppedFrame) -> ast.expr | None:
    """Return the part at which an `and` stopped, if that can be told from plain values."""
    for part in parts[:-1]:
        value = stopped.value(part)
        if not is_data(value):
            return None
        if not value:
            return part
    return parts[-1]


def _is_from_library(function: Any) -> bool:
    """Return whether a function is Python's or NumPy's, or the grader's own `isinstance`."""
    if type(function) is FunctionType:
        return function.__module__.startswith(("numpy", "grader."))
    return type(function) in (BuiltinFunctionType, type(np.allclose))


def _in_all_or_any(call: ast.Call, stopped: StoppedFrame) -> Comparison:
    """Read `all(items)`, `np.all(items)` or `items.all()`, and the same with `any`."""
    match call:
        case ast.Call(function, [items], []) if _is_from_library(stopped.value(function)):
            pass
        case ast.Call(ast.Attribute(items), [], []) if is_data(stopped.value(items)):
            pass
        case _:
            return Comparison("true", Operand(call, stopped.value(call)))

    value = stopped.value(items)
    if called_name(call) == "any":
        return Comparison("any", Operand(items, value if is_data(value) else UNKNOWN))
    if type(value) is GeneratorType and isinstance(items, ast.GeneratorExp) and value.gi_frame:
        # `all` has left the generator at the first item that is false.
        targets = [name for loop in items.generators for name in ast.walk(loop.target)]
        names = [name.id for name in targets if isinstance(name, ast.Name)]
        details = {name: value.gi_frame.f_locals.get(name, UNKNOWN) for name in names}
        return Comparison("true", Operand(items.elt, UNKNOWN), details=details)

    inner = _in_condition(items, stopped)
    if inner.relation in ("==", "close", "<", "<=", ">", ">="):
        return inner
    return Comparison("all", Operand(items, value if is_data(value) else UNKNOWN))


def _in_assertion(call: ast.Call, frames: list[FrameType]) -> Comparison | None:
    """Read the call of a library's assertion. Its own frame has the values of its arguments."""
    name = called_name(call)
    frame = next((frame for frame in frames if frame.f_code.co_name == name), None)
    if name not in _ASSERTIONS or not frame:
        return None
    if any(isinstance(argument, ast.Starred) for argument in call.args):
        return None

    code = frame.f_code
    parameters = [one for one in code.co_varnames[: code.co_argcount] if one != "self"]
    nodes: dict[str | None, ast.expr] = dict(zip(parameters, call.args, strict=False))
    nodes |= {keyword.arg: keyword.value for keyword in call.keywords}
    operands = [
        Operand(nodes[parameter], _argument(frame, parameter))
        for parameter in parameters[:2]
        if parameter in nodes and parameter != "msg"
    ]
    if name.endswith("None"):
        operands.append(_NONE)

    relation = _ASSERTIONS[name]
    match operands:
        case [operand] if relation in ("true", "false"):
            return Comparison(relation, operand)
        case [left, right]:
            return Comparison(relation, left, right)
    return None


def _argument(frame: FrameType, parameter: str) -> Any:
    # `assertCountEqual` gives its parameters new values, and keeps their items under other names.
    variables = frame.f_locals
    return variables.get(f"{parameter}_seq", variables.get(parameter, UNKNOWN))


def with_checked_call(node: ast.AST) -> ast.AST:
    """Return `f(x)` for `assertRaises(Error, f, x)`, and any other node as it is."""
    match node:
        case ast.Call(_, [_, function, *arguments], keywords):
            if called_name(node) in ("raises", "assertRaises"):
                return ast.Call(function, arguments, keywords)
    return node


def _in_expected_error(
    call: ast.Call, stopped: StoppedFrame, error: BaseException, frames: list[FrameType]
) -> Comparison | None:
    """Read a `raises` whose code raised nothing, or an error with another text."""
    exit_frame = next((frame for frame in frames if frame.f_code.co_name == "__exit__"), None)
    if called_name(call) not in _EXPECTS_AN_ERROR or not call.args or not exit_frame:
        return None

    variables = exit_frame.f_locals
    if variables.get("exc_type", UNKNOWN) is None:
        wanted = Operand(call.args[0], stopped.value(call.args[0]))
        return Comparison("raises", Operand(call, UNKNOWN), wanted)

    raised = variables.get("exc_val", variables.get("exc_value"))
    pattern = getattr(variables["self"], "expected_regex", None)
    if "Regex pattern did not match" in str(error):
        pattern = getattr(variables["self"], "match", None)
    if not isinstance(pattern, re.Pattern) or raised is None:
        return None
    wanted = Operand(ast.Constant(pattern.pattern), pattern.pattern)
    return Comparison("error matches", Operand(call, str(raised)), wanted)


def authors_message(stopped: StoppedFrame, error: BaseException) -> str:
    """Return the message that the author gave a comparison, without the library's own text."""
    text = str(error)
    if isinstance(stopped.statement, ast.Assert):
        message = re.split(r"(?:^|\n)assert ", text)[0]
        return message.replace("\n  ", "\n")

    if "cell_message" in vars(error):
        return str(vars(error)["cell_message"])
    for frame, _line in walk_tb(stopped.entry.tb_next):
        if frame.f_code.co_name in _ASSERTIONS:
            variables = frame.f_locals
            message = variables.get("msg" if "self" in variables else "err_msg")
            if type(message) is not str:
                return ""
            if message != text:
                return message
            # unittest has put its own text before the author's.
            own_text = variables.get("standardMsg")
            if own_text:
                return message.removeprefix(own_text).removeprefix(" : ")
            return "".join(re.split(" is not (?:true|false) : ", message, maxsplit=1)[1:])
    return ""
