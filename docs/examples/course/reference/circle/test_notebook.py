import math
import pytest


@pytest.mark.points(1)
def test_area_is_right():
    from submission import area
    assert math.isclose(area(1), math.pi)
    assert math.isclose(area(3), 9 * math.pi)
