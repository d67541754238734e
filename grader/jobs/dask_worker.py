"""What runs on a cluster's own machines: a copy of the course, and a pool, beside each worker."""

import asyncio
import io
import pickle
import shutil
import sys
import tempfile
import threading
import zipfile
from concurrent.futures import Future
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from distributed import Scheduler, SchedulerPlugin, Status, Worker, WorkerPlugin, get_worker

from grader.api import Grader
from grader.course.engine_fingerprint import engine_code
from grader.course.folders import bundled_folder
from grader.course.requirements import REQUIREMENTS_FILE, read_libraries
from grader.course.snapshot import replacements_in
from grader.digests import digest_of
from grader.errors import GraderError
from grader.files import files_in
from grader.i18n import LOCALE, phrase
from grader.jobs.pool import CallStopped, Pool
from grader.jobs.worker import GraderConfig, verify_worker_sandbox
from grader.logs import take_unsent_records
from grader.sandbox.launcher import Confinement


class RequiredSoftware(NamedTuple):
    """What a worker's machine must have, so that it gives the same grades as the others."""

    engine_digest: str
    # The content of the course's requirements file.
    requirements: bytes
    # What `library_versions` must return there.
    versions: str


def engine_digest() -> str:
    """Return a digest of the grader's code, templates and translations.

    It is the same on any system, and for a checkout as for an installed copy.
    """
    wording_files = [*files_in(bundled_folder("templates")), *LOCALE.rglob("*.po")]
    contents = engine_code() + [path.read_bytes() for path in wording_files]
    return digest_of(sorted(content.replace(b"\r\n", b"\n") for content in contents))


def library_versions(teachers_engine_digest: str, requirements: bytes) -> str:
    """Return the versions on which this machine's grades depend. Raise if it cannot grade."""
    if engine_digest() != teachers_engine_digest:
        raise GraderError(phrase("its level-grader is not the same as this one."))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, REQUIREMENTS_FILE)
        path.write_bytes(requirements)
        course_versions = read_libraries(path).versions

    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    usual = [f"{name} {metadata.version(name)}" for name in ("numpy", "pandas", "matplotlib")]
    return " ".join([python, *usual, course_versions]).strip()


class CoursePlugin(WorkerPlugin):
    """Installs the course on each Dask worker, whenever the worker joins.

    A worker that can grade gains the resource `name`, which our jobs ask for. A worker that cannot
    keeps the reason in `refusal`.
    """

    def __init__(
        self, name: str, course_zip: bytes, confinement: Confinement, required: RequiredSoftware
    ) -> None:
        self.name = name
        self._course_zip = course_zip
        self._confinement: Confinement = confinement
        self._required = required
        self.refusal: BaseException | None = None

    async def setup(self, worker: Worker) -> None:
        """Install the course, and offer the worker for jobs if that succeeds."""
        self._folder = Path(worker.local_directory, self.name)
        threads = worker.state.nthreads
        self.pool = Pool(threads)
        # The calls that are under way here, and the ids of any others that have been stopped.
        self.calls: dict[str, Future[bytes]] = {}
        self.stopped_ids: set[str] = set()
        self.calls_lock = threading.Lock()
        try:
            await asyncio.to_thread(self._install_course)
        except Exception as error:  # noqa: BLE001 (The client asks for it, and reports it.)
            self.refusal = error
            self.teardown(worker)
            return

        await worker.set_resources(**{self.name: threads})
        # Dask offers waiting jobs to a worker that resumes, but not to one that gains a resource.
        if worker.status is Status.running:
            worker.status = Status.paused
            worker.status = Status.running

    def _install_course(self) -> None:
        """Check this machine's libraries, unpack the course, and verify the sandbox."""
        required = self._required
        found = library_versions(required.engine_digest, required.requirements)
        if found != required.versions:
            raise GraderError(
                phrase(
                    "it has {found}, and the others have {wanted}.",
                    found=found,
                    wanted=required.versions,
                )
            )

        self._folder.mkdir(0o700)
        zipfile.ZipFile(io.BytesIO(self._course_zip)).extractall(self._folder)
        self._course_zip = b""

        with Grader(
            self._folder,
            data=replacements_in(self._folder),
            confinement=self._confinement,
        ) as grader:
            self.config = GraderConfig.from_grader(grader)
        self.pool.submit(verify_worker_sandbox, self.config).result()

    def teardown(self, worker: Worker) -> None:
        """Stop the pool, and remove the course from this machine."""
        self.pool.shutdown(wait=False, cancel_futures=True)
        shutil.rmtree(self._folder, ignore_errors=True)


class CleanupPlugin(SchedulerPlugin):
    """Removes the course from every machine when its client disconnects, for whatever reason."""

    def __init__(self, name: str) -> None:
        self.name = name

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        """Start the removal, if the client that has gone is ours."""
        if self.name in client:
            # The event loop holds only a weak reference to a task.
            self._removal = asyncio.ensure_future(self._remove_plugins(scheduler))

    async def _remove_plugins(self, scheduler: Scheduler) -> None:
        scheduler.remove_plugin(self.name)
        await scheduler.unregister_worker_plugin(None, self.name)


def get_refusal(plugin_name: str, dask_worker: Worker) -> BaseException | None:
    """Return why this worker cannot grade, if that is known. Dask fills in `dask_worker`."""
    plugin = dask_worker.plugins.get(plugin_name)
    return plugin.refusal if isinstance(plugin, CoursePlugin) else None


def run_call(plugin_name: str, call_id: str, call: bytes) -> bytes:
    """Make a pickled call, and return the pickled pair of its value and its log records.

    The call is made in a process of the pool, because a worker's threads would share one core.
    """
    plugin = get_worker().plugins[plugin_name]
    assert isinstance(plugin, CoursePlugin)
    with plugin.calls_lock:
        if call_id in plugin.stopped_ids:
            raise CallStopped
        future = plugin.pool.submit(_run_with_config, plugin.config, call)
        plugin.calls[call_id] = future
    try:
        return future.result()
    finally:
        with plugin.calls_lock:
            plugin.calls.pop(call_id)


def stop_call(plugin_name: str, call_id: str, dask_worker: Worker, *, kill: bool) -> None:
    """Stop a call if this worker has it, or gets it later. Dask fills in `dask_worker`."""
    plugin = dask_worker.plugins[plugin_name]
    assert isinstance(plugin, CoursePlugin)
    with plugin.calls_lock:
        if call_id in plugin.calls:
            plugin.pool.stop(plugin.calls[call_id], kill=kill)
        else:
            plugin.stopped_ids.add(call_id)


def _run_with_config(config: GraderConfig, call: bytes) -> bytes:
    function, args, kwargs = _CallUnpickler(call, config).load()
    value = function(*args, **kwargs)
    return pickle.dumps((value, take_unsent_records()))


class CallPickler(pickle.Pickler):
    """Pickles a call. A config names the teacher's folders, so only its language is sent."""

    # The config that the call has, once it is pickled.
    config: GraderConfig | None = None

    def persistent_id(self, obj: Any) -> str | None:
        """Return what is sent in place of a config, or None for any other object."""
        if type(obj) is not GraderConfig:
            return None
        self.config = obj
        return obj.language


class _CallUnpickler(pickle.Unpickler):
    """Unpickles a call, with this machine's config in place of the teacher's."""

    def __init__(self, call: bytes, config: GraderConfig) -> None:
        super().__init__(io.BytesIO(call))
        self._config = config

    def persistent_load(self, language: str) -> GraderConfig:
        return self._config._replace(language=language)
