"""The student's submission as the tests reach it, from another process."""

import sys
from functools import partial
from typing import Any

from grader.remote.student_process import request_functions
from grader.remote.test_process.allowed_proxy_operations import AllowedOperations
from grader.remote.test_process.arguments import ArgumentPickler
from grader.remote.test_process.callback_guard import CallbackGuard
from grader.remote.test_process.callbacks import CallbackTable
from grader.remote.test_process.connection import Connection
from grader.remote.test_process.environment import EnvironmentChanges
from grader.remote.test_process.failure_state import FailureState, Halted
from grader.remote.test_process.proxies import (
    Proxy,
    is_missing_name_placeholder,
    is_proxy,
    missing_name_placeholder,
    plain_data,
)
from grader.remote.test_process.proxy_doubts import CallLog
from grader.remote.test_process.proxy_table import ProxyTable
from grader.remote.test_process.shared_files import SharedFiles
from grader.remote.work_dir import WorkDir
from grader.runtime.channel import Channel
from grader.values import Failure


class RemoteSubmission:
    """One submission, whose names and attributes the proxies read.

    It puts together the parts that a `Connection` needs. `operations` are the allowed operations,
    or None for a right answer.
    """

    def __init__(self, channel: Channel, work_dir: WorkDir, operations: list[str] | None) -> None:
        self.work_dir = work_dir
        self._folder = str(work_dir.folder)
        # While test files load, a name that is missing costs only the tests that use it.
        self.is_collecting = False
        self.failures = FailureState()
        self.log = CallLog(measures_results=operations is None)
        note_refusal = partial(self.log.doubt, "refusal")
        self.allowed_operations = AllowedOperations(operations, self._folder, note_refusal)
        self._environment = EnvironmentChanges(self._folder)
        self._files = SharedFiles(work_dir, self.allowed_operations)

        guard = CallbackGuard(work_dir, self.allowed_operations.allows, note_refusal)
        callbacks = CallbackTable(work_dir.has_module, guard, self.log)
        proxies = ProxyTable(self, callbacks, self._files, self.log)
        self._connection = Connection(
            channel,
            allowed_operations=self.allowed_operations,
            callbacks=callbacks,
            environment=self._environment,
            failures=self.failures,
            files=self._files,
            log=self.log,
            pickler=ArgumentPickler(work_dir.has_module, proxies, callbacks, self.log),
            proxies=proxies,
        )
        # Calls a function in the student's process.
        self.call = self._connection.call
        self.check_missed_changes = self._connection.check_missed_changes
        # See `RunTest.is_only_run`.
        self.is_only_run = False
        # Whether the test's code asks where its data lies in memory.
        self.inspects_memory = False
        self.begin_test()

    def begin_test(self) -> None:
        """Reset all that lasts for only one test."""
        self.failures.begin_test()
        self._files.begin_test()
        self._environment.reseed()
        self._connection.begin_test(
            is_only_run=self.is_only_run, inspects_memory=self.inspects_memory
        )
        self.log.begin_test()

    def owns(self, obj: object) -> bool:
        """Return whether the object stands for something of the student's, and so is no test."""
        return is_proxy(obj) or is_missing_name_placeholder(obj)

    def explain(self, error: BaseException) -> Failure:
        """Return what an error that ended a test means for the student."""
        return self.failures.explain(error)

    def read_attribute(self, owner: Proxy | None, name: str) -> Any:
        """Return an attribute of a student's object, or of the module if `owner` is None.

        A proxy's `__getattr__` must call this directly, because it looks at that method's caller.
        """
        operation = f"import {name}" if owner is None else f".{name}"
        is_by_a_test = sys._getframe(2).f_code.co_filename.startswith(self._folder)
        if not self.allowed_operations.would_allow(operation):
            return self._read_refused_attribute(owner, name, is_by_a_test=is_by_a_test)

        if is_by_a_test:
            # It is learned even if there is no such attribute: the test may be asking just that.
            self.allowed_operations.learn(operation)
        value = self._look_up(name) if owner is None else self.call(getattr, owner, name)
        self.allowed_operations.learn(operation)
        return value

    def _read_refused_attribute(self, owner: Proxy | None, name: str, *, is_by_a_test: bool) -> Any:
        """Read the attribute from a copy of the object's plain data, or raise AttributeError."""
        is_public = not name.startswith(("_", "pytest"))
        if is_by_a_test or is_public:  # pytest itself looks for marks on every object.
            self.log.doubt("refusal")

        if owner is not None and is_public:
            data = plain_data(owner)
            if data:
                return getattr(data[0], name)
        raise AttributeError(
            f"the test expects a value with `.{name}`, but got a {type(owner).__name__}"
        )

    def _look_up(self, name: str) -> Any:
        """Return the value of a name in the student's module."""
        try:
            value = self.call(request_functions.look_up, name)
        except (Exception, Halted) as error:
            failure = self.failures.latest_failure()
            self.allowed_operations.learn(f"lacks {name}")
            right_answer_lacks_it = self.allowed_operations.would_allow(f"lacks {name}")
            if self.is_collecting and not right_answer_lacks_it:
                # Put the failure off until a test uses the name.
                self.failures.halt_failure = None
                return missing_name_placeholder(lambda: self.failures.halt(failure))

            if isinstance(error, Halted) or failure.cause != "missing":
                raise
            missing = AttributeError(name)
            self.failures.note_raised(missing, failure)
            raise missing from None

        if name.isidentifier():  # Only the main module's calls can be made again.
            self.log.note_function(name, value)
        return value
