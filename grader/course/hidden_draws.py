"""Draw a level's hidden cases again and again, under a secret seed.

Every draw keeps the names of the first draw, since a name made from a case's inputs reveals them.
"""

import ast
import re
from dataclasses import replace

from grader.author import Case
from grader.course.load_declarations import Declaration
from grader.digests import digest
from grader.i18n import Text

# How many draws are looked at, to see which names change.
_DRAWS_COMPARED = 3
_SEED_HEX_DIGITS = 32


def derived_seed(seed: int, *labels: object) -> int:
    """Make a new seed for each list of labels. It reveals nothing of the original seed."""
    hex_digits = digest(str(seed), *map(str, labels))
    return int(hex_digits[:_SEED_HEX_DIGITS], 16)


class HiddenDraws:
    """Draws a level's hidden cases. `first` holds the cases under the level's own seed."""

    def __init__(self, declaration: Declaration, seed: int, *, is_secret: bool) -> None:
        self._declaration = declaration
        self.first = declaration.hidden_cases(seed)
        if is_secret and self.first:
            self._replace_revealing_names(seed)
        declaration.require_distinct_names(self.first)

    def _replace_revealing_names(self, seed: int) -> None:
        """Number each case whose name shows its inputs, or changes from one draw to the next."""
        other_draws = [
            self._declaration.hidden_cases(derived_seed(seed, "sample", number))
            for number in range(_DRAWS_COMPARED)
        ]
        for position, case in enumerate(self.first):
            other_names = [draw[position].name for draw in other_draws if position < len(draw)]
            if _name_shows_inputs(case) or any(name != case.name for name in other_names):
                self.first[position] = replace(case, name=_numbered_name(position))

    def draw(self, seed: int) -> list[Case]:
        """Return the cases under another seed. An unchanged case is the first draw's own object."""
        cases = self._declaration.hidden_cases(seed)
        return [self._match_first_draw(case, position) for position, case in enumerate(cases)]

    def _match_first_draw(self, case: Case, position: int) -> Case:
        """Return the case under the name that its position has in the first draw."""
        if position >= len(self.first):
            return replace(case, name=_numbered_name(position))
        original = self.first[position]
        if case.default_step == original.default_step:
            return original
        if case.name == original.name:
            return case
        return replace(case, name=original.name)


def _numbered_name(position: int) -> Text:
    return Text(f"hidden case {position + 1}", zh=f"隐藏用例 {position + 1}")


def _name_shows_inputs(case: Case) -> bool:
    """Say whether the name spells out all of the case's inputs, as `is_prime(97)` does."""
    nodes = ast.walk(ast.parse(case.code))
    literals = [node.value for node in nodes if isinstance(node, ast.Constant)]
    values = [*literals, *case.inputs.values()]
    has_array = any(getattr(value, "shape", None) for value in values)
    if has_array:
        return False

    input_words = set(re.findall(r"\w+", " ".join([case.stdin, *map(str, values)])))
    if not input_words:
        return False
    return input_words <= set(re.findall(r"\w+", case.name))
