from classifier import train


def test_gives_a_label_for_each_row():
    assert len(train([[0], [1]], [0, 1]).predict([[0], [1], [2]])) == 3
