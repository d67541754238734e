"""Improve a result's findings with the lines that a repair proves to be at fault.

Where there is no repair, a finding gets the smallest input that fails.
"""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.chance_repairs import may_be_chance, shifts_a_result
from grader.diagnosis.line_finder import LineFinder
from grader.diagnosis.repair_findings import findings_with_repair
from grader.diagnosis.repair_request import Question, RepairFinder
from grader.diagnosis.right_answers import new_code_digest
from grader.diagnosis.rules import IDS_OF_LIMITS, TESTS, diagnosis_limits
from grader.diagnosis.smallest_input import describe_smallest_failure
from grader.grading.outcomes import STUB_FORM, AnyOutcome, Outcome, SubmissionRun
from grader.grading.result import Finding, Result
from grader.grading.run_submission import run_submission
from grader.i18n import Phrase, phrase
from grader.repair.messages import NoRepair, Repair
from grader.submission.reading import Submission
from grader.submission.regions_and_definitions import Outline, normalize_name
from grader.submission.source import Source

_MAX_SUBJECTS = 3
# How many repairs of one subject are graded, before the search gives up.
_MAX_ROUNDS = 2
_MAX_CHARACTERS = 100_000


def find_faulty_lines(
    prepared: PreparedLevel, submission: Submission, result: Result, right_answers: Sequence[Source]
) -> list[Finding]:
    """Return the result's findings, with what the search adds to them."""
    if len(submission.main.text) > _MAX_CHARACTERS:
        return result.findings
    search = _LineSearch(prepared, submission, result, right_answers)
    findings = []
    searched: list[str] = []
    for finding in result.findings:
        if finding.subject and finding.subject not in searched and len(searched) < _MAX_SUBJECTS:
            searched.append(finding.subject)
            findings += search.improve(finding)
        else:
            findings.append(finding)
    return findings


