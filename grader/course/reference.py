"""Run the course's own code, and keep what it returns by a hash of all that it depends on."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

from grader.course.engine import engine_fingerprint
from grader.files import cache_folder, digest, write_whole
from grader.proctor.client import Proctor
from grader.proctor.messages import Done, Task
from grader.sandbox.launch import Linked, Sandbox, preloads
from grader.sandbox.protocol import Setup, Step
from grader.sandbox.session import Session
from grader.values import Failure, Value

T = TypeVar("T")
_values, _done = msgspec.msgpack.Decoder(list[Value]), msgspec.msgpack.Decoder(Done)


class ReferenceRunner:
    """The course's code is trusted, so all of it shares one plain process.

    `salt` stands for whatever else its outputs depend on.
    """

    def __init__(self, linked: Linked, salt: str) -> None:
        self._sandbox, self._salt = Sandbox("off", (), linked), salt
        self._session: Session | None = None
        self._modules: tuple[str, ...] = ()
        self.proctor = Proctor(linked)

    def warm(self) -> None:
        self._sandbox.warm(())

    def run(self, setup: Setup, step: Step) -> list[Value]:
        return self._kept(_values, [setup, step], lambda: self._load(setup).ask(step), _repeatable)

    def learn(self, setup: Setup, task: Task, files: dict[str, bytes]) -> Done:
        def is_sound(done: Done) -> bool:
            failures = [trial.failure for trial in done.trials if trial.failure]
            return _repeatable(done.values) and all(f.cause == "skipped" for f in failures)

        def run() -> Done:
            self.proctor.warm()
            return self.proctor.run(task, files, self._load(setup))

        return self._kept(_done, [setup, task], run, is_sound)

    def _kept(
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
                write_whole(path, digest(kept).encode() + b"\n" + kept)
        return answer

    def _load(self, setup: Setup) -> Session:
        modules = preloads(setup.sources[0].text)
        if self._session and set(modules) <= set(self._modules):
            self._session.load(setup)
        else:
            self._close_session()
            self._modules = tuple(sorted({*modules, *self._modules}))
            self._session = Session(self._sandbox, self._modules, setup)
        return self._session

    def close(self) -> None:
        self._close_session()
        self._sandbox.close()
        self.proctor.close()

    def _close_session(self) -> None:
        if self._session:
            self._session.close()
        self._session = None


def _repeatable(values: list[Value]) -> bool:
    """False for what the machine, or a package not yet installed, may have caused."""
    return all(not isinstance(v, Failure) or v.cause in ("count", "exception") for v in values)
