"""Run the hidden cases so that nothing can be learnt from them, and none is passed by luck."""

from collections.abc import Container
from functools import cache
from random import Random

from msgspec.structs import replace

from grader.author import Case
from grader.course.hidden_draws import derived_seed
from grader.grading.case_runner import CaseRunner, OutcomesBySolution
from grader.grading.detect_calling_conventions import Conventions
from grader.grading.lucky_pass_check import confirm_passes, require_time_left
from grader.grading.outcomes import Outcome
from grader.remote.guess_difficulty import ENOUGH_BITS
from grader.values import Failure


class HiddenCaseRunner:
    """Runs one submission's hidden cases, with the conventions that its public cases settled.

    `seed` is the submission's own.
    """

    def __init__(self, case_runner: CaseRunner, conventions: Conventions, seed: int) -> None:
        self._case_runner = case_runner
        self._prepared = case_runner.prepared
        self._conventions = conventions
        self._seed = seed
        self._random = Random(derived_seed(seed, "order"))

    def run_all(self) -> list[OutcomesBySolution]:
        """Run the cases in a secret order, and return their outcomes in the author's order."""
        cases = [case for case in self._prepared.cases if case.hidden]
        if not self._prepared.is_secret or not cases:
            return [self._run(case) for case in cases]

        cases = self._prepared.hidden_cases.draw(self._seed)
        outcomes_by_case = {case: self._run(case) for case in self._shuffled(cases)}
        return [outcomes_by_case[case] for case in cases]

    def _run(self, case: Case) -> OutcomesBySolution:
        form = self._conventions.form_for(case)
        return self._case_runner.run(case, form, self._conventions.snapshots_for(case))

    def _shuffled(self, cases: list[Case]) -> list[Case]:
        """Return the cases with those of each subject shuffled among their own positions."""
        shuffled = list(cases)
        for subject in sorted({case.subject for case in cases}):
            indices = [index for index, case in enumerate(cases) if case.subject == subject]
            new_indices = self._random.sample(indices, len(indices))
            for old, new in zip(indices, new_indices, strict=True):
                shuffled[new] = cases[old]
        return shuffled

    def confirm(self, outcomes: list[Outcome], solution_index: int) -> list[Outcome]:
        """Return the outcomes, with each pass that fails a further draw replaced by the failure."""
        outcomes = list(outcomes)
        if not self._prepared.is_secret:
            return outcomes

        indices_by_output: dict[tuple[str, str], list[int]] = {}
        for index, outcome in enumerate(outcomes):
            if outcome.case.hidden:
                key = (outcome.case.subject, outcome.output)
                indices_by_output.setdefault(key, []).append(index)

        hidden = self._prepared.hidden_cases
        for (subject, output), indices in indices_by_output.items():
            has_a_pass = any(outcomes[index].right for index in indices)
            if has_a_pass and hidden.bits_to_guess(subject, output) < ENOUGH_BITS:
                self._confirm_output(outcomes, indices, solution_index)
        return outcomes

    def _confirm_output(
        self, outcomes: list[Outcome], indices: list[int], solution_index: int
    ) -> None:
        """Confirm the outcomes at `indices`, in place. They are of one output of one subject."""
        hidden = self._prepared.hidden_cases
        subject = outcomes[indices[0]].case.subject
        output = outcomes[indices[0]].output

        @cache
        def cases_by_name(round_number: int) -> dict[str, Case]:
            cases = hidden.draw(derived_seed(self._seed, "round", round_number), subject)
            return {case.name: case for case in cases if output in case.outputs}

        def ask_again(index: int, round_number: int) -> bool:
            original = outcomes[index].case
            case = cases_by_name(round_number).get(original.name, original)
            require_time_left(self._case_runner.session, self._prepared.limits)
            form = self._conventions.form_for(case)
            snapshots = self._conventions.snapshots_for(case)
            by_solution = self._case_runner.run_again(case, form, snapshots)
            outcome = by_solution[solution_index][list(case.outputs).index(output)]
            if not outcome.right:
                outcomes[index] = outcome
            return outcome.right

        bits = hidden.bits_to_guess(subject, output)
        passed = {index: bits for index in indices if outcomes[index].right}
        confirm_passes(passed, ask_again, self._random, all_passed=len(passed) == len(indices))


def redact_hidden_failure(outcome: Outcome, limits_exceeded: Container[str]) -> Outcome:
    """Drop all that the code reported about why it gave no value on a hidden input.

    A limit that the grader itself saw exceeded is kept, since the clock would show that anyway.
    """
    failure = outcome.failure
    if not outcome.case.hidden or not failure:
        return outcome
    if failure.cause in limits_exceeded or failure.cause == "count":
        return replace(outcome, actual=Failure(failure.cause))
    return replace(outcome, actual=Failure("exception"))
