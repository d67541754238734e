"""Ask again, on more inputs and in a secret order, what an answer may have got right by luck."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from random import Random
from typing import TypeVar

from grader.errors import Ungradable
from grader.i18n import phrase
from grader.remote.guess_difficulty import ENOUGH_BITS
from grader.runtime.protocol import CONFIRMATION_TIME_FACTOR, Limits
from grader.sandbox.session import Session

_MAX_REPEATS = 1000
# Whatever identifies a test, or one output of a case.
Question = TypeVar("Question", bound=Hashable)


def confirm_passes(
    bits_by_question: Mapping[Question, float],
    ask_again: Callable[[Question, int], bool],
    random: Random,
    *,
    all_passed: bool,
    groups: Mapping[Question, str] | None = None,
) -> None:
    """Repeat the questions that were passed, until an answer that guesses would have failed.

    `bits_by_question` has those questions, each with how many bits one pass shows. `ask_again`
    takes a question and the number of a round, and returns whether it was passed again. While
    `all_passed` holds, their bits add up. After any failure, each must show enough bits alone.

    A question that has a group in `groups` counts only the bits of that group.
    """
    groups = groups or {}
    unconfirmed = {
        question: bits for question, bits in bits_by_question.items() if bits < ENOUGH_BITS
    }
    rounds_done = dict.fromkeys(unconfirmed, 0)
    repeats_left = _MAX_REPEATS
    while unconfirmed:
        bits_per_round = _shared_bits(unconfirmed, groups) if all_passed else unconfirmed
        rounds_left = {}
        for question, bits in bits_per_round.items():
            rounds = math.ceil(ENOUGH_BITS / bits) - rounds_done[question]
            if rounds > 0:
                rounds_left[question] = rounds

        repeats = []
        for question, rounds in rounds_left.items():
            done = rounds_done[question]
            rounds_done[question] += min(rounds, repeats_left // len(rounds_left))
            repeats += [(question, number) for number in range(done, rounds_done[question])]
        if not repeats:
            return

        repeats_left -= len(repeats)
        random.shuffle(repeats)
        for question, round_number in repeats:
            if question in unconfirmed and not ask_again(question, round_number):
                del unconfirmed[question]
                all_passed = False


def _shared_bits(
    bits_by_question: Mapping[Question, float], groups: Mapping[Question, str]
) -> dict[Question, float]:
    """Return for each question the bits of its whole group, or of all if it has no group."""
    bits_by_group: defaultdict[str, float] = defaultdict(float)
    for question, bits in bits_by_question.items():
        if question in groups:
            bits_by_group[groups[question]] += bits

    shared = dict.fromkeys(bits_by_question, sum(bits_by_question.values()))
    for question in shared.keys() & groups.keys():
        shared[question] = bits_by_group[groups[question]]
    return shared


def require_time_left(session: Session, limits: Limits) -> None:
    """Raise if confirming has taken too long. The answer is then neither shown right nor wrong."""
    if session.seconds_before_renewal > CONFIRMATION_TIME_FACTOR * limits.cpu_seconds:
        raise Ungradable(
            phrase(
                "This work could not be graded: its answers must be checked on more inputs, and "
                "the code is too slow for that."
            )
        )
