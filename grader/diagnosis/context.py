"""One function, or one script, that went wrong: all that a rule of diagnosis may look at."""

from functools import cached_property

from msgspec import Struct

from grader.author import Case
from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.line_finder import LineFinder
from grader.grading.case_runner import CaseRunner
from grader.grading.outcomes import Outcome, SubmissionRun
from grader.values import Failure


class DiagnosisContext(Struct, dict=True):
    """`examiner` has a process of its own, for experiments that cannot touch the grade."""

    exam: PreparedLevel
    lines: LineFinder
    sitting: SubmissionRun
    outcomes: list[Outcome]
    examiner: CaseRunner

    @cached_property
    def first(self) -> Outcome:
        """Public, unless every public case passes."""
        return next(outcome for outcome in self.outcomes if not outcome.right)

    @property
    def function(self) -> str | None:
        return self.first.case.function

    @property
    def form(self) -> int:
        return self.sitting.forms.get(self.first.case.subject, 0)

    @property
    def failure(self) -> Failure | None:
        """Why the first wrong case gave no value, if it is public."""
        values = [o.actual for o in self.outcomes if o.case is self.first.case and not o.right]
        miscounts = [v for v in values if isinstance(v, Failure) and v.cause == "count"]
        found = (miscounts or values)[0]
        return found if isinstance(found, Failure) and not self.first.case.hidden else None

    @cached_property
    def cases(self) -> list[Case]:
        return list(dict.fromkeys(outcome.case for outcome in self.outcomes))

    def track(self, output: str) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.output == output]

    @cached_property
    def code(self) -> str:
        """The student's own lines in it."""
        return "\n".join(self.lines.body(self.function).values())

    @property
    def text(self) -> str:
        """All of its function, with what the stub supplied."""
        return "\n".join(self.lines.outline.code_of(self.function or "")[1:])
