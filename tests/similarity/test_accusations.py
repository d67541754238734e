"""What the search says about students must be true, and must not depend on a ring staying small."""

import ast
import random
import time
from datetime import datetime, timedelta, timezone

import pytest

from grader.gradebook.records import SERVER_ORIGIN, Attempt
from grader.similarity.first_attempts import Version, arrival
from grader.similarity.ngram_scoring import Answer, SimilarityModel
from grader.similarity.normalize import sketch

from ..corpus import _EDUCODER_COST, _EDUCODER_DESCENT, code, fill, script
from ..lms.downloads import RIGHT_2, batch, table, totals
from ..server.serving import Served
from ..server.staff import Staff, text_of
from ..support import needs_sandbox, slow, tiny_course, wait_until, write
from .disguises import disguised, independent
from .test_copies import ELABORATE, pairs

RENAMED = ELABORATE.replace("tally", "so_far")


def sketched(text):
    return sketch(text, ["computeCost"], keep_prints=False)


def listed(texts):
    model = SimilarityModel([Answer(sketched(text), "") for text in texts], [], [sketched(RIGHT_2)])
    return {index for pair in model.pairs() for index in pair.indexes}


def with_own_edit(number):
    """One statement gets a change that no disguise is set aside for."""
    tree = ast.parse(ELABORATE)
    assignments = [node for node in ast.walk(tree) if isinstance(node, ast.Assign)]
    node = assignments[number % len(assignments)]
    node.value = ast.BinOp(node.value, ast.Mult(), ast.Constant(number + 2))
    return ast.unparse(tree)


@pytest.mark.parametrize("size", [2, 5, 6, 11, 19, 60])
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_ring_does_not_vanish_as_it_grows(size, is_edited):
    rng = random.Random(size)
    ring = [disguised(ELABORATE, rng, ["computeCost"]) for _member in range(size)]
    if is_edited:
        ring = [with_own_edit(number) for number in range(size)]
    others = [independent(2, rng) for _student in range(max(20 - size, 5))]
    assert listed(ring + others) == set(range(size))


def test_one_ordinary_line_is_no_evidence_even_with_a_shared_comment():
    line = "np.sum(np.power(np.dot(X, theta.T) - y, 2), axis=0)[0, 0] / (2 * np.shape(X)[0])"
    text = f"def computeCost(X, y, theta):\n    return {line}  # as on page twelve of the book\n"
    rng = random.Random(0)
    assert listed([text, text] + [independent(2, rng) for _student in range(60)]) == set()


@needs_sandbox
@slow
def test_the_textbooks_line_in_another_stub_is_not_listed(tmp_path):
    cost = "inner = np.power(((X * theta.T) - y), 2)\ncost = np.sum(inner) / (2 * len(X))"
    step = "temp[0, j] = theta[0, j] - ((alpha / len(X)) * np.sum(np.multiply(error, X[:, j])))"
    other_stub = script(code(_EDUCODER_COST), code(_EDUCODER_DESCENT))
    textbook = fill(other_stub.replace("theta = temp", "theta = temp.copy()"), cost, step)
    unmarked = "".join(line for line in textbook.splitlines(True) if "***" not in line)
    rng = random.Random(4)
    texts = [textbook] * 4 + [unmarked] * 4 + [independent(3, rng) for _student in range(72)]
    write(tmp_path / "class", {f"{n:03}/level3.py": text for n, text in enumerate(texts)})
    assert set(totals(batch(tmp_path)).values()) == {"100"}
    assert pairs(tmp_path) == []
    assert "much the same code" not in (tmp_path / "out/index.html").read_text("utf-8")


@needs_sandbox
@slow
def test_a_ring_among_the_first_to_answer_is_listed_and_a_whole_class_is_not(tmp_path):
    rng = random.Random(2)
    texts = [ELABORATE] * 11 + [independent(2, rng) for _student in range(9)]
    write(tmp_path / "class", {f"{n:03}/level2.py": text for n, text in enumerate(texts)})
    batch(tmp_path)
    assert pairs(tmp_path) == []
    assert "11 students have much the same" in (tmp_path / "out/index.html").read_text("utf-8")

    write(tmp_path, {"r.csv": "id,name\n" + "".join(f"{n:03},N{n}\n" for n in range(120))})
    batch(tmp_path, "--roster", "r.csv")
    assert {one for pair in pairs(tmp_path) for one in pair} == {f"{n:03}" for n in range(11)}
    reason = table(tmp_path / "out/similar.csv")[0]["reason"]
    assert "11 of the 20 answers" in reason and "few other answers" not in reason


