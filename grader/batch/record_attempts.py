"""Enter a download in the ledger, telling new work from what has been seen before."""

import os
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from grader.gradebook.attempt_policy import latest
from grader.gradebook.records import Attempt, Submitter
from grader.lms.assign_files_to_levels import Work
from grader.store.database import Store

_Slot = tuple[str, str]


def _slot(attempt: Attempt) -> _Slot:
    return attempt.sender, attempt.level


def _is_the_same(known: Attempt, seen: Attempt) -> bool:
    if known.migrated:
        alike = known.gist == seen.gist or bool(known.problem and seen.problem)
        return alike and known.late == seen.late and _wall(known) == _wall(seen)
    content = attrgetter("content", "problem", "how", "late")
    return _when(known) == _when(seen) and content(known) == content(seen)


def _when(attempt: Attempt) -> object:
    return attempt.time, attempt.serial, attempt.time_unread


def _wall(attempt: Attempt) -> object:
    """The first release kept local times, without their zone."""
    time = attempt.time
    return time.astimezone().replace(tzinfo=None) if time and time.tzinfo else time


class Recording:
    """One download, at `origin`. To be used within one transaction."""

    def __init__(self, ledger: Store, origin: str) -> None:
        self._ledger, self._origin = ledger, origin
        self._senders = {sender.key: sender for sender in ledger.senders()}
        self._known: dict[_Slot, list[Attempt]] = defaultdict(list)
        self._by_number = {attempt.number: attempt for attempt in ledger.attempts()}
        for attempt in self._by_number.values():
            self._known[_slot(attempt)].append(attempt)
        self._holdings: dict[str, set[int]] = defaultdict(set)
        for place, number in ledger.sql("SELECT * FROM holdings ORDER BY attempt"):
            self._holdings[place].add(number)
        self._held: set[int] = set()
        self._present: set[str] = set()
        # Work that the ledger has from elsewhere. Whether it is new depends on the whole download.
        self._familiar: list[tuple[Attempt, list[Attempt]]] = []

    def add(self, students: Iterable[tuple[Submitter, Work]]) -> None:
        before = self._holdings[self._origin]
        for sender, work in students:
            self._save(sender)
            for attempt, submission in work:
                attempt.origin = self._origin
                twins = [k for k in self._known[_slot(attempt)] if _is_the_same(k, attempt)]
                if held := [twin.number for twin in twins if twin.number in before]:
                    self._held.add(held[-1])
                elif twins:
                    attempt.code = twins[-1].code
                    self._familiar.append((attempt, twins))
                else:
                    self._held.add(self._ledger.append(attempt, submission))

    def _save(self, sender: Submitter) -> None:
        self._present.add(sender.key)
        if (known := self._senders.get(sender.key)) and known.serial > sender.serial:
            sender.address, sender.serial = known.address, known.serial
        self._ledger.save_sender(sender, self._origin)

    def standing(self, mirrored: bool) -> list[Attempt]:
        """The attempts so far, less those that this folder seems no longer to hold."""
        gone = self._holdings[self._origin] - self._held if mirrored else set()
        return [attempt for attempt in self._ledger.attempts() if attempt.number not in gone]

    def finish(self, mirrored: bool) -> None:
        """A `mirrored` download is a folder: what was taken out of it leaves the gradebook."""
        earlier = self._earlier_place(mirrored)
        before = self._holdings[earlier]
        for attempt, twins in self._familiar:
            rivals = self._known[_slot(attempt)]
            unchanged = [twin.number for twin in twins if twin.number in before]
            replaces = any(k.number in before and _when(k) == _when(attempt) for k in rivals)
            is_ordered = bool(attempt.time or attempt.serial or attempt.time_unread)
            if unchanged or latest(rivals) in twins or (is_ordered and not replaces):
                self._held.add((unchanged or [twins[-1].number])[-1])
            else:  # A file changed back in its own folder is new. Of any other, we cannot tell.
                attempt.repeats = not replaces
                self._held.add(self._ledger.append(attempt, None))
        if mirrored:
            self._withdraw()
        sql = self._ledger.sql
        if earlier != self._origin and not os.path.exists(earlier):
            for number in self._held & before:
                sql("DELETE FROM holdings WHERE origin = ? AND attempt = ?", [earlier, number])
        for number in self._holdings[self._origin] - self._held:
            sql("DELETE FROM holdings WHERE origin = ? AND attempt = ?", [self._origin, number])
        for number in self._held - self._holdings[self._origin]:
            sql("INSERT INTO holdings VALUES (?,?)", [self._origin, number])

    def _earlier_place(self, mirrored: bool) -> str:
        """Where this download was last graded: its own place, or one that held much the same."""
        seen = self._held | {twin.number for _attempt, twins in self._familiar for twin in twins}

        def share(place: str) -> tuple[float, int]:
            held = self._holdings[place]
            return len(held & seen) / max(1, len(held)), max(held, default=0)

        likeliest = max(reversed(self._holdings), key=share)
        stays = self._holdings[self._origin] and share(likeliest)[0] < 1
        # With new work in it, it is another download, unless it is a folder that has been renamed.
        moved = self._held <= self._holdings[likeliest] or (
            mirrored and not os.path.exists(likeliest)
        )
        return likeliest if moved and not stays and share(likeliest)[0] >= 0.5 else self._origin

    def _withdraw(self) -> None:
        """What we could not read stays unsettled for as long as its sender is there."""
        sql, known = self._ledger.sql, self._by_number
        present = {_slot(a) for a in self._ledger.attempts() if a.number in self._held}
        others = [held for place, held in self._holdings.items() if place != self._origin]
        elsewhere = set[int]().union(*others)
        for gone in filter(None, map(known.get, self._holdings[self._origin] - self._held)):
            if _slot(gone) not in present:
                for attempt in self._known[_slot(gone)]:
                    ours = attempt is gone or attempt.origin == self._origin
                    stays = attempt.problem and attempt.sender in self._present
                    if ours and not stays and attempt.number not in elsewhere:
                        sql("INSERT OR IGNORE INTO withdrawals VALUES (?)", [attempt.number])
        absent = {key for (key,) in sql("SELECT key FROM senders WHERE origin = ?", [self._origin])}
        if absent := absent - self._present:
            for key in absent - {attempt.sender for attempt in self._ledger.attempts()}:
                sql("DELETE FROM senders WHERE key = ?", [key])
