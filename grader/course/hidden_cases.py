"""Give each submission its own hidden cases, and estimate how hard their outputs are to guess."""

from functools import cached_property
from itertools import count, islice

from msgspec import msgpack

from grader.author import Case
from grader.course.expected_outputs import ExpectedOutputs
from grader.course.hidden_draws import HiddenDraws, derived_seed
from grader.errors import GraderError
from grader.logs import get_logger
from grader.remote import guess_difficulty
from grader.values import Value

logger = get_logger(__name__)

# A draw on which the course's own code fails is replaced by another, up to this many draws in all.
_MAX_TRIES = 10
# A case counts as fixed if it is the same in this many other draws.
_DRAWS_COMPARED = 3
# Above this tolerance, only a number's first digits are compared.
_LOOSE_TOLERANCE = 1e-6


class HiddenCases:
    """A level's source of hidden cases that its solutions can answer."""

    def __init__(self, draws: HiddenDraws, seed: int, expected: ExpectedOutputs) -> None:
        self._draws = draws
        self._seed = seed
        self._expected = expected
        self._bits: dict[tuple[str, str], float] = {}

    def draw(self, seed: int, subject: str | None = None) -> list[Case]:
        """Draw cases that the solutions can answer: only those of `subject`, if it is given."""
        for attempt in range(_MAX_TRIES):
            try:
                cases = _of_subject(self._draws.draw(derived_seed(seed, attempt)), subject)
                for case in cases:
                    self._expected.require_comparable_outputs(case)
                return cases
            except GraderError as error:
                logger.info("A draw of hidden cases failed: %s", error)

        logger.warning("%d draws of hidden cases failed, so the first draw is used", _MAX_TRIES)
        return _of_subject(self._draws.first, subject)

    @cached_property
    def fixed_cases(self) -> list[Case]:
        """The cases that are the same in every draw."""
        fixed = self._draws.first
        for number in range(_DRAWS_COMPARED):
            sample = self._draw_sample(number, subject=None)
            fixed = [case for case in fixed if case in sample]
        return fixed

    def _draw_sample(self, number: int, subject: str | None) -> list[Case]:
        """Draw cases for the grader's own estimates, and not for a submission."""
        return self.draw(derived_seed(self._seed, "sample", number), subject)

    def bits_to_guess(self, subject: str, output: str) -> float:
        """Return how hard it is to guess this output of one of the subject's cases, in bits."""
        if (subject, output) not in self._bits:
            self._bits[subject, output] = self._estimate_bits(subject, output)
        return self._bits[subject, output]

    def _estimate_bits(self, subject: str, output: str) -> float:
        """Estimate from a small sample of outputs, or from a large one if an output repeats."""
        cases = _with_output(self._draws.first, subject, output)
        if not cases:
            return guess_difficulty.ENOUGH_BITS

        draws = (self._draw_sample(number, subject) for number in count())
        for sample_size in (guess_difficulty.FIRST_SAMPLE_SIZE, guess_difficulty.FULL_SAMPLE_SIZE):
            if not all(case in self.fixed_cases for case in cases):
                for draw in islice(draws, sample_size):
                    drawn = _with_output(draw, subject, output)
                    cases += [case for case in drawn if case not in cases]
                    if len(cases) >= sample_size:
                        break

            values = [self._expected_value(case, output) for case in cases]
            encoded_values = [msgpack.encode(value) for value in values]
            if len(set(encoded_values)) == len(encoded_values):
                break

        least_size = min(
            guess_difficulty.bits_in_value(value, is_loose=_is_loose(case))
            for value, case in zip(values, cases, strict=True)
        )
        return guess_difficulty.bits_from_sample(encoded_values, least_size)

    def _expected_value(self, case: Case, output: str) -> Value:
        position = list(case.outputs).index(output)
        return self._expected.first_outputs(case)[position]


def _of_subject(cases: list[Case], subject: str | None) -> list[Case]:
    """Return the cases that have this subject, or all of them if it is None."""
    return [case for case in cases if subject in (None, case.subject)]


def _with_output(cases: list[Case], subject: str, output: str) -> list[Case]:
    return [case for case in cases if case.subject == subject and output in case.outputs]


def _is_loose(case: Case) -> bool:
    return max(case.rtol, case.atol) > _LOOSE_TOLERANCE
