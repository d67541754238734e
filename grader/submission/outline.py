"""The begin and end markers, and where things are in a file. Works on code that cannot parse."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from grader.submission.imports import imports_of
from grader.submission.source import Source
from grader.submission.tokens import logical_lines, with_depths

_DECORATION = " \t\u3000#*-=_/~'\"＊＃"
_DEFINITION = re.compile(r"([ \t]*)(?:async[ \t]+)?(?:def|class)[ \t]+(\w+)")
_ASSIGNMENT = re.compile(r"^[ \t]*([\w ,()\[\]]{1,200})(?::[^=\n]{1,80})?=(?!=)", re.MULTILINE)
_PLACEHOLDERS = {"pass", "...", "'''", '"""'}
# A logical line as it is compared: its depth, its tokens, and any text that was not tokenized.
_Statement = tuple[int, tuple[str, ...], str]


class Span(NamedTuple):
    """Line numbers, from 1, both included. A region's span includes its markers."""

    first: int
    last: int

    def holds(self, line: int) -> bool:
        return self.first <= line <= self.last


def marker(line: str) -> str | None:
    """`begin` or `end`, if the line is a marker in any spelling."""
    word = line.strip(_DECORATION).lower()
    return word if word in ("begin", "end") and word != line.strip().lower() else None


def normalize_name(name: str) -> str:
    """The spelling under which `computeCost` and `compute_cost` are the same name."""
    return name.replace("_", "").lower()


class Outline:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.whole = Span(1, len(self.lines))

    @cached_property
    def code(self) -> list[str]:
        """Each line without its comment and spacing; empty where it holds no code.

        This is for finding things. It drops indentation and parts of strings, so it cannot tell
        whether two programs are the same.
        """
        return [
            "" if n in self._marker_lines else "".join(line.partition("#")[0].split())
            for n, line in enumerate(self.lines, 1)
        ]

    @cached_property
    def _marker_lines(self) -> dict[int, str]:
        return {n: word for n, line in enumerate(self.lines, 1) if (word := marker(line))}

    @cached_property
    def markers(self) -> dict[int, str]:
        """By line. Beside a decorated `end`, a plain `# end` is only a comment."""
        found = self._marker_lines
        plain = {n for n in found if re.fullmatch(r"\s*#\s*\w+\s*", self.lines[n - 1])}
        decorated = {word for n, word in found.items() if n not in plain}
        return {n: word for n, word in found.items() if n not in plain or word not in decorated}

    @cached_property
    def regions(self) -> list[Span]:
        pairs = pairwise(self.markers.items())
        return [Span(a, b) for (a, first), (b, last) in pairs if (first, last) == ("begin", "end")]

    @cached_property
    def definitions(self) -> dict[str, Span]:
        """The outermost functions and classes. Of two with one name, the later."""
        spans: dict[str, Span] = {}
        name, depth = None, 0
        for number, line in enumerate(self.lines, 1):
            code, indent = self.code[number - 1], len(line) - len(line.lstrip())
            word = self.markers.get(number)
            if name and code and indent <= depth and not code.startswith(")"):
                name = None
            if name and (code or (word and (indent > depth or word == "end"))):
                spans[name] = Span(spans[name].first, number)
            elif not name and (match := _DEFINITION.match(line)):
                name, depth = match[2], len(match[1])
                spans[name] = Span(number, number)
        return spans

    def definition(self, name: str) -> Span | None:
        return self.definitions.get(name) or self._loosely.get(normalize_name(name))

    @cached_property
    def _loosely(self) -> dict[str, Span]:
        return {normalize_name(name): span for name, span in reversed(self.definitions.items())}

    def parameters(self, function: str) -> list[str]:
        span = self.definition(function)
        heading = "".join(self.code[span.first - 1 : span.first + 8])[:1000] if span else ""
        listed = re.sub(r"\[[^]]*\]", "", heading.partition("(")[2].partition(")")[0]).split(",")
        return [name for part in listed if (name := re.split("[:=]", part)[0]).isidentifier()]

    def owner(self, line: int) -> str | None:
        """The function or class that a line belongs to; None at the top level."""
        return self._owners.get(line)

    @cached_property
    def _owners(self) -> dict[int, str]:
        spans = self.definitions.items()
        return {line: name for name, (first, last) in spans for line in range(first, last + 1)}

    def regions_of(self, name: str | None) -> list[Span]:
        """The regions inside a definition or, for None, at the top level."""
        if name is None:
            return [region for region in self.regions if self.owner(region.first) is None]
        span = self.definition(name)
        return [region for region in self.regions if span and span.holds(region.first)]

    def code_in(self, span: Span) -> list[tuple[int, str]]:
        numbered = enumerate(self.code[span.first - 1 : span.last], span.first)
        return [(number, code) for number, code in numbered if code and code not in _PLACEHOLDERS]

    def is_untouched(self, stub: "Outline") -> bool:
        """Whether the file holds no code, or only the stub's.

        Comments, markers, the spacing between tokens and the width of the indentation may differ.
        """
        if "".join(self.code) not in ("", "".join(stub.code)):  # Tokenizing takes longer.
            return False
        given = stub._all_statements
        own = list(islice(self._statements(self.whole), len(given) + 1))
        return own in ([], given)

    def has_same_definition(self, other: "Outline", name: str) -> bool:
        """Whether both files define `name` with the same code, apart from placeholders."""
        if self.code_of(name) != other.code_of(name):
            return False
        return self._definition_statements(name) == other._definition_statements(name)

    @cached_property
    def _all_statements(self) -> list[_Statement]:
        return list(self._statements(self.whole))

    def _definition_statements(self, name: str) -> list[_Statement]:
        span = self.definition(name)
        statements = self._statements(span) if span else ()
        return [one for one in statements if "".join(one[1]) not in _PLACEHOLDERS]

    def _statements(self, span: Span) -> Iterator[_Statement]:
        lines = logical_lines("\n".join(self.lines[span.first - 1 : span.last]))
        # A marker may be written as a string, or with no `#` in front.
        code = (line for line in lines if span.first - 1 + line.number not in self._marker_lines)
        for depth, line in with_depths(code):
            yield depth, line.tokens, line.unread

    def supplies(self, name: str) -> bool:
        """Whether it defines this function with no region in it."""
        return bool(self.definition(name)) and not self.regions_of(name)

    def defines(self, name: str) -> bool:
        """Whether this is one of its functions, classes, imports or top-level variables."""
        return normalize_name(name) in self._names

    @cached_property
    def _names(self) -> set[str]:
        top = [line for n, line in enumerate(self.lines, 1) if self.owner(n) is None]
        targets = _ASSIGNMENT.findall("\n".join(top))
        imports = imports_of(Source("", self.text))
        imported = [taken.bound_name for taken in imports if self.owner(taken.line) is None]
        words = re.findall(r"\w+", " ".join(targets))
        return set(map(normalize_name, [*self.definitions, *words, *imported]))

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", " ".join(line.split("#")[0] for line in self.lines)))

    def code_of(self, name: str) -> list[str]:
        span = self.definition(name)
        return [code for _number, code in self.code_in(span)] if span else []

    def outside_regions(self) -> list[tuple[int, str]]:
        inside = {line for first, last in self.regions for line in range(first, last + 1)}
        return [pair for pair in self.code_in(self.whole) if pair[0] not in inside]
