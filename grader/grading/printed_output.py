"""Decide where in a result each piece of the code's printed output is shown."""

import re

from grader.author import Case
from grader.course.prepared_level import PreparedLevel
from grader.grading.outcomes import AnyOutcome, Outcome, SubmissionRun
from grader.grading.result import FileOutput
from grader.remote.cell_tests.file_format import is_cell_test_file

# Tests or a runner script with one of these may run the file as a script.
_RUNS_A_SCRIPT = re.compile(r"\b(runpy|subprocess|exec)\b")


def place_output(
    prepared: PreparedLevel, run: SubmissionRun
) -> tuple[FileOutput, dict[AnyOutcome, str]]:
    """Return the output of the file itself, and that of each public outcome which has some."""
    on_load, by_case = _without_repeated_top_level(run.printed.on_load, run.printed_by_case)

    by_outcome: dict[AnyOutcome, str] = {}
    for case, text in by_case.items():
        outcomes = [outcome for outcome in run.outcomes if outcome.case is case]
        by_outcome[_first_to_be_read(outcomes)] = text
    for test in run.test_outcomes:
        by_outcome[test] = test.printed

    bytes_left = prepared.limits.output_kb * 1024 - len(on_load.encode())
    for outcome, text in by_outcome.items():
        kept = text.encode()[:bytes_left]
        bytes_left -= len(kept)
        by_outcome[outcome] = kept.decode(errors="ignore")

    file_output = FileOutput(
        on_load=on_load,
        is_cut=run.printed.is_full or not bytes_left,
        main_block_prints=run.printed.has_skipped_main_block and not _may_run_as_script(prepared),
    )
    return file_output, by_outcome


def _first_to_be_read(outcomes: list[Outcome]) -> Outcome:
    """Return the output to show a case's printed text with: the first wrong one, or the first."""
    return next((outcome for outcome in outcomes if not outcome.right), outcomes[0])


def _without_repeated_top_level(
    on_load: str, by_case: dict[Case, str]
) -> tuple[str, dict[Case, str]]:
    """Take the top level's output away from the cases that run the whole file as a script."""
    scripts = {case: text for case, text in by_case.items() if case.kind == "script"}
    texts = set(scripts.values())
    if len(texts) == 1:
        common = texts.pop()
        if common.startswith(on_load):
            on_load = common
    return on_load, by_case | {case: text.removeprefix(on_load) for case, text in scripts.items()}


def _may_run_as_script(prepared: PreparedLevel) -> bool:
    """Return whether any of a level's cases or tests may run the file as `__main__`."""
    for case in prepared.cases:
        if case.kind == "script" or (case.kind == "program" and not case.runner_code):
            return True

    texts = [prepared.level.runner_code]
    for suite in prepared.suites:
        texts += [suite.files[name].decode("utf-8-sig", "replace") for name in suite.test_files]
    return any(is_cell_test_file(text) or _RUNS_A_SCRIPT.search(text) for text in texts)
