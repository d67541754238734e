"""Have the fork server do once what each child would otherwise do for the first time.

A child pays for every page that it writes to, and Python's caches are spread over hundreds.
"""

import builtins
import os
import pickle
import sys
from contextlib import suppress

import numpy as np

from grader.runtime.protocol import Limits, Setup, Step, frame
from grader.runtime.streams import Channel
from grader.sandbox.child_loop import serve
from grader.submission.source import Source

_ANSWER = """
import numpy as np

def answer(a, n):
    b = np.zeros(a.shape)
    for i in range(n):
        b[0, i] = np.sum(np.multiply(a, a)[:, i]) / (2 * len(a))
    c = np.power(a * a.T - b, 2) + np.square(a @ a.dot(a)).mean()
    return c, float(c.sum())
"""
_FIRST_USES = {
    "sklearn": """
from sklearn.linear_model import LogisticRegression
LogisticRegression().fit([[0.0], [1.0]], [0, 1]).predict([[0.0]])
""",
    # Not backward(), which starts threads, and after which a fork may not use autograd.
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
    for module in filter(sys.modules.__contains__, modules):
        with suppress(Exception):  # The student's own import will show it, if it is needed.
            _load_all_of(module)
    setup = frame(Setup([Source("answer.py", _ANSWER)], {}, Limits(), [], ["answer"]))
    inputs = [pickle.dumps({"a": kind(np.eye(2)), "n": 2}) for kind in (np.array, np.matrix)]
    steps = [frame(Step("call", "", ["answer(a, n)"], ["answer"], 2, i, {}, "")) for i in inputs]
    usual = sys.stdout, sys.stderr, sys.meta_path[:], builtins.input
    incoming, script = os.pipe()
    os.write(script, b"".join([setup, *steps]) * _ROUNDS)
    os.close(script)
    with open(os.devnull, "wb") as nowhere:
        serve(Channel(incoming, nowhere.fileno()), on_ready=lambda: None)
    os.close(incoming)
    sys.stdout, sys.stderr, sys.meta_path[:], builtins.input = usual
    del sys.modules["submission"]


def _load_all_of(package: str) -> None:
    """The parts that a library leaves until they are first used."""
    for name in getattr(sys.modules[package], "__all__", ()):
        getattr(sys.modules[package], name, None)
    exec(_FIRST_USES.get(package, ""), {})