class _LineSearch:
    def __init__(
        self,
        prepared: PreparedLevel,
        submission: Submission,
        result: Result,
        right_answers: Sequence[Source],
    ) -> None:
        assert result.pending_search
        self._plan = result.pending_search
        self._prepared = prepared
        self._submission = submission
        self._result = result
        self._limits = diagnosis_limits(prepared)
        self._outline = Outline(submission.main.text)
        self._own_lines = LineFinder(prepared.level, submission.main, self._outline).own_lines
        self._finder = RepairFinder(
            prepared, submission.sources, self._limits, set(self._own_lines), right_answers
        )

    def improve(self, finding: Finding) -> list[Finding]:
        """Return what takes the place of a subject's first finding."""
        question = self._question(finding)
        rejected: list[str] = []
        while len(rejected) < _MAX_ROUNDS:
            repair = self._finder.find(question, rejected)
            if isinstance(repair, NoRepair) and finding.id == "timeout":
                is_own = repair.loop_line in self._own_lines
                return [finding.at(finding.line or repair.loop_line) if is_own else finding]
            if not isinstance(repair, Repair) or not self._is_about_own_lines(repair):
                break
            function = self._function_at(repair.changes[0].line)
            if may_be_chance(self._prepared, question.solution, function, repair.changes):
                break
            proof = self._proof(repair, finding.subject)
            if proof and repair.lacks_trial_code:
                proof = phrase(
                    "{passes}, if your top-level trial code is left out as well", passes=proof
                )
            if proof:
                group = new_code_digest(self._submission.main.text, repair.source.text)
                return findings_with_repair(finding, repair.changes, proof, function, group)
            rejected.append(repair.source.text)

        if question.may_not_end:
            return [finding]
        sources = self._submission.sources
        smallest = describe_smallest_failure(self._prepared, sources, self._limits, question)
        return [finding.followed_by(smallest, gap="\n") if smallest else finding]

    def _question(self, finding: Finding) -> Question:
        prepared = self._prepared
        forms = [self._plan.forms.get(finding.subject, STUB_FORM)]
        is_function = any(case.subject == finding.subject and case.code for case in prepared.cases)
        if is_function and not self._outline.regions:  # The chosen form is then only a guess.
            forms = list(dict.fromkeys([*forms, *range(len(prepared.declaration.forms))]))
        public_tests = {test.name for test in prepared.tests if not test.hidden}
        return Question(
            subject=finding.subject,
            forms=forms,
            solution=prepared.expected.solutions[self._plan.solution],
            has_public_failure=bool(public_tests & self._failed_before),
            may_not_end=finding.id in IDS_OF_LIMITS,
        )

    @cached_property
    def _failed_before(self) -> set[str]:
        return {case.name for case in self._result.cases if case.status != "passed"}

    def _is_about_own_lines(self, repair: Repair) -> bool:
        """Say whether all that the student would be told is in their own file."""
        for change in repair.changes:
            if change.line not in self._own_lines:
                return False
            if change.name not in self._own_lines[change.line]:
                return False
        return len(repair.source.text) <= 2 * _MAX_CHARACTERS

    def _proof(self, repair: Repair, subject: str) -> Phrase | None:
        """Grade a repaired file. Return what then passes, or None if it is no repair."""
        main, *siblings = self._submission.sources
        main = replace(
            main, text=repair.source.text, cell_start_lines=repair.source.cell_start_lines
        )
        run = run_submission(
            self._prepared,
            Submission([main, *siblings]),
            from_stub=bool(self._outline.regions),
            limits=self._limits,
        )
        wrong = [outcome for outcome in run.all_outcomes if not outcome.right]
        if not wrong:
            is_all = not self._prepared.public_only
            return phrase("it passes") if is_all else phrase("the public cases pass")
        is_whole_file = subject in ("script", "program")
        # A repair of a function may lack the top-level code that those cases need.
        others = [one for one in wrong if not isinstance(one, Outcome) or one.case.function]
        if not self._failed_before.issuperset(map(_name_of, wrong if is_whole_file else others)):
            return None
        if subject == TESTS:
            return self._proof_by_test(run, repair)
        if any(isinstance(one, Outcome) and one.case.subject == subject for one in wrong):
            return None
        if self._prepared.public_only:
            return phrase("more of the public cases pass")
        if is_whole_file:
            return phrase("every case of the whole file passes")
        return phrase("every case of `{name}` passes", name=subject)

    def _proof_by_test(self, run: SubmissionRun, repair: Repair) -> Phrase | None:
        """Name a public test that now passes, if other functions' tests still fail."""
        fixed = [one for one in run.test_outcomes if one.right and one.name in self._failed_before]
        still_wrong = [one for one in run.test_outcomes if not one.right and not one.hidden]
        public = [one for one in fixed if not one.hidden]
        # If only a hidden test still fails, the change may merely suit the public ones.
        if not public or not still_wrong:
            return None
        fails_a_hidden_test = any(one.hidden and not one.right for one in run.test_outcomes)
        if len(fixed) == 1 and fails_a_hidden_test and shifts_a_result(repair.changes):
            return None  # The hidden test may be of the same function, and show this to be chance.
        not_run = {case.name for case in self._result.cases if case.status == "skipped"}
        named = min(public, key=lambda one: one.name in not_run)
        return phrase("the test “{name}” passes", name=named.title)

    def _function_at(self, line: int) -> str:
        """Return the course's own name for the function that has a line, or "" if it has none."""
        own_name = normalize_name(self._outline.enclosing_definition(line) or "")
        declaration = self._prepared.declaration
        known = [*declaration.required_names, *self._prepared.level.stub.definitions]
        return next((name for name in known if normalize_name(name) == own_name), "")


def _name_of(outcome: AnyOutcome) -> str:
    """Return an outcome's name in a result."""
    if isinstance(outcome, Outcome):
        return outcome.name + outcome.case.output_suffix(outcome.output)
    return outcome.name
