"""Send each call to a connection whose workers have the call's version of the course."""

import io
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from grader.api import Grader
from grader.course.snapshot import course_files
from grader.digests import digest
from grader.errors import GraderError
from grader.i18n import Phrase
from grader.jobs.dask_client import Cluster, no_worker_error
from grader.jobs.dask_worker import CallPickler
from grader.jobs.pool import StoppableExecutor
from grader.jobs.worker import GraderConfig, new_grader
from grader.sandbox.launcher import Confinement

_Output = TypeVar("_Output")
# Each version has its own processes on every worker, and a term has many versions. So a version
# that has had no call for this long is removed from the cluster. It is sent again if needed.
_UNUSED_SECONDS = 600


class VersionedCluster(StoppableExecutor):
    """A Dask cluster that is sent each version of the course when a call first needs it.

    `grader` has the first version. `size` is how many calls the cluster can make at a time, and
    `status` says which workers it has lost.
    """

    def __init__(
        self, address: str, grader: Grader, confinement: Confinement, warn: Callable[[Phrase], None]
    ) -> None:
        self._connect = partial(Cluster, address, confinement=confinement, warn=warn)
        self._first = self._connect(grader)
        self.size = self._first.size
        self.status = self._first.status
        self._by_content = {_content_digest(grader): self._first}
        self._by_config = {GraderConfig.from_grader(grader): self._first}
        # When each connection last got a call. The first is absent, because it is never closed.
        self._last_used: dict[Cluster, float] = {}
        # This guards those three.
        self._lock = threading.Lock()
        # This is held while a version is sent, which must not hold up the other versions' calls.
        self._sending_lock = threading.Lock()

    def submit(self, fn: Callable[..., _Output], /, *args: Any, **kwargs: Any) -> Future[_Output]:
        """Have a worker make the call, whose arguments may hold one config."""
        pickler = CallPickler(io.BytesIO())
        pickler.dump((args, kwargs))
        if not pickler.config:
            return self._first.submit(fn, *args, **kwargs)

        try:
            cluster = self._known_cluster(pickler.config) or self._send_version(pickler.config)
        except GraderError as error:
            failed = Future[_Output]()
            failed.set_exception(error)
            return failed
        future = cluster.submit(fn, *args, **kwargs)
        self._close_unused()
        return future

    def stop(self, future: Future[Any], *, kill: bool) -> None:
        """Stop the call of a future. Only the connection that has it does anything."""
        for cluster in list(self._by_content.values()):
            cluster.stop(future, kill=kill)

    def _known_cluster(self, config: GraderConfig) -> Cluster | None:
        """Return the connection that has been used for this config, and keep it open."""
        with self._lock:
            cluster = self._by_config.get(config)
            if cluster and cluster is not self._first:
                self._last_used[cluster] = time.monotonic()
            return cluster

    def _send_version(self, config: GraderConfig) -> Cluster:
        """Return a connection for a new config. Configs with the same files share one."""
        with self._sending_lock, new_grader(config) as grader:
            content = _content_digest(grader)
            cluster = self._by_content.get(content)
            if not cluster:
                if not self.status.can_grade:
                    raise no_worker_error()  # To wait here would hold up the whole server.
                cluster = self._connect(grader, status=self.status)
            with self._lock:
                self._by_content[content] = cluster
                self._by_config[config] = cluster
                if cluster is not self._first:
                    self._last_used[cluster] = time.monotonic()
            return cluster

    def _close_unused(self) -> None:
        """Close each connection that has long had no call, unless a version is being sent."""
        if not self._sending_lock.acquire(blocking=False):
            return
        try:
            with self._lock:
                oldest = time.monotonic() - _UNUSED_SECONDS
                for cluster, last_used in list(self._last_used.items()):
                    if last_used < oldest and cluster.is_idle:
                        self._forget(cluster)
                        threading.Thread(target=cluster.shutdown, daemon=True).start()
        finally:
            self._sending_lock.release()

    def _forget(self, cluster: Cluster) -> None:
        del self._last_used[cluster]
        self._by_content = {key: one for key, one in self._by_content.items() if one is not cluster}
        self._by_config = {key: one for key, one in self._by_config.items() if one is not cluster}

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Disconnect from the cluster."""
        for cluster in list(self._by_content.values()):
            cluster.shutdown()


def _content_digest(grader: Grader) -> str:
    files = sorted(course_files(grader.course, grader.data_files).items())
    return digest(*(digest(name, path.read_bytes()) for name, path in files))
