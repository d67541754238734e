"""Turn an exception into a `Failure`: what caused it, or which earlier failure it follows from."""

import ast
import errno
import re
import sys
from collections.abc import Collection, Container, Iterable, Iterator
from importlib.util import find_spec
from types import FrameType
from typing import Any, NoReturn

from grader.runtime.data_flow import ANY_NAME, names_bound_by, names_read_by
from grader.runtime.statements import Statement
from grader.submission.regions_and_definitions import Outline, normalize_name
from grader.values import Cause, Failure, Frame

_MAX_FRAMES = 6
_MAX_DETAIL_CHARACTERS = 500
_MAX_CHAINED_EXCEPTIONS = 8
_DENIED_ERRNOS = (errno.EPERM, errno.EACCES, errno.EROFS)
_OVER_QUOTA_ERRNOS = (errno.ENOSPC, errno.EFBIG)
# Compiled libraries report a refusal only in their message.
_DENIED_MESSAGE = "Operation not permitted|Permission denied|failed to map segment"
_LIBRARY_PATH = r"[/\\](site-packages|dist-packages|multiprocessing|concurrent)[/\\](?!grader[/\\])"
# The packages that let a notebook be imported.
_NOTEBOOK_IMPORTERS = ("import_ipynb", "importnb", "ipynb", "nbimporter")
_IMPORTS = (ast.Import, ast.ImportFrom)
# The errors of code that converts, unpacks, indexes or evaluates an empty line.
_EMPTY_LINE_ERROR = (
    r"(ValueError|KeyError).*(: ''|got 0\)|empty.*)$|IndexError.*out of range|SyntaxError"
)

# The details of three failures that mean that the code waited for a person. Each starts with the
# error that Python itself raises when it has no keyboard.
NO_INPUT = "EOFError: there is no input to read"
INPUT_RAN_OUT = "EOFError: EOF when reading a line"
AT_BREAKPOINT = "BdbQuit: stopped at a breakpoint"

# The function's name for each file and line at which `input()` had nothing to read.
unanswered_inputs: dict[tuple[str, int], str] = {}


class NoValue(Exception):
    """An exception that the grader's own code raises. Its argument is the `Failure` to report."""


class CellTimeout(BaseException):
    """Ends a notebook's cell that has taken too long. Its argument is a `Failure`."""


def replace_surrogates(text: str) -> str:
    """Return the text as a plain `str`, with `?` for each character that UTF-8 cannot encode."""
    return str.encode(text, errors="replace").decode()


def student_frames(stack: Iterable[tuple[FrameType, int]], files: Container[str]) -> list[Frame]:
    """Return the last few frames of the stack that are in one of the student's `files`."""
    frames = []
    for frame, line in stack:
        code = frame.f_code
        if code.co_filename in files:
            frames.append(Frame(file=code.co_filename, line=line or 0, function=code.co_name))
    return frames[-_MAX_FRAMES:]


