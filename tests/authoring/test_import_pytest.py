"""A pytest or unittest exercise becomes a level with one command."""

import json

from ..lms.downloads import batch, totals
from ..support import needs_sandbox, run, slow, write

LEAP = """from calendars import CYCLE

class Year:
    def __init__(self, number): self.number = number

    def is_leap(self):
        '''By the Julian rule.'''
        # The remainder tells.
        return self.number % CYCLE == 0
"""

LEAP_TEST = """import unittest
from leap import Year
from checks import years

class LeapTest(unittest.TestCase):
    def test_leap(self):
        self.assertTrue(all(Year(n).is_leap() for n in years()))

    def test_common(self):
        self.assertIs(Year(2023).is_leap(), False)

def test_against_the_reference(reference):
    assert Year(8).is_leap() == reference.Year(8).is_leap()
"""


@needs_sandbox
@slow
def test_tests_with_their_helpers_from_new_to_gradebook(tmp_path):
    files = {
        "leap.py": LEAP,
        "leap_test.py": LEAP_TEST,
        "calendars.py": "CYCLE = 4",
        "checks.py": "def years(): return map(int, open('years.txt'))",
        "years.txt": "1996\n2024",
        "marks.csv": "private",
    }
    write(tmp_path, files)
    run("new", "c", "--from", "leap.py", "--tests", "leap_test.py", cwd=tmp_path)
    public = tmp_path / "c/levels/level1"
    assert (public / "test_leap.py").read_text() == LEAP_TEST and not list(
        tmp_path.glob("c/**/marks*")
    )
    stub = (public / "stub.py").read_text()
    assert "Julian" in stub and "remainder" not in stub and "= number" not in stub
    assert run("check", "c", "--seeds", "2", cwd=tmp_path).returncode == 0
    run("release", "copy", "--course", "c", cwd=tmp_path)
    run("start", "home", "--course", "copy", cwd=tmp_path)
    assert "[unfilled]" in run("run", cwd=tmp_path / "home").stdout
    write(tmp_path, {"home/level1.py": LEAP})
    result = json.loads(run("run", "1", "--json", cwd=tmp_path / "home").stdout)
    assert (result["score"], len(result["cases"])) == (100, 2)
    write(tmp_path / "class", {"001/leap.py": LEAP, "002/leap.py": LEAP.replace("== 0", ">= 0")})
    assert totals(batch(tmp_path, "--course", "c")) == {"001": "100", "002": "66.67"}
