from grader.author import program


def cases(data, random):
    yield program("other numbers", stdin=" ".join(map(str, random.normal(size=9))))
