"""Decide which of a student's files answers which level. Every other file gets a reason."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from grader.api import Grader
from grader.course.level_submissions import is_untouched
from grader.errors import UnreadableFile
from grader.files import MB
from grader.gradebook.people import Person
from grader.gradebook.records import Attempt, Placement, Submitter
from grader.gradebook.ungraded_messages import file_not_graded, level_not_asked_for
from grader.i18n import Wording, phrase
from grader.lms.archives import Entry, InnerZipOpener
from grader.lms.download_records import Download, Upload
from grader.lms.gather_claims import Claim, gather
from grader.lms.match_level_files import Fit
from grader.lms.several_file_answers import SeveralFileFinder, SeveralFiles
from grader.lms.student_files import BACKUP_WORD, StudentFile
from grader.student.answers import is_pointer
from grader.submission.level_detection import level_of_notebook, levels_answered
from grader.submission.level_names import extra_levels_in_path, level_in_path
from grader.submission.reading import SIZE_LIMITS, Submission, read_source, size_limit
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source

_MAX_FILES = 200
_MAX_BYTES = 128 * MB
# A student's attempts, each with its submission if its main file could be read.
Work = list[tuple[Attempt, Submission | None]]


# Which claim to a level wins, among files that were handed in at one time. The higher value wins,
# and each rule only breaks the ties that the rules above it leave.
PREFERENCE_RULES: dict[str, Callable[[Claim], float]] = {
    "says which level it answers": lambda claim: claim.attempt.how != "default",
    "holds more than the stub": lambda claim: not claim.attempt.is_untouched_stub,
    "may be code": lambda claim: claim.attempt.how != "aside",
    "is not called a spare": lambda claim: not BACKUP_WORD.search(claim.attempt.file),
    "is named for the level": lambda claim: claim.attempt.how == "name",
    "is chiefly about the level": lambda claim: claim.attempt.how == "content",
    "was uploaded later": lambda claim: claim.file.upload.serial,
    "defines all that is asked for": lambda claim: claim.complete,
    "was saved later": lambda claim: claim.file.entry.modified,
    "has the plainer name": lambda claim: -len(claim.attempt.file),
}


class FileAssigner:
    """Turns students' uploads into attempts. `asked_levels` is empty if the teacher named none."""

    def __init__(self, grader: Grader, asked_levels: list[str]) -> None:
        self._grader = grader
        self._asked_levels = asked_levels
        self._levels = {level.name: level for level in grader.course.levels}
        self._finder = SeveralFileFinder(
            grader.course.levels, asked_levels, self._answers_one_file_level
        )

    def read_students(self, download: Download) -> Iterator[tuple[Submitter, Work]]:
        """Yield each student's work, one at a time so that memory does not grow with the class."""
        uploads_by_owner: dict[Person, list[Upload]] = defaultdict(list)
        for upload in download.uploads:
            uploads_by_owner[upload.owner].append(upload)
        for person, uploads in uploads_by_owner.items():
            yield self.read_student(person, uploads)

    def read_student(self, person: Person, uploads: list[Upload]) -> tuple[Submitter, Work]:
        """Return one student's submitter and attempts. The submitter lists the unused files."""
        submitter = Submitter(person=person)
        if uploads:
            last = max(uploads, key=lambda upload: (str(upload.time or ""), upload.serial))
            submitter.feedback_address = last.feedback_address
            submitter.serial = last.serial
            submitter.worksheet_time = last.time if person.lms == "Moodle" else None

        files = self._read_files(uploads)
        answers = self._finder.find(files)
        files_by_time = defaultdict(list)
        for file in files:
            files_by_time[file.upload.time, file.upload.unreadable_time].append(file)

        groups = []
        for sent_together in files_by_time.values():
            own_answers = [answer for answer in answers if answer.first in sent_together]
            groups.append((sent_together, self._claims(sent_together, own_answers, submitter)))
        all_claims = [claim for _files, claims in groups for claim in claims]

        work: Work = []
        for sent_together, claims in groups:
            work += self._choose_attempts(sent_together, claims, files, all_claims, submitter)
        for file in files:
            if file.used:
                submitter.left_out.pop(file.entry.path, None)
        return submitter, work

    def _read_files(self, uploads: list[Upload]) -> list[StudentFile]:
        """Read a student's files, within the limits. The course's own data files are skipped."""
        files = []
        file_count = 0
        total_bytes = 0
        for upload, entry in _expand_zips(uploads):
            if entry.problem:
                files.append(StudentFile(upload=upload, entry=entry, problem=entry.problem))
                continue
            if not entry.name or entry.name in self._grader.data.files:
                continue
            if entry.suffix not in SIZE_LIMITS:
                problem = phrase("only .py and .ipynb files, or zips of them, are graded")
                files.append(StudentFile(upload=upload, entry=entry, problem=problem))
                continue

            file_count += 1
            total_bytes += min(entry.size, size_limit(entry.name))
            if file_count > _MAX_FILES or total_bytes > _MAX_BYTES:
                problem = phrase("it is past the limit of 200 files or 128 MB for a student")
                files.append(StudentFile(upload=upload, entry=entry, problem=problem))
            else:
                files.append(_read_file(upload, entry))
        return [file for file in files if not (file.source and is_pointer(file.source))]

    def _claims(
        self, files: list[StudentFile], answers: list[SeveralFiles], submitter: Submitter
    ) -> list[Claim]:
        """Return the claims of files that were handed in together, the best claim last."""
        claims = [self._claim_of_several(answer, submitter) for answer in answers]
        answered = {answer.level.name for answer in answers}
        placed = {match.file for answer in answers for match in answer.matches}
        for file in files:
            if file not in placed:
                own_claims = self._claims_of(file, submitter)
                claims += [claim for claim in own_claims if claim.attempt.level not in answered]
        claims.sort(key=lambda claim: [rule(claim) for rule in PREFERENCE_RULES.values()])
        return claims

    def _claim_of_several(self, answer: SeveralFiles, submitter: Submitter) -> Claim:
        """Return the claim of a level's several files, and give a reason for each unused file."""
        level = answer.level.name
        for match in answer.matches:
            chosen = answer.chosen[match.paths[0]].file.entry.path
            reason = phrase("{file} answers {level} instead", file=chosen, level=level)
            if not self._is_wanted(level):
                reason = level_not_asked_for(level)
            submitter.left_out[match.file.entry.path] = match.file.problem or reason
        is_by_name = any(match.fit > Fit.CODE for match in answer.matches)
        attempt = answer.first.new_attempt(submitter, level, "name" if is_by_name else "content")
        return Claim(file=answer.first, attempt=attempt, complete=True, several=answer)

    def _choose_attempts(
        self,
        files: list[StudentFile],
        claims: list[Claim],
        all_files: list[StudentFile],
        all_claims: list[Claim],
        submitter: Submitter,
    ) -> Work:
        """Return the best attempt at each level among `files`, which were handed in together."""
        # The best claim to each level is the last, so it replaces the others.
        winners = {claim.attempt.level: claim for claim in claims}
        gathered = {}
        for level, claim in winners.items():
            answer = gathered[level] = gather(self._levels[level], claim, all_files, all_claims)
            own_files = answer.own_files if self._is_wanted(level) else []
            for file in own_files + answer.other_files:
                file.used = bool(file.source)

        claiming = {claim.file for claim in claims}
        for claim in claims:
            if claim.several:
                claiming.update(match.file for match in claim.several.matches)
                continue
            reason = self._why_left_out(claim, winners[claim.attempt.level])
            if reason:
                submitter.left_out[claim.attempt.file] = reason

        unused = [file for file in files if file not in claiming and not file.used]
        for claim in winners.values():
            if claim.several:
                claim.several.doubt_missing_files(
                    [one for one in unused if not self._is_given_file(one)]
                )
        work = [answer.as_work(self._levels[level]) for level, answer in gathered.items()]

        # This comes first, so that it replaces no attempt that was handed in with it.
        return _attempt_at_unknown_level(unused, submitter, has_claims=bool(claims)) + work

    def _is_given_file(self, file: StudentFile) -> bool:
        """Say whether a file is one that a workspace is given, beside the stubs."""
        helpers = [helper.text for level in self._levels.values() for helper in level.helpers]
        return file.entry.name == "test_levels.py" or file.outline.text in helpers

    def _answers_one_file_level(self, file: StudentFile) -> bool:
        """Say whether a file's code answers a level of one file that is wanted, or is used."""
        used = {earlier.name for level in self._levels.values() for earlier in level.used_levels}
        return any(
            how != "default" and (self._is_wanted(level) or level in used)
            for level, how in self._levels_by_content(file.source, file.outline).items()
        )

    def _is_wanted(self, level: str) -> bool:
        return not self._asked_levels or level in self._asked_levels

    def _why_left_out(self, claim: Claim, winner: Claim) -> Wording:
        """Return why a claim's file is not graded for its level, or "" if it is graded."""
        level = claim.attempt.level
        if claim.file.problem:
            return claim.file.problem
        if not self._is_wanted(level):
            return level_not_asked_for(level)
        if claim is not winner:
            return phrase("{file} answers {level} instead", file=winner.attempt.file, level=level)
        return ""

    def _claims_of(self, file: StudentFile, submitter: Submitter) -> list[Claim]:
        """Return a file's claims to levels. If it has none, give the submitter the reason.

        The file's name decides. Its content decides only if the name gives no level.
        """
        course = self._grader.course
        path = file.entry.path
        outline = file.outline
        named_level = level_in_path(path, course.level_names)
        if named_level and named_level not in course.level_names:
            submitter.left_out[path] = phrase("this course has no {level}", level=named_level)
            return []

        placements: dict[str, Placement] = {}
        if named_level:
            placements = self._levels_by_name(file, outline, named_level)
        elif file.source:
            placements = self._levels_by_content(file.source, outline)
        if not placements:
            submitter.left_out[path] = file.problem or phrase(
                "neither its name nor what it defines says which level it answers"
            )

        claims = []
        for level, how in placements.items():
            attempt = file.new_attempt(submitter, level, how)
            if self._levels[level].stub_files:
                names = ", ".join(self._levels[level].stub_files)
                reason = file.problem or phrase("it is none of {names}", names=names)
                submitter.left_out[path] = reason
                attempt.problem = file.problem or file_not_graded(path, reason)
                attempt.normalized_hash = file.hash_of_bytes()
            elif file.source and outline.is_untouched(course.stubs[level]):
                # Its comments or text cells may still answer the level's questions.
                alone = Submission([file.source])
                attempt.is_untouched_stub = is_untouched(self._levels[level], alone)
            defines_all = all(map(outline.definition_span, self._required_names(level)))
            claims.append(
                Claim(file=file, attempt=attempt, complete=defines_all or not file.source)
            )
        return claims

    def _levels_by_name(
        self, file: StudentFile, outline: Outline, first_level: str
    ) -> dict[str, Placement]:
        """Return the levels in a file's name, such as both in `level2&3.py`.

        A readable file answers a further level only if it defines what that level asks for.
        """
        placements: dict[str, Placement] = {first_level: "name" if file.may_hold_code else "aside"}
        # In `level2-3.py`, the 3 may be only a number that the LMS added to a second upload.
        renamed = file.upload.name_in_download
        for level in extra_levels_in_path(
            renamed or file.entry.path, self._grader.course.level_names
        ):
            if not file.source:
                placements[level] = "aside"
            elif all(map(outline.defines, self._required_names(level))):
                placements[level] = "also" if renamed else "name"
        return placements

    def _levels_by_content(self, source: Source | None, outline: Outline) -> dict[str, Placement]:
        """Return the levels that some code answers, and the asked level if there is only one."""
        placements: dict[str, Placement] = {}
        answered = levels_answered(
            outline, self._grader.required_names_by_level, self._grader.course.stubs
        )
        answered = [level for level in answered if not self._levels[level].stub_files]
        made_from = source and level_of_notebook(source, self._grader.course.notebook_stubs)
        if made_from:
            answered = [made_from]
        for rank, level in enumerate(answered):
            placements[level] = "content" if rank == 0 else "also"
        if len(self._asked_levels) == 1:
            placements.setdefault(self._asked_levels[0], "default")
        return placements

    def _required_names(self, level: str) -> list[str]:
        return self._grader.declaration(self._grader.course.level(level)).required_names


