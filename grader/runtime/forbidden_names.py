"""Stop a submission from using the imports and functions that its level forbids."""

import ast
import builtins
import sys
from collections.abc import Callable, Container, Iterable
from typing import Any

from grader.runtime.failures import NoValue
from grader.runtime.statements import Statement
from grader.values import Failure, Frame


def first_use(statements: Iterable[Statement], forbidden: list[str]) -> Failure | None:
    """Return a failure for the first forbidden name that the code uses and did not define."""
    files_and_nodes = []
    for statement in statements:
        files_and_nodes += [(statement.file, node) for node in ast.walk(statement.node)]
    own_names = _defined_names(node for _file, node in files_and_nodes)

    for file, node in files_and_nodes:
        match node:
            case ast.alias(name=str(used)) | ast.ImportFrom(module=str(used)):
                pass
            case ast.Attribute(attr=used, ctx=ast.Load()):
                pass
            case ast.Name(id=used) if used not in own_names:
                pass
            case _:
                continue
        for name in used.split("."):
            if name in forbidden:
                frame = Frame(file=file, line=node.lineno, function="")
                return Failure(cause="forbidden", detail=name, frames=[frame])
    return None


def _defined_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the names of the functions, classes, parameters and variables that `nodes` define."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


class _Guarded:
    """A wrapper that refuses calls from the student's files. To libraries it is the original.

    `forbidden_name` is given a call's arguments. It returns the forbidden name that the call
    uses, or "" if the call is allowed.
    """

    def __init__(
        self, original: Any, forbidden_name: Callable[..., str], student_files: Container[str]
    ) -> None:
        self.__wrapped__ = original
        self._forbidden_name = forbidden_name
        self._student_files = student_files

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        calling_file = sys._getframe(1).f_code.co_filename
        if calling_file in self._student_files:
            name = self._forbidden_name(*args, **kwargs)
            if name:
                raise NoValue(Failure("forbidden", name))
        return self.__wrapped__(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("__wrapped__"), name)

    def __eq__(self, other: object) -> bool:
        return bool(self.__wrapped__ == getattr(other, "__wrapped__", other))

    def __hash__(self) -> int:
        return hash(self.__wrapped__)


def guard(forbidden: list[str], student_files: Container[str]) -> None:
    """Wrap each forbidden function, and the import functions, to refuse the student's calls.

    This stops a name that is put together at run time, which `first_use` cannot see.
    """

    def package(name: str, *_args: Any, **_kwargs: Any) -> str:
        """Return the package of a module that is being imported if it is forbidden, or else ""."""
        top = name.partition(".")[0]
        return top if top in forbidden else ""

    def always(name: str) -> Callable[..., str]:
        return lambda *_args, **_kwargs: name

    for module in list(sys.modules.values()):
        members = getattr(module, "__dict__", {})
        for name in forbidden:
            member = members.get(name)
            if callable(member) and not isinstance(member, type):
                members[name] = _Guarded(member, always(name), student_files)

    builtins.__import__ = _Guarded(builtins.__import__, package, student_files)
    importlib = vars(sys.modules["importlib"])
    importlib["import_module"] = _Guarded(importlib["import_module"], package, student_files)
