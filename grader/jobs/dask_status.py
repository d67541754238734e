"""Tell the teacher which of a cluster's workers have gone, come back, joined or been refused."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from grader.errors import UserFacingError
from grader.i18n import Phrase, phrase
from grader.logs import get_logger

logger = get_logger(__name__)

_NO_WORKER = phrase("The cluster has no worker. Nothing is graded until you start one.")
_NO_SCHEDULER = phrase(
    "The cluster's scheduler is lost, so nothing is graded. Start the scheduler and its workers, "
    "and then start the grader again."
)


class ClusterWorker(NamedTuple):
    """A worker that can grade. Without `dask worker --name`, its name is its address."""

    address: str
    name: str
    host: str
    threads: int


class ClusterStatus:
    """What is known of one cluster's workers. Each change is logged, and `warn` is told of it."""

    def __init__(self, warn: Callable[[Phrase], None]) -> None:
        self._warn = warn
        # This is None until the first update, whose workers are not announced.
        self._present: list[ClusterWorker] | None = None
        # The lost workers that nothing has replaced, oldest first.
        self._missing: list[ClusterWorker] = []
        # The address and the cause of each refusal that has been announced.
        self._refusals: set[tuple[str, str]] = set()
        self._has_scheduler = True
        self._lock = threading.Lock()

    @property
    def can_grade(self) -> bool:
        """Whether the cluster had its scheduler and a worker at the last update."""
        return self._has_scheduler and bool(self._present)

    def notices(self) -> list[Phrase]:
        """Return what is wrong with the cluster now, for the teacher's page."""
        if not self._has_scheduler:
            return [_NO_SCHEDULER]
        names = ", ".join(worker.name for worker in list(self._missing))
        notices = []
        if names:
            notices.append(phrase("Workers that the cluster has lost: {names}.", names=names))
        if not self._present:
            notices.append(_NO_WORKER)
        return notices

    def update(self, workers: list[ClusterWorker]) -> None:
        """Note which workers can grade now, and announce each difference from the last time."""
        with self._lock:
            before = self._present
            self._present = workers
            if before is None:
                return
            lost = [worker for worker in before if worker not in workers]
            self._missing.extend(lost)
            for worker in lost:
                logger.warning("Worker %s is lost", worker.name)
                self._warn(
                    phrase(
                        "Worker {worker} is lost. Its jobs go to the other workers.",
                        worker=worker.name,
                    )
                )
            for worker in workers:
                if worker not in before:
                    self._add(worker)
            if before and not workers:
                logger.error("The cluster has no worker")
                self._warn(_NO_WORKER)

    def _add(self, worker: ClusterWorker) -> None:
        """Announce a new worker, and let it take the place of a lost one.

        A worker with no name of its own comes back at a new address, but on the same host.
        """
        same_name = [lost for lost in self._missing if lost.name == worker.name]
        same_host = [lost for lost in self._missing if lost.host == worker.host]
        replaced = same_name or same_host or self._missing
        if replaced:
            self._missing.remove(replaced[0])

        if same_name:
            logger.info("Worker %s is back", worker.name)
            self._warn(phrase("Worker {worker} is back.", worker=worker.name))
        else:
            logger.info("Worker %s has joined", worker.name)
            self._warn(phrase("Worker {worker} has joined.", worker=worker.name))

    def refuse(self, address: str, name: str, error: BaseException) -> None:
        """Announce that a worker cannot grade, unless that has been said for the same cause."""
        cause = error.reason if isinstance(error, UserFacingError) else repr(error)
        with self._lock:
            if (address, repr(cause)) in self._refusals:
                return
            self._refusals.add((address, repr(cause)))
        logger.warning("Worker %s is refused", name, exc_info=error)
        self._warn(phrase("Worker {worker} is refused: {cause}", worker=name, cause=cause))

    def lose_scheduler(self) -> None:
        """Announce, once, that the scheduler has gone for good."""
        if self._has_scheduler:
            self._has_scheduler = False
            logger.error("The cluster's scheduler is lost")
            self._warn(_NO_SCHEDULER)
