"""Planted copies, beside copydetect and compare50: `python -m tests.bench.similarity FILE.json…`.

Each file has an exercise's `reference` solution and a list of students' `right` answers.
"""

import ast
import json
import random
import re
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from ..lms.downloads import table
from ..similarity.disguises import disguised
from ..support import run, write
from .peers import environment

SIZES, SEEDS, COPIES = (70, 200), 3, 10
# Copies are made of answers with at least this many tokens. A function defined twice counts once.
SHORTEST = (60, 80, 100)
RANK = """
import itertools, json, pathlib, sys
import compare50, copydetect
paths = sorted(pathlib.Path(sys.argv[1]).glob("*.py"))
prints = {path.stem: copydetect.CodeFingerprint(str(path), 25, 1) for path in paths}
pairs = itertools.combinations(prints, 2)
first = [(max(copydetect.compare_files(prints[a], prints[b])[1]), a, b) for a, b in pairs]
tidy = compare50._data.Preprocessor(compare50.passes.structure.preprocessors)
works = [compare50.Submission(path.parent, [path.name], preprocessor=tidy) for path in paths]
with compare50.progress_bar("", disable=True):
    ranked = compare50.rank(works, [], set(), compare50.passes.structure, n=len(first))
second = [(s.score, *sorted(w.files[0].name.stem for w in (s.sub_a, s.sub_b))) for s in ranked]
print(json.dumps({"copydetect": first, "compare50": second}, default=float))
"""


def tokens(source):
    last = {getattr(node, "name", node): node for node in ast.parse(source).body}
    return len(re.findall(r"\w+|\S", "\n".join(map(ast.unparse, last.values()))))


def others_listed(scores, planted, wanted):
    """At the highest threshold that finds the `wanted` number of copies."""
    found = sorted((score for score, *pair in scores if tuple(pair) in planted), reverse=True)
    threshold = found[wanted - 1] if len(found) >= wanted else 0
    return sum(score >= threshold and tuple(pair) not in planted for score, *pair in scores)


def one_class(work, exercise, size, shortest, rng, peers):
    name = re.search(r"def (\w+)", exercise["reference"])[1]
    texts = rng.sample(list(dict.fromkeys(exercise["right"])), size)
    long = [n for n, text in enumerate(texts) if tokens(text) >= shortest]
    sources = rng.sample(long, min(COPIES, len(long)))
    texts += [disguised(texts[n], rng, [name]) for n in sources]
    planted = {(f"{n:04}", f"{size + k:04}") for k, n in enumerate(sources)}
    write(work / "class", {f"{n:04}.py": text for n, text in enumerate(texts)})
    tests = f"from work import {name}\ndef test_it(): {exercise['calls'][0]}"
    write(work, {"work.py": exercise["reference"], "work_test.py": tests})
    run("new", "course", "--from", "work.py", "--tests", "work_test.py", cwd=work)
    run("batch", "class", "--out", "out", "--course", "course", cwd=work)
    listed = {(row["student_a"], row["student_b"]) for row in table(work / "out/similar.csv")}
    ranks = subprocess.run(
        [peers / "python", "-c", RANK, work / "class"], capture_output=True, check=True
    )
    wanted = max(1, round(0.9 * len(planted)))
    theirs = [
        others_listed(scores, planted, wanted) for scores in json.loads(ranks.stdout).values()
    ]
    return len(planted), len(listed & planted), len(listed - planted), *theirs


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        tools = environment(Path(folder, "peers"), ["copydetect", "compare50"])
        print("planted, found, other pairs; then other pairs at 90% for copydetect and compare50")
        for file, size, shortest in product(sys.argv[1:], SIZES, SHORTEST):
            data, home = json.loads(Path(file).read_text()), Path(tempfile.mkdtemp(dir=folder))
            runs = [
                one_class(home / str(n), data, size, shortest, random.Random(n), tools)
                for n in range(SEEDS)
            ]
            totals = map(sum, zip(*runs, strict=True))
            print(
                f"{Path(file).stem}, {size} students, from {shortest} tokens:", *totals, flush=True
            )
