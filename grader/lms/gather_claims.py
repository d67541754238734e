"""Put a claim's files together with the modules and the earlier answers that they use."""

import posixpath
from dataclasses import dataclass, field

from msgspec.structs import replace

from grader.course.folders import Level
from grader.course.level_submissions import gather_for_level, is_untouched
from grader.gradebook.records import Attempt
from grader.gradebook.ungraded_messages import file_not_graded
from grader.i18n import Wording
from grader.lms.several_file_answers import SeveralFiles
from grader.lms.student_files import StudentFile
from grader.submission.normalized_hash import normalized_hash
from grader.submission.reading import Submission
from grader.submission.source import Source


@dataclass(frozen=True, eq=False)
class Claim:
    """A file's claim to answer a level."""

    file: StudentFile
    attempt: Attempt
    # The file defines every name that the level asks for, or it cannot be read and so may do.
    complete: bool
    # For a level of several files: all of them. `file` is then the one that dates the attempt.
    several: SeveralFiles | None = None


@dataclass
class Gathered:
    """All that a claim's attempt is graded on."""

    claim: Claim
    submission: Submission | None = None
    # The student's files that it imports or uses, beside the claim's own.
    other_files: list[StudentFile] = field(default_factory=list)
    earlier_answers: list["Gathered"] = field(default_factory=list)

    @property
    def own_files(self) -> list[StudentFile]:
        """The files that answer the level itself."""
        if self.claim.several:
            return [match.file for match in self.claim.several.chosen.values()]
        return [] if self.claim.attempt.problem else [self.claim.file]

    @property
    def problem(self) -> Wording:
        """Why there can be no grade, or "" if there can."""
        claim = self.claim
        problems = [claim.several.problem if claim.several else "", claim.attempt.problem]
        if self.submission:
            problems.append(self.submission.unreadable_reason)
        for file in self.other_files:
            if file.problem:
                problems.append(file_not_graded(file.entry.path, file.problem))
        problems += [earlier.problem for earlier in self.earlier_answers]
        return next(filter(None, problems), "")

    def as_work(self, level: Level) -> tuple[Attempt, Submission | None]:
        """Return the attempt to store, and its submission if that could be read."""
        if not self.submission:
            return self.claim.attempt, None
        attempt = replace(
            self.claim.attempt,
            files_hash=self.submission.fingerprint,
            normalized_hash=normalized_hash(self.submission),
            problem=self.problem,
        )
        if level.stub_files:
            attempt.is_untouched_stub = not self.problem and is_untouched(level, self.submission)
        return attempt, self.submission


def gather(level: Level, claim: Claim, files: list[StudentFile], claims: list[Claim]) -> Gathered:
    """Return all that a claim is graded on, from one student's own `files` and their `claims`.

    A module that was handed in at the same time is preferred, and otherwise the latest.
    """
    gathered = Gathered(claim)
    main = claim.file
    several = claim.several
    if claim.attempt.problem and not several:
        return gathered

    def preference(file: StudentFile) -> tuple[bool, str, int]:
        return file.upload.time == main.upload.time, str(file.upload.time), file.upload.serial

    own_files = gathered.own_files if several else []
    file_by_path = {file.entry.path: file for file in sorted(files, key=preference)}

    def read_file(path: str) -> Source | None:
        if several and path in level.stub_files:
            return several.chosen[path].file.source if path in several.chosen else None

        beside_main = posixpath.join(posixpath.dirname(main.entry.path), path)
        for place in several.places_of(path) if several else [beside_main]:
            file = file_by_path.get(place)
            if file and file not in own_files:
                gathered.other_files.append(file)
                return file.source
        return None

    def read_earlier(earlier: Level) -> Submission | None:
        best = _best_earlier_claim(earlier, claim, claims)
        if not best:
            file = _file_with_module_name(earlier, files)
            if not file:
                return None
            gathered.other_files.append(file)
            return Submission([file.source]) if file.source else None

        answer = gather(earlier, best, files, claims)
        gathered.earlier_answers.append(answer)
        gathered.other_files += [*(answer.own_files or [best.file]), *answer.other_files]
        return answer.submission

    source = None if several else main.source
    gathered.submission = gather_for_level(level, source, read_file, read_earlier)
    return gathered


def _best_earlier_claim(earlier: Level, claim: Claim, claims: list[Claim]) -> Claim | None:
    """Return the answer to an earlier level as it was when `claim` came, or else a later one.

    Among claims of one time, `claims` has the best last.
    """
    candidates = [
        other
        for other in claims
        if other.attempt.level == earlier.name
        and other.attempt.how not in ("default", "aside")
        and other.file is not claim.file
    ]
    in_time = [other for other in candidates if not other.file.came_after(claim.file)]
    return max(
        reversed(in_time or candidates),
        key=lambda other: (not other.attempt.is_untouched_stub, str(other.file.upload.time)),
        default=None,
    )


def _file_with_module_name(level: Level, files: list[StudentFile]) -> StudentFile | None:
    """Return the only file with the name by which a level of one file is imported, if any."""
    named = [file for file in files if file.entry.name == posixpath.basename(level.main_path)]
    return named[0] if len(named) == 1 and not level.stub_files else None
