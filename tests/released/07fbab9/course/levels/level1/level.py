from grader.author import call


def cases(data):
    yield call("three numbers", "spread(values)", {"values": [4, 9, 1]})
    yield call("one number", "spread(values)", {"values": [7]})