class FailureClassifier:
    """Turns the exceptions of one submission into failures.

    It remembers the top-level statements that failed. A name that such a statement would have set
    is called lost, and a later use of that name is reported as the statement's failure.

    `files` are the student's files, the graded one first. The cases call `functions`.
    """

    def __init__(self, files: Collection[str], functions: Iterable[str] = ()) -> None:
        self.student_files = files
        self._functions = set(map(normalize_name, functions))
        self._statements_by_file: dict[str, list[Statement]] = {}
        # The module and the place of each import inside a `try`, by its file and the name it binds.
        self._imports_in_try: dict[tuple[str, str], tuple[str, Frame]] = {}
        # The failure that each lost name follows from, by file and name.
        self._lost_names: dict[tuple[str, str], Failure] = {}
        self._broken_cells: list[tuple[Outline, Failure]] = []

    def classify(self, error: BaseException) -> Failure:
        """Return the failure that an exception stands for."""
        stack = list(_walk_traceback(error))
        frames = student_frames(stack, self.student_files)

        if isinstance(error, NoValue | CellTimeout):
            failure: Failure = error.args[0]
            detail = replace_surrogates(failure.detail)
            return Failure(cause=failure.cause, detail=detail, frames=failure.frames or frames)

        if (
            isinstance(error, SyntaxError)
            and error.filename
            and error.filename in self.student_files
        ):
            detail = replace_surrogates(f"{type(error).__name__}: {error.msg}")
            frame = Frame(file=error.filename, line=error.lineno or 1, function="")
            return Failure(cause="syntax", detail=detail, frames=[frame])

        explanation = self._explain_name_error(error, frames)
        if not explanation:
            explanation = self._explain_import_error(error, frames)
        if explanation:
            return explanation

        paths = (frame.f_code.co_filename for frame, _line in stack)
        in_library = any(re.search(_LIBRARY_PATH, path) for path in paths)
        message = f"{type(error).__name__}: {error}".removesuffix(": ")
        unanswered = self._unanswered_input_behind(message, frames)
        if unanswered:
            return Failure(cause="exception", detail=NO_INPUT, frames=[unanswered])

        cause = _cause_of(error, in_student_code=bool(frames), in_library=in_library)
        detail = replace_surrogates(message[:_MAX_DETAIL_CHARACTERS])
        return Failure(cause=cause, detail=detail, frames=frames)

    def add_file(self, file: str, statements: list[Statement]) -> None:
        """Remember a parsed file's statements, and the imports that it has inside a `try`.

        Such an import may fail silently, and show only as a name that is not defined.
        """
        self._statements_by_file[file] = statements
        for node in _imports_inside_try(statements):
            frame = Frame(file=file, line=node.lineno, function="<module>")
            for alias in node.names:
                module = getattr(node, "module", None) or alias.name
                for name in names_bound_by(alias):
                    self._imports_in_try[file, name] = (module, frame)

    def record_failed_statement(
        self, statement: Statement, error: BaseException, scope: dict[str, Any]
    ) -> Failure:
        """Return a top-level statement's failure, and remember the names that it did not set."""
        failure = self._failure_of_placeholder(statement, scope) or self.classify(error)
        for name in names_bound_by(statement.node):
            self._lost_names[statement.file, name] = failure
        return failure

    def record_broken_cell(self, cell: str, error: SyntaxError) -> Failure:
        """Return the failure of a notebook cell that cannot be parsed, and remember the cell."""
        failure = self.classify(error)
        self._broken_cells.append((Outline(cell.lstrip("\n")), failure))
        return failure

    def has_lost_names(self, file: str) -> bool:
        """Return whether a failed statement in this file would have set a name."""
        return any(lost_in == file for lost_in, _name in self._lost_names)

    def raise_if_lost(self, file: str, name: str) -> None:
        """Raise the earlier failure, if any, that explains why a case does not find a name."""
        failure = self._explain_unset_name(file, name, is_asked_for=True)
        if failure:
            raise NoValue(failure)

    def raise_for_attribute(self, file: str, name: str) -> NoReturn:
        """Serve as a module's `__getattr__`, so that its importer learns of a missing package."""
        if not name.startswith("__"):
            failure = self._lost_names.get((file, normalize_name(name)))
            if failure and failure.cause == "no-package":
                raise NoValue(failure)
        raise AttributeError(f"module {file.removesuffix('.py')!r} has no attribute {name!r}")

    @property
    def _main_file(self) -> str:
        return next(iter(self.student_files))

    def _failure_of_placeholder(
        self, statement: Statement, scope: dict[str, Any]
    ) -> Failure | None:
        """Return the failure behind a lost name that the statement uses, and that holds None."""
        for node in ast.walk(statement.node):
            if isinstance(node, ast.Name) and node.id in scope and scope[node.id] is None:
                failure = self._lost_names.get((statement.file, normalize_name(node.id)))
                if failure:
                    return failure
        return None

    def _unanswered_input_behind(self, message: str, frames: list[Frame]) -> Frame | None:
        """Return the place of the `input()` whose empty line caused an error, if one did.

        An `input()` that only pauses the program is harmless, so its line must have been used.
        """
        if not frames or not unanswered_inputs:
            return None
        if not re.match(_EMPTY_LINE_ERROR, message[:_MAX_DETAIL_CHARACTERS]):
            return None

        failed = frames[-1]
        statements = self._statements_by_file.get(failed.file, [])
        for (file, line), function in unanswered_inputs.items():
            if file == failed.file and _value_reaches(statements, line, failed.line):
                return Frame(file=file, line=line, function=function)
        return None

    def _explain_name_error(self, error: BaseException, frames: list[Frame]) -> Failure | None:
        """If `error` is about a global name, return the earlier failure that left it unset."""
        if not isinstance(error, NameError) or isinstance(error, UnboundLocalError):
            return None
        file = frames[-1].file if frames else self._main_file
        name = error.name or ""
        is_asked_for = normalize_name(name) in self._functions
        return self._explain_unset_name(file, name, is_asked_for=is_asked_for)

    def _explain_import_error(self, error: BaseException, frames: list[Frame]) -> Failure | None:
        """If `error` follows from a module that was not found, return the failure for that."""
        for chained in _exception_chain(error):
            if isinstance(chained, ModuleNotFoundError):
                failure = self._explain_missing_module(chained.name, frames)
                if failure:
                    return failure
        return None

    def _explain_unset_name(self, file: str, name: str, *, is_asked_for: bool) -> Failure | None:
        """Return the earlier failure, if any, because of which `file` does not have `name`.

        `is_asked_for` says that the task asks the student to define this name.
        """
        for outline, cell_failure in self._broken_cells:
            if outline.defines(name):
                return cell_failure

        failure = self._failure_to_set(file, normalize_name(name))
        if failure:
            return failure

        star_import_failure = self._failure_to_set(file, ANY_NAME)
        # No package has the names that a task asks for. So if the student is writing the answer
        # here, such a name is simply not written yet.
        lacks_a_package = star_import_failure and star_import_failure.cause == "no-package"
        if lacks_a_package and is_asked_for and self._defines_anything_like(name):
            return None
        return star_import_failure

    def _failure_to_set(self, file: str, name: str) -> Failure | None:
        """Return the failure of the statement or import that would have given `file` this name."""
        origins = [file]
        if self._may_have_names_of_other_files(file):
            origins += self.student_files

        for origin in origins:
            if (origin, name) in self._lost_names:
                return self._lost_names[origin, name]
            if (origin, name) in self._imports_in_try:
                module, frame = self._imports_in_try[origin, name]
                failure = self._explain_missing_module(module, [frame])
                if failure:
                    return failure
        return None

    def _may_have_names_of_other_files(self, file: str) -> bool:
        """Return whether `file` is a notebook that another runs, or uses `import *` or `%run`."""
        if file.endswith(".ipynb") and file != self._main_file:
            return True
        statements = self._statements_by_file.get(file, [])
        return any(ANY_NAME in names_bound_by(statement.node) for statement in statements)

    def _defines_anything_like(self, name: str) -> bool:
        """Return whether the files define any function or, if `name` is a variable, any name."""
        nodes = []
        for statements in self._statements_by_file.values():
            nodes += [statement.node for statement in statements]

        if normalize_name(name) in self._functions:
            return any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in nodes)
        return any(
            names_bound_by(node) - {ANY_NAME} for node in nodes if not isinstance(node, _IMPORTS)
        )

    def _explain_missing_module(self, module: str | None, frames: list[Frame]) -> Failure | None:
        """Return the failure for a module that was not found, or None if its package exists."""
        if not module:
            return None
        package = module.partition(".")[0]

        other_files = list(self.student_files)[1:]
        notebooks = [file for file in other_files if file.endswith(".ipynb")]
        for notebook in notebooks:
            is_the_module = notebook.removesuffix(".ipynb").replace("/", ".") == module
            if is_the_module or package in _NOTEBOOK_IMPORTERS:
                return Failure(cause="notebook-import", detail=notebook, frames=frames)

        if package and package not in sys.modules and not find_spec(package):
            return Failure(cause="no-package", detail=package, frames=frames)
        return None


