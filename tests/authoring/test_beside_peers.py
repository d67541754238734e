"""Real nbgrader and real otter give each question the points that we give, and keep what we keep.

PEERS_PYTHON is a Python that has both. PEERS_STUDENTS=40 tries more mixes of answers.
"""

import json
import os
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path
from random import Random

import numpy as np
import pytest

from grader import Grader

from ..support import needs_sandbox, run, write
from .notebooks import answer, cell, checks, code, filled, graded, notebook, question, text_of

PEERS_PYTHON = os.environ.get("PEERS_PYTHON", "")
STUDENT_COUNT = int(os.environ.get("PEERS_STUDENTS", "5"))
pytestmark = [needs_sandbox, pytest.mark.skipif(not PEERS_PYTHON, reason="PEERS_PYTHON is not set")]

AUTOTESTS = """
python3:
    setup: "from hashlib import sha1"
    hash: 'sha1({{snippet}}.encode("utf-8")+b"{{salt}}").hexdigest()'
    dispatch: "type({{snippet}})"
    normalize: "str({{snippet}})"
    check: 'assert {{snippet}} == \"\"\"{{value}}\"\"\", \"\"\"{{message}}\"\"\"'
    templates:
        default:
            - {test: "type({{snippet}})", fail: "Wrong type"}
            - {test: "{{snippet}}", fail: "Wrong value"}
        float:
            - {test: "round({{snippet}}, 1)", fail: "Not close"}
"""
NBGRADER_MASTER = notebook(
    cell("markdown", "# Shopping"),
    code("import numpy as np\nimport matplotlib.pyplot as plt\nprices = [4, 9, 2]"),
    code("print('This cell shows a mistake'"),
    answer(
        "cheapest",
        """
        # cheapest
        def cheapest(values):
            ### BEGIN SOLUTION
            if not values:
                raise ValueError("no prices at all")
            return sorted(values)[0]
            ### END SOLUTION
        """,
    ),
    checks(
        "picks",
        2,
        """
        def expect(actual, wanted):
            if actual != wanted:
                raise RuntimeError(f"{actual} is not {wanted}")
        expect(cheapest(prices), 2)
        ### BEGIN HIDDEN TESTS
        expect(cheapest([1717, -313, 88]), -313)
        ### END HIDDEN TESTS
        """,
    ),
    checks(
        "refuses",
        0.5,
        """
        try:
            cheapest([])
        except ValueError:
            pass
        else:
            raise AssertionError("It took no prices.")
        """,
    ),
    answer(
        "saving",
        """
        # saving
        def saving(values):
            ### BEGIN SOLUTION
            return float(np.mean(values) - cheapest(values))
            ### END SOLUTION
        """,
    ),
    checks(
        "saves",
        3,
        "### AUTOTEST saving([1, 2, 4]); cheapest([5])\n### HASHED AUTOTEST saving([0, 9])",
    ),
    checks(
        "reuses",
        1,
        """
        kept = cheapest
        del cheapest
        try:
            saving(prices)
        except NameError:
            pass
        else:
            raise AssertionError("It does not call cheapest.")
        finally:
            cheapest = kept
        """,
    ),
    answer("first", "# first\n### BEGIN SOLUTION\ntotal = sum(prices) + 0\n### END SOLUTION"),
    checks("adds", 1, "### BEGIN HIDDEN TESTS\nexpect(total, 7 + 8)\n### END HIDDEN TESTS"),
    answer(
        "second", "# second\n### BEGIN SOLUTION\ntotal = np.array(prices) * 2\n### END SOLUTION"
    ),
    checks("doubles", 3, "right = total == np.array([8, 18, 4])\nint(right.sum())"),
    answer(
        "draw",
        """
        # draw
        figure, axis = plt.subplots()
        ### BEGIN SOLUTION
        axis.plot(prices)
        axis.set_title("Prices")
        open("note.txt", "w").write("three things")
        ### END SOLUTION
        """,
    ),
    checks("draws", 1, "assert list(axis.lines[0].get_ydata()) == prices\nassert axis.get_title()"),
    checks("writes", 1, "assert open('note.txt').read().endswith('things')"),
    checks("spare", 0, "assert len(plt.gca().lines) == 0"),
    graded("markdown", "why", "Because cheap is good.", grade=True, solution=True, points=2),
    graded(
        "markdown",
        "essay",
        "Discuss.\n=== BEGIN MARK SCHEME ===\nOne mark for thrift.\n=== END MARK SCHEME ===",
        task=True,
        locked=True,
        points=4,
    ),
)
# For each cell: None leaves it blank. The first is right.
NBGRADER_ANSWERS = {
    "cheapest": [
        "def cheapest(values):\n    print('looking')\n    return min(values)",
        None,
        "def cheapest(values):\n    return min(map(abs, values))",
        "def cheapest(values):\n    return min(values, default=0)",
        "def cheapest(values)\n    return min(values)",
    ],
    "saving": [
        "def saving(values):\n    return sum(values) / len(values) - cheapest(values) + 0.001",
        None,
        "def saving(values):\n    return sum(values) / len(values) - min(values)",
        "def saving(values):\n    return sum(values) // len(values) - cheapest(values)",
    ],
    "first": ["total = 15", None, "total = 14", "total = 15\n1 / 0", "1 / 0\ntotal = 15"],
    "second": ["total = np.array([8, 18, 4])", None, "total = np.array([8, 18, 0])"],
    "draw": [
        "figure, axis = plt.subplots()\nplt.plot(prices)\nplt.title('P')\n"
        "with open('note.txt', 'w') as file:\n    file.write('some things')",
        None,
        "figure, axis = plt.subplots()\naxis.plot(prices[::-1])\naxis.set_title('P')",
        "figure, axis = plt.subplots()\nopen('note.txt', 'w').write('things')",
    ],
}


