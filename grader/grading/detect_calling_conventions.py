"""Learn from the public cases how a submission expects to be run."""

from typing import NamedTuple

from grader.author import Case
from grader.grading.case_runner import CaseRunner, Snapshots
from grader.grading.choose_snapshots import choose_snapshots, snapshots_for_case
from grader.grading.detect_array_form import choose_form
from grader.grading.outcomes import STUB_FORM


class Conventions(NamedTuple):
    """The array form of each subject, and the snapshot of each script output that is read early."""

    forms: dict[str, int]
    snapshots: dict[str, int]

    def form_for(self, case: Case) -> int:
        """Return the form that a case's inputs are passed in."""
        return self.forms.get(case.subject, STUB_FORM)

    def snapshots_for(self, case: Case) -> Snapshots | None:
        """Return when to read each of a case's outputs, or None if none is read early."""
        return snapshots_for_case(self.snapshots, case)


def choose_conventions(case_runner: CaseRunner, *, from_stub: bool) -> Conventions:
    """Run the public cases, and return the conventions that suit the submission best."""
    cases_by_subject: dict[str, list[Case]] = {}
    for case in case_runner.prepared.declaration.public_cases:
        cases_by_subject.setdefault(case.subject, []).append(case)

    conventions = Conventions(forms={}, snapshots={})
    for subject, cases in cases_by_subject.items():
        if cases[0].code:
            conventions.forms[subject] = choose_form(case_runner, cases, from_stub=from_stub)
        elif subject == "script":
            conventions.snapshots.update(choose_snapshots(case_runner, cases))
        # These run before the next subject's forms are tried, which may use up the time.
        for case in cases:
            case_runner.run(case, conventions.form_for(case), conventions.snapshots_for(case))
    return conventions
