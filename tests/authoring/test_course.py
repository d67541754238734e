"""Making, checking, releasing and grading a course of one's own."""

import re
import shlex
import shutil

import pytest

from grader import Grader
from grader.course.folders import Course
from grader.submission.regions_and_definitions import Outline

from ..corpus import ROOT
from ..corpus.wrong import WRONG
from ..lms.downloads import batch
from ..support import needs_sandbox, run, slow, solution, tiny_course, write

EXAMPLE = ROOT / "docs/examples/course"
NAMES = ["average", "cleanup", "logistic"]
STUB = "levels/level1/stub.py"
SOLUTION = "reference/level1/solution.py"
MARKED = "def double(n):\n    # *** begin ***\n    {}\n    # *** end ***\n"
UNSEEDED = """import random
from grader.author import call
def cases(data): yield call("a", f"double({random.random()})")"""
MISTAKES = "from grader.author import Mistake\nMISTAKES = [\n{}]"


def levels_of_cases(folder):
    """Those of the example course that need no further library."""
    for part in (f"{side}/{name}" for side in ("levels", "reference") for name in NAMES):
        shutil.copytree(EXAMPLE / part, folder / part, dirs_exist_ok=True)
    return folder


@slow
def test_the_guides_examples_work_as_written(tmp_path):
    guide = (ROOT / "docs/authors.md").read_text("utf-8").partition("## Recipes")[0]
    for title, block in re.findall(r'```(?:sh|python title="(.*?)")\n(.*?)```', guide, re.DOTALL):
        if title:
            write(tmp_path, {title: block})
        for command in [] if title else block.splitlines():
            done = run(*shlex.split(command)[1:], cwd=tmp_path)
            assert done.returncode == 0, done.stdout + done.stderr
    write(tmp_path, {"my-work/level1.py": "def spread(v): return sorted(v)[-1]"})
    assert "[no-minimum]" in run("run", cwd=tmp_path / "my-work").stdout


@needs_sandbox
@slow
def test_a_second_course_from_solutions_to_gradebook(tmp_path):
    for name in NAMES:
        source = EXAMPLE / "reference" / name / "solution.py"
        assert run("new", "made", "--from", source, "--name", name, cwd=tmp_path).returncode == 0
        stub = f"levels/{name}/stub.py"
        assert (tmp_path / "made" / stub).read_text() == (EXAMPLE / stub).read_text()
    unfilled = run("check", "made", cwd=tmp_path)
    assert unfilled.returncode == 1 and unfilled.stdout.count("in place of each `...`") == 3
    levels_of_cases(tmp_path / "made")
    assert run("check", "--seeds", "3", cwd=tmp_path / "made").returncode == 0
    run("release", "copy", "--course", "made", cwd=tmp_path)
    right = {f"{n}.py": (EXAMPLE / "reference" / n / "solution.py").read_text() for n in NAMES}
    careless = {
        "average.py": right["average.py"].replace("sum(numbers) / len(numbers)", "7 / 3"),
        "cleanup.py": right["cleanup.py"].replace(".str.strip()", ""),
        "logistic.py": right["logistic.py"].replace("-=", "+="),
    }
    for id, answers in (("001", right), ("002", careless)):
        run("start", id, "--course", "copy", cwd=tmp_path)
        home = write(tmp_path / id, answers)
        run("pack", "--id", id, cwd=home)
        write(tmp_path / "class", {f"{id}.zip": (home / f"{id}.zip").read_bytes()})
    assert "Every level passes" in run("status", cwd=tmp_path / "001").stdout
    assert "[wrong-sign]" in run("run", "logistic", cwd=tmp_path / "002").stdout
    rows = batch(tmp_path, "--course", "made")
    assert [row["total"] for row in rows.values()] == ["300", "0"]
    assert "no hidden cases" in batch(tmp_path, "--course", "copy", expect=2)


