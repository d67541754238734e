"""Keep what a submission prints, with the loading of its file apart from its cases."""

from grader.runtime.protocol import Printed


class PrintedLog:
    """The first `max_bytes` that the processes of one submission print.

    A file may be loaded many times, and only the first load that prints is kept.
    """

    def __init__(self, max_bytes: int) -> None:
        self._bytes_left = max_bytes
        self.on_load = ""
        # The process and the number of the load that `on_load` is from.
        self._kept_load: tuple[int, int] | None = None
        self._pieces: list[Printed] = []
        # Whether an import left out code under `if __name__ == "__main__"` that would print.
        self.has_skipped_main_block = False

    @property
    def is_full(self) -> bool:
        """Whether the code has printed as much as is kept."""
        return self._bytes_left <= 0

    def add(self, printed: Printed, process: int) -> None:
        """Keep as much as fits of what the process with this id has printed."""
        if self.is_full:
            return
        if printed.load:
            self._kept_load = self._kept_load or (process, printed.load)
            if self._kept_load != (process, printed.load):
                return

        content = printed.text.encode()[: self._bytes_left]
        self._bytes_left -= len(content)
        text = content.decode(errors="ignore")
        if printed.load:
            self.on_load += text
        else:
            self._pieces.append(Printed(text, printed.to_stderr))

    def take(self, *, only_stderr: bool = False) -> str:
        """Return what the cases have printed since this was last called."""
        pieces = self._pieces
        self._pieces = []
        return "".join(piece.text for piece in pieces if piece.to_stderr or not only_stderr)
