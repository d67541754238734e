"""Turn what a run has shown into the variables of its template."""

from base64 import b64encode
from typing import NamedTuple

from grader.course.folders import Level
from grader.diagnosis.runtime_errors import advice_on_error, explain_failure
from grader.i18n import _
from grader.jobs.run_job import RunOutput
from grader.runtime.protocol import Printed
from grader.runtime.run_messages import MAX_FIGURES, CellFailed, Drawn
from grader.server.run_service import Run
from grader.submission.notebook_as_text import line_in_text
from grader.submission.source import Source
from grader.values import Failure, Frame

_MAX_FRAMES = 10
_MAX_DETAIL_CHARACTERS = 500
_MAX_QUOTED_CHARACTERS = 200


class Picture(NamedTuple):
    """A figure, as an `img` element needs it."""

    address: str
    alt: str


class ShownFrame(NamedTuple):
    """One line of a traceback. `editor_line` is 0 if the editor does not hold its file."""

    file: str
    editor_line: int
    place: str
    function: str
    code: str


class Traceback(NamedTuple):
    """An error: its frames, the last line of Python's own traceback, and plain sentences on it."""

    frames: list[ShownFrame]
    error: str
    explanations: list[str]


def run_report(level: Level, run: Run) -> dict[str, object]:
    """Return the template's variables for a run that has ended."""
    output = run.queued.result()
    was_stopped = run.queued.was_stopped
    blocks = _blocks(level, run, output)
    if output.failure and not was_stopped:
        blocks.append(_traceback(level, run, output, output.failure))
    return {
        "blocks": blocks,
        "has_printed": output.character_count > 0,
        "was_stopped": was_stopped,
        "notes": _notes(output),
    }


def _blocks(level: Level, run: Run, output: RunOutput) -> list[list[Printed] | Picture | Traceback]:
    """Return the figures and the cells' errors, and the pieces of text that come between them."""
    blocks: list[list[Printed] | Picture | Traceback] = []
    figure_count = 0
    for part in output.parts:
        if isinstance(part, Drawn):
            figure_count += 1
            blocks.append(_picture(part, figure_count))
        elif isinstance(part, CellFailed):
            blocks.append(_traceback(level, run, output, part.failure))
        elif blocks and isinstance(blocks[-1], list):
            blocks[-1].append(part)
        else:
            blocks.append([part])
    return blocks


def _traceback(level: Level, run: Run, output: RunOutput, failure: Failure) -> Traceback:
    frames = _frames(level, run, failure)
    explanations = _explanations(output, failure, frames[-1].code if frames else "")
    return Traceback(frames, _error_line(failure), explanations)


def _picture(figure: Drawn, number: int) -> Picture:
    alt = _("Figure {number}", number=number)
    if figure.description:
        alt = _("Figure {number}: {words}", number=number, words=figure.description)
    return Picture(f"data:image/png;base64,{b64encode(figure.png).decode()}", alt)


def _notes(output: RunOutput) -> list[str]:
    notes = []
    if output.is_cut_off:
        count = f"{output.character_count:,}"
        notes.append(_("Only the first {count} characters are shown.", count=count))
    if output.lacks_figures:
        notes.append(
            _(
                "A figure was left out. A run shows up to {count} figures, if they are not too "
                "large.",
                count=MAX_FIGURES,
            )
        )
    return notes


def _frames(level: Level, run: Run, failure: Failure) -> list[ShownFrame]:
    """Return the frames that are real lines of the student's own files. The child may forge any."""
    submission = run.queued.job.submission
    sources = {source.file: source for source in submission.sources}
    files_in_editor = {submission.main.file, *level.stub_files}

    frames = []
    for frame in failure.frames[-_MAX_FRAMES:]:
        source = sources.get(frame.file)
        if not source or not 1 <= frame.line <= source.text.count("\n") + 1:
            continue
        editor_line = 0
        if source.file in files_in_editor:
            editor_line = line_in_text(source, frame.line, run.editor_text)
        names_file = bool(level.stub_files) or not editor_line
        frames.append(_shown_frame(source, frame, editor_line, names_file=names_file))
    return frames


def _shown_frame(source: Source, frame: Frame, editor_line: int, *, names_file: bool) -> ShownFrame:
    location = source.cell_of(frame.line)
    if location:
        place = _("Cell {cell}, line {line}", cell=location[0], line=location[1])
    else:
        place = _("Line {line}", line=frame.line)
    if names_file:
        place = f"{source.file}: {place}"

    code = source.text.split("\n")[frame.line - 1].strip()
    return ShownFrame(
        file=source.file,
        editor_line=editor_line,
        place=place,
        function="" if frame.function == "<module>" else frame.function[:_MAX_QUOTED_CHARACTERS],
        code=code[:_MAX_QUOTED_CHARACTERS],
    )


def _error_line(failure: Failure) -> str:
    """Return the last line of Python's own traceback, if the failure's detail is that."""
    if failure.cause in ("exception", "syntax", "signature", "assertion"):
        return failure.detail[:_MAX_DETAIL_CHARACTERS]
    if failure.cause == "no-package":
        return f"ModuleNotFoundError: No module named {failure.detail[:_MAX_DETAIL_CHARACTERS]!r}"
    return ""


def _explanations(output: RunOutput, failure: Failure, code: str) -> list[str]:
    """Return plain sentences on why a run ended, where Python's own error is not enough."""
    sentences = []
    # A loop that asks again after each error never ends, once the input has run out.
    may_follow_from_input = failure.detail.startswith("EOFError") or failure.cause == "timeout"
    if output.input_ran_out and may_follow_from_input:
        sentences.append(
            _(
                "The code asked for more input than you gave it. Type one line in the input box "
                "for each `input()`, and run it again."
            )
        )
    sentence = _explain_cause(output, failure, code)
    if sentence:
        sentences.append(sentence)
    return sentences


def _explain_cause(output: RunOutput, failure: Failure, code: str) -> str:
    detail = failure.detail[:_MAX_DETAIL_CHARACTERS]
    match failure.cause:
        case "timeout" | "asleep" | "memory" | "blocked" | "library-blocked" | "syntax":
            return explain_failure(failure, output.limits, raising_code=code).message
        case "exception":
            return str(advice_on_error(detail, code) or "")
        case "exit":
            return _("The code ended with exit status {status}.", status=detail)
        case "crash":
            return _("Python crashed while it ran the code ({detail}).", detail=detail)
        case "garbled" | "too-large":
            return _(
                "The code wrote to a connection that only the grader may use, so the run was "
                "stopped."
            )
    if _error_line(failure):
        return ""
    return _("The code could not be run to its end ({detail}).", detail=detail or failure.cause)
