# 运行 `pytest` 或使用编辑器的测试面板，每个用例都会显示为一个测试。
import pytest

from grader.student.testing import Cases

cases = Cases(__file__)


@pytest.mark.timeout(300)
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("level", "case"), cases.every)
def test_case(level, case):
    cases.check(level, case)
