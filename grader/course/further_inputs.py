"""The further inputs of a level: small calls that are made from its public ones.

They earn no points. A repair must hold on them, and the smallest that an answer fails is shown to
its student. So one is kept only if the task evidently has one right result for it.
"""

from collections.abc import Container
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import msgpack
from msgspec.structs import replace

from grader.author import Case
from grader.course.case_request_cache import CaseSteps
from grader.course.example_calls import ExampleCall, example_from_case, example_from_test
from grader.course.expected_outputs import ExpectedOutputs
from grader.course.process_setup import ProcessFactory
from grader.course.reference_runner import ReferenceRunner
from grader.course.smaller_calls import SmallerCalls, size_of
from grader.course.solution_variants import Solution
from grader.digests import digest
from grader.remote.literals import NotLiteral
from grader.runtime.protocol import Step
from grader.values import Failure, Opaque, Value, as_numbers, find_first

# The CPU time that a solution gets for all the further inputs of one function.
_SECONDS = 1
# How many of a function's public calls are read, to find what their inputs have in common.
_MAX_EXAMPLES = 500
# How many of those calls are also run, beside the further inputs.
_MAX_PUBLIC_CALLS = 40
_NOT_RUN: list[Value] = [Failure("skipped")]
_decoder = msgpack.Decoder(list[list[Value]])


class FurtherInput(NamedTuple):
    """A call, with a solution's outputs. It `is_public` if a case or a test makes it too."""

    call: ExampleCall
    case: Case
    expected: list[Value]
    size: float
    is_public: bool


class FurtherInputs:
    """Makes the further inputs of each function when they are first needed."""

    def __init__(
        self,
        public_cases: list[Case],
        steps: CaseSteps,
        expected: ExpectedOutputs,
        factory: ProcessFactory,
        runner: ReferenceRunner,
    ) -> None:
        self._public_cases = public_cases
        self._steps = steps
        self._expected = expected
        self._factory = factory
        self._runner = runner
        self._known: dict[str, dict[Solution, list[FurtherInput]]] = {}

    @cached_property
    def _examples(self) -> dict[str, list[ExampleCall]]:
        """Each function's small public calls that have the same parameters as its first one."""
        examples = list(filter(None, map(example_from_case, self._public_cases)))
        tests = self._factory.public_suite.reference_run.tests
        texts = dict.fromkeys(text for test in tests for text in test.literal_calls)
        called_by_cases = {example.function for example in examples}
        from_tests = map(example_from_test, texts)
        examples += [one for one in from_tests if one.function not in called_by_cases]

        by_function: dict[str, list[ExampleCall]] = {}
        for example in _by_name(examples).values():
            alike = by_function.setdefault(example.function, [])
            if not alike or _parameters_of(example) == _parameters_of(alike[0]):
                alike.append(example)
        return by_function

    @property
    def functions(self) -> list[str]:
        """The functions that may have further inputs."""
        return list(self._examples)

    def of(self, function: str, solution: Solution) -> list[FurtherInput]:
        """Return a function's small public calls and its further inputs, the smallest first."""
        if function not in self._examples or self._expected.keeps_state:
            return []
        if function not in self._known:
            self._known[function] = self._make(self._examples[function])
        return self._known[function][solution]

    def _make(self, examples: list[ExampleCall]) -> dict[Solution, list[FurtherInput]]:
        smaller = SmallerCalls(examples[:_MAX_EXAMPLES])
        public = _by_name(examples[:_MAX_PUBLIC_CALLS])
        calls = _by_name(smaller.calls()) | public
        reverses = {name: _by_name([smaller.reversed(one)]) for name, one in calls.items()}
        reverse_names = {name: next(iter(reverse)) for name, reverse in reverses.items()}
        for reverse in reverses.values():
            calls = reverse | calls
        sizes = {name: size_of(one.arguments) for name, one in calls.items()}
        cases = {name: calls[name].as_case(name) for name in sorted(calls, key=sizes.__getitem__)}
        cases = {name: case for name, case in cases.items() if self._steps.suits_every_form(case)}

        solutions = self._expected.solutions
        if solutions[0].code:
            outputs = [self._outputs(solution, cases) for solution in solutions]
            names = [name for name in cases if name in public or smaller.is_allowed(calls[name])]
            names = _with_one_right_result(names, public.keys(), reverse_names, cases, outputs)
        else:  # A release has outputs only for the calls that were kept.
            outputs = [solution.outputs for solution in solutions]
            names = [name for name in cases if name in outputs[0]]

        by_solution = {}
        for solution, known in zip(solutions, outputs, strict=True):
            by_solution[solution] = [
                FurtherInput(calls[name], cases[name], known[name], sizes[name], name in public)
                for name in names
            ]
        return by_solution

    def _outputs(self, solution: Solution, cases: dict[str, Case]) -> dict[str, list[Value]]:
        """Return a solution's outputs by name. They are failures if the calls' order matters."""
        setup = self._factory.solution_setup(solution.code)
        setup = replace(setup, limits=replace(setup.limits, cpu_seconds=_SECONDS))
        steps = [self._steps.step(case) for case in cases.values()]

        def run_while_time_is_left(steps: list[Step]) -> list[list[Value]]:
            session = self._runner.load(setup)
            return [_NOT_RUN if session.is_out_of_time else session.ask(step) for step in steps]

        def compute() -> list[list[Value]]:
            first = run_while_time_is_left(steps)
            finished = [
                step for step, values in zip(steps, first, strict=True) if _is_usable(values)
            ]
            again = iter(run_while_time_is_left(finished[::-1])[::-1])
            for values in filter(_is_usable, first):
                repeated = next(again)
                if _is_usable(repeated) and repeated != values:
                    return [_NOT_RUN] * len(steps)
            return first

        outputs = self._runner.cached(
            _decoder, ["further", setup, steps], compute, is_worth_keeping=lambda _outputs: True
        )
        return dict(zip(cases, outputs, strict=True))


