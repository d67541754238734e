"""Decide what a test may do to the student's objects: only what it did to a right answer's.

Each operation is a string. The strings are stored in released courses, so their form must stay:

    import NAME                   read a name of the module
    .NAME                         read an attribute of an object
    lacks NAME                    look for a name that a right answer does not have
    * NAME                        get a name by `from module import *`
    NAME is ORIGIN                take a name in case code from a library, and not from the student
    OPERATOR FUNCTION FILE:LINE   use an operator on a proxy and a value of the test's
    file NAME                     pass a file to the student's process
    read NAME, write NAME         read a private file, or write a file, during a callback
    stop                          get a StopIteration from something other than `next`
    equals all                    be given an object that equals everything
"""

import sys
from collections.abc import Callable


class AllowedOperations:
    """The operations that the tests in `folder` may do. `on_refusal` is called for any other.

    If `operations` is None, the answer is a right one. Then all are allowed, and they are learned.
    """

    def __init__(
        self, operations: list[str] | None, folder: str, on_refusal: Callable[[], None]
    ) -> None:
        self.is_learning = operations is None
        self._operations = set(operations or ())
        self._folder = folder
        self._on_refusal = on_refusal

    def would_allow(self, operation: str) -> bool:
        """Return whether the operation is allowed, without learning it or noting a refusal."""
        return self.is_learning or operation in self._operations

    def has(self, operation: str) -> bool:
        """Return whether an operation has been learned."""
        return operation in self._operations

    def allows(self, operation: str) -> bool:
        """Return whether the operation is allowed. Learn it, or note a refusal, as needed."""
        self.learn(operation)
        if operation in self._operations:
            return True
        self._on_refusal()
        return False

    def allows_here(self, operator_name: str) -> bool:
        """Return whether an operator is allowed in the function, and at the test's line, using it.

        A proxy's special method must call this directly. The function that uses the operator may
        be a library's or the grader's own. Its name is part of the operation in either case.
        """
        frame = sys._getframe(2)  # Frame 1 is the special method.
        function_name = frame.f_code.co_name

        while frame.f_back and not frame.f_code.co_filename.startswith(self._folder):
            frame = frame.f_back
        file = frame.f_code.co_filename.removeprefix(self._folder)[1:]  # Without the slash.
        return self.allows(f"{operator_name} {function_name} {file}:{frame.f_lineno}")

    def learn(self, operation: str) -> None:
        """Allow the operation from now on, if the answer is a right one."""
        if self.is_learning:
            self._operations.add(operation)

    def learned(self) -> list[str]:
        """Return the operations that have been learned. A student's answer gives none."""
        return sorted(self._operations) if self.is_learning else []

    def endings_after(self, prefix: str) -> list[str]:
        """Return the rest of each operation that starts with the prefix, in no set order."""
        return [one.removeprefix(prefix) for one in self._operations if one.startswith(prefix)]
