"""Carry each use of a stand-in into the sandbox, and bring back what came of it."""

import builtins
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import Any, NoReturn

from msgspec import msgpack

from grader.proctor.handles import Handle, error_type, handle_type, is_handle
from grader.proctor.lending import Lender
from grader.proctor.messages import Inward, Outward
from grader.proctor.rebuild import Rebuilder
from grader.proctor.rooms import Room, is_among
from grader.proctor.sharing import Sharing
from grader.proctor.surroundings import Surroundings, repeat
from grader.sandbox.child import remote
from grader.sandbox.child.failures import printable
from grader.sandbox.child.flatten import Flat
from grader.sandbox.protocol import Crossing, Upshot
from grader.values import Failure

_MAX_NESTING = 40
_MAX_MESSAGE = 2000
_upshots = msgpack.Decoder(Upshot)


class Halted(BaseException):
    """The student's code cannot go on. No `except Exception` in a test makes that a pass."""


class Bridge:
    """One submission's. `precedents` are learned where there are none: see `Task`."""

    def __init__(
        self, carry: Callable[[Inward], Outward], room: Room, precedents: list[str] | None
    ) -> None:
        self._carry, self._room = carry, room
        self.learning, self.precedents = precedents is None, set(precedents or ())
        self.surroundings = Surroundings()
        # While test files load, a name that is missing costs only the tests that use it.
        self.loading = False
        self._lender = Lender(room.is_ours, self._number_of)
        self._things: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}
        self._named: dict[int, str] = {}
        self._first_number, self._depth, self._is_new = 0, 0, False
        self._lock, self._sharing = threading.RLock(), Sharing()
        self.begin()

    def begin(self) -> None:
        """A test. `halt` is why it fails, whatever it says. `raised` has each error's cause."""
        self.halt: Failure | None = None
        self.raised: list[tuple[BaseException, Failure]] = []
        self._shared: dict[str, bytes | None] = {}
        self._begins, self._is_lost = True, False
        self.surroundings.reseed()
        self._sharing.clear()

    def allows(self, action: str, here: bool = False) -> bool:
        """`here`: on this line of a test, and by this function."""
        if here:
            frame, folder = sys._getframe(2), str(self._room.folder)
            action += f" {frame.f_code.co_name}"
            while frame.f_back and not frame.f_code.co_filename.startswith(folder):
                frame = frame.f_back
            action += f" {frame.f_code.co_filename.removeprefix(folder)[1:]}:{frame.f_lineno}"
        if self.learning:
            self.precedents.add(action)
        return action in self.precedents

    def attribute(self, owner: Handle | None, name: str) -> Any:
        """With no `owner`, of the module."""
        action = f".{name}" if owner is not None else f"import {name}"
        if not self.learning and action not in self.precedents:
            is_public = owner is not None and not name.startswith(("_", "pytest"))
            for data in owner._plain() if owner is not None and is_public else ():
                return getattr(data, name)
            raise AttributeError(f"a {type(owner).__name__} came where the test expects `.{name}`")
        if sys._getframe(2).f_code.co_filename.startswith(str(self._room.folder)):
            self.allows(action)  # Even if it is absent, since the test may be asking just that.
        found = self._look_up(name) if owner is None else self.call(getattr, owner, name)
        self.allows(action)
        return found

    def _look_up(self, name: str) -> Any:
        try:
            found = self.call(remote.look_up, name)
        except (Exception, Halted) as error:
            failure = self.halt or self.raised[-1][1]
            if self.loading and not self.learning:
                self.begin()
                return _absent(lambda: self._stop(failure))
            if isinstance(error, Halted) or failure.cause != "missing":
                raise
            self.raised.append((missing := AttributeError(name), failure))
            raise missing from None
        if id(found) in self._numbers:
            self._named[self._numbers[id(found)]] = name
        return found

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with self._lock:
            if self._is_lost or self._depth > _MAX_NESTING:
                self._stop(self.halt or Failure("exception", "RecursionError"))
            files: dict[str, bytes | None] = {}
            args = tuple(self._with_its_file(argument, files) for argument in args)
            kwargs = {name: self._with_its_file(value, files) for name, value in kwargs.items()}
            message = self._request((function, args, kwargs), files)
            self._shared |= files
            self._depth += 1
            try:
                upshot = self._exchange(message)
                while upshot.kind == "asks":
                    upshot = self._exchange(self._answer(upshot.value))
            finally:
                self._depth -= 1
            self._sharing.settle()
            for said in upshot.said:
                repeat(said)
            for name in files if self.learning else ():
                if self._room.outside(name).exists():
                    self.allows(f"file {name.rstrip('/')}")
            return self._outcome(upshot, function)

    def _request(self, call: tuple[Any, Any, Any], files: dict[str, bytes | None]) -> Crossing:
        sharing, around = self._sharing, self.surroundings
        if not self._depth:
            sharing.prune()
        preamble = remote.Preamble(
            self._begins,
            around.take_seeds(),
            self._named if self._is_new else {},
            self._first_number,
            files,
            around.environment(),
            list(sharing.things),
        )
        updates = sharing.updates()
        found = sharing.find([*call[1], *call[2].values()], {})
        request = *call, around.patches(), updates
        return Crossing(self._lender.pickled(preamble, request, sharing=sharing, found=found))

    def _outcome(self, upshot: Upshot, function: Callable[..., Any]) -> Any:
        if upshot.kind == "value":
            return upshot.value
        error, failure = upshot.value, upshot.failure or Failure("garbled")
        if upshot.kind == "halted" or not issubclass(type(error), BaseException):
            self._stop(failure)
        # Anywhere else it would end the test's own loop early, with nothing checked.
        if isinstance(error, StopIteration) and function is not next and not self.allows("stop"):
            error = RuntimeError("StopIteration")
        self.raised.append((error, failure))
        raise error

    def failure_of(self, error: BaseException) -> Failure:
        """The student's own, if the error came from their code; or else the test's message."""
        for raised, failure in reversed(self.raised):
            if raised is error or (failure.cause == "missing" and isinstance(error, ImportError)):
                return failure
        text = ""
        with suppress(BaseException):
            text = re.sub(" at 0x[0-9a-f]+", "", str(error)[:_MAX_MESSAGE]).strip()
        if not text or type(error).__name__ not in ("AssertionError", "Failed"):
            text = f"{type(error).__name__}: {text}".removesuffix(": ")
        return Failure("assertion", printable(text))

    def _with_its_file(self, argument: Any, files: dict[str, bytes | None]) -> Any:
        name = self._room.name_inside(argument)
        if not name.startswith("tmp/") and not (
            name and (self.learning or f"file {name}" in self.precedents)
        ):
            return argument
        if not name.startswith("tmp/") and not self._room.outside(name).parent.is_dir():
            return argument
        files |= self._room.contents(name)
        return type(argument)(name) if PurePath(argument).is_absolute() else argument

    def _exchange(self, message: Crossing) -> Upshot:
        """The upshot's value is rebuilt, and what it changed is put back."""
        outward = self._carry(Inward(message, self._begins))
        self._begins = self._is_new = False
        if outward.printed:
            sys.stdout.write(outward.printed)
        if isinstance(outward.reply, Failure):
            self._lose(outward.reply)
        try:
            upshot = _upshots.decode(outward.reply.body)
            reader = Rebuilder(
                self._sharing.things, upshot.first, outward.reply.bulk, self._referent
            )
            upshot.value = reader.value(upshot.value)
            self._sharing.add(reader.made)
            for number, flat in upshot.changed:
                self._sharing.change(number, reader.value(flat))
            for name, flat in upshot.files:
                self._write(name, reader.value(flat))
            upshot.said = list(map(reader.value, upshot.said))
            for number in reader.in_a_graph:
                reader.made[number].register_hook(
                    partial(self._backward, number, reader.made[number])
                )
        except Exception:
            self._carry(Inward(None))
            self._lose(Failure("garbled"))
        return upshot

    def _write(self, name: str, content: bytes | None) -> None:
        if is_among(name, self._shared) and name not in self._room.files:
            (path := self._room.outside(name)).parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True) if content is None else path.write_bytes(content)

    def _backward(self, number: int, _held: Any, gradient: Any) -> None:
        """A test's `backward()` goes on into the graph that the tensor came from."""
        self.call(remote.backward, number, gradient)

    def _answer(self, question: Any) -> Crossing:
        try:
            reply = self._lender.pickled((self._lender.use(*question), None), sharing=self._sharing)
        except BaseException as error:
            if self._is_lost:
                raise
            reply = self._lender.pickled((None, error), sharing=self._sharing)
        return Crossing(b"", reply)

    def _stop(self, failure: Failure) -> NoReturn:
        self.halt = self.halt or failure
        raise Halted(failure.cause)

    def _lose(self, failure: Failure) -> NoReturn:
        """The process is gone. In the next, only the module's own names mean anything."""
        self._is_lost = self._is_new = True
        self._sharing.clear()
        self._first_number = max(self._things, default=0) + 1
        self._stop(failure)

    def _number_of(self, thing: Any) -> int | None:
        number = self._numbers.get(id(thing))
        if number is not None and number < self._first_number and number not in self._named:
            self._stop(Failure("skipped"))
        if type(thing).__name__ == "_Absent":
            thing()
        return number

    def _referent(self, flat: Flat, reader: Rebuilder) -> Any:
        match flat:
            case ["lent", int(number)]:
                return self._lender.loans[number]
            case ["handle", int(number), str(name), list(methods), str(path)]:
                if path and is_among(path, self._shared):
                    return self._room.outside(path)
                thing: Any = object.__new__(handle_type(name, tuple(methods)))
                object.__setattr__(thing, "_bridge", self)
                object.__setattr__(thing, "_number", number)
            case ["error-type", int(number), str(module), str(name), bases]:
                thing = error_type(module, name, reader.value(bases))
                if thing.__module__ != "submission":
                    return thing
            case ["error", int(number), *parts]:
                thing = _error(*map(reader.value, parts))
            case _:
                raise ValueError("no such thing")
        thing = self._things.setdefault(number, thing)
        self._numbers[id(thing)] = number
        return thing


def _error(kind: Any, args: tuple[Any, ...], text: str, fields: dict[str, Any]) -> BaseException:
    """No constructor but Python's own is run."""
    if is_handle(kind) or not issubclass(kind, BaseException):
        raise ValueError("no such error")
    error: BaseException = kind.__new__(kind)
    with suppress(Exception):
        known: Any = next(b for b in kind.__mro__ if vars(builtins).get(b.__name__) is b)
        known.__init__(error, *args)
    error.args = args
    own = {name: v for name, v in fields.items() if name[0] != "_" and not hasattr(kind, name)}
    vars(error).update(own, _text=str(text))
    return error


def _absent(stop: Callable[[], NoReturn]) -> Any:
    """Stands for a name that the student's file lacks. Any use of it fails the test."""

    def use(*_args: Any, **_kwargs: Any) -> NoReturn:
        stop()

    uses = "call eq ne lt le gt ge bool len iter getitem float int add sub mul truediv".split()  # noqa: SIM905
    members: dict[str, Any] = {f"__{name}__": use for name in uses} | {"__hash__": None}
    members["__getattr__"] = lambda self, n: (
        object.__getattribute__(self, n) if n[0] == "_" else use()
    )
    return type("_Absent", (), members)()
