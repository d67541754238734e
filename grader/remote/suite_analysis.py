"""Read a level's test files, to see what they import and whether they only call and compare.

A file that does no more is plain. Any other may change or inspect something that the proxy does not
carry, so its verdicts always get a second opinion. What is not known to be plain is not.
"""

import ast
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress

_PLAIN_LIBRARIES = {
    "__future__", "abc", "bisect", "cmath", "collections", "copy", "dataclasses", "enum",
    "fractions", "functools", "heapq", "itertools", "json", "math", "numpy", "operator", "pandas",
    "pytest", "random", "re", "scipy", "sklearn", "statistics", "string", "textwrap", "typing",
    "unittest",
}  # fmt: skip
_NAMES_THAT_ARE_NOT_PLAIN = {
    # pytest's and unittest's.
    "assertIs", "assertIsNot", "assertLogs", "assertNoLogs", "assertWarns", "assertWarnsRegex",
    "capfd", "capfdbinary", "caplog", "capsys", "capsysbinary", "deprecated_call",
    "filterwarnings", "getfixturevalue", "importorskip", "mock", "monkeypatch", "MonkeyPatch",
    "recwarn", "timeout", "tmp_path", "tmp_path_factory", "tmpdir", "tmpdir_factory", "traceback",
    "warns",
    # Python's.
    "callable", "compile", "delattr", "dir", "eval", "exec", "getattr", "globals", "hasattr", "id",
    "input", "is_dataclass", "open", "setattr", "type", "vars",
    # Libraries' settings and files.
    "assert_no_warnings", "assert_warns", "config_context", "errstate", "flags", "genfromtxt",
    "load", "loadtxt", "option_context", "read_csv", "seed", "set_config", "set_option",
    "set_printoptions", "set_state", "seterr", "setstate",
}  # fmt: skip


class TestSources:
    """`files` are all that lie beside the tests. `answer_names` import the student's file."""

    def __init__(self, files: Mapping[str, bytes], answer_names: list[str]) -> None:
        code = {name: content for name, content in files.items() if name.endswith(".py")}
        own_paths = [*code, *(name.replace(".", "/") for name in answer_names)]
        self._own = {path.partition("/")[0].removesuffix(".py") for path in own_paths}
        self._nodes: list[ast.AST] = []
        for content in code.values():
            with suppress(SyntaxError, ValueError):  # pytest will report it, with its place.
                self._nodes += ast.walk(ast.parse(content))

    def libraries(self) -> list[str]:
        """The dotted names that they import, some of which may be functions and not modules."""
        names = {name for name in self._imports() if name.partition(".")[0] not in self._own}
        return sorted(name for name in names if not name.endswith(".*"))

    def slow_libraries(self) -> list[str]:
        """Those worth loading once for a class. Each different set needs its own fork server."""
        names = {".".join(name.split(".")[:2]) for name in self.libraries()}
        quick = {*sys.stdlib_module_names, "pytest"}
        return sorted(name for name in names - {"numpy"} if name.partition(".")[0] not in quick)

    def _imports(self) -> Iterator[str]:
        for node in self._nodes:
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module
                yield from (f"{node.module}.{alias.name}" for alias in node.names)

    def are_plain(self) -> bool:
        for library in self.libraries():
            parts = library.split(".")
            if parts[0] not in _PLAIN_LIBRARIES or _NAMES_THAT_ARE_NOT_PLAIN.intersection(parts):
                return False
        aliases = [node for node in self._nodes if isinstance(node, ast.alias)]
        imported = {alias.asname or alias.name.partition(".")[0] for alias in aliases}
        return all(_is_plain(node, imported) for node in self._nodes)


def _is_plain(node: ast.AST, imported: set[str]) -> bool:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) if _root(node) in imported:
            return False
        case ast.Name("__name__"):
            return True
        case ast.Name(name) | ast.Attribute(attr=name) | ast.arg(name):
            return name not in _NAMES_THAT_ARE_NOT_PLAIN and not name.startswith("__")
        case ast.Constant(str(text)):  # As in `usefixtures("capsys")`.
            return text not in ("capsys", "capfd", "caplog", "monkeypatch")
        case ast.Compare(ops=operators, comparators=sides):
            return all(
                isinstance(side, ast.Constant) or not isinstance(operator, ast.Is | ast.IsNot)
                for operator, side in zip(operators, sides, strict=True)
            )
    return not isinstance(node, ast.Match)


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
