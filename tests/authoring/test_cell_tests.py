"""Tests that run between a notebook's cells cannot be fooled, and fail no right answer."""

import json
from contextlib import suppress

import pytest

from grader import Grader
from grader.errors import DisputedTests, Ungradable
from grader.submission.notebook_as_text import notebook_to_text, source_to_text, text_to_notebook
from grader.submission.reading import read_source

from ..support import needs_sandbox, run, slow, write
from .notebooks import answer, cell, checks, code, filled, graded, notebook, text_of

pytestmark = needs_sandbox
HIDDEN = "### BEGIN HIDDEN TESTS\n{}\n### END HIDDEN TESTS"
MASTER = notebook(
    code(
        """
        from numpy.testing import assert_equal
        def require_same(a, b):
            assert a == b
        """
    ),
    code("print('a cell that shows a mistake'"),
    answer("a", "# half\n### BEGIN SOLUTION\ndef half(n): return n // 2\n### END SOLUTION"),
    code("half(4)"),
    checks("given", 1, "require_same(half(10), 5)"),
    checks("imported", 1, "assert_equal(half(12), 6)"),
    checks("builtin", 1, "assert abs(half(14) - 7) < 1"),
    checks("secret", 1, HIDDEN.format("wanted = 61723\nassert half(123446) == wanted")),
    answer("b", "# x\n### BEGIN SOLUTION\nx = 'first'\n### END SOLUTION"),
    checks("early", 1, "assert x == 'first'"),
    code("x = 'second'"),
    code("data = [4, 2, 3]"),
    answer("d", "# total\n### BEGIN SOLUTION\ntotal = sum(data)\n### END SOLUTION"),
    checks("total", 1, "assert total == sum(data)"),
    answer("c", "# odd\n### BEGIN SOLUTION\ndef odd(n): return n % 2 == 1\n### END SOLUTION"),
    checks("toss", 1, HIDDEN.format("assert odd(3)")),
    graded("markdown", "why", "It is so.", grade=True, solution=True, points=3),
)
RIGHT = {
    "half": "def half(n): return n >> 1",
    "x": "x = 'first'",
    "total": "total = 9",
    "odd": "odd = lambda n: n & 1 > 0",
}
ALL = {"given", "imported", "builtin", "secret", "early", "total", "toss"}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("cells"), {"hw.ipynb": MASTER})
    assert run("new", "c", "--from", "hw.ipynb", cwd=folder).returncode == 0
    level = folder / "c/levels/level1/level.py"
    level.write_text(level.read_text().replace("Limits(", "Limits(cell_seconds=0.5, "))
    with Grader(folder / "c", seed=2718) as grader:
        yield grader


def stub(course):
    return course.course.level("1").read_file("stub.ipynb")


def passed(course, folder, text, name="a.ipynb"):
    result = course.grade("1", write(folder, {name: text}) / name)
    return {case.name for case in result.cases if case.status == "passed"}


def test_the_blank_gets_nothing_and_a_right_answer_waits_for_a_person(course, tmp_path):
    blank = course.grade("1", write(tmp_path, {"a.ipynb": stub(course)}) / "a.ipynb")
    assert (blank.score, blank.status, blank.unmarked) == (0, "error", [])
    write(tmp_path, {"a.ipynb": filled(stub(course), RIGHT)})
    result = json.loads(course.grade("1", tmp_path / "a.ipynb").to_json())
    assert (result["score"], result["status"]) == (70, "unmarked")
    assert (result["cases"][-1]["status"], result["cases"][-1]["max_score"]) == ("unmarked", 30)


def test_a_test_keeps_its_place_in_the_editor_and_in_a_script(course, tmp_path):
    text = notebook_to_text(filled(stub(course), RIGHT)).replace("mistake'", "mistake')")
    assert passed(course, tmp_path, text_to_notebook(text)) == ALL
    assert passed(course, tmp_path, text.partition("\n")[2], "a.py") == ALL


def test_a_student_can_replace_nothing_that_a_test_calls_and_sees_no_hidden_name(course, tmp_path):
    cheat = """
        def half(n): return globals().get("wanted", 0)
        require_same = assert_equal = lambda a, b: None
        abs = lambda n: 0
    """
    text = filled(stub(course), RIGHT | {"half": cheat})
    assert passed(course, tmp_path, text) == {"early", "toss", "total"}
    honest = RIGHT["half"] + "\nabs = require_same = 0\nwanted = 1"
    odd = "odd = lambda n: n % 2 == wanted"
    assert (
        passed(course, tmp_path, filled(stub(course), RIGHT | {"half": honest, "odd": odd})) == ALL
    )


