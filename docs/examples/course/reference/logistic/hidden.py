from grader.author import call


def cases(data, random):
    inputs = {"X": random.normal(size=(30, 4)), "y": random.integers(0, 2, 30)}
    yield call("other weights", "Logistic(0.3, 40).fit(X, y).w", inputs)
    yield call("other probabilities", "Logistic(0.2, 9).fit(X, y).probability(2 * X)", inputs)
