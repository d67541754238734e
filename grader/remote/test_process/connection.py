"""Send requests to the student's process, by way of the grader, and receive its replies."""

import sys
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from msgspec import msgpack

from grader.remote.host_messages import FromStudent, ToStudent
from grader.remote.student_process import request_functions
from grader.remote.student_process.array_memory import have_shared_memory
from grader.remote.student_process.callback_data import CallbackData
from grader.remote.student_process.mutable_data import CONTAINERS, items_of, overlapping_numbers
from grader.remote.student_process.protocol import FileContents, Preamble
from grader.remote.test_process.allowed_proxy_operations import AllowedOperations
from grader.remote.test_process.arguments import ArgumentPickler
from grader.remote.test_process.callbacks import CallbackTable
from grader.remote.test_process.decoding import Decoder
from grader.remote.test_process.environment import EnvironmentChanges, replay_warning_or_log
from grader.remote.test_process.failure_state import FailureState, Halted
from grader.remote.test_process.mutations import MutationTracker
from grader.remote.test_process.proxy_doubts import CHECKS, CallLog
from grader.remote.test_process.proxy_table import ProxyTable
from grader.remote.test_process.shared_files import SharedFiles
from grader.runtime.channel import Channel
from grader.runtime.protocol import CallReply, Message
from grader.values import Failure

# How deeply calls may be nested, when the student's code and a callback call each other.
_MAX_NESTING = 40
_reply_decoder = msgpack.Decoder(CallReply)
_envelope_decoder = msgpack.Decoder(FromStudent)