def who_was_first(*history):
    """Each entry is a student, their code, and any fields of the attempt. The last ones count."""
    versions = {"a": [], "b": []}
    for number, (student, text, *fields) in enumerate(history, 1):
        when = datetime(2026, 1, 1, tzinfo=timezone.utc) + timedelta(hours=number)
        usual = {"origin": SERVER_ORIGIN, "level_version": 1, "time": when, "number": number}
        attempt = Attempt("", "level2", "a.py", "name", **(usual | dict(*fields)))
        versions[student].append(Version(attempt, text, sketched(text)))
    shared = set(versions["a"][-1].sketch.ngrams) & set(versions["b"][-1].sketch.ngrams)
    a, b = (arrival(own, own[-1], shared, own[-1].sketch.lines) for own in versions.values())
    return "a" * a.is_before(b) + "b" * b.is_before(a)


@pytest.mark.parametrize(
    ("history", "first"),
    [
        ([("a", ELABORATE), ("b", ELABORATE), ("a", RENAMED)], "a"),
        ([("b", RIGHT_2), ("a", ELABORATE), ("b", RENAMED)], "a"),
        # The author's first try has a slip, which the other student is the first to fix.
        ([("a", ELABORATE.replace("0.5", "2")), ("b", ELABORATE), ("a", ELABORATE)], "a"),
        ([("a", ELABORATE.replace("):", ")")), ("b", ELABORATE), ("a", ELABORATE)], ""),
        ([("a", ELABORATE.replace("return", "print,")), ("b", ELABORATE), ("a", RENAMED)], ""),
        ([("a", ELABORATE), ("b", ELABORATE, {"origin": "download"})], ""),
        ([("a", ELABORATE), ("b", ELABORATE, {"is_last_draft": True})], ""),
        ([("a", ELABORATE), ("b", ELABORATE, {"level_version": 0})], ""),
    ],
)
def test_who_was_first_is_judged_over_all_attempts_or_not_at_all(history, first):
    assert who_was_first(*history) == first


def compared_board(teacher):
    def is_compared():
        time.sleep(0.1)  # Any faster, and the server refuses.
        return "Nothing has changed since" in teacher.get("/teacher/").text

    wait_until(is_compared, 120)
    return text_of(teacher.get("/teacher/"))


@needs_sandbox
@slow
def test_an_author_who_renames_a_variable_is_still_first(tmp_path):
    write(tmp_path, {"r.csv": "id,name\n1,Ann\n2,Bob\n3,Cy"})
    with Served(tmp_path, "--out", "out", "--roster", "r.csv", "--level", "2") as served:
        for student, text in (("2", ELABORATE), ("1", ELABORATE), ("2", RENAMED)):
            served.evaluate(served.codes[student], 2, text)
        teacher = Staff(served)
        compared_board(teacher)
        shown = text_of(teacher.get("/teacher/similar/level2-1.html"))
        assert "so_far" in shown and "2 Bob evaluated it first" in shown and "Compared at" in shown


@needs_sandbox
@slow
def test_a_pair_is_named_and_a_part_of_the_code_is_not_called_the_code(tmp_path):
    write(tmp_path, {"r.csv": "id,name\n1,Ann\n2,Bob\n3,Cy"})
    part = ELABORATE.replace("tally / place * 0.5", "0")
    with Served(tmp_path, "--out", "out", "--roster", "r.csv", "--level", "2") as served:
        for student, text in (("2", part), ("1", ELABORATE), ("2", ELABORATE), ("3", RENAMED)):
            served.evaluate(served.codes[student], 2, text)
        board = compared_board(Staff(served))
    assert "This is about 1 Ann and 2 Bob." in board
    assert "Bob evaluated it first" not in board
    assert "1 Ann was the first to evaluate all of the shared code" in board
    assert "2 Bob had a large part of it before either had all of it" in board


@needs_sandbox
@slow
def test_a_name_that_the_stub_gives_is_not_a_rare_name(tmp_path):
    stub = tiny_course(tmp_path / "course") / "levels/level1/stub.py"
    stub.write_text(
        f"from math import floor\n\ndef guess_for(a, b):\n    pass\n\n{stub.read_text()}"
    )
    text = ELABORATE.replace("computeCost", "double").replace("0.5", "floor(double(X, y, theta))")
    write(tmp_path / "class", {f"{n:03}/level1.py": text for n in range(2)})
    batch(tmp_path, "--course", "course")
    [row] = table(tmp_path / "out/similar.csv")
    assert "rare names: bigger, carry, column, miss, piece, place." in row["reason"]
