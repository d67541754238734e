"""How many decisions it takes to give partial credit to every failing answer of 120 to level 3.

    python -m tests.bench.marking [SEED...]

Each class is drawn at random from the corpus, whose answers are made up and model-labelled. A few
mistakes are common and most are rare. Every student has their own names and comments. The marker
accepts each group that the real page shows, and the corpus's labels say whether a group was true.
"""

import random
import re
import sys
import tempfile
from pathlib import Path

from ..corpus.right import RIGHT
from ..corpus.wrong import WRONG
from ..server.markers import MarkingPage
from ..server.serving import Served
from ..server.staff import Staff
from ..support import run, write

CLASS_SIZE = 120
FAILING_SHARE = 1 / 3
FIRST_ID = 2027000


def in_own_words(source, number, generator):
    """Rename the answer's own variables, and add a comment or a blank line."""
    for name in ("m", "grad", "sums"):
        new_name = generator.choice([name, name, f"{name}_{generator.choice('abcde')}"])
        source = re.sub(rf"\b{name}\b", new_name, source)
    return f"# {FIRST_ID + number}\n" + "\n" * generator.randrange(2) + source


def draw_class(seed):
    """Return each student's file, with the corpus's answer that it was made from."""
    generator = random.Random(seed)
    right, wrong = (
        [one for one in answers if one.level == "level3" and list(one.files) == ["answer.py"]]
        for answers in (RIGHT, WRONG)
    )
    right = [one for one in right if one.files["answer.py"].isascii()]
    # Zipf's law: the second most common answer is half as common as the first, and so on.
    generator.shuffle(wrong)
    weights = [1 / rank for rank in range(1, len(wrong) + 1)]
    failing = round(CLASS_SIZE * FAILING_SHARE)
    answers = generator.choices(wrong, weights, k=failing)
    answers += generator.choices(right, k=CLASS_SIZE - failing)
    return {
        str(FIRST_ID + number): (
            in_own_words(one.files["answer.py"].decode(), number, generator),
            one,
        )
        for number, one in enumerate(answers)
    }


def mark_everything(folder, level, *flags):
    """Grade the folder's `class`, mark all that fails, and return the students in each decision."""
    graded = run("batch", "class", "--out", "out", "--level", level, *flags, cwd=folder)
    assert (folder / "out/grades.csv").exists(), graded.stderr
    groups = []
    with Served(folder, "--out", "out") as served:
        page = MarkingPage.open(Staff(served), f"/teacher/marking/{level}")
        while page.address:
            groups.append([label.split()[0] for label in (page.who, *page.members)])
            page = page.save(points="1")
        assert "Every answer here is marked" in page.text
    return groups


def measure(seed):
    students = draw_class(seed)
    with tempfile.TemporaryDirectory() as folder:
        files = {f"class/{name}.py": source for name, (source, _answer) in students.items()}
        groups = mark_everything(write(Path(folder), files), "level3")
    answers = [[students[name][1] for name in group] for group in groups]
    mistakes = [{one.finding or one.name for one in group} for group in answers]
    print(
        f"seed {seed}: {sum(map(len, groups))} failing answers,"
        f" {len(set().union(*mistakes))} different mistakes, {len(groups)} decisions,"
        f" {sum(len(labels) > 1 for labels in mistakes)} groups with mixed mistakes"
    )


if __name__ == "__main__":
    for seed in map(int, sys.argv[1:] or range(5)):
        measure(seed)
