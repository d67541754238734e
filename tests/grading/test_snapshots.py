"""A script's variable counts if it was right before something else changed it."""

import pytest

from ..corpus import code, fill
from ..support import write

READ = 'import pandas as pd\ndata = pd.read_csv("ex1data1.txt", names=["Population", "Profit"])'
HELPERS = """
def split(table):
    table.insert(0, "Ones", 1)
    return table.iloc[:, :-1], table.iloc[:, -1]

def label(table):
    table.columns = ["Population", "Profit"]

class Model:
    def prepare(self, table):
        split(table)
"""


@pytest.fixture(autouse=True)
def helpers(tmp_path):
    write(tmp_path, {"helpers.py": HELPERS})


@pytest.mark.parametrize(
    "rest",
    [
        "from helpers import split\nX, y = split(data)",
        "from helpers import split\nX, y = split(data)\nprint(data.Population, [0, 1])",
        "import helpers\nhelpers.Model().prepare(table=data)",
        "other = data\nother['Ones'] = 1",
    ],
)
def test_a_later_change_costs_nothing_wherever_it_is_made(grade, rest):
    result = grade(1, code(READ, rest))
    assert (result.score, [note.id for note in result.findings]) == (100, ["changed-later"])


@pytest.mark.parametrize(
    "call",
    [
        "from helpers import label\nlabel(data)",
        "from helpers import label as name_columns\nname_columns(table=data)",
        "helpers.label(data)",
    ],
)
def test_a_helper_may_also_make_the_value_right(grade, call):
    unnamed = READ.replace('names=["Population", "Profit"]', "header=None")
    assert grade(1, code("import helpers", unnamed, call, "helpers.split(data)")).passed


def test_a_marked_region_is_still_one_change(grade):
    assert not grade(1, fill(1, code(READ, "other = data\nother['Ones'] = 1"))).passed


def test_no_line_is_blamed_when_only_leaving_out_the_trials_helps(own_level):
    answer = "twos = [2]\nother = twos\nother.append(1)\ndef double(n):\n    k = 0\n"
    answer += "    return n * sum(twos)"
    result = own_level(answer, "def double(n): return 2 * n", ["call('a', 'double(3)')"])
    assert result.lead.id == "wrong-value"
