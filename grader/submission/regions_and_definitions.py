"""Find a file's markers, regions and definitions. This works on code that cannot be parsed.

A marker is a line such as `# *** Begin ***` or `# *** End ***`. A region runs from a begin marker
to an end marker, and is where the student writes. Lines are numbered from 1.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from grader.submission.imports import imports_of
from grader.submission.source import Source
from grader.submission.tokens import logical_lines, with_depths

# The characters that may surround a marker's word.
_MARKER_DECORATION = " \t\u3000#*-=_/~'\"＊＃"
_ONE_WORD_COMMENT = r"\s*#\s*\w+\s*"
_DEFINITION = re.compile(r"(?P<indent>[ \t]*)(?:async[ \t]+)?(?:def|class)[ \t]+(?P<name>\w+)")
# Its group holds the targets of an assignment.
_ASSIGNMENT = re.compile(r"^[ \t]*([\w ,()\[\]]{1,200})(?::[^=\n]{1,80})?=(?!=)", re.MULTILINE)
_PLACEHOLDERS = {"pass", "...", "'''", '"""', "raiseNotImplementedError()"}
_MAX_SIGNATURE_LINES = 9
_MAX_SIGNATURE_CHARACTERS = 1000


class Span(NamedTuple):
    """A range of lines that includes both ends. A region's span includes its markers."""

    first: int
    last: int

    def contains(self, line: int) -> bool:
        """Return whether a line is in this span."""
        return self.first <= line <= self.last


class _Statement(NamedTuple):
    """A logical line, in the form in which two files are compared."""

    depth: int
    tokens: tuple[str, ...]
    untokenized_text: str


def marker_word_in(line: str) -> str | None:
    """Return "begin" or "end" if the line is a marker in any spelling, or else None."""
    word = line.strip(_MARKER_DECORATION).lower()
    # The bare word, with no decoration, is a variable's name.
    if word in ("begin", "end") and word != line.strip().lower():
        return word
    return None


def normalize_name(name: str) -> str:
    """Return the spelling under which `computeCost` and `compute_cost` are the same name."""
    return name.replace("_", "").lower()


