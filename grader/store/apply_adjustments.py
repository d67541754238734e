"""Keep the stored overrides in step with adjustments.csv.

A line is given to its student when it is first read, and stays theirs whatever a roster says later.
A line that cannot be applied is reported, and tried again at the next reading. The exception is
a line that found no draft: it stays refused, or the time of a reading would decide what counts.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from grader.errors import GraderError
from grader.files import write_atomic
from grader.gradebook.adjustments import ADJUSTMENTS_FILE, BLANK, Adjustment, read_adjustments
from grader.gradebook.people import Match, Person
from grader.gradebook.question_marks import mark_problem, replaces
from grader.gradebook.records import Assignment, Attempt, Override, Student, levels_of
from grader.i18n import Wording, phrase
from grader.store.change_table import command_author
from grader.store.edited_lines import NewLine, find_removed_line, is_same_kind, pair_edited_lines
from grader.store.line_targets import LineTargets, NotApplied
from grader.store.load_grades import GradeLoader
from grader.store.log_edited_lines import log_edited_lines
from grader.store.override_table import StoredOverride
from grader.store.place_marks import MarkPlacer
from grader.store.tables import Store

# Makes an attempt of a student's saved draft of a level, and returns it, or None if none is.
CountDraft = Callable[[Student, str], Attempt | None]


class EarlierAnchor(NamedTuple):
    """What an older release recorded when it applied a line."""

    last_seen_attempt: int
    # The students whose work the line was applied to, if that is known.
    students: list[int]


def read_folder_adjustments(store: Store) -> list[Adjustment]:
    """Return the lines of the folder's adjustments.csv. A blank one is made if it is missing."""
    path = store.folder / ADJUSTMENTS_FILE
    if not path.exists():
        if store.overrides.lines_in_force():
            raise GraderError(
                phrase(
                    "{path} is missing, and it had overrides. Put the file back. To remove all of "
                    "its overrides, use an empty file.",
                    path=path,
                )
            )
        write_atomic(path, BLANK)
    levels = levels_of(store.assignments())
    return read_adjustments(path, list({*levels, *store.settings().last_assignment_of}))


def apply_adjustments(
    store: Store,
    lines: list[Adjustment],
    count_draft: CountDraft,
    *,
    last_seen_attempt: int | None = None,
    seen_assignments: Sequence[Assignment] = (),
    earlier_anchors: Mapping[str, EarlierAnchor] | None = None,
) -> None:
    """Add an override for each new line, and remove those whose lines have gone.

    `last_seen_attempt` is the last attempt that the teacher can have seen, if more have been added
    since. `seen_assignments` are the assignments as they were then.
    `earlier_anchors` is for the lines that an older release applied, by their keys.
    """
    with store.transaction():
        marks = MarkPlacer(store, seen_assignments, last_seen_attempt)
        update = _Update(store, count_draft, last_seen_attempt, earlier_anchors or {}, marks)
        before = store.overrides.lines_in_force()
        update.apply(lines)
        if earlier_anchors is None:
            log_edited_lines(store, before)
        settings = store.settings()
        if settings.adjustment_warnings != update.warnings:
            settings.adjustment_warnings = update.warnings
            store.save_settings(settings)


