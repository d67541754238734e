"""Each way in which courses write their tests comes across with its marks, or is refused."""

from textwrap import dedent

import pytest

from grader import Grader, GraderError
from grader.authoring.level_draft import LevelDraft
from grader.authoring.level_sources import LevelSources, find_levels
from grader.authoring.solution_markers import convert_markers
from grader.authoring.task_text import task_text
from grader.course.folders import Course

from ..support import needs_sandbox, run, slow, write
from .notebooks import answer, cell, checks, code, notebook, question, text_of

pytestmark = needs_sandbox
DOUBLE = "def double(n):\n    return 2 * n\n"
SQUARE = "def double(n):\n    return n * n\n"


def files_in(folder, files):
    return write(folder, {name: dedent(text).lstrip("\n") for name, text in files.items()})


def imported(folder, files, *options):
    done = run("new", "c", "--from", *options, cwd=files_in(folder, files))
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def drafted(folder, files, source):
    """Return the texts of a level's files, without running anything."""
    given = LevelSources(files_in(folder, files) / source, [], None, [], [], [])
    (sources,) = find_levels(given)
    files = LevelDraft(sources, "one", [], None).files
    return {name: content.decode() for name, content in files.items()}


def scores(folder, *answers, level="1"):
    with Grader(folder / "c") as grader:
        return [
            grader.grade(level, write(folder, {"a.py": text}) / "a.py").score for text in answers
        ]


def test_gradescopes_weights_partial_credit_and_hidden_tests(tmp_path):
    tests = """
        import unittest
        from gradescope_utils.autograder_utils.decorators import partial_credit, visibility, weight
        from twice import double
        BIG = 31337

        class Checks(unittest.TestCase):
            @weight(1)
            def test_two(self): self.assertEqual(double(2), 4)

            @weight(5)
            @visibility("after_published")
            def test_big(self): self.assertEqual(double(BIG), BIG + BIG)

            @partial_credit(4)
            def test_some(self, set_score=None):
                set_score(sum(double(n) == n + n for n in range(4)))

            def test_no_weight(self): self.assertEqual(double(7), 14)
    """
    table = imported(tmp_path, {"hw/solution/twice.py": DOUBLE, "hw/tests/test_it.py": tests}, "hw")
    assert ["test_big", "5", "yes", "yes"] in [line.split() for line in table.splitlines()]
    assert "31337" not in text_of(tmp_path / "c/levels")
    assert scores(tmp_path, DOUBLE + "#", SQUARE) == [100, 30]


@slow
def test_doctests_and_okpys_files(tmp_path):
    lab = '''
        def double(n):
            """
            >>> double(2)
            4
            >>> double(None)
            Traceback (most recent call last):
            TypeError: a number
            """
            if n is None:
                raise TypeError("a number")
            return 2 * n
    '''
    suite = "{'setup': '>>> from lab import *', 'cases': [{'code': '>>> double(0)\\n0'}, %s]}"
    files = {
        "lab/lab.py": lab,
        "lab/lab.ok": '{"src": ["lab.py"]}',
        "lab/tests/more.py": "test = {'points': 3, 'suites': [%s]}"
        % (suite % "{'code': '>>> double(3)\\nf00d', 'locked': True}"),
        "lab/tests/quiz.py": "test = {'points': 0, 'suites': [{'type': 'concept', 'cases': []}]}",
    }
    assert "NO: okpy's concept suites" in imported(tmp_path, files, "lab")
    right = dedent(lab)
    assert scores(tmp_path, right, DOUBLE, right.replace("2 * n", "n * n")) == [100, 75, 25]


@slow
def test_functions_that_take_their_target(tmp_path):
    tests = """
        def double_test(target):
            assert target(3) == 6

        def half_test(target):
            try:
                assert target(8) == 4
                print("All tests passed!")
            except AssertionError:
                print("Wrong output")
    """
    lab = notebook(
        code("from public_tests import *"),
        code(
            "def double(n):\n    ### START CODE HERE ###\n    return 2 * n\n    ### END CODE HERE"
        ),
        code("print(double(1))\ndouble_test(double)"),
        code("def half(n):\n    # CODE STARTS HERE\n    return n / 2\n    # CODE ENDS HERE"),
        code("half_test(half)"),
    )
    imported(tmp_path, {"lab.ipynb": lab, "public_tests.py": tests}, "lab.ipynb")
    half = "def half(n): return n / 2\n"
    assert scores(tmp_path, DOUBLE + half, SQUARE + half, DOUBLE + "half = abs") == [100, 50, 50]


