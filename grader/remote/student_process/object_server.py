"""Do what the proctor asks: call, read and compare the student's objects on a test's behalf."""

import collections
import dataclasses
import io
import os
import pickle
import sys
from _thread import RLock  # Not threading, whose fork handler would run in every child.
from collections.abc import Callable, Mapping, Set
from importlib import import_module
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from msgspec import msgpack

from grader.remote.student_process.encoding import CyclicValue, Encoded, Encoder
from grader.remote.student_process.environment import CallEnvironment
from grader.remote.student_process.mutable_data import (
    contents_of,
    is_any_held,
    is_changeable,
    put_back,
    state,
)
from grader.remote.student_process.rigged_comparisons import equals_everything, is_liar
from grader.runtime import seeding
from grader.runtime.failures import NoValue, printable
from grader.runtime.module_runner import ModuleRunner, Scope
from grader.runtime.protocol import MAX_REPLY_BYTES, CallReply, Message
from grader.runtime.streams import Channel, OutputBuffer
from grader.values import Failure

SPECIAL_METHODS = """
    call len iter next reversed contains getitem setitem delitem enter exit float int index complex
    abs neg pos invert round hash instancecheck subclasscheck
""".split()  # noqa: SIM905
PLAIN_TYPES = (bool, int, float, complex, str, bytes, list, tuple, dict, set, frozenset)
# These end a test, whatever it would have made of an exception.
_HALTS = ("forbidden", "library-blocked", "memory", "no-package", "syntax", "too-large")
_OUTPUT_BYTES = 1 << 20
# The one whose message is being unpickled.
_current: "ObjectServer"


class Preamble(NamedTuple):
    """What goes before a request."""

    begins_a_test: bool
    seeds: list[tuple[str, str, Any]]
    # Files that the test names, each with its contents if it has any.
    files: dict[str, bytes | None]
    environment: dict[str, str]
    # The numbers of the data that is still shared.
    shared: list[int]


