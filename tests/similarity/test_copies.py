"""Copies are listed, and short or independent answers are not."""

import random

import pytest

from ..lms.downloads import RIGHT_2, batch, table, totals
from ..server.serving import Served
from ..support import needs_sandbox, slow, wait_until, write
from .disguises import disguised, independent

pytestmark = needs_sandbox
ELABORATE = """
def guess_for(row, weights):
    running = 0.0
    for column in range(weights.shape[1] - 1, -1, -1):
        running = running + weights[0, column] * row[0, column]
    return running

def computeCost(X, y, theta):
    # Kahan's trick, <b>which</b> my uncle showed me
    tally, carry, place = 0.0, 0.0, 0
    while place < X.shape[0]:
        miss = guess_for(X[place], theta) - y[place, 0]
        piece = miss * miss - carry
        bigger = tally + piece
        carry = (bigger - tally) - piece
        tally = bigger
        place += 1
    return tally / place * 0.5
"""


def pairs(folder):
    return [(row["student_a"], row["student_b"]) for row in table(folder / "out/similar.csv")]


@slow
def test_disguised_copies_form_a_cluster_that_only_the_teacher_sees(tmp_path, page):
    rng = random.Random(1)
    texts = [ELABORATE, ELABORATE, disguised(ELABORATE, rng, ["computeCost"]), RIGHT_2, RIGHT_2]
    texts += [independent(2, rng) for _ in range(25)]
    write(tmp_path / "class", {f"{n:03}/level2.py": text for n, text in enumerate(texts)})
    assert set(totals(batch(tmp_path)).values()) == {"100"}
    assert pairs(tmp_path) == [("000", "001"), ("000", "002"), ("001", "002")]
    strongest, *_, weakest = table(tmp_path / "out/similar.csv")
    assert "my uncle" in strongest["reason"] and "range" not in strongest["reason"]
    assert 1 > float(strongest["score"]) > float(weakest["score"]) > 0.5
    for path in tmp_path.glob("out/**/*.html"):
        text = path.read_text("utf-8").lower()
        assert "plagiar" not in text and ("similar" not in text or path.parent.name != "reports")
    page.goto((tmp_path / "out/index.html").as_uri())
    assert "too short" in page.inner_text("#similar")
    page.click("#similar a")
    assert page.locator(".pair").count() == 2 and page.locator("main b").count() == 0
    marked = page.locator(".pair").last.locator(".code").last.locator(".shared").all_inner_texts()
    assert len(marked) >= 12 and not any("unused" in line for line in marked)
    write(
        tmp_path,
        {"out/similar.csv": "mine", "class/001/level2.py": RIGHT_2, "class/002/level2.py": RIGHT_2},
    )
    batch(tmp_path)
    assert (tmp_path / "out/similar.csv").read_text() == "mine"
    assert not list(tmp_path.glob("out/similar/*"))


# The last three have twins, by chance, that are nearly rare enough.
@pytest.mark.parametrize(
    ("level", "size", "seed"), [(3, 200, 3), (2, 200, 6), (2, 70, 9), (3, 70, 2)]
)
@slow
def test_nobody_is_listed_of_independent_answers(tmp_path, level, size, seed):
    rng = random.Random(seed)
    files = {f"{n:03}/level{level}.py": independent(level, rng) for n in range(size)}
    write(tmp_path / "class", files)
    assert set(totals(batch(tmp_path)).values()) == {"100"} and pairs(tmp_path) == []


@slow
def test_a_group_and_ones_own_attempts_are_never_a_pair(tmp_path):
    listing = "s1: {':submitters': [{':sid': a1}, {':sid': a2}]}"
    write(tmp_path / "class", {"submission_metadata.yml": listing, "s1/level2.py": ELABORATE})
    batch(tmp_path)
    assert pairs(tmp_path) == []
    listing = "\n".join(f"s{id}: {{':submitters': [{{':sid': {id}}}]}}" for id in ("a1", "b"))
    files = {"sa1/level2.py": ELABORATE + "# again", "sb/level2.py": ELABORATE}
    write(tmp_path / "again", {"submission_metadata.yml": listing, **files})
    write(tmp_path, {"r.csv": "id,name,group\na1,Ann,A\na2,Bob,A\nb,Cy,B"})
    batch(tmp_path, "--roster", "r.csv", download="again")
    assert pairs(tmp_path) == [("a1", "b"), ("a2", "b")]


@slow
def test_the_server_says_who_had_it_first_and_whose_came_in_one_piece(tmp_path):
    write(tmp_path, {"r.csv": "id,name\n1,Ann\n2,Bob\n3,Cy"})
    with Served(tmp_path, "--out", "out", "--roster", "r.csv", "--level", "2") as served:
        codes = served.codes
        for id, sizes in (("2", range(0, len(ELABORATE), 40)), ("1", [])):
            version = ""
            for size in [*sizes, None]:
                draft = {"code": ELABORATE[:size], "base": version}
                version = served.ask("/api/levels/2/draft", codes[id], draft, "PUT").json["version"]
            served.evaluate(codes[id], 2, ELABORATE)
        wait_until(lambda: "similar/level2-1" in served.ask("/teacher/", codes["teacher"]).text)
        shown = served.ask("/teacher/similar/level2-1.html", codes["teacher"]).text
        assert "2 Bob evaluated it first" in shown and shown.count("appeared all at once") == 1
        assert "1 Ann&#39;s code appeared" in shown and pairs(tmp_path) == [("1", "2")]
        assert served.ask("/teacher/similar/level2-1.html", codes["1"]).status == 403
        for path, who in (("/feedback", "1"), ("/teacher/projector", "teacher")):
            assert "imilar" not in served.ask(path, codes[who]).text
