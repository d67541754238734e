"""Serve the test process's requests to call, read and compare the student's objects."""

import io
import os
import pickle
from _thread import RLock  # Not threading, whose fork handler would run in every child.
from collections import deque
from importlib import import_module
from typing import Any

from msgspec import msgpack

# Only a request's pickle names the last two. They are loaded here, before the student's code.
from grader.remote.student_process import (  # noqa: F401
    current,
    notebook_requests,
    request_functions,
)
from grader.remote.student_process.array_memory import have_shared_memory
from grader.remote.student_process.callback_data import CallbackData, has_borrowed_memory
from grader.remote.student_process.callback_proxies import (
    CALLBACK_NUMBER,
    CallbackProxy,
)
from grader.remote.student_process.describe_objects import describe
from grader.remote.student_process.encoding import CyclicValue, Encoded, Encoder
from grader.remote.student_process.environment import CallEnvironment
from grader.remote.student_process.library_objects import LibraryObjects, is_plain_attribute
from grader.remote.student_process.protocol import PLAIN_TYPES, Preamble
from grader.remote.student_process.shared_data import SharedData
from grader.remote.student_process.shared_files import changed_files, write_files
from grader.remote.student_process.unshared_data import UnsharedData, take_held
from grader.runtime import seeding
from grader.runtime.channel import Channel
from grader.runtime.failures import NoValue
from grader.runtime.module_runner import ModuleRunner, Scope
from grader.runtime.protocol import MAX_REPLY_BYTES, CallReply, Message
from grader.runtime.streams import OutputBuffer
from grader.values import Failure

# A failure with one of these causes ends a test, even a test that would catch an exception.
_HALTING_CAUSES = (
    "forbidden", "library-blocked", "memory", "no-package", "syntax", "timeout", "too-large",
)  # fmt: skip
_TYPES_SENT_BY_NAME = (*PLAIN_TYPES, type(None))
_MAX_OUTPUT_BYTES = 1 << 20
_MAX_RECENT_OBJECTS = 50
_MAX_LIBRARY_OBJECTS = 1000


