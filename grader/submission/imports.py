"""Read which modules and files a source refers to."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from grader.submission.source import Source
from grader.submission.tokens import LogicalLine, logical_lines, string_content

# A notebook's `%run` becomes a call to this function, which the sandbox provides.
RUN_FILE = "__run_file__"
# Where the code has one of these names, a string may name a module.
_IMPORTS_BY_NAME = ("import_module", "__import__", "__all__")
_MODULE_NAME = re.compile(r"[\w.-]{1,200}")


class Import(NamedTuple):
    """One module or name that an import statement takes.

    `from .a import b as c` has the module `.a`, the name `b` and the alias `c`. A plain `import`
    has no name.
    """

    line: int
    module: str
    name: str = ""
    alias: str = ""

    @property
    def package(self) -> str:
        """The first part of the module's name. It is empty in a relative import."""
        return self.module.partition(".")[0]

    @property
    def bound_name(self) -> str:
        """The name that the importing code then has."""
        return self.alias or self.name or self.package


def imports_of(source: Source) -> Iterator[Import]:
    """Yield what the source's import statements take, at any depth."""
    for line in _lines_with(source, "import"):
        for statement in _split(line.tokens, ";"):
            if "import" in statement:
                yield from _read_import(statement, line.number)


def imports_in_strings(source: Source) -> Iterator[Import]:
    """Yield what the source may import through `import_module`, `exec` and the like.

    The string may be kept in a variable first, so every string in such a file is considered.
    """
    names_modules = any(_has_name(source, name) for name in _IMPORTS_BY_NAME)
    runs_strings = _has_name(source, "exec")
    if not names_modules and not runs_strings:
        return
    for line in _lines_with(source, ""):
        for text in _strings(line):
            if names_modules and _MODULE_NAME.fullmatch(text):
                yield Import(line.number, text)
                yield Import(line.number, "." + text)
            if runs_strings:
                yield from imports_of(Source("", text.replace("\\n", "\n")))


def search_folders(source: Source) -> Iterator[str]:
    """Yield the folders below the source's own that it may add to `sys.path`."""
    for line in _lines_with(source, "sys"):
        if ("sys", ".", "path") in zip(line.tokens, line.tokens[1:], line.tokens[2:], strict=False):
            for text in _strings(line):
                yield from local_paths(text)


def files_run(source: Source) -> Iterator[str]:
    """Yield the files that a notebook runs with `%run`, as their paths were typed."""
    for line in _lines_with(source, RUN_FILE):
        for name, argument in zip(line.tokens, line.tokens[2:], strict=False):
            path = string_content(argument)
            if name == RUN_FILE and path:
                yield path


def local_paths(typed: str) -> list[str]:
    """Return where a path from the student's machine may lead among their files, longest first.

    None of the results leaves their folder: `../week1/a.py` gives `week1/a.py` and `a.py`.
    """
    parts = re.split(r"[/\\:]", typed[-200:])
    parts = [part for part in parts if part.strip(". ") and part.isprintable()]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _lines_with(source: Source, word: str) -> Iterator[LogicalLine]:
    """Yield at least the logical lines that contain `word`.

    Tokenizing is slow, so it ends at the word's last use. A notebook is read cell by cell, so that
    an unclosed quote spoils one cell only.
    """
    for lines_before, text in source.cell_texts():
        if word not in text:
            continue
        last = text.count("\n", 0, text.rindex(word)) + 1
        for line in logical_lines(text):
            if line.number > last:
                break
            yield line._replace(number=lines_before + line.number)


def _has_name(source: Source, name: str) -> bool:
    return any(name in line.tokens for line in _lines_with(source, name))


def _strings(line: LogicalLine) -> Iterator[str]:
    return filter(None, map(string_content, line.tokens))


def _split(tokens: Sequence[str], separator: str) -> Iterator[list[str]]:
    for is_separator, group in groupby(tokens, lambda token: token == separator):
        if not is_separator:
            yield list(group)


def _read_import(statement: list[str], line: int) -> Iterator[Import]:
    """Read a statement that has the keyword `import`. It may follow a heading, such as `if x:`."""
    tokens = [token for token in statement if token not in ("(", ")")]
    tokens = [unicodedata.normalize("NFKC", token) for token in tokens]
    keyword = tokens.index("import")
    start = max((index + 1 for index in range(keyword) if tokens[index] == ":"), default=0)
    origin = "".join(tokens[start + 1 : keyword])
    for item in _split(tokens[keyword + 1 :], ","):
        alias = next((after for before, after in pairwise(item) if before == "as"), "")
        taken = "".join(item[: item.index("as")] if alias else item)
        if tokens[start] == "from":
            found = Import(line, origin, taken, alias)
        else:
            found = Import(line, taken, alias=alias)
        parts = f"{found.module}.{found.name.removesuffix('*')}".split(".")
        if found.module and all(part.isidentifier() for part in parts if part):
            yield found
