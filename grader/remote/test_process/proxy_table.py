"""Keep one proxy, or one rebuilt error, for each object that stays in the student's process."""

from typing import Any

from grader.remote.student_process.encoding import Encoded
from grader.remote.test_process.callbacks import CallbackTable
from grader.remote.test_process.decoding import Decoder
from grader.remote.test_process.proxies import (
    Remote,
    copy_named_tuple,
    is_missing_name_placeholder,
    new_proxy,
)
from grader.remote.test_process.proxy_doubts import CallLog
from grader.remote.test_process.rebuilt_errors import (
    COPIED_CLASS_MODULE,
    rebuild_error,
    rebuild_error_type,
)
from grader.remote.test_process.shared_files import SharedFiles


class ProxyTable:
    """The proxies and rebuilt errors of one submission, by the numbers that its process gave."""

    def __init__(
        self, submission: Remote, callbacks: CallbackTable, files: SharedFiles, log: CallLog
    ) -> None:
        self._submission = submission
        self._callbacks = callbacks
        self._files = files
        self._log = log
        self._by_number: dict[int, Any] = {}
        self._numbers_by_id: dict[int, int] = {}
        # These are kept only so that Python does not reuse their ids.
        self._named_tuples: list[tuple[Any, ...]] = []

    def number_of(self, obj: Any) -> int | None:
        """Return the number of the student's object that this stands for, if it stands for one."""
        if is_missing_name_placeholder(obj):
            obj()  # The test is using a name that the student's file lacks. This halts the test.
        return self._numbers_by_id.get(id(obj))

    def decode_reference(self, encoded: Encoded, decoder: Decoder) -> Any:
        """Return what the test gets for an object that was not sent as a copy."""
        match encoded:
            case ["lent", int(number)]:
                return self._callbacks.objects[number]

            case ["handle", int(number), str(class_name), list(methods), str(path)]:
                local_path = self._files.local_path(path) if path else None
                if local_path:
                    return local_path
                proxy = new_proxy(self._submission, number, class_name, tuple(methods))
                return self._register(number, proxy)

            case ["error-type", int(number), str(module_name), str(class_name), bases]:
                cls = rebuild_error_type(module_name, class_name, decoder.decode(bases))
                if cls.__module__ != COPIED_CLASS_MODULE:
                    return cls
                return self._register(number, cls)

            case ["record", reference, list(fields), list(items)]:
                proxy = decoder.decode(reference)
                named_tuple = copy_named_tuple(proxy, fields, list(map(decoder.decode, items)))
                self._named_tuples.append(named_tuple)
                self._numbers_by_id[id(named_tuple)] = proxy._remote_number
                return named_tuple

            case ["error", int(number), *parts]:
                error = rebuild_error(*map(decoder.decode, parts))
                if type(error).__module__ == COPIED_CLASS_MODULE:
                    self._log.doubt("copy")
                return self._register(number, error)
        raise ValueError("no such thing")

    def _register(self, number: int, new: Any) -> Any:
        """Return the object that has this number already, or else give the number to `new`."""
        obj = self._by_number.setdefault(number, new)
        self._numbers_by_id[id(obj)] = number
        return obj
