"""Have the fork server do once what each child would otherwise do for the first time.

A child pays for every page that it writes to, and Python's caches are spread over hundreds.
"""

import os
import pickle
import sys

import numpy as np

from grader.sandbox.child.runner import serve
from grader.sandbox.child.streams import Channel
from grader.sandbox.protocol import Limits, Setup, Step, frame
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
# Python specialises a function once it has run eight times.
_ROUNDS = 10


def rehearse() -> None:
    setup = frame(Setup([Source("answer.py", _ANSWER)], {}, Limits(), [], ["answer"]))
    inputs = [pickle.dumps({"a": kind(np.eye(2)), "n": 2}) for kind in (np.array, np.matrix)]
    steps = [frame(Step("call", "", ["answer(a, n)"], ["answer"], 2, i, {}, "")) for i in inputs]
    usual = sys.stdout, sys.stderr, sys.meta_path[:]
    incoming, script = os.pipe()
    os.write(script, b"".join([setup, *steps]) * _ROUNDS)
    os.close(script)
    with open(os.devnull, "wb") as nowhere:
        serve(Channel(incoming, nowhere.fileno()), on_ready=lambda: None)
    os.close(incoming)
    sys.stdout, sys.stderr, sys.meta_path[:] = usual
    del sys.modules["submission"]