def test_a_folder_of_inputs_and_answers(tmp_path):
    files = {
        "p/submissions/accepted/old.py": "print 2 * input()",
        "p/submissions/accepted/new.py": "print(2 * int(input()))",
        "p/problem_statement/problem.en.tex": "\\problemname{Twice}\n\\section*{Input}\nA number.",
        "p/data/sample/1.in": "2", "p/data/sample/1.ans": "4",
        "p/data/secret/1.in": "717", "p/data/secret/1.ans": "1434", "p/data/secret/1.desc": "Big",
    }  # fmt: skip
    imported(tmp_path, files, "p")
    assert "717" not in text_of(tmp_path / "c/levels")
    assert scores(tmp_path, "n = int(input())\nprint(n + n)", "print(4)") == [100, 0]

    write(tmp_path, {"p/data/secret/1.ans": "1435"})
    done = run("new", "c", "--from", "p", cwd=tmp_path)
    assert done.returncode == 2 and "NO: the solution does not print 1.ans" in done.stdout
    assert not (tmp_path / "c/levels/level2").exists()


@slow
def test_a_contest_problem_is_compared_as_its_own_judge_does(tmp_path):
    files = {
        "p/yes.py": "print('Yes')\nprint(int(input()) // 2)",
        "p/problem.yaml": "name: Half",
        "p/1.in": "8", "p/1.ans": "Yes\n4",
    }  # fmt: skip
    imported(tmp_path, files, "p")
    answers = ["print(' YES  4')", "print('Yes\\n4.0')", "print('Yes 4 4')", "print('Yes')"]
    assert scores(tmp_path, *answers) == [100, 0, 0, 0]
    assert scores(tmp_path, "print('Yes 4'); exit(0)", "print('Yes 4'); exit(1)") == [100, 0]

    flags = "validator_flags: case_sensitive space_change_sensitive float_tolerance 1e-3"
    imported(tmp_path, {"p/problem.yaml": flags}, "p")
    answers = [f"print({text!r})" for text in ("YES\n4", "Yes\n+4.001", "Yes\n4.1", "Yes 4")]
    assert scores(tmp_path, *answers, level="2") == [0, 100, 0, 0]

    imported(tmp_path, {"p/problem.yaml": "validation: custom", "p/1.ans": "Yes 2+2"}, "p")
    assert scores(tmp_path, "print('Yes 4')", "print(1 / 0)", level="3") == [100, 0]
    with pytest.raises(GraderError, match="other outputs may be right"):
        scores(tmp_path, "print('Yes 3')", level="3")


def test_a_program_is_written_whole_and_may_use_its_descriptors(tmp_path):
    solution = "def read():\n    return int(input())\nprint('Twice')\nprint(read() * 2)"
    imported(tmp_path, {"p/a.py": solution, "p/1.in": "4", "p/1.ans": "Twice\n8"}, "p")
    assert "Twice" not in (tmp_path / "c/levels/level1/stub.py").read_text()
    endings = [
        "print(2 * int(os.read(0, os.fstat(0).st_size)))",
        "print(2 * int(sys.__stdin__.readline()))",
        "os.write(sys.stdout.fileno(), b'8')",
        "out = open(1, 'w'); out.write('8')",
        "atexit.register(print, 8)",
        "print(8, flush=True); os._exit(0)",
        "threading.Timer(0.05, print, [8]).start()",
    ]
    start = "import atexit, os, sys, threading\nprint('Twice', flush=True)\n"
    assert scores(tmp_path, *(start + ending for ending in endings)) == [100] * len(endings)


def test_tests_in_the_solutions_own_file_come_across(tmp_path):
    solution = f"""{DOUBLE}
def test_even(n):
    '>>> test_even(2) and None'
    return n % 2 == 0
def test_double():
    assert double(3) == 6
if __name__ == "__main__":
    test_double()
"""
    assert "test_double" in imported(tmp_path, {"lab.py": solution}, "lab.py")
    stub = (tmp_path / "c/levels/level1/stub.py").read_text()
    assert "test_even" in stub and "test_double" not in stub
    assert scores(tmp_path, DOUBLE + "def test_even(n): return True", DOUBLE, SQUARE) == [
        100,
        50,
        0,
    ]


