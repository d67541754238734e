"""Our own parsers, on seeded noise. FUZZ_ROUNDS and FUZZ_SEED make it a longer hunt."""

import os
import random
from contextlib import suppress
from typing import get_args

import msgspec
import numpy as np
import pytest

from grader import GraderError
from grader.author import call
from grader.compare import Tolerance, find_difference
from grader.course.folders import Course
from grader.diagnosis.wrong_values import describe_wrong_output
from grader.grading.outcomes import Outcome
from grader.grading.value_text import format_value
from grader.lms.open_download import open_download
from grader.lms.roster import read_roster
from grader.render import junit, terminal
from grader.render.console import plain_text
from grader.render.html import PageRenderer
from grader.runtime.protocol import (
    Note,
    Printed,
    Returned,
    UnusedStatementRunning,
    encode_with_length,
)
from grader.submission.imports import imports_of
from grader.submission.reading import Submission
from grader.submission.regions_and_definitions import Outline
from grader.submission.source import Source
from grader.values import (
    Array,
    Axes,
    Container,
    Failure,
    Figure,
    Frame,
    Items,
    Mapping,
    Opaque,
    PlainFloat,
    Printout,
    Table,
    Whole,
    find_first,
)

from .corpus import notebook
from .lms.downloads import zipped
from .lms.test_downloads import DOWNLOADS
from .support import needs_sandbox, slow, solution, write

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 150))
PIECES = [
    *"_-/\\.#*()[]:\"'\n\t 0９²第关张\u202e\x1b",
    "begin",
    "end",
    "def ",
    "level3",
    "..",
    "_LATE_",
    "9" * 30,
    ".zip",
]


@pytest.fixture
def rng(monkeypatch):
    monkeypatch.setenv("GRADER_DEBUG", "1")  # So that a fault in diagnosis is not passed over.
    return random.Random(int(os.environ.get("FUZZ_SEED", 1)))


def mangled(rng, text):
    for _edit in range(rng.randrange(4)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *PIECES]) + text[at + rng.choice([0, 0, 1, 9]) :]
    return text


def any_value(rng, depth=0):
    def array(*shape):
        pool = [0, 1, -2.5, 1e-300, 1e308, -1e308, np.nan, np.inf]
        values = Array.of(np.reshape(rng.choices(pool, k=int(np.prod(shape))), shape))
        return Array(values.shape, values.data, boolean=coin())

    def coin():
        return rng.random() < 0.5

    def several():
        return [any_value(rng, depth + 1) for _item in range(rng.randrange(3) * (depth < 3))]

    text, inner = mangled(rng, rng.choice(["", "invalid U+D800 ", "computeCost"])), several()
    frames = [Frame(rng.choice(["a.py", text]), rng.choice([-1, 0, 3, 10**9]), text)]
    shape = rng.choice([(), (0,), (2,), (10,), (1000,), (97, 2), (3, 2), (21, 41), (0, 3), (2, 0)])
    causes = ["count", "syntax", "missing", "exception", "signature", "timeout", "skipped", "slow"]
    plot = Axes(array(rng.randrange(3), 2), [array(rng.randrange(3), 2)], text, "", text, [text])
    return rng.choice(
        [
            None,
            rng.choice([True, False, 0.0, 1.0, np.nan.__float__()]),
            rng.choice([0, 1, -(2**63), 2**64 - 1]),
            PlainFloat(rng.choice([0.0, 1.0, 1e308, float("nan")])),
            Whole(hex(rng.choice([10**11, 10**11 + 1, 10**400]))),
            Opaque(text),
            text,
            array(*shape),
            array(*shape),
            Items(inner, coin(), rng.choice(get_args(Container)), plain=coin()),
            Mapping(dict(zip("ab", inner, strict=False)), plain=coin()),
            Table([""], inner[:1] or [array(2)], index=inner[-1] if inner else None),
            Table(["Population", "Profit"][: len(inner)], inner),
            Table(["Population", "Profit"], [array(97), array(*shape)]),
            Printout(text),
            Figure([plot][: rng.randrange(2)]),
            Failure(rng.choice(causes), text, frames[: rng.randrange(2)]),
        ]
    )


def forged_reply(rng, outputs):
    failure = Failure("exception", mangled(rng, ""), [Frame("a.py", rng.randrange(-2, 99), "")])
    asides = [
        Printed(mangled(rng, "")),
        UnusedStatementRunning(("a.py", -5)),
        Note("statement", failure),
    ]
    values = [any_value(rng) for _output in range(outputs)]
    answer = bytearray(encode_with_length(Returned(values)))
    if rng.random() < 0.1:  # Not in its length, which would only leave the grader waiting.
        answer[rng.randrange(4, len(answer))] = rng.randrange(256)
    return b"".join(map(encode_with_length, rng.sample(asides, rng.randrange(2)))) + answer


