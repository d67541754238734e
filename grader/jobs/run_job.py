"""Run a student's file as a script, in a worker, and collect what it shows.

A run is given only what students may see. Nothing here reads the course's reference folder.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from grader.api import Grader
from grader.course.folders import RESERVED_FILES, Level
from grader.files import files_in
from grader.jobs.worker import GraderConfig, grader_for
from grader.runtime.protocol import Command, Limits, Printed, Setup
from grader.runtime.run_messages import (
    MAX_CELL_FAILURES,
    MAX_DESCRIPTION_CHARACTERS,
    MAX_FIGURE_BYTES,
    MAX_FIGURE_PIXELS,
    MAX_FIGURES,
    CellFailed,
    Drawn,
    Ended,
    FigureLeftOut,
    InputRanOut,
    RunEvent,
    RunRequest,
)
from grader.sandbox.guess_preloads import libraries_to_preload
from grader.sandbox.session import Session
from grader.submission.reading import Submission
from grader.submission.source import Source
from grader.values import Failure

_EXTENSION = "grader.runtime.run_extension"
# An honest child sends its figures and its cells' errors, and each other kind of event once.
_MAX_EVENTS = MAX_FIGURES + MAX_CELL_FAILURES + 3
# A PNG file starts with these bytes. Its width and its height follow, in four bytes each.
_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_event_decoder: msgspec.msgpack.Decoder[RunEvent] = msgspec.msgpack.Decoder(RunEvent)


class RunJob(NamedTuple):
    """One file of a submission, to run on one level."""

    config: GraderConfig
    level: str
    submission: Submission
    file: str
    stdin: str


@dataclass
class RunOutput:
    """What a run has shown. The child is not trusted, so all of it is kept within limits here."""

    limits: Limits = field(default_factory=Limits)
    # The printed text, the figures and the cells' errors, in the order in which they came.
    parts: list[Printed | Drawn | CellFailed] = field(default_factory=list)
    character_count: int = 0
    is_cut_off: bool = False
    lacks_figures: bool = False
    input_ran_out: bool = False
    failure: Failure | None = None

    def add_printed(self, printed: Printed) -> None:
        """Keep as much of the text as fits. Join it to the last part, if they share a stream."""
        text = printed.text[: self.limits.output_kb * 1024 - self.character_count]
        self.character_count += len(text)
        if len(text) < len(printed.text):
            self.is_cut_off = True
        if not text:
            return

        last = self.parts[-1] if self.parts else None
        if isinstance(last, Printed) and last.to_stderr == printed.to_stderr:
            last.text += text
        else:
            self.parts.append(Printed(text, to_stderr=printed.to_stderr))

    def add_figure(self, figure: Drawn) -> None:
        """Keep a figure, if it is a PNG file within the limits."""
        figure_count = sum(isinstance(part, Drawn) for part in self.parts)
        if figure_count < MAX_FIGURES and _is_small_png(figure.png):
            self.parts.append(Drawn(figure.png, figure.description[:MAX_DESCRIPTION_CHARACTERS]))
        else:
            self.lacks_figures = True


def run_job(job: RunJob) -> RunOutput:
    """Run a job with this worker's sandbox, until it ends or the worker is asked to stop."""
    grader = grader_for(job.config)
    level = grader.course.level(job.level)
    limits = grader.declaration(level).limits
    request = RunRequest(
        file=job.file,
        sources=_with_given_modules(level, job.submission.sources),
        is_importable=bool(level.stub_files),
        stdin=job.stdin,
    )
    code = "".join(source.text for source in request.sources)
    libraries = libraries_to_preload(code, grader.course.libraries.modules)

    # The request has the code, so that none of grading's own checks applies to it.
    setup = Setup(sources=[Source("run.py", "")], files=_public_files(grader, level), limits=limits)
    session = Session(grader.sandbox, libraries, setup, _EXTENSION)
    output = RunOutput(limits)
    try:
        session.begin_test()
        output.failure = _collect(session, request, output)
    finally:
        session.close()

    # Where there is no fork server, this starts the process for the next run.
    grader.sandbox.start_host(libraries, _EXTENSION)
    return output


def prepare_for_runs(config: GraderConfig, level: str) -> None:
    """Run an empty file, so that this worker has loaded all that the next run needs."""
    run_job(RunJob(config, level, Submission([Source("empty.py", "")]), "empty.py", stdin=""))


def _collect(session: Session, request: RunRequest, output: RunOutput) -> Failure | None:
    """Start the run, add all that it shows to `output`, and return the failure that ended it."""
    command = Command(msgspec.msgpack.encode(request))
    for _event in range(_MAX_EVENTS):
        reply = session.send(command)
        for printed in session.printed_in_last_exchange:
            output.add_printed(printed)
        if isinstance(reply, Failure):
            return reply
        try:
            event = _event_decoder.decode(reply.body)
        except (msgspec.DecodeError, RecursionError, ValueError):
            break

        match event:
            case Ended():
                return event.failure
            case Drawn():
                output.add_figure(event)
            case CellFailed():
                output.parts.append(event)
            case FigureLeftOut():
                output.lacks_figures = True
            case InputRanOut():
                output.input_ran_out = True
        command = Command(b"")
    return Failure("garbled")


def _with_given_modules(level: Level, own: list[Source]) -> list[Source]:
    """Return the student's files, and then those of the level's modules that they lack."""
    given = {}
    for one in [*level.used_levels, level]:
        given.update({helper.file: helper for helper in one.helpers})
        given.update({path: Source(path, text) for path, text in one.stub_files.items()})
    own_paths = {source.import_path for source in own}
    return own + [source for path, source in given.items() if path not in own_paths]


def _public_files(grader: Grader, level: Level) -> dict[str, bytes]:
    """Return the course's data, the data in the level's own folder, and its public cases' files.

    If several files have the same name, the first in that order is used.
    """
    files = dict(grader.data_files.sent)
    for path in files_in(level.folder):
        name = path.relative_to(level.folder).as_posix()
        if path.suffix != ".py" and not RESERVED_FILES.fullmatch(name):
            files.setdefault(name, path.read_bytes())
    for case in grader.declaration(level).public_cases:
        for name, content in case.default_step.files.items():
            files.setdefault(name, content)
    return {name: content for name, content in files.items() if name not in grader.sandbox.linked}


def _is_small_png(content: bytes) -> bool:
    """Say whether a file starts as a PNG does, and is within the limits on bytes and on pixels."""
    if len(content) > MAX_FIGURE_BYTES or not content.startswith(_PNG_START):
        return False
    size = content[len(_PNG_START) :]
    width = int.from_bytes(size[:4], "big")
    height = int.from_bytes(size[4:8], "big")
    return max(width, height) <= MAX_FIGURE_PIXELS
