"""Keep a submission from the imports and calls that its level rules out."""

import ast
import builtins
import sys
from collections.abc import Callable, Container, Iterable
from typing import Any

from grader.sandbox.child.capture import NoValue
from grader.sandbox.child.statements import Statement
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


def guard(forbidden: list[str], files: Container[str]) -> None:
    """Also stop a name that is put together at run time. Libraries may still use it."""

    def refusing(original: Callable[..., Any], name_used: Callable[..., str]) -> Any:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            name, caller = name_used(*args), sys._getframe(1).f_code.co_filename
            if name in forbidden and caller in files:
                raise NoValue("forbidden", name)
            return original(*args, **kwargs)

        return wrapper

    def package(module: str, *_rest: Any) -> str:
        return module.partition(".")[0]

    for module in list(sys.modules.values()):
        members = getattr(module, "__dict__", {})
        for name in forbidden:
            if callable(members.get(name)) and not isinstance(members[name], type):
                members[name] = refusing(members[name], lambda *_args, name=name: name)
    builtins.__import__ = refusing(builtins.__import__, package)
    importlib = vars(sys.modules["importlib"])
    importlib["import_module"] = refusing(importlib["import_module"], package)