def _parameters_of(example: ExampleCall) -> tuple[object, ...]:
    return len(example.arguments), example.keywords, tuple(example.case.outputs)


def _by_name(calls: list[ExampleCall]) -> dict[str, ExampleCall]:
    """Name each call by its text, and leave out one that is too large to write."""
    named = {}
    for call in calls:
        with suppress(NotLiteral):
            named[f"further {digest(call.text())[:16]}"] = call
    return named


def _is_usable(values: list[Value]) -> bool:
    for value in values:
        numbers = as_numbers(value)
        opaque = find_first(Opaque, value)
        if opaque or isinstance(value, Failure):
            return False
        if numbers is not None and not np.isfinite(numbers).all():
            return False
    return True


def _with_one_right_result(
    names: list[str],
    public: Container[str],
    reverse_names: dict[str, str],
    cases: dict[str, Case],
    outputs: list[dict[str, list[Value]]],
) -> list[str]:
    """Return the names of the calls that seem to have only one right result.

    A call must have each property that all the public calls have. If the order of the items never
    changes a public result, a result that it does change comes from a tie. If the solutions agree
    on every public call, a call on which they disagree is one that the task does not cover.
    """
    first = outputs[0]
    reverse_names = reverse_names | {reverse: name for name, reverse in reverse_names.items()}

    def are_equal(name: str, one: list[Value], other: list[Value]) -> bool:
        return not any(map(cases[name].comparison.difference, one, other))

    def ignores_order(name: str) -> bool:
        return are_equal(name, first[name], first.get(reverse_names[name], _NOT_RUN))

    def is_agreed(name: str) -> bool:
        return all(are_equal(name, first[name], other[name]) for other in outputs)

    def gives_a_value(name: str) -> bool:
        return None not in first[name]

    def is_usable(name: str) -> bool:
        return all(_is_usable(known[name]) for known in outputs)

    examples = [name for name in names if name in public and is_usable(name)]
    kept = [name for name in names if is_usable(name)]
    for has_property in (ignores_order, is_agreed, gives_a_value):
        if all(map(has_property, examples)):
            kept = list(filter(has_property, kept))
    return kept
