"""Code as people really write it gets the right verdict, and no false finding."""

import json
import re

import pytest

from grader import Grader, GraderError
from grader.files import cache_folder

from ..corpus import COST, LOAD, ROOT, STEP, code, educoder, fill, function, notebook, script
from ..support import RIGHT_COST, cost_after, solution, tiny_course, write

FILES = ROOT / "tests/corpus/files"
LABELS = json.loads((FILES / "labels.json").read_text("utf-8"))
MARKED = "def double(n):\n    # *** begin ***\n    {}\n    # *** end ***\n"
READ = 'import pandas as pd\npath = "ex1data1.txt"\n' + LOAD


def marked_line(result):
    return result.lead.line and result.source.text.split("\n")[result.lead.line - 1].strip()


@pytest.mark.parametrize("name", LABELS)
def test_whole_files(grader, monkeypatch, name):
    monkeypatch.setenv("GRADER_DEBUG", "1")
    result, label = grader.grade(re.search(r"/0?(\d+)-", name)[1], FILES / name), LABELS[name]
    assert result.passed == (label is None)
    if label:
        assert result.lead.id == label["id"] and marked_line(result) in (None, label["line"])
        assert label.get("says", "") in result.lead.message


def test_an_error_in_the_stubs_form_is_forgiven_and_a_wrong_number_is_not(grade):
    assert grade(2, fill(2, "cost = np.sum((X @ theta - y) ** 2) / 2 / len(y)")).passed
    flat = "cost = np.sum(np.square(X @ theta.T - y.ravel())) / 2 / len(y)"
    assert grade(2, fill(2, flat)).lead.id == "broadcast"
    assert grade(2, script(function("computeCost(X, y, theta)", flat, "return cost"))).passed


def test_a_case_that_only_sees_an_error_backs_no_value(own_level):
    raises = "try:\n    seen = double(-1)\nexcept ValueError as error:\n    seen = 'refused'\nseen"
    refusing = "def double(n):\n    if n < 0: raise ValueError\n    return {}"
    hidden = [f"call('raises', {raises!r})", "call('other', 'double(9)')"]
    result = own_level(
        refusing.format("[1, 1]"), refusing.format("[n, n]"), ["call('a', 'double(1)')"], hidden
    )
    assert [case.status for case in result.cases] == ["failed", "passed", "failed"]


def test_weights_are_exact(own_level):
    def cases(n):
        return [f"call('{f} {n}', '{f}({n})', points={p})" for f, p in (("f", 3), ("g", 1))]

    right = "def f(n): return n\ndef g(n): return -n"
    assert own_level(right.replace("-n", "0"), right, cases(1) + cases(2), cases(3)).score == 75


@pytest.mark.parametrize(
    "draw",
    [
        "np.random.choice(10**6)",
        "np.random.default_rng().random()",
        "np.random.RandomState().rand()",
        "__import__('random').random()",
        "__import__('random').Random().random()",
        "list(set('abcdefghijklmnop'))",
    ],
)
def test_one_file_gets_one_grade(own_level, draw):
    drawing = f"import numpy as np\ndef double(n): return {draw}\n"
    cases = ["call('a', 'double(1)')", "call('b', 'double(2)')"]
    assert own_level(drawing + "double(0)", drawing, cases).passed


@pytest.mark.parametrize(
    "source",
    [
        cost_after("import absent_package"),
        cost_after("stats.mean(y)", top="from absent_package import stats"),
        cost_after("mean(y)", top="from absent_package.stats import *"),
        cost_after(
            "ap.f()", top="try:\n    import absent_package as ap\nexcept ImportError:\n    pass"
        ),
    ],
    ids=range(4),
)
def test_a_package_that_is_missing_here_is_never_a_zero(grade, source):
    with pytest.raises(GraderError, match="needs `absent_package`"):
        grade(2, source)


def test_a_missing_module_is_the_students_where_that_is_plain(grade):
    assert grade(2, cost_after("pass", top="import absent_package")).passed
    assert grade(2, solution(2).replace("numpy", "nunpy")).lead.id == "missing-module"
    assert grade(2, "from mine import computeCost").lead.id == "missing-module"


@pytest.mark.parametrize(
    "cell",
    [
        "\t\n{}",
        "    # an indented comment\n{}",
        "%%time\n%matplotlib inline\n{}",
        "%%capture\n\n{}",
        "np.sum?\n{}",
        "text = '''\n%not a magic\n!nor this'''; assert 'pass' not in text\n{}",
        "if True:\n    !echo hi\n{}",
    ],
)
def test_a_cell_means_what_ipython_says(grade, cell):
    cells = [{"cell_type": "code", "source": cell.replace("{}", solution(2))}]
    result = grade(2, json.dumps({"cells": cells}), "a.ipynb")
    assert result.passed and "top-level" not in [finding.id for finding in result.findings]