class ObjectServer:
    def __init__(
        self, modules: ModuleRunner, channel: Channel, screen: OutputBuffer, scope: Scope
    ) -> None:
        self.modules, self._channel, self._screen = modules, channel, screen
        self.scope = scope
        self.objects: dict[int, Any] = {}
        self.loans: dict[int, CallbackProxy] = {}
        self._numbers: dict[int, int] = {}
        self._next = self._written = 0
        self.shared: dict[int, Any] = {}
        self._keeps_data = False
        # The last objects that this test was given.
        self.handed_over = collections.deque[Any](maxlen=50)
        self._lock = RLock()

    def answer(self, request: Message) -> Message:
        global _current
        _current, messages = self, _ArgumentReader(io.BytesIO(request.body))
        preamble: Preamble = messages.load()
        before: dict[int, tuple[object, object]] = {}
        with CallEnvironment(self.scope, preamble.environment) as around:
            try:
                self._prepare(preamble)
                (function, args, kwargs, patches, updates), fresh = messages.load(), messages.load()
                for number, contents in updates:
                    put_back(self.shared[number], contents)
                self.shared |= fresh
                before = {number: state(thing) for number, thing in self.shared.items()}
                around.patch(patches)
                upshot = CallReply("value", function(*args, **kwargs))
            except BaseException as error:
                failure = self.modules.causes.of(error)
                halts = failure.cause in _HALTS
                upshot = CallReply("halted" if halts else "raised", None if halts else error)
                upshot.failure = failure
                _forget_frames(error)
        upshot.said, now = around.said, [(n, self.shared[n]) for n in before if n in self.shared]
        upshot.changed = [
            (n, contents_of(thing)) for n, thing in now if state(thing)[0] != before[n][0]
        ]
        upshot.files = list(_written(preamble.files).items()) if preamble.files else []
        return self._written_out(upshot)

    def _prepare(self, preamble: Preamble) -> None:
        self._screen.renew(_OUTPUT_BYTES)
        dropped = [self.shared.pop(number) for number in self.shared.keys() - preamble.shared]
        self._keeps_data = self._keeps_data or is_any_held(dropped)
        if preamble.begins_a_test:
            seeding.reseed()
            self.handed_over.clear()
        for module, function, seed in preamble.seeds:
            getattr(import_module(module), function)(seed)
        for name, content in preamble.files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            if name.endswith("/"):
                os.makedirs(name, exist_ok=True)
            elif not os.path.islink(name):
                Path(name).unlink(True) if content is None else Path(name).write_bytes(content)

    def ask(self, *question: Any) -> Any:
        """Put a question to something that the test has lent, and serve it meanwhile."""
        with self._lock:
            self._channel.send(self._written_out(CallReply("asks", list(question))))
            while isinstance(message := self._channel.receive(), Message):
                if not message.bulk:
                    self._channel.send(self.answer(message))
                    continue
                value, error = _ArgumentReader(io.BytesIO(message.bulk)).load()
                if error:
                    raise error
                return value
        os._exit(0)

    def _written_out(self, upshot: CallReply) -> Message:
        self._screen.deliver()
        try:
            try:
                return self._flattened(upshot, copy=True)
            except CyclicValue:
                return self._flattened(upshot, copy=False)
        except Exception as error:
            failure = self.modules.causes.of(error)
            return Message(msgpack.encode(CallReply("halted", failure=failure)))

    def _flattened(self, upshot: CallReply, copy: bool) -> Message:
        writer = Encoder(self.shared, first := self._written, self._refer)
        value = writer.flat(upshot.value) if copy else self._refer(upshot.value, writer)
        changed = [(number, writer.flat(thing)) for number, thing in upshot.changed]
        files = [(name, writer.flat(content)) for name, content in upshot.files]
        said = list(map(writer.flat, upshot.said))
        body = msgpack.encode(
            CallReply(
                upshot.kind, value, changed, files, upshot.failure, first, said, self._keeps_data
            )
        )
        self._written += len(writer.written)
        self.shared |= {n: thing for n, thing in writer.written.items() if is_changeable(thing)}
        if len(body) > MAX_REPLY_BYTES:
            raise NoValue(Failure("too-large"))
        return Message(body, bytes(writer.bulk))

    def _refer(self, thing: Any, writer: Encoder) -> Encoded:
        kind = type(thing)
        if kind is CallbackProxy:
            return ["lent", thing._loan]
        if issubclass(kind, BaseException) and "_loan" in vars(thing):
            return ["lent", vars(thing)["_loan"]]
        if any(thing is plain for plain in (*PLAIN_TYPES, type(None))):
            return ["type", thing.__name__]
        if (number := self._numbers.get(id(thing))) is None:
            number = self._numbers[id(thing)] = self._next = self._next + 1
            self.objects[number] = thing
        self.handed_over.append(thing)
        if issubclass(kind, type) and issubclass(thing, BaseException):
            bases = [base for base in thing.__bases__ if issubclass(base, BaseException)]
            return ["error-type", number, thing.__module__, thing.__name__, writer.flat(bases)]
        if issubclass(kind, BaseException):
            fields = {name: value for name, value in vars(thing).items() if name[0] != "_"}
            return ["error", number, *map(writer.flat, (kind, thing.args, str(thing), fields))]
        has = [n for n, name in enumerate(SPECIAL_METHODS) if getattr(kind, f"__{name}__", None)]
        has = has if issubclass(kind, type) else [n for n in has if _is_its_own(kind, n)]
        path = str(thing) if issubclass(kind, PurePath) else ""
        return ["handle", number, printable(kind.__name__), has, path]


def _forget_frames(error: BaseException) -> None:
    """Let go of the call's arguments, which would otherwise seem to be kept by the code."""
    for link in (error, error.__cause__, error.__context__):
        if link is not None:
            link.__traceback__ = None


def _is_its_own(kind: type, method: int) -> bool:
    """And not its metaclass's: every class can be called, but not every instance."""
    return any(f"__{SPECIAL_METHODS[method]}__" in vars(base) for base in kind.__mro__)


class _ArgumentReader(pickle.Unpickler):
    def persistent_load(self, number: Any) -> Any:
        return _current.shared[number]


def _written(named: dict[str, bytes | None]) -> dict[str, bytes | None]:
    """None for one that has been deleted."""
    paths = [
        p for name in named for p in (Path(name).rglob("*") if name[-1] == "/" else [Path(name)])
    ]
    now = {p.as_posix(): p.read_bytes() for p in paths if p.is_file() and not p.is_symlink()}
    return {name: now.get(name) for name in {*now, *named} if now.get(name) != named.get(name)}


class CallbackProxy:
    """Something of the test's. All that is done to it is a question for the proctor."""

    _loan: int

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name != "__name__":
            raise AttributeError(name)
        return _current.ask(self._loan, "getattr", (name,), {})

    def __setattr__(self, name: str, value: Any) -> None:
        _current.ask(self._loan, "setattr", (name, value), {})

    def __exit__(self, *error: Any) -> Any:
        return _current.ask(self._loan, "exit", (*error[:2], None), {})

    def __deepcopy__(self, memo: object) -> Any:
        return _current.ask(self._loan, "deepcopy", (), {})

    def __format__(self, specification: str) -> Any:
        return format(str(self), specification)


