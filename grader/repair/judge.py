"""Decide whether an edited program is a repair, or may be half of one."""

import time
from typing import NamedTuple

from grader.repair.check_runner import CheckRunner, Trial
from grader.repair.messages import CaseCheck, Check, Checks, FindRepair
from grader.repair.own_logic import OwnLogic
from grader.repair.program import Program, Site
from grader.submission.regions_and_definitions import normalize_name

# A candidate may take this many times the lines, and the time, that the student's own code took.
_SLOWDOWN = 10
_MIN_SECONDS = 0.03
_SECONDS_PER_LINE = 5e-6
# The lines that a test may run, of whose inputs nothing is known.
_TEST_LINE_LIMIT = 10_000
# The student's own code, if it has ended in grading, may run this many times more lines.
_GENEROUS_FACTOR = 50
# No more further inputs are tried once they have run this many lines.
_MAX_FURTHER_LINES = 5000
# Once a shorter case has failed, one that may run more lines than this is left to the last grading.
_LINES_OF_A_LONG_CASE = 50_000


class Attempt(NamedTuple):
    """A check, and how the program did on it."""

    check: Check
    trial: Trial


class _Baseline(NamedTuple):
    """How the student's own code did on a check."""

    passed: bool
    line_count: int
    seconds: float


class Judge:
    """Runs the student's own code on the checks, and then compares each candidate with that.

    `target` is a check that fails, or None if all pass. A repair must pass all that passed
    before, and every check of the function that the target tests.
    """

    def __init__(
        self, program: Program, runner: CheckRunner, checks: Checks, request: FindRepair
    ) -> None:
        self._program = program
        self._runner = runner
        self._request = request
        self._baselines: dict[int, _Baseline] = {}
        self._subjects: dict[int, str] = {}
        self._lines_run: set[int] = set()
        self.target: Attempt | None = None
        # Whether each check that fails passes an empty sequence.
        self.fails_only_when_empty = False
        self._checks: list[Check] = []
        self._further: list[CaseCheck] = []
        self._examples: list[CaseCheck] = []

        attempts = self._run_own_code(checks)
        if not _all_passed(attempts):
            self._choose_checks(attempts, checks)
        self._own_logic = OwnLogic(program.sites(), self._lines_run)

    def _run_own_code(self, checks: Checks) -> list[Attempt]:
        """Run the cases, then the tests, then the further inputs, until one group has a failure."""
        self._runner.load([])
        cases: list[Check] = [one for one in checks.required if isinstance(one, CaseCheck)]
        attempts = self._run_baseline(cases)
        if _all_passed(attempts):  # A test costs as much as 20 cases.
            attempts += self._run_baseline(checks.required[len(cases) :])
        if _all_passed(attempts) and not checks.examples:
            attempts += self._first_further_failure(checks.further)
        return attempts

    def _choose_checks(self, attempts: list[Attempt], checks: Checks) -> None:
        """Choose the target and the checks for a repair, from the first function that failed."""
        passes = [one for one in attempts if one.trial.passed]
        failures = [one for one in attempts if not one.trial.passed]
        subject = self._subjects[id(failures[0].check)]
        failures = [one for one in failures if self._subjects[id(one.check)] == subject]

        self.target = min(failures, key=self._rank_as_target)
        self.fails_only_when_empty = all(has_empty_input(one.check) for one in failures)
        for check, trial in passes + failures:
            self._checks.append(check)
            self._lines_run.update(trial.lines)
        self._further = [one for one in checks.further if _function_of(one) == subject]
        self._examples = [one for one in checks.examples if _function_of(one) == subject]

    def _rank_as_target(self, failure: Attempt) -> tuple[bool, bool]:
        """Prefer the loop that the grade ended in, and then an input that runs more of the code."""
        is_the_loop = self._request.may_not_end and failure.trial.was_stopped
        return not is_the_loop, has_empty_input(failure.check)

    def _run_baseline(self, checks: list[Check]) -> list[Attempt]:
        attempts: list[Attempt] = []
        factor = 1 if self._request.may_not_end else _GENEROUS_FACTOR
        has_failed = False
        for check in checks:
            if has_failed and _line_limit_of(check) > _LINES_OF_A_LONG_CASE:
                continue
            self._runner.last_entry_line = 0
            started = time.process_time()
            trial = self._runner.run(check, factor * _line_limit_of(check), self._request.seconds)
            seconds = time.process_time() - started
            if trial.was_stopped:
                self._baselines[id(check)] = _Baseline(passed=False, line_count=0, seconds=0)
                factor = 1
            else:
                self._baselines[id(check)] = _Baseline(trial.passed, len(trial.lines), seconds)

            if isinstance(check, CaseCheck):
                self._subjects[id(check)] = _function_of(check)
            else:
                entry = self._program.definition_at(self._runner.last_entry_line)
                self._subjects[id(check)] = normalize_name(entry)
            attempts.append(Attempt(check, trial))
            has_failed = has_failed or not trial.passed
        return attempts

    def _first_further_failure(self, further: list[CaseCheck]) -> list[Attempt]:
        for check in further:
            (attempt,) = self._run_baseline([check])
            if not attempt.trial.passed:
                return [attempt]
        return []

    def run(self, check: Check) -> Trial:
        """Run the loaded candidate on a check, with limits that suit the student's own run."""
        baseline = self._baselines.get(id(check), _Baseline(passed=False, line_count=0, seconds=0))
        line_limit = _line_limit_of(check) + _SLOWDOWN * baseline.line_count
        seconds = _MIN_SECONDS + _SECONDS_PER_LINE * line_limit + _SLOWDOWN * baseline.seconds
        return self._runner.run(check, line_limit, min(seconds, self._request.seconds))

    def first_failure(self, first_trial: Trial) -> Attempt | None:
        """Return a check that the loaded candidate fails, after it has passed `first_trial`.

        The checks that passed before come first. Of those, one that has just caught a candidate is
        likely to catch the next.
        """
        self._lines_run = set(first_trial.lines)
        for check in self._checks:
            trial = self.run(check)
            if not trial.passed:
                if self.passed_before(check):
                    self._checks.sort(key=lambda other: other is not check)
                return Attempt(check, trial)
            self._lines_run.update(trial.lines)
        return None

    def passed_before(self, check: Check) -> bool:
        """Say whether the student's own code passes a check."""
        return id(check) in self._baselines and self._baselines[id(check)].passed

    def further_failure(self) -> Attempt | None:
        """Return a further input on which the loaded candidate fails, if there is one."""
        if not all(self.run(check).passed for check in self._examples):
            return None
        line_count = 0
        for check in self._further:
            trial = self.run(check)
            if not trial.passed:
                self._further.sort(key=lambda other: other is not check)
                return Attempt(check, trial)
            self._lines_run.update(trial.lines)
            line_count += len(trial.lines)
            if line_count > _MAX_FURTHER_LINES:
                break
        return None

    def keeps_own_logic(self, edited: list[Site]) -> bool:
        """Say whether the candidate that has just passed every check keeps the student's logic."""
        return self._own_logic.is_kept(self._program.sites(), self._lines_run, edited)


def _all_passed(attempts: list[Attempt]) -> bool:
    return all(attempt.trial.passed for attempt in attempts)


def _line_limit_of(check: Check) -> int:
    return check.line_limit if isinstance(check, CaseCheck) else _TEST_LINE_LIMIT


def _function_of(check: CaseCheck) -> str:
    return normalize_name("".join(check.step.names[:1]))


def has_empty_input(check: Check) -> bool:
    """Say whether a check is known to pass an empty sequence."""
    return isinstance(check, CaseCheck) and check.has_empty_input