class Connection:
    """Makes calls in the student's process, and brings their results and effects back."""

    def __init__(
        self,
        channel: Channel,
        *,
        allowed_operations: AllowedOperations,
        callbacks: CallbackTable,
        environment: EnvironmentChanges,
        failures: FailureState,
        files: SharedFiles,
        log: CallLog,
        pickler: ArgumentPickler,
        proxies: ProxyTable,
    ) -> None:
        self._channel = channel
        self._allowed_operations = allowed_operations
        self._callbacks = callbacks
        self._environment = environment
        self._failures = failures
        self._files = files
        self._log = log
        self._pickler = pickler
        self._proxies = proxies
        self._mutations = MutationTracker()
        self._callback_data = CallbackData()
        self._lock = threading.RLock()
        # The number of calls that are waiting for their replies.
        self._depth = 0
        self._is_first_request = True
        self._checks_addresses = False
        self._has_sent_updates = False

    def begin_test(self, *, is_only_run: bool, inspects_memory: bool) -> None:
        """Begin a test, which the next request will announce. See `RunTest.is_only_run`."""
        self._is_first_request = True
        self._checks_addresses = is_only_run and inspects_memory
        self._has_sent_updates = False
        self._callbacks.has_library_subclass = False
        self._mutations.begin_test(is_only_run=is_only_run)
        self._pickler.sent_objects.clear()

    def check_missed_changes(self) -> None:
        """After a test that has no second run, note whether a change to its data was missed.

        The student's process could lie. That only makes its data behave as a copy would.
        """
        mutations = self._mutations
        if not mutations.is_only_run:
            return
        with suppress(Exception, Halted):  # The test's result stands if the check cannot run.
            unshared = mutations.unshared_data
            changed = frozenset(unshared.take_changed_numbers())
            held = frozenset(unshared.held_numbers)
            has_changes = changed or self._has_sent_updates or mutations.updates()
            if not has_changes and not self._log.has_doubt("shared"):
                return
            has_diverged, has_overlap = self.call(request_functions.missed_changes, held, changed)
            if has_diverged is True:
                self._log.doubt("diverged")
            if has_overlap is True:
                self._log.doubt("overlap")

    def _check_addresses(self) -> None:
        """Note a doubt if the test could see that two pieces of data overlap under plain pytest."""
        overlapping = frozenset(overlapping_numbers(self._mutations.shared_data))
        if self.call(request_functions.has_other_overlap, overlapping) is True:
            self._log.doubt("overlap")

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a function in the student's process. Return its result, or raise its error."""
        with self._lock:
            if self._failures.process_failure:
                self._failures.halt(self._failures.process_failure)
            if self._depth > _MAX_NESTING:
                self._failures.halt(Failure("exception", "RecursionError"))
            self._log.note_call(function)

            files: FileContents = {}
            convert = self._files.convert_argument
            args = tuple(convert(argument, files) for argument in args)
            kwargs = {name: convert(argument, files) for name, argument in kwargs.items()}
            self._log.note_arguments(function, args, kwargs)
            inputs = self._log.inputs_to_record(function, args, kwargs)
            request = self._build_request(function, args, kwargs, files)
            if files:
                self._files.add(files)
                self._log.doubt("file")

            reply, tag_counts = self._run_request(request)

            self._log.note_result(function, reply.value, tag_counts)
            if inputs and reply.kind == "value":
                self._log.record_call(function, inputs, reply.value)
            self._mutations.take_snapshots()
            for entry in reply.reported:
                replay_warning_or_log(entry)
            self._files.learn(files)

            if reply.kind != "value":
                self._raise_error(reply, function)
            if self._checks_addresses and not _is_check(function):
                self._check_addresses()
            return reply.value

    def _build_request(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        files: FileContents,
    ) -> bytes:
        """Return the pickles that `ObjectServer._run_request` reads."""
        updates = self._mutations.updates()
        self._has_sent_updates |= bool(updates)
        if self._depth == 0 and not _is_check(function):
            self._mutations.prune(changed=[number for number, _contents in updates])

        preamble = Preamble(
            begins_a_test=self._is_first_request,
            seeds=self._environment.take_seeds(),
            files=files,
            environment=self._environment.variables(),
            shared_numbers=list(self._mutations.shared_data),
            may_use_unshared_data=self._mutations.may_use_unshared_data,
            is_only_run=self._mutations.is_only_run,
        )
        self._mutations.may_use_unshared_data = False

        new_data = self._mutations.find_new_data([*args, *kwargs.values(), *_items_in(updates)])
        if have_shared_memory(new_data.values(), self._mutations.shared_data.values()):
            self._log.doubt("shared")

        attributes = self._pickler.sent_objects.take_updates()
        call = (function, args, kwargs, self._environment.patches(), updates, attributes)
        return self._pickler.dumps(preamble, call, mutations=self._mutations, new_data=new_data)

    def _run_request(self, request: bytes) -> tuple[CallReply, Counter[str]]:
        """Send a request, and serve the student's uses of callbacks until the last reply comes."""
        self._depth += 1
        self._callback_data.begin_call()
        try:
            reply, tag_counts = self._exchange(ToStudent(), request)
            while reply.kind == "asks":
                result = self._serve_callback(reply.value)
                reply, tag_counts = self._exchange(ToStudent(is_callback_result=True), result)
        finally:
            self._depth -= 1
        return reply, tag_counts

    def _serve_callback(self, question: Any) -> bytes:
        """Do what the student's code asks of a callback, and return the pickles of the result."""
        mutations = self._mutations
        if mutations.is_only_run and self._callback_data.is_past_limit:
            self._log.doubt("unchecked")
        to_check = self._callback_data.numbers_to_check(
            question, mutations.shared_data, mutations.numbers_by_id
        )
        mutations.watch(to_check)
        try:
            number, action, args, keywords = question
            value = self._callbacks.use(number, action, args, dict(keywords))
            return self._pickle_result(value, None, to_check)
        except BaseException as error:  # It is raised again in the student's code.
            if self._failures.process_failure:
                raise
            return self._pickle_result(None, error, to_check)

    def _pickle_result(self, value: Any, error: BaseException | None, to_check: list[int]) -> bytes:
        """Return what `ObjectServer._take_result` reads. The value's data is shared from now on."""
        mutations = self._mutations
        to_drop = self._callback_data.numbers_to_drop(mutations.shared_data)
        updates = mutations.take_updates(to_check)
        new_data = mutations.find_new_data([value, *_items_in(updates)])

        result = (value, error, updates, self._pickler.sent_objects.take_updates(), to_drop)
        pickles = self._pickler.dumps(result, mutations=mutations, new_data=new_data)
        mutations.forget(to_drop)
        self._callback_data.add(mutations.numbers_by_id[key] for key in new_data)
        new_data.clear()  # The pickler still refers to it, so its data would seem to be held.
        return pickles

    def _exchange(self, header: ToStudent, content: bytes) -> tuple[CallReply, Counter[str]]:
        """Send one message. Return the decoded reply, and the counts of the tags in its value."""
        body, bulk = self._relay(header, content)
        self._is_first_request = False
        if isinstance(body, Failure):
            self._lose_process(body)

        try:
            reply, tag_counts = self._apply_reply(body, bulk)
        except Exception as error:  # noqa: BLE001 (it is reported as the test's failure)
            self._relay(ToStudent(ends_process=True), b"")
            self._lose_process(Failure("memory" if isinstance(error, MemoryError) else "garbled"))

        if reply.copies_may_differ:
            self._log.doubt("shared")
        if reply.has_cut_gradient:
            self._log.doubt("gradient")
        return reply, tag_counts

    def _relay(self, header: ToStudent, content: bytes) -> tuple[bytes | Failure, bytes]:
        """Have the grader pass a message on, and print what the student's code printed.

        Return the reply's body, or the reason why there is none; and the reply's bulk.
        """
        self._channel.send(Message(msgpack.encode(header), content))
        message = self._channel.receive()
        assert isinstance(message, Message)

        envelope = _envelope_decoder.decode(message.body)
        for printed in envelope.printed:
            stream = sys.stderr if printed.to_stderr else sys.stdout
            stream.write(printed.text)
        return envelope.reply, message.bulk

    def _apply_reply(self, body: bytes, bulk: bytes) -> tuple[CallReply, Counter[str]]:
        """Decode a reply, and make the changes to shared data and files that it reports."""
        reply = _reply_decoder.decode(body)
        shared_data = self._mutations.shared_data
        decoder = Decoder(
            shared_data, reply.first_object_number, bulk, self._proxies.decode_reference
        )

        # The parts are decoded in the order in which `ObjectServer` encoded them.
        reply.value = decoder.decode(reply.value)
        tag_counts = decoder.tag_counts.copy()
        changes = [(number, decoder.decode(contents)) for number, contents in reply.changed]
        checks_overlap = self._mutations.is_only_run and reply.kind != "asks"
        if not self._mutations.apply_changes(changes, checks_overlap=checks_overlap):
            self._log.doubt("overlap")
        self._pickler.sent_objects.apply(reply)
        decoder.update_views()
        self._mutations.add(decoder.decoded)
        self._mutations.forget(reply.unshared)
        if reply.kind == "asks":
            self._callback_data.add(decoder.decoded)
        for name, content in reply.files:
            self._files.write_back(name, decoder.decode(content))
        reply.reported = list(map(decoder.decode, reply.reported))

        for number in decoder.non_leaf_tensors:
            tensor = decoder.decoded[number]
            tensor.register_hook(partial(self._continue_backward, number, tensor))
        return reply, tag_counts

    def _continue_backward(self, number: int, _tensor: Any, gradient: Any) -> None:
        """Carry a test's `backward()` on into the student's graph that the tensor came from.

        The hook refers to `_tensor` so that the tensor stays shared.
        """
        self.call(request_functions.backward, number, gradient)

    def _raise_error(self, reply: CallReply, function: Callable[..., Any]) -> NoReturn:
        """Raise the error that the call raised, or halt the test if the call was halted."""
        error = reply.value
        failure = reply.failure or Failure("garbled")
        if reply.kind == "halted" or not issubclass(type(error), BaseException):
            self._failures.halt(failure)

        # From anything but `next`, it would end the test's own loop early, with nothing checked.
        is_stray_stop = isinstance(error, StopIteration) and function is not next
        if is_stray_stop and not self._allowed_operations.allows("stop"):
            self._log.is_trick = True
            error = RuntimeError("StopIteration")

        if self._mutations.is_only_run and self._callbacks.has_library_subclass:
            self._log.doubt(f"inherited {type(error).__name__}")
        self._failures.note_raised(error, failure)
        raise error

    def _lose_process(self, failure: Failure) -> NoReturn:
        """Halt the test, since the student's process is gone. The grader will restart both."""
        self._failures.process_failure = failure
        self._mutations.clear()
        self._failures.halt(failure)


def _is_check(function: Any) -> bool:
    return any(function is check for check in CHECKS)


def _items_in(updates: list[tuple[int, Any]]) -> list[Any]:
    """Return the items of the containers that have changed."""
    containers = [contents for _number, contents in updates if isinstance(contents, CONTAINERS)]
    return [item for contents in containers for item in items_of(contents)]
