import pytest
from shares import shares


def test_refuses_a_total_of_zero():
    with pytest.raises(ValueError):
        shares([0, 0])


def test_leaves_its_argument_alone():
    counts = [1, 3]
    assert shares(counts) == pytest.approx([0.25, 0.75])
    assert counts == [1, 3]
