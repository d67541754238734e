from grader.author import program


def cases(data, random):
    yield program("input 2", stdin='55 1.6\n')
