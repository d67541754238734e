"""Run the course's own code, and cache each result under a hash of all that it depends on."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from grader.course.engine_fingerprint import installation_fingerprint
from grader.digests import digest
from grader.files import cache_folder, write_atomic
from grader.logs import get_logger
from grader.remote.hosts import ProxyHost
from grader.runtime.protocol import Limits, Setup, Step
from grader.sandbox.guess_preloads import libraries_to_preload
from grader.sandbox.launcher import Sandbox
from grader.sandbox.session import Session
from grader.values import Failure, Value

logger = get_logger(__name__)

T = TypeVar("T")
_one_step_decoder = msgspec.msgpack.Decoder(list[Value])
_many_steps_decoder = msgspec.msgpack.Decoder(list[list[Value]])
# A test process is restarted after this many uses, since the kernel's time limit counts them all.
_MAX_USES_OF_TEST_PROCESS = 200


class ReferenceRunner:
    """Runs a course's solutions. They are trusted, so they all share one unconfined process.

    `test_sandbox` confines a case's own code, just as when a student is graded. `cache_salt` stands
    for whatever else the outputs depend on.
    """

    def __init__(self, test_sandbox: Sandbox, cache_salt: str) -> None:
        self._sandbox = Sandbox("off", (), test_sandbox.linked)
        self._test_sandbox = test_sandbox
        self._cache_salt = cache_salt
        self._session: Session | None = None
        self._modules: tuple[str, ...] = ()
        self._proxy_hosts: dict[tuple[tuple[str, ...], Limits], ProxyHost] = {}
        self._proxy_uses = 0

    def warm(self) -> None:
        """Start the fork server before it is needed."""
        self._sandbox.start_host(())

    def run(self, setup: Setup, step: Step) -> list[Value]:
        """Return a step's values on a new import of the code, from the cache if they are there."""

        def compute() -> list[Value]:
            return self.load(setup).ask(step)

        return self.cached(
            _one_step_decoder, [setup, step], compute, is_worth_keeping=are_repeatable
        )

    def run_in_order(self, setup: Setup, steps: list[Step]) -> list[list[Value]]:
        """Return what `run_in_order_uncached` does, from the cache if it is there."""
        return self.cached(
            _many_steps_decoder,
            [setup, steps],
            partial(self.run_in_order_uncached, setup, steps),
            is_worth_keeping=lambda results: all(map(are_repeatable, results)),
        )

    def run_in_order_uncached(self, setup: Setup, steps: list[Step]) -> list[list[Value]]:
        """Return each step's values on one import of the code, which is how a submission runs."""
        session = self.load(setup)
        results = []
        for step in steps:
            session.renew_time()
            results.append(session.ask(step))
        return results

    def cached(
        self,
        decoder: msgspec.msgpack.Decoder[T],
        key_parts: list[object],
        compute: Callable[[], T],
        *,
        is_worth_keeping: Callable[[T], bool],
    ) -> T:
        """Return the result that is cached on disk under `key_parts`, or else compute it."""
        key = digest(
            installation_fingerprint(), self._cache_salt, msgspec.msgpack.encode(key_parts)
        )
        path = cache_folder() / "outputs" / key
        encoded = _read_cache_file(path)
        if encoded is not None:
            return decoder.decode(encoded)

        result = compute()
        if is_worth_keeping(result):
            _write_cache_file(path, msgspec.msgpack.encode(result))
        return result

    def load(self, setup: Setup, *, may_reuse_import: bool = False) -> Session:
        """Return a session that holds this setup's code.

        With `may_reuse_import`, the session may have imported the code and run other steps already.
        """
        if may_reuse_import and self._session and self._session.setup is setup:
            self._session.renew_time()
            return self._session

        modules = libraries_to_preload(setup.sources[0].text)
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
        is_time_to_restart = self._proxy_uses % _MAX_USES_OF_TEST_PROCESS == 0
        for host_key, host in self._proxy_hosts.items():
            if host_key != key or is_time_to_restart:
                host.close()

        if key not in self._proxy_hosts:
            self._proxy_hosts[key] = ProxyHost(self._test_sandbox, modules, limits)
        return self._proxy_hosts[key]

    def close(self) -> None:
        """Stop every process. They start again if they are needed."""
        self._close_session()
        self._sandbox.close()
        while self._proxy_hosts:
            _key, host = self._proxy_hosts.popitem()
            host.close()
        self._test_sandbox.close()

    def _close_session(self) -> None:
        if self._session:
            self._session.close()
        self._session = None


def are_repeatable(values: list[Value]) -> bool:
    """Say whether there is no failure that the machine, or a missing package, may have caused."""
    failures = [value for value in values if isinstance(value, Failure)]
    return all(failure.cause in ("count", "exception") for failure in failures)


def _read_cache_file(path: Path) -> bytes | None:
    """Return what `_write_cache_file` stored, or None if the file is missing or damaged."""
    try:
        checksum, _newline, content = path.read_bytes().partition(b"\n")
    except FileNotFoundError:
        logger.debug("Not in the cache: %s", path)
        return None
    except OSError as error:
        logger.warning("A cached result could not be read: %s", error)
        return None

    # Without this check, one flipped bit would fail every right answer.
    if checksum != digest(content).encode():
        logger.warning("A cached result is damaged, and is ignored: %s", path)
        return None
    return content


def _write_cache_file(path: Path, content: bytes) -> None:
    """Store the content, after a line that holds its checksum."""
    try:
        write_atomic(path, digest(content).encode() + b"\n" + content, private=True)
    except OSError as error:  # Without a cache, grading is slower but still right.
        logger.warning("A result could not be cached: %s", error)