@pytest.mark.parametrize(
    ("level", "old", "new", "finding"),
    [
        ("logistic", "import numpy", "from sklearn import svm\nimport numpy", "forbidden"),
        ("logistic", "return self", "__import__('sk' + 'learn')", "forbidden"),
        ("average", "float(word)", "float(word) + 0", "edited-outside"),
        ("average", '"mean:"', '"Mean:"', "wrong-line"),
        (
            "average",
            '"mean:", sum(numbers) / len(numbers)',
            'f"mean:{sum(numbers) / len(numbers):.12f}"',
            None,
        ),
        (
            "average",
            "sum(numbers) / len(numbers)",
            "sum(numbers) / len(numbers), open(0).read()",
            None,
        ),
        ("cleanup", "return visits", "return visits.reset_index(drop=True)", None),
        ("cleanup", "return visits", "return visits[['count', 'city']]", "columns-swapped"),
    ],
)
def test_what_levels_can_grade_and_forbid(tmp_path, level, old, new, finding):
    source = (EXAMPLE / "reference" / level / "solution.py").read_text()
    with Grader(levels_of_cases(tmp_path / "course")) as grader:
        result = grader.grade(level, write(tmp_path, {"a.py": source.replace(old, new)}) / "a.py")
    assert old in source and result.score == (0 if finding else 100)
    assert (result.lead and result.lead.id) == finding


@pytest.mark.parametrize(
    ("body", "allowed"),
    [
        ("return np.linalg.lstsq([[1]], [2 * n])[0]", False),
        ("return getattr(np.linalg, 'lst' + 'sq')([[1]], [2 * n])[0]", False),
        ("lstsq = 2  # not lstsq()\n    return lstsq * n", True),
        ("return np.polyfit([0], [2 * n], 0)", True),
    ],
)
def test_a_forbidden_call_is_refused(tmp_path, body, allowed):
    write(
        tiny_course(tmp_path, "FORBID = ['np.linalg.lstsq()']"),
        {"a.py": "import numpy as np\n" + MARKED.format(body)},
    )
    with Grader(tmp_path) as grader:
        assert grader.grade("1", tmp_path / "a.py").passed == allowed


@pytest.mark.parametrize(
    ("files", "status", "words"),
    [
        ({STUB: MARKED.format("return 2")}, 0, "stub passes ['n=1']"),
        ({"levels/level1/level.py": "FORBID = 'numpy'"}, 1, "its type must be list"),
        ({"levels/level1/level.py": "FORBIDDEN = []"}, 1, "FORBIDDEN should be FORBID"),
        ({"levels/level1/level.py": UNSEEDED}, 1, "change from run to run"),
        ({STUB: MARKED.format("return n + n")}, 1, "stub.py: the unchanged stub passes"),
        ({STUB: "import os\n" + MARKED.format("pass")}, 1, "stub.py:1: outside the markers"),
        (
            {SOLUTION: MARKED.format("# *** begin ***\n    return 1")},
            1,
            "solution.py:2: this marker",
        ),
        ({SOLUTION: MARKED.format("import time; return time.time_ns()")}, 1, "on every run"),
        (
            {SOLUTION: MARKED.format("return 2 * n if n < 5000 else 0")},
            0,
            "`5001` instead of `5000`",
        ),
        (
            {
                "reference/level1/mistakes.py": MISTAKES.format(
                    "Mistake('a', '', {'2 * n': 'n + n'})"
                )
            },
            1,
            "mistakes.py:3: a passes every case",
        ),
        (
            {"reference/level1/mistakes.py": MISTAKES.format("Mistake('a', '', {'3 * n': 'n'})")},
            1,
            "mistakes.py:3: the mistake a edits '3 * n'",
        ),
        (
            {
                "reference/level1/mistakes.py": MISTAKES.format(
                    "Mistake('a', '', {'2 *': '3 *'}), Mistake('b', '', {'2 *': 'n + 2 *'})"
                )
            },
            1,
            "tells them apart",
        ),
    ],
)
@slow
def test_check_names_the_file_the_line_and_the_fix(tmp_path, files, status, words):
    done = run("check", "--seeds", "2", cwd=write(tiny_course(tmp_path), files))
    assert done.returncode == status and words in done.stdout