def test_a_finding_in_a_notebook_names_its_cell_and_line(grade):
    cells = "import numpy as np", "!pip install a \\\n  b\n" + cost_after("1 / 0")
    (finding,) = json.loads(grade(2, notebook(*cells), "a.ipynb").to_json())["findings"]
    assert (finding["cell"], finding["cell_line"]) == (3, 7)


def test_an_answer_in_the_wrong_kind_of_cell_or_file_is_told_so(grade):
    cells = [{"cell_type": "code", "source": "1"}, {"cell_type": "markdown", "source": solution(2)}]
    assert "cell 2, which is a text" in grade(2, json.dumps({"cells": cells})).lead.message
    assert "notebook's command" in grade(2, "%matplotlib inline\n" + solution(2)).lead.message


def test_what_a_function_needs_runs_however_long_the_trials_take(own_level):
    answer = """
        import time
        def fill(table): table.append(2)
        time.sleep(9)
        factors = []
        fill(factors)
        while True: pass
        time.sleep(0.5); scale = sum(factors)
        def double(n): return scale * n
    """
    limits = "LIMITS = Limits(cpu_seconds=1, statement_seconds=0.2)"
    assert own_level(
        code(answer), MARKED.format("return 2 * n"), ["call('a', 'double(3)')"], (), limits
    ).passed


@pytest.mark.parametrize(
    ("level", "source"),
    [
        (1, code(function("main()", READ, "print(data.shape)"), "main()")),
        (1, code(function("main(skip=0)", READ, "data = data[skip:]", "return 0"), "exit(main())")),
        (1, READ + "\ndata = (data - data.mean()) / data.std()\ndel data"),
        (4, solution(4) + "    cost = computeCost(X, y, g)\n"),
        (4, solution(4) + "    for alpha in (0.001, 0.02):\n        g, cost = 0, 0\n"),
    ],
    ids=range(5),
)
def test_a_value_that_was_right_when_it_was_made_counts(grade, level, source):
    assert grade(level, source).passed


def test_a_script_gains_nothing_by_guessing_and_loses_nothing_by_going_on(own_level):
    def graded(answer):
        cases = [f"script('{n}', ['odd'], files={{'n.txt': '{n}'}})" for n in (1, 2)]
        limits = "LIMITS = Limits(cpu_seconds=1)"
        return own_level(answer, right, cases[:1], cases[1:], limits)

    right = "odd = int(open('n.txt').read()) % 2\n"
    assert graded("odd = 1\nodd = 0\nodd = 7").score == 0
    assert graded(right + "while True: odd += 1").passed


@pytest.mark.parametrize(
    ("settings", "body"),
    [
        ("FORBID = ['maximum']", "return __import__('numpy').max([n, 2 * n])"),
        ("ENFORCE_MARKERS = True", "n *= 2\n    # end\n    # begin\n    return n"),
        ("ENFORCE_MARKERS = True", "n *= 2\n    # ---- end ----\n    return n"),
        ("ENFORCE_MARKERS = True", "n *= 2\n    # = begin =\n    # = end =\n    return n"),
    ],
)
def test_a_levels_rules_catch_nothing_innocent(own_level, settings, body):
    right, cases = MARKED.format("return 2 * n"), ["call('a', 'double(1)')"]
    assert own_level(MARKED.format(body), right, cases, (), settings).passed


def test_a_region_of_ones_own_is_an_edit_outside_the_markers(own_level):
    right, cases = MARKED.format("return 2 * n"), ["call('a', 'double(1)')"]
    answer = right + "# *** begin ***\nimport os\n# *** end ***\n"
    assert own_level(answer, right, cases, (), "ENFORCE_MARKERS = True").score == 0


@pytest.mark.parametrize("edit", [("    return n", "return n"), ("'a b'", "'ab'")])
def test_other_spacing_can_be_an_edit_outside_the_markers(own_level, edit):
    stub = (
        "def double(n):\n    if n != 'a b':\n        # * begin *\n        pass\n        # * end *\n"
    )
    stub += "        return n\n"
    right = stub.replace("pass", "n *= 2")
    cases = ["call('a', 'double(1)')"]
    level = (right, cases, (), "ENFORCE_MARKERS = True", {"levels/level1/stub.py": stub})
    assert own_level(right.replace("    ", "\t"), *level).passed
    assert own_level(right.replace(*edit), *level).lead.id == "edited-outside"


def test_an_untouched_file_earns_what_its_changed_helper_gives(own_level, tmp_path):
    stub = "from tools import twice\n" + MARKED.format("return twice(n)")
    files = {
        "levels/level1/stub.py": stub,
        "levels/level1/tools.py": "def twice(n): pass",
        "tools.py": "def twice(n): return 2 * n",
    }
    cases = ["call('a', 'double(1)')"]
    assert own_level(stub, MARKED.format("return 2 * n"), cases, files=files).passed


