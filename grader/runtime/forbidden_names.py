"""Keep a submission from the imports and calls that its level rules out."""

import ast
import builtins
import sys
from collections.abc import Callable, Container, Iterable
from typing import Any

from grader.runtime.failures import NoValue
from grader.runtime.statements import Statement
from grader.values import Failure, Frame


def first_use(statements: Iterable[Statement], forbidden: list[str]) -> Failure | None:
    """Where the code spells out a forbidden name that it did not define itself."""
    nodes = [(s.place[0], node) for s in statements for node in ast.walk(s.node)]
    own = {n.name for _file, n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    own |= {n.arg for _file, n in nodes if isinstance(n, ast.arg)}
    own |= {n.id for _file, n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store}
    for file, node in nodes:
        match node:
            case ast.alias(name=str(used)) | ast.ImportFrom(module=str(used)):
                pass
            case ast.Attribute(attr=used) if type(node.ctx) is ast.Load:
                pass
            case ast.Name(id=used) if used not in own:
                pass
            case _:
                continue
        if name := next((part for part in used.split(".") if part in forbidden), None):
            return Failure("forbidden", name, [Frame(file, node.lineno, "")])
    return None


class _Guarded:
    """A function that the student's `files` may not call. To libraries it is as it was."""

    def __init__(self, original: Any, refused: Callable[..., str], files: Container[str]) -> None:
        self.__wrapped__, self._refused, self._files = original, refused, files

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if sys._getframe(1).f_code.co_filename in self._files and (name := self._refused(*args)):
            raise NoValue(Failure("forbidden", name))
        return self.__wrapped__(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("__wrapped__"), name)

    def __eq__(self, other: object) -> bool:
        return bool(self.__wrapped__ == getattr(other, "__wrapped__", other))

    def __hash__(self) -> int:
        return hash(self.__wrapped__)


def guard(forbidden: list[str], files: Container[str]) -> None:
    """Also stop a name that is put together at run time."""

    def package(module: str, *_rest: Any) -> str:
        return name if (name := module.partition(".")[0]) in forbidden else ""

    for module in list(sys.modules.values()):
        members = getattr(module, "__dict__", {})
        for name in forbidden:
            if callable(members.get(name)) and not isinstance(members[name], type):
                members[name] = _Guarded(members[name], lambda *_args, name=name: name, files)
    builtins.__import__ = _Guarded(builtins.__import__, package, files)
    importlib = vars(sys.modules["importlib"])
    importlib["import_module"] = _Guarded(importlib["import_module"], package, files)
