"""The readers of replies, on seeded noise. FUZZ_ROUNDS and FUZZ_SEED make it a longer hunt."""

import collections
import datetime
import decimal
import fractions
import os
import random
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from msgspec import msgpack

from grader.errors import Ungradable
from grader.remote import host_messages
from grader.remote.student_process.encoding import Encoder
from grader.remote.student_process.mutable_data import set_contents
from grader.remote.student_process.shared_data import SharedData
from grader.remote.test_process.decoding import Decoder
from grader.render import terminal
from grader.render.console import plain_text
from grader.render.html import PageRenderer
from grader.runtime.protocol import Message, Printed, Ready, Returned, encode_with_length
from grader.values import Failure, Frame

from ..support import needs_sandbox, slow

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 150))
ODD_PARTS = [None, True, -1, 0, 1, 2, 8, -8, 1600, 1 << 62, -(1 << 62), 0.5, "", "O", "<f8", "view"]
ODD_PARTS += [[], [-1], [0], [5], [1 << 62], [2, 2], [-1, -1], ["same", -1], "|V8", "<U9", "same"]
TOKEN = b"T" * 16
# In its own process, the code can find the token that a test's result must repeat.
WITH_TOKEN = f"""
import inspect, os, sys
def with_token(reply):
    orders = [entry.frame.f_locals.get("request") for entry in inspect.stack(0)]
    tokens = [order.token for order in orders if hasattr(order, "token")]
    return reply.replace({TOKEN!r}, tokens[0]) if tokens else reply
"""
LENT, HELD_BACK = 1, 7


@pytest.fixture
def rng():
    return random.Random(int(os.environ.get("FUZZ_SEED", 1)))


def honest_values(lent):
    table = pd.DataFrame({"a": [1, 2], "b": pd.Categorical(["u", "v"])})
    return [
        *[lent[1:], lent[::-2], lent.reshape(2, -1).T, lent[:1]] * 3,
        [1, "x" * 300, b"y", 2**70, 1j, range(3), {1}, (None,), collections.deque([1], 2)],
        {"a": collections.Counter("ab"), "b": collections.defaultdict(None, a=1)},
        [datetime.date(2026, 1, 2), decimal.Decimal("1.5"), fractions.Fraction(1, 3)],
        [np.eye(2), np.float32(1), np.array(["a", None]), np.dtype("i4"), np.matrix([[1]])],
        [table, table.set_index(["a", "b"]).index, pd.Timestamp(0), pd.Series([1.5], ["r"])],
    ]


def mutated(rng, flat):
    if not isinstance(flat, list) or not flat or rng.random() < 0.1:
        return rng.choice(ODD_PARTS)
    place = rng.randrange(len(flat))
    return [*flat[:place], mutated(rng, flat[place]), *flat[place + 1 :]]


def arrays_in(thing):
    if isinstance(thing, np.ndarray):
        yield thing
    elif isinstance(thing, list | tuple):
        for part in thing:
            yield from arrays_in(part)


def test_no_forged_value_reaches_memory_beside_what_was_lent(rng):
    memory = np.full(600, HELD_BACK)
    lent = memory[200:400]
    lent[:] = LENT
    shared = SharedData()
    shared.add({-1: lent})
    written = []
    for value in honest_values(lent):
        writer = Encoder(shared, 0, encode_reference=None)
        written.append((msgpack.decode(msgpack.encode(writer.encode(value))), bytes(writer.bulk)))
    rebuilt = views = 0
    for _round in range(ROUNDS * 40):
        flat, bulk = rng.choice(written)
        for _edit in range(rng.randrange(1, 3)):
            flat = mutated(rng, flat)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                value = Decoder({-1: lent}, 0, bulk, decode_reference=None).decode(flat)
        except Exception:
            continue
        rebuilt += 1
        for array in arrays_in(value):
            if array.base is not None and np.may_share_memory(array, memory):
                views += 1
                with suppress(ValueError):
                    set_contents(array, np.zeros_like(array))
    assert rebuilt > ROUNDS and views > 0
    assert (memory[:200] == HELD_BACK).all() and (memory[400:] == HELD_BACK).all()