def test_new_and_release_overwrite_nothing(tmp_path):
    course = tiny_course(tmp_path / "course")
    assert run("new", course, "--from", course / SOLUTION, "--name", "level1").returncode == 2
    assert run("release", course, "--course", course).returncode == 2
    write(course, {"levels/level1/notes.txt": MARKED.format("return 2 * n + 0 * len('long')")})
    shutil.copy(course / "levels/level1/notes.txt", course / SOLUTION)
    assert "notes.txt holds the answer" in run("release", tmp_path / "copy", cwd=course).stderr


def test_a_cases_own_files_do_not_linger_into_the_next(tmp_path):
    cases = "yield call('own', 'double(1)', files={'n.txt': '5'}); yield call('usual', 'double(1)')"
    files = {
        "data/n.txt": "2",
        SOLUTION: MARKED.format("return n * int(open('n.txt').read())"),
        "levels/level1/level.py": f"from grader.author import call\ndef cases(data): {cases}",
    }
    with Grader(write(tiny_course(tmp_path), files)) as grader:
        assert grader.grade("1", tmp_path / SOLUTION).passed


def test_bars_are_graded(tmp_path):
    draw = "import matplotlib.pyplot as plt\n" + MARKED.format("plt.bar(['a', 'b'], [1, n])")
    level = "from grader.author import plot\ndef cases(data): yield plot('bars', 'double(3)')"
    files = {SOLUTION: draw, "levels/level1/level.py": level, "a.py": draw.replace("n])", "4])")}
    (write(tiny_course(tmp_path), files) / "reference/level1/hidden.py").unlink()
    with Grader(tmp_path) as grader:
        assert grader.grade("1", tmp_path / SOLUTION).passed
        assert "A bar is" in grader.grade("1", tmp_path / "a.py").lead.message


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    assert run("release", folder, "--course", ROOT).returncode == 0
    return folder


@slow
def test_a_release_holds_no_trace_of_a_solution_or_a_hidden_case(released, grader):
    files = [path for path in released.rglob("*") if path.is_file()]
    everything = b"".join(path.read_bytes() for path in files)
    levels = Course().levels
    supplied = "\n".join(
        code for level in levels for _line, code in level.stub.code_outside_regions()
    )
    secrets = []
    for level in levels:
        prepared = grader.prepare(level)
        for answer in prepared.expected.solutions + prepared.expected.wrong_solutions:
            outline = Outline(answer.code)
            written = [
                code for region in outline.regions for _line, code in outline.code_in(region)
            ]
            secrets += [code.encode() for code in written if code not in supplied]
        for case in (case for case in prepared.cases if case.hidden):
            secrets += ["".join(text.split()).encode() for text in case.files.values()]
            for array in (value for value in case.inputs.values() if getattr(value, "size", 0) > 9):
                assert array.tobytes() not in everything
    squeezed = b"".join(everything.split())
    assert len(secrets) > 100 and [secret for secret in secrets if secret in squeezed] == []
    assert not [
        path for path in files if re.search("solution|hidden|mistakes|reference", path.name)
    ]


@slow
def test_a_release_passes_right_answers_and_names_mistakes(released, tmp_path):
    numeric = {"header-row-lost", "precedence", "sequential-update", "history-missing"}
    answers = [answer for answer in WRONG if answer.finding in numeric]
    with Grader(released) as grader:
        for level in range(1, 11):
            assert grader.grade(
                str(level), write(tmp_path, {"a.py": solution(level)}) / "a.py"
            ).passed
        for answer in answers:
            path = write(tmp_path, answer.files) / next(iter(answer.files))
            assert grader.grade(answer.level, path).lead.id == answer.finding
    assert len(answers) > 8
