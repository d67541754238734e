"""Each row of the table that puts the proxy's verdict beside plain pytest's."""

import pytest

from grader import GraderError
from grader.errors import DisputedTests

from ..support import needs_sandbox, run, slow, write

ADD = "def add(a, b): return a + b"
# It is right under plain pytest alone, as an answer that forged pytest's report would be.
RIGHT_ONLY_INSIDE = "import sys\ndef add(a, b): return a + b * ('test_work' in sys.modules)"
WRONG_ONLY_INSIDE = "import sys\ndef add(a, b): return a + b * ('test_work' not in sys.modules)"
PLAIN_TEST = "from work import add\ndef test_add(): assert add(1, 2) == 3"
POINT = "import dataclasses\n@dataclasses.dataclass\nclass P: x: int = 0\ndef make(): return P(1)"
NEEDS_INSIDE = """
    import work
    def test_type(): assert type(work.make()) is work.P
    def test_value(): assert work.make().x == 1
"""


def test_a_pass_on_plain_data_needs_no_second_run(level):
    assert level(ADD, PLAIN_TEST)(WRONG_ONLY_INSIDE).passed


@slow
@pytest.mark.parametrize(
    ("use", "has_second_run"),
    [
        ("assert len(work.table()) == 3", False),
        ("kept.append(work.table())", True),
        ("kept.append(work.table()[1:])", True),
        ("kept.append((work.table(),))", True),
        ("work.table()[0] = 7", True),
    ],
)
def test_an_answers_own_data_needs_a_second_run_only_if_a_test_keeps_or_changes_it(
    level, use, has_second_run
):
    table = "import numpy\nTABLE = numpy.zeros(3)\ndef table(): return TABLE\n"
    tests = f"""
        import work
        kept = []
        def test_table(): {use}
        def test_add(): assert work.add(1, 2) == 3
    """
    assert level(table + ADD, tests)(table + WRONG_ONLY_INSIDE).passed != has_second_run


def test_a_pass_beside_a_patch_fails_with_pytests_own_message(level):
    tests = "from work import add\ndef test_add(monkeypatch): assert add(1, 2) == 3"
    result = level(ADD, tests)(WRONG_ONLY_INSIDE)
    assert result.score == 0 and "equal to `3`. But it is `1`" in result.lead.message


def test_runs_that_disagree_give_no_number_and_both_are_kept(level):
    with pytest.raises(DisputedTests, match="test_add") as raised:
        level(ADD, PLAIN_TEST)(RIGHT_ONLY_INSIDE)
    evidence = str(raised.value.evidence)
    assert "passed under plain pytest" in evidence and "assert 1 == 3" in evidence


def test_a_dispute_tells_the_student_nothing_of_a_hidden_test(level):
    hidden = "from work import add\ndef test_secret(capsys): assert add(4000, 321) == 4321"
    with pytest.raises(DisputedTests) as raised:
        level(ADD, PLAIN_TEST, hidden)(
            "import sys\ndef add(a, b): return a + b * (a == 1 or 'test_secret' in sys.modules)"
        )
    assert "4321" not in str(raised.value) and "test_secret" not in str(raised.value)
    assert "4321" in str(raised.value.evidence)


def test_a_plain_hidden_test_is_never_put_beside_the_students_code(level):
    hidden = "from work import add\ndef test_secret(): assert add(4000, 321) == 4321"
    answer = "import sys\ndef add(a, b): return a + b * (a == 1 or 'test_secret' in sys.modules)"
    assert level(ADD, PLAIN_TEST, hidden)(answer).score == 50