@pytest.mark.parametrize(
    ("start", "shape", "strides"),
    [(0, [-1], [16]), (0, [5], [1 << 62]), (8, [200], [8]), (0, [2], [-8]), (0, [2, 2], [8])],
)
def test_a_view_that_leaves_its_array_is_refused(start, shape, strides):
    lent = np.zeros(400)[:200]
    with pytest.raises(ValueError):
        Decoder({-1: lent}, 0, b"", decode_reference=None).decode(
            ["view", -1, start, shape, strides, "C"]
        )


@pytest.mark.parametrize(
    ("start", "shape", "strides"),
    [(8, [5], [16]), (0, [5], [8]), (0, [3], [80]), (-16, [1], [16]), (0, [5], [1 << 62])],
)
def test_a_view_of_an_arrays_gaps_is_refused(start, shape, strides):
    decoder = Decoder({-1: np.arange(40.0).reshape(20, 2)[5:15, 0]}, 0, b"", decode_reference=None)
    assert decoder.decode(["view", -1, 32, [2], [-16], [16]]).tolist() == [14, 12]
    with pytest.raises(ValueError):
        decoder.decode(["view", -1, start, shape, strides, [16]])


@pytest.mark.parametrize(("dtype", "stride"), [("<f8", 1 << 40), ("<f8", 0.5), ("O", 16)])
def test_forged_gaps_are_refused(dtype, stride):
    contents = [1, 2] if dtype == "O" else 16
    with pytest.raises(ValueError):
        Decoder({}, 0, bytes(16), decode_reference=None).decode(
            ["ndarray", [dtype, [2], contents], [stride]]
        )


def forged_report(rng):
    text = rng.choice(["", "\x1b[2J", "<b>", "test_work.py::test_a[0]", "{x}", "9" * 5000, "1.5"])
    causes = ["assertion", "exception", "timeout", "slow", "missing", "skipped", "exit", "syntax"]
    frames = [Frame(rng.choice(["a.py", text]), rng.choice([-1, 0, 1, 10**9]), text)]
    failure = Failure(rng.choice(causes), text, frames[: rng.randrange(2)])
    result = host_messages.TestResult(rng.choice([failure, None]), text, text, token=TOKEN)
    test = host_messages.CollectedTest(text, rng.choice([-1, np.nan]), -1, True, True)
    report = rng.choice(
        [
            result,
            result,
            host_messages.Collected([test] * rng.randrange(3), {rng.choice(["", text]): result}),
            host_messages.ToStudent(),
            host_messages.CaseCodeResult([1.0], [], host_messages.ProxyUse()),
        ]
    )
    body = bytearray(msgpack.encode(report))
    if rng.random() < 0.2:
        body[rng.randrange(len(body))] = rng.randrange(256)
    reply = rng.choice([*[Message(bytes(body))] * 9, Ready(1), Returned([]), Printed(text)])
    return encode_with_length(reply)


@needs_sandbox
@slow
def test_no_forged_report_from_plain_pytest_gives_a_pass(level, rng):
    tests = """
        import pytest, work
        @pytest.mark.parametrize("n", range(3))
        def test_a(n): assert work.f(n) == n + 1
    """
    grade = level("def f(n): return n + 1", tests)
    pages = PageRenderer()
    numbers = 0
    for _round in range(ROUNDS // 2):
        replies = b"".join(forged_report(rng) for _reply in range(3))
        forge = f"if 'test_work' in sys.modules: os.write(3, with_token({replies!r}))"
        answer = rng.choice([f"{forge}\ndef f(n): return 0", f"def f(n):\n    {forge}"])
        with suppress(Ungradable):
            result = grade(WITH_TOKEN + answer)
            numbers += 1
            assert result.score == 0
            assert "\x1b" not in plain_text(terminal.render(result)) + pages.report([result])
    assert numbers > ROUNDS // 10 and grade().passed
