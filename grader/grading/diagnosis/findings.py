"""Gather the findings on a sitting, the most useful first."""

import re

import numpy as np

from grader.course.exam import Exam
from grader.grading.compare import Tolerance, difference
from grader.grading.diagnosis import code, differences, failures, notes
from grader.grading.diagnosis.mistakes import recognise
from grader.grading.outcomes import Outcome, Sitting
from grader.grading.result import Finding
from grader.i18n import joined, phrase, phrase_of
from grader.submission.outline import Outline, loose
from grader.values import Failure, numbers

# Findings that describe a value without naming a cause.
UNRECOGNISED = ("wrong-value", "wrong-output", "hidden-case")
_LONG_NUMBER = re.compile(r"(?<![\w.])\d{1,20}\.\d{4,20}")


def diagnose(exam: Exam, file: str, outline: Outline, sitting: Sitting) -> list[Finding]:
    doctor = _Diagnosis(exam, file, outline, sitting)
    faults: dict[tuple[str, int | None], Finding] = {}
    for fault in doctor.faults():
        faults.setdefault((fault.id, fault.line), fault)
    return [
        *faults.values(),
        *notes.on_the_run(exam, file, outline, sitting, doctor.stumbles),
        *notes.on_the_text(exam.level.stub, outline, passed=not faults),
    ]