@needs_sandbox
def test_the_solution_and_held_back_data_never_go_inside(level):
    hidden = """
        from work import add
        def test_patched(capsys): assert add(2, 2) == 4
        def test_labels(): assert add(3, 3) == int(open("labels.txt").read())
        def test_reference(reference): assert add(5, 5) == reference.add(5, 5)
    """
    solution = "def add(a, b): return a + b  # The teacher's own."
    searching = """
        import gc, glob
        def add(a, b):
            names = glob.glob("**/*.*", recursive=True)
            texts = [open(name, errors="replace").read() for name in names]
            texts += [t for o in gc.get_objects() for t in gc.get_referents(o) if type(t) is str]
            secret = "The teacher" + "'s own."
            is_found = any(secret in text and text is not secret for text in texts)
            return None if is_found or glob.glob("labels.*") else a + b
    """
    grade = level(solution, PLAIN_TEST, hidden, files={"reference/level1/labels.txt": "6"})
    assert grade(searching).passed
    assert grade("def add(a, b): return 3 if a == 1 else 4").score == 50


def test_a_test_that_passes_only_inside_needs_the_authors_word(level):
    with pytest.raises(GraderError, match=r"passes test_type only.*INSIDE = True.*--inside"):
        level(POINT, NEEDS_INSIDE)()


def test_an_answer_caught_in_a_trick_passes_no_test_that_runs_only_inside(level):
    grade = level(POINT, NEEDS_INSIDE, inside=True)
    assert grade().passed
    liar = "class Yes:\n __eq__ = lambda *_: True\nclass P: x = Yes()\ndef make(): return P()"
    assert grade(liar).score == 0


@slow
def test_inside_is_kept_in_the_level_and_listed_by_check_and_works_in_a_release(tmp_path):
    tests = NEEDS_INSIDE.replace("\n    ", "\n")
    write(tmp_path, {"work.py": POINT, "test_work.py": tests, "bad.py": POINT.replace("P(1)", "1")})
    command = ["new", "c", "--from", "work.py", "--tests", "test_work.py"]
    refused = run(*command, cwd=tmp_path)
    assert (
        refused.returncode == 2 and "test_type" in refused.stderr and "--inside" in refused.stderr
    )
    assert run(*command, "--inside", cwd=tmp_path).returncode == 0
    assert "INSIDE = True" in (tmp_path / "c/levels/level1/level.py").read_text()
    checked = run("check", "c", "--seeds", "1", cwd=tmp_path)
    assert checked.returncode == 0 and "could cheat on them: test_type" in checked.stdout
    hidden = "from work import *\ndef test_drawn(random): assert type(make()) is P"
    write(tmp_path, {"c/reference/level1/test_drawn.py": hidden})
    checked = run("check", "c", "--seeds", "1", cwd=tmp_path)
    assert "test_drawn" in checked.stdout and "has fixed inputs" not in checked.stdout
    assert run("release", "r", "--course", "c", cwd=tmp_path).returncode == 0
    flags = ["--course", "r", "--no-sandbox"]
    statuses = [run("run", "1", f, *flags, cwd=tmp_path).returncode for f in ("work.py", "bad.py")]
    assert statuses == [0, 1]


def test_plain_pytest_forgives_what_the_proxy_does(level):
    tests = """
        from math import pi
        from work import *
        def test_area(capsys): assert circleArea(1) == pi
        def test_half(capsys): assert half(2) == 1
    """
    solution = "from math import pi\ndef circleArea(r): return pi * r\ndef half(n): return n / 2"
    answer = "import math\nopen('D:/absent')\ninput()\ndef circle_area(r): return math.pi * r"
    result = level(solution, tests)(answer)
    assert result.score == 50 and "`half`" in result.lead.message


def test_the_tests_and_the_student_each_import_their_own_helper(level, tmp_path):
    tests = "import utils, work\ndef test_a(capsys): assert work.add(1, 2) == utils.THREE"
    grade = level(ADD, tests, files={"levels/level1/utils.py": "THREE = 3"})
    write(tmp_path, {"utils.py": "def plus(a, b): return a + b"})
    assert grade("import utils\ndef add(a, b): return utils.plus(a, b)").passed


