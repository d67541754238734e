"""Run the course's own code, and keep what it returns by a hash of all that it depends on."""

import sys
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec

from grader.files import cache_folder, digest, files_in, fingerprint_of, write_whole
from grader.sandbox.launch import Sandbox, preloads
from grader.sandbox.protocol import Setup, Step
from grader.sandbox.session import Session
from grader.values import Failure, Value

_values = msgspec.msgpack.Decoder(list[Value])


@cache
def engine_fingerprint() -> str:
    """Changes with the grader's code, Python, and the libraries that compute."""
    home = Path(__file__).parents[1]
    code = [path for path in files_in(home) if path.suffix == ".py"]
    # An installed copy holds the bundled course, which has fingerprints of its own.
    code = [path for path in code if path.parts[len(home.parts)] not in ("levels", "reference")]
    specs = filter(None, map(find_spec, ("numpy", "pandas", "matplotlib")))
    installed = [str(Path(spec.origin or "").stat().st_mtime_ns) for spec in specs]
    return digest(sys.version, *installed, fingerprint_of(code))


class ReferenceRunner:
    """The course's code is trusted, so all of it shares one plain process."""

    def __init__(self) -> None:
        self._sandbox = Sandbox("off")
        self._session: Session | None = None
        self._modules: tuple[str, ...] = ()

    def run(self, setup: Setup, step: Step) -> list[Value]:
        encoded = map(msgspec.msgpack.encode, (setup, step))
        path = cache_folder() / "outputs" / digest(engine_fingerprint(), *encoded)
        with suppress(OSError):
            check, _newline, kept = path.read_bytes().partition(b"\n")
            if check == digest(kept).encode():  # One flipped bit would fail every right answer.
                return _values.decode(kept)
        session = self._load(setup)
        values = session.ask(step)
        if all(_repeatable(value) for value in values):
            with suppress(OSError):  # Without a cache we are slower, and still right.
                kept = msgspec.msgpack.encode(values)
                write_whole(path, digest(kept).encode() + b"\n" + kept)
        return values

    def _load(self, setup: Setup) -> Session:
        modules = preloads(setup.sources[0].text)
        if self._session and set(modules) <= set(self._modules):
            self._session.load(setup)
        else:
            self.close()
            self._modules = tuple(sorted({*modules, *self._modules}))
            self._session = Session(self._sandbox, self._modules, setup)
        return self._session

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None
        self._sandbox.close()


def _repeatable(value: Value) -> bool:
    """False for what the machine, or a package not yet installed, may have caused."""
    return not isinstance(value, Failure) or value.cause in ("count", "exception")
