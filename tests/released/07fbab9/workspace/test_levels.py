# Run `pytest`, or your editor&#39;s test panel, to see every case as a test.
import pytest

from grader.student.testing import Cases

cases = Cases(__file__)


@pytest.mark.timeout(300)
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("level", "case"), cases.every)
def test_case(level, case):
    cases.check(level, case)
