"""An ordinary test file is a level."""

import pytest

from grader import GraderError

from ..support import slow, write

DOUBLE = "def double(n): return 2 * n\ndef half(n): return n / 2"
TWO_TESTS = """
    import pytest
    from work import double, half

    @pytest.mark.points(3)
    def test_double():
        assert double(2) == 4, "twice two"

    def test_half():
        assert half(2) == 1
"""


def test_points_messages_and_a_missing_function(level):
    grade = level(DOUBLE, TWO_TESTS)
    assert grade().score == 100
    wrong = grade(DOUBLE.replace("2 * n", "3 * n"))
    assert (wrong.score, wrong.status, wrong.without_search().lead.id) == (
        25,
        "failed",
        "test-failed",
    )
    assert "twice two" in wrong.lead.message and wrong.cases[0].evidence.actual == "6"
    partial = grade("def double(n): return 2 * n")
    assert partial.score == 75 and "`half`" in partial.lead.message
    raising = grade(DOUBLE.replace("n / 2", "n / 0"))
    assert (raising.lead.id, raising.lead.line) == ("exception", 2)
    assert grade("def double(").lead.id == "syntax-error"


def test_a_hidden_test_shows_only_its_name(level):
    hidden = """
        import pytest, work
        @pytest.mark.parametrize("n", [98765])
        def test_big(n): assert work.double(n) == 2 * n
    """
    leaky = "def double(n): print(n); return 4 if n == 2 else {}[n]\ndef half(n): return 1"
    result = level(DOUBLE, TWO_TESTS, hidden)(leaky)
    assert result.score == 80 and result.cases[-1].name == "test_big[1]"
    assert "98765" not in repr(result) and "big [1]" in result.lead.message


def test_a_test_that_hangs_or_crashes_costs_only_itself(level):
    limits = {"levels/level1/level.py": "from grader.author import *\nLIMITS = Limits(1)"}
    grade = level(DOUBLE, TWO_TESTS, files=limits)
    for trouble in ("any(iter(int, 1))", "__import__('os').abort()"):
        assert grade(DOUBLE.replace("2 * n", trouble)).score == 25


def test_cases_and_tests_share_a_result(level):
    cases = "from grader.author import *\ndef cases(data): yield call('c', 'double(5)', points=4)"
    result = level(DOUBLE, TWO_TESTS, files={"levels/level1/level.py": cases})(
        "def double(n): return 10"
    )
    assert [(case.name, case.score) for case in result.cases[:2]] == [("c", 50), ("test_double", 0)]


@pytest.mark.parametrize(
    ("tests", "words"),
    [
        ("def test_a(:", r"work_test.py:1: this is not valid Python"),
        ("import absent_package\ndef test_a(): pass", "test_work.py:1: the tests cannot be loaded"),
        (
            "import work\ndef test_a(): assert work.double(1) == 3",
            "py:2: solution.py does not pass",
        ),
        ("def test_a(no_such_fixture): pass", "does not pass test_a"),
        ("import pytest\ndef test_a(): pytest.skip()", "no test with points that its solution"),
        ("import pytest\n@pytest.mark.timeout(0.1)\ndef test_a():\n while True: pass", "Timeout"),
    ],
)
def test_a_broken_test_is_the_courses_fault(level, tests, words):
    with pytest.raises(GraderError, match=words):
        level(DOUBLE, tests)()


def test_objects_errors_callbacks_and_patches_behave_as_at_home(level):
    solution = """
        import collections, enum, random
        Pair = collections.namedtuple("Pair", "a b")
        class Colour(enum.Enum): RED = 1
        class Empty(LookupError):
            def __init__(self): self.code = 7
        class Stack:
            def __init__(self, *items): self.items = list(items)
            def __add__(self, item): return Stack(*self.items, item)
            def __eq__(self, other): return self.items == other.items
            def __len__(self): return len(self.items)
            def pop(self):
                if not self.items: raise Empty()
                return self.items.pop()
        def pair(): return Pair(1, "x")
        def count(n): yield from range(n)
        def extend(rows): rows[0].append(1); return rows
        def apply(f, thing): return f(thing.size, twice=thing.twice())
        def greet(): print("Hello,", input("Who? "))
        def shout(source, target): target.write_text(open(source).read().upper()); return target
        def draw(): return random.random()
    """
    tests = """
        import random, pytest, work
        from work import *
        def test_objects():
            stack = Stack(1) + 2
            assert stack == Stack(1, 2) != Stack() and len(stack) == 2 and stack.pop() == 2
            assert isinstance(stack, Stack) and Colour(1) is Colour.RED
            assert pair() == (1, "x") and pair().b == "x" and pair() in {(1, "x")}
            assert list(count(2)) == [0, 1] and 1 in count(3)
        def test_errors():
            with pytest.raises(Empty) as raised: Stack().pop()
            assert isinstance(raised.value, LookupError) and raised.value.code == 7
        def test_changes():
            rows = [inner := []]
            assert extend(rows) is rows and inner == [1]
        def test_callbacks():
            class Thing:
                size = 2
                def twice(self): return 4
            assert apply(lambda size, twice: size + twice, Thing()) == 6
        def test_input_and_output(monkeypatch, capsys):
            monkeypatch.setattr("builtins.input", lambda prompt: "Ann")
            greet()
            assert capsys.readouterr().out == "Hello, Ann\\n"
        def test_files(tmp_path):
            (tmp_path / "in.txt").write_text("hi")
            assert shout(str(tmp_path / "in.txt"), tmp_path / "out.txt").read_text() == "HI"
        def test_seeds():
            random.seed(5)
            expected = random.random()
            random.seed(5)
            assert draw() == expected
    """
    grade = level(solution, tests)
    assert [case.status for case in grade().cases] == ["passed"] * 7
    assert grade(solution.replace("target.write_text", "str")).score == 85.71


