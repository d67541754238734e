"""Find the smallest of a level's further inputs on which an answer fails.

The answer runs in a process that holds nothing else, so what it returns may be shown.
"""

from contextlib import closing

from msgspec.structs import replace

from grader.author import Limits
from grader.course.further_inputs import FurtherInput
from grader.course.prepared_level import PreparedLevel
from grader.diagnosis.repair_request import Question
from grader.diagnosis.rules import TESTS
from grader.grading.value_text import format_value
from grader.i18n import Phrase, phrase
from grader.remote.literals import NotLiteral
from grader.submission.source import Source
from grader.values import Failure, Items, Value

# The inputs are so small that only a loop which never ends takes longer than this.
_SECONDS = 0.3
_MAX_CALL_CHARACTERS = 240
_MAX_VALUE_CHARACTERS = 200


def describe_smallest_failure(
    prepared: PreparedLevel, sources: list[Source], limits: Limits, question: Question
) -> Phrase | None:
    """Return a sentence with the call, what it gives and what it should give, or None."""
    further_inputs = prepared.further_inputs
    factory = prepared.process_factory
    functions = [question.subject]
    if question.subject == TESTS:
        compared_exactly = factory.public_suite.sources.exactly_compared_functions
        functions = [name for name in further_inputs.functions if name in compared_exactly]

    limits = replace(limits, cpu_seconds=min(limits.cpu_seconds, _SECONDS))
    setup = replace(factory.setup(sources, limits), run_unused_statements=False)
    with closing(factory.processes(setup)) as processes:
        session = processes.session
        for function in functions:
            for further in further_inputs.of(function, question.solution):
                if further.call.is_doubtful:
                    continue
                step = prepared.steps.step(further.case, question.forms[0])
                values = session.ask(step)
                if not any(map(further.case.comparison.difference, values, further.expected)):
                    continue
                if session.is_out_of_time:
                    return None
                # A failure that needs the earlier calls cannot be repeated from this one alone.
                session.load(setup)
                if session.ask(step) != values:
                    return None
                return _describe(prepared, further, question.forms[0], values)
    return None


def _describe(
    prepared: PreparedLevel, further: FurtherInput, form: int, values: list[Value]
) -> Phrase | None:
    try:
        call = further.call.text(prepared.steps.inputs(further.case, form))
    except NotLiteral:
        return None
    expected = _text_of(further.expected)
    if len(call) > _MAX_CALL_CHARACTERS or len(expected) > _MAX_VALUE_CHARACTERS:
        return None

    failure = next((value for value in values if isinstance(value, Failure)), None)
    if not failure:
        actual = _text_of(values)[:_MAX_VALUE_CHARACTERS]
        if actual == expected:  # They differ only in what is not shown.
            return None
        return phrase(
            "A small input that fails: `{call}` gives `{actual}`, but should give `{expected}`.",
            call=call,
            actual=actual,
            expected=expected,
        )
    if failure.cause != "exception":
        return None
    return phrase(
        "A small input that fails: `{call}` raises {error}, but should give `{expected}`.",
        call=call,
        error=failure.detail.partition(":")[0][:_MAX_VALUE_CHARACTERS],
        expected=expected,
    )


def _text_of(values: list[Value]) -> str:
    return format_value(values[0] if len(values) == 1 else Items(values, kind="tuple"), 0)
