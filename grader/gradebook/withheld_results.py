"""Take out of a student's records all that they may not know until results are published.

What a student is shown is worked out from what is left, and so cannot give a result away.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.gradebook.attempt_policy import withholds_results
from grader.gradebook.records import Assignment, Override, levels_of
from grader.gradebook.student_grades import StudentRecords


def without_withheld_results(
    records: StudentRecords, assignments: Sequence[Assignment]
) -> StudentRecords:
    """Return the records without the results, scores and marks that are withheld."""
    withheld = list(filter(withholds_results, assignments))
    if not withheld:
        return records
    levels = levels_of(withheld)
    ids = [assignment.id for assignment in withheld]

    overrides = []
    for override in records.overrides:
        is_withheld = override.level in levels if override.level else override.assignment in ids
        if not is_withheld:
            overrides.append(override)
        elif not override.is_mark:
            overrides.append(_without_score_or_comment(override))
    summaries = {level: known for level, known in records.summaries.items() if level not in levels}
    return replace(records, summaries=summaries, overrides=overrides)


def _without_score_or_comment(override: Override) -> Override:
    return replace(override, score=None, change=0, comment="")