def test_a_main_block_is_not_run_for_a_tests_own_variable(tmp_path):
    solution = (
        f"seen = []\n{DOUBLE}if __name__ == '__main__':\n    seen.append(1)\n    first = seen"
    )
    test = (
        "from a import *\ndef test_it():\n    first = double(1)\n    assert not seen and first == 2"
    )
    imported(tmp_path, {"a.py": solution, "test_a.py": test}, "a.py", "--tests", "test_a.py")
    assert scores(tmp_path, solution) == [100]


@pytest.mark.parametrize(
    "solution",
    [
        f"secret = 717  # TODO\n{DOUBLE}",
        "def double(n):\n    ### YOUR CODE HERE\n    n += 717\n    ### END YOUR CODE\n    return n",
    ],
)
def test_other_signs_of_an_answer(tmp_path, solution):
    made = drafted(tmp_path, {"a.py": solution}, "a.py")
    assert [name for name, text in made.items() if "717" in text] == ["reference/one/solution.py"]


def test_the_tests_own_tools_and_answers_are_not_the_students(tmp_path):
    tests = """
        from check_utils.marks import number
        from double import double
        from pairs import Pair
        @number(1)
        def test_double(): assert double(Pair(1, 2).first) == 2
    """
    files = {
        "hw/double.py": DOUBLE,
        "hw/pairs.py": "class Pair:\n    def __init__(self, first, last): self.first = first",
        "hw/check_utils/marks.py": "def number(n): return lambda test: test",
        "hw/model.py": "def double(n): return n + n",
        "hw/test_double.py": tests,
        "hw/double_test.py": "import model, double\n"
        "def test_it(): assert double.double(1) == model.double(1)",
    }
    made = drafted(tmp_path, files, "hw")
    assert "double" in made["levels/one/stub.py"] and "levels/one/pairs.py" in made
    assert "reference/one/model.py" in made and "levels/one/model.py" not in made


def test_what_only_a_hidden_test_takes_from_set_up_is_not_public(tmp_path):
    tests = """
        import unittest
        from gradescope_utils.autograder_utils.decorators import visibility, weight
        from double import double
        class Double(unittest.TestCase):
            def setUp(self):
                self.secret = 9917
            @weight(1)
            def test_small(self): self.assertEqual(double(1), 2)
            @weight(1)
            @visibility("hidden")
            def test_large(self): self.assertEqual(double(self.secret), 19834)
    """
    made = drafted(tmp_path, {"hw/double.py": DOUBLE, "hw/test_double.py": tests}, "hw")
    assert [name for name, text in made.items() if "9917" in text] == [
        "reference/one/test_double.py"
    ]


def test_a_variable_that_the_text_asks_for_is_an_answer(tmp_path):
    cells = [
        cell("markdown", "Assign 1, 2 or 3 to `choice`."),
        code("choice = 3"),
        cell("markdown", "Check your answer."),
        code("_ = ok.grade('q1')"),
    ]
    suite = {"cases": [{"code": ">>> choice\n3"}]}
    ok_test = {"name": "q1", "points": 1, "suites": [suite]}
    test = f"test = {ok_test}"
    made = drafted(tmp_path, {"hw.ipynb": notebook(*cells), "tests/q1.py": test}, "hw.ipynb")
    assert "choice = 3" not in made["levels/one/stub.ipynb"]

    cells[1] = code("choice = 3\n# YOUR CODE ENDS HERE")
    with pytest.raises(GraderError, match=r"hw.ipynb, cell 2: The marker"):
        drafted(tmp_path, {"hw.ipynb": notebook(*cells)}, "hw.ipynb")


def test_students_write_every_file_that_a_test_checks(tmp_path):
    main = "from tools import *\ndef quadruple(n):\n    # * begin *\n    {}\n    # * end *"
    tests = """
        from main import quadruple
        from tools import double
        def test_double(): assert double(4) == 8
        def test_quadruple(): assert quadruple(3) == 12
    """
    files = {"hw/main.py": main.format("return double(double(n))"), "hw/tools.py": DOUBLE}
    imported(
        tmp_path, files | {"hw/main_test.py": tests}, "hw/main.py", "--tests", "hw/main_test.py"
    )
    assert "2 * n" not in text_of(tmp_path / "c/levels")
    write(tmp_path, {"mine/main.py": main.format("return 4 * n"), "mine/tools.py": SQUARE})
    with Grader(tmp_path / "c") as grader:
        assert grader.grade("1", tmp_path / "hw").score == 100
        assert grader.grade("1", tmp_path / "mine/tools.py").score == 50