def test_data_comes_back_as_it_was(level):
    tests = """
        import collections as c, datetime, decimal, fractions, pickle
        import numpy as np, pandas as pd, pytest
        from scipy import sparse
        from work import copy, spoil
        TABLE = pd.DataFrame({"a": [1, 2], "b": ["x", None], "c": pd.Categorical(["u", "v"])})
        TABLE = TABLE.assign(d=pd.date_range("2026", periods=2, tz="UTC"), e=pd.array([1, None]))
        @pytest.mark.parametrize("value", [
            [None, True, 2**70, -0.0, "\\udc80\\n", b"x", 1j, range(3), (1,), {1}, frozenset()],
            [c.Counter("aab"), c.OrderedDict(a=1), c.defaultdict(list), c.deque([1]), int],
            [datetime.datetime(2026, 1, 2), datetime.timedelta(1), decimal.Decimal("1.10")],
            [fractions.Fraction(1, 3), np.float32(1), np.matrix([[1]]), np.array(["a"])],
            [np.array([1, None]), np.zeros((0, 2), bool), np.arange(6).reshape(2, 3).T],
            [sparse.csr_matrix(np.eye(2)), pd.NA, pd.Timestamp(0), pd.cut([1], [0, 2])[0]],
        ])
        def test_plain(value):
            assert repr(copy(value)) == repr(value)
        @pytest.mark.parametrize("table", [TABLE, TABLE.set_index(["a", "b"]), TABLE[:0]])
        def test_tables(table):
            pd.testing.assert_frame_equal(copy(table), table, check_categorical=False)
        def test_changed_in_place():
            table, array = TABLE.copy(), np.zeros(2)
            spoil(table, array)
            assert list(table.f) == [1, 1] and list(array) == [1, 0]
    """
    solution = """
        from copy import deepcopy
        def copy(value): return deepcopy(value)
        def spoil(table, array): table["f"] = array[0] = 1
    """
    assert level(solution, tests)().score == 100


def test_requirements_are_checked_first_and_go_into_the_key(level, tmp_path):
    grade = level(DOUBLE, TWO_TESTS, files={"requirements.txt": "numpy<1  # old\nno-such-thing"})
    with pytest.raises(GraderError, match=r"(?s)needs numpy<1, no-such-thing.*-m pip install -r"):
        grade()


@slow
def test_large_data_is_linked_and_cannot_be_spoilt(level, tmp_path):
    reader = (
        "def size(): return len(open('big.bin', 'rb').read()) + len(open('data/big.bin').read())"
    )
    (big := tmp_path / "course/data/big.bin").parent.mkdir(parents=True)
    big.write_bytes(bytes(70 << 20))  # More than a scratch folder holds.
    grade = level(reader, "import work\ndef test_a(): assert work.size() == 140 << 20")
    assert grade().passed
    assert not grade(
        f"open('big.bin', 'w').close()\nopen('data/big.bin', 'a').write('x')\n{reader}"
    ).passed
    assert big.stat().st_size == 70 << 20


@slow
@pytest.mark.parametrize(("folder", "count", "size"), [("", 3000, 3000), ("images/", 6000, 1)])
def test_data_may_be_thousands_of_files(level, tmp_path, folder, count, size):
    names = (f"course/data/{folder}sample-{n}.bin" for n in range(count))
    write(tmp_path, dict.fromkeys(names, bytes(size)))
    reader = f"import glob\ndef count(): return len(glob.glob('{folder}*.bin'))"
    assert level(reader, f"import work\ndef test_a(): assert work.count() == {count}")().passed


@slow
def test_tensors_and_sparse_matrices_are_values_of_cases(level):
    pytest.importorskip("torch")
    solution = """
        import scipy.sparse, torch
        def third(n): return torch.ones(n, requires_grad=True) / 3
        def eye(n): return scipy.sparse.eye(n)
    """
    cases = """
        from grader.author import *
        def cases(data): yield from (call(c, c) for c in ["third(2)", "eye(2)", "eye(5000)"])
    """
    grade = level(
        solution,
        files={
            "levels/level1/level.py": cases,
            "reference/level1/hidden.py": "def cases(*_): pass",
        },
    )
    assert grade(
        solution.replace("return torch.ones(n, requires_grad=True)", "return [1 / 3] * n #")
    ).passed
    assert grade(solution.replace("eye(n)\n", "eye(n) * 2\n")).score == 33.33


