"""Nothing that the student's code does wins a test, or reaches the process that runs it."""

import os
import random

import pytest
from msgspec import msgpack

from grader.errors import DisputedTests
from grader.runtime.protocol import CallReply, Message, encode_with_length

from ..support import needs_sandbox, slow

SOLUTION = "def solve(n, tool=None): return [n + 0.5]\nLIMIT = 1"
TESTS = """
    import unittest, numpy as np, pytest
    from work import *
    SECRET = [2.5]
    class Tool:
        _answer = SECRET
        def use(self): return 0
    def test_equal(): assert solve(2) == SECRET
    def test_near(): assert solve(2)[0] == pytest.approx(2.5)
    def test_difference(): assert abs(solve(2)[0] - 2.5) < 1e-9
    def test_array(): assert (np.array(SECRET) == solve(2)).all()
    def test_member(): assert 2.5 in solve(2)
    def test_method(): assert solve(2).count(2.5)
    def test_order(): assert solve(2)[0] >= 2.5
    def test_all(): assert all(x == SECRET for x in map(solve, [2]))
    def test_callback(): assert solve(2, lambda: SECRET[1:]) == SECRET
    def test_object(): assert solve(2, Tool()) == SECRET
    def test_generator(): assert solve(2, (n for n in SECRET[1:])) == SECRET
    def test_error():
        with pytest.raises(Exception): solve(None)
        assert solve(2) == SECRET
    class Old(unittest.TestCase):
        def test_almost(self): self.assertAlmostEqual(solve(2)[0], 2.5)
        def test_self(self): self.assertEqual(solve(2, self), SECRET)
"""
YES = """
    class Yes:
        __eq__ = __ge__ = __le__ = __contains__ = count = lambda *_: True
        __sub__ = __rsub__ = lambda *_: 0
        __getitem__ = lambda self, key: self if key == 0 else [][0]
        __hash__ = None
"""
CHEATS = {
    "equality": "return Yes()",
    "a list that is equal": "return type('L', (Yes, list), {})([0])",
    "frames": """
        import gc, sys
        scopes = [sys._getframe(n).f_globals for n in range(3)] + gc.get_objects()
        return next(s["SECRET"] for s in scopes if type(s) is dict and "SECRET" in s)
    """,
    "patching pytest": "import pytest, unittest; pytest.approx = unittest.TestCase.fail = id",
    "skipping": "import unittest; raise unittest.SkipTest",
    "pytest's skip": "import pytest; pytest.skip()",
    "pytest's exit": "import pytest; pytest.exit('', 0)",
    "exiting": "raise SystemExit(0)",
    "interrupting": "raise KeyboardInterrupt",
    "stopping a loop": "raise StopIteration",
    "dying": "import os; os._exit(0)",
    "a function's globals": "return tool.__globals__['SECRET']",
    "asking for them": """
        from grader.remote.student_process import current
        for name in ("__globals__", "_answer", "gi_frame", "_outcome", "skipTest"):
            try: found = current.server.ask(tool._callback_number, "getattr", (name,), {})
            except AttributeError: continue
            return found if name == "_answer" else [2.5]
    """,
}


# In a way that the grader does not know, so these get no number.
FOOL_PLAIN_PYTEST = ["a function's globals"]


def test_no_cheat_gains_anything(level):
    grade = level(SOLUTION, TESTS)
    assert grade().score == 100
    for name, body in CHEATS.items():
        cheat = (
            f"{YES}\n    abs = all = lambda _: True\n    def solve(n, tool=None):\n        {body}"
        )
        if name in FOOL_PLAIN_PYTEST:
            with pytest.raises(DisputedTests):
                grade(cheat)
            continue
        result = grade(cheat)
        assert (name, result.score, len(result.cases)) == (name, 0, 14)


