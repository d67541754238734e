"""Ask a confined process to search for a repair, and keep every secret from code that could look.

The process is first asked whether the student's code is plain, before any of that code has run.
Only then does it get the donors, and the hidden cases or tests.
"""

import re
import time
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple, TypeVar

from msgspec import DecodeError, msgpack
from msgspec.structs import replace

from grader.author import Case, Limits
from grader.course.further_inputs import FurtherInput
from grader.course.level_submissions import solution_sources
from grader.course.prepared_level import PreparedLevel
from grader.course.solution_variants import Solution
from grader.course.suite_processes import SubmissionProcesses
from grader.course.suites import Suite, seeds_by_test
from grader.grading.outcomes import STUB_FORM
from grader.remote.host_messages import RestartNotebook, TryTest
from grader.repair.messages import (
    CaseCheck,
    Check,
    Checks,
    FindRepair,
    Inspect,
    Repair,
    Report,
    TestCheck,
    report_decoder,
)
from grader.runtime.protocol import Message, Search
from grader.sandbox.session import Session
from grader.submission.source import Source
from grader.values import Value

T = TypeVar("T")
_answer_decoder = msgpack.Decoder(bool)
# The search gets this part of the diagnosis's time. The rest is for checking what it finds.
_SEARCH_SHARE = 0.4
# About how many lines a right answer runs: in any case, for each byte of its inputs, and where the
# size of the inputs is not known.
_BASE_LINES = 1000
_LINES_PER_BYTE = 10
_LINES_OF_A_WHOLE_FILE = 20_000
_MAX_STEPS = 10_000
_EMPTY_ARGUMENT = re.compile(r"""[(,=] ?(\[\]|\(\)|\{\}|''|"")[,)]""")


class Question(NamedTuple):
    """What is to be repaired: a subject of the cases, or else TESTS."""

    subject: str
    # The forms that the inputs may be meant to have, the likeliest first.
    forms: list[int]
    solution: Solution
    has_public_failure: bool
    may_not_end: bool


