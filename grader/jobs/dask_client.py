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
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any, TypeVar

import distributed

from grader.api import Grader
from grader.course.requirements import REQUIREMENTS_FILE
from grader.course.snapshot import course_files
from grader.errors import GraderError, UserFacingError
from grader.i18n import Phrase, phrase
from grader.jobs import dask_worker
from grader.jobs.dask_status import ClusterStatus, ClusterWorker
from grader.jobs.pool import CallStopped, StoppableExecutor
from grader.logs import RepeatedTaskLog, get_logger, log_worker_records
from grader.sandbox.launcher import Confinement

logger = get_logger(__name__)

_Output = TypeVar("_Output")
_CONNECT_SECONDS = 10
_CLOSE_SECONDS = 2
_CHECK_WORKERS_SECONDS = 2
# Waiting calls fail when the cluster has had no usable worker for this long.
_NO_WORKER_SECONDS = 60


class Cluster(StoppableExecutor):
    """A connection to a Dask cluster whose workers have been sent the course.

    `size` is how many calls it can make at a time. `warn` is told of each worker that is refused,
    is lost or joins. A further connection to the same cluster is given the `status` of the first,
    so that nothing is announced twice.
    """

    def __init__(
        self,
        address: str,
        grader: Grader,
        confinement: Confinement,
        warn: Callable[[Phrase], None],
        status: ClusterStatus | None = None,
    ) -> None:
        self._address = address
        self.status = status or ClusterStatus(warn)
        self._is_first = status is None
        # This names our client, our plugins and the resource that our jobs ask for.
        self._name = f"level-grader-{os.urandom(8).hex()}"
        self._refused_addresses: set[str] = set()
        self._running: dict[Future[Any], distributed.Future[bytes]] = {}
        # None ends the thread that reads this.
        self._finished = SimpleQueue[tuple[Future[Any], Any] | None]()
        self._closed = threading.Event()
        self._check_lock = threading.Lock()

        _silence_dask()
        self._client = _connect(address, self._name)
        try:
            self._scheduler_id = self._scheduler_info()["id"]
            self.size = self._send_course(grader, confinement)
        except BaseException as error:  # noqa: BLE001 (It is raised again in other words.)
            self._disconnect()
            raise self._user_facing(error) from None

        # The context has the language of the announcements.
        threading.Thread(target=copy_context().run, args=[self._watch_workers], daemon=True).start()
        threading.Thread(target=self._collect_results, daemon=True).start()

    def _send_course(self, grader: Grader, confinement: Confinement) -> int:
        """Install the course on the workers, and return how many threads can grade."""
        try:
            self._client.wait_for_workers(1, _NO_WORKER_SECONDS)
        except TimeoutError:
            raise no_worker_error() from None

        required = self._choose_software(grader)
        self._client.register_plugin(dask_worker.CleanupPlugin(self._name))
        self._client.register_plugin(
            dask_worker.CoursePlugin(self._name, _zip_course(grader), confinement, required)
        )

        size = self._check_workers()
        if not size:
            raise no_worker_error()
        return size

    def _choose_software(self, grader: Grader) -> dask_worker.RequiredSoftware:
        """Require the library versions that most workers have. In a tie, this machine's win."""
        path = grader.course.root / REQUIREMENTS_FILE
        engine_digest = dask_worker.engine_digest()
        requirements = path.read_bytes() if path.exists() else b""
        replies = self._client.run(
            dask_worker.library_versions, engine_digest, requirements, on_error="return"
        )
        self._report_refusals(replies)

        votes = Counter(reply for reply in replies.values() if isinstance(reply, str))
        if not votes:
            raise no_worker_error()
        if any(not isinstance(reply, str | UserFacingError) for reply in replies.values()):
            raise GraderError(
                phrase(
                    "Every worker needs this version of level-grader. Install it on "
                    "those named above, or stop them."
                )
            )

        own = dask_worker.library_versions(engine_digest, requirements)
        chosen = max(votes, key=lambda versions: (votes[versions], versions == own, versions))
        return dask_worker.RequiredSoftware(
            engine_digest=engine_digest, requirements=requirements, versions=chosen
        )

    def _scheduler_info(self) -> dict[str, Any]:
        """Return the scheduler's "id", and its "workers" by their addresses.

        `Client.scheduler_info` would hide a failure, by returning an earlier reply.
        """
        client = self._client
        return dict(
            client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=_CONNECT_SECONDS)
        )

    def _check_workers(self) -> int:
        """Return how many threads can grade, and announce what has changed."""
        with self._check_lock:
            is_running = self._client.status == "running"
            info = self._scheduler_info() if is_running else None
            if self._closed.is_set():
                return 0
            # A scheduler that has been started again does not have the course.
            if self._client.status == "closed" or (info and info["id"] != self._scheduler_id):
                if self._is_first:
                    self.status.lose_scheduler()
                return 0
            if not info:
                return 0  # Dask is trying to connect again.

            usable = []
            unusable = []
            for address, worker in info["workers"].items():
                if self._name in worker["resources"]:
                    name = str(worker["name"])
                    usable.append(ClusterWorker(address, name, worker["host"], worker["nthreads"]))
                elif address not in self._refused_addresses:
                    unusable.append(address)
            if self._is_first:
                self.status.update(usable)

        if unusable:
            refusals = self._client.run(
                dask_worker.get_refusal, self._name, workers=unusable, on_error="ignore"
            )
            self._report_refusals(refusals)
        return sum(worker.threads for worker in usable)

    def _report_refusals(self, replies: dict[str, Any]) -> None:
        """Announce each worker whose reply is an error. `replies` is by address."""
        workers = self._scheduler_info()["workers"]
        for address, reply in replies.items():
            if isinstance(reply, BaseException) and address not in self._refused_addresses:
                self._refused_addresses.add(address)
                name = str(workers.get(address, {}).get("name", address))
                self.status.refuse(address, name, reply)

    def _watch_workers(self) -> None:
        """Check the workers until the end, and fail the waiting calls when no worker is left.

        Dask would wait for ever for a worker.
        """
        task_log = RepeatedTaskLog(logger, "Checking the cluster's workers")
        last_seen = time.monotonic()
        while not self._closed.wait(_CHECK_WORKERS_SECONDS):
            try:
                if self._check_workers():
                    last_seen = time.monotonic()
                    task_log.succeeded()
            except Exception as error:  # noqa: BLE001 (It is logged, and tried again.)
                if not self._closed.is_set():
                    task_log.failed(error)

            if time.monotonic() - last_seen > _NO_WORKER_SECONDS:
                for future in list(self._running):
                    self._fail(future, no_worker_error())

    @property
    def is_idle(self) -> bool:
        """Whether no call is waiting or under way."""
        return not self._running

    def submit(self, fn: Callable[..., _Output], /, *args: Any, **kwargs: Any) -> Future[_Output]:
        """Have a worker make the call. The function and its arguments must be picklable."""
        call = io.BytesIO()
        dask_worker.CallPickler(call).dump((fn, args, kwargs))

        future = Future[_Output]()
        call_id = f"call-{os.urandom(16).hex()}"
        try:
            task = self._client.submit(
                dask_worker.run_call,
                self._name,
                call_id,
                call.getvalue(),
                key=call_id,
                resources={self._name: 1},
            )
            self._running[future] = task
            task.add_done_callback(lambda done: self._finished.put((future, done)))
        except Exception as error:  # noqa: BLE001 (The future reports it.)
            self._fail(future, error)
        return future

    def stop(self, future: Future[Any], *, kill: bool) -> None:
        """Stop the call of a future. Every worker is told, since any of them may get the call."""
        task = self._running.get(future)
        if task is None:
            return
        try:
            self._client.run(
                dask_worker.stop_call, self._name, task.key, kill=kill, on_error="ignore"
            )
        except Exception:  # The call then ends at its time limit.
            logger.warning("A call on the cluster could not be stopped", exc_info=True)

    def _collect_results(self) -> None:
        """Fetch the value of each finished task, and give it to the task's future.

        Dask's callback thread cannot do this: Python waits for that thread at exit, and a fetch
        may never end.
        """
        while not self._closed.is_set():
            finished = self._finished.get()
            if not finished:
                return
            future, task = finished
            try:
                value, log_records = pickle.loads(task.result())
                log_worker_records(log_records)
                future.set_result(value)
            except Exception as error:  # noqa: BLE001 (The future reports it.)
                self._fail(future, error)
            self._running.pop(future, None)

    def _fail(self, future: Future[Any], error: Exception) -> None:
        """End a future with an error, or cancel it if the cluster has been shut down."""
        self._running.pop(future, None)
        with suppress(InvalidStateError):  # Another thread has ended it first.
            if self._closed.is_set():
                future.cancel()
            else:
                future.set_exception(self._user_facing(error))

    def _user_facing(self, error: BaseException) -> BaseException:
        """Return the error if it is meant for the user, or else log it and return one that is."""
        if isinstance(error, UserFacingError | KeyboardInterrupt | CallStopped):
            return error
        logger.error("The cluster stopped working", exc_info=error)
        return GraderError(
            phrase(
                "The cluster at {address} stopped working ({cause}). What was graded "
                "is kept: run the same command to carry on.",
                address=self._address,
                cause=type(error).__name__,
            )
        )

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Disconnect from the cluster. Calls that are under way are always cut short."""
        if self._closed.is_set():
            return
        try:
            if self._is_first:
                self._check_workers()  # A batch may end just after it has lost a worker.
        except Exception:
            logger.warning("The cluster's workers could not be checked", exc_info=True)
        finally:
            self._disconnect()

    def _disconnect(self) -> None:
        self._closed.set()
        self._finished.put(None)
        try:
            self._client.close(timeout=_CLOSE_SECONDS)
        except Exception:
            logger.warning("The connection to the cluster did not close cleanly", exc_info=True)


def _silence_dask() -> None:
    """Keep Dask's own messages off the terminal. The grader says what matters in one line."""
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="distributed")


def _connect(address: str, client_name: str) -> Any:
    """Return a Dask client of the scheduler at this address."""
    try:
        return distributed.Client(
            address, timeout=_CONNECT_SECONDS, name=client_name, set_as_default=False
        )
    except Exception as error:  # noqa: BLE001 (It is raised again in other words.)
        cause = str(error.__cause__ or "") or str(error)
        raise GraderError(
            phrase(
                "No Dask scheduler answers at {address}. Give its address as "
                "tcp://HOST:8786 or tls://HOST:8786. ({cause})",
                address=address,
                cause=cause,
            )
        ) from None


def no_worker_error() -> GraderError:
    """Return the error of a call that no worker can make."""
    return GraderError(
        phrase("The cluster has no worker that can grade. Start one, then run the same command.")
    )


def _zip_course(grader: Grader) -> bytes:
    """Return a zip of the course and of the teacher's own data files."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
        for name, path in course_files(grader.course, grader.data_files).items():
            archive.write(path, name)
    return content.getvalue()
