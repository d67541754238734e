"""Run cases on one submission, and compare what it returns with the reference's outputs."""

from msgspec.structs import replace

from grader.author import Case, Limits
from grader.course.prepared_level import PreparedLevel
from grader.grading.outcomes import STUB_FORM, Dispute, Outcome, count_right
from grader.remote.host_messages import TestResult
from grader.runtime.protocol import Step
from grader.submission.regions_and_definitions import Outline, normalize_name
from grader.submission.source import Source
from grader.values import Failure, Printout, Value

# One case's outcomes against each of the level's right solutions.
OutcomesBySolution = list[list[Outcome]]
# When to read each of a script's outputs, as a `Step` has it.
Snapshots = list[int | None]

_SKIPPED = Failure("skipped")


class CaseRunner:
    """Runs a level's cases in one submission's processes, and remembers their outcomes.

    Diagnosis turns `runs_unused_statements` off for its experiments, which may then call any of
    the file's functions.
    """

    def __init__(
        self,
        prepared: PreparedLevel,
        sources: list[Source],
        limits: Limits,
        *,
        runs_unused_statements: bool,
        abort_if_slow: bool,
    ) -> None:
        self.prepared = prepared
        setup = prepared.process_factory.setup(sources, limits)
        other_functions = []
        if not runs_unused_statements:
            asked_for = set(map(normalize_name, setup.functions))
            definitions = Outline(sources[0].text).definitions
            other_functions = [one for one in definitions if normalize_name(one) not in asked_for]
        self._setup = replace(
            setup,
            functions=[*setup.functions, *other_functions],
            functions_not_asked_for=other_functions,
            run_unused_statements=runs_unused_statements,
            import_for_each_case=prepared.expected.keeps_state,
        )
        self.processes = prepared.process_factory.processes(
            self._setup, abort_if_slow=abort_if_slow
        )
        self.session = self.processes.session
        self.disputes: dict[Case, Dispute] = {}
        # What each case printed in the run that was last asked for.
        self.printed: dict[Case, str] = {}
        self._cache: dict[tuple[Case, bytes, str], tuple[OutcomesBySolution, str]] = {}
        # The groups of cases that are not run any more: a subject, and whether they are hidden.
        self._given_up: set[tuple[str, bool]] = set()

    def run(
        self, case: Case, form: int = STUB_FORM, snapshots: Snapshots | None = None
    ) -> OutcomesBySolution:
        """Run a case, unless it has already been run with the same inputs and snapshots."""
        step = self.prepared.steps.step(case, form)
        key = (case, step.inputs, repr(snapshots))
        if key in self._cache:
            by_solution, self.printed[case] = self._cache[key]
            return by_solution
        group = (case.subject, case.hidden)
        if group in self._given_up:
            self.printed[case] = ""
            return skipped_outcomes(self.prepared, case)

        was_out_of_time = self.session.is_out_of_time
        if snapshots is None:
            by_solution = self._run_with_second_opinion(case, step)
        else:
            values = self.session.ask(replace(step, snapshots=snapshots))
            self._keep_printed(case, values)
            by_solution = compare_with_solutions(self.prepared, case, values)
        self._cache[key] = (by_solution, self.printed[case])

        # Each further case of the group would cost as much again, and show nothing new.
        first = by_solution[0][0]
        if (was_out_of_time and first.timed_out) or first.cause == "memory":
            self._given_up.add(group)
        return by_solution

    def _run_with_second_opinion(self, case: Case, step: Step) -> OutcomesBySolution:
        """Run a case. If the proxy may have changed its values, also run it beside the answer."""
        reply = self.prepared.case_code_runner.run_case(case, step, self.processes)
        self._keep_printed(case, reply.values)
        through_proxy = compare_with_solutions(self.prepared, case, reply.values)
        if reply.is_exact:
            return through_proxy

        beside_answer = compare_with_solutions(self.prepared, case, self.session.ask(step))
        self.session.printed.take()  # The first run has printed the same.
        if max(map(count_right, beside_answer)) <= max(map(count_right, through_proxy)):
            return beside_answer

        self.disputes[case] = Dispute(
            name=case.name,
            hidden=case.hidden,
            proxy_result=TestResult(Failure("assertion", detail=str(reply.values))),
            ran_plain_pytest=True,
        )
        return through_proxy

    def _keep_printed(self, case: Case, values: list[Value]) -> None:
        """Keep what a case has just printed, without the part that is its value."""
        is_value = any(isinstance(value, Printout) for value in values)
        self.printed[case] = self.session.printed.take(only_stderr=is_value)

    def run_again(self, case: Case, form: int, snapshots: Snapshots | None) -> OutcomesBySolution:
        """Run a case even if it has been run before, with a full time limit."""
        self._cache.clear()
        self._given_up.clear()
        self.session.renew_time()
        return self.run(case, form, snapshots)

    def best_outcomes(self, case: Case, form: int) -> list[Outcome]:
        """Run a case, and return its outcomes against the solution that it agrees with most."""
        return max(self.run(case, form), key=count_right)

    def is_exhausted(self, case: Case) -> bool:
        """Return whether time is up, or the public cases of this case's subject are given up."""
        return self.session.is_out_of_time or (case.subject, False) in self._given_up

    def restart(self) -> None:
        """Run further cases in a new process, with a full time limit."""
        self.session.close()
        self.session.renew_time()
        self._given_up.clear()

    def close(self) -> None:
        """End the submission's processes."""
        self.processes.close()


def compare_with_solutions(
    prepared: PreparedLevel, case: Case, values: list[Value]
) -> OutcomesBySolution:
    """Compare the values that a case gave with those of each right solution."""
    by_solution = []
    for solution in prepared.expected.solutions:
        expected_values = prepared.expected.outputs(solution, case)
        outputs = zip(case.outputs, values, expected_values, strict=False)
        by_solution.append(
            [_compare_output(case, name, actual, expected) for name, actual, expected in outputs]
        )
    return by_solution


def _compare_output(case: Case, output: str, actual: Value, expected: Value) -> Outcome:
    difference = case.comparison.difference(actual, expected)
    return Outcome(
        case=case, output=output, actual=actual, expected=expected, difference=difference
    )


def skipped_outcomes(prepared: PreparedLevel, case: Case) -> OutcomesBySolution:
    """Return the outcomes of a case that is not run."""
    return compare_with_solutions(prepared, case, [_SKIPPED] * len(case.outputs))