class RepairFinder:
    """Runs searches on one submission, each in a new process."""

    def __init__(
        self,
        prepared: PreparedLevel,
        sources: list[Source],
        limits: Limits,
        own_lines: set[int],
        right_answers: Sequence[Source],
    ) -> None:
        self._prepared = prepared
        self._own_lines = own_lines
        self._right_answers = right_answers
        self._has_sent_right_answers = False
        self._seconds = _SEARCH_SHARE * limits.cpu_seconds
        self._has_other_files = len(sources) > 1
        self._setup = replace(
            prepared.process_factory.setup(sources, limits),
            run_unused_statements=False,
            import_for_each_case=prepared.expected.keeps_state,
        )

    def find(self, question: Question, rejected: list[str]) -> Report | None:
        """Return what the search reports. The student's code may have forged it.

        A classmate's statement can use up a search's time or memory. The search then runs again,
        without classmates' answers.
        """
        started = time.monotonic()
        report = self._search(question, rejected)
        was_cut_short = report is None or time.monotonic() - started > self._seconds
        if was_cut_short and not isinstance(report, Repair) and self._has_sent_right_answers:
            self._right_answers = ()
            return self._search(question, rejected)
        return report

    def _search(self, question: Question, rejected: list[str]) -> Report | None:
        """Search in a new process. Return None if that gives no reply."""
        prepared = self._prepared
        factory = prepared.process_factory
        cases = [case for case in prepared.cases if case.subject == question.subject]
        if cases:
            keeps_everything = not cases[0].function
        else:  # Such tests may run any of the file, even from its text.
            are_plain = all(suite.is_plain for suite in prepared.suites)
            keeps_everything = factory.has_only_cell_tests or not are_plain

        with closing(factory.processes(self._setup, test_limits=self._setup.limits)) as processes:
            is_plain = _ask(processes.session, Inspect(keeps_everything), _answer_decoder)
            if is_plain is None:
                return None
            may_see_secrets = is_plain and not self._has_other_files
            request = FindRepair(
                keeps_everything=keeps_everything,
                checks_by_form=[],
                own_lines=self._own_lines,
                donors=self._donors() if may_see_secrets else [],
                seconds=self._seconds,
                may_not_end=question.may_not_end,
                rejected=rejected,
            )
            if not cases:
                return self._search_on_tests(
                    processes, request, question, may_see_secrets=may_see_secrets
                )

            cases = [case for case in cases if may_see_secrets or not case.hidden]
            if not cases:
                return None
            request.checks_by_form = [
                self._case_checks(cases, question.solution, form) for form in question.forms
            ]
            return _ask(processes.session, request, report_decoder)

    def _donors(self) -> list[Source]:
        prepared = self._prepared
        self._has_sent_right_answers = bool(self._right_answers)
        codes = [solution.code for solution in prepared.expected.solutions if solution.code]
        references = [solution_sources(prepared.level, code)[0] for code in codes]
        return [*references, *self._right_answers]

    def _case_checks(self, cases: list[Case], solution: Solution, form: int) -> Checks:
        outputs = self._prepared.expected.outputs
        checks = [self._check(case, outputs(solution, case), form) for case in cases]
        further = []
        if cases[0].subject == cases[0].function:
            further = self._prepared.further_inputs.of(cases[0].subject, solution)
        return Checks(
            required=[*sorted(checks, key=lambda check: check.line_limit)],
            further=self._checks_of([one for one in further if not one.is_public], form),
        )

    def _search_on_tests(
        self,
        processes: SubmissionProcesses,
        request: FindRepair,
        question: Question,
        *,
        may_see_secrets: bool,
    ) -> Report | None:
        """Search on the tests' calls, and on the tests themselves under plain pytest."""
        prepared = self._prepared
        factory = prepared.process_factory
        checks = self._checks_from_calls_in(factory.public_suite, question.solution)
        request.checks_by_form = [checks]
        has_test_cells = factory.has_only_cell_tests
        suites = [suite for suite in prepared.suites if may_see_secrets or not suite.hidden]
        if not suites:
            return _ask(processes.session, request, report_decoder)
        files = [name for suite in suites for name in suite.test_files]
        if has_test_cells or len(set(files)) < len(files):  # These cannot run together.
            suites = [suites[0] if question.has_public_failure else suites[-1]]

        runs = [suite.reference_run for suite in suites]
        suite_run = processes.start_plain_pytest(
            suites[-1],  # A hidden suite has the public one's files too.
            [operation for run in runs for operation in run.allowed_operations_inside],
            with_held_back_data=runs[-1].needs_data_inside,
        )
        collect = replace(
            suite_run.collect_request,
            files=[name for suite in suites for name in suite.test_files],
            bytecode={name: code for run in runs for name, code in run.compiled.items()},
        )
        request.collect_command = msgpack.encode(collect)
        if has_test_cells:
            request.restart_command = msgpack.encode(RestartNotebook())

        tests = [test for run in runs for test in run.tests if test.passes_inside]
        for test_id, seed in seeds_by_test(tests, prepared.seed).items():
            command = TryTest(id=test_id, seed=seed)
            checks.required.append(TestCheck(msgpack.encode(command)))
        return _ask(suite_run.host.session, request, report_decoder)

    def _checks_from_calls_in(self, suite: Suite, solution: Solution) -> Checks:
        """Return the tests' own calls as cases, which run much faster, and the further inputs."""
        further_inputs = self._prepared.further_inputs
        required: list[Check] = []
        examples = []
        further = []
        for function in further_inputs.functions:
            inputs = further_inputs.of(function, solution)
            public = self._checks_of([one for one in inputs if one.is_public])
            further += self._checks_of([one for one in inputs if not one.is_public])
            if function in suite.sources.exactly_compared_functions:
                required += public
            else:
                examples += public
        return Checks(required, further, examples)

    def _checks_of(self, inputs: list[FurtherInput], form: int = STUB_FORM) -> list[CaseCheck]:
        return [self._check(one.case, one.expected, form) for one in inputs]

    def _check(self, case: Case, expected: list[Value], form: int) -> CaseCheck:
        step = self._prepared.steps.step(case, form)
        line_limit = _LINES_OF_A_WHOLE_FILE
        if case.function:
            size = len(step.inputs) + len(case.code)
            integers = [abs(one) for one in case.inputs.values() if isinstance(one, int)]
            steps = min(max(integers, default=0), _MAX_STEPS)
            line_limit = _BASE_LINES + size * (_LINES_PER_BYTE + steps // _LINES_PER_BYTE)
        return CaseCheck(step, expected, case.comparison, line_limit, _has_empty_input(case))


def _has_empty_input(case: Case) -> bool:
    values = [one for one in case.inputs.values() if isinstance(one, list | tuple | str | dict)]
    return not all(values) or bool(_EMPTY_ARGUMENT.search(case.code))


def _ask(session: Session, request: Inspect | FindRepair, decoder: msgpack.Decoder[T]) -> T | None:
    """Return the reply to a request, or None if there is none that makes sense."""
    session.begin_test()
    reply = session.send(Search(msgpack.encode(request)))
    if not isinstance(reply, Message):
        return None
    try:
        return decoder.decode(reply.body)
    except (DecodeError, RecursionError, ValueError):
        return None
