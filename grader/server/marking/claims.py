"""Remember which answers each marker has on their screen, so that two are given different ones."""

import threading
import time
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from grader.i18n import Wording

# A marker who has left their page for this long has given up its answers.
_CLAIM_SECONDS = 15 * 60


class _Claim(NamedTuple):
    name: Wording
    answers: frozenset[Hashable]
    until: float


class Claims:
    """One claim for each marker. It only guides: a save is checked against the store.

    Hold `lock` from looking at the claims until making one.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._claims: dict[Hashable, _Claim] = {}

    def of(self, marker: Hashable) -> frozenset[Hashable]:
        """Return the answers that a marker was last shown."""
        claim = self._claims.get(marker)
        return claim.answers if claim else frozenset()

    def of_others(self, marker: Hashable) -> dict[Hashable, Wording]:
        """Return the answers that other markers are reading, each with the marker's name."""
        now = time.monotonic()
        self._claims = {who: claim for who, claim in self._claims.items() if claim.until > now}
        others = [claim for who, claim in self._claims.items() if who != marker]
        return {answer: claim.name for claim in others for answer in claim.answers}

    def take(self, marker: Hashable, name: Wording, answers: Iterable[Hashable]) -> None:
        """Record what a marker is reading now, in place of what they read before."""
        self._claims[marker] = _Claim(name, frozenset(answers), time.monotonic() + _CLAIM_SECONDS)
