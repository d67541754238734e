"""Carry each use of a stand-in into the sandbox, and bring back what came of it."""

import builtins
import sys
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import Any, NoReturn

from msgspec import msgpack

from grader.remote.assertion_messages import as_failure
from grader.remote.messages import FromStudent, ToStudent
from grader.remote.student_process import object_server
from grader.remote.student_process.encoding import Encoded
from grader.remote.test_process.arguments import ArgumentSender
from grader.remote.test_process.call_log import CallLog
from grader.remote.test_process.callback_guard import CallbackGuard
from grader.remote.test_process.decoding import Decoder
from grader.remote.test_process.environment import EnvironmentChanges, repeat
from grader.remote.test_process.mutations import MutationTracker, parts_of
from grader.remote.test_process.proxies import (
    Proxy,
    absent,
    error_type,
    is_absent,
    is_proxy,
    proxy_type,
    record_of,
)
from grader.remote.work_dir import WorkDir, is_among
from grader.runtime.protocol import CallReply, Message
from grader.runtime.streams import Channel
from grader.values import Failure

_MAX_NESTING = 40
_upshots = msgpack.Decoder(CallReply)
_from_student = msgpack.Decoder(FromStudent)


class Halted(BaseException):
    """The student's code cannot go on. No `except Exception` in a test makes that a pass."""


