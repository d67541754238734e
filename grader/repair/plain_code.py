"""Decide whether code is plain: it computes with its inputs, and can look at nothing else.

A donor's text, a hidden case and a hidden test enter the search only beside plain code. Python has
many ways for code to read its own process: frames, `gc`, files, `getattr`, format strings. So this
lists what is allowed, and anything that is not listed makes code not plain.
"""

import ast
import builtins
import collections
import math
import re
import string
import types

import numpy as np

from grader.repair.program import FUNCTIONS
from grader.repair.syntax import walk


def _public_names(*objects: object) -> set[str]:
    return {name for one in objects for name in dir(one) if not name.startswith("_")}


def _words(text: str) -> set[str]:
    return set(text.split())


_BUILTINS = _words(
    """
    abs all any bin bool chr classmethod complex dict divmod enumerate filter float format frozenset
    hash hex input int isinstance iter len list map max min next object oct ord pow print property
    range repr reversed round set slice sorted staticmethod str sum super tuple zip Exception
    NotImplemented StopIteration
    """
) | {name for name in vars(builtins) if name.endswith("Error")}
# `empty` and `ndarray` are missing because they show memory as other code has left it.
_NUMPY_NAMES = _words(
    """
    abs absolute add all allclose any append arange argmax argmin argsort around array array_equal
    asarray asmatrix average bincount c_ ceil clip column_stack concatenate copy corrcoef cos
    count_nonzero cov cumprod cumsum delete diag diff divide dot e einsum exp expand_dims eye flip
    float32 float64 floor full hstack identity inf inner insert int64 isclose isfinite isin isnan
    linspace log log10 log1p log2 logical_and logical_not logical_or mat matmul matrix max maximum
    mean median meshgrid min minimum multiply nan nanmean ndim negative newaxis nonzero ones
    ones_like outer percentile pi polyfit polyval power prod r_ ravel repeat reshape round shape
    sign sin size sort sqrt square squeeze stack std subtract sum tan tanh tile trace transpose
    unique var vstack where zeros zeros_like
    """
)
# What may be taken from each module. The module itself may not be used as a value.
_MODULE_NAMES = {
    "bisect": {"bisect", "bisect_left", "bisect_right", "insort"},
    "collections": {"Counter", "OrderedDict", "defaultdict", "deque"},
    "copy": {"copy", "deepcopy"},
    "functools": {"cache", "cmp_to_key", "lru_cache", "reduce"},
    "heapq": {"heapify", "heappop", "heappush", "nlargest", "nsmallest"},
    "itertools": {"accumulate", "chain", "combinations", "groupby", "permutations", "product"},
    "math": _public_names(math),
    "numpy": _NUMPY_NAMES,
    "numpy.linalg": {"det", "eig", "inv", "lstsq", "norm", "pinv", "solve", "svd"},
    "operator": {"add", "itemgetter", "mul"},
    "statistics": {"mean", "median", "pstdev", "stdev", "variance"},
    "string": {"ascii_letters", "ascii_lowercase", "ascii_uppercase", "digits", "punctuation"},
}
_DATA_TYPES = (
    list, tuple, dict, set, str, int, float, complex, range,
    collections.Counter, collections.OrderedDict, collections.deque,
)  # fmt: skip
_ARRAY_ATTRIBUTES = {"A", "A1", "I", "T", "astype", "dtype", "flatten", "item", "tolist"}
_DATA_ATTRIBUTES = _public_names(*_DATA_TYPES) - {"format", "format_map"}
_DATA_ATTRIBUTES |= _ARRAY_ATTRIBUTES | (_NUMPY_NAMES & _public_names(np.ndarray))
# The student's classes may have attributes of their own, but none that another object has too and
# that leads to code, memory or files there.
_REVEALING_ATTRIBUTES = _public_names(
    type, types.CodeType, types.FrameType, types.GeneratorType, types.TracebackType, property
) | _words(
    """
    agg aggregate apply base ctypes dump eval format format_map open pipe query resize setfield
    setflags strides style tofile transform view
    """
)
_REVEALING_PREFIX = re.compile(r"__|(read|write|to|cr|ag)_")
_SPECIAL_METHODS = re.compile(
    r"__(init|str|repr|len|iter|next|contains|[gs]etitem|hash|bool|call|eq|ne|[lg][te]"
    r"|r?(add|sub|mul|truediv|floordiv|mod|pow)|neg|abs)__"
)
_REFUSED_NODES = (ast.MatchClass, ast.AsyncFunctionDef, ast.With)