@slow
def test_a_level_imports_the_students_own_earlier_answer(tmp_path):
    path = "/data/workspace/myshixun/step2/out/n.txt"
    files = {
        "twice.py": DOUBLE,
        "main1.py": "import twice\nprint(twice.double(3))",
        "save.py": "import twice\ndef save(n, to):\n    open(to, 'w').write(str(twice.double(n)))",
        "main2.py": f"from save import save\nsave(3, '{path}')\nprint(open('{path}').read())",
    }
    imported(tmp_path, files, "twice.py", "--runner", "main1.py")
    imported(tmp_path, files, "save.py", "--runner", "main2.py")
    elsewhere = write(tmp_path / "elsewhere", {"again.py": "from twice import double\ndef f(): 1"})
    sources = LevelSources(elsewhere / "again.py", [], None, [], [], [])
    draft = LevelDraft(sources, "level3", Course(tmp_path / "c").levels, None)
    assert draft.declarations.uses == ["level1"]
    assert "2 * n" not in text_of(tmp_path / "c/levels")

    home = write(tmp_path / "home", {"level2.py": files["save.py"]})
    with Grader(tmp_path / "c") as grader:
        with pytest.raises(GraderError, match="uses your answer to level1"):
            grader.grade("2", home / "level2.py")
        for earlier, score in ((DOUBLE, 100), (SQUARE, 0)):
            assert (
                grader.grade("2", write(home, {"level1.py": earlier}) / "level2.py").score == score
            )


def test_a_lost_test_is_named_and_nothing_is_made(tmp_path):
    master = notebook(
        answer("a", DOUBLE),
        checks("fine", 1, "assert double(1) == 2"),
        checks("stale", 5, "import not_installed_here"),
    )
    done = run("new", "c", "--from", "hw.ipynb", cwd=write(tmp_path, {"hw.ipynb": master}))
    assert done.returncode == 2 and "ready" not in done.stdout
    assert "could not be imported: stale" in done.stderr and "not_installed_here" in done.stdout
    assert not (tmp_path / "c").exists()


def test_a_scaffold_for_a_class_works_when_it_is_filled_in(tmp_path):
    stack = """
        class Stack:
            def __init__(self): self._items = []
            def pop(self): return self._items.pop()
            def clear(self): self._items = []
            def push(self, item): self._items.append(item)
            @property
            def top(self): return self._items[-1]
            def __len__(self): return len(self._items)
    """
    imported(tmp_path, {"stack.py": stack}, "stack.py")
    for path in tmp_path.glob("c/*/level1/*.py"):
        path.write_text(path.read_text().replace("...", "7"))
    assert scores(
        tmp_path, dedent(stack), dedent(stack).replace("clear(self): self.", "clear(self): ")
    ) == [100, 80]


def test_only_the_marked_parts_of_a_package_are_blanked(tmp_path):
    marked = """
        from .given import base
        def loss(n):
            total = base()
            # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
            total += n
            # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
            return total
    """
    sources = {"net/__init__.py": "", "net/loss.py": marked, "net/given.py": "def base(): return 1"}
    files = drafted(tmp_path, sources, "net")
    stub = files["levels/one/stub/net/loss.py"]
    assert "total = base()" in stub and "return total" in stub and "+= n" not in stub
    assert files["levels/one/stub/net/given.py"] == sources["net/given.py"]


@pytest.mark.parametrize(
    ("files", "source", "name"),
    [
        ({"hw.Rmd": "# A"}, "hw.Rmd", "R Markdown"),
        ({"hw/Main.java": "class Main {}"}, "hw", "Java"),
        ({"old.py": "def f():\n    print 1"}, "old.py", "Python 2"),
        ({"r.ipynb": notebook().replace('"python"', '"R"')}, "r.ipynb", "R"),
        ({"hw/a.py": DOUBLE, "hw/test_a.py": "import check50, a\ndef test(): 1"}, "hw", "check50"),
    ],
)
def test_another_format_is_refused_by_its_name(tmp_path, files, source, name):
    with pytest.raises(GraderError, match=f"format of {name},"):
        drafted(tmp_path, files, source)


