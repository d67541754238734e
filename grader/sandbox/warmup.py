"""Have the fork server do once what each child would otherwise do for the first time.

A child pays for every page that it writes to, and Python's caches are spread over hundreds.
"""

import builtins
import os
import pickle
import sys
from contextlib import suppress

import numpy as np
from msgspec import msgpack

from grader.compare import Comparison
from grader.repair.messages import CaseCheck, Checks, FindRepair, Inspect
from grader.runtime.capture_values import ValueCapture
from grader.runtime.channel import Channel
from grader.runtime.protocol import Limits, Search, Setup, Step, encode_with_length
from grader.sandbox.child_loop import serve
from grader.submission.source import Source

_SAMPLE_ANSWER = """
import numpy as np

def answer(a, n):
    b = np.zeros(a.shape)
    for i in range(n):
        b[0, i] = np.sum(np.multiply(a, a)[:, i]) / (2 * len(a))
    c = np.power(a * a.T - b, 2) + np.square(a @ a.dot(a)).mean()
    return c, float(c.sum())
"""
_SAMPLE_WRONG_ANSWER = """
def answer(items):
    found = []
    for index in range(len(items)):
        item = items[index]
        if item >= 0 and item not in found:
            found.append(abs(item))
    return found
"""
# For a library, code that makes it load the parts that it leaves until their first use.
_FIRST_USES = {
    "sklearn": """
from sklearn.linear_model import LogisticRegression
LogisticRegression().fit([[0.0], [1.0]], [0, 1]).predict([[0.0]])
""",
    # This does not call backward(): that starts threads, and a later fork may not use autograd.
    "torch": """
import torch
model = torch.nn.Linear(2, 2)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
torch.nn.functional.mse_loss(model(torch.ones(2)).relu(), torch.ones(2))
optimizer.zero_grad()
optimizer.step()
""",
}
# Python specialises a function once it has run eight times.
_ROUNDS = 10


def warm_up(modules: tuple[str, ...]) -> None:
    """Finish loading those of `modules` that are imported, then run a sample answer."""
    for module in modules:
        if module in sys.modules:
            # No record is needed: if a student uses the broken part, it fails again in the child.
            with suppress(Exception):
                _load_lazy_parts(module)
    _run_sample_answer()


def _load_lazy_parts(package: str) -> None:
    """Load the parts that a library leaves until they are first used."""
    for name in getattr(sys.modules[package], "__all__", ()):
        getattr(sys.modules[package], name, None)
    exec(_FIRST_USES.get(package, ""), {})


def _run_sample_answer() -> None:
    """Run a child's main loop on sample requests, then undo its changes to this process."""
    requests = _sample_requests()
    stdout = sys.stdout
    stderr = sys.stderr
    meta_path = sys.meta_path[:]
    real_input = builtins.input

    read_end, write_end = os.pipe()
    os.write(write_end, requests * _ROUNDS)
    os.close(write_end)
    with open(os.devnull, "wb") as null_device:
        serve(Channel(read_end, null_device.fileno()), on_ready=lambda: None)
    os.close(read_end)

    sys.stdout = stdout
    sys.stderr = stderr
    sys.meta_path[:] = meta_path
    builtins.input = real_input
    del sys.modules["submission"]


def _sample_requests() -> bytes:
    """Return a setup and two cases, encoded as the grader would send them."""
    setup = Setup(
        sources=[Source("answer.py", _SAMPLE_ANSWER)],
        files={},
        limits=Limits(),
        functions=["answer"],
    )
    requests = encode_with_length(setup)
    for make_array in (np.array, np.matrix):
        step = Step(
            kind="call",
            setup_code="",
            expressions=["answer(a, n)"],
            names=["answer"],
            output_count=2,
            inputs=pickle.dumps({"a": make_array(np.eye(2)), "n": 2}),
            files={},
            stdin="",
        )
        requests += encode_with_length(step)
    return requests + _sample_search()


def _sample_search() -> bytes:
    """Return the requests for a search that tries edits of every kind, and finds a repair."""
    setup = Setup([Source("answer.py", _SAMPLE_WRONG_ANSWER)], {}, Limits(), functions=["answer"])
    step = Step("call", "", ["answer([1, 2])"], ["answer"], 1, pickle.dumps({}), {}, "")
    expected = ValueCapture().convert([1, 4])
    check = CaseCheck(step, [expected], Comparison(), line_limit=100, has_empty_input=False)
    search = FindRepair(
        keeps_everything=False,
        checks_by_form=[Checks([check], [check])],
        own_lines=set(range(_SAMPLE_WRONG_ANSWER.count("\n") + 1)),
        donors=[Source("right.py", _SAMPLE_WRONG_ANSWER.replace("abs(item)", "item * item"))],
        seconds=1,
        may_not_end=False,
    )
    searches = [Search(msgpack.encode(one)) for one in (Inspect(keeps_everything=False), search)]
    return b"".join(map(encode_with_length, [setup, *searches]))