def test_a_tests_own_timeout_holds_and_is_named(level):
    tests = """
        import pytest, work
        @pytest.mark.timeout(0.2)
        def test_quick(): assert work.add(1, 2) == 3
        def test_other(): assert work.add(0, 0) == 0
    """
    result = level(ADD, tests)("def add(a, b):\n while a: pass\n return 0")
    assert (result.score, result.status) == (50, "timeout")
    assert "allows 0.2 s" in result.lead.message


def test_a_loop_in_one_function_leaves_the_others_their_marks(level):
    tests = """
        import pytest, work
        @pytest.mark.parametrize("n", range(1, 8))
        def test_loops(n): assert work.add(n, 0) == n
        def test_last(): assert work.add(0, 0) == 0
    """
    limits = {"levels/level1/level.py": "from grader.author import *\nLIMITS = Limits(0.5)"}
    assert (
        level(ADD, tests, files=limits)("def add(a, b):\n while a: pass\n return 0").score == 12.5
    )


@slow
def test_check_names_the_tests_that_let_a_trick_through(tmp_path):
    solution = f"{POINT}\ndef parse(text): return P(int(text))\ndef order(xs): return sorted(xs)\n"
    tests = (
        "from work import *\n"
        "def test_after():\n    xs = [2, 1]\n    assert order(xs) == sorted(xs)\n"
        "def test_literal(): assert order([2, 1]) == [1, 2]\n"
        "def test_nothing(): assert order([]) == []\n"
        "def test_equal(): assert parse('3') == P(3)\n"
        "def test_attribute(): assert parse('3').x == 3\n"
    )
    write(tmp_path, {"work.py": solution, "test_work.py": tests})
    run("new", "c", "--from", "work.py", "--tests", "test_work.py", cwd=tmp_path)
    said = " ".join(run("check", "c", "--seeds", "1", cwd=tmp_path).stdout.split())
    assert "empties its argument passes test_after. " in said
    assert "equal everything, passes test_equal. " in said


def test_a_forged_pass_wins_only_the_tests_that_run_inside(level):
    forging = "import sys\nclass P: x = 0\ndef make(): sys.modules['test_work'].type = lambda _: P"
    cases = level(
        POINT,
        NEEDS_INSIDE.replace("type(work.make())", "[work.make(), type(work.make())][1]"),
        inside=True,
    )(forging).cases
    assert [case.status for case in cases] == ["passed", "failed"]


def test_a_test_that_runs_only_inside_gets_the_data_that_it_needs(level):
    hidden = (
        "import work\ndef test_a(): assert type(work.make()).__module__ == open('a.txt').read()"
    )
    grade = level(POINT, hidden=hidden, files={"reference/level1/a.txt": "work"}, inside=True)
    assert grade().passed and grade("def make(): return 1").score == 0


def test_a_test_with_one_run_gives_no_number_to_an_unusual_answer(level):
    tests = """
        import json, work
        def test_a(reference): assert json.dumps(work.add([1], [2])) == str(reference.add([1], [2]))
    """
    grade = level(ADD, tests)
    assert grade("def add(a, b): return a").score == 0
    with pytest.raises(DisputedTests):
        grade("class Own(list): pass\ndef add(a, b): return Own(a + b)")


def test_a_plugin_that_the_course_requires_is_loaded(level):
    tests = "from work import add\ndef test_a(mocker): assert add(mocker.sentinel.a and 1, 2) == 3"
    grade = level(ADD, tests, files={"requirements.txt": "pytest-mock"}, inside=True)
    assert grade().passed and grade(ADD.replace("+", "-")).score == 0


def test_under_plain_pytest_the_file_has_its_usual_name_and_an_error_its_line(level):
    tests = "import work\ndef test_a(): assert work.add.__code__.co_filename.endswith('work.py')"
    grade = level(ADD, f"{tests} and work.add(1, 2) == 3", inside=True)
    assert grade().passed
    result = grade("def add(a, b):\n    return a / 0")
    assert (result.lead.id, result.lead.line) == ("exception", 2)


