"""Nothing that a submission does takes the grader down, and each result names the cause."""

import pytest

from grader import Grader

from ..corpus import code, function
from ..support import CONFINABLE, needs_sandbox, slow, tiny_course, write


@pytest.fixture(scope="module", params=["required", "off"] if CONFINABLE else ["off"])
def tiny(request, tmp_path_factory):
    folder = tiny_course(tmp_path_factory.mktemp("course"))
    with Grader(folder, confinement=request.param) as grader:

        def grade(*statements, top="pass"):
            body = function("double(n)", *statements, "return 2 * n")
            write(folder, {"a.py": code("import os, sys, time, ctypes", top, body)})
            return grader.grade("1", folder / "a.py")

        yield grade


@slow
@pytest.mark.parametrize(
    ("statement", "status", "finding", "words"),
    [
        ("while True: pass", "timeout", "timeout", "1 s of CPU"),
        ("10 ** 10 ** 9", "timeout", "timeout", "1 s of CPU"),
        ("time.sleep(999)", "timeout", "timeout", "sleeping"),
        ("while True: print('spam' * 99)", "timeout", "timeout", "kept printing"),
        ("bytearray(1 << 45)", "error", "out-of-memory", "64 MB"),
        ("a = b'x' * (99 << 20); del a", "error", "out-of-memory", "64 MB"),
        ("ctypes.string_at(0)", "error", "crash", "SIGSEGV"),
        ("os._exit(0)", "error", "exception", "exited"),
        ("sys.exit(0)", "error", "exception", "exited"),
        ("return [0.5] * 10**6", "error", "too-large", "4 MB"),
        ("return iter(lambda: 'x' * 999, 1)", "error", "too-large", "4 MB"),
        ("a = []; a.append(a); return a", "error", "too-large", "nested"),
        ("return double(n)", "error", "exception", "RecursionError"),
        ("raise KeyboardInterrupt", "error", "exception", "KeyboardInterrupt"),
        ("raise ValueError('\\ud800' * 10**7)", "error", "exception", "ValueError"),
    ],
)
def test_the_cause_is_named(tiny, statement, status, finding, words):
    result = tiny(statement)
    assert (result.status, result.score, result.lead.id) == (status, 0, finding)
    assert words in result.lead.message
    assert len(result.printed) <= 64 << 10
    assert tiny("pass").passed


def test_memory_that_grows_is_stopped(tiny):
    result = tiny("a = []\nfor _ in range(40): a.append(b'x' * (10 << 20)); time.sleep(0.02)")
    assert (result.score, result.lead.id) == (0, "out-of-memory")


@pytest.mark.parametrize("trouble", ["while True: pass", "os.abort()", "time.sleep(999)"])
@slow
def test_finished_cases_keep_their_credit(tiny, trouble):
    result = tiny(f"if n in (2, 3):\n    {trouble}")
    assert [case.score for case in result.cases] == [25, 0, 0, 25]


@pytest.mark.parametrize("trouble", ["while True: pass", "os._exit(0)"])
def test_hard_coding_gains_nothing_by_dying_on_hidden_cases(tiny, trouble):
    assert tiny("if n < 4: return [2, 4, 6][n - 1]", trouble).score == 0


@pytest.mark.parametrize(
    "top",
    [
        "while True: input()",
        "time.sleep(999)",
        "os._exit(0)",
        "os.abort()",
        "exit()",
        "1 / 0",
        "a = b'x' * int(99e6)",
    ],
)
def test_top_level_trouble_is_noted_and_costs_nothing(tiny, top):
    result = tiny("pass", top=top)
    assert result.passed
    assert [(f.id, f.line, f.note) for f in result.findings] == [("top-level", 2, True)]


def test_many_slow_top_level_statements_cost_nothing(tiny):
    assert tiny("pass", top="while True: pass\n" * 30).passed


def test_printing_a_lot_costs_nothing(tiny):
    assert tiny("print('x' * 10**7); os.write(1, b'y' * 10**6)").passed


def test_hidden_inputs_never_come_back(tiny):
    result = tiny("print('saw', n)", "if n > 3: raise ValueError(f'saw {n}')")
    assert result.printed == "saw 1\nsaw 2\nsaw 3\n"
    assert "saw" not in result.to_json()
    assert [bool(case.evidence) for case in result.cases] == [True, True, True, False]


@needs_sandbox
@pytest.mark.parametrize(
    "source",
    ["1+" * 400_000 + "1", "(" * 900_000, "a = '\\N{'", "f" + "()" * 400_000, "np.mat;" * 140_000],
    ids=len,
)
@slow
def test_source_that_breaks_the_parser_is_only_the_students_problem(grade, source):
    assert grade(2, source, seconds=2).status in ("error", "timeout")  # By the machine's pace.
