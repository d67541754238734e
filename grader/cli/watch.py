"""`grader watch`: grade on every save, and redraw the verdict."""

import os
import posixpath
from contextlib import suppress

from blessed import Terminal
from rich.text import Text

from grader.cli.common import open_in_browser
from grader.course.folders import Level
from grader.errors import GraderError
from grader.files import write_atomic
from grader.grading.result import Result
from grader.i18n import _
from grader.render import terminal
from grader.render.console import TextPiece, hints_text, printable_or, rich_console, styled_text
from grader.render.task_markdown import task_as_terminal_text
from grader.student.answers import require_answer
from grader.student.progress import Progress
from grader.submission.reading import SIZE_LIMITS

_POLL_SECONDS = 0.01
_MIN_BODY_HEIGHT = 5
_MIN_WIDTH = 20
_MAX_TASK_WIDTH = 100
# For each file's path in the workspace: its time of change, its size and its inode.
FileStates = dict[str, tuple[int, int, int]]


def _folders_to_watch(levels: list[Level]) -> set[str]:
    """Return the workspace's folders that hold answers. The workspace itself is the empty path."""
    folders = {""}
    for level in levels:
        for path in level.stub_files:
            folders.update([level.name, posixpath.dirname(f"{level.name}/{path}")])
    return folders


