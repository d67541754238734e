"""An Executor whose calls are made by a Dask cluster's workers."""

import io
import logging
import os
import pickle
import threading
import time
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

import distributed

from grader.api import Grader
from grader.course.requirements import REQUIREMENTS
from grader.errors import GraderError, UserFacingError
from grader.files import files_in
from grader.i18n import Phrase, phrase
from grader.jobs import dask_worker
from grader.sandbox.launcher import Confinement

_Answered = TypeVar("_Answered")
_CONNECT_SECONDS, _NO_WORKER_SECONDS = 10, 60


class Cluster(Executor):
    """`size` is how many calls it can make at once. `tell` hears of each worker that is refused."""

    def __init__(
        self, address: str, grader: Grader, confinement: Confinement, tell: Callable[[Phrase], None]
    ) -> None:
        self._address, self._tell = address, tell
        self._name = f"level-grader-{os.urandom(8).hex()}"
        self._told: set[str] = set()
        self._running: dict[Future[Any], distributed.Future[bytes]] = {}
        self._finished = SimpleQueue[tuple[Future[Any], Any]]()
        self._closed = threading.Event()
        for name in ("distributed", "distributed.client"):  # We say what matters, in a line.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module="distributed")
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, name=self._name, set_as_default=False
            )
        except Exception as error:
            cause = str(error.__cause__ or "") or str(error)
            raise GraderError(
                phrase(
                    "No Dask scheduler answers at {address}. Give its address as "
                    "tcp://HOST:8786 or tls://HOST:8786. ({cause})",
                    address=address,
                    cause=cause,
                )
            ) from None
        try:
            self.size = self._send_course(grader, confinement)
        except BaseException as error:
            self.shutdown()
            raise self._explained(error) from None
        for duty in (self._watch, self._collect):
            threading.Thread(target=duty, daemon=True).start()

    def _send_course(self, grader: Grader, confinement: Confinement) -> int:
        try:
            self._client.wait_for_workers(1, _NO_WORKER_SECONDS)
        except TimeoutError:
            raise GraderError(
                phrase(
                    "The cluster has no worker that can grade. Start one, then run the "
                    "same command."
                )
            ) from None
        listed = grader.course.root / REQUIREMENTS
        ours = dask_worker.engine(), listed.read_bytes() if listed.exists() else b""
        found = self._client.run(dask_worker.libraries, *ours, on_error="return")
        self._refuse(found)
        votes = Counter(answer for answer in found.values() if isinstance(answer, str))
        if not votes:
            raise GraderError(
                phrase(
                    "The cluster has no worker that can grade. Start one, then run the "
                    "same command."
                )
            )
        if any(not isinstance(answer, str | UserFacingError) for answer in found.values()):
            raise GraderError(
                phrase(
                    "Every worker needs this version of level-grader. Install it on "
                    "those named above, or stop them."
                )
            )
        own = dask_worker.libraries(*ours)
        standard = max(votes, key=lambda versions: (votes[versions], versions == own, versions))
        self._client.register_plugin(dask_worker.CleanupPlugin(self._name))
        self._client.register_plugin(
            dask_worker.CoursePlugin(self._name, _zipped(grader), confinement, (*ours, standard))
        )
        if not (size := self._fit_threads()):
            raise GraderError(
                phrase(
                    "The cluster has no worker that can grade. Start one, then run the "
                    "same command."
                )
            )
        return size

    def _workers(self) -> dict[str, Any]:
        return dict(self._client.scheduler_info(n_workers=-1)["workers"])

    def _fit_threads(self) -> int:
        """Those that are unfit are named on the way."""
        workers = self._workers()
        fit = {at: one for at, one in workers.items() if self._name in one["resources"]}
        if others := list(workers.keys() - fit.keys() - self._told):
            ask = partial(self._client.run, dask_worker.refusal, self._name)
            self._refuse(ask(workers=others, on_error="ignore"))
        return sum(one["nthreads"] for one in fit.values())

    def _refuse(self, answers: dict[str, Any]) -> None:
        workers = self._workers()
        for at, error in answers.items():
            if isinstance(error, BaseException) and at not in self._told:
                self._told.add(at)
                cause = error.reason if isinstance(error, UserFacingError) else repr(error)
                name = str(workers.get(at, {}).get("name", at))
                self._tell(phrase("Worker {worker} is refused: {cause}", worker=name, cause=cause))

    def _watch(self) -> None:
        """Dask would wait for ever for a worker to come back."""
        last_seen = time.monotonic()
        while not self._closed.wait(2):
            with suppress(Exception):
                if self._client.status == "running" and self._fit_threads():
                    last_seen = time.monotonic()
            if time.monotonic() - last_seen > _NO_WORKER_SECONDS:
                for ticket in list(self._running):
                    self._fail(
                        ticket,
                        GraderError(
                            phrase(
                                "The cluster has no worker that can grade. Start one, then run the "
                                "same command."
                            )
                        ),
                    )

    def submit(
        self, fn: Callable[..., _Answered], /, *args: Any, **kwargs: Any
    ) -> Future[_Answered]:
        dask_worker.Packer(call := io.BytesIO()).dump((fn, args, kwargs))
        ticket = Future[_Answered]()
        try:
            self._running[ticket] = task = self._client.submit(
                dask_worker.carry_out,
                self._name,
                call.getvalue(),
                pure=False,
                resources={self._name: 1},
            )
            task.add_done_callback(lambda done: self._finished.put((ticket, done)))
        except Exception as error:
            self._fail(ticket, error)
        return ticket

    def _collect(self) -> None:
        """Not in Dask's callback thread: Python waits for that at exit, and a fetch may not end."""
        while not self._closed.is_set():
            ticket, task = self._finished.get()
            try:
                ticket.set_result(pickle.loads(task.result()))
            except Exception as error:
                self._fail(ticket, error)
            self._running.pop(ticket, None)

    def _fail(self, ticket: Future[Any], error: Exception) -> None:
        self._running.pop(ticket, None)
        with suppress(InvalidStateError):
            if self._closed.is_set():
                ticket.cancel()
            else:
                ticket.set_exception(self._explained(error))

    def _explained(self, error: BaseException) -> BaseException:
        if isinstance(error, UserFacingError | KeyboardInterrupt):
            return error
        return GraderError(
            phrase(
                "The cluster at {address} stopped working ({cause}). What was graded "
                "is kept: run the same command to carry on.",
                address=self._address,
                cause=type(error).__name__,
            )
        )

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Calls that are under way are always cut short."""
        self._closed.set()
        with suppress(Exception):
            self._client.close(timeout=2)


def _zipped(grader: Grader) -> bytes:
    """Only the parts of a course: its folder may hold a class's results too."""
    root = grader.course.root
    parts = [files_in(root / name) for name in ("levels", "reference", "data", "templates")]
    with zipfile.ZipFile(packed := io.BytesIO(), "w", strict_timestamps=False) as archive:
        for path in sum(parts, list(root.glob(REQUIREMENTS))):
            archive.write(path, f"course/{path.relative_to(root).as_posix()}")
        for name, path in grader.files.replaced.items():
            archive.write(path, f"replacements/{name}")
    return packed.getvalue()
