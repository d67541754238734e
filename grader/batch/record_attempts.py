"""Record a download's attempts in the store, telling new work from work that was seen before.

The store remembers which attempts each download held when it was last graded. These are the
download's "holdings". The path of a download is its "origin".
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from grader.gradebook import dates
from grader.gradebook.attempt_policy import latest
from grader.gradebook.records import Attempt, Submitter
from grader.store.tables import Store

# A download may be an earlier one that was moved, if it has this share of that one's attempts.
_MIN_OVERLAP_IF_MOVED = 0.5

# A submitter's key, and a level.
_Slot = tuple[str, str]


class DownloadRecorder:
    """Records one download. Call `add`, and then `finish`, within one transaction."""

    def __init__(self, store: Store, assignment: int, origin: str) -> None:
        self._store = store
        self._assignment = assignment
        self._origin = origin

        # What the store had before this download.
        submitters = store.students.submitters(assignment)
        self._known_submitters = {submitter.key: submitter for submitter in submitters}
        self._known_by_number = {attempt.number: attempt for attempt in self._attempts()}
        self._known_by_slot: dict[_Slot, list[Attempt]] = defaultdict(list)
        for attempt in self._known_by_number.values():
            self._known_by_slot[_slot(attempt)].append(attempt)
        self._holdings: dict[str, set[int]] = defaultdict(set)
        for holder, number in store.attempts.holdings(assignment):
            self._holdings[holder].add(number)
        # This also gives a new origin its entry, so the holdings are never empty.
        self._held_before = self._holdings[origin]

        # What this download has: its attempts' numbers, and its submitters' keys.
        self._held_now: set[int] = set()
        self._present_submitters: set[str] = set()
        # Each attempt that has copies in the store which this origin did not hold, with those
        # copies. Whether it is new work depends on the whole download, so `finish` decides.
        self._undecided: list[tuple[Attempt, list[Attempt]]] = []

    def _attempts(self) -> list[Attempt]:
        return self._store.attempts.downloaded(self._assignment)

    def add(self, students: Iterable[tuple[Submitter, list[Attempt]]]) -> None:
        """Store these submitters, and each of their attempts that has no copy in the store."""
        for submitter, attempts in students:
            self._save_submitter(submitter)
            for attempt in attempts:
                attempt.assignment = self._assignment
                attempt.origin = self._origin
                if attempt.late and not attempt.time:
                    attempt.first_seen = dates.now()
                known = self._known_by_slot[_slot(attempt)]
                copies = [other for other in known if _is_copy(other, attempt)]
                held_copies = [copy for copy in copies if copy.number in self._held_before]
                if held_copies:
                    self._held_now.add(held_copies[-1].number)
                elif copies:
                    attempt.files_hash = copies[-1].files_hash
                    self._undecided.append((attempt, copies))
                else:
                    self._held_now.add(self._store.attempts.add(attempt))

    def _save_submitter(self, submitter: Submitter) -> None:
        """Store a submitter. The address for feedback stays that of their latest upload."""
        self._present_submitters.add(submitter.key)
        known = self._known_submitters.get(submitter.key)
        if known and known.serial > submitter.serial:
            submitter.feedback_address = known.feedback_address
            submitter.serial = known.serial
        if known and known.worksheet_time and submitter.worksheet_time:
            submitter.worksheet_time = max(known.worksheet_time, submitter.worksheet_time)
        submitter.assignment = self._assignment
        self._store.students.save_submitter(submitter, self._origin)

    def finish(self, *, is_folder: bool) -> None:
        """Decide about the attempts that have copies, and store what the download holds.

        If the download is a folder, work that was taken out of it leaves the gradebook.
        """
        previous_origin = self._previous_origin(is_folder=is_folder)
        held_previously = self._holdings[previous_origin]
        for attempt, copies in self._undecided:
            self._held_now.add(self._reuse_or_append(attempt, copies, held_previously))
        if is_folder:
            self._withdraw_removed_attempts()
            self._delete_absent_submitters()
        self._save_holdings(previous_origin)

    def _previous_origin(self, *, is_folder: bool) -> str:
        """Return where this download was when it was last graded. By default, that is here.

        The only other possibility is the origin that has the largest share of its attempts in
        this download. A tie goes to the origin with the newest attempt. The download was moved
        from there if all of these are true:

        - That share is at least a half. If this origin was graded before, it must be the whole.
        - The download has no work that the other origin lacked, or it is a folder and the other
          origin is gone, as after renaming.
        """
        found_here = set(self._held_now)
        for _attempt, copies in self._undecided:
            found_here.update(copy.number for copy in copies)

        def overlap(origin: str) -> float:
            held = self._holdings[origin]
            return len(held & found_here) / max(1, len(held))

        def overlap_then_newest(origin: str) -> tuple[float, int]:
            return overlap(origin), max(self._holdings[origin], default=0)

        likeliest = max(reversed(self._holdings), key=overlap_then_newest)
        needed_overlap = 1 if self._held_before else _MIN_OVERLAP_IF_MOVED
        if overlap(likeliest) < needed_overlap:
            return self._origin

        has_no_new_work = self._held_now <= self._holdings[likeliest]
        if has_no_new_work or (is_folder and not os.path.exists(likeliest)):
            return likeliest
        return self._origin

    def _reuse_or_append(
        self, attempt: Attempt, copies: list[Attempt], held_previously: set[int]
    ) -> int:
        """Return the number of an attempt that has copies in the store. Store it if it is new.

        The first rule that applies decides:

        1. If this download held a copy when it was last graded, the attempt is that copy.
        2. If the student's latest attempt is a copy, the attempt is not new.
        3. If this download held another file with the same date, or likewise with none, then the
           file was changed back to an older version. That is new work.
        4. If the LMS dates the attempt, it is not new.
        5. Otherwise nobody can tell. It is stored as an attempt that `repeats` an older one.
        """
        held_copies = [copy for copy in copies if copy.number in held_previously]
        if held_copies:
            return held_copies[-1].number

        known = self._known_by_slot[_slot(attempt)]
        if latest(known) in copies:
            return copies[-1].number

        was_changed_back = any(
            other.number in held_previously and _lms_date(other) == _lms_date(attempt)
            for other in known
        )
        if attempt.is_dated and not was_changed_back:
            return copies[-1].number

        attempt.repeats_older_file = not was_changed_back
        return self._store.attempts.add(attempt)

    def _withdraw_removed_attempts(self) -> None:
        """Withdraw a student's work on a level, if the folder no longer has any file for it.

        That covers the removed attempt, and the earlier ones that came from this folder.
        """
        attempts = self._attempts()
        present_slots = {_slot(attempt) for attempt in attempts if attempt.number in self._held_now}
        held_elsewhere: set[int] = set()
        for origin, held in self._holdings.items():
            if origin != self._origin:
                held_elsewhere.update(held)

        for number in self._held_before - self._held_now:
            removed = self._known_by_number.get(number)
            if removed is None or _slot(removed) in present_slots:
                continue
            for attempt in self._known_by_slot[_slot(removed)]:
                is_from_here = attempt is removed or attempt.origin == self._origin
                if is_from_here and not self._must_stay(attempt, held_elsewhere):
                    self._store.attempts.withdraw(attempt.number)

    def _must_stay(self, attempt: Attempt, held_elsewhere: set[int]) -> bool:
        """Say whether an attempt stays in the gradebook although it has left the folder.

        It stays if another download holds it. One that could not be read also stays, and so
        remains unsettled, for as long as its submitter is in the folder.
        """
        if attempt.number in held_elsewhere:
            return True
        return bool(attempt.problem) and attempt.submitter_key in self._present_submitters

    def _delete_absent_submitters(self) -> None:
        """Delete each submitter who has left this folder and has no attempt in the store."""
        absent = self._store.students.submitter_keys_from(self._assignment, self._origin)
        absent -= self._present_submitters
        if not absent:
            return
        with_attempts = {attempt.submitter_key for attempt in self._attempts()}
        for key in absent - with_attempts:
            self._store.students.delete_submitter(self._assignment, key)

    def _save_holdings(self, previous_origin: str) -> None:
        """Store what the download holds. If it was moved, its old origin gives those up."""
        if previous_origin != self._origin and not os.path.exists(previous_origin):
            moved = self._held_now & self._holdings[previous_origin]
            self._store.attempts.delete_holdings(previous_origin, moved)
        self._store.attempts.delete_holdings(self._origin, self._held_before - self._held_now)
        self._store.attempts.add_holdings(self._origin, self._held_now - self._held_before)


def _slot(attempt: Attempt) -> _Slot:
    return attempt.submitter_key, attempt.level


def _is_copy(known: Attempt, new: Attempt) -> bool:
    """Say whether a stored attempt and one in the download are the same upload.

    They must have the same files, date, "late" flag, problem and reason for their level. The first
    release kept less, so a migrated attempt needs only the same code, local time and flag. There,
    any two unreadable files count as the same code.

    A new attempt with no date may have any, as when a download comes again without its worksheet.
    """
    if known.late != new.late:
        return False
    if known.migrated:
        both_unreadable = bool(known.problem and new.problem)
        same_code = known.normalized_hash == new.normalized_hash or both_unreadable
        return same_code and _local_time(known) == _local_time(new)
    return (
        (_lms_date(known) == _lms_date(new) or not new.is_dated)
        and known.content == new.content
        # So the English text of a problem must never be reworded.
        and known.problem == new.problem
        and known.how == new.how
    )


def _lms_date(attempt: Attempt) -> tuple[datetime | None, int, str]:
    """Return all that the LMS says about when an attempt was handed in."""
    return attempt.time, attempt.serial, attempt.unreadable_time


def _local_time(attempt: Attempt) -> datetime | None:
    """Return an attempt's time as the first release kept it: local, and without its zone."""
    if attempt.time and attempt.time.tzinfo:
        return attempt.time.astimezone().replace(tzinfo=None)
    return attempt.time