class _Update:
    def __init__(
        self,
        store: Store,
        count_draft: CountDraft,
        last_seen_attempt: int | None,
        anchors: Mapping[str, EarlierAnchor],
        marks: MarkPlacer,
    ) -> None:
        self._store = store
        self._count_draft = count_draft
        self._last_seen_attempt = last_seen_attempt
        self._anchors = anchors
        self._marks = marks
        self._author = str(command_author().name)
        self._targets = LineTargets(store)
        self._assignments = self._targets.assignments
        self._students = self._targets.students
        self._stored: dict[str, list[StoredOverride]] = defaultdict(list)
        for stored in store.overrides.lines_in_force():
            self._stored[stored.source].append(stored)
        self.warnings: list[Wording] = []
        # The marks that do not fit their level, each with its student, by their lines.
        self._unfit_marks: dict[int, tuple[int, Override]] = {}

    def apply(self, lines: list[Adjustment]) -> None:
        uses: Counter[str] = Counter()
        sources = []
        for line in lines:
            uses[line.key] += 1
            sources.append(f"{line.key} {uses[line.key]}")

        matches = self._targets.match_students([line.student for line in lines])
        in_file = dict(zip(sources, lines, strict=True))
        gone = {one: self._stored.pop(one) for one in list(self._stored) if one not in in_file}
        if gone:
            self._follow_edits(in_file, gone, matches)
        for stored in gone.values():
            self._remove(stored)

        refusals = {}
        for line, source in zip(lines, sources, strict=True):
            try:
                self._apply_line(line, source, matches[line.student])
            except NotApplied as error:
                refusals[line.line] = phrase(
                    "adjustments.csv, line {line}, was not applied: {reason}",
                    line=line.line,
                    reason=error.reason,
                )
                self.warnings.append(refusals[line.line])
        for number in self._replaced_lines():
            self.warnings.remove(refusals[number])

    def _replaced_lines(self) -> list[int]:
        """Return the lines whose marks do not fit, and have been given again on a later line."""
        if not self._unfit_marks:
            return []
        usable = defaultdict(list)
        for stored in self._store.overrides.lines_in_force():
            mark = stored.override
            if mark.question and not mark.is_ambiguous and mark.line not in self._unfit_marks:
                usable[stored.student].append(mark)
        return [
            number
            for number, (student, old) in self._unfit_marks.items()
            if any(replaces(new, old) for new in usable[student])
        ]

    def _follow_edits(
        self,
        lines: dict[str, Adjustment],
        gone: dict[str, list[StoredOverride]],
        matches: dict[Person, Match],
    ) -> None:
        """Carry over the overrides of the lines that were edited, and take them out of `gone`."""
        new = {}
        for source, line in lines.items():
            if source not in self._stored:
                with suppress(NotApplied):  # It is reported when the line is applied.
                    owners = matches[line.student].owners
                    has_name = line.student.name != line.student.id
                    new[source] = NewLine(self._new_override(line), owners, has_name)
        applied = {one: own for one, own in gone.items() if not own[0].override.is_ambiguous}

        for source, earlier in pair_edited_lines(new, applied).items():
            old = gone[earlier][0].override
            if lines[source].counts_draft != bool(old.draft_attempt or old.found_no_draft):
                continue
            override = new[source].override
            if not new[source].owners:
                override = replace(override, typed_id=old.typed_id)
            for stored in gone.pop(earlier):
                self._stored[source].append(self._edited(stored, override, source))

    def _edited(self, stored: StoredOverride, override: Override, source: str) -> StoredOverride:
        """Replace an override. Keep its student, its draft and the attempt it added points to."""
        overrides = self._store.overrides
        overrides.remove(stored)
        override = self._carried_over(stored.override, override)
        override = self._marks.placed(self._students[stored.student], override)
        return overrides.add(stored.student, override, source=source, author=self._author)

    def _carried_over(self, old: Override, new: Override) -> Override:
        """Return the new override, with the old one's draft and the attempt it was made on."""
        last_seen = old.last_seen_attempt
        if not is_same_kind(old, new):
            last_seen = self._last_seen_attempt or self._store.attempts.last_number()
        is_same_mark = (old.question, old.score) == (new.question, new.score)
        return replace(
            new,
            draft_attempt=old.draft_attempt,
            draft_saved_at=old.draft_saved_at,
            found_no_draft=old.found_no_draft,
            last_seen_attempt=last_seen,
            answer=new.answer or old.answer,
            out_of=new.out_of or (old.out_of if is_same_mark else 0),
        )

    def _apply_line(self, line: Adjustment, source: str, match: Match) -> None:
        stored = self._stored[source]
        applied = [one for one in stored if not one.override.is_ambiguous]
        if applied:
            self._refresh(line, applied, match)
            return

        override = self._new_override(line)
        anchor = self._anchors.get(line.key)
        if anchor and anchor.students and not set(anchor.students) & set(match.owners):
            # A roster has given the line's id to someone else since the line was written.
            for student_id in anchor.students:
                self._add(self._students[student_id], line, override, source)
            self._warn_if_id_has_moved(line, anchor.students, match)
            return

        students = [self._students[one] for one in match.owners or match.candidates]
        override = replace(override, is_ambiguous=not match.owners)
        present = [(one.student, one.override) for one in stored]
        wanted = [(student.id, override) for student in students]
        if present != wanted:
            self._remove(stored)
            added = [self._add(student, line, override, source) for student in students]
            self._require_usable(line, added)
        if not match.owners:
            raise NotApplied(
                phrase("{who} is not the id of exactly one student.", who=line.student.label)
            )

    def _add(
        self, student: Student, line: Adjustment, override: Override, source: str
    ) -> StoredOverride:
        if not override.is_ambiguous:
            override = self._with_work(student, line, override, source)
            override = self._marks.placed(student, override)
        return self._store.overrides.add(student.id, override, source=source, author=self._author)

    def _with_work(
        self, student: Student, line: Adjustment, override: Override, source: str
    ) -> Override:
        """Return a new line's override, with its draft and the attempt that it is made on."""
        earlier = find_removed_line(override, source, self._may_come_back(student, line, override))
        if earlier:
            if earlier.draft_attempt:
                self._store.attempts.restore(earlier.draft_attempt)
            return self._carried_over(earlier, override)

        if line.counts_draft:
            draft = self._count_draft(student, override.level)
            if not draft:
                return replace(override, found_no_draft=True)
            override = replace(override, draft_attempt=draft.number, draft_saved_at=draft.time)
        return replace(override, last_seen_attempt=self._anchor(student, line))

    def _may_come_back(
        self, student: Student, line: Adjustment, new: Override
    ) -> Iterator[StoredOverride]:
        """Yield a student's removed overrides that were applied, and did what this line does."""
        for stored in self._store.overrides.removed_lines(student.id):
            old = stored.override
            if old.is_ambiguous or old.found_no_draft:
                continue
            if line.counts_draft and old.draft_attempt:
                is_counted_now = self._store.attempts.owned_by(student.id, old.draft_attempt)
                if not is_counted_now:
                    yield stored
            elif not line.counts_draft and not old.draft_attempt and is_same_kind(old, new):
                yield stored

    def _refresh(self, line: Adjustment, applied: list[StoredOverride], match: Match) -> None:
        """Follow the edits of a line that is applied. It keeps its student and its anchor."""
        overrides = self._store.overrides
        for stored in applied:
            moved = replace(stored.override, line=line.line)
            edited = replace(
                moved,
                due=line.due,
                extra_minutes=line.extra_minutes,
                extra_attempts=line.extra_attempts,
                is_excused=line.is_excused,
            )
            if edited != moved:
                overrides.remove(stored)
                overrides.add(stored.student, edited, source=stored.source, author=self._author)
            elif moved != stored.override:
                overrides.move_to_line(stored, moved)

        self._warn_if_id_has_moved(line, [stored.student for stored in applied], match)
        if not match.owners and applied[0].override.typed_id != line.student.id.lstrip("0"):
            self.warnings.append(
                phrase(
                    "adjustments.csv, line {line}, stays with {name}, because {who} is not the id "
                    "of exactly one student.",
                    line=line.line,
                    name=self._students[applied[0].student].person.label,
                    who=line.student.label,
                )
            )
        level = applied[0].override.level
        if level:
            self._targets.assignment_with(level)
        elif applied[0].override.assignment not in {one.id for one in self._assignments}:
            raise NotApplied(phrase("its assignment has been removed."))
        self._require_usable(line, applied)

    def _require_usable(self, line: Adjustment, overrides: list[StoredOverride]) -> None:
        """Raise for an override that is stored, so that it keeps its work, but has no effect."""
        for stored in overrides:
            if stored.override.question and not stored.override.is_ambiguous:
                questions = self._marks.questions_of(stored.override.level)
                problem = mark_problem(stored.override, questions)
                if problem:
                    mark = replace(stored.override, line=line.line)
                    self._unfit_marks[line.line] = (stored.student, mark)
                    raise NotApplied(problem)
            if stored.override.found_no_draft:
                raise NotApplied(
                    phrase(
                        "{name} had no saved draft of {level} when the line was first read. To "
                        "count a later draft, take the line out, apply the file, and put it back.",
                        name=self._students[stored.student].person.label,
                        level=stored.override.level,
                    )
                )

    def _warn_if_id_has_moved(self, line: Adjustment, students: list[int], match: Match) -> None:
        if match.owners and not set(students) & set(match.owners):
            self.warnings.append(
                phrase(
                    "adjustments.csv, line {line}, stays with {name}, for whom it was written. "
                    "Its id is now another student's, so correct the id.",
                    line=line.line,
                    name=self._students[students[0]].person.label,
                )
            )

    def _remove(self, overrides: list[StoredOverride]) -> None:
        for stored in overrides:
            self._store.overrides.remove(stored)
            if stored.override.draft_attempt:
                self._store.attempts.withdraw(stored.override.draft_attempt)

    def _new_override(self, line: Adjustment) -> Override:
        assignment, level = self._targets.assignment_and_level(line)
        return Override(
            assignment=assignment,
            level=level,
            names_assignment=not level and bool(line.assignment or line.level),
            score=line.score,
            change=line.change,
            comment=line.comment,
            due=line.due,
            extra_minutes=line.extra_minutes,
            extra_attempts=line.extra_attempts,
            is_excused=line.is_excused,
            line=line.line,
            typed_id=line.student.id.lstrip("0"),
            question=line.question,
            out_of=line.out_of,
            answer=line.answer,
            names_answer=bool(line.answer),
        )

    def _anchor(self, student: Student, line: Adjustment) -> int:
        """Return the last attempt that a new line was made on.

        If the student's first work comes in the same batch as the line, the line is about that.
        """
        if line.key in self._anchors:
            return self._anchors[line.key].last_seen_attempt
        last_seen = self._last_seen_attempt
        if last_seen is not None and not line.counts_draft:
            assignment, _level = self._targets.assignment_and_level(line)
            attempts = GradeLoader(self._store, self._assignments).records(student).attempts
            if any(one.number <= last_seen and one.assignment == assignment for one in attempts):
                return last_seen
        return self._store.attempts.last_number()
