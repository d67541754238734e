"""Measure how hard each hidden test is to pass by guessing, from repeated runs on a solution."""

import random

from grader.course.suites import VerifiedTest, seeds_by_test
from grader.remote import guess_difficulty
from grader.remote.suite_run import RunResult, SuiteRun

_REPEATS_OF_RANDOM_TEST = guess_difficulty.FULL_SAMPLE_SIZE // 2
_REPEATS_OF_FIXED_TEST = 2


def measure_guessable_tests(
    run: SuiteRun, tests: list[VerifiedTest], results: dict[str, RunResult], seed: int
) -> None:
    """Run each test that is easy to guess several more times, and set its `bits_to_guess`.

    `results` are those of the tests' first run on the proxy, by id.
    """
    easy_tests = [test for test in tests if _is_easy_pass(results[test.id])]
    samples = {test.id: [results[test.id]] for test in easy_tests}

    repeats = []
    for test in easy_tests:
        count = _REPEATS_OF_RANDOM_TEST if test.uses_random else _REPEATS_OF_FIXED_TEST
        repeats += [(test, f"{seed} {number}") for number in range(count)]
    random.Random(0).shuffle(repeats)

    for test, repeat_seed in repeats:
        run.host.renew_time()
        test_seed = seeds_by_test([test], repeat_seed)[test.id]
        samples[test.id].append(run.run(test, test_seed))

    for test in easy_tests:
        _set_bits(test, samples[test.id])


def choose_tests_to_draw_twice(
    run: SuiteRun, tests: list[VerifiedTest], results: dict[str, RunResult], seed: int
) -> None:
    """Set `needs_second_draw` for the other tests that draw their inputs, if they can run twice.

    A result that is hard to guess may still be easy to come near. A test with a threshold, such as
    a model's accuracy, accepts many results that the solution never gives.
    """
    for test in tests:
        is_hard_to_guess = test.bits_to_guess >= guess_difficulty.ENOUGH_BITS
        if test.uses_random and is_hard_to_guess and not results[test.id].failure:
            run.host.renew_time()
            test_seed = seeds_by_test([test], f"{seed} second")[test.id]
            test.needs_second_draw = not run.run(test, test_seed).failure


def _is_easy_pass(run_result: RunResult) -> bool:
    """Say whether the test passed on returned data that is easy to guess."""
    use = run_result.result.proxy_use
    if run_result.failure or not use or not use.returned_digest:
        return False
    return use.bits < guess_difficulty.ENOUGH_BITS


def _set_bits(test: VerifiedTest, sample: list[RunResult]) -> None:
    """Set a test's `bits_to_guess` from its runs, unless the solution failed too many of them."""
    passes = [run_result.result for run_result in sample if not run_result.failure]
    uses = [result.proxy_use for result in passes if result.proxy_use]
    least_size = min(use.bits for use in uses)

    if test.uses_random:
        if len(uses) > len(sample) / 2:
            test.bits_to_guess = guess_difficulty.bits_from_sample(
                [use.returned_digest for use in uses], least_size
            )
    elif len(uses) == len(sample):
        test.bits_to_guess = least_size
    else:
        test.bits_to_guess = guess_difficulty.ENOUGH_BITS
