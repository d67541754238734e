from grader.author import call, script


def cases(data):
    yield script("the table", ["table"])
    yield call("a summary", "summary([3, 3, 2**70])", returns=["distinct", "facts"])
