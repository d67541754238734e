"""A level's hidden cases, drawn again and again under a secret seed.

A draw keeps the names of the first, since a name made from its inputs would give them away.
"""

import ast
import re
from dataclasses import replace

from grader.author import Case
from grader.course.declaration import Declaration
from grader.files import digest
from grader.i18n import Text

# How many draws are looked at, to see which names change.
_DRAWS_COMPARED = 3


def derived_seed(seed: int, *labels: object) -> int:
    """Make a seed that shows nothing of the one that it comes from."""
    return int(digest(str(seed), *map(str, labels))[:32], 16)


class HiddenDraws:
    """`first` are the hidden cases under the seed itself."""

    def __init__(self, declaration: Declaration, seed: int, is_secret: bool) -> None:
        self._declaration = declaration
        self.first = declaration.hidden(seed)
        if is_secret and self.first:
            seeds = [derived_seed(seed, "sample", n) for n in range(_DRAWS_COMPARED)]
            self._hide_names([declaration.hidden(one) for one in seeds])
        declaration.require_distinct_names(self.first)

    def _hide_names(self, others: list[list[Case]]) -> None:
        for position, case in enumerate(self.first):
            twins = [other[position] for other in others if position < len(other)]
            if _tells_an_input(case) or any(twin.name != case.name for twin in twins):
                self.first[position] = replace(case, name=_numbered(position))

    def draw(self, seed: int) -> list[Case]:
        """Return the cases under another seed. A fixed one is the very object of the first draw."""
        cases = []
        for position, case in enumerate(self._declaration.hidden(seed)):
            if position >= len(self.first):
                cases.append(replace(case, name=_numbered(position)))
            elif case.own_step == self.first[position].own_step:
                cases.append(self.first[position])
            else:
                name = self.first[position].name
                cases.append(case if case.name == name else replace(case, name=name))
        return cases


def _numbered(position: int) -> Text:
    return Text(f"hidden case {position + 1}", zh=f"隐藏用例 {position + 1}")


def _tells_an_input(case: Case) -> bool:
    """Whether the name spells out all of the case's inputs, as `is_prime(97)` does."""
    literals = [node for node in ast.walk(ast.parse(case.code)) if isinstance(node, ast.Constant)]
    values = [*(literal.value for literal in literals), *case.inputs.values()]
    if any(getattr(value, "shape", None) for value in values):
        return False
    words = set(re.findall(r"\w+", " ".join([case.stdin, *map(str, values)])))
    return bool(words) and words <= set(re.findall(r"\w+", case.name))
