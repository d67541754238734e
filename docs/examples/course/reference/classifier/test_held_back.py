import numpy as np
import pytest
from classifier import train


@pytest.mark.points(3)
def test_accuracy(random):
    X = random.normal(size=(400, 12)) * np.tile([1, 1000], 6)
    y = X[:, 0] + X[:, 1] / 1000 > 0
    assert (train(X[:200], y[:200]).predict(X[200:]) == y[200:]).mean() >= 0.85
