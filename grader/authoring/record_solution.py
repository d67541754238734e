"""Run a new level's solution once in the sandbox, with its test cells or on its inputs."""

from contextlib import closing

from msgspec import json
from msgspec.structs import replace

from grader.api import Grader
from grader.author import call
from grader.authoring.importers.found_tests import FoundTests
from grader.course.folders import Level, read_code
from grader.course.suite_verification import VERIFICATION_LIMITS
from grader.diagnosis.runtime_errors import explain_failure
from grader.errors import GraderError
from grader.files import MB
from grader.i18n import joined, phrase
from grader.remote.cell_tests.file_format import DOCTESTS_MODULE
from grader.remote.cell_tests.record import Recording
from grader.runtime.protocol import Limits, Setup
from grader.sandbox.guess_preloads import libraries_to_preload
from grader.sandbox.session import Session
from grader.submission.source import Source
from grader.values import Failure

_RECORD = "from grader.remote.cell_tests.record import record\nrecord(*arguments)"
_MAX_CELL_SECONDS = 120
_MAX_PROGRAM_SECONDS = 60
_MEMORY_MARGIN = 3


def record_solution(grader: Grader, level: Level, tests: FoundTests) -> Recording:
    """Return what the solution does on the cells. Raise if it cannot be run to its end."""
    factory = grader.prepare(level).process_factory
    solution = factory.solution_setup(read_code(level.require_solution()))
    # This starts the processes that will check the level, so that they load meanwhile.
    factory.processes(solution).close()
    solution = replace(solution, files={}, limits=Limits(cell_seconds=_MAX_CELL_SECONDS))
    arguments = [solution, tests.public, tests.hidden, tests.unchecked]
    step = replace(call("", _RECORD, {"arguments": arguments}).default_step, names=[])

    files = factory.hidden_suite.files
    setup = Setup(sources=[Source("record.py", "")], files=files, limits=VERIFICATION_LIMITS)
    code = [source.text for source in solution.sources]
    code += [cell.code for cell in [*tests.public, *tests.hidden]]
    libraries = libraries_to_preload("\n".join(code), level.course.libraries.modules)
    libraries += (Recording.__module__, DOCTESTS_MODULE)
    with closing(Session(grader.sandbox, libraries, setup)) as session:
        value = session.ask(step)[0]
        memory_mb = _MEMORY_MARGIN * session.peak_bytes // MB

    if isinstance(value, Failure):
        reason = explain_failure(value, VERIFICATION_LIMITS).phrase
        raise GraderError(joined([phrase("The solution cannot be run."), reason]))
    assert isinstance(value, str)
    recording = json.decode(value, type=Recording)
    if memory_mb > Limits().memory_mb:
        recording.memory_mb = memory_mb
    return recording


def seconds_on_inputs(grader: Grader, level: Level) -> float:
    """Return the time that a program's solution takes on all the level's cases together."""
    prepared = grader.prepare(level)
    solution = prepared.process_factory.solution_setup(read_code(level.require_solution()))
    solution = replace(solution, limits=replace(solution.limits, cpu_seconds=_MAX_PROGRAM_SECONDS))
    with closing(Session(grader.sandbox, (), solution)) as session:
        for case in prepared.cases:
            if not case.has_code_to_hide and not session.is_out_of_time:
                session.ask(case.default_step)
        return 0 if session.is_out_of_time else session.seconds_used
