"""Random changes on the teacher's pages. The gradebooks that were downloaded are the oracle."""

import random
import re

import pytest

from ..support import needs_sandbox, slow
from .managing import RIGHT, WRONG, Teacher
from .staff import change_of

pytestmark = [needs_sandbox, slow]
PEOPLE = {"2024001": "Ann", "2024002": "Bob", "2024003": "Cy", "2024004": "Di", "2024005": "Eve"}
STEPS = 14


def roster(teacher, chance):
    rows = [f"{one},{PEOPLE[one]}\n" for one in chance.sample(sorted(PEOPLE), 3)]
    return teacher.upload("/teacher/roster/upload", file=("r.csv", "id,name\n" + "".join(rows)))


def upload(teacher, chance):
    people = chance.sample([*PEOPLE.items(), ("2024001", "Bob"), ("2029999", "Zed")], 3)
    files = {f"{one} {name}/level1.py": chance.choice([RIGHT, WRONG]) for one, name in people}
    return teacher.put(files, name=chance.choice(["a.zip", "b.zip"]))


def edit(teacher, chance):
    weight = {"weight-level1": chance.choice("123")}
    return teacher.edit(1, keep=chance.choice(["best", "latest"]), **weight)


def drop_or_bring_back(teacher, chance):
    page = teacher.get("/teacher/roster").text
    return teacher.post(chance.choice(re.findall('formaction="(.*?)"', page)))


def say_whose(teacher, chance):
    page = teacher.get("/teacher/files").text
    unlisted = re.findall(r"/teacher/files/owner/(\d+)", page)
    if not unlisted:
        return upload(teacher, chance)
    one = chance.choice(unlisted)
    owner = chance.choice(re.findall(r'<option value="(2024\d+)"', page))
    return teacher.post(f"/teacher/files/owner/{one}", **{f"owner-{one}": owner})


@pytest.mark.parametrize("seed", [1, 2])
def test_undoing_in_reverse_gives_each_earlier_gradebook_and_redoing_each_later(serve, seed):
    chance = random.Random(seed)
    teacher = Teacher(serve(base=("--out", "out", "--course", "course", "--level", "1")))
    teacher.accept(roster(teacher, chance))

    def gradebook():
        return teacher.bytes_of("/teacher/grades.csv").decode()

    history = []
    for _step in range(STEPS):
        before = gradebook()
        page = teacher.settled(
            chance.choice([roster, upload, edit, drop_or_bring_back, say_whose])(teacher, chance)
        )
        change = change_of(page) if page.status == 303 else teacher.confirm(page)
        if change:
            history.append((change, before, gradebook()))
        else:
            assert gradebook() == before
    assert len({after for _change, _before, after in history}) > STEPS / 2

    undone = []
    for change, before, after in reversed(history):
        undone.append((teacher.undo(change), after))
        assert gradebook() == before, teacher.log()
    for opposite, after in reversed(undone):
        teacher.undo(opposite)
        assert gradebook() == after, teacher.log()
