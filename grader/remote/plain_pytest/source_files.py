"""Put the student's code on disk, for tests that read it or run it as a script."""

import linecache
from pathlib import Path

from grader.runtime.protocol import Setup


def main_path(setup: Setup) -> str:
    """Return the path at which the tests expect the graded file."""
    return next(iter(setup.level_files), setup.module_name.replace(".", "/") + ".py")


def write_sources(setup: Setup, folder: Path) -> None:
    """Write each of a setup's sources into the folder, unless the tests have a file of its name."""
    main, *siblings = setup.sources
    texts = {source.file: source.text for source in siblings} | {main_path(setup): main.text}
    for name, text in texts.items():
        path = folder / name
        if name not in setup.files and path.name != "conftest.py":
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")

    # `inspect` and tracebacks read source lines from this cache.
    for source in setup.sources:
        lines = f"{source.text}\n".splitlines(keepends=True)
        linecache.cache[source.file] = (len(source.text), None, lines, source.file)