@pytest.mark.filterwarnings("error")
@slow
def test_comparing_and_diagnosing_any_two_values_agree(rng):
    case, differing = call("a", "f()"), 0
    for _round in range(ROUNDS * 40):
        expected = any_value(rng)
        actual = expected if rng.random() < 0.2 else any_value(rng)
        found = find_difference(actual, expected, Tolerance())
        said = describe_wrong_output([Outcome(case, "", actual, expected, found)])
        assert (found is None) == (said is None), (actual, expected)
        comparable = not any(find_first(kind, expected) for kind in (Opaque, Failure))
        assert actual is not expected or not comparable or found is None
        assert format_value(actual, found.position if found else 0)
        differing += bool(said and said.message)
    assert ROUNDS * 20 < differing < ROUNDS * 38


@needs_sandbox
@pytest.mark.filterwarnings("error::RuntimeWarning")
@slow
def test_any_reply_gives_a_result_that_can_be_shown(grader, rng):
    pages = PageRenderer()
    for _round in range(ROUNDS):
        prepared = grader.prepare(rng.choice(grader.course.levels))
        replies = b"".join(forged_reply(rng, len(case.outputs)) for case in prepared.cases)
        code = f"import os\nos.write(3, {replies!r})\n"
        result = grader.grade_submission(prepared, Submission([Source("a.py", code)]))
        assert not result.passed and msgspec.json.decode(result.to_json())["score"] == result.score
        assert "\x1b" not in plain_text(terminal.render(result)) + pages.report([result])
        assert b"\x1b" not in junit.render(result)


def test_any_source_gives_a_result_that_points_inside_it(grader, grade, rng):
    pages = PageRenderer()
    for _round in range(ROUNDS):
        level = rng.choice([2, 7, 8])
        source = mangled(rng, mangled(rng, solution(level)))
        name, text = rng.choice([("a.py", source), ("a.ipynb", mangled(rng, notebook(source)))])
        result = grade(level, text.encode(rng.choice(["utf-8", "gb18030", "utf-16"])), name)
        outline = Outline(result.source.text)
        assert all(1 <= (f.line or 1) <= len(outline.lines) for f in result.findings)
        assert all(
            a.last < b.first for a, b in zip(outline.regions, outline.regions[1:], strict=False)
        )
        assert result.passed == (result.lead is None)
        assert "\x1b" not in plain_text(terminal.render(result)) + pages.report([result])


def test_any_text_can_be_searched_for_imports(rng):
    for _round in range(ROUNDS * 10):
        text = mangled(rng, mangled(rng, "from a.b import (c as d,\n e)\nif f'{x}': import g\n"))
        lines = text.split("\n")
        assert all(1 <= taken.line <= len(lines) for taken in imports_of(Source("a.py", text)))
        assert Outline(text).is_untouched(Outline(text))


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_no_name_in_a_download_makes_a_file_vanish(tmp_path, rng):
    course = Course()
    names = [
        [name for name in files if name.endswith(".py")] for files, _expected in DOWNLOADS.values()
    ]
    for _round in range(ROUNDS * 3):
        chosen = {mangled(rng, name) + ".py": "" for name in rng.choice(list(filter(None, names)))}
        visible = [
            name
            for name in chosen
            if not any(p.startswith((".", "__")) for p in name.replace("\\", "/").split("/"))
        ]
        path = (
            write(tmp_path, {"d.zip": zipped(dict.fromkeys(["spare.py", *visible], ""))}) / "d.zip"
        )
        download = open_download(path, course, set())
        assert len(download.uploads) + len(download.unowned_files) == len(visible) + 1


def test_a_damaged_zip_or_roster_is_an_error_and_not_a_crash(tmp_path, rng):
    course, read = Course(), 0
    for _round in range(ROUNDS * 3):
        data = bytearray(zipped(rng.choice(list(DOWNLOADS.values()))[0]))
        for _flip in range(3):
            data[-rng.randrange(1, 300)] = rng.randrange(256)
        roster = mangled(rng, "学号,姓名\n001,张三\n002,Jane Doe\n")
        write(tmp_path, {"d.zip": bytes(data), "r.csv": roster})
        with suppress(GraderError):
            read += bool(open_download(tmp_path / "d.zip", course, set()).uploads)
        with suppress(GraderError):
            read += bool(read_roster(tmp_path / "r.csv"))
    assert read > ROUNDS