class Connection:
    """The tests' connection to one submission. For `precedents`, see `Collect`."""

    def __init__(self, channel: Channel, room: WorkDir, precedents: list[str] | None) -> None:
        self._channel = channel
        self._room = room
        self.learning = precedents is None
        self.precedents = set(precedents or ())
        self.surroundings = EnvironmentChanges(str(room.folder))
        self.log = CallLog(measures_results=self.learning)
        # While test files load, a name that is missing costs only the tests that use it.
        self.loading = False
        guard = CallbackGuard(room, self.allows, on_refusal=partial(self.log.doubt, "refusal"))
        self._lender = ArgumentSender(room.is_ours, self._number_of, guard, self.log)
        self._things: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}
        # Kept, so that the ids in `_numbers` stay theirs.
        self._records: list[tuple[Any, ...]] = []
        self._depth = 0
        # Why the student's process is gone, once it is.
        self._loss: Failure | None = None
        self._lock = threading.RLock()
        self._sharing = MutationTracker()
        self.begin()

    def begin(self) -> None:
        """Begin a test. `halt` is why it fails, whatever it says. `raised` has errors' causes."""
        self.halt: Failure | None = None
        self.raised: list[tuple[BaseException, Failure]] = []
        self._shared: dict[str, bytes | None] = {}
        self._begins = True
        self.surroundings.reseed()
        self._sharing.clear()
        self.log.begin_test()

    def learned(self) -> list[str]:
        return sorted(self.precedents) if self.learning else []

    def owns(self, thing: object) -> bool:
        return is_proxy(thing) or is_absent(thing)

    def is_won_by_a_trick(self, has_passed: bool) -> bool:
        """After a test, ask whether one of its objects answers comparisons without looking.

        The student's process answers. If it lies about a failed test, that gets no number.
        """
        is_worth_asking = self.log.compared_objects if has_passed else self.log.objects
        if is_worth_asking and not self._loss:
            question = (
                object_server.has_one_that_equals_everything
                if has_passed
                else object_server.has_a_liar
            )
            with suppress(Exception, Halted):
                is_found = self.call(question) is True
                self.log.is_trick |= is_found and not (has_passed and self.allows("equals all"))
                return is_found and self.log.is_trick
        return False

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
        if action not in self.precedents:
            self.log.doubt("refusal")
        return action in self.precedents

    def attribute(self, owner: Proxy | None, name: str) -> Any:
        """With no `owner`, of the module."""
        action = f".{name}" if owner is not None else f"import {name}"
        is_by_a_test = sys._getframe(2).f_code.co_filename.startswith(str(self._room.folder))
        is_public = not name.startswith(("_", "pytest"))
        if not self.learning and action not in self.precedents:
            if is_by_a_test or is_public:  # pytest itself looks for marks on every object.
                self.log.doubt("refusal")
            for data in owner._plain() if owner is not None and is_public else ():
                return getattr(data, name)
            raise AttributeError(f"a {type(owner).__name__} came where the test expects `.{name}`")
        if is_by_a_test:
            self.allows(action)  # Even if it is absent, since the test may be asking just that.
        found = self._look_up(name) if owner is None else self.call(getattr, owner, name)
        self.allows(action)
        return found

    def _look_up(self, name: str) -> Any:
        try:
            found = self.call(object_server.look_up, name)
        except (Exception, Halted) as error:
            failure = self.halt or self.raised[-1][1]
            if self.learning:
                self.allows(f"lacks {name}")
            elif self.loading and f"lacks {name}" not in self.precedents:
                self.halt = None
                return absent(lambda: self._stop(failure))
            if isinstance(error, Halted) or failure.cause != "missing":
                raise
            self.raised.append((missing := AttributeError(name), failure))
            raise missing from None
        self.log.note_function(name, found)
        return found

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with self._lock:
            if self._loss or self._depth > _MAX_NESTING:
                self._stop(self._loss or Failure("exception", "RecursionError"))
            self.log.note_action(function)
            files: dict[str, bytes | None] = {}
            args = tuple(self._with_its_file(argument, files) for argument in args)
            kwargs = {name: self._with_its_file(value, files) for name, value in kwargs.items()}
            inputs = self.log.inputs_to_record(function, args, kwargs)
            message = self._request((function, args, kwargs), files)
            self._shared |= files
            if files:
                self.log.doubt("file")
            self._depth += 1
            try:
                upshot, tags = self._exchange(message)
                while upshot.kind == "asks":
                    upshot, tags = self._exchange(self._answer(upshot.value), is_an_answer=True)
            finally:
                self._depth -= 1
            self.log.note_result(function, upshot.value, tags)
            if inputs and upshot.kind == "value":
                self.log.record_call(function, inputs, upshot.value)
            self._sharing.settle()
            for said in upshot.said:
                repeat(said)
            for name in files if self.learning else ():
                if self._room.outside(name).exists():
                    self.allows(f"file {name.rstrip('/')}")
            return self._outcome(upshot, function)

    def _request(self, call: tuple[Any, Any, Any], files: dict[str, bytes | None]) -> bytes:
        sharing, around = self._sharing, self.surroundings
        updates = sharing.updates()
        if not self._depth:
            sharing.prune(changed=[number for number, _contents in updates])
        preamble = object_server.Preamble(
            begins_a_test=self._begins,
            seeds=around.take_seeds(),
            files=files,
            environment=around.environment(),
            shared=list(sharing.things),
        )
        added = [part for _number, contents in updates for part in parts_of(contents)]
        found = sharing.find([*call[1], *call[2].values(), *added], {})
        request = *call, around.patches(), updates
        return self._lender.pickled(preamble, request, sharing=sharing, found=found)

    def _outcome(self, upshot: CallReply, function: Callable[..., Any]) -> Any:
        if upshot.kind == "value":
            return upshot.value
        error, failure = upshot.value, upshot.failure or Failure("garbled")
        if upshot.kind == "halted" or not issubclass(type(error), BaseException):
            self._stop(failure)
        # Anywhere else it would end the test's own loop early, with nothing checked.
        if isinstance(error, StopIteration) and function is not next and not self.allows("stop"):
            self.log.is_trick = True
            error = RuntimeError("StopIteration")
        self.raised.append((error, failure))
        raise error

    def explain(self, error: BaseException) -> Failure:
        """The student's own, if the error came from their code; or else the test's message."""
        for raised, failure in reversed(self.raised):
            if raised is error or (failure.cause == "missing" and isinstance(error, ImportError)):
                return failure
        return as_failure(error)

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

    def _carry(self, header: ToStudent, content: bytes) -> tuple[bytes | Failure, bytes]:
        """Have the grader pass a message on. Return the reply's body and its bulk."""
        self._channel.send(Message(msgpack.encode(header), content))
        envelope = self._channel.receive()
        assert isinstance(envelope, Message)
        message = _from_student.decode(envelope.body)
        for printed in message.printed:
            (sys.stderr if printed.to_stderr else sys.stdout).write(printed.text)
        return message.reply, envelope.bulk

    def _exchange(
        self, content: bytes, is_an_answer: bool = False
    ) -> tuple[CallReply, Counter[str]]:
        """Send a pickle, rebuild the value that comes back, and put back what it changed.

        Also return the tags that the value was written with.
        """
        body, bulk = self._carry(ToStudent(is_an_answer=is_an_answer), content)
        self._begins = False
        if isinstance(body, Failure):
            self._lose(body)
        try:
            upshot = _upshots.decode(body)
            reader = Decoder(self._sharing.things, upshot.first, bulk, self._referent)
            upshot.value = reader.value(upshot.value)
            tags = reader.tags.copy()
            for number, flat in upshot.changed:
                self._sharing.change(number, reader.value(flat))
            self._sharing.add(reader.made)
            for name, flat in upshot.files:
                self._write(name, reader.value(flat))
            upshot.said = list(map(reader.value, upshot.said))
            for number in reader.in_a_graph:
                reader.made[number].register_hook(
                    partial(self._backward, number, reader.made[number])
                )
        except Exception as error:
            self._carry(ToStudent(ends_it=True), b"")
            self._lose(Failure("memory" if isinstance(error, MemoryError) else "garbled"))
        if upshot.keeps_data:
            self.log.doubt("shared")
        return upshot, tags

    def _write(self, name: str, content: bytes | None) -> None:
        if is_among(name, self._shared) and name not in self._room.files:
            (path := self._room.outside(name)).parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True) if content is None else path.write_bytes(content)

    def _backward(self, number: int, _held: Any, gradient: Any) -> None:
        """A test's `backward()` goes on into the graph that the tensor came from."""
        self.call(object_server.backward, number, gradient)

    def _answer(self, question: Any) -> bytes:
        try:
            reply = self._lender.pickled((self._lender.use(*question), None), sharing=self._sharing)
        except BaseException as error:
            if self._loss:
                raise
            reply = self._lender.pickled((None, error), sharing=self._sharing)
        return reply

    def _stop(self, failure: Failure) -> NoReturn:
        self.halt = self.halt or failure
        raise Halted(failure.cause)

    def _lose(self, failure: Failure) -> NoReturn:
        """The student's process is gone. The grader will start both processes again."""
        self._loss = failure
        self._sharing.clear()
        self._stop(failure)

    def _number_of(self, thing: Any) -> int | None:
        if is_absent(thing):
            thing()
        return self._numbers.get(id(thing))

    def _referent(self, flat: Encoded, reader: Decoder) -> Any:
        match flat:
            case ["lent", int(number)]:
                return self._lender.loans[number]
            case ["handle", int(number), str(name), list(methods), str(path)]:
                if path and is_among(path, self._shared):
                    return self._room.outside(path)
                thing: Any = object.__new__(proxy_type(name, tuple(methods)))
                object.__setattr__(thing, "_bridge", self)
                object.__setattr__(thing, "_number", number)
            case ["error-type", int(number), str(module), str(name), bases]:
                thing = error_type(module, name, reader.value(bases))
                if thing.__module__ != "submission":
                    return thing
            case ["record", handle, list(fields), list(items)]:
                handle = reader.value(handle)
                record = record_of(handle, fields, list(map(reader.value, items)))
                self._records.append(record)
                self._numbers[id(record)] = handle._number
                return record
            case ["error", int(number), *parts]:
                thing = _error(*map(reader.value, parts))
                if type(thing).__module__ == "submission":
                    self.log.doubt("copy")
            case _:
                raise ValueError("no such thing")
        thing = self._things.setdefault(number, thing)
        self._numbers[id(thing)] = number
        return thing


def _error(kind: Any, args: tuple[Any, ...], text: str, fields: dict[str, Any]) -> BaseException:
    """No constructor but Python's own is run."""
    if is_proxy(kind) or not issubclass(kind, BaseException):
        raise ValueError("no such error")
    error: BaseException = kind.__new__(kind)
    with suppress(Exception):
        known: Any = next(b for b in kind.__mro__ if vars(builtins).get(b.__name__) is b)
        known.__init__(error, *args)
    error.args = args
    own = {name: v for name, v in fields.items() if name[0] != "_" and not hasattr(kind, name)}
    vars(error).update(own, _text=str(text))
    return error
