"""The global variables of test cells: their own names, and those that they take from a notebook.

`notebook.py` lists what is learned from the solution for this.
"""

import ast
import builtins
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from msgspec import msgpack

from grader.remote.cell_tests.file_format import DRAWING_MODULES, TESTS_MODULE, TestCell
from grader.remote.cell_tests.notebook import Notebook
from grader.remote.cell_tests.statements import CellStatement
from grader.remote.suite_analysis import PLAIN_LIBRARIES
from grader.runtime.capture_values import ValueCapture
from grader.values import Opaque


@dataclass
class _Beginning:
    """The tests' own names when a cell began, and whether it went on to read a student's data."""

    own_names: dict[str, Any]
    has_read_data: bool = False


class SharedNames(dict[str, Any]):
    """A dictionary that holds the tests' own names, and reads the others from the notebook.

    `words` are those of the tests' code.
    """

    def __init__(self, notebook: Notebook, words: set[str]) -> None:
        super().__init__(__name__=TESTS_MODULE)
        self._notebook = notebook
        self._operations = notebook.operations
        self._words = sorted(words)
        names = notebook.control("names")
        for kind in ("mentioned", "assigned", "global"):
            for name in words.intersection(names[kind]):
                self._operations.learn(f"{kind} {name}")
        self._used_by_student = words.intersection(names["mentioned"])

        # The functions that the notebook gives, and what works out each value that it gives.
        self._given_functions: dict[str, Any] = {}
        self._given_values: dict[str, Callable[[], Any]] = {}
        self._given_encodings: dict[str, bytes | None] = {}
        # Each given name's value in the notebook when it was last compared, and what to use for it.
        self._compared: dict[str, tuple[Any, Any]] = {}

        self._cell = TestCell("", "")
        self._is_hidden = False
        self._checks_given_values = False
        self._beginning = _Beginning(self._own_names())
        self._hidden_beginnings: dict[int, _Beginning] = {}

    def add_given_code(self, definitions: dict[str, Any]) -> None:
        """Keep the tests' own copy of the functions that students are given, for the whole run."""
        self._given_functions.update(definitions)

    def add_given_value(self, name: str, work_out: Callable[[], Any]) -> None:
        """Note how to work out a value that students are given, in case they change it."""
        self._given_values[name] = work_out

    def begin_cell(self, cell: TestCell, *, is_hidden: bool) -> None:
        """Run the notebook up to a cell, and give up the names that its cells may have changed."""
        self._notebook.control("run_up_to", cell.at)
        if self._operations.is_learning:
            for name, origin in self._notebook.control("import_origins", self._words).items():
                self._operations.learn(f"{name} from {origin}")

        names = self._beginning.own_names if self._cell.isolated else self._own_names()
        kept = {name: value for name, value in names.items() if self._stays(name, value)}
        self._start(cell, _Beginning(kept), is_hidden=is_hidden)
        if is_hidden:
            self._notebook.control("save_names", str(cell.number))
            self._hidden_beginnings[cell.number] = self._beginning

    def end_cell(self) -> None:
        """Let go of the values that the cell has read, so that only the tests' names hold any."""
        self._compared = {}
        self._notebook.forget_values()

    def begin_statement(self, statement: CellStatement) -> None:
        """Note whether a test's statement checks nothing but the given values themselves.

        `assert prices == [5, 3]` must see the student's own `prices`, or it could never fail.
        """
        is_check = isinstance(statement.node, ast.Assert | ast.Expr)
        others = statement.names - self._given_values.keys()
        self._checks_given_values = is_check and not any(map(self._may_hold_an_answer, others))

    def _may_hold_an_answer(self, name: str) -> bool:
        if name == "doctest":  # Its examples are not looked into.
            return True
        if name in self._given_functions:
            return False
        if super().__contains__(name):
            value = super().__getitem__(name)
            return not callable(value) and not isinstance(value, ModuleType)
        return self._solution("assigned", name)

    def repeat_cell(self, cell: TestCell) -> bool:
        """Go back to how a hidden cell began, and say whether that was possible.

        It is only if the cell took nothing but functions from the solution. Any other value may
        have been changed in place since.
        """
        beginning = self._hidden_beginnings.get(cell.number)
        if not beginning or cell.requires:
            return False
        if beginning.has_read_data and self._operations.is_learning:
            return False
        self._notebook.control("restore_names", str(cell.number))
        self._start(cell, beginning, is_hidden=True)
        return True

    def _start(self, cell: TestCell, beginning: _Beginning, *, is_hidden: bool) -> None:
        self.clear()
        self.update(beginning.own_names)
        self._cell = cell
        self._is_hidden = is_hidden
        self._beginning = beginning
        self._compared = {}

    def _own_names(self) -> dict[str, Any]:
        return dict(super().items())

    def _stays(self, name: str, value: Any) -> bool:
        """Say whether the tests keep their own value of a name while the notebook's cells run."""
        if self._solution("assigned", name):
            return False
        is_code = callable(value) or isinstance(value, ModuleType)
        return is_code or not self._solution("mentioned", name)

    def _solution(self, kind: str, name: str) -> bool:
        return self._operations.has(f"{kind} {name}")

    def __getitem__(self, name: str) -> Any:
        is_own = super().__contains__(name)
        if is_own and (self._cell.isolated or not self._solution("global", name)):
            return super().__getitem__(name)
        if name in self._given_functions:
            return self._given_functions[name]

        if not self._solution("assigned", name):
            origins = self._operations.endings_after(f"{name} from ")
            if origins:
                return self._imported(min(origins))
            if name in vars(builtins):
                return self._notebook.builtins.get(name, vars(builtins)[name])
        if not name.isidentifier():  # It is one of pytest's.
            raise KeyError(name)

        value = self._notebook.read(name)
        if not callable(value):
            self._beginning.has_read_data = True
        return self._as_given(name, value) if name in self._given_values else value

    def _imported(self, origin: str) -> Any:
        """Return the tests' own import of what the solution imports."""
        module, _colon, attribute = origin.partition(":")
        if module.partition(".")[0] not in PLAIN_LIBRARIES:
            self._notebook.doubt()
        if module in DRAWING_MODULES:
            drawing_module = self._notebook.import_module(module)
            return getattr(drawing_module, attribute) if attribute else drawing_module
        return resolve_name(origin)

    def _as_given(self, name: str, value: Any) -> Any:
        """Return the notebook's value, or the given one if the student alone has changed it."""
        place = f"{self._cell.number} {name}"
        is_learning = self._operations.is_learning
        is_kept_by_solution = self._solution("given", place) and not self._solution(
            "changed", place
        )
        if not is_learning and (self._checks_given_values or not is_kept_by_solution):
            return value
        if name in self._compared and self._compared[name][0] is value:
            return self._compared[name][1]

        encoding = _encoding_of(lambda: value)
        is_as_given = encoding is not None and encoding == self._given_encoding(name)
        self._operations.learn(f"given {place}" if is_as_given else f"changed {place}")
        to_use = value
        if not is_as_given and not is_learning:
            self._notebook.doubt()
            to_use = self._given_values[name]()
        self._compared[name] = (value, to_use)
        return to_use

    def _given_encoding(self, name: str) -> bytes | None:
        if name not in self._given_encodings:
            self._given_encodings[name] = None  # Its own code may read the name.
            self._given_encodings[name] = _encoding_of(self._given_values[name])
        return self._given_encodings[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if type(value) is ModuleType and value.__name__ in DRAWING_MODULES:
            value = self._notebook.import_module(value.__name__)
        elif self._is_handed_over(name) and type(value) is not ModuleType:
            self._notebook.change("write", name, value)
        super().__setitem__(name, value)

    def __delitem__(self, name: str) -> None:
        was_own = self.pop(name, self) is not self
        self._given_functions.pop(name, None)
        was_students = self._is_handed_over(name) and self._notebook.change("delete", name)
        if not was_own and not was_students:
            raise KeyError(name)

    def _is_handed_over(self, name: str) -> bool:
        """Return whether the notebook sees what a test does to a name."""
        if self._cell.isolated:
            return False
        if self._solution("mentioned", name):
            return True
        return not self._is_hidden and name in self._used_by_student

    # A test may look at `globals()` or `dir()`.

    def keys(self) -> Any:
        """Return the tests' own names and the notebook's."""
        return dict.fromkeys([*super().keys(), *self._notebook.control("all_names")]).keys()

    def __iter__(self) -> Iterator[str]:
        yield from self.keys()

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self._notebook.control("all_names")

    def get(self, name: str, default: Any = None) -> Any:
        """Return a name's value, or the default."""
        try:
            return self[name]
        except KeyError:
            return default


def _encoding_of(work_out: Callable[[], Any]) -> bytes | None:
    """Return bytes that are equal for equal data, or None if the value is not plain data."""
    with suppress(Exception):
        value = ValueCapture().convert(work_out())
        if not isinstance(value, Opaque):
            return msgpack.encode(value)
    return None
