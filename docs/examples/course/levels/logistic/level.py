import numpy as np

from grader.author import call

FORBID = ["sklearn"]


def cases(data):
    inputs = {"X": np.array([[1.0, -2], [1, 1], [1, 3]]), "y": np.array([0, 1, 1])}
    yield call("weights", "Logistic(0.5, 20).fit(X, y).w", inputs)
    yield call("probabilities", "Logistic(0.1, 5).fit(X, y).probability(X)", inputs)