def _expand_zips(uploads: list[Upload]) -> list[tuple[Upload, Entry]]:
    """Return each file of these uploads, with its upload.

    The shallowest come first, so that a stray copy of a library cannot crowd out the answers.
    """
    opener = InnerZipOpener()
    files = []
    for upload in uploads:
        for entry in opener.expand(upload.entry):
            files.append((upload, entry))
    return sorted(files, key=lambda pair: pair[1].path.count("/"))


def _read_file(upload: Upload, entry: Entry) -> StudentFile:
    try:
        source = read_source(entry.name, entry.read(size_limit(entry.name)))
    except UnreadableFile as error:
        return StudentFile(upload=upload, entry=entry, problem=error.reason)
    return StudentFile(upload=upload, entry=entry, source=source)


def _attempt_at_unknown_level(
    unused: list[StudentFile], submitter: Submitter, *, has_claims: bool
) -> Work:
    """Return one attempt with no level, if a file that claims no level may hold an answer.

    The file is the first of these: unreadable code or an unreadable archive; code that defines
    something; any file at all, if nothing claims a level. With no such file, return no attempt.
    """
    unreadable = [file for file in unused if file.problem and file.may_hold_code]
    unrecognised = [file for file in unused if file.outline.definitions]

    if unreadable:
        attempt = unreadable[0].new_attempt(submitter, "", "content")
    elif unrecognised:
        attempt = unrecognised[0].new_attempt(submitter, "", "aside")
    elif unused and not has_claims:
        attempt = unused[0].new_attempt(submitter, "", "aside")
    else:
        return []
    attempt.problem = submitter.left_out[attempt.file]
    return [(attempt, None)]