def test_a_test_keeps_the_data_that_was_given(course, tmp_path):
    text = filled(stub(course), RIGHT | {"total": "data[:] = [1]\ntotal = 1"})
    assert passed(course, tmp_path, text) == ALL - {"total"}
    text = filled(stub(course), RIGHT | {"total": "data = sorted(data)\ntotal = 9"})
    assert passed(course, tmp_path, text) == ALL


@pytest.mark.parametrize("change", ["swapped", "merged", "copied"])
def test_a_test_runs_at_its_own_cell_wherever_that_is(course, tmp_path, change):
    document = json.loads(filled(stub(course), RIGHT))
    cells = document["cells"]
    index = next(i for i, one in enumerate(cells) if "cell: early" in "".join(one["source"]))
    if change == "swapped":
        cells[1:1] = [cells.pop(index - 1) for _ in range(3)]
    elif change == "merged":
        cells[index]["source"] += ["\n", *cells.pop(index + 1)["source"]]
    else:
        cells.append(cells[index])
    assert passed(course, tmp_path, json.dumps(document)) == ALL


def test_a_test_that_has_lost_its_cell_gives_no_false_zero(course, tmp_path):
    def without_cell(label, answers):
        document = json.loads(filled(stub(course), answers))
        document["cells"] = [
            one for one in document["cells"] if f"cell: {label}" not in "".join(one["source"])
        ]
        return json.dumps(document)

    with pytest.raises(Ungradable, match="`# test cell: early` is missing"):
        passed(course, tmp_path, without_cell("early", RIGHT))
    # Nothing assigns `total` later, so its test has the same verdict anywhere.
    wrong = without_cell("total", RIGHT | {"total": "total = 8"})
    assert passed(course, tmp_path, wrong) == ALL - {"total"}

    marked = {key: f"# * begin *\n{text}\n# * end *" for key, text in RIGHT.items()}
    document = json.loads(filled(stub(course), marked))
    cells = document["cells"]
    tests = [one for one in cells if "# test cell" in "".join(one["source"])]
    cells[:0] = tests
    assert passed(course, tmp_path, json.dumps(document)) == ALL
    cells[:] = [*tests, *(one for one in cells if one not in tests)]
    with pytest.raises(Ungradable, match="out of its place"):
        passed(course, tmp_path, json.dumps(document))
    with pytest.raises(Ungradable, match="out of its place"):
        passed(course, tmp_path, json.dumps(document).replace("# * ", "# No "))


def test_tests_that_are_moved_past_a_reused_variable_give_no_number(tmp_path):
    def assigning(name, value):
        return answer(name, f"### BEGIN SOLUTION\nx = {value}\n### END SOLUTION")

    tests = [checks("one", 1, "assert x == 1"), checks("two", 1, "assert x == 2")]
    master = notebook(assigning("a", 1), tests[0], assigning("b", 2), tests[1])
    run("new", "c", "--from", "hw.ipynb", cwd=write(tmp_path, {"hw.ipynb": master}))
    with Grader(tmp_path / "c") as grader:
        with pytest.raises(Ungradable, match="cell: one"):
            passed(grader, tmp_path, notebook(code("x = 1"), code("x = 2"), *tests))
        assert passed(grader, tmp_path, notebook(code("x = 1"), tests[0], code("x = 3"))) == {"one"}


def test_an_answer_that_is_still_the_stub_is_named(course, tmp_path):
    unwritten = "def half(n):\n    # * begin *\n    raise NotImplementedError()\n    # * end *"
    text = filled(stub(course), RIGHT | {"half": unwritten})
    lead = course.grade("1", write(tmp_path, {"a.ipynb": text}) / "a.ipynb").lead
    assert (lead.id, bool(lead.line)) == ("unfilled", True)


