"""Say what an exception means: whose doing it is, and which earlier failure it follows from."""

import ast
import errno
import re
import sys
from collections.abc import Container, Iterable, Iterator
from importlib.util import find_spec
from types import FrameType
from typing import Any

from grader.sandbox.child.flow import ANYTHING, binds
from grader.sandbox.child.statements import Statement
from grader.submission.outline import Outline, loose
from grader.values import Cause, Failure, Frame

_DENIED = (errno.EPERM, errno.EACCES, errno.EROFS)
_OVER_QUOTA = (errno.ENOSPC, errno.EFBIG)
# How compiled libraries report a refusal.
_DENIED_IN_WORDS = "Operation not permitted|Permission denied|failed to map segment"
_LIBRARY = r"[/\\](site-packages|dist-packages|multiprocessing|concurrent)[/\\](?!grader[/\\])"


class NoValue(Exception):
    """Raised by us, with the failure as its argument."""


def printable(text: str) -> str:
    return str.encode(text, errors="replace").decode()


def own_frames(stack: Iterable[tuple[FrameType, int]], files: Container[str]) -> list[Frame]:
    frames = [Frame(f.f_code.co_filename, line or 0, f.f_code.co_name) for f, line in stack]
    return [frame for frame in frames if frame.file in files][-6:]


class Causes:
    """`files` are the student's."""

    def __init__(self, files: Container[str]) -> None:
        self.files = files
        self._tried: dict[str, tuple[str, Frame]] = {}
        # Each name that a failed statement was to set, with the failure.
        self._lost: dict[str, Failure] = {}
        self._broken_cells: list[tuple[Outline, Failure]] = []

    def of(self, error: BaseException) -> Failure:
        stack = list(_stack(error))
        frames = own_frames(stack, self.files)
        if isinstance(error, NoValue):
            failure: Failure = error.args[0]
            return Failure(failure.cause, printable(failure.detail), failure.frames or frames)
        if isinstance(error, SyntaxError) and error.filename and error.filename in self.files:
            detail = printable(f"{type(error).__name__}: {error.msg}")
            return Failure("syntax", detail, [Frame(error.filename, error.lineno or 1, "")])
        if isinstance(error, NameError) and (earlier := self._why_unset(error.name or "")):
            return earlier
        for link in _chain(error):
            if isinstance(link, ModuleNotFoundError) and (package := _if_absent(link.name)):
                return Failure("no-package", package, frames)
        in_a_library = any(re.search(_LIBRARY, f.f_code.co_filename) for f, _line in stack)
        detail = printable(f"{type(error).__name__}: {error}".removesuffix(": ")[:500])
        return Failure(_cause(error, bool(frames), in_a_library), detail, frames)

    def stumble(self, statement: Statement, error: BaseException, scope: dict[str, Any]) -> Failure:
        """A top-level statement's failure, which is remembered for the names that it loses."""
        used = [node.id for node in ast.walk(statement.node) if isinstance(node, ast.Name)]
        still_none = [self._lost.get(loose(name)) for name in used if scope.get(name, 0) is None]
        failure = next(filter(None, still_none), None) or self.of(error)
        self._lost |= dict.fromkeys(binds(statement.node), failure)
        return failure

    def broken_cell(self, cell: str, error: SyntaxError) -> Failure:
        self._broken_cells.append((Outline(cell.lstrip("\n")), failure := self.of(error)))
        return failure

    def raise_if_lost(self, name: str) -> None:
        if failure := self._why_unset(name):
            raise NoValue(failure)

    def _why_unset(self, name: str) -> Failure | None:
        for outline, failure in self._broken_cells:
            if outline.defines(name):
                return failure
        return self._lost.get(loose(name)) or self._unimported(name) or self._lost.get(ANYTHING)

    def expect_imports(self, statements: list[Statement]) -> None:
        """Those in a `try` may fail without a word, and show only as a name that is not there."""
        for statement in (s for s in statements if isinstance(s.node, ast.Try)):
            for node in ast.walk(statement.node):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    for alias in node.names:
                        place = Frame(statement.place[0], node.lineno, "<module>")
                        module = getattr(node, "module", None) or alias.name
                        self._tried |= dict.fromkeys(binds(alias), (module, place))

    def _unimported(self, name: str) -> Failure | None:
        module, place = self._tried.get(loose(name), (None, None))
        package = _if_absent(module)
        return Failure("no-package", package, [place]) if package and place else None


def _if_absent(module: str | None) -> str | None:
    """The module's package, if no part of that can be imported."""
    package = (module or "").partition(".")[0]
    return package if package and package not in sys.modules and not find_spec(package) else None


def _stack(error: BaseException) -> Iterator[tuple[FrameType, int]]:
    traceback = error.__traceback__
    while traceback:
        yield traceback.tb_frame, traceback.tb_lineno
        traceback = traceback.tb_next


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while len(chain) < 8 and (earlier := chain[-1].__cause__ or chain[-1].__context__):
        chain.append(earlier)
    return chain


def _cause(error: BaseException, in_own_code: bool, in_a_library: bool) -> Cause:
    if isinstance(error, MemoryError | SystemExit):
        return "memory" if isinstance(error, MemoryError) else "exit"
    if isinstance(error, TypeError) and not in_own_code and "argument" in str(error):
        return "signature"
    for link in _chain(error):
        number = link.errno if isinstance(link, OSError) else None
        if number == errno.ENOMEM:
            return "memory"
        if number in _OVER_QUOTA:
            return "blocked"
        if number in _DENIED or type(link).__name__ == "gaierror":
            return "library-blocked" if in_a_library else "blocked"
    denied = in_a_library and re.search(_DENIED_IN_WORDS, str(error))
    return "library-blocked" if denied else "exception"