class Watch:
    """The screen that shows one level's verdict, and that follows the file which is saved."""

    def __init__(self, progress: Progress, level: Level | None) -> None:
        self._progress = progress
        self._grader = progress.grader
        self._workspace = progress.workspace
        self._levels = self._grader.course.levels
        self._screen = rich_console()
        # rich reads no keys. With styling, blessed would question the terminal and await answers.
        self._keyboard = Terminal(force_styling=None)
        self._folders = _folders_to_watch(self._levels)
        self._file_states = self._read_file_states()
        self._passed = self._passed_levels()
        self._level = level or progress.current_level()
        self._result: Result | None = None
        self._verdict: list[TextPiece] = []
        # A hint or a short message, which is shown below the verdict.
        self._notice: TextPiece = ""
        # The lines of the task that did not fit on the screen.
        self._rest_of_task: list[Text] = []

    def run(self) -> None:
        """Answer keys and saves until the student presses q or Ctrl-C."""
        actions = {
            "h": self._show_hint,
            "t": self._show_task,
            "r": self._open_report,
            "n": self._go_to_next_level,
            "p": self._go_to_previous_level,
        }
        with self._keyboard.cbreak(), suppress(KeyboardInterrupt):
            self._grade()
            while True:
                key = self._keyboard.inkey(_POLL_SECONDS).lower()
                if key == "q":
                    return
                if key in actions:
                    actions[key]()
                else:
                    self._grade_if_saved()

    def _passed_levels(self) -> set[Level]:
        return {standing.level for standing in self._progress.by_level() if standing.passed}

    def _read_file_states(self) -> FileStates:
        """Return the state of each script and notebook in the workspace.

        They are found by name, because many editors save by renaming a new file over the old one.
        """
        states = {}
        for folder in self._folders:
            try:
                entries = list(os.scandir(self._workspace.root / folder))
            except (FileNotFoundError, NotADirectoryError):
                continue  # Grading the level reports that its folder is missing.
            for entry in entries:
                if entry.name.endswith(tuple(SIZE_LIMITS)) and not entry.name.startswith("."):
                    with suppress(FileNotFoundError):  # An editor is replacing it at this moment.
                        stat = os.stat(entry)
                        path = posixpath.join(folder, entry.name)
                        states[path] = (stat.st_mtime_ns, stat.st_size, stat.st_ino)
        return states

    def _grade_if_saved(self) -> None:
        """If a file has changed, turn to the level that was saved, and grade it."""
        states = self._read_file_states()
        if states == self._file_states:
            return
        saved_files = [name for name in states if states[name] != self._file_states.get(name)]
        saved_stems = {os.path.splitext(name)[0].partition("/")[0] for name in saved_files}
        self._file_states = states

        saved_levels = [level for level in self._levels if level.name in saved_stems]
        if saved_levels and self._level not in saved_levels:
            self._level = saved_levels[0]
        self._grade()

        is_used = any(self._level in level.used_levels for level in self._levels)
        others_may_have_changed = len(saved_stems) > 1 or not saved_levels or is_used
        if others_may_have_changed:
            self._passed = self._passed_levels()
            self._draw()

    def _grade(self) -> None:
        """Grade the current level's file, and draw the verdict."""
        self._screen.print(styled_text([(_("Grading… (Ctrl-C quits)"), "dim")]), end="\r")
        level = self._level
        self._result = None
        self._passed.discard(level)
        self._notice = ""
        try:
            submission = require_answer(self._workspace, level)
            self._result = self._progress.grade(level, submission)
        except (GraderError, OSError) as error:
            self._verdict = [str(error)]
        else:
            self._verdict = terminal.render_brief(self._result)
            if self._result.passed:
                self._passed.add(level)
                self._notice = self._next_step()

        # If a file has changed, it may have been read half saved. It is about to be graded again.
        if self._read_file_states() == self._file_states:
            self._draw()
        if self._result:
            # Where there is no fork server, this starts the process for the next save.
            self._grader.preload_libraries_for(submission.main.text)

    def _next_step(self) -> str:
        """Return what to tell a student who has just passed a level."""
        if len(self._passed) == len(self._levels):
            return _("Every level passes. `grader pack` makes the zip to hand in.")
        return _("Press n for the next level.")

    def _draw(self, task_lines: list[Text] | None = None) -> None:
        """Draw the verdict, or else these lines of the task, above the footer."""
        footer = self._footer()
        height = max(_MIN_BODY_HEIGHT, self._screen.height - len(footer) - 1)
        lines = self._wrap(styled_text(self._verdict)) if task_lines is None else task_lines

        self._rest_of_task = []
        if len(lines) > height:
            # The first lines matter most, so a small screen leaves out the last lines.
            if task_lines is None:
                more = _("… press r for the whole report")
            else:
                more = _("… press t for more")
                self._rest_of_task = lines[height - 1 :]
            lines = [*lines[: height - 1], Text(more, "dim")]

        with self._screen:  # This makes it one write, so that nothing flickers.
            self._screen.clear()
            self._screen.print(Text("\n").join(lines + footer), soft_wrap=True)

    def _footer(self) -> list[Text]:
        """Return the lines that show the notice, the progress bar and the keys."""
        full = printable_or("█", "#")
        empty = printable_or("░", "-")
        bar = "".join(full if level in self._passed else empty for level in self._levels)
        name = self._workspace.level_file(self._level).name
        if self._level.stub_files:
            watching = _("Save a file in {folder} to grade it.", folder=f"{name}/")
        else:
            watching = _("Save {file} to grade it.", file=name)
        keys = _("[h] hint  [t] task  [r] report  [n] next  [p] previous  [q] quit")
        if not self._grader.sandbox.is_confined:
            keys += "  " + _("(no sandbox)")

        pieces: list[TextPiece] = []
        if self._notice:
            pieces += ["\n", self._notice, "\n"]
        pieces.append(f"\n{bar} {len(self._passed)}/{len(self._levels)}  {watching}\n")
        pieces.append((keys, "dim"))
        return self._wrap(styled_text(pieces))

    def _wrap(self, text: Text) -> list[Text]:
        return list(text.wrap(self._screen, max(_MIN_WIDTH, self._screen.width - 1)))

    def _show_hint(self) -> None:
        hints = self._workspace.reveal_hint(self._level)
        self._notice = (hints_text(hints, len(self._level.hints)), "cyan")
        self._draw()

    def _show_task(self) -> None:
        """Draw the task, or its next screenful if only a part of it is shown."""
        self._notice = ""
        width = min(self._screen.width, _MAX_TASK_WIDTH) - 1
        task = task_as_terminal_text(self._level.task, width)
        self._draw(self._rest_of_task or self._wrap(Text.from_ansi(task)))

    def _open_report(self) -> None:
        from grader.render.html import PageRenderer

        if not self._result:
            return
        path = self._workspace.root / "reports" / f"{self._level.name}.html"
        write_atomic(path, PageRenderer(self._grader.course.root).report([self._result]).encode())
        open_in_browser(path.as_uri())
        self._notice = _("Wrote {path}", path=path)
        self._draw()

    def _go_to_next_level(self) -> None:
        """Turn to the next level that is not passed, or simply to the next if all are passed."""
        next_index = self._levels.index(self._level) + 1
        ahead = self._levels[next_index:] + self._levels[:next_index]
        self._level = next((level for level in ahead if level not in self._passed), ahead[0])
        self._grade()

    def _go_to_previous_level(self) -> None:
        self._level = self._levels[self._levels.index(self._level) - 1]
        self._grade()