def is_plain(root: ast.AST) -> bool:
    """Say whether a file's tree uses only what is listed here."""
    return _PlainCheck(root).passes()


class _PlainCheck:
    def __init__(self, root: ast.AST) -> None:
        self._nodes = walk(root)
        # What each imported name stands for, as a dotted path.
        self._imported: dict[str, set[str]] = {}
        self._own_attributes: set[str] = set()
        # The nodes that are judged together with the node around them.
        self._settled: set[ast.AST] = set()
        for node in self._nodes:
            self._note_definitions(node)

    def _note_definitions(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                path = alias.name if alias.asname else alias.name.partition(".")[0]
                self._imported.setdefault(alias.asname or path, set()).add(path)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                path = f"{'.' * node.level}{node.module}.{alias.name}"
                self._imported.setdefault(alias.asname or alias.name, set()).add(path)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            self._own_attributes.add(node.attr)
        elif isinstance(node, ast.ClassDef):
            self._own_attributes.update(one.name for one in node.body if isinstance(one, FUNCTIONS))

    def passes(self) -> bool:
        if self._imported.get("*", set()) - {"math.*"}:
            return False
        return all(node in self._settled or self._is_allowed(node) for node in self._nodes)

    def _is_allowed(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return self._is_allowed_name(node.id)
        match node:
            case ast.Attribute():
                return self._is_allowed_attribute(node)
            case ast.Compare(left, _, others):
                self._allow_type_calls([left, *others])
            case ast.FunctionDef(name) | ast.ClassDef(name) if name.startswith("__"):
                return bool(_SPECIAL_METHODS.fullmatch(name))
            case ast.ExceptHandler(name=str()):
                return False  # An error's text quotes the code that raised it.
            case ast.keyword(None | "where" | "metaclass"):
                return False  # With `where`, NumPy leaves a part of its result unwritten.
        return not isinstance(node, _REFUSED_NODES)

    def _allow_type_calls(self, compared: list[ast.expr]) -> None:
        """Allow `type(x) == list`. As a value, an object's type could make further objects."""
        for node in compared:
            match node:
                case ast.Call(ast.Name("type") as function, [_], []):
                    if "type" not in self._imported:
                        self._settled.add(function)

    def _is_allowed_name(self, name: str) -> bool:
        if name in self._imported:
            return all(map(_is_listed_member, self._imported[name]))
        if name.startswith("__"):
            return name == "__name__"
        return name in _BUILTINS or not hasattr(builtins, name)

    def _is_allowed_attribute(self, node: ast.Attribute) -> bool:
        chain: list[ast.Attribute] = [node]
        while isinstance(chain[-1].value, ast.Attribute):
            chain.append(chain[-1].value)
        base = chain[-1].value
        if isinstance(base, ast.Name) and base.id in self._imported:
            rest = "".join(f".{one.attr}" for one in reversed(chain))
            if all(_is_listed_member(path + rest) for path in self._imported[base.id]):
                self._settled.update([base, *chain])
                return isinstance(node.ctx, ast.Load) and not hasattr(builtins, base.id)

        match node:
            case ast.Attribute(ast.Constant(str(text)), "format"):
                return _has_only_simple_fields(text)
            case ast.Attribute(ast.Call(ast.Name("super"), []), "__init__"):
                return True
        name = node.attr
        is_revealing = name in _REVEALING_ATTRIBUTES or _REVEALING_PREFIX.match(name)
        return name in _DATA_ATTRIBUTES or (name in self._own_attributes and not is_revealing)


def _is_listed_member(path: str) -> bool:
    module, _dot, name = path.rpartition(".")
    return name in _MODULE_NAMES.get(module, ())


def _has_only_simple_fields(template: str) -> bool:
    """Say whether a format string reads no attribute or item of its arguments."""
    try:
        fields = list(string.Formatter().parse(template))
    except ValueError:
        return False
    return not any(
        re.search(r"[.\[]", name or "") or "{" in (layout or "")
        for _text, name, layout, _conversion in fields
    )
