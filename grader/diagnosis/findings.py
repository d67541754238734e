"""Gather the findings on an attempt, the most useful first."""

import re

import numpy as np

from grader.checks import Attempt, Check, timed_out
from grader.compare import Tolerance, matches
from grader.diagnosis import code, differences, failures, notes
from grader.diagnosis.mistakes import recognise
from grader.exam import Exam
from grader.i18n import _, local
from grader.markers import Outline, loose
from grader.placement import defined_names
from grader.result import Finding
from grader.values import Failure, numbers

# Findings that describe a value without naming a cause.
UNRECOGNISED = ("wrong-value", "wrong-output", "hidden-case")
_LONG_NUMBER = re.compile(r"(?<![\w.])\d{1,20}\.\d{4,20}")


def diagnose(exam: Exam, file: str, outline: Outline, tried: Attempt) -> list[Finding]:
    doctor = _Diagnosis(exam, file, outline, tried)
    faults: dict[tuple[str, int | None], Finding] = {}
    for fault in doctor.faults():
        faults.setdefault((fault.id, fault.line), fault)
    return [
        *faults.values(),
        *notes.on_the_run(exam, file, outline, tried, doctor.stumbles),
        *notes.on_the_text(exam.level.stub, outline, passed=not faults),
    ]


class _Diagnosis:
    def __init__(self, exam: Exam, file: str, outline: Outline, tried: Attempt) -> None:
        self._exam = exam
        self._file = file
        self._outline = outline
        self._tried = tried
        self._limits = exam.declaration.limits
        self.stumbles = [note.failure for note in tried.notes if note.topic == "statement"]

    def faults(self) -> list[Finding]:
        subjects: dict[str, list[Check]] = {}
        for check in self._tried.checks:
            subjects.setdefault(check.case.subject, []).append(check)
        failing = [checks for checks in subjects.values() if not all(c.right for c in checks)]
        faults: list[Finding] = []
        for checks in failing:
            # A script's later variables are usually wrong only because a function is.
            follows = not checks[0].case.function and checks[0].right and len(failing) > 1
            if not follows:
                faults += self._subject(checks)
        # A function that calls a faulty one is wrong too, and saying so adds nothing.
        named = [finding for finding in faults if finding.id not in UNRECOGNISED]
        return (
            named
            or faults[:1]
            or [finding for checks in failing for finding in self._subject(checks)]
        )

    def _subject(self, checks: list[Check]) -> list[Finding]:
        public = [check for check in checks if not check.case.hidden]
        first = next(check for check in checks if not check.right)
        function = first.case.function
        if not first.case.hidden and (blank := self._unfilled(first)):
            return [blank]
        evidence = [check for check in checks if check.case.hidden == first.case.hidden]
        if not function:
            evidence = [check for check in evidence if check.output == first.output]
        if known := recognise(self._exam, evidence):
            return [
                Finding(m.id, local(m.explanation), code.locate(self._outline, s.function, m.near))
                for s in known
                if (m := s.mistake)
            ]
        assigning = "" if function else rf"^[^#(]*\b{re.escape(first.output)}\b[^(]*="
        line = code.locate(self._outline, function, assigning)
        if self._hard_coded([check for check in checks if check.output == first.output]):
            message = _(
                "{name} is right on none of the hidden data, so it earns nothing. Compute it from"
                " the inputs, with no typed-in numbers or sizes.",
                name=first.label,
            )
            return [Finding("hard-coded", message, line)]
        if first.case.hidden:
            return [self._hidden(first, line)]
        if failure := self._root_failure(first, public):
            return [self._failure(failure, first)]
        return [self._difference(first, public, line)]

    def _difference(self, first: Check, public: list[Check], line: int | None) -> Finding:
        function = first.case.function
        outputs = [c.output for c in public if c.case is first.case and not c.right]
        tracks = [[check for check in public if check.output == output] for output in outputs]
        seen = [differences.describe(track) for track in tracks[: None if function else 1]]
        id, message = seen[0]
        if id == "low-precision":
            line = code.locate(self._outline, function, "round|float32|float16")
        if id == "wrong-value":  # A later output, such as a history, may show where it starts.
            message = " ".join(text for other, text in seen if other == id)
        return Finding(id, message, line)

    def _unfilled(self, check: Check) -> Finding | None:
        outline, failure = self._outline, check.actual
        if isinstance(failure, Failure) and failure.cause == "syntax":
            # An empty region leaves its `for` or `def` with no body.
            for region in outline.regions if "expected an indented" in failure.detail else ():
                before = "".join(outline.code[max(0, region.first - 20) : region.first])
                if not outline.code_in(region) and before.endswith(":"):
                    return code.unfilled_at(region.first, outline.owner(region.first))
            return None
        return code.unfilled(self._exam.level.stub, outline, check.case.function)

    def _hard_coded(self, track: list[Check]) -> bool:
        public = [check for check in track if not check.case.hidden]
        hidden = [check for check in track if check.case.hidden]
        if not hidden or any(check.right or _was_stopped(check) for check in hidden):
            return False
        if all(check.right for check in public):
            return True
        constant = all(matches(check.actual, track[0].actual, Tolerance()) for check in track)
        return (constant and any(check.right for check in public)) or self._quotes_an_answer(public)

    def _quotes_an_answer(self, public: list[Check]) -> bool:
        """Whether the graded code itself holds a long number that is an expected value."""
        function = public[0].case.function
        text = "\n".join(self._outline.code_of(function)) if function else ""
        typed = np.array(list(map(float, _LONG_NUMBER.findall(text)[:200])))
        blocks = [numbers(check.expected) for check in public]
        answers = [np.abs(b).ravel()[[0, -1]] for b in blocks if b is not None and b.size]
        return any(np.isclose(typed, answer, 1e-5, 0).any() for pair in answers for answer in pair)

    def _hidden(self, check: Check, line: int | None) -> Finding:
        """Names the case and a limit. Nothing that the student's code said is passed on."""
        message = _(
            "The public cases pass; the hidden case “{name}” does not.", name=local(check.case.name)
        )
        if isinstance(check.actual, Failure) and _was_stopped(check):
            bare = Failure(check.actual.cause, "…")
            return Finding(
                failures.finding_id(bare), f"{message} {failures.explain(bare, self._limits)}", line
            )
        advice = _("Check that your code assumes nothing about the size or values of its inputs.")
        return Finding("hidden-case", f"{message} {advice}", line)

    def _root_failure(self, check: Check, public: list[Check]) -> Failure | None:
        """The failure to explain: the case's own, or the top-level one that it follows from."""
        values = [other.actual for other in public if other.case is check.case]
        if isinstance(values[-1], Failure) and values[-1].cause == "count":
            return values[-1]
        failure = check.actual if isinstance(check.actual, Failure) else None
        missing = failure if failure and failure.cause == "missing" else None
        if missing and loose(missing.detail) not in defined_names(self._outline):
            return missing
        causes = []
        if missing and check.case.function:
            causes = [s for s in self.stumbles if s.cause == "syntax" or self._imports(s, missing)]
        elif check.case.kind == "script" and (check.actual is None or failure):
            causes = [] if _was_stopped(check) else self.stumbles
        if not causes:
            return failure
        return self.stumbles.pop(self.stumbles.index(causes[0]))

    def _imports(self, stumble: Failure, missing: Failure) -> bool:
        line = code.line_of(stumble, self._file, self._outline)
        return bool(line and loose(missing.detail) in loose(self._outline.lines[line - 1]))

    def _failure(self, failure: Failure, check: Check) -> Finding:
        function = check.case.function
        if failure.cause == "missing":
            return code.missing_name(self._exam, self._outline, failure.detail[:80])
        if not function and "'NoneType' object" in failure.detail:
            message = _("`{name}` is still None. Set it between the markers.", name=check.output)
            return Finding("returns-none", message, code.locate(self._outline, None))
        line = code.line_of(failure, self._file, self._outline)
        if failure.cause == "signature":
            span = self._outline.definition(function or "")
            line = span.first if span else None
        elif line is None:
            line = code.locate(self._outline, function, r"\bwhile\b" if timed_out(failure) else "")
        if failure.cause == "count":
            message = _(
                "`{name}` must return {expected}, together. It returns {count} instead.",
                name=function,
                expected=", ".join(check.case.outputs),
                count=failure.detail[:10],
            )
        else:
            message = failures.explain(failure, self._limits, check.case.code)
        if failure.frames and (file := failure.frames[-1].file) != self._file:
            message = f"{file[:200]}:{failure.frames[-1].line}: {message}"
        if timed_out(failure) and len(self._tried.printed) >= 1000 * self._limits.output_kb:
            message += " " + _("It also kept printing.")
        return Finding(failures.finding_id(failure), message, line)


def _was_stopped(check: Check) -> bool:
    stops = ("timeout", "asleep", "memory", "crash", "blocked", "too-large", "garbled", "skipped")
    return isinstance(check.actual, Failure) and check.actual.cause in stops
