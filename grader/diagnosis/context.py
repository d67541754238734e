"""Define the context, which holds all that a rule of diagnosis may look at."""

from functools import cached_property

from msgspec import Struct

from grader.author import Case
from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.line_finder import LineFinder
from grader.grading.case_runner import CaseRunner
from grader.grading.outcomes import Outcome, SubmissionRun
from grader.submission.regions_and_definitions import Outline
from grader.values import Failure


class DiagnosisContext(Struct, dict=True):
    """One subject that went wrong, which is a function or a script, with all that is known of it.

    `outcomes` are the subject's own, the public ones first. `case_runner` has a process of its own,
    for experiments that cannot affect the grade.
    """

    prepared: PreparedLevel
    line_finder: LineFinder
    run: SubmissionRun
    outcomes: list[Outcome]
    case_runner: CaseRunner

    @property
    def outline(self) -> Outline:
        """The outline of the graded file."""
        return self.line_finder.outline

    @cached_property
    def first_wrong(self) -> Outcome:
        """The first wrong outcome. It is public, unless every public case passes."""
        return next(outcome for outcome in self.outcomes if not outcome.right)

    @property
    def case(self) -> Case:
        """The first case that went wrong."""
        return self.first_wrong.case

    @property
    def function(self) -> str | None:
        """The name of the function, or None for a script."""
        return self.case.function

    @property
    def form(self) -> int:
        """The array form that the subject was graded in."""
        return self.run.form_for(self.case)

    @property
    def wrong_in_case(self) -> list[Outcome]:
        """The wrong outcomes of `case`."""
        return [one for one in self.outcomes if one.case is self.case and not one.right]

    @property
    def failure(self) -> Failure | None:
        """Why `case` gave no value, if it is public. A wrong number of results comes first."""
        if self.case.hidden:
            return None
        for outcome in self.wrong_in_case:
            if outcome.cause == "count":
                return outcome.failure
        return self.first_wrong.failure

    @cached_property
    def all_cases(self) -> list[Case]:
        """All of the subject's cases, the hidden ones too."""
        return list(dict.fromkeys(outcome.case for outcome in self.outcomes))

    def outcomes_of(self, output: str) -> list[Outcome]:
        """Return the outcomes of one output, in every case."""
        return [outcome for outcome in self.outcomes if outcome.output == output]

    @cached_property
    def own_code(self) -> str:
        """The lines that the student wrote in the function or, for a script, at the top level."""
        return "\n".join(self.line_finder.own_lines_in(self.function).values())

    @property
    def function_body(self) -> str:
        """The function's whole body, with the stub's lines, and without comments or spacing."""
        return "\n".join(self.outline.code_of(self.function or "")[1:])
