from grader.author import program

ENFORCE_MARKERS = True


def cases(data):
    yield program("three numbers", stdin="1 2 4")