class ObjectServer:
    """Runs the calls that the test process requests. `scope` is the student's module's scope."""

    def __init__(
        self, modules: ModuleRunner, channel: Channel, output_buffer: OutputBuffer, scope: Scope
    ) -> None:
        self.modules = modules
        self.scope = scope
        self._channel = channel
        self.output_buffer = output_buffer
        self._lock = RLock()

        # The student's objects for which the test process has proxies, by number.
        self.objects: dict[int, Any] = {}
        self._object_numbers_by_id: dict[int, int] = {}
        # The last of those objects that the present test was given.
        self.recent_objects: deque[Any] = deque(maxlen=_MAX_RECENT_OBJECTS)
        self.callback_proxies: dict[int, CallbackProxy] = {}

        self.shared = SharedData()
        self._callback_data = CallbackData()
        # The numbers of the data that the next message will say is no longer shared.
        self._unshared: list[int] = []
        self._next_data_number = 0
        # Whether the two processes' copies of some data may have come to differ.
        self._copies_may_differ = False
        self.unshared_data = UnsharedData()
        self.library_objects = LibraryObjects()
        self.has_cut_gradient = False

    def handle_request(self, request: Message) -> Message:
        """Run one request, and return the reply."""
        self.shared.snapshots.clear()
        return self._to_message(self._run_request(request))

    def _run_request(self, request: Message) -> CallReply:
        """Run a request, which may have come from a callback during another one.

        A request is three pickles: a `Preamble`, the call, and the data that is newly shared.
        """
        current.server = self
        unpickler = _RequestUnpickler(io.BytesIO(request.body))
        preamble: Preamble = unpickler.load()
        shared = self.shared
        self._callback_data.begin_call()

        with CallEnvironment(self.scope, preamble.environment) as environment:
            try:
                self._prepare(preamble)
                function, args, kwargs, patches, updates, attributes = unpickler.load()
                newly_shared, library_objects = unpickler.load()
                shared.apply(updates, checks_overlap=preamble.is_only_run)
                self._update_library_objects(attributes, library_objects)
                shared.add(newly_shared)
                shared.take_snapshots(shared.by_number.keys() - shared.snapshots.keys())
                environment.patch(patches)
                reply = CallReply("value", function(*args, **kwargs))
            except BaseException as error:  # noqa: BLE001 (the reply reports it)
                reply = self._reply_for_error(error)

        reply.reported = environment.warnings_and_logs
        reply.changed = shared.changes(shared.snapshots)
        if preamble.files:
            reply.files = list(changed_files(preamble.files).items())
        return reply

    def ask(self, number: int, action: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Ask the test process to do something to a callback, and return the result.

        The arguments are those of `CallbackTable.use`. The callback may use the student's objects
        in turn, so requests are served until the result arrives.
        """
        with self._lock:
            sent = self._send_question((number, action, args, tuple(kwargs.items())))
            while True:
                message = self._channel.receive()
                if not isinstance(message, Message):
                    break
                if not message.bulk:  # It is a request. The result comes as a message's bulk.
                    self._send_during_call(self._run_request(message))
                    continue

                return self._take_result(message.bulk, sent)
        os._exit(0)  # The grader has stopped the test, so no result will come.

    def _send_question(self, question: tuple[Any, ...]) -> list[int]:
        """Send a use of a callback, with the student's changes. Return the new data's numbers."""
        shared = self.shared
        callback_data = self._callback_data
        is_past_limit = callback_data.is_past_limit
        self._copies_may_differ |= is_past_limit
        to_check = callback_data.numbers_to_check(question, shared.by_number, shared.numbers_by_id)
        changed = shared.changes(to_check)
        to_drop = callback_data.numbers_to_drop(shared.by_number, drops_held=is_past_limit)
        self._unshare(to_drop)

        newly_shared = self._send_during_call(CallReply("asks", question, changed))
        callback_data.add(newly_shared)
        return newly_shared

    def _send_during_call(self, reply: CallReply) -> list[int]:
        """Send a message after which the student's code goes on. Return the new data's numbers."""
        first_number = self._next_data_number
        self._channel.send(self._to_message(reply))
        written = range(first_number, self._next_data_number)
        newly_shared = [number for number in written if number in self.shared.by_number]
        self.shared.take_snapshots([*newly_shared, *dict(reply.changed)])
        return newly_shared

    def _take_result(self, pickles: bytes, sent: list[int]) -> Any:
        """Return a callback's value, or raise its error. `sent` is what its question shared."""
        shared = self.shared
        unpickler = _RequestUnpickler(io.BytesIO(pickles))
        value, error, updates, attributes, dropped = unpickler.load()
        newly_shared, library_objects = unpickler.load()
        shared.apply(updates)
        self._update_library_objects(attributes, library_objects)
        shared.add(newly_shared)
        self._callback_data.add(newly_shared)
        shared.take_snapshots(newly_shared)
        shared.remove(dropped)
        self._unshare([one for one in sent if has_borrowed_memory(shared.by_number.get(one))])
        if error:
            raise error
        return value

    def _update_library_objects(
        self, attributes: list[tuple[int, str, Any]], new_objects: dict[int, Any]
    ) -> None:
        for number, name, value in attributes:
            self.library_objects.set_attribute(number, name, value)
        self.library_objects.add(new_objects)

    def _report_library_objects(self, reply: CallReply) -> None:
        """Tell the test what has changed in its libraries' objects, and which are out of use."""
        objects = self.library_objects
        for number, name in objects.take_changes():
            objects.keep(number)
            value = vars(objects.by_number[number]).get(name, ...)
            if is_plain_attribute(value):
                reply.plain_attributes.append((number, name, value))
            else:
                reply.changed_attributes.append((number, name))
        if reply.kind != "asks":
            oldest = list(objects.by_number)[:-_MAX_LIBRARY_OBJECTS]
            objects.remove(oldest)
            reply.unused_objects = oldest + objects.remove_unused()

    def _unshare(self, numbers: list[int]) -> None:
        self.shared.remove(numbers)
        self._unshared += numbers

    def _prepare(self, preamble: Preamble) -> None:
        """Set up what the preamble asks for."""
        self.output_buffer.reset_limit(_MAX_OUTPUT_BYTES)

        # `take_held` counts references, so no variable here may refer to an item of `dropped`.
        dropped = self.shared.remove(self.shared.by_number.keys() - preamble.shared_numbers)
        if preamble.may_use_unshared_data and preamble.is_only_run:
            self._copies_may_differ |= self.unshared_data.add_dropped(dropped)
        elif preamble.may_use_unshared_data:
            self._copies_may_differ |= bool(take_held(dropped))

        if preamble.begins_a_test:
            self.library_objects.remove(self.library_objects.by_number)
            seeding.reseed()
            self.recent_objects.clear()
        for module_name, function_name, seed in preamble.seeds:
            getattr(import_module(module_name), function_name)(seed)
        write_files(preamble.files)

    def _reply_for_error(self, error: BaseException) -> CallReply:
        failure = self.modules.failure_classifier.classify(error)
        _drop_tracebacks(error)
        if failure.cause in _HALTING_CAUSES:
            return CallReply("halted", failure=failure)
        if isinstance(error, NoValue):
            # Any other class would reach the test as a copy, which is a doubt for the whole run.
            # This one is the most general, so a test that expects a certain error does not pass.
            error = Exception(failure.detail)
        return CallReply(kind="raised", value=error, failure=failure)

    def _to_message(self, reply: CallReply) -> Message:
        """Send what has been printed, and return the reply as a message."""
        self.output_buffer.send_pending()
        try:
            try:
                return self._encode(reply, copy_value=True)
            except CyclicValue:  # The value cannot be copied, so the test gets a proxy for it.
                return self._encode(reply, copy_value=False)
        except Exception as error:  # noqa: BLE001 (the reply reports it)
            failure = self.modules.failure_classifier.classify(error)
            return Message(msgpack.encode(CallReply("halted", failure=failure)))

    def _encode(self, reply: CallReply, *, copy_value: bool) -> Message:
        """Encode the reply. The mutable data that it copies is shared from then on."""
        first_number = self._next_data_number
        encoder = Encoder(self.shared, first_number, self._encode_reference)
        if copy_value:
            value = encoder.encode(reply.value)
        else:
            value = self._encode_reference(reply.value, encoder)

        # The values are numbered as they are encoded, so `Connection` decodes them in this order.
        encoded_reply = CallReply(
            kind=reply.kind,
            value=value,
            changed=[(number, encoder.encode(contents)) for number, contents in reply.changed],
            files=[(name, encoder.encode(content)) for name, content in reply.files],
            reported=list(map(encoder.encode, reply.reported)),
            failure=reply.failure,
            first_object_number=first_number,
            unshared=self._unshared,
        )
        written = encoder.written
        if have_shared_memory(written.values(), self.shared.by_number.values()):
            self._copies_may_differ = True
        self._report_library_objects(encoded_reply)
        encoded_reply.copies_may_differ = self._copies_may_differ
        encoded_reply.has_cut_gradient = self.has_cut_gradient
        body = msgpack.encode(encoded_reply)

        self._next_data_number += len(written)
        self.shared.add(written)
        if len(body) > MAX_REPLY_BYTES:
            raise NoValue(Failure("too-large"))
        self._unshared = []
        return Message(body, bytes(encoder.bulk))

    def _encode_reference(self, obj: Any, encoder: Encoder) -> Encoded:
        """Encode an object that is not copied: a callback, a plain type or a student's object."""
        cls = type(obj)
        if cls is CallbackProxy:
            return ["lent", obj._callback_number]
        if issubclass(cls, BaseException) and CALLBACK_NUMBER in vars(obj):
            return ["lent", vars(obj)[CALLBACK_NUMBER]]
        if any(obj is plain_type for plain_type in _TYPES_SENT_BY_NAME):
            return ["type", obj.__name__]

        number = self._object_numbers_by_id.get(id(obj))
        if number is None:
            number = len(self.objects) + 1
            self._object_numbers_by_id[id(obj)] = number
            self.objects[number] = obj
        self.recent_objects.append(obj)
        return describe(obj, number, encoder)


class _RequestUnpickler(pickle.Unpickler):
    """Reads a pickle in which shared data is given only by its number."""

    def persistent_load(self, number: Any) -> Any:
        return current.server.shared.by_number[number]


def _drop_tracebacks(error: BaseException) -> None:
    """Release the call's arguments, which would otherwise seem to be held by the student's code."""
    for link in (error, error.__cause__, error.__context__):
        if link is not None:
            link.__traceback__ = None
