"""Give each file hidden cases of its own, and know how hard their outputs are to guess."""

from contextlib import suppress
from functools import cached_property
from itertools import count, islice

from msgspec import msgpack

from grader.author import Case
from grader.course.expected_outputs import ExpectedOutputs
from grader.course.hidden_draws import HiddenDraws, derived_seed
from grader.errors import GraderError
from grader.remote import guess_difficulty
from grader.values import Value

# A draw on which the course's own code fails is passed over, but not for ever.
_TRIES = 10
_LOOSE_TOLERANCE = 1e-6


class HiddenCases:
    def __init__(self, draws: HiddenDraws, seed: int, expected: ExpectedOutputs) -> None:
        self._draws = draws
        self._seed = seed
        self._expected = expected
        self._bits: dict[tuple[str, str], float] = {}

    def draw(self, seed: int, subject: str | None = None) -> list[Case]:
        """Draw cases that the solutions can answer: those of one `subject`, if it is given."""
        for attempt in range(_TRIES):
            with suppress(GraderError):
                cases = self._draws.draw(derived_seed(seed, attempt))
                cases = [case for case in cases if subject in (None, case.subject)]
                for case in cases:
                    self._expected.require_usable(case)
                return cases
        return [case for case in self._draws.first if subject in (None, case.subject)]

    @cached_property
    def fixed(self) -> list[Case]:
        """The cases that are the same in every draw."""
        others = [self._sample(number, subject=None) for number in range(3)]
        return [case for case in self._draws.first if all(case in other for other in others)]

    def _sample(self, number: int, subject: str | None) -> list[Case]:
        return self.draw(derived_seed(self._seed, "sample", number), subject)

    def bits(self, subject: str, output: str) -> float:
        """How hard it is to guess one output of one of the subject's cases."""
        if (subject, output) not in self._bits:
            self._bits[subject, output] = self._estimate(subject, output)
        return self._bits[subject, output]

    def _estimate(self, subject: str, output: str) -> float:
        def has_it(case: Case) -> bool:
            return case.subject == subject and output in case.outputs

        cases = list(filter(has_it, self._draws.first))
        if not cases:
            return guess_difficulty.ENOUGH_BITS
        draws = (self._sample(number, subject) for number in count())
        for size in (guess_difficulty.FIRST_SAMPLE, guess_difficulty.FULL_SAMPLE):
            for draw in islice(draws, 0 if all(case in self.fixed for case in cases) else size):
                cases += [case for case in filter(has_it, draw) if case not in cases]
                if len(cases) >= size:
                    break
            values = [self._output(case, output) for case in cases]
            keys = list(map(msgpack.encode, values))
            if len(set(keys)) == len(keys):
                break
        sizes = map(guess_difficulty.size_in_bits, values, map(_is_loose, cases))
        return guess_difficulty.bits_of_each(keys, min(sizes))

    def _output(self, case: Case, output: str) -> Value:
        return self._expected.first_outputs(case)[list(case.outputs).index(output)]


def _is_loose(case: Case) -> bool:
    return max(case.rtol, case.atol) > _LOOSE_TOLERANCE
