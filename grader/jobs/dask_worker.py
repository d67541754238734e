"""What runs on a cluster's own machines: a copy of the course, and a pool, beside each worker."""

import asyncio
import io
import pickle
import shutil
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path
from typing import Any

from distributed import Scheduler, SchedulerPlugin, Status, Worker, WorkerPlugin, get_worker

from grader.api import Grader
from grader.course.engine_fingerprint import engine_code
from grader.course.folders import bundled
from grader.course.requirements import REQUIREMENTS, read_libraries
from grader.errors import GraderError
from grader.files import digest_of, files_in
from grader.i18n import LOCALE, phrase
from grader.jobs.pool import Pool
from grader.jobs.worker import GraderConfig, prove_sandbox
from grader.sandbox.launcher import Confinement


def engine() -> str:
    """The same on any system, and for a checkout as for an installed copy."""
    wording = [
        path.read_bytes() for path in [*files_in(bundled("templates")), *LOCALE.rglob("*.po")]
    ]
    return digest_of(sorted(text.replace(b"\r\n", b"\n") for text in engine_code() + wording))


def libraries(teachers_engine: str, requirements: bytes) -> str:
    """The versions on which this machine's grades depend. Raises if it cannot grade at all."""
    if engine() != teachers_engine:
        raise GraderError(phrase("its level-grader is not the same as this one."))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, REQUIREMENTS)).write_bytes(requirements)
        listed = read_libraries(path).versions
    usual = [f"{name} {metadata.version(name)}" for name in ("numpy", "pandas", "matplotlib")]
    return " ".join(["Python {}.{}".format(*sys.version_info), *usual, listed]).strip()


class CoursePlugin(WorkerPlugin):
    """A worker that proves fit, whenever it joins, gains the resource that our jobs ask for."""

    def __init__(
        self, name: str, course: bytes, confinement: Confinement, standard: tuple[str, bytes, str]
    ) -> None:
        """`course` is a zip. `standard` is the arguments of `libraries`, and its answer."""
        self.name, self._course, self._standard = name, course, standard
        self._confinement: Confinement = confinement
        self.refusal: BaseException | None = None

    async def setup(self, worker: Worker) -> None:
        self._home = Path(worker.local_directory, self.name)
        self.pool = Pool(threads := worker.state.nthreads)
        try:
            await asyncio.to_thread(self._move_in)
        except Exception as error:
            self.refusal = error
            self.teardown(worker)
        else:
            await worker.set_resources(**{self.name: threads})
            # Waiting jobs are offered to a worker that resumes, not to one that gains a resource.
            if worker.status is Status.running:
                worker.status = Status.paused
                worker.status = Status.running

    def _move_in(self) -> None:
        teachers_engine, requirements, wanted = self._standard
        if (found := libraries(teachers_engine, requirements)) != wanted:
            raise GraderError(
                phrase("it has {found}, and the others have {wanted}.", found=found, wanted=wanted)
            )
        self._home.mkdir(0o700)
        zipfile.ZipFile(io.BytesIO(self._course)).extractall(self._home)
        self._course, data = b"", self._home / "replacements"
        with Grader(
            self._home / "course",
            data=data if data.exists() else None,
            confinement=self._confinement,
        ) as grader:
            self.recipe = GraderConfig.of(grader)
        self.pool.submit(prove_sandbox, self.recipe).result()

    def teardown(self, worker: Worker) -> None:
        self.pool.shutdown(wait=False, cancel_futures=True)
        shutil.rmtree(self._home, ignore_errors=True)


class CleanupPlugin(SchedulerPlugin):
    """Removes the course from every machine when its client goes, however that goes."""

    def __init__(self, name: str) -> None:
        self.name = name

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if self.name in client:
            self._sweep = asyncio.ensure_future(self._remove(scheduler))

    async def _remove(self, scheduler: Scheduler) -> None:
        scheduler.remove_plugin(self.name)
        await scheduler.unregister_worker_plugin(None, self.name)


def refusal(name: str, dask_worker: Worker) -> BaseException | None:
    outpost = dask_worker.plugins.get(name)
    return outpost.refusal if isinstance(outpost, CoursePlugin) else None


def carry_out(name: str, call: bytes) -> bytes:
    """In a process of the pool: a worker's threads would all share one core."""
    outpost = get_worker().plugins[name]
    assert isinstance(outpost, CoursePlugin)
    return outpost.pool.submit(_with_own_recipe, outpost.recipe, call).result()


class Packer(pickle.Pickler):
    """A recipe names the teacher's folders, so only its language travels."""

    def persistent_id(self, thing: Any) -> str | None:
        return thing.language if type(thing) is GraderConfig else None


def _with_own_recipe(recipe: GraderConfig, call: bytes) -> bytes:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, code: str) -> GraderConfig:
            return recipe._replace(language=code)

    function, args, kwargs = Unpacker(io.BytesIO(call)).load()
    return pickle.dumps(function(*args, **kwargs))