def _imports_inside_try(statements: list[Statement]) -> Iterator[ast.Import | ast.ImportFrom]:
    for statement in statements:
        if isinstance(statement.node, ast.Try):
            yield from (node for node in ast.walk(statement.node) if isinstance(node, _IMPORTS))


def _value_reaches(statements: list[Statement], source_line: int, target_line: int) -> bool:
    """Return whether a value from one line is used on another, directly or through variables."""
    if source_line == target_line:
        return True

    nodes: list[ast.AST] = []
    for statement in statements:
        node = statement.node
        is_involved = _covers(node, source_line) or _covers(node, target_line)
        if is_involved or not statement.is_definition:
            nodes += ast.walk(node)

    carriers: set[str] = set()
    assignments = [node for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign)]
    for assignment in sorted(assignments, key=lambda node: node.lineno):
        if _covers(assignment, source_line) or names_read_by(assignment) & carriers:
            if _covers(assignment, target_line):
                return True
            carriers |= names_bound_by(assignment)
        elif assignment.lineno < target_line:
            carriers -= names_bound_by(assignment)

    names = [node for node in nodes if isinstance(node, ast.Name) and node.lineno == target_line]
    return any(names_read_by(name) & carriers for name in names)


def _covers(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)


def _walk_traceback(error: BaseException) -> Iterator[tuple[FrameType, int]]:
    """Yield each frame of an exception's traceback with its line, the outermost first."""
    traceback = error.__traceback__
    while traceback:
        yield traceback.tb_frame, traceback.tb_lineno
        traceback = traceback.tb_next


def _exception_chain(error: BaseException) -> list[BaseException]:
    """Return an exception, and then the earlier exceptions that led to it."""
    chain = [error]
    while len(chain) < _MAX_CHAINED_EXCEPTIONS:
        earlier = chain[-1].__cause__ or chain[-1].__context__
        if not earlier:
            break
        chain.append(earlier)
    return chain


def _cause_of(error: BaseException, *, in_student_code: bool, in_library: bool) -> Cause:
    """Return an exception's cause. The flags say whose code its traceback passes through."""
    if isinstance(error, MemoryError):
        return "memory"
    if isinstance(error, SystemExit):
        return "exit"
    if isinstance(error, TypeError) and not in_student_code and "argument" in str(error):
        return "signature"

    for chained in _exception_chain(error):
        error_number = chained.errno if isinstance(chained, OSError) else None
        if error_number == errno.ENOMEM:
            return "memory"
        if error_number in _OVER_QUOTA_ERRNOS:
            return "blocked"
        # `socket.gaierror` means that a host's name could not be looked up.
        if error_number in _DENIED_ERRNOS or type(chained).__name__ == "gaierror":
            return "library-blocked" if in_library else "blocked"

    if in_library and re.search(_DENIED_MESSAGE, str(error)):
        return "library-blocked"
    return "exception"
