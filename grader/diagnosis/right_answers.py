"""Compare answers by their shape, in which every variable has the same name."""

import keyword
import re
from collections.abc import Iterable
from heapq import nlargest

from grader.digests import digest
from grader.submission.source import Source

# How many answers a search gets, and how many different ones they are chosen from.
NEAREST_COUNT = 6
MAX_KEPT = 400
_MAX_CHARACTERS = 20_000
_TOKENS_IN_A_RUN = 3
_DIGEST_LENGTH = 8
# These only compare answers, so they need not read Python exactly.
_COMMENT_OR_DOCSTRING = re.compile(r"#.*|\"\"\"[\s\S]*?\"\"\"")
_TOKEN = re.compile(r"\.?\w+\(?|[<>=!+*/-]+|\S")
_VARIABLE = re.compile(r"[^\W\d]\w*")

Shape = frozenset[int]


class RightAnswers:
    """The right answers to one level. Those that differ only in names and comments count once."""

    def __init__(self, sources: Iterable[Source] = ()) -> None:
        self._by_shape: dict[Shape, Source] = {}
        for source in sources:
            self.add(source)

    @property
    def is_full(self) -> bool:
        """Whether further answers are ignored."""
        return len(self._by_shape) >= MAX_KEPT

    def add(self, source: Source) -> None:
        """Keep a graded file that passed, without its prose."""
        if len(source.text) <= _MAX_CHARACTERS and not self.is_full:
            code = Source("right.py", source.text, cell_start_lines=source.cell_start_lines)
            self._by_shape.setdefault(_shape_of(source.text), code)

    def nearest_to(self, source: Source) -> list[Source]:
        """Return the few answers that are most like this one, the nearest first."""
        shape = _shape_of(source.text[:_MAX_CHARACTERS])

        def likeness(other: Shape) -> float:
            shared = len(shape & other)
            return shared / (len(shape) + len(other) - shared or 1)

        by_shape = dict(self._by_shape)  # Another thread may be adding to it.
        return [by_shape[other] for other in nlargest(NEAREST_COUNT, by_shape, key=likeness)]


def new_code_digest(original: str, repaired: str) -> str:
    """Return a digest that is equal for repairs whose new lines have the same shape."""

    def lines_of(text: str) -> set[tuple[str, ...]]:
        # A repaired file is written anew, with its own quotes and without needless brackets.
        code = _COMMENT_OR_DOCSTRING.sub("", text).replace('"', "'")
        lines = map(_TOKEN.findall, code.split("\n"))
        return {tuple(token for token in line if token not in "()") for line in lines}

    shapes = [" ".join(_without_names(line)) for line in lines_of(repaired) - lines_of(original)]
    return digest(*sorted(shapes))[:_DIGEST_LENGTH]


def _shape_of(text: str) -> Shape:
    """Return a hash of each short run of tokens."""
    tokens = _without_names(_TOKEN.findall(_COMMENT_OR_DOCSTRING.sub("", text)))
    starts = range(len(tokens) - _TOKENS_IN_A_RUN + 1)
    return frozenset(hash(tuple(tokens[start : start + _TOKENS_IN_A_RUN])) for start in starts)


def _without_names(tokens: Iterable[str]) -> list[str]:
    return [
        "name" if _VARIABLE.fullmatch(token) and not keyword.iskeyword(token) else token
        for token in tokens
    ]