def settings(text):
    return f'""" # BEGIN TEST CONFIG\n{text}\n""" # END TEST CONFIG\n'


def otter_master(*, has_functions):
    numbers = count()

    def test(names, condition):
        if not has_functions:
            return condition
        name = f"test_{next(numbers)}"
        return f"def {name}({names}):\n    assert {condition}\n\n{name}({names})"

    config = "generate:\n    seed: 4711\nexport_cell: false"
    config += "\ntests:\n    ok_format: false" * has_functions
    shown = [] if has_functions else ["def same(x: int) -> int:\n    return x\nsame(triple(2))"]
    return notebook(
        cell("raw", f"# ASSIGNMENT CONFIG\n{config}"),
        code("import numpy as np"),
        code("# IGNORE\nprivate_note = 'for the staff'"),
        *question(
            "name: q1\npoints: 10",
            """
            # triple
            def triple(n):
                result = n + n + n # SOLUTION (the short way)
                # BEGIN IGNORE
                another_way = n * 3
                # END IGNORE
                return result # SOLUTION
            """,
            [
                test("triple", "triple(0) == 0"),
                settings("points: 4\nhidden: true") + test("triple", "triple(-717) == -2151"),
                "# HIDDEN\n" + test("triple", "triple(919) == 2757"),
                *shown,
            ],
        ),
        *question(
            "name: q2\nall_or_nothing: true\npoints: 3",
            """
            # sizes
            # BEGIN SOLUTION NO PROMPT
            sizes = [triple(1), 2 + 3]
            # END SOLUTION
            \"\"\" # BEGIN PROMPT
            sizes = [..., ...]
            \"\"\"; # END PROMPT
            """,
            [test("sizes", "len(sizes) == 2"), "# HIDDEN\n" + test("sizes", "sizes[1] * 11 == 55")],
        ),
        *question(
            "name: q3",
            "# draws\nnp.random.seed(4711) # SEED\n"
            "sizes = np.random.randint(1000, size=3) # SOLUTION",
            [
                settings("points: 0") + test("sizes", "len(sizes) == 3"),
                "# HIDDEN\n" + test("sizes", f"int(sizes.sum()) == {seeded_sum(4711)}"),
            ],
        ),
        *question(
            "name: q4\npoints: [0.5, 2]",
            "# word\nword = 'melon'.upper() # SOLUTION",
            [
                test("word", "isinstance(word, str)"),
                "# HIDDEN\n" + test("word", "word[1:] == 'ELON'"),
            ],
        ),
        *question("name: q5\nmanual: true\npoints: 2", cell("markdown", "Since melons are round.")),
    )


def seeded_sum(seed):
    return int(np.random.RandomState(seed).randint(1000, size=3).sum())


OTTER_ANSWERS = {
    "triple": [
        "def triple(n):\n    return 3 * n",
        None,
        "def triple(n):\n    return 3 * abs(n)",
        "def triple(n):\n    return n ** 3",
        "def treble(n):\n    return 3 * n",
    ],
    "sizes": ["sizes = [3, 5]", None, "sizes = [3, 6]", "sizes = [3, 5, 7]"],
    "draws": [
        "sizes = np.random.randint(0, 1000, 3)",
        None,
        "sizes = np.random.randint(9, size=3)",
    ],
    "word": ["word = 'MELON'", None, "word = 'melon'", "raise KeyError\nword = 'MELON'"],
}