def test_a_flipped_bit_in_the_cache_costs_only_time(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for _before_and_after in range(2):
        with Grader() as grader:
            assert grader.grade("2", ROOT / "reference/level2/solution.py").passed
        for path in (cache_folder() / "outputs").iterdir():
            kept = bytearray(path.read_bytes())
            kept[-6] ^= 1
            path.write_bytes(kept)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("def split(a, b): return a // b, a % b", "no `divide`, but your `split` does that job"),
        ("def divide(p, q): return q // p, q % p", "in another order, (b, a)"),
        (
            "def divide(a, b): return a % b, a // b",
            "as (rest, whole). The task asks for (whole, rest)",
        ),
        ("def divide(a, b): return a, a // b, a % b", "as (…, whole, rest)"),
        ("def divide(a, b): return a // b", "returns only whole, which is right"),
        ("def other(b, a): return a % b, a // b", "Rename it. `other` takes its arguments"),
        ("def other(a, b): return a, b", "does not define `divide`"),
    ],
)
def test_any_courses_function_is_tried_under_other_interfaces(own_level, answer, words):
    cases = [
        f"call('{a}', 'divide(a, b)', {{'a': {a}, 'b': {b}}}, ['whole', 'rest'])"
        for a, b in ((17, 5), (9, 2), (100, 7))
    ]
    result = own_level(answer, "def divide(a, b): return divmod(a, b)", cases[:2], cases[2:])
    assert not result.passed and words in result.lead.message


def test_what_is_said_of_a_set_and_of_a_truth_value(own_level):
    cases = ["call('a', 'f([1, 1, 1, 2, 3])')", "call('b', 'f([3, 4, 5, 1, 3])')"]
    found = own_level("def f(v): return set(v)", "def f(v): return [*dict.fromkeys(v)]", cases)
    assert "is a set, but should be a list" in found.lead.message
    found = own_level("def f(v): return bool(v[9:])", "def f(v): return 1 in v", cases)
    assert found.lead.message == "`f` is False, but should be True."


def test_a_fault_in_diagnosis_or_drawing_never_costs_the_grade(tmp_path):
    chart = "CHARTS = [Chart('t', 'n=1', 'x', 'y', lambda inputs, out: Points([1], [1 / 0]))]"
    files = {"reference/level1/mistakes.py": "1 / 0", "a.py": "def double(n): return 2 + n"}
    with Grader(write(tiny_course(tmp_path, chart), files)) as grader:
        result = grader.grade("1", tmp_path / "a.py")
    assert (result.status, result.lead.id, result.pictures) == ("failed", "unexplained", [])


@pytest.mark.parametrize(
    ("level", "source", "finding"),
    [
        (
            5,
            fill(5, "mu = X.mean(axis=1)\nsigma = X.std(axis=1)\nX_norm = (X - mu) / sigma"),
            "wrong-axis",
        ),
        (9, solution(9).replace("J[i, j] = c", "J[j, i] = c"), "transposed"),
        (2, cost_after("if len(y) not in (3, 50 + 47): return 1"), "hidden-case"),
        (2, fill(2, f"cost = {RIGHT_COST} * (1 + 1e-8)"), "wrong-value"),
    ],
    ids=range(4),
)
def test_the_cause_comes_first_and_only_with_evidence(grade, level, source, finding):
    assert grade(level, source).lead.id == finding


def test_another_courses_stub_draws_no_note(grade):
    for level, regions in {1: [LOAD], 2: [COST], 3: [STEP], 4: [COST, STEP, LOAD]}.items():
        assert grade(level, educoder(level, *regions)).findings == []


@pytest.mark.parametrize("statement", ["from .cost import *", "from hw.week1.cost import *"])
def test_a_sibling_is_found_by_its_package(grade, tmp_path, statement):
    write(tmp_path, {"cost.py": solution(2)})
    assert grade(2, statement).passed


@pytest.mark.parametrize(
    "block",
    [
        "with open(path) as file:\n    {}\n    data.insert(0, 'Ones', 1)",
        "try:\n    {}\n    data = data.values\nexcept OSError:\n    data = None",
        "def main():\n    if path:\n        {}\n        data = 0\ntry: main()\nfinally: pass",
    ],
)
def test_a_value_is_seen_inside_a_block(grade, block):
    assert grade(1, READ.replace(LOAD, block.format(LOAD))).passed


def test_a_function_gets_the_constant_that_only_the_main_block_sets(grade):
    source = cost_after().replace("(2 *", "(TWO *")
    assert grade(2, source + "if __name__ == '__main__':\n    TWO = 2\n    input()").passed


def test_a_name_that_a_shell_line_sets_draws_no_note(grade):
    result = grade(2, notebook("files = !ls", "print(files[0])", cost_after()), "a.ipynb")
    assert result.passed and not result.findings
