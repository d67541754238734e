"""Say what an exception means: whose doing it is, and which earlier failure it follows from."""

import ast
import errno
import re
import sys
from collections.abc import Collection, Container, Iterable, Iterator
from importlib.util import find_spec
from types import FrameType
from typing import Any, NoReturn

from grader.runtime.data_flow import ANYTHING, binds
from grader.runtime.statements import Statement
from grader.submission.outline import Outline, normalize_name
from grader.values import Cause, Failure, Frame

_DENIED = (errno.EPERM, errno.EACCES, errno.EROFS)
_OVER_QUOTA = (errno.ENOSPC, errno.EFBIG)
# How compiled libraries report a refusal.
_DENIED_IN_WORDS = "Operation not permitted|Permission denied|failed to map segment"
_LIBRARY = r"[/\\](site-packages|dist-packages|multiprocessing|concurrent)[/\\](?!grader[/\\])"
# The packages that let a notebook be imported.
_NOTEBOOK_IMPORTERS = ("import_ipynb", "importnb", "ipynb", "nbimporter")
_IMPORTS = (ast.Import, ast.ImportFrom)


class NoValue(Exception):
    """Raised by us, with the failure as its argument."""


def printable(text: str) -> str:
    return str.encode(text, errors="replace").decode()


def own_frames(stack: Iterable[tuple[FrameType, int]], files: Container[str]) -> list[Frame]:
    frames = [Frame(f.f_code.co_filename, line or 0, f.f_code.co_name) for f, line in stack]
    return [frame for frame in frames if frame.file in files][-6:]


class FailureClassifier:
    """`files` are the student's, the graded one first. The cases call `functions`."""

    def __init__(self, files: Collection[str], functions: Iterable[str] = ()) -> None:
        self.files = files
        self._functions = set(map(normalize_name, functions))
        self._statements: dict[str, list[Statement]] = {}
        # By file and name, each import in a `try`: its module and its place.
        self._tried: dict[tuple[str, str], tuple[str, Frame]] = {}
        # By file and name, the failure of each statement that was to set a name.
        self._lost: dict[tuple[str, str], Failure] = {}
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
        if isinstance(error, NameError) and not isinstance(error, UnboundLocalError):
            file = frames[-1].file if frames else next(iter(self.files))
            name = error.name or ""
            if earlier := self._why_unset(
                file, name, is_asked_for=normalize_name(name) in self._functions
            ):
                return earlier
        for link in _chain(error):
            module = link.name if isinstance(link, ModuleNotFoundError) else None
            if absent := self._absent(module, frames):
                return absent
        in_a_library = any(re.search(_LIBRARY, f.f_code.co_filename) for f, _line in stack)
        detail = printable(f"{type(error).__name__}: {error}".removesuffix(": ")[:500])
        return Failure(_cause(error, bool(frames), in_a_library), detail, frames)

    def stumble(self, statement: Statement, error: BaseException, scope: dict[str, Any]) -> Failure:
        """A top-level statement's failure, which is remembered for the names that it loses."""
        used = [node.id for node in ast.walk(statement.node) if isinstance(node, ast.Name)]
        file = statement.place[0]
        unset = [name for name in used if scope.get(name, 0) is None]
        earlier = (self._lost.get((file, normalize_name(name))) for name in unset)
        failure = next(filter(None, earlier), None) or self.of(error)
        self._lost |= {(file, name): failure for name in binds(statement.node)}
        return failure

    def broken_cell(self, cell: str, error: SyntaxError) -> Failure:
        self._broken_cells.append((Outline(cell.lstrip("\n")), failure := self.of(error)))
        return failure

    def raise_if_lost(self, file: str, name: str) -> None:
        """Raise the earlier failure, if any, that explains why a case does not find a name."""
        if failure := self._why_unset(file, name, is_asked_for=True):
            raise NoValue(failure)

    def has_lost_names(self, file: str) -> bool:
        return any(lost_in == file for lost_in, _name in self._lost)

    def raise_for_attribute(self, file: str, name: str) -> NoReturn:
        """Serve as a module's `__getattr__`, so that its importer learns of a missing package."""
        failure = None if name.startswith("__") else self._lost.get((file, normalize_name(name)))
        if failure and failure.cause == "no-package":
            raise NoValue(failure)
        raise AttributeError(f"module {file.removesuffix('.py')!r} has no attribute {name!r}")

    def add_file(self, file: str, statements: list[Statement]) -> None:
        """Take note of a parsed file.

        An import in a `try` may fail without a word, and show only as a name that is not there.
        """
        self._statements[file] = statements
        for statement in (s for s in statements if isinstance(s.node, ast.Try)):
            for node in ast.walk(statement.node):
                if isinstance(node, _IMPORTS):
                    for alias in node.names:
                        place = Frame(file, node.lineno, "<module>")
                        module = getattr(node, "module", None) or alias.name
                        self._tried |= {(file, name): (module, place) for name in binds(alias)}

    def _why_unset(self, file: str, name: str, is_asked_for: bool) -> Failure | None:
        for outline, failure in self._broken_cells:
            if outline.defines(name):
                return failure
        if by_name := self._failure_to_set(file, normalize_name(name)):
            return by_name
        star_import = self._failure_to_set(file, ANYTHING)
        # No package has the names that a task asks for. So if the student is writing the answer
        # here, such a name is simply not written yet.
        is_a_package = star_import and star_import.cause == "no-package"
        if is_a_package and is_asked_for and self._has_work_like(name):
            return None
        return star_import

    def _failure_to_set(self, file: str, name: str) -> Failure | None:
        """Look in `file`, and in the student's other files if it may have their names."""
        statements = self._statements.get(file, [])
        is_run = file.endswith(".ipynb") and file != next(iter(self.files))
        has_other_names = is_run or any(ANYTHING in binds(one.node) for one in statements)
        for origin in [file, *self.files] if has_other_names else [file]:
            if lost := self._lost.get((origin, name)):
                return lost
            if tried := self._tried.get((origin, name)):
                module, place = tried
                if absent := self._absent(module, [place]):
                    return absent
        return None

    def _has_work_like(self, name: str) -> bool:
        """Whether the files define any function or, if `name` is a variable, set any name."""
        nodes = [one.node for statements in self._statements.values() for one in statements]
        if normalize_name(name) in self._functions:
            return any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in nodes)
        return any(binds(node) - {ANYTHING} for node in nodes if not isinstance(node, _IMPORTS))

    def _absent(self, module: str | None, frames: list[Frame]) -> Failure | None:
        """Explain a module that was not found, unless only a part of its package is missing."""
        if not module:
            return None
        notebooks = [file for file in list(self.files)[1:] if file.endswith(".ipynb")]
        for notebook in notebooks:
            is_named = notebook.removesuffix(".ipynb").replace("/", ".") == module
            if is_named or module.partition(".")[0] in _NOTEBOOK_IMPORTERS:
                return Failure("notebook-import", notebook, frames)
        package = _if_absent(module)
        return Failure("no-package", package, frames) if package else None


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