def test_otters_first_format(tmp_path):
    master = notebook(
        {
            "cell_type": "markdown",
            "source": "Double.\n```\nBEGIN QUESTION\nname: q1\npoints: 4\n```",
        },
        code("two = 1 + 1 # SOLUTION"),
        code("# TEST\nassert two"),
        code("## Hidden Test ##\nassert two == 2"),
    )
    files = drafted(tmp_path, {"hw.ipynb": master}, "hw.ipynb")
    assert '"points": 2.0' in files["reference/one/test_cells_hidden.py"]
    public = "".join(text for name, text in files.items() if name.startswith("levels/"))
    assert "two = ..." in public and "== 2" not in public and "BEGIN" not in public


@pytest.mark.parametrize("text", ["### BEGIN SOLUTION\nx = 1", "x = 1\n# YOUR CODE ENDS HERE"])
def test_a_marker_without_its_partner_is_refused(text):
    with pytest.raises(GraderError, match="has no matching begin or end"):
        convert_markers(text)


@slow
def test_an_otter_test_may_fail_by_printing_and_its_master_passes(tmp_path):
    cells = question("name: q1", "x = 2 # SOLUTION", ["# HIDDEN\nif x != 2:\n    print('wrong')"])
    master = notebook(*cells, code("x = 3"))
    imported(tmp_path, {"hw.ipynb": master}, "hw.ipynb")
    assert scores(tmp_path, master, master.replace("x = 2", "x = 5")) == [100, 0]
    merged = notebook(code("x = 2"), code("# test cell: q1\nx = 3"))
    below_label = notebook(code("x = ..."), code("# test cell: q1\nx = 2"))
    assert scores(tmp_path, merged, below_label) == [100, 100]


def test_a_region_inside_brackets_leaves_a_stub_that_parses():
    stub = convert_markers(
        "x = f(a=1,\n    ### START CODE HERE\n    b=2\n    ### END CODE HERE\n)"
    ).stub
    compile(stub, "stub", "exec")


def test_a_task_has_no_empty_heading():
    text = task_text(
        "hw", ["Read.", "## A", "### Hint", "## B", "### Do", "This.", "## End", "---"]
    )
    assert [line for line in text.splitlines() if line.startswith("#")] == [
        "# hw",
        "## B",
        "### Do",
    ]


def test_a_notebook_with_no_markers_gives_no_function_away(tmp_path):
    cells = [code("n = 3", editable=False), code("%time 1\ndef f(x):\n    pass\n    return x * x")]
    cells[1]["source"] = cells[1]["source"].replace("    pass", "    ")
    files = drafted(tmp_path, {"a.ipynb": notebook(*cells, code("assert f(n) == 9"))}, "a.ipynb")
    public = "".join(text for name, text in files.items() if name.startswith("levels/"))
    assert "n = 3" in public and "x * x" not in public


def test_okpys_list_of_tests_is_accounted_for_and_given_functions_stay(tmp_path):
    lab = """
        def given(): return 'kept'
        def asked():
            "*** YOUR CODE HERE ***"
            return 'first'
        short = lambda: 'second'
        short.__doc__ = '>>> short()'
    """
    settings = '{"src": ["a.py"], "default_tests": ["short", "lost"]}'
    given = LevelSources(files_in(tmp_path, {"a.py": lab, "a.ok": settings}), [], None, [], [], [])
    draft = LevelDraft(find_levels(given)[0], "one", [], None)
    assert [cell.name for cell in draft.tests.public] == ["short"]
    assert [(row.name, row.points) for row in draft.tests.left_out] == [("lost", 1)]
    stub = draft.files["levels/one/stub.py"].decode()
    assert "kept" in stub and "first" not in stub and "second" not in stub


def test_an_empty_heading_that_an_author_has_left_is_not_shown(tmp_path):
    write(tmp_path, {"levels/one/task.md": "# One\n\n## Task\n\nDo it.\n\n## Background\n"})
    shown = run("show", "one", "--course", tmp_path).stdout
    assert "Do it." in shown and "Background" not in shown


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".meta/config.json", "{}"),
        (".meta/config.json", "{"),
        ("lab.ok", '{"src": 1}'),
        ("problem.yaml", "name: [x"),
    ],
)
def test_a_broken_settings_file_is_named(tmp_path, name, content):
    files = {"p/yes.py": "print(input())", "p/1.in": "8", "p/1.ans": "8", f"p/{name}": content}
    done = run("new", "c", "--from", "p", cwd=write(tmp_path, files))
    assert done.returncode == 2 and name in done.stdout + done.stderr