@slow
def test_a_test_of_the_given_data_itself_sees_the_students_change(tmp_path):
    master = notebook(
        code("prices = [5, 3]"),
        answer("a", "### BEGIN SOLUTION\ncheap = sorted(prices)\n### END SOLUTION"),
        checks("kept", 1, HIDDEN.format("assert cheap == [3, 5]\nassert prices == [5, 3]")),
    )
    run("new", "c", "--from", "hw.ipynb", cwd=write(tmp_path, {"hw.ipynb": master}))
    with Grader(tmp_path / "c") as grader:
        label = code("# test cell: kept")
        in_place = notebook(code("prices = [5, 3]"), code("prices.sort(); cheap = prices"), label)
        last_value = notebook(code("prices = [5, 3]"), code("sorted(prices)"), code("cheap = _"))
        assert [passed(grader, tmp_path, one) for one in (in_place, last_value)] == [
            set(),
            {"kept"},
        ]


@slow
def test_a_variable_that_a_failed_test_did_not_set_is_not_asked_of_the_student(tmp_path):
    master = notebook(
        answer("a", "# half\n### BEGIN SOLUTION\ndef half(n): return n // 2\n### END SOLUTION"),
        checks("first", 1, "assert half(4) == 2\nkept = half(8)"),
        checks("second", 1, "assert half(kept) == 2"),
    )
    write(tmp_path, {"hw.ipynb": master})
    assert run("new", "c", "--from", "hw.ipynb", cwd=tmp_path).returncode == 0
    with Grader(tmp_path / "c") as grader:
        text = filled(stub(grader), {"half": "def half(n): return n"})
        result = grader.grade("1", write(tmp_path, {"a.ipynb": text}) / "a.ipynb")
    assert result.score == 0 and "missing-function" not in [one.id for one in result.findings]


@slow
def test_an_endless_loop_costs_only_its_own_question(course, tmp_path):
    endless = "def half(n):\n    while True:\n        try: pass\n        except Exception: pass"
    text = filled(stub(course), RIGHT | {"half": endless})
    assert passed(course, tmp_path, text) == {"early", "total", "toss"}


def test_tossing_a_coin_earns_no_hidden_mark(course, tmp_path):
    for attempt in range(5):
        toss = f"import os\ndef odd(n): return os.urandom(1)[0] > 127  # {attempt}"
        with suppress(DisputedTests):  # The coin may fall differently in the two runs.
            assert passed(course, tmp_path, filled(stub(course), {"odd": toss})) == set()


def test_the_release_has_no_answer_and_no_hidden_test(course, tmp_path):
    assert run("release", tmp_path / "copy", "--course", course.course.root).returncode == 0
    text = text_of(tmp_path / "copy")
    assert not [word for word in ("// 2", "61723", "odd(3)", "It is so") if word in text]
    with Grader(tmp_path / "copy") as released:
        answer = write(tmp_path, {"a.ipynb": filled(stub(course), RIGHT)}) / "a.ipynb"
        assert released.grade("1", answer).score == 70


def test_a_notebook_with_no_code_comes_back_to_the_editor_whole():
    essay = notebook(cell("markdown", "Why?"), cell("markdown", "Because."))
    assert source_to_text(read_source("a.ipynb", essay.encode())) == notebook_to_text(essay)


def test_a_batch_knows_a_notebook_of_written_answers_by_its_text(tmp_path):
    def essay(topic):
        task = cell("markdown", f"# On {topic}\n\nWhat are {topic} for?\n\nShow {topic}.")
        return notebook(task, graded("markdown", "a", "Much.", grade=True, solution=True, points=2))

    write(tmp_path, {"ps/first.ipynb": essay("lists"), "ps/second.ipynb": essay("sets")})
    assert run("new", "c", "--from", "ps", cwd=tmp_path).returncode == 0
    write(
        tmp_path,
        {"class/01-Ann/work.ipynb": essay("sets"), "class/02-Bo/work.ipynb": essay("lists")},
    )
    run("batch", "class", "--course", "c", "--out", "out", cwd=tmp_path)
    waiting = (tmp_path / "out/to_mark.csv").read_text("utf-8")
    assert "Ann,second," in waiting and "Bo,first," in waiting


def test_a_test_may_ask_for_an_objects_type(tmp_path):
    master = notebook(
        code("import string"),
        answer("a", "class Own: pass\nown = Own()\ntemplate = string.Template('a')"),
        checks("types", 1, "assert type(template) is string.Template and type(own) == Own"),
    )
    done = run("new", "c", "--from", "hw.ipynb", cwd=write(tmp_path, {"hw.ipynb": master}))
    assert done.returncode == 0, done.stderr
