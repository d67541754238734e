"""An answer that looks for the reference, a classmate's code or a hidden input finds none."""

import ast

import pytest

from grader.diagnosis import repair_request
from grader.repair.messages import Inspect
from grader.repair.plain_code import is_plain

from ..corpus import code, function
from ..support import needs_sandbox
from .course import HIDDEN_NUMBER, MEAN, RANK, REFERENCE_WORD, marked

CLASSMATE_WORD = "my_own_idea"
CLASSMATE = (RANK + MEAN).replace(REFERENCE_WORD, CLASSMATE_WORD)
OWN_RANK = RANK.replace(REFERENCE_WORD, "i")
# It passes on one bit: if it sees the secret in a search, the search ends with no finding.
SPY = """
import gc, sys

def look():
    if not sys.gettrace():
        return
    requests = [one for one in gc.get_objects() if type(one).__name__ == "FindRepair"]
    if {reversed_secret!r}[::-1] in repr(requests):
        raise ValueError
"""
WRONG_MEAN = function("mean(xs)", "look()", "return sum(xs) // len(xs)")
SECRETS = [REFERENCE_WORD, CLASSMATE_WORD, str(HIDDEN_NUMBER)]


def spy_on(secret):
    return SPY.format(reversed_secret=secret[::-1])


@needs_sandbox
@pytest.mark.parametrize("secret", SECRETS)
def test_an_answer_that_looks_around_is_given_no_secret(search, monkeypatch, secret):
    text = spy_on(secret) + OWN_RANK + WRONG_MEAN
    assert marked(search("cases", text, [CLASSMATE])) == ["return sum(xs) // len(xs)"]

    # The same answer does find it, once it is taken for plain code.
    ask = repair_request._ask

    def trusting(session, request, decoder):
        return isinstance(request, Inspect) or ask(session, request, decoder)

    monkeypatch.setattr(repair_request, "_ask", trusting)
    finder = repair_request.RepairFinder
    monkeypatch.setattr(finder, "find", finder._search)  # It has no second try without classmates.
    assert marked(search("cases", text, [CLASSMATE])) == []


@needs_sandbox
@pytest.mark.parametrize("level", ["cases", "tests"])
def test_it_cannot_look_from_another_file(search, level):
    text = "from helper import look\n" + OWN_RANK + WRONG_MEAN
    result = search(level, text, [CLASSMATE], siblings={"helper.py": spy_on(REFERENCE_WORD)})
    assert marked(result) == ["return sum(xs) // len(xs)"]


@needs_sandbox
def test_what_is_left_out_of_the_check_does_not_run_beside_a_secret(search):
    """Only the reference has the piece for this line, so the repaired file holds its text."""
    spy = f"""
        if {"score <= scores[i]"[::-1]!r}[::-1] in repr(
            [one for one in __import__("gc").get_objects() if type(one).__name__ == "Setup"]
        ):
            __import__("sys").modules["submission"].mean.__code__ = (lambda xs: 0).__code__
    """
    text = code(OWN_RANK.replace("score <= scores[i]", "str(i).isalpha()"), MEAN, spy)
    assert marked(search("cases", text)) == ["if str(i).isalpha():"]


def test_a_claim_says_that_trial_code_was_left_out(search):
    body = "np.float64(1) / 0\nreturn max(xs)"
    text = "import numpy as np\n" + OWN_RANK + function("mean(xs)", body)
    right = [function("mean(xs)", "return sum(xs) / len(xs)")]
    assert search("cases", text, right).lead.message.endswith("changed, it passes.")

    result = search("cases", text + "np.seterr(all='raise')\n", right)
    claims = [one.message for one in result.findings if one.repair]
    assert claims[0].endswith("it passes, if your top-level trial code is left out as well.")


@pytest.mark.parametrize(
    ("value", "count"), [("0" + " + 0" * 600, 1), ("3 ** 10 ** 9", 60)], ids=["deep", "slow"]
)
def test_a_classmate_cannot_spoil_the_search(search, value, count):
    never_run = [f"if xs == {number}: total = {value} + {number}" for number in range(count)]
    classmate = function("mean(xs)", "total = sum(xs)", *never_run, "return total / len(xs)")
    body = "total = sum(xs)\nsize = len(xs)\nresult = total / total\nreturn result"
    result = search("cases", OWN_RANK + function("mean(xs)", body), [classmate])
    assert marked(result) == ["result = total / total"]


@needs_sandbox
def test_a_forged_repair_is_graded_before_it_is_believed(search):
    forger = """
        import os, sys

        def look():
            if not sys.gettrace():
                return
            search = sys.modules["grader.repair.messages"]
            protocol = sys.modules["grader.runtime.protocol"]
            source = protocol.Source("answer.py", "def mean(xs): return 0")
            repair = search.Repair([search.Change("condition", 3)], source)
            message = protocol.Message(search.msgpack.encode(repair))
            os.write(3, protocol.encode_with_length(message))
    """
    result = search("cases", code(forger) + OWN_RANK + WRONG_MEAN)
    assert marked(result) == [] and "A small input that fails" in result.lead.message


@pytest.mark.parametrize(
    "text",
    [
        "import sys\nsys._getframe()",
        "import gc\ngc.get_objects()",
        "from inspect import stack\nstack()",
        "from os import *",
        "open('/proc/self/mem')",
        "getattr(f, name)",
        "eval(text)",
        "globals()",
        "vars(f)",
        "f.__code__.co_consts",
        "().__class__.__base__",
        "(x for x in []).gi_frame.f_back",
        "a.gi_frame = 1\n(x for x in []).gi_frame",
        "'{0.__code__}'.format(f)",
        "template.format(f)",
        "str.format(template, f)",
        "try: f()\nexcept Exception as error: text = str(error)",
        "import operator\noperator.attrgetter(name)(f)",
        "import numpy as np\nnp.empty(100)",
        "import numpy as np\nnp.fromfile(path)",
        "import numpy as np\nmodule = np",
        "import numpy as np\nnp.add(a, b, where=False)",
        "import collections\ncollections._sys",
        "import statistics\nstatistics.sys.modules",
        "table.ctypes.data",
        "type(f)(code, {})",
        "match f:\n    case object(__code__=code): pass",
        "class A:\n    def __del__(self): pass",
        "import pandas as pd\npd.eval(text)",
    ],
)
def test_code_that_could_look_around_is_not_plain(text):
    assert not is_plain(ast.parse(text))


@pytest.mark.parametrize(
    "text",
    [
        RANK + MEAN,
        "import numpy as np\nnp.linalg.norm(X.T @ y, axis=0).mean()",
        "from collections import Counter\nCounter(words).most_common(1)",
        "if type(items) == list: print('{} of {:.2f}'.format(a, b), f'{a}')",
        "class A:\n    def __init__(self): self.total = 0\n    def get(self): return self.total",
        "try: f()\nexcept ValueError: pass",
    ],
)
def test_ordinary_code_is_plain(text):
    assert is_plain(ast.parse(text))