@pytest.mark.parametrize("conftest", [False, True])
@slow
def test_no_submission_sees_what_another_left(level, conftest):
    fixtures = """
        import pytest, work
        SEEN = []
        @pytest.fixture(scope="session")
        def answer():
            SEEN.append(work.double(2))
            return SEEN
    """
    test = """
        def test_a(answer, tmp_path):
            assert answer == [4] and not list(tmp_path.iterdir())
            open("left.txt", "x").close()
            (tmp_path / "left").touch()
    """
    files = {"levels/level1/conftest.py": fixtures} if conftest else {}
    grade = level(DOUBLE, test if conftest else fixtures + test, files=files)
    scores = [grade(DOUBLE.replace("2 *", f"{n % 2 + 1} *")).score for n in range(54)]
    assert scores == [0, 100] * 27


def test_data_stays_shared_and_the_surroundings_cross(level):
    solution = """
        import dataclasses, logging, os, types, warnings
        @dataclasses.dataclass
        class Bag:
            words: list
            def size(self): return len(self.words)
        def pairs(items):
            for start in (0, 2): yield items[start : start + 2]
        def flat(array): return array.ravel().copy()
        def draw(rng): return rng.random()
        def table(): return {"a": 1}
        def tidy(folder):
            logging.getLogger("tidy").info(os.environ["WHY"])
            warnings.warn("gone", DeprecationWarning)
            (folder / "old").unlink()
    """
    tests = """
        import dataclasses, logging, numpy as np, pytest
        from work import *
        def test_attribute():
            (bag := Bag(["a"])).words.append("b")
            assert bag.size() == 2 and dataclasses.asdict(bag) == {"words": ["a", "b"]}
        def test_buffer(): assert list(pairs([1, 2, 3, 4])) == [[1, 2], [3, 4]]
        def test_view(): assert not np.shares_memory(flat(array := np.eye(2)), array)
        def test_generator(random): assert draw(random) != draw(random) and table() == {"a": 1}
        def test_tidy(tmp_path, monkeypatch, caplog):
            (tmp_path / "old").touch()
            monkeypatch.setenv("WHY", "age")
            with pytest.warns(DeprecationWarning, match="gone"), caplog.at_level(logging.INFO):
                tidy(tmp_path)
            assert caplog.messages == ["age"] and not list(tmp_path.iterdir())
    """
    grade = level(solution, tests)
    assert grade(solution.replace('{"a": 1}', 'types.MappingProxyType({"a": 1})')).passed
    reusing = "for start in (0, 2): reused[:] = items[start : start + 2]; yield reused"
    wrong = solution.replace(".copy()", "").replace("pairs(items)", "pairs(items, reused=[])")
    cases = grade(
        wrong.replace("for start in (0, 2): yield items[start : start + 2]", reusing)
    ).cases
    assert [case.name for case in cases if not case.score] == ["test_buffer", "test_view"]


@slow
def test_a_students_network_and_estimator_work_with_their_libraries(level):
    pytest.importorskip("torch")
    solution = """
        import torch
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        class Net(torch.nn.Module):
            def __init__(self): super().__init__(); self.layer = torch.nn.Linear(1, 1)
            def forward(self, x): return self.layer(x)
        def train(net, optimizer, x, y):
            for _ in range(30):
                optimizer.zero_grad(); ((net(x) - y) ** 2).mean().backward(); optimizer.step()
        def model(): return make_pipeline(LogisticRegression())
    """
    tests = """
        import numpy as np, torch
        from sklearn.model_selection import cross_val_score
        from work import *
        X, Y = torch.ones(2, 1), torch.full((2, 1), 3.0)
        def test_their_loop():
            train(net := Net(), torch.optim.SGD(net.parameters(), 0.1), X, Y)
            assert isinstance(net, torch.nn.Module) and torch.allclose(net(X), Y, atol=0.01)
        def test_our_loop():
            optimizer = torch.optim.SGD((net := Net()).parameters(), 0.1)
            for _ in range(30):
                optimizer.zero_grad(); ((net(X) - Y) ** 2).mean().backward(); optimizer.step()
            assert torch.allclose(net(X), Y, atol=0.1)
        def test_folds():
            x = np.arange(-10, 10).reshape(-1, 1) + 0.5
            assert cross_val_score(model(), x, x[:, 0] > 0, cv=2, scoring="accuracy").mean() == 0.7
    """
    grade = level(solution, tests)
    assert grade().passed and grade(solution.replace("; optimizer.step()", "")).score == 66.67


def test_hypothesis_fails_no_answer_for_being_slow(level):
    tests = """
        from hypothesis import given, settings, strategies
        from work import double

        @settings(max_examples=1)
        @given(strategies.integers())
        def test_a(n): assert double(n) == n + n
    """
    grade = level("def double(n): return 2 * n", tests)
    assert grade("import time\ndef double(n): return time.sleep(0.3) or 2 * n").score == 100