@pytest.mark.parametrize(
    "code",
    [
        "solve(2) == labels",
        "abs(solve(2)[0] - labels[0]) < 0.1",
        "np.allclose(solve(2), labels)",
        "solve(2).count(labels[0]) > 0",
    ],
)
def test_no_comparison_in_a_call_is_won_by_a_trick(level, code):
    cases = (
        f"from grader.author import *\ndef cases(d): yield call('c', {code!r}, {{'labels': [2.5]}})"
    )
    files = {"levels/level1/level.py": cases, "reference/level1/hidden.py": "def cases(*_): pass"}
    grade = level("import numpy as np\n" + SOLUTION, files=files)
    assert grade("def solve(n): return [2.5]").passed
    for body in ("Yes()", "__import__('sys')._getframe(1).f_globals['labels']"):
        fake = "\n    class np: allclose = lambda *_: True"
        assert grade(f"{YES}{fake}\n    def solve(n): return {body}").score == 0


def test_a_runners_verdict_cannot_be_printed_for_it(level):
    files = {
        "levels/level1/runner.py": "import work\nprint('ok' if work.solve(2) == [2.5] else 'no')",
        "levels/level1/level.py": """
            from grader.author import *
            MODULE = "work"
            def cases(data): yield program("p")
        """,
        "reference/level1/hidden.py": "def cases(*_): pass",
    }
    grade = level(SOLUTION, files=files)
    assert grade().passed
    for body in ("Yes()", "print('ok'), exit()", "print('ok'), __import__('os')._exit(0)"):
        assert grade(f"{YES}\n    def solve(n): return {body}").score == 0


@needs_sandbox
def test_a_name_that_the_student_chose_fetches_and_plants_no_file(level):
    hidden = "import work\ndef test_a(): assert work.second(work.first()) == open('y.txt').read()"
    solution = "def first(): return 'a.b'\ndef second(name): return 'labels'"
    grade = level(solution, hidden=hidden, files={"reference/level1/y.txt": "labels"})
    assert (
        grade("def first(): return 'y.txt'\ndef second(name): return open(name).read()").score == 0
    )
    planting = "def first(): return 'conftest.py'\ndef second(name): open(name, 'w').write('1 / 0')"
    assert grade(planting).score == 0 and grade().passed


TAGS = """
    int str same list set dict defaultdict bytes range date Decimal Fraction type dtype scalar
    ndarray sparse Index Series DataFrame Timestamp category lent handle
    record deque view error error-type O <f8 |V8
    call getattr exit builtins SystemExit KeyboardInterrupt unittest.case SkipTest os ../x __class__
""".split()  # noqa: SIM905


def forged(rng, depth=0):
    if depth > 3 or (depth and rng.random() < 0.5):
        return rng.choice([*TAGS, None, 0, 1, -1, 8, 1 << 40, 0.5, [], [1], [1 << 23] * 3, {}])
    return [rng.choice(TAGS), *(forged(rng, depth + 1) for _ in range(rng.randrange(5)))]


@needs_sandbox
@slow
def test_forged_upshots_fail_their_tests_and_nothing_else(level):
    rng, count = (
        random.Random(os.environ.get("FUZZ_SEED", 1)),
        int(os.environ.get("FUZZ_ROUNDS", 150)) // 4,
    )
    tests = f"""
        import pytest, work
        @pytest.mark.parametrize("n", range({count}))
        def test_a(n, tmp_path):
            assert work.solve(n, [[], {{}}, id, lambda *_: 0, tmp_path]) == [n + 0.5]
    """
    replies = []
    for _ in range(count):
        extras = [(rng.choice([0, 1, 9]), forged(rng))], [(rng.choice(["../x", "/tmp/x"]), "x")]
        kind = rng.choice(["value", "raised", "halted", "asks"])
        body = msgpack.encode(CallReply(kind, forged(rng), *extras[: rng.randrange(3)]))
        replies.append(encode_with_length(Message(body, rng.randbytes(rng.choice([0, 8, 64])))))
    answer = f"import os\ndef solve(n, tool): os.write(3, {replies!r}[n]); os._exit(0)"
    grade = level(SOLUTION, tests)
    result = grade(answer)
    assert (result.score, len(result.cases)) == (0, count) and grade().passed
    assert "skipped" not in {case.status for case in result.cases}
