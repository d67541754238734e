"""Read students' exam clocks, and hand in the last drafts of those whose time has ended."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from grader.course.folders import Level
from grader.digests import digest
from grader.gradebook import dates
from grader.gradebook.exam_clock import ExamClock, exam_clock
from grader.gradebook.exam_session import ExamSession
from grader.gradebook.records import SERVER_ORIGIN, Assignment, Attempt, Override, Student
from grader.i18n import Phrase, phrase
from grader.store import server_database
from grader.store.drafts import DraftStore
from grader.store.load_grades import GradeLoader
from grader.store.tables import Store
from grader.submission.reading import Submission
from grader.term.course_versions import published_course
from grader.term.server_attempts import read_draft


def timed(assignments: Iterable[Assignment]) -> list[Assignment]:
    """Return the assignments that have a time limit."""
    return [one for one in assignments if one.policy.minutes and one.levels]


def clocks_of(store: Store, student: Student, exams: Sequence[Assignment]) -> dict[int, ExamClock]:
    """Return a student's clock in each of these exams, by the assignment's id."""
    sessions = store.exams.sessions_of(student.id)
    overrides = store.exams.time_overrides(student.id).get(student.id, [])
    return {
        exam.id: _clock(store, student.id, exam, overrides, sessions.get(exam.id)) for exam in exams
    }


def _clock(
    store: Store,
    student: int,
    exam: Assignment,
    overrides: Sequence[Override],
    session: ExamSession | None,
) -> ExamClock:
    """Return a student's clock. An exam does not open again while they are taking another."""
    clock = exam_clock(exam, overrides, session)
    now = dates.now()
    if not clock.is_about_to_reopen(now):
        return clock
    sessions = store.exams.sessions_of(student)
    for other in timed(store.assignments()):
        other_clock = exam_clock(other, overrides, sessions.get(other.id))
        is_running = other_clock.phase(now) == "sitting" and not other_clock.is_about_to_reopen(now)
        if is_running and other.id != exam.id:
            return clock._replace(waits_for=other.name)
    return clock


def clock_of(store: Store, student: Student, exam: Assignment) -> ExamClock:
    """Return a student's clock in one exam."""
    return clocks_of(store, student, [exam])[exam.id]


def clocks_in(store: Store, exam: Assignment, students: list[int]) -> dict[int, ExamClock]:
    """Return these students' clocks in one exam, by their ids."""
    sessions = store.exams.sessions_in(exam.id, students)
    overrides = store.exams.time_overrides()
    return {
        one: _clock(store, one, exam, overrides.get(one, []), sessions.get(one)) for one in students
    }


def clocks_to_watch(store: Store, exams: list[Assignment]) -> Iterator[tuple[int, ExamClock]]:
    """Yield each clock that may need a hand-in or may be reopened, with its student's id."""
    overrides = store.exams.time_overrides() if exams else {}
    for exam in exams:
        for student, session in store.exams.sessions_in(exam.id, overrides).items():
            yield student, _clock(store, student, exam, overrides.get(student, []), session)


def notes_on_waiting_exams(store: Store, student: Student) -> list[Phrase]:
    """Return a note for each of a student's exams that opens again only after another."""
    clocks = clocks_of(store, student, timed(store.assignments())).values()
    return [note_on_waiting(clock) for clock in clocks if clock.waits_for]


def note_on_waiting(clock: ExamClock) -> Phrase:
    """Return what the teacher is told of an exam that opens again only after another."""
    return phrase(
        "{exam} opens again when they finish {other}, which they are taking now.",
        exam=clock.assignment.name,
        other=clock.waits_for,
    )


def hand_in_due_drafts(store: Store) -> None:
    """Hand in the last drafts of everyone whose time has ended, as a running server does.

    Call this before grades are read, since the server may have been stopped at that moment.
    """
    if not (store.folder / server_database.FILE).exists():
        return
    now = dates.now()
    for exam in timed(store.assignments()):
        due = {one for one, clock in clocks_to_watch(store, [exam]) if clock.is_hand_in_due(now)}
        if not due:
            continue
        course = published_course(store, exam)
        levels = [course.level(name) for name in exam.levels]
        with server_database.open_server_database(store.folder) as database:
            for student in [one for one in store.students.everyone() if one.id in due]:
                with store.transaction():
                    clock = clock_of(store, student, exam)
                    if clock.is_hand_in_due(now):  # A server may just have done it.
                        drafts = DraftStore(database, student.key, course.levels)
                        hand_in(store, student, clock, levels, drafts)


def hand_in(
    store: Store, student: Student, clock: ExamClock, levels: list[Level], drafts: DraftStore
) -> None:
    """Make an attempt of each draft that has new work. Call this in a transaction."""
    exam = clock.assignment
    grades = GradeLoader(store, [exam]).grades(student)
    session = replace(clock.session, is_handed_in=True)
    for level in levels:
        text = drafts.read(level)
        if text is None:
            continue
        attempt, submission = _attempt_from(store, student, exam, level, drafts)
        grade = grades.marks[level.name]
        drafts.record_evaluation(level, text)
        if attempt.is_untouched_stub or _is_among(attempt, grade.attempts, exam):
            continue

        # A save may arrive a moment after the end, and is still on time.
        attempt.time = min(filter(None, [attempt.time, clock.ends_at, grade.terms.closes]))
        attempt.is_last_draft = True
        attempt.was_pasted = drafts.was_pasted(level, text)
        if submission:
            store.attempts.add_files(level.name, submission)
        session = replace(session, last_draft=store.attempts.add(attempt, student=student.id))
    store.exams.save(student.id, exam.id, session)


def _attempt_from(
    store: Store, student: Student, exam: Assignment, level: Level, drafts: DraftStore
) -> tuple[Attempt, Submission | None]:
    """Return the attempt that a draft makes, and its files. An unreadable one has a `problem`."""
    draft = read_draft(store, student, exam, level, drafts)
    if draft and not draft.submission.unreadable_reason:
        return draft.attempt, draft.submission
    attempt = Attempt(
        submitter_key="",
        level=level.name,
        file=level.main_path,
        how="name",
        normalized_hash=digest(drafts.read(level) or ""),
        problem=phrase("the last saved draft cannot be read"),
        time=drafts.saved_at(level),
        origin=SERVER_ORIGIN,
        assignment=exam.id,
    )
    return attempt, None


def _is_among(draft: Attempt, attempts: Sequence[Attempt], exam: Assignment) -> bool:
    """Say whether an attempt that can still count has the draft's files."""
    if exam.policy.keep == "latest":
        attempts = attempts[-1:]
    return any(one.is_from_server and one.content == draft.content for one in attempts)
