"""Run the course's own code, and keep what it returns by a hash of all that it depends on."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

import msgspec

from grader.course.engine_fingerprint import engine_fingerprint
from grader.files import cache_folder, digest, write_atomic
from grader.remote.hosts import ProxyHost
from grader.runtime.protocol import Limits, Setup, Step
from grader.sandbox.launcher import Sandbox, preloads
from grader.sandbox.session import Session
from grader.values import Failure, Value

T = TypeVar("T")
_values = msgspec.msgpack.Decoder(list[Value])
_many_values = msgspec.msgpack.Decoder(list[list[Value]])
# The kernel's limit on a process's time counts all that it has run.
_USES_OF_A_TEST_PROCESS = 200


class ReferenceRunner:
    """The course's code is trusted, so all of it shares one plain process.

    `test_sandbox` confines a case's own code, as it will be for a student. `salt` stands for
    whatever else the outputs depend on.
    """

    def __init__(self, test_sandbox: Sandbox, salt: str) -> None:
        self._sandbox = Sandbox("off", (), test_sandbox.linked)
        self._test_sandbox = test_sandbox
        self._salt = salt
        self._session: Session | None = None
        self._modules: tuple[str, ...] = ()
        self._proxy_hosts: dict[tuple[tuple[str, ...], Limits], ProxyHost] = {}
        self._proxy_uses = 0

    def warm(self) -> None:
        self._sandbox.warm(())

    def run(self, setup: Setup, step: Step) -> list[Value]:
        return self.cached(_values, [setup, step], lambda: self.load(setup).ask(step), repeatable)

    def run_in_turn(self, setup: Setup, steps: list[Step]) -> list[list[Value]]:
        run = partial(self.ask_in_turn, setup, steps)
        return self.cached(_many_values, [setup, steps], run, lambda a: all(map(repeatable, a)))

    def ask_in_turn(self, setup: Setup, steps: list[Step]) -> list[list[Value]]:
        """Ask the steps of one import of the code, as a student's is asked."""
        session = self.load(setup)
        answers = []
        for step in steps:
            session.renew_time()
            answers.append(session.ask(step))
        return answers

    def cached(
        self,
        decoder: msgspec.msgpack.Decoder[T],
        question: list[object],
        run: Callable[[], T],
        is_worth_keeping: Callable[[T], bool],
    ) -> T:
        key = digest(engine_fingerprint(), self._salt, msgspec.msgpack.encode(question))
        path = cache_folder() / "outputs" / key
        with suppress(OSError):
            check, _newline, kept = path.read_bytes().partition(b"\n")
            if check == digest(kept).encode():  # One flipped bit would fail every right answer.
                return decoder.decode(kept)
        if is_worth_keeping(answer := run()):
            with suppress(OSError):  # Without a cache we are slower, and still right.
                kept = msgspec.msgpack.encode(answer)
                write_atomic(path, digest(kept).encode() + b"\n" + kept, private=True)
        return answer

    def load(self, setup: Setup, keeps_state: bool = False) -> Session:
        """Return a session on this code. With `keeps_state`, it may have been imported already."""
        if keeps_state and self._session and self._session.setup is setup:
            self._session.renew_time()
            return self._session
        modules = preloads(setup.sources[0].text)
        if self._session and set(modules) <= set(self._modules):
            self._session.load(setup)
        else:
            self._close_session()
            self._modules = tuple(sorted({*modules, *self._modules}))
            self._session = Session(self._sandbox, self._modules, setup)
        return self._session

    def proxy_host(self, modules: tuple[str, ...], limits: Limits) -> ProxyHost:
        """Return a test process for a case's own code, kept from one case to the next."""
        key = (modules, limits)
        self._proxy_uses += 1
        for other, host in self._proxy_hosts.items():
            if other != key or self._proxy_uses % _USES_OF_A_TEST_PROCESS == 0:
                host.close()
        if key not in self._proxy_hosts:
            self._proxy_hosts[key] = ProxyHost(self._test_sandbox, modules, limits)
        return self._proxy_hosts[key]

    def close(self) -> None:
        self._close_session()
        self._sandbox.close()
        while self._proxy_hosts:
            self._proxy_hosts.popitem()[1].close()
        self._test_sandbox.close()

    def _close_session(self) -> None:
        if self._session:
            self._session.close()
        self._session = None


def repeatable(values: list[Value]) -> bool:
    """False for what the machine, or a package not yet installed, may have caused."""
    return all(not isinstance(v, Failure) or v.cause in ("count", "exception") for v in values)
