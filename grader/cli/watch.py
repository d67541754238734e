"""Regrade on every save, and redraw the verdict."""

import os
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
from grader.render.console import Piece, hints_text, printable_or, screen, styled
from grader.render.task_markdown import for_terminal
from grader.student.progress import Progress
from grader.submission.reading import SIZE_LIMITS

_POLL_SECONDS = 0.01
Stamps = dict[str, tuple[int, int, int]]


class Watch:
    def __init__(self, progress: Progress, level: Level | None) -> None:
        self._progress = progress
        self._grader, self._workspace = progress.grader, progress.workspace
        self._levels = self._grader.course.levels
        self._screen = screen()
        # rich reads no keys. With styling, blessed would question the terminal and await answers.
        self._keyboard = Terminal(force_styling=None)
        self._stamps = self._look()
        self._passed = {standing.level for standing in progress.standings() if standing.passed}
        self._level = level or progress.current()
        self._result: Result | None = None
        self._verdict: list[Piece] = []
        self._aside: Piece = ""
        self._unread: list[Text] = []

    def run(self) -> None:
        keys = {
            "h": self._hint,
            "t": self._task,
            "r": self._report,
            "n": self._next,
            "p": self._previous,
        }
        with self._keyboard.cbreak(), suppress(KeyboardInterrupt):
            self._grade()
            while (key := self._keyboard.inkey(_POLL_SECONDS).lower()) != "q":
                if key in keys:
                    keys[key]()
                elif (stamps := self._look()) != self._stamps:
                    self._follow(stamps)

    def _look(self) -> Stamps:
        """By name, since many editors save by renaming a new file over the old."""
        stamps = {}
        for entry in os.scandir(self._workspace.root):
            with suppress(FileNotFoundError):
                if entry.name.endswith(tuple(SIZE_LIMITS)) and not entry.name.startswith("."):
                    facts = os.stat(entry)
                    stamps[entry.name] = facts.st_mtime_ns, facts.st_size, facts.st_ino
        return stamps

    def _follow(self, stamps: Stamps) -> None:
        """Turn to the level that was saved."""
        saved = {os.path.splitext(n)[0] for n in stamps if stamps[n] != self._stamps.get(n)}
        self._stamps = stamps
        levels = [level for level in self._levels if level.name in saved]
        if levels and self._level not in levels:
            self._level = levels[0]
        self._grade()
        if len(saved) > 1 or not levels:
            self._passed = {s.level for s in self._progress.standings() if s.passed}
            self._draw()

    def _grade(self) -> None:
        self._screen.print(styled([(_("Grading… (Ctrl-C quits)"), "dim")]), end="\r")
        level, self._result = self._level, None
        self._passed.discard(level)
        self._aside = ""
        try:
            submission = self._grader.read(self._workspace.file(level))
            result = self._result = self._progress.grade(level, submission)
        except (GraderError, OSError) as error:
            self._verdict = [str(error)]
        else:
            self._verdict = terminal.brief(result)
            if result.passed:
                self._passed.add(level)
                done = len(self._passed) == len(self._levels)
                self._aside = (
                    _("Every level passes. `grader pack` makes the zip to hand in.")
                    if done
                    else _("Press n for the next level.")
                )
        if self._look() == self._stamps:  # Otherwise we caught a save half way, and go again.
            self._draw()
        if self._result:  # Where there is no fork server, have the next process ready.
            self._grader.warm_for(submission.main.text)

    def _draw(self, body: list[Text] | None = None) -> None:
        full, empty = printable_or("█", "#"), printable_or("░", "-")
        bar = "".join(full if level in self._passed else empty for level in self._levels)
        keys = _("[h] hint  [t] task  [r] report  [n] next  [p] previous  [q] quit")
        if not self._grader.sandbox.confined:
            keys += "  " + _("(no sandbox)")
        watching = _("Save {file} to grade it.", file=self._workspace.file(self._level).name)
        footer = f"\n{bar} {len(self._passed)}/{len(self._levels)}  {watching}\n"
        aside = ["\n", self._aside, "\n"] if self._aside else []
        below = self._wrapped(styled([*aside, footer, (keys, "dim")]))
        room = max(5, self._screen.height - len(below) - 1)
        lines = self._wrapped(styled(self._verdict)) if body is None else body
        # The first lines matter most, so the last give way on a small screen.
        self._unread = lines[room - 1 :] if body is not None and lines[room:] else []
        if lines[room:]:
            more = _("… press t for more") if body else _("… press r for the whole report")
            lines = [*lines[: room - 1], Text(more, "dim")]
        with self._screen:  # In one write, so that nothing flickers.
            self._screen.clear()
            self._screen.print(Text("\n").join(lines + below), soft_wrap=True)

    def _wrapped(self, text: Text) -> list[Text]:
        return list(text.wrap(self._screen, max(20, self._screen.width - 1)))

    def _hint(self) -> None:
        hints = self._workspace.more_hints(self._level)
        self._aside = hints_text(hints, len(self._level.hints)), "cyan"
        self._draw()

    def _task(self) -> None:
        self._aside = ""
        task = for_terminal(self._level.text("task.md"), min(self._screen.width, 100) - 1)
        self._draw(self._unread or self._wrapped(Text.from_ansi(task)))

    def _report(self) -> None:
        from grader.render.html import Pages

        if self._result:
            path = self._workspace.root / "reports" / f"{self._level.name}.html"
            write_atomic(path, Pages(self._grader.course.root).report([self._result]).encode())
            open_in_browser(path.as_uri())
            self._aside = _("Wrote {path}", path=path)
            self._draw()

    def _next(self) -> None:
        after = self._levels.index(self._level) + 1
        ahead = self._levels[after:] + self._levels[:after]
        self._level = next((level for level in ahead if level not in self._passed), ahead[0])
        self._grade()

    def _previous(self) -> None:
        self._level = self._levels[self._levels.index(self._level) - 1]
        self._grade()
