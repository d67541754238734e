"""Under a secret seed, a level cannot be learnt by asking it, or passed by luck."""

import json
from collections import Counter
from contextlib import ExitStack
from random import Random
from textwrap import dedent

import pytest

from grader import Grader
from grader.errors import Ungradable
from grader.grading import lucky_pass_check

from ..support import CONFINABLE, run, slow, write

STUB = "def is_odd(n):\n    # *** begin ***\n    pass\n    # *** end ***\n"
RIGHT = "def is_odd(n): return n % 2 == 1\n"
# Hidden cases and hidden tests, each fixed and drawn. The public case asks about 1.
FIXED = "for k in range({count}): yield call(chr(97 + k), f'is_odd({{k * k + k // 2 + 2}})')"
DRAWN = "for k in range({count}): yield call(chr(97 + k), f'is_odd({{random.integers(2, 10**9)}})')"
FIXED_TESTS = """
import pytest
from submission import is_odd
@pytest.mark.parametrize("n", [k * k + k // 2 + 2 for k in range({count})])
def test_a(n): assert is_odd(n) == (n % 2 == 1)
"""
DRAWN_TESTS = """
import pytest
from submission import is_odd
@pytest.mark.parametrize("k", range({count}))
def test_a(k, random):
    n = int(random.integers(2, 10**9))
    assert is_odd(n) == (n % 2 == 1)
"""
KINDS = {"fixed": FIXED, "drawn": DRAWN, "fixed tests": FIXED_TESTS, "drawn tests": DRAWN_TESTS}
each_kind = pytest.mark.parametrize("hidden", KINDS.values(), ids=KINDS)


def course(folder, hidden, solution=RIGHT, settings=""):
    imports = "from grader.author import *\n"
    public = "def cases(data): yield call('one', 'is_odd(1)')"
    files = {
        "levels/level1/level.py": f"{imports}{settings}\n{public}",
        "levels/level1/task.md": "# Odd",
        "levels/level1/stub.py": STUB,
        "reference/level1/solution.py": solution,
    }
    if "def test_" in hidden:
        files["reference/level1/test_hidden.py"] = hidden
    else:
        files["reference/level1/hidden.py"] = f"{imports}def cases(data, random):\n    {hidden}"
    return write(folder, files)