def _asking(action: str) -> Callable[..., Any]:
    return lambda self, /, *args, **kwargs: _current.ask(self._loan, action, args, kwargs)


LENT_BUILTINS = ["len", "iter", "next", "reversed", "bool", "str", "repr", "hash", "abs"]
LENT_OPERATORS = [
    "contains", "getitem", "setitem", "delitem", "eq", "ne", "lt", "le", "gt", "ge",
    "add", "sub", "mul", "truediv", "neg",
]  # fmt: skip
LENT_DATACLASS_FUNCTIONS = ["replace", "asdict", "astuple"]
for _action in ["call", "enter", "copy", *LENT_BUILTINS, *LENT_OPERATORS]:
    setattr(CallbackProxy, f"__{_action}__", _asking(_action))


def extend_dataclasses() -> None:
    """Let the functions of `dataclasses` work on an object that a test has lent."""

    def extended(name: str, usual: Callable[..., Any]) -> Callable[..., Any]:
        def function(thing: Any, /, **options: Any) -> Any:
            chosen = _asking(name) if type(thing) is CallbackProxy else usual
            return chosen(thing, **options)

        return function

    for name in LENT_DATACLASS_FUNCTIONS:
        setattr(dataclasses, name, extended(name, getattr(dataclasses, name)))


# The proctor's pickles call the rest.


def own(number: int) -> Any:
    return _current.objects[number]


def borrowed(number: int) -> CallbackProxy:
    if number not in _current.loans:
        vars(_current.loans.setdefault(number, CallbackProxy()))["_loan"] = number
    return _current.loans[number]


def borrowed_error(number: int, kind: type[BaseException], args: tuple[Any, ...]) -> BaseException:
    vars(error := kind.__new__(kind)).update(_loan=number)
    error.args = args
    return error


def named_tuple(name: str, fields: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return collections.namedtuple(name, fields, rename=True)(*values)


def tensor(is_parameter: bool, numbers: Any, kind: Any, needs_grad: bool, grad: Any) -> Any:
    import torch

    made = torch.from_numpy(numbers).to(kind)
    made = torch.nn.Parameter(made, needs_grad) if is_parameter else made.requires_grad_(needs_grad)
    made.grad = grad
    return made


def look_up(name: str) -> Any:
    return _current.modules.look_up(_current.scope, name)


def assign(name: str, *value: Any) -> None:
    """With no value, deletes."""
    _current.scope.pop(name, None)
    _current.scope.update(zip([name], value, strict=False))


def backward(number: int, gradient: Any) -> None:
    _current.shared[number].backward(gradient, retain_graph=True)


def by_name(module: str, function: str, *args: Any, **kwargs: Any) -> Any:
    return getattr(import_module(module), function)(*args, **kwargs)


def leave(manager: Any, error: BaseException | None) -> Any:
    return manager.__exit__(error and type(error), error, None)


def own_names() -> list[str]:
    return [name for name in _current.modules.own_names(_current.scope) if name[0] != "_"]


def has_a_liar() -> bool:
    return any(map(is_liar, list(_current.handed_over)))


def has_one_that_equals_everything() -> bool:
    return any(map(equals_everything, list(_current.handed_over)))


def origin(name: str) -> str:
    """Where a module, or a library's function, was imported from."""
    is_module = isinstance(thing := look_up(name), ModuleType)
    home = thing if is_module else callable(thing) and sys.modules.get(thing.__module__)
    if not home or not home.__spec__ or home.__loader__ is _current.modules.finder:
        return ""
    return str(home.__name__ if is_module else f"{home.__name__}:{thing.__name__}")


def plain(thing: Any) -> list[Any]:
    """The data in an instance of a subclass of a plain type, such as a named tuple; or nothing."""
    kinds = (*PLAIN_TYPES[1:], np.ndarray)
    kind = next((kind for kind in kinds if issubclass(type(thing), kind)), None)
    if kind is None and isinstance(thing, Mapping | Set):  # Python has these equal their twins.
        return [dict(thing) if isinstance(thing, Mapping) else set(thing)]
    if kind is str:
        return [str.__str__(thing)]
    return [np.asarray(thing) if kind is np.ndarray else kind(thing)] if kind else []
