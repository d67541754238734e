"""A notebook is graded as its student sees it in Jupyter."""

import json

import pytest

from ..corpus import notebook
from ..support import cost_after, solution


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


def test_a_name_that_a_shell_line_sets_draws_no_note(grade):
    result = grade(2, notebook("files = !ls", "print(files[0])", cost_after()), "a.ipynb")
    assert result.passed and not result.findings