@pytest.fixture
def level(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADER_DEBUG", "1")

    def make(*arguments, **options):
        folder = course(tmp_path / "course", *arguments, **options)
        confinement = "required" if CONFINABLE else "off"
        grader = graders.enter_context(Grader(folder, seed=987654321, confinement=confinement))
        return lambda code, name="a.py": grader.grade(
            "1", write(tmp_path, {name: dedent(code)}) / name
        )

    with ExitStack() as graders:
        yield make


def ticks(result):
    return [case.status == "passed" for case in result.cases if case.hidden]


@slow
@each_kind
def test_replaying_the_ticks_fails(level, hidden):
    grade = level(hidden.format(count=20))
    assert grade(RIGHT).passed
    replies = [True] * 20
    for _attempt in range(4):
        replaying = f"""
            import itertools
            REPLIES = itertools.cycle({replies})
            def is_odd(n): return n == 1 or next(REPLIES)
        """
        result = grade(replaying)
        assert not result.passed and result.score < 80
        replies = [reply == tick for reply, tick in zip(replies, ticks(result), strict=True)]


@each_kind
def test_tossing_a_coin_earns_no_hidden_mark(level, hidden):
    grade = level(hidden.format(count=2))
    tossing = "import os\ndef is_odd(n): return n == 1 or os.urandom(1)[0] < 128\n"
    assert not any(any(ticks(grade(f"{tossing}# {attempt}"))) for attempt in range(12))


@pytest.mark.parametrize("hidden", [DRAWN, DRAWN_TESTS], ids=["cases", "tests"])
def test_a_guess_that_is_usually_right_is_caught(level, hidden):
    rarely = hidden.replace("% 2", "% 10").format(count=2)
    grade = level(rarely, solution=RIGHT.replace("% 2", "% 10"))
    assert grade(RIGHT.replace("% 2", "% 10")).passed
    assert not any(grade(f"def is_odd(n): return n == 1  # {n}").passed for n in range(6))


def test_one_file_has_one_grade_and_another_file_meets_other_inputs(level):
    hidden = "for k in 'abcdefghijkl': yield call(k, 'is_odd(n)', {'n': random.random()})"
    grade = level(hidden, solution="def is_odd(n): return n / 7")
    half_right = "def is_odd(n): return n / 7 if n > 0.5 else 0"
    first = ticks(grade(half_right))
    assert ticks(grade(half_right, name="another-name.py")) == first
    assert len({tuple(ticks(grade(f"{half_right} # {n}"))) for n in range(4)}) == 4


def test_an_honest_part_keeps_its_marks(level):
    hidden = """yield call('small', 'is_odd(n)', {'n': int(random.integers(2, 99))})
    yield call('negative', 'is_odd(n)', {'n': -int(random.integers(2, 99))})"""
    assert ticks(level(hidden)("def is_odd(n): return n % 2 == 1 and n > 0")) == [True, False]


def test_where_the_solution_keeps_state_each_case_gets_a_new_import(level):
    counter = "count = 0\ndef is_odd(n):\n    global count\n    count += 1\n    return n + count"
    grade = level(DRAWN.format(count=2), solution=counter)
    assert grade(counter).passed and grade(counter.replace("= 0", "= 1")).score == 0


@slow
@pytest.mark.parametrize(
    "hidden",
    [
        "yield call('a', 'is_odd(n)', {'n': int(random.choice([0, 3, 4]))})",
        "import level1\ndef test_a(random): assert level1.is_odd(int(random.choice([0, 3, 3, 3])))",
    ],
    ids=["cases", "tests"],
)
def test_a_draw_that_the_solution_fails_costs_nobody(level, hidden):
    fragile = "def is_odd(n): return n % 2 == n // n"
    grade = level(hidden, solution=fragile)
    assert all(grade(f"{fragile} # {n}").passed for n in range(8))


@each_kind
def test_nothing_that_the_code_does_on_a_hidden_input_comes_back(level, hidden):
    grade = level(hidden.format(count=2))
    ways = [
        "{}[n]",
        "bytes(1 << 45)",
        "__import__('zq' + str(n))",
        "__import__('os')._exit(n % 200)",
        "__import__('os').abort()",
        "__import__('os').write(3, b'\\0\\0\\0\\1x')",
        "print(n) or n + 2",
        "[0.5] * 10**7",
    ]
    # Each file has the same text but for one number, so that findings on the text agree.
    code = f"def is_odd(n):\n    if n == 1: return True\n    return eval({ways!r}[WAY])"
    results = [grade(f"WAY = {number}\n{code}") for number in range(len(ways))]
    assert len({(result.to_json(), result.printed) for result in results}) == 1
    assert {case["status"] for case in json.loads(results[0].to_json())["cases"][1:]} == {"failed"}


def test_a_name_made_from_an_input_is_numbered(level):
    hidden = """n = random.integers(10**6, 10**9)
    yield call(f'number {n}', f'is_odd({n})')
    yield call('is_odd(97)', 'is_odd(97)')
    yield call('a large number', f'is_odd({n + 1})')"""
    names = [case.name for case in level(hidden)(RIGHT).cases]
    assert names == ["one", "hidden case 1", "hidden case 2", "a large number"]


def test_an_answer_too_slow_to_confirm_gets_no_number(level, monkeypatch):
    monkeypatch.setattr(lucky_pass_check, "CONFIRMATION_TIME_FACTOR", 1)
    grade = level(DRAWN.format(count=1), settings="LIMITS = Limits(cpu_seconds=1)")
    slow = """
        import time
        def is_odd(n):
            end = time.process_time() + 0.2
            while time.process_time() < end: pass
            return n % 2 == 1
    """
    with pytest.raises(Ungradable, match="too slow"):
        grade(slow)


@each_kind
@slow
def test_check_says_when_every_hidden_input_is_fixed(tmp_path, hidden):
    course(tmp_path, hidden.format(count=2), solution=STUB.replace("pass", "return n % 2 == 1"))
    checked = run("check", tmp_path, "--seeds", "2")
    assert checked.returncode == 0, checked.stdout
    assert ("has fixed inputs" in checked.stdout) == ("random" not in hidden)


@pytest.mark.parametrize("number", ["int(random.integers(9, 10**6))", "50"], ids=["drawn", "fixed"])
def test_counting_the_calls_of_one_test_earns_nothing(level, number):
    grade = level(
        f"from submission import is_odd\ndef test_a(random):\n    n = 2 * {number}\n"
        "    assert is_odd(n + 1)\n    assert not is_odd(n)\n"
    )
    counting = """
        import builtins, itertools
        REPLIES = itertools.cycle([True, False])
        SEEN = vars(builtins).setdefault("SEEN", {1: True})
        def is_odd(n):
            return SEEN[n] if n in SEEN else SEEN.setdefault(n, next(REPLIES))
    """
    assert grade(RIGHT).passed
    caught = [ticks(grade(f"{counting}# {attempt}")) == [False] for attempt in range(8)]
    # Two fixed inputs can still be guessed, by the one that happens to be asked first.
    assert all(caught) if "random" in number else any(caught)


def test_a_right_answer_may_choose_at_random_among_right_results(level):
    hidden = "from submission import is_odd\ndef test_a(): assert {is_odd(2), is_odd(3)} <= {0, 1}"
    grade = level(hidden, solution="def is_odd(n): return 1")
    choosing = "import os\ndef is_odd(n): return 1 if n == 1 else os.urandom(1)[0] % 2"
    assert all(grade(f"{choosing} # {attempt}").passed for attempt in range(4))


def test_a_temporary_path_does_not_name_the_test_or_its_parameters(level):
    hidden = """import pytest, submission
@pytest.mark.parametrize("n", [7319])
def test_secret(tmp_path, n): assert submission.is_odd(tmp_path / "a") == 1
"""
    prying = "def is_odd(n): return not any(word in str(n) for word in ('7319', 'secret'))"
    assert level(hidden, solution="def is_odd(n): return True")(prying).passed


def test_state_that_spoils_a_repeated_test_fails_it_in_both_runs(level):
    hidden = """import submission
def test_a(random, capsys):
    n = int(random.integers(2, 9))
    assert submission.is_odd(n) == [n]
"""
    grade = level(hidden, solution="def is_odd(n): return [n]")
    assert ticks(grade("def is_odd(n, seen=[]):\n    seen += [n]\n    return seen")) == [False]


@slow
def test_honest_tests_do_not_vouch_for_another_test_that_draws_its_inputs(level):
    hidden = """import submission
def test_guessed(random):
    n = int(random.integers(2, 10**9))
    assert submission.is_odd(n) == (n % 4 == 1)
def test_honest(random):
    n = int(random.integers(10**9, 10**10))
    assert submission.same(n) == n
def test_fixed(): assert submission.same(10**10) == 10**10
"""
    same = "def same(n): return n\n"
    solution = same + RIGHT.replace("% 2", "% 4")
    grade = level(hidden, solution=solution)
    assert grade(solution).passed
    for attempt in range(12):
        guessing = f"{same}def is_odd(n): return n == 1  # {attempt}"
        assert ticks(grade(guessing)) == [False, True, True]


@slow
def test_calls_that_are_made_again_keep_the_layout_of_their_arrays(level):
    hidden = """import numpy, submission
def test_a():
    table = numpy.ones((3, 3))
    assert submission.has_gaps(numpy.broadcast_to(table[0], (2, 3)))
    assert not submission.has_gaps(table[0])
    assert submission.has_gaps(table[:, 0])
def test_b():
    assert not submission.is_writeable(numpy.broadcast_to(numpy.ones(3), (2, 3)))
"""
    flags = RIGHT + "def is_writeable(a): return a.flags.writeable\n"
    solution = flags + "def has_gaps(a): return not a.flags.forc"
    grade = level(hidden, solution=solution)
    assert grade(solution).passed
    counting = flags + "def has_gaps(a, n=[0]):\n    n[0] += 1\n    return n[0] % 3 != 2"
    assert ticks(grade(counting)) == [False, True]


NEAR_ENOUGH = """import submission
def test_a(random):
    numbers = random.normal(size=50).tolist()
    assert abs(sum(submission.smooth(numbers)) - sum(numbers)) < 0.1
"""
SMOOTH = "def smooth(numbers): return [number + 1e-5 for number in numbers]\n"


@slow
def test_one_lucky_draw_does_not_pass_a_test_with_a_threshold(level):
    grade = level(NEAR_ENOUGH, solution=RIGHT + SMOOTH)
    assert grade(RIGHT + "def smooth(numbers): return numbers[::-1]").passed
    lucky_once = "def smooth(numbers, luck=[1]): return numbers if luck and luck.pop() else [99.5]"
    assert ticks(grade(RIGHT + lucky_once)) == [False]


@slow
def test_a_drawn_test_that_cannot_run_twice_costs_nobody(level):
    hidden = """import submission
def test_a(random):
    number = float(random.normal())
    assert submission.remember(number) == [number]
"""
    solution = RIGHT + "seen = []\ndef remember(n):\n    seen.append(n)\n    return list(seen)\n"
    assert level(hidden, solution=solution)(solution + "# Mine.").passed


def test_only_questions_outside_a_group_are_vouched_for_by_all():
    asked = Counter()

    def ask_again(question, _round_number):
        asked[question] += 1
        return True

    bits = {"fixed": 8, "alone": 2, "first": 1, "second": 1}
    groups = {"alone": "a", "first": "b", "second": "b"}
    lucky_pass_check.confirm_passes(bits, ask_again, Random(0), all_passed=True, groups=groups)
    assert asked == {"fixed": 2, "alone": 12, "first": 12, "second": 12}

    asked.clear()
    many = dict.fromkeys(range(600), 1) | {"alone": 1}
    lucky_pass_check.confirm_passes(many, ask_again, Random(0), all_passed=True, groups=groups)
    assert asked["alone"] == 24
