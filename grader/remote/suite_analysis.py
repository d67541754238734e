"""Read a level's test files, to see what they import and whether they only call and compare.

A file that only calls and compares is "plain". Any other file may change or inspect something that
the proxy does not carry, so its tests always run under plain pytest too, as a second opinion. Code
counts as plain only if it is known to be.
"""

import ast
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from grader.remote.cell_tests.file_format import doctest_text

PLAIN_LIBRARIES = {
    "__future__", "abc", "bisect", "cmath", "collections", "copy", "dataclasses", "enum",
    "fractions", "functools", "heapq", "itertools", "json", "math", "numpy", "operator", "pandas",
    "pytest", "random", "re", "scipy", "sklearn", "statistics", "string", "textwrap", "typing",
    "unittest",
}  # fmt: skip
_NAMES_THAT_ARE_NOT_PLAIN = {
    # From pytest and unittest.
    "assertIs", "assertIsNot", "assertLogs", "assertNoLogs", "assertWarns", "assertWarnsRegex",
    "capfd", "capfdbinary", "caplog", "capsys", "capsysbinary", "deprecated_call",
    "filterwarnings", "getfixturevalue", "importorskip", "mock", "monkeypatch", "MonkeyPatch",
    "recwarn", "timeout", "tmp_path", "tmp_path_factory", "tmpdir", "tmpdir_factory", "traceback",
    "warns",
    # From Python itself.
    "callable", "compile", "delattr", "dir", "eval", "exec", "getattr", "globals", "hasattr", "id",
    "input", "is_dataclass", "open", "setattr", "type", "vars",
    # These use a library's settings, or files.
    "assert_no_warnings", "assert_warns", "config_context", "errstate", "flags", "genfromtxt",
    "load", "loadtxt", "option_context", "read_csv", "seed", "set_config", "set_option",
    "set_printoptions", "set_state", "seterr", "setstate",
}  # fmt: skip
# These are not plain even as a string, as in `usefixtures("capsys")`.
_FIXTURES_THAT_ARE_NOT_PLAIN = ("capsys", "capfd", "caplog", "monkeypatch")


class TestSources:
    """The parsed code of a suite's tests and helpers.

    `files` are all the files that lie beside the tests. `answer_names` are the names under which
    the tests import the student's file.
    """

    def __init__(self, files: Mapping[str, bytes], answer_names: list[str]) -> None:
        code = {name: content for name, content in files.items() if name.endswith(".py")}
        answer_paths = [name.replace(".", "/") for name in answer_names]
        # The top-level modules and packages that belong to the level, and so are not libraries.
        self._local_modules = {
            path.partition("/")[0].removesuffix(".py") for path in [*code, *answer_paths]
        }
        self._nodes: list[ast.AST] = []
        self.has_doctests = False
        for content in code.values():
            with suppress(SyntaxError, ValueError):  # pytest will report the error, with its line.
                self._add_code(ast.parse(content))

    def _add_code(self, tree: ast.Module) -> None:
        self._nodes += ast.walk(tree)
        for statement in tree.body:
            text = doctest_text(statement)
            if text is not None:
                from doctest import DocTestParser

                self.has_doctests = True
                for example in DocTestParser().get_examples(text):
                    self._nodes += ast.walk(ast.parse(example.source))

    def libraries(self) -> list[str]:
        """Return the dotted names that the tests import from libraries.

        Some of them may be functions and not modules.
        """
        names = set()
        for name in self._imported_names():
            if _top_package(name) not in self._local_modules and not name.endswith(".*"):
                names.add(name)
        return sorted(names)

    def slow_libraries(self) -> list[str]:
        """Return the libraries that are worth loading once for a whole class.

        Quick ones are left out, because each different set needs its own fork server.
        """
        names = {".".join(name.split(".")[:2]) for name in self.libraries()}
        names.discard("numpy")  # Every process loads it.
        quick = {*sys.stdlib_module_names, "pytest"}
        return sorted(name for name in names if _top_package(name) not in quick)

    def are_plain(self) -> bool:
        """Return whether all the code is known to do no more than call and compare."""
        for library in self.libraries():
            parts = library.split(".")
            if parts[0] not in PLAIN_LIBRARIES or _NAMES_THAT_ARE_NOT_PLAIN.intersection(parts):
                return False
        aliases = [node for node in self._nodes if isinstance(node, ast.alias)]
        bound_by_imports = {alias.asname or _top_package(alias.name) for alias in aliases}
        return all(_is_plain(node, bound_by_imports) for node in self._nodes)

    @cached_property
    def exactly_compared_functions(self) -> set[str]:
        """The functions whose every result is only tested for being equal to something.

        From such a function, the tests accept no result but the solution's.
        """
        compared = [side for node in self._nodes for side in _sides_of_equality(node)]
        compared_names = {side.id for side in compared if isinstance(side, ast.Name)}
        for node in self._nodes:
            match node:
                case ast.Assign([ast.Name(name)], value) if name in compared_names:
                    compared.append(value)

        not_compared = set(self._nodes).difference(compared)
        return set(map(called_name, compared)) - set(map(called_name, not_compared)) - {""}

    def _imported_names(self) -> Iterator[str]:
        """Yield the dotted name of all that is imported, leaving out relative imports."""
        for node in self._nodes:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield alias.name
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module
                for alias in node.names:
                    yield f"{node.module}.{alias.name}"


def called_name(node: ast.AST) -> str:
    """Return the name that a node calls, such as `isclose` for `math.isclose(a, b)`, or ""."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name
    return ""


def _sides_of_equality(node: ast.AST) -> list[ast.expr]:
    """Return the two values that an assertion requires to be equal, with no tolerance."""
    match node:
        case ast.Assert(ast.Compare(left, [ast.Eq() | ast.Is()], [right])):
            sides = [left, right]
        case ast.Call(ast.Attribute(attr="assertEqual" | "assertListEqual"), [left, right, *_]):
            sides = [left, right]
        case _:
            return []
    return [] if "approx" in map(called_name, sides) else sides


def _top_package(dotted_name: str) -> str:
    return dotted_name.partition(".")[0]


def _is_plain(node: ast.AST, bound_by_imports: set[str]) -> bool:
    """Return whether one node is plain. Its children are judged separately."""
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) if _root_name(node) in bound_by_imports:
            return False  # It patches something that was imported.
        case ast.Name("__name__"):
            return True
        case ast.Name(name) | ast.Attribute(attr=name) | ast.arg(name):
            return name not in _NAMES_THAT_ARE_NOT_PLAIN and not name.startswith("__")
        case ast.Constant(str(text)):
            return text not in _FIXTURES_THAT_ARE_NOT_PLAIN
        case ast.Compare():
            return not _compares_identity(node)
        case ast.Match():
            return False
    return True


def _compares_identity(comparison: ast.Compare) -> bool:
    """Return whether `is` or `is not` has anything but a constant on its right."""
    for operator, right in zip(comparison.ops, comparison.comparators, strict=True):
        if isinstance(operator, ast.Is | ast.IsNot) and not isinstance(right, ast.Constant):
            return True
    return False


def _root_name(node: ast.AST) -> str:
    """Return `a` for an expression such as `a.b[0].c`, or "" if it does not start with a name."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
