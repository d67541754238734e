"""Read which modules and files a source refers to. The source need not be valid Python."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from grader.submission.source import Source
from grader.submission.tokens import LogicalLine, logical_lines, string_content

# A notebook's `%run` becomes a call to this function, which the sandbox provides.
RUN_FILE_FUNCTION = "__run_file__"
# Where the code has one of these names, a string may name a module.
_DYNAMIC_IMPORT_NAMES = ("import_module", "__import__", "__all__")
_MODULE_NAME = re.compile(r"[\w.-]{1,200}")
_MAX_PATH_CHARACTERS = 200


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

    @property
    def name_parts(self) -> list[str]:
        """The parts of the full dotted name: `a`, `b` and `c` for `from .a.b import c`."""
        dotted = f"{self.module}.{self.name.removesuffix('*')}"
        return [part for part in dotted.split(".") if part]


def imports_of(source: Source) -> Iterator[Import]:
    """Yield what the source's import statements take, at any depth."""
    for line in _lines_up_to_last(source, "import"):
        for statement in _split_tokens(line.tokens, ";"):
            if "import" in statement:
                yield from _read_import(statement, line.number)


def imports_in_strings(source: Source) -> Iterator[Import]:
    """Yield what the source may import through `import_module`, `exec` and the like.

    The string may be kept in a variable first, so every string in such a file is considered.
    """
    imports_by_name = any(_has_token(source, name) for name in _DYNAMIC_IMPORT_NAMES)
    runs_strings = _has_token(source, "exec")
    if not imports_by_name and not runs_strings:
        return

    # Every text ends with the empty string, so this reads all lines.
    for line in _lines_up_to_last(source, ""):
        for text in _strings_in(line):
            if imports_by_name and _MODULE_NAME.fullmatch(text):
                yield Import(line.number, text)
                yield Import(line.number, "." + text)
            if runs_strings:
                yield from imports_of(Source("", text.replace("\\n", "\n")))


def sys_path_folders(source: Source) -> Iterator[str]:
    """Yield the folders below the source's own that it may add to `sys.path`."""
    for line in _lines_up_to_last(source, "sys"):
        triples = zip(line.tokens, line.tokens[1:], line.tokens[2:], strict=False)
        if ("sys", ".", "path") in triples:
            for text in _strings_in(line):
                yield from local_paths(text)


def files_run(source: Source) -> Iterator[str]:
    """Yield the files that a notebook runs with `%run`, as their paths were typed."""
    for line in _lines_up_to_last(source, RUN_FILE_FUNCTION):
        # A call's first argument is two tokens after the function's name.
        for name, argument in zip(line.tokens, line.tokens[2:], strict=False):
            path = string_content(argument)
            if name == RUN_FILE_FUNCTION and path:
                yield path


def local_paths(typed_path: str) -> list[str]:
    """Return where a path from the student's machine may lead among their files, longest first.

    None of the results leaves their folder: `../week1/a.py` gives `week1/a.py` and `a.py`.
    """
    parts = re.split(r"[/\\:]", typed_path[-_MAX_PATH_CHARACTERS:])
    parts = [part for part in parts if part.strip(". ") and part.isprintable()]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _lines_up_to_last(source: Source, word: str) -> Iterator[LogicalLine]:
    """Yield each cell's logical lines, up to the last one that contains `word`.

    The later lines are left out because tokenizing is slow. A notebook is read cell by cell, so
    that an unclosed quote spoils one cell only.
    """
    for lines_before, text in source.cell_texts():
        if word not in text:
            continue
        last_line = text.count("\n", 0, text.rindex(word)) + 1
        for line in logical_lines(text):
            if line.number > last_line:
                break
            yield line._replace(number=lines_before + line.number)


def _has_token(source: Source, token: str) -> bool:
    return any(token in line.tokens for line in _lines_up_to_last(source, token))


def _strings_in(line: LogicalLine) -> Iterator[str]:
    """Yield the content of each string literal in the line that is not empty."""
    for token in line.tokens:
        content = string_content(token)
        if content:
            yield content


def _split_tokens(tokens: Sequence[str], separator: str) -> Iterator[list[str]]:
    """Yield the groups of tokens between the separators. No group is empty."""
    for is_separator, group in groupby(tokens, lambda token: token == separator):
        if not is_separator:
            yield list(group)


def _read_import(statement: list[str], line: int) -> Iterator[Import]:
    """Yield what a statement with the keyword `import` takes, if its names are valid."""
    tokens = [token for token in statement if token not in ("(", ")")]
    # Python normalizes identifiers in the same way.
    tokens = [unicodedata.normalize("NFKC", token) for token in tokens]
    keyword_position = tokens.index("import")

    # The statement may follow a heading on the same line, such as `if x:`.
    start = 0
    for position in range(keyword_position):
        if tokens[position] == ":":
            start = position + 1

    from_module = "".join(tokens[start + 1 : keyword_position])
    for item in _split_tokens(tokens[keyword_position + 1 :], ","):
        name, alias = _name_and_alias(item)
        if tokens[start] == "from":
            found = Import(line=line, module=from_module, name=name, alias=alias)
        else:
            found = Import(line=line, module=name, alias=alias)
        if found.module and all(part.isidentifier() for part in found.name_parts):
            yield found


def _name_and_alias(tokens: list[str]) -> tuple[str, str]:
    """Return `a.b` and `c` for the tokens of `a.b as c`. Without `as`, the alias is empty."""
    if "as" not in tokens[:-1]:
        return "".join(tokens), ""
    position = tokens.index("as")
    return "".join(tokens[:position]), tokens[position + 1]