class Outline:
    """The structure of one file's text. Each part is worked out when it is first used."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = text.split("\n")
        self.whole_span = Span(1, len(self.lines))

    @cached_property
    def compact_lines(self) -> list[str]:
        """Each line without its comment and spacing. It is empty where the line holds no code.

        This is for searching. It drops indentation and parts of strings, so it cannot tell whether
        two programs are the same.
        """
        compact_lines = ["".join(line.partition("#")[0].split()) for line in self.lines]
        for number in self._possible_markers:
            compact_lines[number - 1] = ""
        return compact_lines

    @cached_property
    def words(self) -> set[str]:
        """All words of the file that are not in a comment."""
        without_comments = " ".join(line.split("#")[0] for line in self.lines)
        return set(re.findall(r"\w+", without_comments))

    @cached_property
    def markers(self) -> dict[int, str]:
        """The word of each marker, "begin" or "end", by its line.

        In a file that has a decorated `end`, a plain `# end` is only a comment. The same goes for
        `begin`.
        """
        decorated_lines = set()
        decorated_words = set()
        for number, word in self._possible_markers.items():
            if not re.fullmatch(_ONE_WORD_COMMENT, self.lines[number - 1]):
                decorated_lines.add(number)
                decorated_words.add(word)

        markers = {}
        for number, word in self._possible_markers.items():
            if number in decorated_lines or word not in decorated_words:
                markers[number] = word
        return markers

    @cached_property
    def regions(self) -> list[Span]:
        """The span from each begin marker to the next marker, if that is an end marker."""
        regions = []
        for first, last in pairwise(self.markers):
            if self.markers[first] == "begin" and self.markers[last] == "end":
                regions.append(Span(first, last))
        return regions

    @cached_property
    def definitions(self) -> dict[str, Span]:
        """The outermost functions and classes, by name. Of two with one name, the later counts."""
        spans: dict[str, Span] = {}
        # The definition that the loop is in, and the indentation of its first line.
        name = None
        definition_indent = 0

        for number, line in enumerate(self.lines, 1):
            code = self.compact_lines[number - 1]
            if name:
                is_indented = len(line) - len(line.lstrip()) > definition_indent
                marker_word = self.markers.get(number)
                # The `)` that closes a long signature need not be indented.
                if code and not is_indented and not code.startswith(")"):
                    name = None
                elif code or marker_word == "end" or (marker_word == "begin" and is_indented):
                    spans[name] = Span(spans[name].first, number)

            if not name:
                match = _DEFINITION.match(line)
                if match:
                    name = match["name"]
                    definition_indent = len(match["indent"])
                    spans[name] = Span(number, number)
        return spans

    def definition_span(self, name: str) -> Span | None:
        """Return the span of a function or class, found by its exact or its normalized name."""
        if name in self.definitions:
            return self.definitions[name]
        return self._definitions_by_normalized_name.get(normalize_name(name))

    def defines(self, name: str) -> bool:
        """Return whether the file has a top-level function, class, import or variable `name`."""
        return normalize_name(name) in self._top_level_names

    def supplies(self, name: str) -> bool:
        """Return whether the file has this function or class finished, with no region in it."""
        return bool(self.definition_span(name)) and not self.regions_of(name)

    def parameters(self, function: str) -> list[str]:
        """Return the names of a function's parameters, without `*args` and `**kwargs`."""
        span = self.definition_span(function)
        if not span:
            return []

        start = span.first - 1
        signature = "".join(self.compact_lines[start : start + _MAX_SIGNATURE_LINES])
        signature = signature[:_MAX_SIGNATURE_CHARACTERS]
        in_parentheses = signature.partition("(")[2].partition(")")[0]
        # The commas in an annotation such as `dict[str, int]` do not separate parameters.
        without_brackets = re.sub(r"\[[^]]*\]", "", in_parentheses)
        names = [re.split("[:=]", parameter)[0] for parameter in without_brackets.split(",")]
        return [name for name in names if name.isidentifier()]

    def enclosing_definition(self, line: int) -> str | None:
        """Return the function or class that a line belongs to, or None at the top level."""
        return self._definition_names_by_line.get(line)

    def regions_of(self, name: str | None) -> list[Span]:
        """Return the regions inside a definition or, for None, those at the top level."""
        if name is None:
            return [
                region for region in self.regions if self.enclosing_definition(region.first) is None
            ]
        span = self.definition_span(name)
        return [region for region in self.regions if span and span.contains(region.first)]

    def code_in(self, span: Span) -> list[tuple[int, str]]:
        """Return the number and compact text of each line of real code in a span."""
        numbered = enumerate(self.compact_lines[span.first - 1 : span.last], span.first)
        return [(number, code) for number, code in numbered if code and code not in _PLACEHOLDERS]

    def code_of(self, name: str) -> list[str]:
        """Return the lines of a definition, as `code_in` finds them, without their numbers."""
        span = self.definition_span(name)
        if not span:
            return []
        return [code for _number, code in self.code_in(span)]

    def code_outside_regions(self) -> list[tuple[int, str]]:
        """Return the lines that are in no region, as `code_in` finds them."""
        inside: set[int] = set()
        for region in self.regions:
            inside.update(range(region.first, region.last + 1))
        return [
            (number, code) for number, code in self.code_in(self.whole_span) if number not in inside
        ]

    def is_untouched(self, stub: "Outline") -> bool:
        """Return whether the file holds no code, or only the stub's.

        Comments, markers, the spacing between tokens and the width of the indentation may differ.
        """
        # This rough check comes first because tokenizing takes longer.
        if "".join(self.compact_lines) not in ("", "".join(stub.compact_lines)):
            return False

        stub_statements = stub._all_statements
        # One statement more than the stub has is enough to show a difference.
        own_statements = list(
            islice(self._statements_in(self.whole_span), len(stub_statements) + 1)
        )
        return not own_statements or own_statements == stub_statements

    def has_same_definition(self, other: "Outline", name: str) -> bool:
        """Return whether both files define `name` with the same code, apart from placeholders."""
        if self.code_of(name) != other.code_of(name):
            return False
        return self._definition_statements(name) == other._definition_statements(name)

    @cached_property
    def _possible_markers(self) -> dict[int, str]:
        """The word of each line that looks like a marker, by its line."""
        words_by_line = {}
        for number, line in enumerate(self.lines, 1):
            word = marker_word_in(line)
            if word:
                words_by_line[number] = word
        return words_by_line

    @cached_property
    def _definitions_by_normalized_name(self) -> dict[str, Span]:
        """The definitions by normalized name. Of two with the same one, the first counts."""
        return {normalize_name(name): span for name, span in reversed(self.definitions.items())}

    @cached_property
    def _definition_names_by_line(self) -> dict[int, str]:
        names_by_line = {}
        for name, span in self.definitions.items():
            for line in range(span.first, span.last + 1):
                names_by_line[line] = name
        return names_by_line

    @cached_property
    def _top_level_names(self) -> set[str]:
        """The normalized names of all definitions, and of the top-level variables and imports."""
        names = list(self.definitions)

        numbered = enumerate(self.lines, 1)
        top_level_lines = [
            line for number, line in numbered if self.enclosing_definition(number) is None
        ]
        assignment_targets = _ASSIGNMENT.findall("\n".join(top_level_lines))
        names += re.findall(r"\w+", " ".join(assignment_targets))

        for imported in imports_of(Source("", self.text)):
            if self.enclosing_definition(imported.line) is None:
                names.append(imported.bound_name)
        return set(map(normalize_name, names))

    @cached_property
    def _all_statements(self) -> list[_Statement]:
        return list(self._statements_in(self.whole_span))

    def _definition_statements(self, name: str) -> list[_Statement]:
        """Return a definition's statements without its placeholders."""
        span = self.definition_span(name)
        if not span:
            return []
        statements = self._statements_in(span)
        return [one for one in statements if "".join(one.tokens) not in _PLACEHOLDERS]

    def _statements_in(self, span: Span) -> Iterator[_Statement]:
        offset = span.first - 1
        lines = logical_lines("\n".join(self.lines[offset : span.last]))
        # The tokenizer takes a marker for code if it is written as a string, or with no `#`.
        code_lines = (line for line in lines if offset + line.number not in self._possible_markers)
        for depth, line in with_depths(code_lines):
            yield _Statement(
                depth=depth, tokens=line.tokens, untokenized_text=line.untokenized_text
            )
