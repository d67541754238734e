"""Ask the hidden cases so that nothing can be learnt from them, or won by luck."""

from collections.abc import Container
from functools import cache
from random import Random

from msgspec.structs import replace

from grader.author import Case
from grader.course.hidden_draws import derived_seed
from grader.grading.case_runner import CaseRunner, Judged
from grader.grading.confirm_passes import confirm, require_time_left
from grader.grading.outcomes import Outcome
from grader.grading.snapshots import at
from grader.remote.guess_difficulty import ENOUGH_BITS
from grader.values import Failure


class HiddenAsker:
    """`forms` and `moments` are the way that the public cases settled. `seed` is the file's own."""

    def __init__(
        self, examiner: CaseRunner, forms: dict[str, int], moments: dict[str, int], seed: int
    ) -> None:
        self._examiner = examiner
        self._exam = examiner.exam
        self._forms = forms
        self._moments = moments
        self._seed = seed
        self._order = Random(derived_seed(seed, "order"))

    def ask_all(self) -> list[Judged]:
        """Ask them in a secret order, and return them in the author's."""
        exam = self._exam
        cases = [case for case in exam.cases if case.hidden]
        if not exam.is_secret or not cases:
            return list(map(self._ask, cases))
        cases = exam.hidden.draw(self._seed)
        judged = {case: self._ask(case) for case in self._shuffled(cases)}
        return [judged[case] for case in cases]

    def _ask(self, case: Case) -> Judged:
        form = self._forms.get(case.subject, 0)
        return self._examiner.ask(case, form, **at(self._moments, case))

    def _shuffled(self, cases: list[Case]) -> list[Case]:
        """Let each subject's cases change places."""
        shuffled = list(cases)
        for subject in sorted({case.subject for case in cases}):
            places = [place for place, case in enumerate(cases) if case.subject == subject]
            for old, new in zip(places, self._order.sample(places, len(places)), strict=True):
                shuffled[new] = cases[old]
        return shuffled

    def confirmed(self, outcomes: list[Outcome], solution: int) -> list[Outcome]:
        """Put a miss in the place of each right outcome that further draws do not bear out."""
        outcomes = list(outcomes)
        places: dict[tuple[str, str], list[int]] = {}
        for place, outcome in enumerate(outcomes):
            if outcome.case.hidden and self._exam.is_secret:
                places.setdefault((outcome.case.subject, outcome.output), []).append(place)
        for (subject, output), own_places in places.items():
            has_a_pass = any(outcomes[place].right for place in own_places)
            if has_a_pass and self._exam.hidden.bits(subject, output) < ENOUGH_BITS:
                self._confirm(outcomes, own_places, solution)
        return outcomes

    def _confirm(self, outcomes: list[Outcome], places: list[int], solution: int) -> None:
        """`places` are those of one output of one subject."""
        exam = self._exam
        subject = outcomes[places[0]].case.subject
        output = outcomes[places[0]].output

        @cache
        def draw(number: int) -> dict[str, Case]:
            cases = exam.hidden.draw(derived_seed(self._seed, "round", number), subject)
            return {case.name: case for case in cases if output in case.outputs}

        def ask_again(place: int, number: int) -> bool:
            first = outcomes[place].case
            case = draw(number).get(first.name, first)
            require_time_left(self._examiner.session, exam.limits)
            form = self._forms.get(subject, 0)
            judged = self._examiner.ask_again(case, form, **at(self._moments, case))
            outcome = judged[solution][list(case.outputs).index(output)]
            if not outcome.right:
                outcomes[place] = outcome
            return outcome.right

        bits = exam.hidden.bits(subject, output)
        passed = {place: bits for place in places if outcomes[place].right}
        confirm(passed, len(passed) == len(places), ask_again, self._order)


def without_claims(outcome: Outcome, limits_passed: Container[str]) -> Outcome:
    """Drop all that the code said of why it gave no value on a hidden input.

    Only a limit that the grader itself saw passed is kept, which the clock would show anyway.
    """
    failure = outcome.actual
    if not outcome.case.hidden or not isinstance(failure, Failure):
        return outcome
    is_kept = failure.cause in limits_passed or failure.cause == "count"
    return replace(outcome, actual=Failure(failure.cause if is_kept else "exception"))