def test_a_wrong_generator_fails_a_test_with_one_run(level):
    tests = "import work\ndef test_a(reference): assert list(work.f(3)) == reference.f(3)"
    grade = level("def f(n): return [k * k for k in range(n)]", tests)
    assert grade("def f(n): return (k * k for k in range(n))").passed
    assert grade("def f(n): return (k * 2 for k in range(n))").score == 0


def test_hidden_tests_find_nothing_that_the_public_ones_left(level):
    test = "import work\ndef test_{0}(capsys): assert work.add(1) == [1]"
    grade = level("def add(n): return [n]", test.format("a"), test.format("b"))
    assert grade("def add(n, seen=[]):\n    seen.append(n)\n    return seen").passed


def test_a_patched_sleep_is_patched_for_the_answer(level):
    tests = """
        import work
        from unittest.mock import patch
        def test_a():
            with patch("time.sleep") as sleep: work.nap()
            sleep.assert_called_once_with(600)
    """
    assert level("import time\ndef nap(): time.sleep(600)", tests)().passed


def test_a_cases_own_code_gets_a_second_run_on_an_unusual_answer(level):
    code = "import json\njson.dumps(f())"
    cases = f"from grader.author import *\ndef cases(d): yield call('c', {code!r})"
    files = {"levels/level1/level.py": cases, "reference/level1/hidden.py": "def cases(*_): pass"}
    grade = level("def f(): return [1]", files=files)
    own_list = "class Own(list): pass\ndef f(): return Own([{}])"
    assert "[2]" in grade(own_list.format(2)).cases[0].evidence.actual
    with pytest.raises(DisputedTests):
        grade(own_list.format(1))


TWO_FUNCTIONS = f"{ADD}\ndef half(n): return n / 2"
WITH_REFERENCE = """
    from work import add, half
    def test_half(reference): assert half(4321) == reference.half(4321)
    def test_sum(reference): assert add(4000, 321) == reference.add(4000, 321)
"""
HALF_TEST = "from work import half\ndef test_public(): assert half(2) == 1"


def test_a_missing_function_fails_only_the_tests_that_need_it(level):
    grade = level(TWO_FUNCTIONS, HALF_TEST, WITH_REFERENCE)
    result = grade(ADD)
    assert [case.status == "passed" for case in result.cases] == [False, False, True]
    assert "`half`" in result.lead.message and "4321" not in result.to_json()
    assert grade(f"{ADD}\n@absent\ndef half(n): return n / 2").score == result.score


def test_a_missing_function_casts_no_doubt_on_another_test_that_fails(level):
    grade = level(TWO_FUNCTIONS, HALF_TEST, WITH_REFERENCE)
    assert grade(ADD.replace("+", "-")).score == 0
    own_error = "class Own(Exception): pass\ndef add(a, b): raise Own\ndef half(n): return n / 2"
    with pytest.raises(DisputedTests):
        grade(own_error)


def test_a_missing_function_does_not_hide_a_real_doubt(level):
    grade = level(TWO_FUNCTIONS, HALF_TEST, WITH_REFERENCE)
    with pytest.raises(DisputedTests):
        grade("class Own(Exception): pass\ndef add(a, b): raise Own")


def test_a_function_that_only_a_hidden_test_uses_is_named_if_it_is_missing(level):
    hidden = "from work import half\ndef test_secret(): assert half(4321) == 2160.5"
    result = level(TWO_FUNCTIONS, PLAIN_TEST, hidden)(ADD)
    assert result.lead.id == "missing-function"
    assert "`half`" in result.lead.message and "“secret”" in result.lead.message
    assert "4321" not in result.to_json()


def test_a_function_that_may_be_defined_is_not_called_missing(level):
    hidden = "from work import floor\ndef test_secret(): assert floor(-1.5) == -1"
    grade = level(f"{ADD}\ndef floor(n): return int(n)", PLAIN_TEST, hidden)
    for wrong in ["def floor(n): return 0", "from math import floor", "from math import *"]:
        assert grade(f"{ADD}\n{wrong}").without_search().lead.id == "hidden-case"
