"""Ask again, on more inputs and in a secret order, what an answer may have got right by luck."""

import math
from collections.abc import Callable, Hashable, Mapping
from random import Random
from typing import TypeVar

from grader.errors import Ungradable
from grader.i18n import phrase
from grader.remote.guess_difficulty import ENOUGH_BITS
from grader.runtime.protocol import CONFIRMATION_TIME_FACTOR, Limits
from grader.sandbox.session import Session

_MOST_QUESTIONS = 1000
Question = TypeVar("Question", bound=Hashable)


def confirm(
    passed: Mapping[Question, float],
    all_passed: bool,
    ask_again: Callable[[Question, int], bool],
    order: Random,
) -> None:
    """Call `ask_again` with a question and a round's number, until a guess would have failed.

    `passed` has the questions that were answered rightly, each with how many bits that shows. While
    `all_passed` holds, they vouch for each other. After any miss, each must show enough alone.
    """
    standing = {question: bits for question, bits in passed.items() if bits < ENOUGH_BITS}
    rounds_done = dict.fromkeys(standing, 0)
    questions_left = _MOST_QUESTIONS
    while standing:
        together = sum(standing.values())
        turns = []
        for question, bits in standing.items():
            rounds = math.ceil(ENOUGH_BITS / (together if all_passed else bits))
            rounds = min(rounds, rounds_done[question] + questions_left // len(standing))
            turns += [(question, number) for number in range(rounds_done[question], rounds)]
            rounds_done[question] = max(rounds, rounds_done[question])
        if not turns:
            return
        questions_left -= len(turns)
        order.shuffle(turns)
        for question, number in turns:
            if question in standing and not ask_again(question, number):
                del standing[question]
                all_passed = False


def require_time_left(session: Session, limits: Limits) -> None:
    """Raise if confirming has taken too long. The answer is then neither shown right nor wrong."""
    if session.seconds_before_renewal > CONFIRMATION_TIME_FACTOR * limits.cpu_seconds:
        raise Ungradable(
            phrase(
                "This work could not be graded: it is too slow for its answers to be "
                "confirmed on more inputs."
            )
        )
