"""Search for a repair: a change to at most two statements, with which every check passes.

Single edits come first. An edit that gets further than the student's code did, and breaks nothing,
is then tried together with a second one.
"""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from grader.repair.candidates import Candidates
from grader.repair.check_runner import CheckRunner, Trial
from grader.repair.edits import Edit
from grader.repair.judge import Attempt, Judge, has_empty_input
from grader.repair.messages import Change, FindRepair, NoRepair, Repair, Report
from grader.repair.program import LOOPS, Program
from grader.repair.repaired_text import repair_from
from grader.submission.source import Source

_MAX_CANDIDATES = 1000
_MAX_FIRST_HALVES = 4
_SHARE_FOR_PAIRS = 0.25
_ADDED_STEPS = {"missing-before", "missing-after", "missing-at-end"}


class _OutOfBudget(Exception):
    """The search has used all its candidates or all its time."""


class _FirstHalf(NamedTuple):
    """An edit that fixes a part of the fault, and a check that still fails with it."""

    edit: Edit
    failure: Attempt
    fixes_a_check: bool


def find_repair(
    program: Program, source: Source, runner: CheckRunner, request: FindRepair
) -> Report:
    """Return the first repair that is found, or else the loop that the code was stopped in."""
    search = _Search(program, source, runner, request)
    repair = None
    with suppress(_OutOfBudget):
        repair = search.run()
    return repair or NoRepair(search.loop_line)


class _Search:
    def __init__(
        self, program: Program, source: Source, runner: CheckRunner, request: FindRepair
    ) -> None:
        self._program = program
        self._source = source
        self._runner = runner
        self._request = request
        self._candidates = Candidates(program, request)
        self._deadline = time.process_time() + request.seconds
        self._candidates_left = _MAX_CANDIDATES
        self.loop_line: int | None = None
        self._first_halves: dict[Judge, list[_FirstHalf]] = {}

    def run(self) -> Repair | None:
        """Try the named edits in each form, and then the others in the likeliest form alone."""
        judges = []
        for checks in self._request.checks_by_form:
            judge = Judge(self._program, self._runner, checks, self._request)
            if not judge.target:
                return None
            self.loop_line = self.loop_line or self._loop_stopped_in(judge.target.trial)
            judges.append((judge, judge.target))
            edits = self._candidates.named(judge.target.trial)
            if judge.fails_only_when_empty:
                edits = self._candidates.for_empty_input(*judge.target, edits)
            repair = self._try_each(judge, judge.target, edits)
            if repair:
                return repair

        for judge, _target in judges:
            repair = self._try_second_halves(judge, self._named_in_same_statement)
            if repair:
                return repair

        judge, target = judges[0]
        singles = takewhile(self._leaves_time_for_pairs, self._candidates.general(*target))
        return (
            self._try_each(judge, target, singles)
            or self._try_second_halves(judge, self._named_anywhere)
            or self._try_second_halves(judge, lambda half: self._candidates.general(*half.failure))
        )

    def _leaves_time_for_pairs(self, _edit: Edit) -> bool:
        return self._deadline - time.process_time() > _SHARE_FOR_PAIRS * self._request.seconds

    def _named_in_same_statement(self, half: _FirstHalf) -> list[Edit]:
        edits = self._candidates.named(half.failure.trial)
        return [edit for edit in edits if edit.sites[0].node is half.edit.sites[0].node]

    def _named_anywhere(self, half: _FirstHalf) -> list[Edit]:
        check, trial = half.failure
        edits = self._candidates.named(trial)
        if has_empty_input(check):
            return self._candidates.for_empty_input(check, trial, edits)
        return edits

    def _loop_stopped_in(self, trial: Trial) -> int | None:
        """Return the line of the loop that a stopped run did not leave in its second half."""
        if not trial.was_stopped:
            return None
        lines = set(trial.lines[len(trial.lines) // 2 :])
        sites = [site for site in self._program.sites() if site.line in lines]
        for site in reversed(sites):
            around_the_rest = all(
                other is site or site in other.loops or other.scope is not site.scope
                for other in sites
            )
            if isinstance(site.node, LOOPS) and around_the_rest:
                return site.line
        return None

    def _try_second_halves(
        self, judge: Judge, edits_for: Callable[[_FirstHalf], Iterable[Edit]]
    ) -> Repair | None:
        """Try a second edit with each of the best first ones."""
        halves = sorted(self._first_halves.get(judge, []), key=lambda half: not half.fixes_a_check)
        # Edits of one kind and line that leave the same check failing are much alike.
        distinct: dict[tuple[Change, int], _FirstHalf] = {}
        for half in halves:
            distinct.setdefault((half.edit.changes[0], id(half.failure.check)), half)

        for half in list(distinct.values())[:_MAX_FIRST_HALVES]:
            with half.edit.applied():
                singles = [edit for edit in edits_for(half) if len(edit.changes) == 1]
                repair = self._try_each(judge, half.failure, singles, half.edit)
            if repair:
                return repair
        return None

    def _try_each(
        self, judge: Judge, target: Attempt, edits: Iterable[Edit], first: Edit | None = None
    ) -> Repair | None:
        """Return the first edit that repairs the program, in which `first` has been made."""
        for edit in edits:
            self._candidates_left -= 1
            if self._candidates_left < 0 or time.process_time() > self._deadline:
                raise _OutOfBudget
            with edit.applied():
                repair = self._try(judge, target, first.then(edit) if first else edit)
            if repair:
                return repair
        return None

    def _try(self, judge: Judge, target: Attempt, edit: Edit) -> Repair | None:
        """Judge the program as it now is, with `edit` made."""
        if len(edit.changes) > 1 and {change.kind for change in edit.changes} <= _ADDED_STEPS:
            return None  # That is another approach, built around the student's.
        sites = list(edit.sites)
        if not self._runner.load(sites):
            return None
        trial = judge.run(target.check)
        if not trial.passed:
            before = target.trial
            if before.error_line and not trial.was_stopped and _is_past(trial, before):
                self._keep_half(
                    judge, _FirstHalf(edit, Attempt(target.check, trial), fixes_a_check=False)
                )
            return None

        failure = judge.first_failure(trial) or judge.further_failure()
        if failure:
            if not judge.passed_before(failure.check):
                self._keep_half(judge, _FirstHalf(edit, failure, fixes_a_check=True))
            return None
        if not judge.keeps_own_logic(sites):
            return None

        repair = repair_from(edit, self._program, self._source)
        return None if repair.source.text in self._request.rejected else repair

    def _keep_half(self, judge: Judge, half: _FirstHalf) -> None:
        if len(half.edit.changes) == 1:
            self._first_halves.setdefault(judge, []).append(half)


def _is_past(trial: Trial, before: Trial) -> bool:
    """Say whether a run has got past the error at which an earlier one stopped."""
    if trial.error_line:
        return len(trial.lines) > len(before.lines)
    return len(trial.lines) >= len(before.lines)