class _Diagnosis:
    def __init__(self, exam: Exam, file: str, outline: Outline, sitting: Sitting) -> None:
        self._exam = exam
        self._file = file
        self._outline = outline
        self._sitting = sitting
        self._limits = exam.limits
        self.stumbles = [note.failure for note in sitting.notes if note.topic == "statement"]

    def faults(self) -> list[Finding]:
        subjects: dict[str, list[Outcome]] = {}
        for outcome in self._sitting.outcomes:
            subjects.setdefault(outcome.case.subject, []).append(outcome)
        failing = [outcomes for outcomes in subjects.values() if not all(o.right for o in outcomes)]
        faults: list[Finding] = []
        for outcomes in failing:
            # A script's later variables are usually wrong only because a function is.
            follows = not outcomes[0].case.function and outcomes[0].right and len(failing) > 1
            if not follows:
                faults += self._subject(outcomes)
        # A function that calls a faulty one is wrong too, and saying so adds nothing.
        named = [finding for finding in faults if finding.id not in UNRECOGNISED]
        return named or faults[:1] or [f for outcomes in failing for f in self._subject(outcomes)]

    def _subject(self, outcomes: list[Outcome]) -> list[Finding]:
        public = [outcome for outcome in outcomes if not outcome.case.hidden]
        first = next(outcome for outcome in outcomes if not outcome.right)
        function = first.case.function
        if not first.case.hidden and (blank := self._unfilled(first)):
            return [blank]
        evidence = [outcome for outcome in outcomes if outcome.case.hidden == first.case.hidden]
        if not function:
            evidence = [outcome for outcome in evidence if outcome.output == first.output]
        if known := recognise(self._exam, evidence):
            places = [(m, solution.function) for solution in known if (m := solution.mistake)]
            lines = [(m, code.locate(self._outline, owner, m.near)) for m, owner in places]
            return [Finding(m.id, phrase_of(m.explanation), line) for m, line in lines]
        assigning = "" if function else rf"^[^#(]*\b{re.escape(first.output)}\b[^(]*="
        line = code.locate(self._outline, function, assigning)
        if self._hard_coded([outcome for outcome in outcomes if outcome.output == first.output]):
            return [Finding.of(phrase("hard-coded", name=first.label), line)]
        if first.case.hidden:
            return [self._hidden(first, line)]
        if failure := self._root_failure(first, public):
            return [self._failure(failure, first)]
        return [self._difference(first, public, line)]

    def _difference(self, first: Outcome, public: list[Outcome], line: int | None) -> Finding:
        function = first.case.function
        outputs = [o.output for o in public if o.case is first.case and not o.right]
        tracks = [[outcome for outcome in public if outcome.output == output] for output in outputs]
        seen = [differences.describe(track) for track in tracks[: None if function else 1]]
        if seen[0].id == "low-precision":
            line = code.locate(self._outline, function, "round|float32|float16")
        if seen[0].id == "wrong-value":  # A later output, a history say, may show where it starts.
            return Finding.of(joined(other for other in seen if other.id == "wrong-value"), line)
        return Finding.of(seen[0], line)

    def _unfilled(self, outcome: Outcome) -> Finding | None:
        outline, failure = self._outline, outcome.actual
        if isinstance(failure, Failure) and failure.cause == "syntax":
            # An empty region leaves its `for` or `def` with no body.
            for region in outline.regions if "expected an indented" in failure.detail else ():
                before = "".join(outline.code[max(0, region.first - 20) : region.first])
                if not outline.code_in(region) and before.endswith(":"):
                    return code.unfilled_at(region.first, outline.owner(region.first))
            return None
        return code.unfilled(self._exam.level.stub, outline, outcome.case.function)

    def _hard_coded(self, track: list[Outcome]) -> bool:
        public = [outcome for outcome in track if not outcome.case.hidden]
        hidden = [outcome for outcome in track if outcome.case.hidden]
        if not hidden or any(outcome.right or _was_stopped(outcome) for outcome in hidden):
            return False
        if all(outcome.right for outcome in public):
            return True
        constant = not any(difference(o.actual, track[0].actual, Tolerance()) for o in track)
        return (constant and any(o.right for o in public)) or self._quotes_an_answer(public)

    def _quotes_an_answer(self, public: list[Outcome]) -> bool:
        """Whether the graded code itself holds a long number that is an expected value."""
        function = public[0].case.function
        text = "\n".join(self._outline.code_of(function)) if function else ""
        typed = np.array(list(map(float, _LONG_NUMBER.findall(text)[:200])))
        blocks = [numbers(outcome.expected) for outcome in public]
        answers = [np.abs(b).ravel()[[0, -1]] for b in blocks if b is not None and b.size]
        return any(np.isclose(typed, answer, 1e-5, 0).any() for pair in answers for answer in pair)

    def _hidden(self, outcome: Outcome, line: int | None) -> Finding:
        """Names the case and a limit. Nothing that the student's code said is passed on."""
        message = phrase("hidden-case", name=phrase_of(outcome.case.name))
        if isinstance(outcome.actual, Failure) and _was_stopped(outcome):
            stop = failures.explain(Failure(outcome.actual.cause, "…"), self._limits)
            return Finding(stop.id, joined([message, stop]), line)
        return Finding.of(joined([message, phrase("hidden-case.advice")]), line)

    def _root_failure(self, outcome: Outcome, public: list[Outcome]) -> Failure | None:
        """The failure to explain: the case's own, or the top-level one that it follows from."""
        values = [other.actual for other in public if other.case is outcome.case]
        if isinstance(values[-1], Failure) and values[-1].cause == "count":
            return values[-1]
        failure = outcome.actual if isinstance(outcome.actual, Failure) else None
        missing = failure if failure and failure.cause == "missing" else None
        if missing and not self._outline.defines(missing.detail):
            return missing
        causes = []
        if missing and outcome.case.function:
            causes = [s for s in self.stumbles if s.cause == "syntax" or self._imports(s, missing)]
        elif outcome.case.kind == "script" and (outcome.actual is None or failure):
            causes = [] if _was_stopped(outcome) else self.stumbles
        if not causes:
            return failure
        return self.stumbles.pop(self.stumbles.index(causes[0]))

    def _imports(self, stumble: Failure, missing: Failure) -> bool:
        line = code.line_of(stumble, self._file, self._outline)
        return bool(line and loose(missing.detail) in loose(self._outline.lines[line - 1]))

    def _failure(self, failure: Failure, outcome: Outcome) -> Finding:
        function = outcome.case.function or ""
        if failure.cause == "missing":
            return code.missing_name(self._exam, self._outline, failure.detail[:80])
        if not function and "'NoneType' object" in failure.detail:
            message = phrase("returns-none.variable", name=outcome.output)
            return Finding.of(message, code.locate(self._outline, None))
        message = failures.explain(failure, self._limits, outcome.case.code)
        if failure.cause == "count":
            due, count = ", ".join(outcome.case.outputs), failure.detail[:10]
            message = phrase("wrong-shape.count", name=function, expected=due, count=count)
        id, line = message.id, code.line_of(failure, self._file, self._outline)
        if failure.cause == "signature":
            span = self._outline.definition(function)
            line = span.first if span else None
        elif line is None:
            near = r"\bwhile\b" if id == "timeout" else ""
            line = code.locate(self._outline, outcome.case.function, near)
        if failure.frames and (file := failure.frames[-1].file) != self._file:
            message = joined([f"{file[:200]}:{failure.frames[-1].line}:", message])
        if id == "timeout" and len(self._sitting.printed) >= 1000 * self._limits.output_kb:
            message = joined([message, phrase("timeout.printing")])
        return Finding(id, message, line)


def _was_stopped(outcome: Outcome) -> bool:
    stops = ("timeout", "asleep", "memory", "crash", "blocked", "too-large", "garbled", "skipped")
    return outcome.cause in stops
