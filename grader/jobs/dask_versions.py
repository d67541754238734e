"""Send each call to a connection whose workers have the call's version of the course."""

import io
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from grader.api import Grader
from grader.course.snapshot import course_files
from grader.digests import digest
from grader.i18n import Phrase
from grader.jobs.dask_client import Cluster
from grader.jobs.dask_worker import CallPickler
from grader.jobs.pool import StoppableExecutor
from grader.jobs.worker import GraderConfig, new_grader
from grader.sandbox.launcher import Confinement

_Output = TypeVar("_Output")


class VersionedCluster(StoppableExecutor):
    """A Dask cluster that is sent each version of the course when a call first needs it.

    `grader` has the first version. `size` is how many calls the cluster can make at a time.
    """

    def __init__(
        self, address: str, grader: Grader, confinement: Confinement, warn: Callable[[Phrase], None]
    ) -> None:
        self._connect = partial(Cluster, address, confinement=confinement, warn=warn)
        self._first = self._connect(grader)
        self.size = self._first.size
        self._by_content = {_content_digest(grader): self._first}
        self._by_config = {GraderConfig.from_grader(grader): self._first}
        self._lock = threading.Lock()

    def submit(self, fn: Callable[..., _Output], /, *args: Any, **kwargs: Any) -> Future[_Output]:
        """Have a worker make the call, whose arguments may hold one config."""
        pickler = CallPickler(io.BytesIO())
        pickler.dump((args, kwargs))
        cluster = self._cluster_for(pickler.config) if pickler.config else self._first
        return cluster.submit(fn, *args, **kwargs)

    def stop(self, future: Future[Any], *, kill: bool) -> None:
        """Stop the call of a future. Only the connection that has it does anything."""
        for cluster in list(self._by_content.values()):
            cluster.stop(future, kill=kill)

    def _cluster_for(self, config: GraderConfig) -> Cluster:
        with self._lock:
            if config not in self._by_config:
                with new_grader(config) as grader:
                    content = _content_digest(grader)
                    if content not in self._by_content:
                        self._by_content[content] = self._connect(grader)
                self._by_config[config] = self._by_content[content]
            return self._by_config[config]

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Disconnect from the cluster."""
        for cluster in list(self._by_content.values()):
            cluster.shutdown()


def _content_digest(grader: Grader) -> str:
    files = sorted(course_files(grader.course, grader.data_files).items())
    return digest(*(digest(name, path.read_bytes()) for name, path in files))