def peer(module, *arguments, cwd):
    folder = Path(PEERS_PYTHON).parent
    environment = os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    environment.pop("MPLBACKEND", None)
    done = subprocess.run(
        [folder / module, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def mixes(answers):
    """Return the right answers, a nearly blank notebook, and seeded mixes of all the answers."""
    random = Random(STUDENT_COUNT)
    right = {key: choices[0] for key, choices in answers.items()}
    students = [right, dict.fromkeys(answers) | {next(iter(answers)): "unused = 1"}]
    while len(students) < STUDENT_COUNT:
        students.append({key: random.choice([one[0], *one]) for key, one in answers.items()})
    return students


def import_and_release(folder, master):
    done = run("new", "course", "--from", master, "--name", "hw", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert run("release", "copy", "--course", "course", cwd=folder).returncode == 0
    return (folder / "copy/levels/hw/stub.ipynb").read_text("utf-8")


def our_points(grader, path, text, total):
    """Return the points of each question that is not for a person, in the author's own scale."""
    path.write_text(text, "utf-8")
    points = Counter()
    for case in grader.grade("hw", path).cases:
        if not case.question_points:
            points[case.name.partition(" - ")[0].partition(",")[0]] += case.score * total / 100
    return points


def assert_nothing_stripped_is_released(master, theirs, ours):
    their_text = "".join(text_of(theirs).split())
    our_text = "".join(text_of(ours).split()).replace('"', "'")
    stripped = []
    for one in json.loads(master)["cells"]:
        for line in one["source"].split("\n") if one["cell_type"] != "raw" else []:
            content = "".join(line.partition(" # S")[0].split())
            if (
                len(content) > 8
                and content not in their_text
                and not content.startswith(("test_", "defsame"))
            ):
                stripped.append(content)
    assert len(stripped) > 10
    assert [line for line in stripped if line.replace('"', "'") in our_text] == []


def test_nbgrader_gives_the_same_points(tmp_path):
    write(tmp_path, {"source/ps/hw.ipynb": NBGRADER_MASTER, "autotests.yml": AUTOTESTS})
    our_stub = import_and_release(tmp_path, "source/ps/hw.ipynb")
    # nbgrader cannot make its release of a notebook with AUTOTEST and a cell that fails.
    their_master = NBGRADER_MASTER.replace("shows a mistake'", "shows a mistake')")
    write(tmp_path, {"source/ps/hw.ipynb": their_master})
    peer("nbgrader", "generate_assignment", "ps", cwd=tmp_path)
    assert_nothing_stripped_is_released(their_master, tmp_path / "release", tmp_path / "copy")

    # nbgrader has run the solution, and would give every student the file that it wrote.
    (tmp_path / "source/ps/note.txt").unlink()
    their_stub = (tmp_path / "release/ps/hw.ipynb").read_text("utf-8")
    students = mixes(NBGRADER_ANSWERS)
    for number, answers in enumerate(students):
        write(tmp_path, {f"submitted/s{number}/ps/hw.ipynb": filled(their_stub, answers)})
    peer("nbgrader", "autograde", "ps", cwd=tmp_path)

    query = """
        select base_cell.name, auto_score from grade
        join base_cell on base_cell.id = cell_id
        join submitted_notebook on submitted_notebook.id = grade.notebook_id
        join submitted_assignment on submitted_assignment.id = submitted_notebook.assignment_id
        where student_id = ? and base_cell.name not in ('why', 'essay')"""
    with (
        Grader(tmp_path / "course") as grader,
        closing(sqlite3.connect(tmp_path / "gradebook.db")) as db,
    ):
        for number, answers in enumerate(students):
            theirs = dict(db.execute(query, [f"s{number}"]))
            assert number or sum(theirs.values()) == 12.5
            for stub in (their_stub, our_stub):
                ours = our_points(grader, tmp_path / "a.ipynb", filled(stub, answers), total=18.5)
                assert dict(ours) == pytest.approx(theirs, abs=0.01), answers


@pytest.mark.parametrize("has_functions", [False, True])
def test_otter_gives_the_same_points(tmp_path, has_functions):
    master = otter_master(has_functions=has_functions)
    write(tmp_path, {"hw.ipynb": master})
    peer("jupyter", "execute", "--inplace", "hw.ipynb", cwd=tmp_path)
    our_stub = import_and_release(tmp_path, "hw.ipynb")
    peer("otter", "assign", "--no-run-tests", "--no-pdfs", "hw.ipynb", "dist", cwd=tmp_path)
    assert_nothing_stripped_is_released(master, tmp_path / "dist/student", tmp_path / "copy")
    assert "4711" not in text_of(tmp_path / "copy")

    their_stub = (tmp_path / "dist/student/hw.ipynb").read_text("utf-8")
    autograder = next(tmp_path.glob("dist/autograder/*.zip"))
    with Grader(tmp_path / "course") as grader:
        for number, answers in enumerate(mixes(OTTER_ANSWERS)):
            folder = write(tmp_path / f"s{number}", {"hw.ipynb": filled(their_stub, answers)})
            peer("otter", "run", "--no-logo", "-a", autograder, "hw.ipynb", cwd=folder)
            results = json.loads((folder / "results.json").read_bytes())["tests"]
            theirs = {one["name"]: one["score"] for one in results if "score" in one}
            assert number or sum(theirs.values()) == pytest.approx(16.5)
            for stub in (their_stub, our_stub):
                ours = our_points(grader, tmp_path / "a.ipynb", filled(stub, answers), total=18.5)
                assert dict(ours) == pytest.approx(theirs, abs=0.01), answers
