"""Grade students and render their reports, in a process for each core."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from msgspec import json, msgpack

from grader.api import Grader
from grader.classroom.gradebook import Row
from grader.classroom.store import Summary
from grader.errors import GraderError
from grader.i18n import _, language
from grader.render.html import Pages
from grader.result import Result
from grader.sandbox.launch import Confinement
from grader.submission import Submission


@dataclass(frozen=True)
class Setup:
    course: Path
    data: Path | None
    seed: int
    confinement: Confinement
    private: list[Path]
    language: str


@dataclass(frozen=True)
class Task:
    """A student, with each level's stored result or else its submission, both encoded."""

    index: int
    row: Row
    results: dict[str, bytes]
    submissions: dict[str, bytes]


@dataclass(frozen=True)
class Done:
    index: int
    results: dict[str, tuple[Summary, bytes]]
    page: bytes
    fault: str = ""


_worker: ContextVar[tuple[Grader, Pages]] = ContextVar("worker")


def work_through(tasks: Iterable[Task], setup: Setup, jobs: int) -> Generator[Done, None, None]:
    """Yields each as it finishes. Few are in flight, so memory does not grow with the class."""
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    waiting = iter(tasks)
    running: set[Future[Done]] = set()
    with ProcessPoolExecutor(jobs, context, _start, (setup,)) as pool:
        try:
            while True:
                running |= {pool.submit(_do, t) for t in islice(waiting, 4 * jobs - len(running))}
                if not running:
                    return
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in finished)
        except BrokenProcessPool:
            raise GraderError(_("A worker was killed. Run the same command to carry on.")) from None
        finally:
            for process in multiprocessing.active_children() if running else ():
                process.kill()


def _start(setup: Setup) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    language.set(setup.language)
    grader = Grader(
        setup.course,
        data=setup.data,
        seed=setup.seed,
        confinement=setup.confinement,
        private=setup.private,
    )
    _worker.set((grader, Pages(grader.course)))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(task: Task) -> Done:
    grader, pages = _worker.get()
    graded, fresh = [], {}
    try:
        for name, mark in task.row.marks.items():
            level = grader.course.level(name)
            if name in task.results:
                result = msgpack.decode(task.results[name], type=Result)
            elif name in task.submissions:
                submission = json.decode(task.submissions[name], type=Submission)
                result = grader.grade_submission(level, submission)
                mark.summary = Summary.of(result)
                fresh[name] = mark.summary, msgpack.encode(result)
            else:
                continue
            graded.append((grader.exam(level), result))
        page = pages.report(graded, row=task.row).encode()
    except Exception as error:  # Ours, not the student's; and no reason to stop the class.
        return Done(task.index, fresh, b"", str(error) or repr(error))
    return Done(task.index, fresh, page)
